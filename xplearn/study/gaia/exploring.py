"""The campaign behind `xplearn gaia`."""

import copy
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from xplearn.campaign import runner
from xplearn.campaign.arm import ArmGate
from xplearn.campaign.definition import Campaign
from xplearn.campaign.kinds import AnyGate
from xplearn.campaign.loading import CAMPAIGNS, build_campaign, load_campaign
from xplearn.campaign.output import stored_evidence
from xplearn.campaign.run_record import RunRecord
from xplearn.core.errors import OtherRelease
from xplearn.core.files import MB, read_text
from xplearn.record.folder import all_runs, campaign_of
from xplearn.study.exploring import TOKEN_LIMIT
from xplearn.study.gaia.arm import GaiaArm
from xplearn.study.gaia.figures import GaiaResult
from xplearn.study.gaia.gates import StoreUnchanged
from xplearn.study.gaia.sharing import settled_trials

NAME = "gaia-explore"
SMALL_MODEL: dict[str, Any] = {
    "solver": {"prompt": "short", "replies": "schema", "thought_limit": 150, "tool_first": True, "max_steps": 4},
    "tools": {"output_chars": 1000},
    "summary": {"prompt": "short", "result_chars": 200, "text_limit": 200},
}


def gaia_campaign(arm: dict[str, Any], seed: int | None, settings: Sequence[str]) -> Campaign:
    """Return the campaign of this arm, with each gate of the shipped `gaia` campaign that applies to it."""

    def with_gates(gates: list[Any]) -> Campaign:
        data = {
            "name": NAME,
            "title": "An exploratory run",
            "seed": seed,
            "gates": gates,
            "model": {"name": "gpt-5.6-luna", "temperature": 0, "max_tokens": 1024 if "solver" in arm else 16_384},
            "budget": {"tokens": TOKEN_LIMIT},
            "arms": {"gaia": copy.deepcopy(arm)},
        }
        return build_campaign(data, settings, "gaia", Path())

    draft = with_gates(["requested_model"])  # `--set` may change the arm, and with it the gates that apply
    store_grows = any(isinstance(one, GaiaArm) and one.keep_learning for one in draft.arms.values())

    def applies(gate: AnyGate) -> bool:
        if isinstance(gate, StoreUnchanged) and store_grows:
            return False
        return not isinstance(gate, ArmGate) or bool(draft.judged_by(gate))

    return with_gates([gate.plain() for gate in load_campaign(str(CAMPAIGNS / "gaia.toml")).gates if applies(gate)])


def listed_ids(path: Path) -> list[str]:
    """Return the ids in a file: one a line, or set apart by spaces, commas or quotes. `#` starts a comment."""
    words = re.split(r"""[\s,;"'\[\]]+""", re.sub(r"#.*", "", read_text(path, MB)))
    return [word for word in words if re.search(r"\w", word)]


class EarlierWork(NamedTuple):
    tasks: set[str]
    unreadable_runs: list[str]
    """These runs of an older protocol left no evidence, so nothing says which tasks they did."""


def earlier_work(root: Path, conditions: Sequence[str], learns: bool) -> EarlierWork:
    """Return the tasks that an earlier `xplearn gaia` under this root ran to their end in the same mode.

    They come from the record, since a run that was killed has no evidence. A run that this release cannot execute
    gives its stored evidence instead.
    """
    found = EarlierWork(set(), [])
    for folder in all_runs(root):
        if campaign_of(folder) != NAME or not folder.record.exists():
            continue
        record = RunRecord.open(folder)
        arm = record.definition.arms.get("gaia")
        if not isinstance(arm, GaiaArm) or arm.learns != learns:
            continue
        try:
            evidence = runner.execute(record, None).evidence
        except OtherRelease:
            if not folder.evidence.exists():
                found.unreadable_runs.append(folder.id)
                continue
            evidence = stored_evidence(folder)
        result = evidence.arms["gaia"]
        assert isinstance(result, GaiaResult)
        done = {
            (trial.task, trial.condition)
            for trial in settled_trials(result, evidence)
            if not (learns and (trial.summary_failed or trial.awaits_summary))  # its lesson is still to be learned
        }
        found.tasks.update(task for task, _ in done if all((task, condition) in done for condition in conditions))
    return found
