"""Every kind of arm describes its episodes in one form. They are stored in a file beside the evidence."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from xplearn import stats
from xplearn.core.data import differences, parse
from xplearn.core.errors import Mismatch
from xplearn.core.events import Event
from xplearn.core.files import MB, check_file

FILE_LIMIT = 4096 * MB
_COMPRESS_FROM = 1 << 17

Phase = Literal["training", "evaluation"]


class Note(NamedTuple):
    """A note explains a step or an episode to a reader. Its body is text, or a table whose first row is the header."""

    label: str
    body: str | list[list[str]] = ""


def filled(*notes: Note) -> list[Note]:
    return [note for note in notes if note.body]


@dataclass(frozen=True, slots=True)
class Task:
    """A task is what an agent or a method sees, without the answer. In a game, the question is the game's opening."""

    id: str
    question: str
    level: int | None = None
    """A data set may say how hard the task is."""

    def __str__(self) -> str:
        return self.question


@dataclass(slots=True)
class EpisodeStep:
    observation: str
    action: str | None
    """The action is null if the agent gave no usable one, and so lost the step."""
    result: str
    reward: float | None
    calls: list[int] = field(default_factory=list)
    """The calls behind this step have these numbers in the unit's cassette."""
    cause: str | None = None
    """The cause says why the step was lost."""
    reasoning: str = ""
    changed_by_memory: bool = False
    notes: list[Note] = field(default_factory=list)


@dataclass(slots=True, kw_only=True)
class Episode:
    """An episode is one play of a game, or one attempt at a task. It is filled in as the agent works."""

    __pydantic_config__ = ConfigDict(serialize_by_alias=True)

    schema_version: Literal[1] = 1
    unit: str
    phase: Phase = "training"
    number: int = 1
    """A unit's episodes of one phase are numbered from 1. Further attempts at a task have the same number."""
    attempt: int = 1
    repeat: int = 1
    """A study may put a task to a method several times, each time with the same memory."""
    method: str = ""
    """The method or the condition is named where several are compared on the same task."""
    task: Task | None = None
    advice: str = ""
    steps: list[EpisodeStep] = field(default_factory=list)
    """The steps are kept where a model plays. `moves` always counts them."""
    moves: int = 0
    finished: bool = False
    """An episode is not finished if the run stopped during it."""
    score: float | None = None
    victory: bool | None = None
    """A victory means that the game was won, or that the answer was right."""
    answer: str | None = None
    replaced_answer: str | None = None
    """The agent gave this answer, and the method chose `answer` in its place."""
    expected: str | None = None
    """A task expects this answer."""
    feedback: str = ""
    """Whatever scored the attempt said this about it."""
    tools: list[str] = field(default_factory=list)
    """The agent used these tools with success."""
    cause: str | None = None
    """The cause names the failure that ended the episode, if one did."""
    problem: str = ""
    ending: str = ""
    """An attempt at a task ends as `answered`, `out_of_steps`, `out_of_time` or `failed_call`."""
    seconds: float | None = None
    tokens: int | None = None
    cost_usd: float | None = None
    """An attempt at a task took this time, these tokens and these dollars, apart from any learning."""
    calls: list[int] = field(default_factory=list)
    """The episode made these calls outside its steps, for example so that a method could learn from it."""
    advice_notes: Annotated[list[Note], Field(alias="given")] = field(default_factory=list)
    """These notes say where the advice came from."""
    retrieved: list[str] = field(default_factory=list)
    """The advice holds the experiences with these ids."""
    learned: list[Note] = field(default_factory=list)
    taught: str = ""
    """The episode taught the experience with this id."""
    not_learned: str = ""
    """A success taught nothing, for this reason."""

    @property
    def outcome(self) -> str:
        """Return the outcome in a few words. It is empty where the episode holds no feedback."""
        if self.score is None:
            return ""
        if self.answer is not None or self.score == self.victory:
            if self.victory:
                return "success"
            return f"partly right, {self.score:g} of 1" if self.score else "failure"
        return f"{'success' if self.victory else 'failure'}, with a score of {self.score:g}"

    def __str__(self) -> str:
        """Return the episode as text for a prompt."""
        lines = [f"Task: {self.task}"] if self.task else []
        for number, step in enumerate(self.steps, 1):
            if step.reasoning:
                lines.append(f"Thought: {step.reasoning}")
            if self.answer is None or number < len(self.steps):
                reward = f" (reward {step.reward:+g})" if step.reward else ""
                lines.append(f"Step {number}: {step.action or 'no usable action'} -> {step.result}{reward}")
        ending = {
            "Answer given": self.answer,
            "Outcome": self.outcome,
            "Feedback": self.feedback,
            "Right answer": self.expected,
        }
        return "\n".join(lines + [f"{label}: {text}" for label, text in ending.items() if text])


class EpisodeTotals(NamedTuple):
    victory: bool
    reward: float
    steps: int

    @classmethod
    def of_game(cls, game: Any) -> Self:
        return cls(game.victory, game.score, game.moves)

    @classmethod
    def of_episode(cls, episode: Episode) -> Self:
        return cls(bool(episode.victory), episode.score or 0.0, episode.moves)

    def episode(self, unit: str, phase: Phase, number: int) -> Episode:
        """Return an episode without steps, for an agent that plays too many to keep them."""
        score, won = stats.rounded(float(self.reward)), bool(self.victory)
        return Episode(unit=unit, phase=phase, number=number, moves=self.steps, finished=True, score=score, victory=won)


@dataclass(frozen=True)
class EpisodeBegan(Event):
    episode: Episode


@dataclass(frozen=True)
class StepTaken(Event):
    episode: Episode
    step: Callable[[], EpisodeStep]
    """The step is built on demand, during the event, since an agent with no model takes many steps a second."""


@dataclass(frozen=True)
class EpisodeEnded(Event):
    episode: Episode


@cache
def adapter() -> TypeAdapter[Episode]:
    return TypeAdapter(Episode)


class EpisodeLog:
    """A log holds one unit's episodes as compressed lines of JSON, since a long run has very many steps."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._compressed: list[bytes] = []
        self._latest = bytearray()

    def add(self, episode: Episode) -> None:
        fields = adapter().dump_json(episode, exclude_defaults=True)
        self._latest += b'{"schema_version":%d,%s\n' % (episode.schema_version, fields[1:])
        if len(self._latest) > _COMPRESS_FROM:
            self._compressed.append(zlib.compress(self._latest, 1))
            self._latest.clear()

    def __iter__(self) -> Iterator[bytes]:
        for block in self._compressed:
            yield from zlib.decompress(block).splitlines(keepends=True)
        yield from bytes(self._latest).splitlines(keepends=True)


def stored_lines(path: Path) -> Iterator[bytes]:
    """Yield the lines of a run's file of episodes. Release 0.1.0 wrote none."""
    if path.exists():
        check_file(path, FILE_LIMIT)
        with path.open("rb") as file:
            yield from file


def read_episodes(lines: Iterable[bytes], source: Path) -> Iterator[Episode]:
    for number, line in enumerate(lines, 1):
        try:
            yield adapter().validate_json(line)
        except ValidationError as error:
            first = error.errors()[0]
            place = ", ".join([f"line {number}", *map(str, first["loc"])])
            raise Mismatch(f"{source}, {place}: not an episode that this xplearn can read: {first['msg']}") from None


def check_episodes(path: Path, rebuilt: Iterable[bytes], is_older: bool) -> None:
    """Raise Mismatch unless the file holds these episodes. An older release may word notes in its own way."""
    for number, lines in enumerate(zip_longest(stored_lines(path), rebuilt, fillvalue=b"null"), 1):
        try:
            found = () if lines[0] == lines[1] else differences(parse(lines[0]), parse(lines[1]))
        except ValueError as error:
            raise Mismatch(f"{path}, line {number}: not valid JSON: {error}") from None
        for place, stored, right in found:
            is_wording = any(key in place for key in ("notes", "given", "learned", "problem"))
            if not (is_older and (is_wording or stored == "absent")):
                raise Mismatch(f"{path}, line {number}: {place}: stored {stored}, but the record gives {right}")
