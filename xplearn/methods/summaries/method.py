from pathlib import Path

from pydantic import Field

from xplearn.agents.solver.agent import SolverSettings
from xplearn.campaign.episodes import Episode, Task
from xplearn.core.data import Data, Share
from xplearn.core.files import validate
from xplearn.core.templates import fill
from xplearn.core.text import paragraphs
from xplearn.methods.method import BoundedMethod
from xplearn.methods.retrieval.store import Store
from xplearn.methods.room import within
from xplearn.methods.summaries.experience import Experience, Lesson
from xplearn.methods.summaries.summariser import SummarySettings, summarise
from xplearn.providers.structured import FORMS_OF_JSON

NAME_THE_LABEL = "These tasks are an exception: their answers are labels that recur, so name the label in your notes."


class SummariesSettings(Data):
    count: int = Field(default=3, ge=1, le=100)
    threshold: Share = 0.3
    """A past task must be at least this similar for its summary to be given."""
    limit: int | None = Field(default=None, ge=1)
    """If this is set, the memory keeps only so many of the latest summaries."""


class Summaries(BoundedMethod):
    Settings = SummariesSettings
    needs_feedback = "score"
    own_calls = FORMS_OF_JSON
    shows_answer = True
    """With no tools, and with no reasoning from a small model, the answer is all that an episode has to show."""

    def __init__(self) -> None:
        limit = self.context.text_limit
        small = {"prompt": "short", "result_chars": 200, "text_limit": limit} if limit else {}
        self.summary = validate(SummarySettings, small, "summaries", Path())
        self.prompt = validate(SolverSettings, {"prompt": small.get("prompt", "full")}, "summaries", Path()).prompt
        self.store: Store[Experience] = self.new_store(self.settings.limit)

    def recall(self, task: Task, tokens: int) -> str:
        notes = within(map(self._as_note, self.retrieve(task)), tokens)
        between = "\n\n" if "\n" in self.prompt.experience.strip() else "\n"
        return fill(self.prompt.experiences, experiences=between.join(notes)) if notes else ""

    def learn(self, episode: Episode) -> None:
        assert self.context.client is not None
        if episode.victory:
            instructions = paragraphs(self.context.instructions, NAME_THE_LABEL if self.context.has_labels else "")
            lesson = summarise(episode, self.summary, self.context.client, instructions, shows_answer=self.shows_answer)
            self.context.on_reply(lesson if isinstance(lesson, str) else "")
            if isinstance(lesson, Lesson):
                self.keep(lesson, episode)

    def retrieve(self, task: Task) -> list[Experience]:
        return self.store.nearest(task.question, self.settings.count, self.settings.threshold)

    def keep(self, lesson: Lesson, episode: Episode) -> None:
        experience = experience_of(lesson, episode)
        self.store.add(experience.question, experience)

    def memory(self) -> list[str]:
        return [self._as_note(experience) for experience in self.store]

    def _as_note(self, experience: Experience) -> str:
        return fill(
            self.prompt.experience,
            question=" ".join(experience.question.split()),
            approach=f"{experience.summary} {experience.approach}".strip(),
            key_insights="; ".join(experience.key_insights) or "none",
            general_strategy=experience.general_strategy or experience.approach,
            tools=", ".join(experience.tools) or "none",
            steps=experience.steps,
        )


def experience_of(lesson: Lesson, episode: Episode, **source: object) -> Experience:
    """Return the lesson together with its task. `source` gives the fields that say where the task is from."""
    assert episode.task is not None
    task = {"task": episode.task.id, "question": episode.task.question, "tools": episode.tools, "steps": episode.moves}
    unknown = {"data": "gaia", "level": 1, "run": None, "learned_at": None}
    return Experience.model_validate(dict(lesson) | task | unknown | source)
