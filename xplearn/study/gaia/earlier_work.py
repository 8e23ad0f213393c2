"""`xplearn gaia` can leave out the tasks in a list of ids, and those that earlier runs did."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from xplearn.campaign import runner
from xplearn.campaign.output import stored_evidence
from xplearn.campaign.run_record import RunRecord
from xplearn.core.errors import OtherRelease
from xplearn.core.files import MB, read_text
from xplearn.record.folder import all_runs, campaign_of
from xplearn.study.gaia.arm import GaiaArm
from xplearn.study.gaia.figures import GaiaResult
from xplearn.study.gaia.sharing import settled_trials

NAME = "gaia-explore"


def listed_ids(path: Path) -> list[str]:
    """Return the ids in a file: one a line, or set apart by spaces, commas or quotes. `#` starts a comment."""
    words = re.split(r"""[\s,;"'\[\]]+""", re.sub(r"#.*", "", read_text(path, MB)))
    return [word for word in words if re.search(r"\w", word)]


class EarlierWork(NamedTuple):
    tasks: set[str]
    unreadable_runs: list[str]
    """Runs of an older protocol that left no evidence do not say which tasks they did."""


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
