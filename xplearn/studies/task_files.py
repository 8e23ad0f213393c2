"""A run holds the hashes of its tasks' files. Its live steps get the files from the user's file of tasks."""

import hashlib
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from xplearn.campaign.resources import LocalResources
from xplearn.core.errors import BadInput
from xplearn.core.extras import needs
from xplearn.core.files import write_whole
from xplearn.envs.task_file.attachments import AttachedFile
from xplearn.studies.choosing_tasks import read_file_of
from xplearn.studies.settings import StudySettings
from xplearn.tools.specs import Attachment

AGENTS_FOLDER = "xplearn-files"
"""A user's agent finds its tasks' files here, in the working folder. Such a path is the same on every machine."""


def path_for_an_agent(attachment: Attachment) -> str:
    return f"{AGENTS_FOLDER}/{attachment.sha256[:16]}{Path(attachment.name).suffix}"


@contextmanager
def open_files(study: StudySettings, resources: LocalResources) -> Iterator[dict[str, Path]]:
    """Yield the path of each task's file, by the task's id."""
    files = _find(study, resources.dataset)
    if study.own_agent:
        copy_for_an_agent(list(files.values()))
        yield {}
        return
    if any(file.attachment.kind == "document" for file in files.values()):
        with needs("gaia"):
            import markitdown  # noqa: F401 (its absence should show now, and not in the middle of a task)
    with tempfile.TemporaryDirectory(prefix="xplearn-") as folder:
        paths = {}
        for task, file in files.items():
            if isinstance(file.source, Path) and file.source.suffix.lower() == file.suffix:
                paths[task] = file.source
            else:
                paths[task] = Path(folder, file.attachment.sha256 + file.suffix)
                _write(paths[task], file.read())
        yield paths


def _find(study: StudySettings, task_file: Path | None) -> dict[str, AttachedFile]:
    """Names come from the user's file, since a stranger's run could name any."""
    attached = {task.id: task.attachment for task in study.prepared.tasks if task.attachment}
    if task_file is None:
        raise BadInput(f"these tasks have files, and a run holds no path; name {study.environment} with --dataset")
    file = read_file_of(study, task_file.expanduser())
    found = {task.id: one for task, one in zip(file.tasks, file.files, strict=False) if one and task.id in attached}
    for task, attachment in attached.items():
        if task not in found or found[task].attachment != attachment:
            raise BadInput(f"the file of task {task} is missing or has changed; give the same --dataset again")
    return found


def copy_for_an_agent(files: Sequence[AttachedFile]) -> None:
    """The copies stay after the run, for an audit that executes the agent again."""
    _write(Path(AGENTS_FOLDER, ".gitignore"), b"*\n")
    for file in files:
        if not is_at_hand(file.attachment):
            _write(Path(path_for_an_agent(file.attachment)), file.read())


def is_at_hand(attachment: Attachment) -> bool:
    path = Path(path_for_an_agent(attachment))
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == attachment.sha256


def _write(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(exist_ok=True)
        write_whole(path, content)
    except OSError as error:
        raise BadInput(f"a task's file cannot be copied to {path.parent}: {error.strerror}") from None
