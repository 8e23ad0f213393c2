"""A learner is a method at work in a study. Every call into the method's code goes through it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from xplearn.agents.agent import AdvisedAgent, one_of
from xplearn.campaign.arm import Context
from xplearn.campaign.episodes import Episode, Note, Task
from xplearn.campaign.failures import Kind
from xplearn.core import plugins
from xplearn.core.files import validate
from xplearn.core.line_store import StoreEntry
from xplearn.core.text import paragraphs
from xplearn.core.user_code.failures import CodeFailed
from xplearn.core.user_code.guard import unguarded
from xplearn.core.user_code.turns import Turns
from xplearn.core.words import holds_phrase
from xplearn.envs.task_file.numbers import GIVE_THE_VALUE
from xplearn.envs.task_file.task import FileTask
from xplearn.memories.file import hashes_of, restore
from xplearn.methods.catalog import find_method, plugin_key, shipped_name
from xplearn.methods.context import Filter, MethodContext, Origin
from xplearn.methods.method import TEXT_LIMIT, BoundedMethod, sendable
from xplearn.methods.room import Room, tokens_in
from xplearn.methods.summaries.experience import Experience
from xplearn.providers.client import Client
from xplearn.studies.inputs import MethodPlan
from xplearn.studies.planning_methods import asks_a_learner
from xplearn.studies.settings import StudySettings
from xplearn.studies.starting import whole_file
from xplearn.studies.task_marks import with_its_file
from xplearn.studies.trial import Trial, as_seen

T = TypeVar("T")
SAW_ITS_QUESTION = "it saw its question quoted"


class Learner:
    """The method works on one trial at a time, and what it records then belongs to that trial."""

    def __init__(
        self,
        study: StudySettings,
        plan: MethodPlan,
        seed: int,
        unit: Context,
        count: Callable[[Trial | None, Kind, str], None],
        practise: Callable[[Trial, Task, str], Episode],
        leader: "Learner | None",
    ) -> None:
        self._study, self._plan, self._seed, self._unit = study, plan, seed, unit
        self._lock: threading.Lock = leader._lock if leader else threading.Lock()
        self._trial: Trial | None = None
        self.room = Room()
        self.seen: set[str] = set()
        """The method has learned from the tasks with these hashes, in this run or in a store that it began with."""
        self.is_shipped = shipped_name(plan.name) is not None
        self._guard = None if self.is_shipped else plugins.find(plugin_key(plan.name)).new_guard(allow_programs=False)
        self._context = self._new_context(seed, lambda kind, problem: count(self._trial, kind, problem))
        kind = find_method(plan.name)
        if kind.practises:
            self._context.practise = partial(self._practise, practise)
        settings = validate(kind.Settings, plan.settings, f"settings.{plan.name}")
        self.method = self.call(lambda: kind.create(self._context, settings))
        if leader:
            self.method.follow(leader.method)
        elif start := study.prepared.start_from.get(plan.name):
            self.call(restore, self.method, whole_file(start), "--start-from")
        elif saved := study.prepared.memories.get(plan.name):
            self.method.start_from(saved.start)
            self.seen.update(hashes_of(entry.question for entry in saved.start if isinstance(entry, Experience)))

    def _new_context(self, seed: int, count: Callable[[Kind, str], None]) -> MethodContext:
        study, unit, inputs = self._study, self._unit, self._study.prepared
        context = MethodContext(
            client=self._learning_with(unit.client),
            recorder=unit.recorder,
            seed=seed,
            feedback=study.feedback,
            instructions=_instructions_with_labels(inputs.instructions, inputs.choices),
            has_labels=bool(inputs.choices),
            labels=tuple(inputs.choices),
            is_game=study.is_game,
            episodes=inputs.episodes if study.learns_while_scored else inputs.learn,
            learns_before_scoring=not study.learns_while_scored,
            text_limit=TEXT_LIMIT if study.small_model else None,
            search=study.retrieval,
            solver_prompt=inputs.solver.prompt if inputs.gaia and inputs.solver else None,
            count=count,
            explain=self._explain,
            room=self.room,
        )
        game = inputs.adventure.memory_key if inputs.adventure else ""
        context.origin = Origin(unit.run, unit.started_at, inputs.private, game)
        if saved := inputs.memories.get(self._plan.follows or self._plan.name):
            context.vector_cache = unit.live.files.vector_cache if unit.live else None
            context.save = self._save if inputs.saves(self._plan.name) else None
            if saved.filter:
                context.filter = Filter(lambda task, entry: unit.live.files.allows(task, entry), self._filter_version)
        if self._guard:
            context.take_turn = partial(_outside_the_guard, Turns(self._guard))
        return context

    def _learning_with(self, client: Client | None) -> Client | None:
        return client.using(self._study.learner_model) if client and asks_a_learner(self._plan) else client

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        """Call one of the method's functions, under the guard if the code is a user's."""
        return self._guard.call(function, *arguments) if self._guard else function(*arguments)

    @contextmanager
    def working_on(self, trial: Trial, room: Room | None = None) -> Iterator[None]:
        with self._lock:
            self._trial = trial
            self._context.client = self._learning_with(trial.context.client)
            self._context.recorder = trial.context.recorder
            self._context.room = room or trial.room
            yield

    def advise(self, trial: Trial) -> None:
        """Give the trial's latest attempt its advice."""
        episode = trial.attempts[-1]
        with self.working_on(trial):
            advice = self.call(self.method.advice, episode.task) or ""
        if not isinstance(advice, str):
            raise CodeFailed(f"{self._plan.name}: advice should return text, not {type(advice).__name__}")
        episode.advice = sendable(advice)

    def shorten_advice(self, trial: Trial, agent: AdvisedAgent[Any, Any]) -> bool:
        """Give the agent about half of its advice, after a prompt that was too long. Return False if it cannot be."""
        episode = trial.attempts[-1]
        if not (agent.advice and episode.task and trial.plan.is_advised and isinstance(self.method, BoundedMethod)):
            return False
        so_far = str(episode)
        trial.room.narrow(so_far, tokens_in(agent.advice))
        with self.working_on(trial):
            shorter = sendable(self.method.recall(episode.task, trial.room.left_beside(so_far)))
        agent.advice = episode.advice = shorter if len(shorter) < len(agent.advice) else ""
        if not episode.advice:
            episode.retrieved = []
        return True

    def choose_answer(self, trial: Trial, answer: str) -> str:
        """Return the answer that the method gives in the trial's latest attempt, given the agent's."""
        task = trial.attempts[-1].task
        if not (task and task.question and trial.plan.is_advised):
            return answer
        with self.working_on(trial):
            chosen = self.call(self.method.choose_answer, task, answer)
        if not isinstance(chosen, str):
            raise CodeFailed(f"{self._plan.name}: choose_answer should return text, not {type(chosen).__name__}")
        return answer if chosen == answer else sendable(chosen)

    def reflect(self, trial: Trial) -> None:
        self._note_question(trial)
        episode = trial.attempts[-1]
        seen = as_seen(episode, "score")
        if episode.expected and (self._study.has_a_judge or holds_phrase(episode.feedback, episode.expected)):
            seen.feedback = ""  # the next attempt's prompt must not be able to hold the answer
        with self.working_on(trial):
            self.call(self.method.reflect, seen)

    def learn(self, trial: Trial) -> None:
        self._learn_from(trial)
        if not trial.plan.is_scored and trial.plan.number == self._study.prepared.learn:
            with self.working_on(trial, self.room):
                self.call(self.method.finish_learning)

    def _learn_from(self, trial: Trial) -> None:
        episode = trial.attempts[-1]
        if not (episode.task and episode.task.question):  # an emulator or an agent may fail before it gives a task
            return
        if trial.saw_its_question:
            episode.not_learned = SAW_ITS_QUESTION
            return
        self._note_question(trial)
        seen = self._as_seen(episode)
        with self.working_on(trial, self.room):
            self.call(self.method.learn, seen)
        if self.is_shipped:
            episode.learned, episode.taught, episode.not_learned = seen.learned, seen.taught, seen.not_learned

    def _practise(self, play: Callable[[Trial, Task, str], Episode], task: Task, advice: str) -> Episode:
        assert self._trial is not None
        with self._context.take_turn():
            return self._as_seen(play(self._trial, task, sendable(advice)))

    def _as_seen(self, episode: Episode) -> Episode:
        seen = as_seen(episode, self._study.feedback)
        if self._study.has_a_judge and episode.expected and not seen.expected:
            seen.feedback = ""  # the judge's reason tells the right answer
        return seen

    def _note_question(self, trial: Trial) -> None:
        if (task := trial.attempts[-1].task) and not self._study.is_game:
            source = self._study.prepared.tasks[trial.plan.position]
            questions = {task.question, source.question.removesuffix(GIVE_THE_VALUE).rstrip()}
            attachment = source.attachment if self._study.prepared.reading else None
            self.seen.update(hashes_of(with_its_file(question, attachment) for question in questions))
            self.seen.update(source.marks if isinstance(source, FileTask) else ())

    def _explain(self, notes: list[Note], ids: Sequence[str]) -> None:
        assert self._trial is not None
        self._trial.attempts[-1].advice_notes, self._trial.attempts[-1].retrieved = notes, list(ids)

    def _save(self, entry: StoreEntry) -> None:
        # A store holds one lesson a task. If every seed added its own, the quickest seed would decide which.
        if not self._study.is_game and self._seed != self._study.all_seeds[0]:
            return
        # This is on the record, since a file that cannot be written stops the run.
        self._context.recorder.value("saved", entry.id, lambda: self._unit.live.files.save(self._plan.name, entry))

    def _filter_version(self) -> str:
        return str(self._context.recorder.value("filter", None, lambda: self._unit.live.files.filter_hash))


@contextmanager
def _outside_the_guard(turns: Turns) -> Iterator[None]:
    with turns.take(), unguarded():
        yield


def _instructions_with_labels(instructions: str, labels: list[str]) -> str:
    if all(len(label) > 1 and label in instructions for label in labels):
        return instructions
    return paragraphs(instructions, one_of(labels))
