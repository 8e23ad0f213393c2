"""A session gives a GAIA arm's live steps the attachments, the tools, the indexes and the store on disk."""

import hashlib
import random
from collections.abc import Collection, Iterable
from contextlib import closing
from pathlib import Path

from xplearn.campaign.resources import LocalResources
from xplearn.core.data import digest
from xplearn.core.errors import BadInput, Stopped
from xplearn.core.extras import needs
from xplearn.core.private import ignore_file
from xplearn.core.user_code import load_function
from xplearn.envs.gaia.dataset import Dataset, Split, load_dataset
from xplearn.envs.gaia.download import download
from xplearn.envs.gaia.task import Assigned, Question
from xplearn.methods.summaries.experience import DataKind, Experience
from xplearn.methods.summaries.library import Hit, Library
from xplearn.methods.summaries.store import FILE_NAME, default_folder, open_store
from xplearn.providers.variables import Variables
from xplearn.study.gaia.settings import Condition, GaiaSettings
from xplearn.tools.discovery import mcp_tools
from xplearn.tools.failure import ToolError
from xplearn.tools.sandbox import find_sandbox
from xplearn.tools.toolbox import Toolbox, ToolPermissions


def open_dataset(resources: LocalResources, split: Split | None) -> Dataset:
    variables = Variables.load()
    named = variables.get("GAIA_DATASET_PATH")
    path = resources.dataset or (Path(named.value).expanduser() if named else None)
    if resources.download:
        token = variables.get("HF_TOKEN")
        path = download(token.value if token else None, path, split or "validation")
    return load_dataset(path, split)


def kb_folder(resources: LocalResources, data: DataKind) -> Path:
    return resources.kb_path or default_folder(resources.root, data)


def store_path(resources: LocalResources, data: DataKind) -> Path:
    return resources.experience_db or kb_folder(resources, data) / FILE_NAME


def filter_digest(named: str | None) -> str | None:
    return digest(load_function(named, "--filter").source) if named else None


class GaiaSession:
    def __init__(self, arm: GaiaSettings, resources: LocalResources, *, is_new: bool) -> None:
        """Raise BadInput unless all is as it was when the run began. A new run has only just tried its tools."""
        inputs = arm.given
        self._arm = arm
        self._files = _attachments(arm, resources)
        try:
            sandbox = find_sandbox(is_tried=is_new) if inputs.kit.sandbox else None
        except ToolError as error:
            raise BadInput(f"this run has a Python tool, and cannot go on without it: {error}") from None
        recorded_tools = [tool for tool in inputs.kit.tools if tool.server is not None]
        if not is_new and mcp_tools(resources.mcp, arm.tools.seconds) != recorded_tools:
            raise BadInput("this run began with other MCP tools; name the same servers with --mcp, in the same order")
        self._permissions = ToolPermissions(sandbox, resources.searxng, resources.allow_private_web, resources.mcp)

        if inputs.saves_to == "named" and not (resources.experience_db or resources.kb_path):
            raise BadInput("this run adds to a store that a flag named; give --experience-db or --kb-path again")
        self._store = open_store(store_path(resources, inputs.data)) if inputs.saves_to != "nowhere" else None

        # A filter may be mended between starts. Each trial records which one it had.
        self._filter = load_function(resources.filter, "--filter") if resources.filter and arm.retrieves else None
        self.filter_digest = digest(self._filter.source) if self._filter else None
        if bool(self._filter) != bool(inputs.filter):
            raise BadInput(f"this run began {'with' if inputs.filter else 'without'} a --filter; resume it likewise")
        if resources.kb_path and resources.kb_path.is_file():
            raise BadInput(
                f"--kb-path {resources.kb_path}: a file, not a folder; name a store's file with --experience-db"
            )
        keeps_vectors = arm.start_from_store or resources.experience_db or resources.kb_path
        cache = kb_folder(resources, inputs.data) / "vectors.sqlite" if keeps_vectors else None
        if cache and arm.retrieves and arm.retrieval.mode != "keyword":
            ignore_file(cache)
        self._library = Library.open(arm.retrieval, cache) if arm.retrieves else None

    def toolbox(self, task: Assigned) -> closing[Toolbox]:
        return closing(Toolbox(task, self._files.get(task.id), self._arm.given.kit, self._arm.tools, self._permissions))

    def retrieve(
        self,
        task: Assigned,
        experiences: Iterable[Experience],
        now: str,
        chance: random.Random | None,
        not_from: Collection[str] = (),
    ) -> list[Hit]:
        """Return the task's experiences, or with `chance` unrelated ones. `not_from` holds task ids to pass over."""
        library, asked = self._library, Question(task.id, task.question, task.level)
        assert library is not None

        def keep(experience: Experience) -> bool:
            if experience.task in not_from or not self._arm.retrieval.allows(experience, task.level, now):
                return False
            return self._filter is None or bool(self._filter(asked, experience))

        try:
            library.catch_up(experiences)
            return library.unrelated(task.question, keep, chance) if chance else library.related(task.question, keep)
        except BadInput as error:
            raise Stopped(str(error)) from None

    def unreached(self, experiences: Collection[Experience], now: str) -> Condition | None:
        """Return a condition in which these experiences would reach no evaluated task, or None if there is none."""
        tasks = self._arm.given.evaluate
        for condition in self._arm.retrieving_conditions:
            chance = random.Random(0) if condition == "unrelated" else None
            # Where the arm learns as it goes, a task cannot be given what it or a later task will teach.
            still_to_come = {task.id for task in tasks if self._arm.keep_learning}
            for task in tasks:
                if self.retrieve(task, experiences, now, chance, still_to_come):
                    break
                still_to_come.discard(task.id)
            else:
                return condition
        return None

    def forget_experiences(self) -> None:
        """Empty the indexes, which must hold only the run's own experiences once it begins."""
        self._library = self._library.emptied() if self._library else None

    def save(self, experience: Experience) -> None:
        if self._store:
            self._store.add_or_stop(experience)


def _attachments(arm: GaiaSettings, resources: LocalResources) -> dict[str, Path]:
    inputs, files = arm.given, {}
    attached = [(task, task.attachment) for task in inputs.learn + inputs.evaluate if task.attachment]
    if not attached:
        return {}
    with needs("gaia"):
        import markitdown  # noqa: F401 (its absence should show now, and not in the middle of a task)
    is_practice = inputs.data == "practice" and not resources.dataset
    dataset = load_dataset(None, None) if is_practice else open_dataset(resources, inputs.split)
    # Names come from the data set, since a stranger's run could name any file.
    paths = {task.id: dataset.attachment(task) for task in dataset.tasks}
    for task, attachment in attached:
        path = paths.get(task.id)
        if path is None or not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != attachment.sha256:
            raise BadInput(f"the attachment of task {task.id} is missing or has changed; give the same --dataset again")
        files[task.id] = path
    return files
