"""The flags of `xplearn record` become a definition here, and `resume` and `audit` find what they need of it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from xplearn.campaign.evidence import Evidence
from xplearn.campaign.loading import Plan, build_campaign, plan
from xplearn.campaign.programs import Rerun
from xplearn.campaign.resources import LocalResources
from xplearn.campaign.run_record import RunRecord
from xplearn.core.data import digest
from xplearn.core.errors import BadInput
from xplearn.core.events import Listener
from xplearn.core.files import validate
from xplearn.core.processes import check_command
from xplearn.core.text import keys_set, listed
from xplearn.custom.program.earlier_files import EarlierFiles
from xplearn.custom.program.noted import names_of
from xplearn.custom.program.settings import ProgramSettings, result_files_of
from xplearn.custom.program.workspace import LEVELS_UP
from xplearn.providers.access import Access
from xplearn.providers.resolve import Flags, chosen_by_a_program
from xplearn.providers.table import ANTHROPIC, host_of, provider_at
from xplearn.providers.variables import Variables
from xplearn.proxy.program import sources
from xplearn.proxy.program.environment import find_redirects, key_variables, secrets_in
from xplearn.proxy.program.folder import may_hold_secrets
from xplearn.proxy.program.launching import without_hooks
from xplearn.record.folder import find_run
from xplearn.record.redaction import scrub_error

ARM = "program"
GATES = ["requested_model", "unique_replies"]
_MODEL_KEYS = ("aliases", "max_tokens", "timeout", "requests_per_minute", "price", "other_prices")
_KEYS = ("title", "gates", "budget", *(f"model.{key}" for key in _MODEL_KEYS))


def plan_program(
    name: str, options: dict[str, Any], result_flags: dict[str, Any], settings: Sequence[str], resources: LocalResources
) -> tuple[Plan, list[str]]:
    """Return the plan of a new run, and what the user should know. `options` are fields of `ProgramSettings`."""
    for key in keys_set(settings):
        if not any(key == known or key.startswith(f"{known}.") for known in _KEYS):
            raise BadInput(f"--set {key}: for a program, only these can be set: {', '.join(_KEYS)}")
    command, variables = resources.command, Variables.load()
    check_command(command)
    redirects, secrets = find_redirects(resources.redirect, variables), secrets_in(variables)
    for path in resources.include:
        _check_included(path)
    if result_flags:
        files = result_files_of(result_flags).plain()
        options = options | {"results": files.pop("pattern")} | files
    rewound = _rewind_a_stopped_source(resources)
    pinned = sources.pin(command)
    fingerprint = digest([pinned, scrub_error(" ".join(map(ascii, command[1:])), secrets)])
    options = options | {"variables": redirects.variables, "keys": key_variables(variables), "fingerprint": fingerprint}
    options["keeps_outputs"] = True
    arm = {"kind": "program", "program": validate(ProgramSettings, options, "record").plain()}
    data = {"name": name, "seed": 0, "gates": GATES, "arms": {ARM: arm}}
    campaign = build_campaign(data, settings, "record", Path())
    choice, url = campaign.model, next(iter(redirects.endpoints.values()))
    model = chosen_by_a_program(choice, url)
    notes = [
        f"{path} lies outside the current folder, so it is not pinned." for path in sources.outside_scripts(command)
    ]
    notes += filter(None, [without_hooks(command)])
    if pinned:
        notes.append(
            f"The run pins these source files, so an audit will need them unchanged: {listed(list(pinned), 5)}"
        )
    if campaign.private:
        notes.append("This run is private, since it holds your prompts: git ignores it, and `pack` needs --private")
    planned = plan(campaign, Flags(), settings, resources, need_key=False, resolved=(model, Access(url, None, secrets)))
    return planned, [describe_endpoints(redirects.endpoints), *redirects.notes, *rewound, *notes]


def _rewind_a_stopped_source(resources: LocalResources) -> list[str]:
    """A run that takes the place of a stopped one begins where that began, or it could reuse little of it."""
    if not resources.reuse:
        return []
    source = find_run(resources.reuse, resources.root, or_shipped=True)
    earlier = EarlierFiles(source.id)
    if not earlier.are_kept:
        return []
    with source.locked():
        return list(earlier.rewind(resources.command))


def _check_included(name: str) -> None:
    path = Path(name).expanduser().resolve()
    if not path.exists():
        raise BadInput(f"--include {name}: no such file or folder")
    if may_hold_secrets(path):
        raise BadInput(f"--include {name}: a file of that name may hold keys, so it is never stored")
    if not names_of(path, Path.cwd(), Path.home()):
        raise BadInput(
            f"--include {name}: takes what lies outside the program's folder, and under your home or at most"
            f" {LEVELS_UP} folders up"
        )


def describe_endpoints(endpoints: dict[str, str]) -> str:
    return "Calls go on to: " + "; ".join(f"{host_of(url)} ({name})" for name, url in endpoints.items())


def reconnect(record: RunRecord, resources: LocalResources) -> tuple[Access, list[str]]:
    """Undo what the last start wrote. Keys go where the user's variables say today."""
    (arm,) = record.definition.arms.values()
    with arm.connect(resources, is_new=False) as launch:
        endpoints: dict[str, str] = launch.pinned.endpoints
        _check_same_providers(record, endpoints)
        notes = list(EarlierFiles(record.folder.id).rewind(resources.command))
    access = Access(next(iter(endpoints.values())), None, list(launch.secrets))
    return access, [describe_endpoints(endpoints), *notes]


def _check_same_providers(record: RunRecord, endpoints: dict[str, str]) -> None:
    at_first = record.journal.starts[0].endpoints if record.journal.starts else {}
    for name, url in at_first.items():
        if provider_at(url, ANTHROPIC) is not provider_at(endpoints.get(name, url), ANTHROPIC):
            raise BadInput(
                f"{name} led to {host_of(url)} when this run began, and now leads to {host_of(endpoints[name])};"
                " a run cannot go on with another provider"
            )


def check_code(record: RunRecord, command: Sequence[str]) -> str:
    from xplearn.custom.program import verifying  # it loads the HTTP server

    return verifying.check_code(record, command)


def rerun(record: RunRecord, evidence: Evidence, command: Sequence[str], emit: Listener, alter_replies: bool) -> Rerun:
    from xplearn.custom.program import verifying

    return verifying.rerun(record, evidence, command, emit, alter_replies=alter_replies)
