"""A study's tasks are taken from GAIA or the practice set, with their attachments and their tools."""

import hashlib
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from xplearn.campaign.arm import Preparation
from xplearn.campaign.resources import LocalResources
from xplearn.core.errors import BadInput
from xplearn.core.files import validate
from xplearn.core.tables import LFS_POINTER
from xplearn.core.text import counted
from xplearn.envs.gaia.dataset import Dataset
from xplearn.envs.gaia.task import Assigned
from xplearn.envs.task_file.task import Entry
from xplearn.memories.file import question_hash
from xplearn.studies.choosing_tasks import choose
from xplearn.studies.gaia.inputs import GaiaInputs
from xplearn.studies.gaia.session import open_dataset
from xplearn.studies.settings import StudySettings
from xplearn.tools.discovery import choose_tools
from xplearn.tools.documents import kind_of
from xplearn.tools.specs import WEB_SEARCH, Attachment, ToolSettings

SMALL_SOLVER = {"prompt": "short", "replies": "schema", "thought_limit": 150, "tool_first": True, "max_steps": 4}
SMALL_TOOLS = {"output_chars": 1000}
_ID_OF_GAIA = re.compile(r"\w{8}(-\w{4}){3}-\w{12}")


def from_gaia(study: StudySettings, preparation: Preparation, seed: int, seen: Collection[str]) -> dict[str, Any]:
    """Return the inputs that come from the data set and from the tools that this machine has."""
    resources, model = preparation.resources, preparation.model
    if model is None:
        raise BadInput("a study of gaia needs a method that asks a model")
    dataset = open_dataset(resources, study.split)
    if dataset.split == "test" and (study.learns or len(study.methods) > 1):
        raise BadInput("the test split has no answers, so nothing can be learned or compared on it")
    found = tasks_from(dataset, study, seed, seen)
    tasks: list[Assigned] = found["tasks"]
    missing = list(dict.fromkeys(task.file_name for task in tasks if task.file_name and not task.attachment))
    if missing and not resources.dry_run:
        lacking = counted(len(missing), "attachment")
        raise BadInput(f"{dataset.folder}: lacks {lacking}, such as {missing[0]}; --dry-run lists them")

    usual = SMALL_TOOLS if study.small_model else {}
    tools = validate(ToolSettings, usual | study.tools.model_dump(exclude_unset=True), "tools")
    kit = choose_tools(tools, tasks, model, () if resources.dry_run else resources.mcp, web=dataset.kind == "gaia")
    refuse_idle_web_flags(resources, has_web=any(tool.name == WEB_SEARCH for tool in kit.tools))
    all_ids = dataset.all_ids if dataset.split == "test" else []
    gaia = GaiaInputs(data=dataset.kind, split=dataset.split, missing=missing, all_ids=all_ids, tools=tools, kit=kit)
    return found | {"gaia": gaia, "private": dataset.kind == "gaia"}


def refuse_idle_web_flags(resources: LocalResources, *, has_web: bool) -> None:
    if (resources.searxng or resources.allow_private_web) and not has_web:
        flag = "--searxng" if resources.searxng else "--allow-private-web"
        raise BadInput(f"{flag} would have no effect, since the web tools are off; the arm's tools.web turns them on")


def tasks_from(dataset: Dataset, study: StudySettings, seed: int, seen: Collection[str]) -> dict[str, Any]:
    """Return the inputs that say which of the data set's tasks the study takes."""
    entries = [Entry(task.id, task.question, task.answer or "") for task in dataset.tasks]
    files = {task.id: task.file_name for task in dataset.tasks}
    known = {task.id for task in entries if seen and question_hash(task.question) in seen}
    positions, found = choose(study, entries, seed, dataset.folder, dataset.all_ids, files, known, keeps_repeats=True)
    tasks = [_assigned(dataset, position) for position in positions]
    return found | {"tasks": tasks, "label": found["label"].format(_label(dataset, tasks))}


def _label(dataset: Dataset, tasks: list[Assigned]) -> str:
    if dataset.kind == "practice":
        return "the practice set, which is model-written and not GAIA"
    if all(_ID_OF_GAIA.fullmatch(task.id) for task in tasks):
        return "the author's own copy of a data set with GAIA's ids"
    return "a data set in GAIA's format, whose ids are not GAIA's"


def _assigned(dataset: Dataset, position: int) -> Assigned:
    task = dataset.tasks[position]
    return Assigned(**dict(task), position=position, attachment=_attachment(dataset.attachment(task)))


def _attachment(path: Path | None) -> Attachment | None:
    if path is None or not path.is_file():
        return None
    with path.open("rb") as file:
        if file.read(len(LFS_POINTER)) == LFS_POINTER:
            return None
        file.seek(0)
        sha256, size = hashlib.file_digest(file, "sha256").hexdigest(), file.tell()
    return Attachment(name=f"attachment{path.suffix.lower()}", kind=kind_of(path.name), bytes=size, sha256=sha256)
