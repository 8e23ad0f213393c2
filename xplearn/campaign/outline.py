"""An outline is what reports and audits may know of an arm, whatever its kind."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from xplearn.campaign.episodes import Episode, Phase
from xplearn.core.data import Data
from xplearn.providers.exchange import Exchange
from xplearn.record.cassette import Cassette
from xplearn.stats.seeds import Across

DATA_UNCHECKED = "data_unchecked"
"""A note of this kind says that nobody has compared the run's data with another copy."""


class ScoredTask(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def question(self) -> str: ...

    @property
    def answer(self) -> str | None: ...


class OwnScore(NamedTuple):
    """A run gave one of its methods this score, which comes from these of the method's episodes."""

    name: str
    """The method has this name today. An earlier release may have given its episodes another."""
    mean: float | None
    """The mean is None until the method has been scored on all its tasks."""
    phase: Phase
    counts_last_attempt: bool
    """Otherwise the first attempt at a task counts."""
    seeds: int
    has_memory: bool
    across: Across | None
    """A game has these figures for each seed."""
    scored_itself: bool = False
    """If true, the user's agent gave scores of its own."""


class TakenSlice(NamedTuple):
    """A campaign asked for these positions in a split of GAIA or of the practice set, and a run took these tasks."""

    split: str
    positions: slice
    tasks: Sequence[dict[str, Any]]


class SearchedAdvice(NamedTuple):
    """A piece of advice was searched for the answer to its own task."""

    unit: str
    task: str
    answer: str
    is_leaked: bool
    is_certain: bool = False


AdviceSearch = Callable[[Iterable[Episode], Mapping[str, Cassette], Collection[Data]], Iterable[SearchedAdvice]]
"""Such a function takes an arm's episodes, the cassettes, and the entries of its memory that came from no known run."""

NoteSearch = Callable[[Iterable[Episode], Iterable[Exchange]], Mapping[str, Sequence[str]]]
"""Such a function takes an arm's episodes and the run's calls, and returns sentences by the kind of their note."""


@dataclass(frozen=True, kw_only=True)
class Outline:
    agent: str = ""
    """This sentence says what the arm's agent is."""
    methods: Mapping[str, str] = field(default_factory=dict)
    """An arm that compares methods has a sentence on each."""
    has_decisions: bool = False
    """If true, its steps can be shown as they are taken."""
    subjects: Collection[tuple[str, str]] = ()
    """Two runs are related if they share one of these, such as ("game", "book"), or share a task."""
    tasks: Sequence[ScoredTask] = ()
    file_hashes: Mapping[str, str] = field(default_factory=dict)
    """A task that has an image or a document has its hash here, by the task's id."""
    ids_are_row_numbers: bool = False
    """If true, an id may stand for another task in another version of the file."""
    scorer: str = ""
    """This names what scored the tasks, where that is known."""
    scorers_code: str = ""
    """The evidence has the hash of the user's own scorer under this key."""
    scores_answers_alone: bool = False
    """If true, an answer gets the same score in every attempt at its task."""
    game_hash: str = ""
    """The hash tells apart two games of one name, where the arm's result does not."""
    own_scores: Callable[[Any], Mapping[str, OwnScore]] | None = None
    """This takes the arm's result in its current form, and returns each score by the `method` of its episodes."""
    left_out: Sequence[str] = ()
    """The author left out the tasks with these ids."""
    ids_to_submit: Sequence[str] = ()
    """If the arm is one pass over a test split, a leaderboard wants an answer for each of these ids."""
    labels: Collection[str] = ()
    """The agent is told that each answer is one of these."""
    common_text: str = ""
    """The author wrote this part of every prompt."""
    start: Mapping[str, Sequence[Data]] = field(default_factory=dict)
    """The arm knew this before its first step. The keys are what a reader would call it."""
    additions: Mapping[str, object] = field(default_factory=dict)
    """Flags gave the arm these things beyond its campaign."""
    slices: Mapping[str, TakenSlice] = field(default_factory=dict)
    notes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """These sentences for a reviewer are keyed by the kind of their note."""
    find_notes: NoteSearch | None = None
    """This works out the notes that take too long to have ready."""
    may_be_private: bool = False
    """If true, the run counts as public only because its author was never asked."""
    recorded_game: Any = None
    """The record holds the replies of the game with this `GameId`."""
    compare_tasks: Callable[[Path], int] | None = None
    """This compares the tasks with a reviewer's copy and counts them, or raises Mismatch or NotChecked."""
    entries_from: Callable[[Path | None], Sequence[Data]] | None = None
    """This returns the entries of a memory that the arm would make from a reviewer's copy of the data."""
    search_advice: AdviceSearch | None = None


def game_subject(name: str) -> tuple[str, str]:
    """Return the subject of a game. Generated games of one family count as one."""
    return "game", name if name.startswith("gym:") else name.replace("-", ":").partition(":")[0]
