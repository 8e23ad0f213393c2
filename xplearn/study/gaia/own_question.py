"""A user's own question is asked as a GAIA run with one task."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from xplearn.campaign.definition import Campaign
from xplearn.campaign.loading import Plan, plan
from xplearn.campaign.resources import LocalResources
from xplearn.core.data import canonical
from xplearn.core.files import validate
from xplearn.envs.gaia.dataset import HIDDEN
from xplearn.envs.gaia.task import GaiaTask
from xplearn.methods.summaries.experience import Experience
from xplearn.methods.summaries.library import Library
from xplearn.providers.resolve import Flags, resolve
from xplearn.providers.variables import Variables
from xplearn.record.chain import now
from xplearn.study.exploring import SMALL_GAIA, exploratory_campaign
from xplearn.study.gaia.arm import GaiaArm
from xplearn.study.gaia.earlier_work import NAME
from xplearn.study.gaia.figures import OWN_QUESTION
from xplearn.study.gaia.settings import Condition

LEVEL = 1


class QuestionSettings(NamedTuple):
    flags: Flags
    small_model: bool
    seed: int | None
    settings: Sequence[str]
    root: Path


def check_model(asking: QuestionSettings) -> str:
    """Return the name of the model that would answer, or raise BadInput if it needs a key that is not set."""
    model, access = resolve(_campaign(asking, "baseline").model, asking.flags, Variables.load(), fallback=True)
    access.require_key("; or give --provider or --base-url")
    return model.name


def plan_question(question: str, stored: list[Experience], asking: QuestionSettings) -> Plan:
    """Return the plan of a run that answers the question, with experience if any is similar enough.

    No answer is known, so the question is the only task of a test split, which is never scored.
    """
    fields = {"id": OWN_QUESTION, "question": question, "level": LEVEL, "answer": None, "file_name": None}
    task, campaign = validate(GaiaTask, fields, "your input"), _campaign(asking, "experience")
    arm = campaign.arms["gaia"]
    assert isinstance(arm, GaiaArm)
    library, today = Library.open(arm.retrieval), now()
    library.catch_up(stored)
    is_reached = bool(library.related(question, lambda experience: arm.retrieval.allows(experience, LEVEL, today)))
    row = {"task_id": task.id, "Question": task.question, "Level": task.level, "Final answer": HIDDEN}
    with TemporaryDirectory() as folder:  # the plan copies both files in, so the run does not need them
        dataset, store = Path(folder, "question.jsonl"), Path(folder, "store.jsonl")
        dataset.write_bytes(canonical(row))
        store.write_bytes(b"\n".join(canonical(experience.plain()) for experience in stored))
        files = LocalResources(root=asking.root, dataset=dataset, experience_db=store if is_reached else None)
        campaign = campaign if is_reached else _campaign(asking, "baseline")
        planned = plan(campaign, asking.flags, asking.settings, files, fallback=True)
    return replace(planned, resources=LocalResources(root=asking.root))


def _campaign(asking: QuestionSettings, condition: Condition) -> Campaign:
    small = {key: SMALL_GAIA[key] for key in ("solver", "tools")} if asking.small_model else {}
    arm = small | {"kind": "gaia", "evaluate": {}, "conditions": [condition]}
    limit = {"max_tokens": 1024} if asking.small_model else {}
    campaign = exploratory_campaign(NAME, {"gaia": arm}, asking.seed, asking.settings, **limit)
    # With no score to inflate, the user may ask a question that the store has learned from.
    gates = [gate for gate in campaign.gates if gate.name != "no_task_in_store"]
    return campaign.model_copy(update={"name": "question", "title": "A question of the user's own", "gates": gates})
