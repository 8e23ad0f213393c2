"""What a method learns can be kept in a file between runs: the store of `summaries`, or the memory of `jitrl`."""

from pathlib import Path
from typing import Any, Literal

from xplearn.agents.jitrl.episodes import RememberedEpisode, in_a_fixed_order
from xplearn.campaign.episodes import Task
from xplearn.campaign.resources import LocalResources
from xplearn.core.data import digest
from xplearn.core.errors import BadInput, Stopped
from xplearn.core.line_store import LineStore, StoreEntry
from xplearn.core.private import ignore_file
from xplearn.core.user_code import load_function
from xplearn.envs.gaia.dataset import load_dataset
from xplearn.envs.gaia.task import Question
from xplearn.envs.near_duplicates import overlaps
from xplearn.methods.catalog import METHODS
from xplearn.methods.summaries.experience import Experience
from xplearn.methods.summaries.files import FILE_NAME, VECTORS, default_folder, name_existing, open_store
from xplearn.studies.gaia.preload import preloaded
from xplearn.studies.gaia.session import open_dataset
from xplearn.studies.inputs import SavedMemory, StudyInputs
from xplearn.studies.settings import StudySettings


def saved_memories(study: StudySettings, inputs: StudyInputs, resources: LocalResources) -> dict[str, SavedMemory]:
    """Return what each method starts from, and whether it adds to a file."""
    keepers = {plan.name for plan in inputs.methods if plan.keeps_entries}
    found = {}
    if study.models and keepers and (resources.experience_db or resources.kb_path or resources.memory):
        raise BadInput("several models cannot add to one store or memory; start them with --start-from")
    if "summary" in study.settings.get("summaries", {}) and not study.learns:
        raise BadInput("summary: would have no effect, since this study learns nothing; give the slice learn")
    if study.preload != "no" and not ("summaries" in keepers and study.gives_advice):
        raise BadInput("preload: nothing would retrieve what is preloaded")
    if "summaries" in keepers and inputs.tasks:
        found["summaries"] = _experiences(study, inputs, resources)
    if "jitrl" in keepers and inputs.adventure and resources.memory:
        if "jitrl" in inputs.start_from:
            raise BadInput("jitrl can start from --start-from or from --memory, and not from both")
        saved = LineStore(resources.memory, RememberedEpisode).lines.values()
        of_this_game = [episode for episode in saved if episode.game == inputs.adventure.memory_key]
        found["jitrl"] = SavedMemory(start=in_a_fixed_order(of_this_game), saves_to="named")
    return found


def stored_experiences(inputs: StudyInputs) -> list[Experience]:
    """Return the experiences with which a run begins."""
    saved = inputs.memories.get("summaries")
    return [entry for entry in saved.start if isinstance(entry, Experience)] if saved else []


def _experiences(study: StudySettings, inputs: StudyInputs, resources: LocalResources) -> SavedMemory:
    _refuse_a_file_as_folder(resources.kb_path)
    is_named = bool(resources.experience_db or resources.kb_path)
    path = _store_path(inputs, resources) if is_named or study.start_from_store else None
    if "summaries" in inputs.start_from:
        if path or study.preload != "no":
            raise BadInput("summaries can start from --start-from or from a store, and not from both")
        return SavedMemory(start=[], saves_to="nowhere")
    stored = list(open_store(path).lines.values()) if path else []
    from_authors, not_preloaded = _preload(study, inputs, resources)
    by_id = {experience.id: experience for experience in from_authors + stored}
    start = list(by_id.values()) if study.gives_advice else []
    # What is preloaded must not hide that the user's own store was not found.
    is_missing = resources.experience_db and not resources.experience_db.exists()
    needs_a_store = not (study.learns or resources.dry_run)
    if needs_a_store and (is_missing or not start):
        where = f"{path}: the store is empty or missing" if path else "no store is named to retrieve from"
        raise BadInput(f"{where}; {name_existing([resources.kb_path, _default_folder(inputs, resources)])}")
    saves_to: Literal["default", "named"] = "named" if is_named else "default"
    return SavedMemory(
        start=start,
        saves_to=saves_to if path and study.learns else "nowhere",
        not_preloaded=not_preloaded,
        filter=digest(load_function(resources.filter, "--filter").source) if resources.filter else None,
    )


def _preload(
    study: StudySettings, inputs: StudyInputs, resources: LocalResources
) -> tuple[list[Experience], list[str]]:
    """Return the experiences that are made from the authors' own steps, and the ids of the tasks left out."""
    if study.preload == "no":
        return [], []
    file = resources.validation_file
    source = load_dataset(file, None) if file else open_dataset(resources, study.split)
    tasks = [task for task in source.tasks if task.id in source.annotations]
    if not tasks:
        raise BadInput(f"{file or source.folder}: no task has its author's steps to preload; give --validation-file")
    guarded = inputs.scored_tasks if study.preload == "others" else []
    sources = [(task.id, task.question) for task in tasks]
    left_out = dict.fromkeys(overlap.source for overlap in overlaps(guarded, sources))
    kept = [task for task in tasks if task.id not in left_out]
    return [preloaded(task, source.annotations[task.id], source.kind) for task in kept], list(left_out)


def _refuse_a_file_as_folder(kb_path: Path | None) -> None:
    if kb_path and kb_path.is_file():
        raise BadInput(f"--kb-path {kb_path}: a file, not a folder; name a store's file with --experience-db")


def _default_folder(inputs: StudyInputs, resources: LocalResources) -> Path:
    return default_folder(resources.root, inputs.gaia.data if inputs.gaia else "gaia")


def _store_path(inputs: StudyInputs, resources: LocalResources) -> Path:
    return resources.experience_db or (resources.kb_path or _default_folder(inputs, resources)) / FILE_NAME


class MemoryFiles:
    """A live run adds to these files, caches its vectors beside them, and may have a filter of the user's."""

    def __init__(self, study: StudySettings, resources: LocalResources) -> None:
        inputs = study.prepared
        _refuse_a_file_as_folder(resources.kb_path)
        self._files = {name: _file_of(name, inputs, resources) for name in inputs.memories if inputs.saves(name)}

        self._filter = load_function(resources.filter, "--filter") if resources.filter else None
        self.filter_hash = digest(self._filter.source) if self._filter else None
        had_filter = any(memory.filter for memory in inputs.memories.values())
        if bool(self._filter) != had_filter:
            raise BadInput(f"this run began {'with' if had_filter else 'without'} a --filter; resume it likewise")

        self.vector_cache = _vector_cache(study, resources)
        if self.vector_cache:
            ignore_file(self.vector_cache)

    def save(self, method: str, entry: StoreEntry) -> None:
        self._files[method].add_or_stop(entry)

    def allows(self, task: Task, experience: Experience) -> bool:
        if self._filter is None:
            return True
        try:
            return bool(self._filter(Question(task.id, task.question, task.level or 1), experience))
        except BadInput as error:
            raise Stopped(str(error)) from None


def _vector_cache(study: StudySettings, resources: LocalResources) -> Path | None:
    """Return the file that keeps the vectors of a store's questions, if a store on disk is searched by meaning."""
    inputs = study.prepared
    if "summaries" not in inputs.memories or not study.gives_advice or study.retrieval.mode == "keyword":
        return None
    if resources.kb_path:
        return resources.kb_path / VECTORS
    if inputs.gaia and (study.start_from_store or resources.experience_db):
        return _default_folder(inputs, resources) / VECTORS
    return None


def _file_of(method: str, inputs: StudyInputs, resources: LocalResources) -> LineStore[Any]:
    kind = METHODS[method].Entry
    assert kind is not None
    if kind is RememberedEpisode:
        if not resources.memory:
            raise BadInput("this run adds to a memory; name it with --memory again")
        return LineStore(resources.memory, kind)
    if inputs.memories[method].saves_to == "named" and not (resources.experience_db or resources.kb_path):
        raise BadInput("this run adds to a store that a flag named; give --experience-db or --kb-path again")
    return LineStore(_store_path(inputs, resources), kind)
