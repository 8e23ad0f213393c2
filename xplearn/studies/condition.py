"""A condition is one method under one seed. It takes each trial through four stages: begin, play, count and close.

Only `play` may run beside other trials. The other stages follow the planned order in one thread, so that nothing
depends on the number of jobs.
"""

from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from xplearn import stats
from xplearn.agents.agent import AdvisedAgent, Agent
from xplearn.agents.loop import add_episode, calls_of, play_episode
from xplearn.agents.own.agent import ITS_OWN_TOOLS, Agents, OwnAgent
from xplearn.agents.solver.agent import Solver
from xplearn.campaign.arm import Context
from xplearn.campaign.episodes import Episode, EpisodeEnded, EpisodeStep, Note, Task
from xplearn.campaign.failures import Kind
from xplearn.core.data import brief, digest, pretty
from xplearn.core.errors import Stopped
from xplearn.core.events import Event
from xplearn.core.user_code.failures import CodeFailed
from xplearn.envs.task import QuestionTask
from xplearn.envs.task_file.task import FileTask
from xplearn.memories.file import question_hash
from xplearn.methods.catalog import learns, shipped_name
from xplearn.methods.method import ActingMethod, chooses_answers
from xplearn.methods.room import Room
from xplearn.methods.summaries.method import Summaries
from xplearn.providers.exchange import Exchange, read_try
from xplearn.providers.table import PROVIDERS
from xplearn.providers.usage import TotalUsage
from xplearn.studies.agent_figures import SCORED_ITSELF, facts_of
from xplearn.studies.inputs import MethodPlan
from xplearn.studies.judge import Judge
from xplearn.studies.learner import Learner
from xplearn.studies.log import Log, QuotedQuestion, Setup
from xplearn.studies.monitor import StudyMonitor
from xplearn.studies.planning_methods import model_to_call
from xplearn.studies.settings import StudySettings
from xplearn.studies.sources import Assignment, TaskSource, source_of
from xplearn.studies.trial import PlannedTrial, Trial

WORDS_OF_A_TASK = 5
"""A shorter first message may be a greeting, with which many tasks begin."""


@dataclass(frozen=True)
class MethodFinished(Event):
    """A method has taken its last task. Its memory can be read only during this event."""

    name: str
    seed: int
    learner: Learner
    models: Callable[[], set[str]]
    """This returns the names of the models that the condition called."""


class Condition:
    def __init__(
        self,
        study: StudySettings,
        plan: MethodPlan,
        seed: int,
        unit: Context,
        monitor: StudyMonitor,
        agents: Agents | None = None,
        judge: Judge | None = None,
    ) -> None:
        if unit.client and (model := model_to_call(study, plan)):
            unit.client = unit.client.using(model)
        self.plan, self.unit, self.log = plan, unit, Log(seed)
        self.runs_at_once = _runs_at_once(study, plan)
        self._study, self._monitor = study, monitor
        self._source = source_of(study, plan, seed, unit, agents, judge)
        self._learner: Learner | None = None
        self._under_way: deque[Trial] = deque()
        self._frozen_state: str | None = None
        self._practised = Counter[str]()

    @property
    def learner(self) -> Learner:
        assert self._learner is not None, "the condition has been started"
        return self._learner

    @cached_property
    def tries(self) -> list[Exchange]:
        """Return every try of the condition, once it has ended. Those of a user's agent are only on the record."""
        if (client := self.unit.client) is None:
            return []
        if not self._study.own_agent:
            return client.tries
        provider = PROVIDERS[client.model.provider]
        return [read_try(self.unit.unit, one, provider).without_text() for one in self.unit.recorder.cassette.tries()]

    @cached_property
    def _seen_before(self) -> set[str]:
        return self._study.prepared.seen_hashes

    def _models(self) -> set[str]:
        return {exchange.asked for exchange in self.tries}

    def start(self, leader: "Condition | None" = None) -> None:
        """Make the method, unless that is done. A control is given the condition whose memory it shares."""
        if self._learner is None:
            with self.unit.until_stopped():
                shared = leader.learner if leader else None
                seed = self.log.seed
                self._learner = Learner(self._study, self.plan, seed, self.unit, self._count, self._practise, shared)

    def freeze(self) -> None:
        if "store_unchanged" in self.unit.gates:
            self._frozen_state = self._state()

    def _state(self) -> str:
        return digest(pretty(self.learner.call(self.learner.method.save_state)).decode())

    def begin(self, plan: PlannedTrial) -> Trial:
        """Return the trial with the advice for its first attempt, if its task is known before it is played."""
        task = self._source.task(plan.position)
        context = self.unit
        if self.runs_at_once:
            tag = f"{plan.phase} {task.id if task else plan.number} {plan.repeat}"
            recorder = context.recorder.tagged(tag)
            client = context.client and context.client.beside(recorder)
            context = replace(context, recorder=recorder, client=client, stopped=False)
        trial = Trial(plan, context, Room(self.learner.room.tokens), answered_before=_answered(context))
        self._under_way.append(trial)
        with context.until_stopped():
            self._add_attempt(trial)
            if self.runs_at_once:  # after a stop, no tool or emulator should be opened
                context.recorder.may_go_on()
        return trial

    def _add_attempt(self, trial: Trial) -> None:
        plan = trial.plan
        trial.first_calls.append(len(calls_of(trial.context)))
        trial.attempts.append(
            Episode(
                unit=self.unit.unit,
                phase=plan.phase,
                number=plan.number,
                attempt=len(trial.attempts) + 1,
                repeat=plan.repeat,
                method=self.plan.key,
                task=self._source.task(plan.position),
            )
        )
        if (task := trial.attempts[-1].task) and task.question:
            self._advise(trial)

    def _advise(self, trial: Trial) -> None:
        if trial.plan.is_advised and self.plan.gives_advice:
            self.learner.advise(trial)

    def play(self, trial: Trial) -> Trial:
        context = trial.context
        most = self.plan.attempts if trial.plan.is_learned or self.plan.scores_last_attempt else 1
        with context.until_stopped():
            while not (context.stopped or trial.has_ended):
                if self._study.prepared.leaves_no_record(self.plan):
                    context.recorder.may_go_on()
                episode = trial.attempts[-1]
                with self._source.open(trial.plan.position, context) as assignment:
                    self._attempt(trial, assignment)
                trial.has_ended = bool(episode.victory) or episode.attempt == most
                if not trial.has_ended:
                    if episode.task:
                        self.learner.reflect(trial)
                    context.emit(EpisodeEnded(context.unit, episode))
                    self._add_attempt(trial)
        return trial

    def _attempt(self, trial: Trial, assignment: Assignment) -> None:
        context, episode, method = trial.context, trial.attempts[-1], self.learner.method
        agent = self._agent_for(trial)
        answered_before = _answered(context)
        counts_moves = self.plan.calls_a_step or self._study.is_game
        if isinstance(assignment.environment, QuestionTask) and chooses_answers(type(method)):
            assignment.environment.choose_answer = partial(self.learner.choose_answer, trial)

        def on_start(opening: str) -> None:
            if episode.task is None:
                episode.task = Task("", opening)
                self.log.max_score = assignment.environment.state().max_score  # type: ignore[attr-defined]
                self._advise(trial)
            if isinstance(agent, AdvisedAgent):
                agent.instructions, agent.advice = self._study.prepared.instructions, episode.advice
                agent.shorten_advice = partial(self.learner.shorten_advice, trial, agent)
            if isinstance(agent, OwnAgent):
                agent.on_opening = partial(self._advise_on_the_opening, trial, agent)

        def on_step(action: object) -> None:
            if counts_moves and action is not ITS_OWN_TOOLS:
                self._count(trial, "moves", _why_lost(episode, agent) if action is None else "")
            if isinstance(method, ActingMethod):
                method.after_step()

        try:
            play_episode(
                assignment.environment,
                agent,
                episode,
                context,
                seed=assignment.seed,
                most_steps=self._study.prepared.max_steps,
                keeps_steps=self._keeps_steps(trial),
                on_start=on_start,
                on_step=on_step,
            )
        finally:
            trial.quotes += assignment.quotes
        has_failed = episode.cause not in (None, "unusable_replies")
        self._count(trial, "episodes", f"episode {episode.number}: {episode.problem}" if has_failed else "")
        if isinstance(assignment.environment, QuestionTask):
            _note_answer(episode, assignment.environment, self._study.prepared.has_answers)
            if isinstance(agent, Solver):
                _note_effort(trial, agent, assignment.environment, answered_before)
            elif isinstance(agent, OwnAgent):
                _note_its_own_effort(trial, agent)
        if episode.attempt == 1 and self._shows_cost_in_use(trial.plan):
            trial.first_usage = _usage_so_far(trial, agent)

    def _practise(self, during: Trial, task: Task, advice: str) -> Episode:
        """Attempt a task again for a method that is learning. Its calls count as the method's own."""
        if (position := self._positions_to_learn_from.get(task.id)) is None:
            raise CodeFailed(f"{self.plan.name}: may practise only on the tasks that it learns from")
        self._practised[task.id] += 1
        plan = PlannedTrial(position, "training", position + 1, is_scored=False, is_advised=False)
        attempt = self.plan.attempts + self._practised[task.id]
        episode = Episode(unit=self.unit.unit, attempt=attempt, method=self.plan.key, advice=advice)
        episode.number, episode.task = plan.number, self._source.task(position)
        trial = Trial(plan, during.context, Room(), [episode], has_been_counted=True)
        with self._source.open(position, trial.context) as assignment:
            self._attempt(trial, assignment)
        trial.context.emit(EpisodeEnded(self.unit.unit, episode))
        return episode

    @cached_property
    def _positions_to_learn_from(self) -> dict[str, int]:
        inputs = self._study.prepared
        return {task.id: position for position, task in enumerate(inputs.tasks[: inputs.learn])}

    def _shows_cost_in_use(self, plan: PlannedTrial) -> bool:
        """A memory that goes on learning costs more as it grows, so only the last third of a stream counts."""
        if self._study.is_game or not plan.is_scored:
            return False
        return not self._study.learns_while_scored or plan.number > self._study.thirds[-1].start

    def _advise_on_the_opening(self, trial: Trial, agent: OwnAgent, opening: str) -> None:
        episode = trial.attempts[-1]
        assert episode.task is not None
        if len(opening.split()) >= WORDS_OF_A_TASK and question_hash(opening) in self._seen_before:
            raise Stopped(
                f"task {episode.task.id} begins just as one that the memory of --start-from has seen, so it may not be"
                " scored, and a resume would stop here too; start a new run with --reuse, either without that task or,"
                " if different tasks begin alike, with --question-column naming a column that tells them apart"
            )
        episode.task = Task(episode.task.id, opening or episode.task.id)
        self._advise(trial)
        agent.advice = episode.advice

    def _agent_for(self, trial: Trial) -> Agent[Any, Any]:
        method = self.learner.method
        if isinstance(method, ActingMethod):
            with self.learner.working_on(trial):
                return method.agent(trial.plan.is_learned)
        return self._source.plain_agent(trial.plan.position, trial.attempts[-1], trial.context)

    def _keeps_steps(self, trial: Trial) -> bool:
        """With no model a game may have millions of steps, so only those of the first seed's last episode are kept."""
        if self.plan.calls_a_model or not self._study.is_game:
            return True
        is_last = trial.plan.position == self._study.prepared.episodes - 1
        return is_last and self.log.seed == self._study.all_seeds[0]

    def _count(self, trial: Trial | None, kind: Kind, problem: str) -> None:
        """Count a try at once, unless an earlier trial is still under way."""
        if trial and not trial.has_been_counted:
            if trial is not self._under_way[0]:
                trial.uncounted.append((kind, problem))
                return
            if trial.uncounted:
                self._catch_up(trial)
        self._add_try(kind, problem)

    def _catch_up(self, trial: Trial) -> None:
        for kind, problem in trial.uncounted:
            self._add_try(kind, problem)
        trial.uncounted.clear()

    def _add_try(self, kind: Kind, problem: str) -> None:
        count = self.log.tries[kind]
        count.add(problem and f"{self.unit.unit} {problem}")
        if problem:
            self._monitor.failed(self.plan, kind, count, has_gaps=self.unit.stopped)

    def count(self, trial: Trial) -> None:
        """Count a trial that has been played, as far as it got."""
        log, plan = self.log, trial.plan
        self._catch_up(trial)
        self.unit.stopped |= not trial.has_ended
        trial.has_been_counted = True
        self._under_way.popleft()
        log.shortened += trial.room.overflows
        log.of_the_agent.update(trial.of_the_agent)
        for quote in trial.quotes:
            log.quotes.append(
                QuotedQuestion(where=f"{trial} {quote.tool} {quote.source}".strip(), withheld=quote.withheld)
            )
        if not trial.has_ended:
            return
        episode = log.add(trial, self.plan.scores_last_attempt)
        if trial.first_usage:
            log.in_use.add(trial.first_usage)
        if plan.is_scored and "only_experience_differs" in self.unit.gates and not self.plan.has_own_agent:
            log.setups[plan.position, plan.repeat] = Setup(str(trial), trial.setup, trial.answered_as)
        if plan.is_scored and isinstance(self._source, TaskSource) and episode.answer and not episode.victory:
            task = self._study.prepared.tasks[plan.position]
            if isinstance(task, FileTask) and task.answer and SCORED_ITSELF not in trial.of_the_agent:
                log.add_wrong_answer(plan.position, task, episode.answer, self._source.scoring)
        self._monitor.ended(self.plan, trial, episode.ending == "failed_call")

    def close(self, trial: Trial, may_learn: bool = True) -> None:
        """Let the method learn from the trial if it is to, and add the attempts to the run's episodes."""
        context = trial.context
        if trial.plan.is_learned:  # no sooner, since the other trials of its batch may not have begun
            self.learner.room.tokens = min(self.learner.room.tokens, trial.room.tokens)
        if trial.plan.is_learned and trial.has_ended and may_learn:
            with context.until_stopped():
                self.learner.learn(trial)
            self.unit.stopped |= context.stopped
        calls = calls_of(context)
        ends = [*trial.first_calls[1:], len(calls)]
        for episode, start, end in zip(trial.attempts, trial.first_calls, ends, strict=True):
            self.log.step_calls.update(call for step in episode.steps for call in step.calls)
            if episode.not_learned:
                episode.learned.append(Note("Not learned", episode.not_learned))
            if self._study.is_game and not episode.steps:
                episode.task = None
            add_episode(episode, calls[start:end], context)
        if trial.has_ended:
            context.emit(EpisodeEnded(context.unit, trial.attempts[-1]))

    def finish(self) -> None:
        """Note what the method holds, and let go of it and of any emulator."""
        log, learner = self.log, self._learner
        self._source.close()
        log.has_ended = not self.unit.stopped
        if learner and (log.has_ended or learner.is_shipped):
            method = learner.method
            log.searches, log.figures = method.context.searches, learner.call(method.own_figures)
            log.shortened += learner.room.overflows
            log.changed_when_frozen = self._frozen_state is not None and self._frozen_state != self._state()
            log.experiences = method.learned if isinstance(method, Summaries) else []
            if log.seed == self._study.all_seeds[0]:
                log.memory = learner.call(lambda: [str(entry) for entry in method.memory()])
        if learner and log.has_ended:
            self.unit.emit(MethodFinished(self.unit.unit, self.plan.name, log.seed, learner, self._models))
        if learner:
            del learner.method  # the two refer to each other, so the memory would wait for the garbage collector
        self._learner = None


def _runs_at_once(study: StudySettings, plan: MethodPlan) -> bool:
    """Return whether some of the method's trials can be played at once, since no memory changes between them."""
    # In a game the advice is asked for while episodes are under way, and only a shipped method is known to allow that.
    reading = study.prepared.reading
    is_advised_late = study.is_game or (reading is not None and not reading.question)
    if plan.has_own_agent or (is_advised_late and not shipped_name(plan.name)):
        return False
    is_one_by_one = study.learns_while_scored and study.batch == study.repeats == 1 and not study.unaided
    return not (learns(plan.name) and is_one_by_one)


def _answered(context: Context) -> int:
    return len(context.client.answered) if context.client else 0


def _usage_so_far(trial: Trial, agent: Agent[Any, Any]) -> TotalUsage:
    client = trial.context.client
    ours = client.answered[trial.answered_before :] if client else []
    its_own = [call.exchange for call in agent.calls.values()] if isinstance(agent, OwnAgent) else []
    return TotalUsage.of([*ours, *its_own], client.model if client else None)


def _note_answer(episode: Episode, task: QuestionTask, is_scored: bool) -> None:
    episode.answer, episode.expected, episode.tools = task.answer, task.expected, task.tools_used
    episode.replaced_answer = task.replaced_answer
    episode.feedback, episode.cause = task.feedback, episode.cause or task.cause
    if not is_scored:
        episode.score = episode.victory = None


def _note_effort(trial: Trial, solver: Solver, task: QuestionTask, answered_before: int) -> None:
    episode, client = trial.attempts[-1], trial.context.client
    assert client is not None
    calls = client.answered[answered_before:]
    usage = TotalUsage.of(calls, client.model)
    episode.ending, episode.tokens, episode.cost_usd = solver.ending, usage.total_tokens, usage.cost_usd
    episode.seconds = stats.total([task.tool_seconds, *(exchange.seconds for exchange in calls)])
    trial.setup = trial.setup or solver.setup
    trial.answered_as.update(exchange.completion.model for exchange in calls if exchange.completion)


def _note_its_own_effort(trial: Trial, agent: OwnAgent) -> None:
    episode, client, outcome = trial.attempts[-1], trial.context.client, agent.outcome
    assert client and outcome
    exchanges = [call.exchange for call in agent.calls.values()]
    usage, result = TotalUsage.of(exchanges, client.model), outcome.result
    episode.ending, episode.seconds = result.ending, outcome.seconds
    episode.tokens, episode.cost_usd = usage.total_tokens, usage.cost_usd
    episode.tools = agent.tools_used
    if not agent.was_reached or agent.has_left_its_advice_out:
        episode.advice, episode.advice_notes, episode.retrieved = "", [], []
    trial.answered_as.update(exchange.completion.model for exchange in exchanges if exchange.completion)
    trial.of_the_agent += facts_of(agent)
    trial.opening = trial.opening or agent.opening


def _why_lost(episode: Episode, agent: Agent[Any, Any]) -> str:
    """Return what was wrong with the last call of the latest step, which has no action."""
    step: EpisodeStep | None = episode.steps[-1] if episode.steps else None
    if isinstance(agent, OwnAgent) and agent.failure:
        return f"task {episode.task.id if episode.task else ''}: {agent.failure.problem}"
    if step is None or not step.calls:
        return f"episode {episode.number}: there was no action to choose"
    is_answered = step.cause == "unusable_reply"
    if agent.failure and not is_answered:
        return f"{agent.failure.problem} ({step.cause})"
    reason = step.notes[-1].body if step.notes else "it gave no action"  # the last note on a lost step says why
    if not is_answered:
        return f"call {step.calls[-1]}: {reason} ({step.cause})"
    quoted = f", and reads {brief(step.reasoning)}" if step.reasoning else ""
    return f"call {step.calls[-1]}: {reason}{quoted}"
