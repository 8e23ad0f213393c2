"""A user's own question is asked as a study of GAIA with one task."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from xplearn.campaign.definition import Campaign
from xplearn.campaign.exploring import exploratory_campaign
from xplearn.campaign.loading import Plan, plan
from xplearn.campaign.resources import LocalResources
from xplearn.core.data import canonical
from xplearn.core.files import validate
from xplearn.envs.gaia.dataset import HIDDEN
from xplearn.envs.gaia.task import GaiaTask
from xplearn.methods.store import Store
from xplearn.methods.summaries.experience import Experience
from xplearn.methods.summaries.method import SummariesSettings
from xplearn.providers.resolve import Flags, resolve
from xplearn.providers.variables import Variables
from xplearn.record.chain import now
from xplearn.studies.arm import StudyArm
from xplearn.studies.book_arms import GAIA_RUN, gaia_study
from xplearn.studies.gaia.inputs import OWN_QUESTION

LEVEL = 1


class QuestionSettings(NamedTuple):
    flags: Flags
    small_model: bool
    seed: int | None
    settings: Sequence[str]
    root: Path


def check_model(asking: QuestionSettings) -> str:
    """Return the name of the model that would answer, or raise BadInput if it needs a key that is not set."""
    model, access = resolve(_campaign(asking).model, asking.flags, Variables.load(), fallback=True)
    access.require_key("; or give --provider or --base-url")
    return model.name


def plan_question(question: str, stored: list[Experience], asking: QuestionSettings) -> tuple[Plan, bool]:
    """Return the plan of a run that answers the question, and whether any experience is similar enough to be given.

    No answer is known, so the question is the only task of a test split, which is never scored.
    """
    fields = {"id": OWN_QUESTION, "question": question, "level": LEVEL, "answer": None, "file_name": None}
    task, campaign = validate(GaiaTask, fields, "your input"), _campaign(asking)
    arm = campaign.arms["gaia"]
    assert isinstance(arm, StudyArm)
    is_reached = _is_reached(question, stored, arm)
    if not is_reached:
        unaided = arm.model_copy(update={"methods": ["none"], "settings": {}})
        gates = [gate for gate in campaign.gates if gate.name not in ("advice_reaches_tasks", "store_unchanged")]
        campaign = campaign.model_copy(update={"arms": {"gaia": unaided}, "gates": gates})
    row = {"task_id": task.id, "Question": task.question, "Level": task.level, "Final answer": HIDDEN}
    with TemporaryDirectory() as folder:  # the plan copies both files in, so the run does not need them
        dataset, store = Path(folder, "question.jsonl"), Path(folder, "store.jsonl")
        dataset.write_bytes(canonical(row))
        store.write_bytes(b"\n".join(canonical(experience.plain()) for experience in stored))
        files = LocalResources(root=asking.root, dataset=dataset, experience_db=store if is_reached else None)
        planned = plan(campaign, asking.flags, asking.settings, files, fallback=True)
    return replace(planned, resources=LocalResources(root=asking.root)), is_reached


def _is_reached(question: str, stored: list[Experience], arm: StudyArm) -> bool:
    if "summaries" not in arm.methods:
        return False
    settings = SummariesSettings.model_validate(arm.settings.get("summaries", {}), context={"folder": Path()})
    today = now()
    store = Store[Experience](None, arm.retrieval.open)
    for experience in stored:
        store.add(experience.question, experience)
    return bool(settings.related(store, question, lambda experience: settings.allows(experience, LEVEL, today)))


def _campaign(asking: QuestionSettings) -> Campaign:
    arm = gaia_study(["summaries"]) | {"evaluate": {}, "small_model": asking.small_model}
    campaign = exploratory_campaign(
        GAIA_RUN, {"gaia": arm}, asking.seed, asking.settings, has_short_replies=asking.small_model
    )
    # With no score to inflate, the user may ask a question that the store has learned from.
    gates = [gate for gate in campaign.gates if gate.name != "no_task_in_store"]
    return campaign.model_copy(update={"name": "question", "title": "A question of the user's own", "gates": gates})
