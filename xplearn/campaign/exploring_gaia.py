"""The campaign behind `xplearn gaia`."""

import copy
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from xplearn.arms.gaia.arm import GaiaArm
from xplearn.arms.gaia.trials import Ended
from xplearn.campaign import runner
from xplearn.campaign.definition import Campaign
from xplearn.campaign.exploring import TOKEN_LIMIT
from xplearn.campaign.loading import build_campaign
from xplearn.campaign.run_record import RunRecord
from xplearn.events import Event
from xplearn.files import MB, read_text
from xplearn.record.folder import all_runs, campaign_of

NAME = "gaia-explore"
SMALL_MODEL: dict[str, Any] = {
    "solver": {"prompt": "short", "replies": "schema", "thought_limit": 150, "tool_first": True, "max_steps": 4},
    "tools": {"output_chars": 1000},
    "summary": {"prompt": "short", "result_chars": 200, "text_limit": 200},
}


def gaia_campaign(arm: dict[str, Any], seed: int | None, settings: Sequence[str]) -> Campaign:
    gates = ["requested_model", "unique_replies", "trials_ran", "no_question_from_web"]
    if "experience" in arm["conditions"]:
        gates += ["no_task_in_store"] + ["store_unchanged"] * (not arm["keep_learning"])
    if len(arm["conditions"]) > 1:
        gates.append("only_experience_differs")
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


def listed_ids(path: Path) -> list[str]:
    """One a line, or however else they are set apart. `#` starts a comment."""
    return re.findall(r"[\w.-]+", re.sub(r"#.*", "", read_text(path, MB)))


def tasks_done(root: Path, conditions: Sequence[str], learns: bool) -> list[str]:
    """The tasks that an earlier `xplearn gaia` under this root ran to their end in the same mode.

    They come from the records, since a run that was killed has no evidence.
    """
    done = []
    for folder in all_runs(root):
        if campaign_of(folder) == NAME and folder.record.exists():
            record = RunRecord.open(folder)
            arm, events = record.definition.arms.get("gaia"), list[Event]()
            if isinstance(arm, GaiaArm) and arm.learns == learns:
                runner.execute(record, None, events.append)
                ran = {(e.trial.task, e.trial.condition) for e in events if isinstance(e, Ended) and e.trial.ran}
                done += [task for task, _ in ran if all((task, condition) in ran for condition in conditions)]
    return done
