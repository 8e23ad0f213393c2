"""The method `summaries` writes an experience for each success, and gives those of similar tasks as advice."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, JsonValue

from xplearn.agents.solver.agent import SolverSettings
from xplearn.campaign.episodes import Episode, Note, Task
from xplearn.core.data import Data, Share, brief
from xplearn.core.errors import Mismatch
from xplearn.core.files import validate
from xplearn.core.templates import fill
from xplearn.core.text import paragraphs
from xplearn.methods.forecast import LINE, SUCCESS_RATE, WORDING, Forecast, Situation
from xplearn.methods.method import TEXT_LIMIT, BoundedMethod, Method, Needs
from xplearn.methods.room import within
from xplearn.methods.state import StoreState
from xplearn.methods.store import Hit, Store
from xplearn.methods.summaries.experience import Experience, Lesson
from xplearn.methods.summaries.summariser import SummarySettings, summarise
from xplearn.providers.structured import FORMS_OF_JSON

NAME_THE_LABEL = "These tasks are an exception: their answers are labels that recur, so name the label in your notes."
Keep = Callable[[Experience], bool]


class Retrieval(Data):
    """These settings say which experiences a task is given."""

    count: int = Field(default=3, ge=1, le=1_000_000)
    """Each way of searching gives at most this many experiences."""
    per_prompt: int | None = Field(default=None, ge=1, le=1000)
    """A prompt holds at most this many. By default that is `count`."""
    threshold: Share = 0.3
    """A past task must be at least this similar for its experience to be given."""
    level: Literal["any", "same", "same_or_lower"] = "any"
    """An experience must have this level, compared with the task's."""
    tools: list[str] = Field(default=[], max_length=100)
    """If any are named, an experience must have used one of them."""
    max_age_days: float | None = Field(default=None, ge=0, le=100_000)
    """An experience may be at most this old at the start of the run. A preloaded one has no age, and passes."""

    def allows(self, experience: Experience, level: int | None, now: str) -> bool:
        above = 0 if level is None else experience.level - level
        if (self.level == "same" and above != 0) or (self.level == "same_or_lower" and above > 0):
            return False
        wanted = {tool.lower() for tool in self.tools}
        if wanted and wanted.isdisjoint(tool.lower() for tool in experience.tools):
            return False
        if self.max_age_days is None or experience.learned_at is None:
            return True
        age = datetime.fromisoformat(now) - datetime.fromisoformat(experience.learned_at)
        return age <= timedelta(days=self.max_age_days)

    def related(self, store: Store[Experience], question: str, keep: Keep | None) -> list[Hit[Experience]]:
        return store.search(question, self.count, self.threshold, self.per_prompt, keep)

    def unrelated(
        self, store: Store[Experience], question: str, keep: Keep | None, chance: random.Random
    ) -> tuple[list[Hit[Experience]], int]:
        """Return as many hits as `related` would, but from below the threshold, and how many that should be."""
        wanted = len(self.related(store, question, keep))
        return store.unrelated(question, wanted, self.threshold, chance, keep), wanted


class SummariesSettings(Retrieval):
    limit: int | None = Field(default=None, ge=1)
    """If this is set, the memory keeps only so many of the latest experiences."""
    summary: SummarySettings = Field(default={}, validate_default=True)
    shows_answer: bool = True
    """The summariser sees the answer that was given, unless this is false or the store outlives the run."""


class SummariesState(StoreState):
    experiences: list[Experience]


class Summaries(BoundedMethod):
    Settings = SummariesSettings
    Entry = Experience
    for_small_models = {"summary": {"prompt": "short", "result_chars": 200, "text_limit": TEXT_LIMIT}}  # noqa: RUF012
    needs_feedback = "score"
    searches = True
    settings: SummariesSettings

    @classmethod
    def needs(cls, settings: Any) -> Needs:
        summariser = [settings.summary.model] if settings.summary.model else []
        return Needs(own_calls=FORMS_OF_JSON, other_models=summariser, searches=True, keeps_entries=True)

    @classmethod
    def forecast(cls, settings: Any, now: Situation) -> Forecast:
        note = (3 if now.small_model or settings.summary.text_limit else 8) * LINE
        given = min(now.learned * SUCCESS_RATE, settings.per_prompt or settings.count)
        return Forecast(given * note, SUCCESS_RATE, 2 * WORDING + now.episode, note)

    def __init__(self) -> None:
        usual = {"prompt": "short" if self.context.text_limit else "full"}
        self.prompt = self.context.solver_prompt or validate(SolverSettings, usual, "summaries", Path()).prompt
        self.store: Store[Experience] = self.new_store(self.settings.limit)
        self.ids: set[str] = set()
        self.learned: list[Experience] = []
        self.counts = Counter(learned=0)
        self.filters: set[str] = set()

    def recall(self, task: Task, tokens: int) -> str:
        hits = self._retrieve(task)
        for hit in hits:
            if not self.settings.allows(hit.item, task.level, self.context.origin.started_at):
                raise Mismatch(f"a recorded search gives {brief(hit.item.id)}, which the settings do not allow")
        notes = within((self._as_note(hit.item) for hit in hits), tokens)
        if not self.context.is_game:
            given = [hit for hit in hits if self._as_note(hit.item) in notes]  # the others found no room
            self.context.explain(self._sources(given), [hit.item.id for hit in given])
        between = "\n\n" if "\n" in self.prompt.experience.strip() else "\n"
        return fill(self.prompt.experiences, experiences=between.join(notes)) if notes else ""

    def _retrieve(self, task: Task) -> list[Hit[Experience]]:
        return self.settings.related(self.store, task.question, self._keep(task))

    def _sources(self, hits: list[Hit[Experience]]) -> list[Note]:
        notes = [Note(f"Retrieved {hit.item.id}, from task {hit.item.task} ({hit.how_similar()})") for hit in hits]
        return notes or [Note("Retrieved nothing")]

    def _keep(self, task: Task) -> Keep | None:
        """Return what an experience must pass. A user's filter runs only within a search that is not yet recorded."""
        if self.context.is_game:
            return None
        allowed = partial(self.settings.allows, level=task.level, now=self.context.origin.started_at)
        if (own := self.context.filter) is None:
            return allowed
        self.filters.add(own.version())
        return lambda experience: allowed(experience) and own.allows(task, experience)

    def learn(self, episode: Episode) -> None:
        context = self.context
        assert context.client is not None
        if not episode.victory:
            return
        instructions = paragraphs(context.instructions, NAME_THE_LABEL if context.has_labels else "")
        shows_answer = self.settings.shows_answer and not context.save  # a store must give no task's answer away
        lesson = summarise(
            episode,
            self.settings.summary,
            context.client,
            instructions,
            shows_answer=shows_answer,
            shows_feedback=not context.save,
        )
        context.count("replies", "" if isinstance(lesson, Lesson) else lesson)
        if not isinstance(lesson, Lesson):
            episode.not_learned = lesson
            return
        experience = self._experience_of(lesson, episode)
        if context.save:
            context.save(experience)
        self._add(experience)
        self.learned.append(experience)
        self.counts["learned"] += 1
        episode.taught, episode.learned = experience.id, experience.notes()

    def _experience_of(self, lesson: Lesson, episode: Episode) -> Experience:
        task, origin = episode.task, self.context.origin
        assert task is not None
        return Experience(
            **dict(lesson),
            data="gaia" if origin.is_private else "practice",
            task=task.id,
            question=task.question,
            level=task.level or 1,
            tools=episode.tools,
            steps=episode.moves,
            run=origin.run,
            learned_at=origin.started_at,
        )

    def _add(self, experience: Experience) -> None:
        """Store the experience, unless its task has one already. In a game, every episode adds one."""
        if self.context.is_game or experience.id not in self.ids:
            self.ids.add(experience.id)
            self.store.add(experience.question, experience)

    def start_from(self, entries: Sequence[Any]) -> None:
        for experience in entries:
            self._add(experience)
            self.counts["at_start"] += 1
            self.counts["preloaded"] += experience.run is None

    def save_state(self) -> dict[str, JsonValue]:
        return SummariesState(experiences=list(self.store), forgotten=self.store.forgotten()).plain()

    def restore_state(self, state: dict[str, Any]) -> None:
        saved = validate(SummariesState, state, "state")
        self.store.restore(((one.question, one) for one in saved.experiences), saved.forgotten)
        self.ids.update(one.id for one in saved.experiences)

    def memory(self) -> list[str]:
        return [self._as_note(experience) for experience in self.store]

    def own_figures(self) -> dict[str, int]:
        figures = dict(self.counts)
        if len(self.filters) > 1:
            figures["versions_of_the_filter"] = len(self.filters)
        return figures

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


class Placebo(Summaries):
    """A control for `summaries`: as many experiences from the same store, but those of unrelated tasks."""

    follows = "summaries"

    @classmethod
    def needs(cls, settings: Any) -> Needs:
        return Needs(own_calls=0, searches=True)

    def follow(self, leader: Method) -> None:
        assert isinstance(leader, Summaries)
        self.store = leader.store.shared(self._record)
        self.given_fewer: set[str] = set()
        self.is_short = False

    def _retrieve(self, task: Task) -> list[Hit[Experience]]:
        chance = random.Random(f"{self.context.seed}/{task.id}")
        hits, wanted = self.settings.unrelated(self.store, task.question, self._keep(task), chance)
        self.is_short = len(hits) < wanted
        if self.is_short:
            self.given_fewer.add(task.id)
        return hits

    def _sources(self, hits: list[Hit[Experience]]) -> list[Note]:
        notes = super()._sources(hits)
        if self.is_short:
            notes.append(Note("The store has fewer unrelated experiences for this task than related ones"))
        return notes

    def memory(self) -> list[str]:
        return []

    def own_figures(self) -> dict[str, int]:
        return {"tasks_given_fewer_experiences": len(self.given_fewer)}
