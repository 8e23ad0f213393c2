"""One task of a data set in GAIA's format."""

from typing import NamedTuple

from pydantic import Field

from xplearn.core.data import Data


class GaiaTask(Data):
    id: str = Field(min_length=1, max_length=200)
    question: str = Field(min_length=1, max_length=100_000)
    level: int = Field(ge=1, le=9)
    answer: str | None = Field(max_length=10_000)
    """This is the correct answer, which no prompt holds. It is null in the test split."""
    file_name: str | None = Field(max_length=255)
    """This is the name of the attachment, which lies beside the metadata."""


class Question(NamedTuple):
    """A task without its answer, for a user's filter."""

    id: str
    question: str
    level: int


class Annotation(Data):
    """How the task's author solved it."""

    steps: list[str]
    tools: list[str]
