"""`xplearn gaia --skip` leaves out the tasks that earlier runs did, whichever release made them."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from xplearn.archive.gaia import GaiaArm
from xplearn.archive.kinds import ArchivedArm
from xplearn.campaign import runner
from xplearn.campaign.arm import Arm
from xplearn.campaign.episodes import Episode
from xplearn.campaign.run_record import RunRecord
from xplearn.campaign.stored import stored_output
from xplearn.core.errors import OtherRelease
from xplearn.record.folder import all_runs, campaign_of
from xplearn.studies.arm import StudyArm
from xplearn.studies.book_arms import GAIA_RUN
from xplearn.studies.learner import SAW_ITS_QUESTION
from xplearn.studies.shorthands import CONDITIONS

LEARNING = "learning"
"""This stands in place of a method where a task is only learned from."""


class EarlierWork(NamedTuple):
    tasks: set[str]
    unreadable_runs: list[str]
    """Runs of an older protocol that left no evidence do not say which tasks they did."""


def earlier_work(root: Path, methods: Collection[str], learns: bool) -> EarlierWork:
    """Return the tasks that an earlier `xplearn gaia` under this root ran to their end in the same mode.

    They come from the record, since a run that was killed has no evidence. A run that this release cannot execute
    gives its stored evidence instead.
    """
    found = EarlierWork(set(), [])
    for folder in all_runs(root):
        if campaign_of(folder) != GAIA_RUN or not folder.record.exists():
            continue
        record = RunRecord.open(folder)
        if _learns(record.definition.arms.get("gaia")) != learns:
            continue
        try:
            output = runner.execute(record, None)
        except OtherRelease:
            if not folder.evidence.exists():
                found.unreadable_runs.append(folder.id)
                continue
            output = stored_output(record, folder.evidence, "")
        done = defaultdict[str, set[str]](set)
        for episode in output.settled_episodes():
            if episode.task and not (learns and _has_a_lesson_left(episode)):
                method = CONDITIONS.get(episode.method, episode.method)
                done[episode.task.id].add(LEARNING if episode.phase == "training" else method)
        found.tasks.update(task for task, of_task in done.items() if of_task.issuperset(methods))
    return found


def _learns(arm: Arm | None) -> bool | None:
    if isinstance(arm, ArchivedArm) and isinstance(arm.read, GaiaArm):
        return arm.read.learn is not None or arm.read.keep_learning
    return arm.learns if isinstance(arm, StudyArm) else None


def _has_a_lesson_left(episode: Episode) -> bool:
    """Return whether a success was never summarised, since its summary failed or the run stopped before it."""
    return bool(episode.victory) and not episode.taught and episode.not_learned != SAW_ITS_QUESTION
