from typing import NamedTuple

from pydantic import Field

from xplearn.core.data import Count, Data
from xplearn.tools.specs import Attachment


class GaiaTask(Data):
    id: str = Field(min_length=1, max_length=200)
    question: str = Field(min_length=1, max_length=100_000)
    level: int = Field(ge=1, le=9)
    answer: str | None = Field(max_length=10_000)
    """No prompt holds the correct answer. It is null in the test split."""
    file_name: str | None = Field(max_length=255)
    """The attachment lies beside the metadata, under this name."""


class Assigned(GaiaTask):
    position: Count
    """The task stands at this position in the data set."""
    attachment: Attachment | None


class Question(NamedTuple):
    """A user's filter sees a task in this form, without its answer."""

    id: str
    question: str
    level: int


class Annotation(Data):
    """An annotation says how the task's author solved it."""

    steps: list[str]
    tools: list[str]
