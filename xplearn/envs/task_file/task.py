"""These are the data of a file of tasks: how the user wants it read, how it was read, and the tasks that it gave."""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field, JsonValue

from xplearn.core.data import Data, unless_empty
from xplearn.tools.specs import Attachment

TASK_LIMIT = 100_000
AnswerList = Literal["any", "all", "set"]
"""A list of answers holds alternatives, or the parts of one answer in their order, or its parts in any order."""


class FileTask(Data):
    id: str = Field(min_length=1, max_length=200)
    question: str = Field(min_length=1, max_length=100_000)
    answer: str = Field(max_length=10_000)
    """The answer is empty if the file has none, which the user's agent, a scorer or a judge then does without."""
    alternatives: list[str] = unless_empty([])
    """These answers are right too."""
    columns: dict[str, JsonValue] = unless_empty({})
    """A user's agent gets these other columns of the row."""
    row: dict[str, JsonValue] = unless_empty({})
    """A user's scorer that takes the whole attempt gets the whole row."""
    attachment: Attachment | None = unless_empty(None)
    marks: list[Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]] = unless_empty([])
    """A memory that has learned from the task knows it by these hashes of its cells, as well as by its question."""


class Entry(NamedTuple):
    """An entry is a task that is not yet checked. A file may have a million, of which a study takes a few."""

    id: str
    question: str
    answer: str
    alternatives: tuple[str, ...] = ()


class Columns(Data):
    """These settings say where a file has each part of a task. What is left out is found by the usual names."""

    question: str | None = None
    answer: str | None = None
    id: str | None = None
    question_template: str | None = unless_empty(None)
    """The question is this text, with a column's value in place of each `{column}`."""
    answer_pattern: str | None = unless_empty(None)
    """The answer is the last match of this regular expression in its cell, or the match's first group."""
    answer_list: AnswerList | None = unless_empty(None)
    sheet: str | None = unless_empty(None)
    file: str | None = unless_empty(None)
    """This column names or holds each task's file. With `none`, no column does."""
    given: list[str] = unless_empty([])
    """A user's agent gets these columns, though they look as if they gave the answer away."""


class FileReading(Data):
    """A reading says how a file was read, so that the user can see a wrong guess."""

    rows: int
    question: list[str]
    answer: list[str]
    id: str | None
    file: str | None = unless_empty(None)
    ignored: list[str]
    given: list[str] = unless_empty([])
    """A user's agent gets these columns. Those that are ignored then may give the answer away."""
    answer_rule: str
    """The rule says in a few words how the answer was taken out of its cell. It is empty if that was taken whole."""
    conflicts: int = unless_empty(0)
    """So many rows repeat an earlier question with another answer."""
    encoding: str
    """The encoding is empty unless it had to be guessed."""
