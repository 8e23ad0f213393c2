"""A memory file holds what one method learned, and all else that its advice depends on.

It may have been edited, or come from a stranger. So nothing in it is ever taken as a path, a host or code.
"""

import copy
import hashlib
import shutil
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue

from xplearn.agents.solver.prompt import SolverPrompt
from xplearn.core.data import Count, Data, Sha256, brief, field_of, unless_empty
from xplearn.core.errors import BadInput
from xplearn.core.files import check_version, read_json, sync_folder, validate, write_json
from xplearn.core.private import ignore_file, ignore_folder
from xplearn.envs.task_file.sampling import plain_wording
from xplearn.memories.entries import Entry, entries_of
from xplearn.memories.states import STATES
from xplearn.methods.catalog import shipped_name
from xplearn.methods.context import Feedback
from xplearn.methods.method import Method, sendable
from xplearn.methods.retrieval.search import SearchSettings
from xplearn.record.manifest import RunId, Time

SCHEMA_VERSION = 1
QuestionHash = Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]


class MemorySource(Data):
    """The source says where a memory began. It is the file's own claim, and nothing is looked up by it."""

    run: RunId
    manifest_sha256: Sha256
    started_at: Time
    release: str = Field(max_length=100)
    tasks: str = Field(max_length=1000)
    """The file of tasks, the data set or the game has this name."""
    model: str | None = Field(max_length=200)
    """The model is null if the method called none."""
    condition: Annotated[str, Field(max_length=100)] = unless_empty("")
    """A study of several models has the method under this name."""
    seed: Count
    learned_since: Count = 0
    """The memory has learned from so many attempts since it was exported."""


class SavedMethod(Data):
    name: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,39}$")
    version: int = Field(ge=0)
    settings: dict[str, JsonValue]


class SavedContext(Data):
    """The study gave the method these facts and settings."""

    feedback: Feedback
    instructions: str
    """The instructions begin the system prompt of each call that the method makes in order to learn."""
    has_labels: bool
    is_game: bool
    episodes: Count
    text_limit: int | None = Field(ge=1, le=1_000_000)
    """For a small model, each line that the method asks for is held to this many characters."""
    room_tokens: Count | None
    """A task and its advice have at most this many tokens. It is null unless a prompt was too long for the model."""
    retrieval: SearchSettings
    solver_prompt: SolverPrompt | None = unless_empty(None)


class MemoryFile(Data):
    schema_version: Literal[1]
    source: MemorySource
    private: bool
    """If true, git is told to ignore the file."""
    method: SavedMethod
    context: SavedContext
    state: dict[str, JsonValue]
    """The state is what the method has learned, in the method's own form."""
    seen: list[QuestionHash]
    """Each task that the method has learned from has a hash of its question here, whether or not its text is kept."""

    def entries(self) -> list[Entry]:
        return entries_of(self.state, is_shipped=self.method.name in STATES)

    def seen_hashes(self) -> set[str]:
        """Return the `question_hash` of each task that the memory knows, also through an entry that a person added."""
        questions = [] if self.context.is_game else [entry.question for entry in self.entries()]
        return {*self.seen, *hashes_of(filter(None, questions))}


def question_hash(question: str) -> str:
    """Return a hash that is the same for questions that differ only in case, spaces and the punctuation of prose."""
    return hashlib.sha256(plain_wording(sendable(question))).hexdigest()[:16]


def hashes_of(questions: Iterable[str]) -> list[str]:
    return sorted(set(map(question_hash, questions)))


def read_memory(path: Path) -> MemoryFile:
    """Return the file's content, or raise BadInput. The state of a user's own method is checked only by `restore`."""
    data = read_json(path)
    if field_of(data, "method") is None and field_of(data, "state") is None:
        raise BadInput(f"{path}: not a method's memory; `xplearn export RUN --memory METHOD` writes one")
    check_version(data, SCHEMA_VERSION, path)
    memory = validate(MemoryFile, data, path)
    if known := shipped_name(memory.method.name):
        if memory.method.name not in STATES:
            problem = f"should be spelled {known}" if known in STATES else f"{known} has no memory of its own"
            raise BadInput(f"{path}: method.name: {problem}")
        validate(STATES[known], memory.state, f"{path}: state")
    return memory


def restore(method: Method, memory: MemoryFile, source: object) -> None:
    """Give a new instance of the memory's method its state, or raise BadInput. `source` names the file in errors."""
    saved = memory.method
    if saved.version > method.version:
        raise BadInput(f"{source}: holds version {saved.version} of {saved.name}, which is newer than {method.version}")
    try:
        method.restore_state(copy.deepcopy(memory.state))  # a method may keep what it is given, and change it
    except BadInput as error:
        raise BadInput(f"{source}: {error}") from None
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        problem = f"{type(error).__name__}: {brief(str(error), 200)}"
        raise BadInput(f"{source}: state: not in the form that {saved.name} saves ({problem})") from error


def checked(fields: dict[str, Any]) -> MemoryFile:
    """Return a memory that is about to be written. A user's own `save_state` may have returned anything."""
    return validate(MemoryFile, fields, "the memory cannot be saved as JSON")


def write_memory(path: Path, memory: MemoryFile) -> None:
    """Write the file atomically, also where several processes write it at once."""
    if path.is_dir():
        raise BadInput(f"{path}: a folder, not a file")
    if memory.private:
        ignore_file(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".draft-", dir=path.parent) as folder:  # no two writers may share a draft
        ignore_folder(Path(folder))
        draft = Path(folder, "memory.json")
        try:
            write_json(draft, memory.plain())
        except UnicodeEncodeError:
            raise BadInput(f"{path}: the memory holds half of a surrogate pair, which UTF-8 cannot hold") from None
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    sync_folder(path.parent)
