"""A GAIA arm's inputs are gathered and checked before anything is paid for."""

import hashlib
from pathlib import Path
from typing import Literal

from xplearn.agents.solver.agent import dialect_for
from xplearn.campaign.resources import LocalResources
from xplearn.core.data import brief
from xplearn.core.errors import BadInput, Stopped
from xplearn.core.files import suggest
from xplearn.core.tables import LFS_POINTER
from xplearn.core.text import counted
from xplearn.envs.gaia.dataset import Dataset, load_dataset
from xplearn.envs.gaia.task import Assigned
from xplearn.envs.near_duplicates import overlaps
from xplearn.methods.summaries.experience import Experience
from xplearn.methods.summaries.store import default_folder, name_existing, open_store
from xplearn.providers.model import Model
from xplearn.record.chain import now
from xplearn.study.gaia.failures import why_unreached
from xplearn.study.gaia.preload import preloaded, unlearned
from xplearn.study.gaia.session import GaiaSession, filter_digest, open_dataset, store_path
from xplearn.study.gaia.settings import TASK_LIMIT, GaiaInputs, GaiaSettings, Slice
from xplearn.tools.discovery import choose_tools
from xplearn.tools.documents import kind_of
from xplearn.tools.specs import WEB_SEARCH, Attachment


def gather(arm: GaiaSettings, resources: LocalResources, model: Model) -> GaiaInputs:
    if arm.summary.model_fields_set and not arm.learns:
        raise BadInput("summary: would have no effect, since this arm learns nothing; give the slice learn")
    dataset = open_dataset(resources, arm.split)
    if unknown := sorted(set(arm.leave_out).difference(dataset.all_ids)):
        raise BadInput(
            f"{len(unknown):,} of the ids to leave out (leave_out, --blacklist_file_path) match no task in"
            f" {dataset.folder}, such as {brief(unknown[0])}{suggest(unknown[0], dataset.all_ids)}"
        )
    if dataset.split == "test" and (arm.learns or arm.compares):
        raise BadInput("the test split has no answers, so nothing can be learned or compared on it")
    learn, evaluate = (tasks_of_slice(dataset, chosen, set(arm.dropped)) for chosen in (arm.learn, arm.evaluate))
    tasks = learn + evaluate
    missing = list(dict.fromkeys(task.file_name for task in tasks if task.file_name and not task.attachment))
    if missing and not resources.dry_run:
        raise BadInput(
            f"{dataset.folder}: lacks {counted(len(missing), 'attachment')}, such as {missing[0]}; --dry-run lists them"
        )

    named = resources.experience_db or resources.kb_path
    path = store_path(resources, dataset.kind) if named or arm.start_from_store else None
    stored = list(open_store(path).lines.values()) if path else []
    extra, not_preloaded = _preload(arm, dataset, evaluate, resources.validation_file)
    store = list({experience.id: experience for experience in extra + stored}.values()) if arm.retrieves else []
    # What is preloaded must not hide that the user's own store was not found.
    is_missing = resources.experience_db and not resources.experience_db.exists()
    if arm.retrieves and (is_missing or not store) and not (arm.learns or resources.dry_run):
        where = f"{path}: the store is empty or missing" if path else "no store is named to retrieve from"
        raise BadInput(f"{where}; {name_existing([resources.kb_path, default_folder(resources.root, dataset.kind)])}")

    servers = () if resources.dry_run else resources.mcp
    saves_to: Literal["default", "named"] = "named" if named else "default"
    inputs = GaiaInputs(
        data=dataset.kind,
        split=dataset.split,
        learn=learn,
        evaluate=evaluate,
        missing=missing,
        all_ids=dataset.all_ids if dataset.split == "test" else [],
        store=store,
        not_preloaded=not_preloaded,
        saves_to=saves_to if path and arm.learns else "nowhere",
        filter=filter_digest(resources.filter) if arm.retrieves else None,
        dialect=dialect_for(arm.solver, model),
        kit=choose_tools(arm.tools, tasks, model, servers, web=dataset.kind == "gaia"),
    )
    if (resources.searxng or resources.allow_private_web) and not any(t.name == WEB_SEARCH for t in inputs.kit.tools):
        flag = "--searxng" if resources.searxng else "--allow-private-web"
        raise BadInput(f"{flag} would have no effect, since the web tools are off; the arm's tools.web turns them on")
    return inputs


def check_reach(arm: GaiaSettings, session: GaiaSession) -> None:
    """Raise BadInput if the arm's experience could reach no task, whatever it learns."""
    inputs = arm.given
    if not arm.needs_reach or (arm.learns and inputs.filter):  # a filter may read lessons that are not yet written
        return
    teachers = inputs.learn + (inputs.evaluate if arm.keep_learning else [])
    # Retrieval compares questions, so an experience without a lesson can stand in for what a task may teach.
    stand_ins = [unlearned(task, inputs.data, arm.retrieval.tools) for task in teachers]
    best_case = {experience.id: experience for experience in stand_ins + inputs.store}
    try:
        unreached = session.unreached(best_case.values(), now())
    except Stopped as problem:
        raise BadInput(str(problem)) from None
    session.forget_experiences()
    if unreached:
        even_if = "even if every task to learn from were solved, " if arm.learns else ""
        raise BadInput(even_if + why_unreached(unreached, len(best_case), arm.retrieval))


def tasks_of_slice(dataset: Dataset, chosen: Slice | None, leave_out: set[str]) -> list[Assigned]:
    if chosen is None:
        return []
    count, ids = len(dataset.tasks), {task.id: position for position, task in enumerate(dataset.tasks)}
    if unknown := [name for name in chosen.ids if name not in ids]:
        raise BadInput(f"no task {brief(unknown[0])} in {dataset.folder}{suggest(unknown[0], list(ids))}")
    positions = sorted({ids[name] for name in chosen.ids}) or list(range(count)[chosen.start : chosen.end])
    if not positions:
        end = "the end" if chosen.end is None else chosen.end
        raise BadInput(f"no task lies from {chosen.start} up to {end}: the data set has {count}, counted from 0")
    positions = [position for position in positions if dataset.tasks[position].id not in leave_out]
    if not positions:
        raise BadInput("every task of the slice is left out, by leave_out, --blacklist_file_path or --skip")
    if len(positions) > TASK_LIMIT:
        raise BadInput(f"a slice may have {TASK_LIMIT:,} tasks, and this one has {len(positions):,}")
    tasks = {position: dataset.tasks[position] for position in positions}
    return [Assigned(**dict(t), position=at, attachment=_attachment(dataset.attachment(t))) for at, t in tasks.items()]


def _attachment(path: Path | None) -> Attachment | None:
    if path is None or not path.is_file():
        return None
    with path.open("rb") as file:
        if file.read(len(LFS_POINTER)) == LFS_POINTER:
            return None
        file.seek(0)
        sha256, size = hashlib.file_digest(file, "sha256").hexdigest(), file.tell()
    return Attachment(name=f"attachment{path.suffix.lower()}", kind=kind_of(path.name), bytes=size, sha256=sha256)


def _preload(
    arm: GaiaSettings, dataset: Dataset, evaluate: list[Assigned], file: Path | None
) -> tuple[list[Experience], list[str]]:
    if arm.preload == "no":
        return [], []
    source = load_dataset(file, None) if file else dataset
    tasks = [task for task in source.tasks if task.id in source.annotations]
    if not tasks:
        raise BadInput(f"{file or source.folder}: no task has its author's steps to preload; give --validation-file")
    found = overlaps(evaluate, [(task.id, task.question) for task in tasks]) if arm.preload == "others" else []
    left_out = dict.fromkeys(overlap.source for overlap in found)
    kept = [task for task in tasks if task.id not in left_out]
    return [preloaded(task, source.annotations[task.id], source.kind) for task in kept], list(left_out)
