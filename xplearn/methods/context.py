"""A study gives each method a context, which is all that the method can reach."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from xplearn.agents.solver.prompt import SolverPrompt
from xplearn.campaign.episodes import Episode, Note, Task
from xplearn.campaign.failures import Kind
from xplearn.core.line_store import StoreEntry
from xplearn.methods.retrieval.search import SearchSettings
from xplearn.methods.room import Room
from xplearn.providers.client import Client
from xplearn.record.recorder import Recorder

Feedback = Literal["none", "score", "answer"]
"""After a task, a method may see nothing, its score, or the right answer too."""
FEEDBACK: tuple[Feedback, ...] = get_args(Feedback)


class Origin(NamedTuple):
    """An entry that outlives its run says where it came from."""

    run: str | None = None
    started_at: str = "1970-01-01T00:00:00Z"
    is_private: bool = True
    game: str = ""
    """A saved memory keeps the episodes of this game under this key."""


class Filter(NamedTuple):
    """A user's filter rules out some entries for a task."""

    allows: Callable[[Task, Any], bool]
    version: Callable[[], str]
    """This records and returns the hash of the filter, which may be mended between the starts of a run."""


@dataclass
class MethodContext:
    """The context holds no task and no answer."""

    client: Client | None
    recorder: Recorder
    seed: int
    feedback: Feedback = "score"
    instructions: str = ""
    """The user's instructions and the labels to choose from begin the system prompt of each of the method's calls."""
    has_labels: bool = False
    labels: Sequence[str] = ()
    """Each answer of the study is one of these. A memory in use has none here, since new ones may come."""
    is_game: bool = False
    """In a game, every episode has the same task."""
    episodes: int = 0
    """The method will learn from this many episodes."""
    learns_before_scoring: bool = False
    """If true, the memory is frozen after those episodes, and only then is it scored."""
    text_limit: int | None = None
    """For a small model, each line that a method asks for is held to this many characters."""
    search: SearchSettings = field(default_factory=SearchSettings)
    vector_cache: Path | None = None
    solver_prompt: SolverPrompt | None = None
    """Where the tasks have tools, this prompt of the solver's also says how experiences are shown."""
    origin: Origin = field(default_factory=Origin)
    save: Callable[[StoreEntry], None] | None = None
    """If the user has named a file for what is learned, this appends an entry to it."""
    filter: Filter | None = None
    count: Callable[[Kind, str], None] = lambda kind, problem: None
    """This counts one of the method's own calls, with the reason why its reply was of no use, or an empty text."""
    explain: Callable[[list[Note], Sequence[str]], None] = lambda notes, ids: None
    """This tells the reader where the advice for the current task came from, and the ids of its entries."""
    practise: Callable[[Task, str], Episode] | None = None
    """This has the agent attempt a task that the method has learned from again, with this advice. It is not scored."""
    take_turn: Callable[[], AbstractContextManager[Any]] = nullcontext
    """Whatever is recorded happens within this, so that a user's code cannot catch a stop."""
    room: Room = field(default_factory=Room)
    searches: int = 0
    """Searches and embeddings are counted apart from calls, since they run on this machine."""
