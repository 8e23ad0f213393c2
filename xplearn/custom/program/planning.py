"""The flags of `xplearn record` become a definition here, and `resume` and `audit` find what they need of it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from xplearn.campaign.evidence import Evidence
from xplearn.campaign.loading import Plan, build_campaign, plan
from xplearn.campaign.programs import NoCommand
from xplearn.campaign.resources import LocalResources
from xplearn.campaign.run_record import RunRecord
from xplearn.core.data import digest
from xplearn.core.errors import BadInput, Mismatch, NotReplayable
from xplearn.core.events import Listener
from xplearn.core.files import validate
from xplearn.core.processes import check_command
from xplearn.core.text import keys_set, listed
from xplearn.custom.program import sources
from xplearn.custom.program.arm import ProgramArm
from xplearn.custom.program.environment import find_redirects, key_variables, secrets_in
from xplearn.custom.program.results import claimed, lock_of
from xplearn.custom.program.settings import ProgramSettings
from xplearn.providers.access import Access
from xplearn.providers.model import Model, OtherModel
from xplearn.providers.resolve import Flags
from xplearn.providers.table import ANTHROPIC, COMPATIBLE, host_of, provider_at
from xplearn.providers.variables import Variables
from xplearn.record.redaction import scrub_error

ARM = "program"
GATES = ["requested_model", "unique_replies"]
_MODEL_KEYS = ("aliases", "max_tokens", "timeout", "requests_per_minute", "price", "other_prices")
_KEYS = ("title", "gates", "budget", *(f"model.{key}" for key in _MODEL_KEYS))


def plan_program(
    name: str, options: dict[str, Any], settings: Sequence[str], resources: LocalResources
) -> tuple[Plan, list[str]]:
    """Return the plan of a new run, and what the user should know. `options` are fields of `ProgramSettings`."""
    for key in keys_set(settings):
        if not any(key == known or key.startswith(f"{known}.") for known in _KEYS):
            raise BadInput(f"--set {key}: for a program, only these can be set: {', '.join(_KEYS)}")
    command, variables = resources.command, Variables.load()
    check_command(command)
    redirects, secrets = find_redirects(resources.redirect, variables), secrets_in(variables)
    if results := options["results"]:
        options = options | {"results": Path(os.path.relpath(results)).as_posix()}
    pinned = sources.pin(command)
    fingerprint = digest([pinned, scrub_error(" ".join(map(ascii, command[1:])), secrets)])
    options = options | {"variables": redirects.variables, "keys": key_variables(variables), "fingerprint": fingerprint}
    arm = {"kind": "program", "program": validate(ProgramSettings, options, "record").plain()}
    data = {"name": name, "seed": 0, "gates": GATES, "arms": {ARM: arm}}
    campaign = build_campaign(data, settings, "record", Path())
    choice, url = campaign.model, next(iter(redirects.endpoints.values()))
    model = Model(
        **{key: getattr(choice, key) for key in _MODEL_KEYS if key != "other_prices"},
        others={name: OtherModel(parameters={}, price=price) for name, price in choice.other_prices.items()},
        provider=COMPATIBLE.name,
        base_url=url,
        name="any",
        parameters={"max_tokens": choice.max_tokens},
        keyed=False,
        chosen_by_program=True,
    )
    notes = [
        f"{path} lies outside the current folder, so it is not pinned." for path in sources.outside_scripts(command)
    ]
    if pinned:
        notes.append(
            f"The run pins these source files, so an audit will need them unchanged: {listed(list(pinned), 5)}"
        )
    if campaign.private:
        notes.append("This run is private, since it holds your prompts: git ignores it, and `pack` needs --private")
    planned = plan(campaign, Flags(), settings, resources, need_key=False, resolved=(model, Access(url, None, secrets)))
    return planned, [describe_endpoints(redirects.endpoints), *redirects.notes, *notes]


def describe_endpoints(endpoints: dict[str, str]) -> str:
    return "Calls go on to: " + "; ".join(f"{host_of(url)} ({name})" for name, url in endpoints.items())


def reconnect(record: RunRecord, resources: LocalResources) -> tuple[Access, str]:
    """Return the access for `resume`, and a line that describes it. Keys go where the user's variables say today."""
    arm = _arm_of(record)[1]
    with arm.connect(resources, is_new=False) as launch:
        endpoints: dict[str, str] = launch.pinned.endpoints
    at_first = record.journal.starts[0].endpoints if record.journal.starts else {}
    for name, url in at_first.items():
        if provider_at(url, ANTHROPIC) is not provider_at(endpoints.get(name, url), ANTHROPIC):
            raise BadInput(
                f"{name} led to {host_of(url)} when this run began, and now leads to {host_of(endpoints[name])};"
                " a run cannot go on with another provider"
            )
    return Access(next(iter(endpoints.values())), None, list(launch.secrets)), describe_endpoints(endpoints)


def _arm_of(record: RunRecord) -> tuple[str, ProgramArm]:
    (name, arm), *others = record.definition.arms.items()
    if others or not isinstance(arm, ProgramArm):
        raise Mismatch(f"{record.folder.manifest}: arms: a run of a program has that one arm, and no other")
    return name, arm


def check_code(record: RunRecord, command: Sequence[str]) -> str:
    """Return what was verified, or raise Mismatch unless the current folder holds the code that ran last."""
    if not command:
        raise NoCommand("the program was not run; if you trust it, go to its folder, and end with -- and its command")
    pinned = _pinned(record)
    sources.check_pinned(pinned, command)
    if outside := sources.outside_scripts(command):
        raise NotReplayable(f"{outside[0]} lies outside the current folder, where the run pinned nothing")
    return f"the source files are those that the run pinned: {len(pinned):,}"


def _pinned(record: RunRecord) -> dict[str, str]:
    return record.journal.starts[-1].code if record.journal.starts else {}


def replay_program(record: RunRecord, evidence: Evidence, command: Sequence[str], emit: Listener) -> str | None:
    """Run the program against its record, or raise Mismatch. Return what the platform could not ensure, if anything."""
    from xplearn.custom.program import isolation, replaying

    if evidence.status != "complete":
        raise NotReplayable(
            f"the run is {evidence.status}, so its program did not come to an end that could be replayed"
        )
    name, arm = _arm_of(record)
    results, reason = arm.program.results, isolation.why_not_isolated()
    rows = evidence.arms[name].table() if results else None
    expected = replaying.Expected(arm.program, record.cassettes[name], _pinned(record), rows)
    # From a mere copy of the folder, a program can still reach the user's own file of rows by its full path.
    may_meet_a_record = reason and results and lock_of(results).exists()
    with claimed(results if may_meet_a_record else None):
        replaying.replay(expected, command, emit)
    if reason:
        return (
            "the program ran in a copy of this folder with dummy keys, but the network was not cut and other files were"
            f" not protected; {reason}"
        )
    return None
