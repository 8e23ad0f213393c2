from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from xplearn.campaign.episodes import Note, filled
from xplearn.core.data import Count, Data, digest, unless_empty
from xplearn.core.line_store import StoreEntry
from xplearn.record.manifest import RunId, Time

DataKind = Literal["gaia", "practice"]
"""Any data set but our own practice set counts as GAIA, and is kept private."""


def _one_line(text: str) -> str:
    return " ".join(text.split())


OneLine = Annotated[str, Field(max_length=20_000), AfterValidator(_one_line)]


class Lesson(Data):
    """A lesson is the part of an experience that a model writes."""

    summary: OneLine = unless_empty("")
    """The summary says what the task was and how it was solved. It is absent unless the prompt asked for it."""
    approach: OneLine
    key_insights: list[OneLine] = Field(max_length=100)
    general_strategy: OneLine


class Experience(Lesson, StoreEntry):
    """An experience is a lesson together with the task that taught it. It does not hold the task's answer."""

    schema_version: Literal[1] = 1
    data: DataKind
    task: str
    question: str
    level: int
    tools: list[str]
    steps: Count
    run: RunId | None
    """The run is null if the experience was not learned, but preloaded from the steps of a task's author."""
    learned_at: Time | None
    """An experience is dated by the start of the run that learned it."""

    @property
    def id(self) -> str:
        """Return an id that is the same for every experience from one task, in any run."""
        return digest([self.task, self.question])[:12]

    @property
    def private(self) -> bool:
        return self.data == "gaia"

    def notes(self) -> list[Note]:
        outside_a_run = "learned in use" if self.learned_at else "preloaded"
        source = f"learned in {self.run}" if self.run else outside_a_run
        return [
            Note(f"Experience {self.id}, from task {self.task}, {source}"),
            *filled(
                Note("Question", self.question),
                Note("Summary", self.summary),
                Note("Approach", self.approach),
                Note("Key insights", "\n".join(f"- {insight}" for insight in self.key_insights)),
                Note("General strategy", self.general_strategy),
            ),
            Note(f"Tools: {', '.join(self.tools) or 'none'}; steps: {self.steps}"),
        ]


class Experiences(Data):
    """The store is saved beside the evidence, as the run left it."""

    schema_version: Literal[1] = 1
    experiences: list[Experience]
