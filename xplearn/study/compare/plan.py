"""A method goes through one seed's tasks as a stream, or learns on a part and is then frozen on the rest."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from xplearn.agents.agent import AdvisedAgent, Agent, one_of
from xplearn.campaign.arm import Context
from xplearn.campaign.episodes import Episode, Phase, Task
from xplearn.core import plugins
from xplearn.core.data import Data
from xplearn.core.files import validate
from xplearn.core.text import paragraphs
from xplearn.core.user_code.failures import CodeFailed
from xplearn.core.user_code.guard import Guard, unguarded
from xplearn.core.user_code.turns import Turns
from xplearn.methods.catalog import find_method, plugin_key, shipped_name
from xplearn.methods.method import ActingMethod, BoundedMethod, Feedback, Method, MethodContext
from xplearn.methods.room import tokens_in
from xplearn.study.compare.replies import GATE, Replies, why_lost
from xplearn.study.compare.settings import TEXT_LIMIT, MethodPlan, StudySettings
from xplearn.study.compare.sources import Assignment, Source, TaskSource, open_source
from xplearn.study.figures import EpisodeTotals
from xplearn.study.loop import logged, play_episode, timed_as_a_whole

T = TypeVar("T")
LONGEST_QUOTE = 200


def as_seen(episode: Episode, feedback: Feedback) -> Episode:
    """Return a copy of the episode that holds only what this feedback allows a method to see."""
    has_score = feedback != "none"
    return replace(
        episode,
        steps=[replace(step, reward=step.reward if has_score else None, calls=[], notes=[]) for step in episode.steps],
        score=episode.score if has_score else None,
        victory=episode.victory if has_score else None,
        expected=episode.expected if feedback == "answer" else None,
        tools=list(episode.tools),
        calls=[],
        given=[],
        learned=[],
    )


class WrongAnswer(Data):
    task: str
    answer: str
    expected: str


@dataclass
class SeedLog:
    """A log holds what one method did under one seed. Scored attempts are keyed by the position of their task."""

    scored: dict[int, EpisodeTotals] = field(default_factory=dict)
    first_attempts: dict[int, EpisodeTotals] = field(default_factory=dict)
    learning_scores: list[float] = field(default_factory=list)
    attempts: int = 0
    advised: int = 0
    causes: Counter[str] = field(default_factory=Counter)
    step_calls: set[int] = field(default_factory=set)
    of_the_agent: Replies = field(default_factory=Replies)
    of_the_method: Replies = field(default_factory=Replies)
    wrong_answers: int = 0
    near_misses: list[WrongAnswer] = field(default_factory=list)
    """These wrong answers may differ from the right ones only in form."""
    free_answers: dict[int, WrongAnswer] = field(default_factory=dict)
    """These wrong answers are none of the listed labels, if there are any. They are keyed by position."""
    unlisted_answers: int = 0
    shortened: int = 0
    searches: int = 0
    memory: list[str] = field(default_factory=list)


@contextmanager
def _outside_the_guard(turns: Turns) -> Iterator[None]:
    with turns.take(), unguarded():
        yield


class MethodRun:
    def __init__(
        self, study: StudySettings, plan: MethodPlan, seed: int, context: Context, on_task: Callable[[], None]
    ) -> None:
        self.log = SeedLog()
        self._study, self._plan, self._seed, self._context, self._on_task = study, plan, seed, context, on_task
        # A step without a call leaves no record.
        self._is_unrecorded = not plan.calls_a_step or plan.settings.get("priors") == "flat"
        self._guard: Guard | None = None
        if not shipped_name(plan.name):
            self._guard = plugins.find(plugin_key(plan.name)).new_guard(allow_programs=False)

    def run(self) -> SeedLog:
        if self._is_unrecorded:
            timed_as_a_whole(self._context, "playing", self._run_all)
            return SeedLog() if self._context.stopped else self.log
        with self._context.until_stopped():
            self._run_all()
        return self.log

    def _run_all(self) -> object:
        learning, frozen = self._study.order(self._seed)
        if frozen and self._plan.name == "none":
            learning = []  # it would learn nothing from them
        method = self._new_method(len(learning))
        with open_source(self._study, self._seed, self._context) as source:
            for number, position in enumerate(learning, 1):
                self._run_task(method, source, position, "training", number)
            for number, position in enumerate(frozen, 1):
                self._run_task(method, source, position, "evaluation", number)
        self.log.memory = self._call(lambda: [str(entry) for entry in method.memory()])
        self.log.searches = method.context.searches
        self.log.shortened = method.context.room.overflows
        return list(self.log.scored.items())

    def _new_method(self, episodes: int) -> Method:
        study, context = self._study, self._context
        allowed = MethodContext(
            client=context.client,
            recorder=context.recorder,
            seed=self._seed,
            feedback=study.feedback,
            instructions=_instructions_with_labels(study.given.instructions, study.given.choices),
            has_labels=bool(study.given.choices),
            is_game=not study.given.tasks,
            episodes=episodes,
            text_limit=TEXT_LIMIT if study.small_model else None,
            search=study.retrieval,
            on_reply=lambda problem: self._count(self.log.of_the_method, problem),
        )
        if self._guard:
            allowed.take_turn = partial(_outside_the_guard, Turns(self._guard))
        kind = find_method(self._plan.name)
        settings = validate(kind.Settings, self._plan.settings, f"settings.{self._plan.name}")
        return self._call(lambda: kind.create(allowed, settings))

    def _run_task(self, method: Method, source: Source, position: int, phase: Phase, number: int) -> None:
        """Score the task, and only then let the method learn from it."""
        context, log, feedback = self._context, self.log, self._study.feedback
        if self._is_unrecorded:
            context.recorder.may_go_on()
        attempts: list[Episode] = []
        most = self._plan.attempts if phase == "training" else 1
        while len(attempts) < most and not (attempts and attempts[-1].victory):
            episode = Episode(
                unit=context.unit, phase=phase, number=number, attempt=len(attempts) + 1, method=self._plan.name
            )
            attempts.append(episode)
            with logged(episode, context):
                with source.open(position) as assignment:
                    self._attempt(method, source, assignment, episode)
                if episode.task is None or phase == "evaluation":  # an emulator may fail before it gives a task
                    continue
                if episode.victory or episode.attempt == most:
                    self._call(method.learn, as_seen(episode, feedback))
                else:  # the next attempt's prompt must not be able to hold the answer
                    self._call(method.reflect, as_seen(episode, "score"))

        scored = attempts if self._plan.scores_last_attempt else attempts[:1]
        first, last = EpisodeTotals.of_episode(scored[0]), EpisodeTotals.of_episode(scored[-1])
        log.attempts += len(attempts)
        if phase == "training":
            log.learning_scores.append(last.reward)
        if phase == "evaluation" or not self._study.learn:
            log.first_attempts[position], log.scored[position] = first, last
            log.advised += any(episode.advice for episode in scored)
            if cause := scored[-1].cause:
                log.causes[cause] += 1
            if isinstance(source, TaskSource):
                self._note_wrong_answer(source, position, scored[-1])
        self._on_task()

    def _note_wrong_answer(self, source: TaskSource, position: int, episode: Episode) -> None:
        if episode.answer is None or episode.victory:
            return
        task = self._study.given.tasks[position]
        self.log.wrong_answers += 1
        wrong = WrongAnswer(task=task.id, answer=episode.answer[:LONGEST_QUOTE], expected=task.answer[:LONGEST_QUOTE])
        is_unlisted = source.scoring.is_no_label(task, episode.answer)
        self.log.unlisted_answers += is_unlisted
        if is_unlisted or not self._study.given.choices:
            self.log.free_answers[position] = wrong
        if source.scoring.is_near_miss(task, episode.answer):
            self.log.near_misses.append(wrong)

    def _attempt(self, method: Method, source: Source, assignment: Assignment, episode: Episode) -> None:
        is_learning = episode.phase == "training"
        agent: Agent[Any, Any] = method.agent(is_learning) if isinstance(method, ActingMethod) else source.plain_agent()

        def on_start(opening: str) -> None:
            episode.task = Task(assignment.task_id, opening)
            if isinstance(agent, AdvisedAgent):
                advice = self._call(method.advice, episode.task) or ""
                if not isinstance(advice, str):
                    raise CodeFailed(f"{self._plan.name}: advice should return text, not {type(advice).__name__}")
                agent.instructions = self._study.given.instructions
                _give(advice, agent, episode)
                if isinstance(method, BoundedMethod):
                    agent.shorten_advice = partial(_shorten_advice, method, agent, episode)

        def on_step() -> None:
            if episode.steps and (step := episode.steps[-1]).calls:
                self.log.step_calls.update(step.calls)
                self._count(self.log.of_the_agent, why_lost(step, agent) if step.action is None else "")

        play_episode(
            assignment.environment,
            agent,
            episode,
            self._context,
            seed=assignment.seed,
            most_steps=self._study.given.max_steps,
            keeps_steps=bool(self._plan.calls_a_step or self._study.given.tasks),
            on_start=on_start,
            on_step=on_step,
        )

    def _count(self, replies: Replies, problem: str) -> None:
        replies.add(f"{self._context.unit} {problem}" if problem else "")
        if replies.opened_badly:
            self._context.broken(GATE)

    def _call(self, function: Callable[..., T], *arguments: object) -> T:
        """Call one of the method's functions, under the guard if the code is a user's."""
        return self._guard.call(function, *arguments) if self._guard else function(*arguments)


def _instructions_with_labels(instructions: str, labels: list[str]) -> str:
    if all(len(label) > 1 and label in instructions for label in labels):
        return instructions
    return paragraphs(instructions, one_of(labels))


def _give(advice: str, agent: AdvisedAgent[Any, Any], episode: Episode) -> None:
    agent.advice = episode.advice = advice.encode(errors="replace").decode().strip()


def _shorten_advice(method: BoundedMethod, agent: AdvisedAgent[Any, Any], episode: Episode) -> bool:
    """Give the agent about half of its advice, after a prompt that was too long. Return False if it had none."""
    if not agent.advice:
        return False
    assert episode.task is not None
    room, so_far = method.context.room, str(episode)
    room.narrow(so_far, tokens_in(agent.advice))
    shorter = method.recall(episode.task, room.left_beside(so_far))
    _give(shorter if len(shorter.strip()) < len(agent.advice) else "", agent, episode)
    return True
