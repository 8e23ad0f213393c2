"""One seed's episodes, from first to last."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import cache, partial

from xplearn import stats
from xplearn.agents.jitrl.agent import Choice, JitrlAgent, Purpose
from xplearn.agents.jitrl.episodes import RememberedEpisode, RememberedStep
from xplearn.agents.jitrl.memory import ExactMemory, Memory, Seen, SimilarMemory
from xplearn.agents.jitrl.prompt import Failure
from xplearn.arms.base import Context
from xplearn.arms.episodes import Episode
from xplearn.arms.jitrl.figures import EpisodeFigures, FailedCall, Fault, StepFigures
from xplearn.arms.jitrl.settings import AdventureSettings, memory_key
from xplearn.arms.jitrl.table import Table
from xplearn.envs.adventure.catalog import Found, open_game
from xplearn.envs.adventure.state import Adventure, GameFault, State
from xplearn.events import Event, Progress


@dataclass(frozen=True)
class Chose(Event):
    episode: int
    before: State
    choice: Choice
    after: State


@dataclass(frozen=True)
class EpisodeEnded(Event):
    number: int
    episode: Episode
    fault: str | None


@dataclass
class Log:
    """Of whole episodes, but for the failed calls."""

    episodes: list[Episode] = field(default_factory=list)
    played: list[EpisodeFigures] = field(default_factory=list)
    failures: list[FailedCall] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    max_score: float | None = None
    seconds: float = 0.0

    def mishaps(self) -> tuple[int, int, int]:
        """Moves lost, scorings failed and episodes crashed."""
        return self.counts["lost_moves"], self.counts["failed_scorings"], len(self.faults)


class Strand:
    def __init__(self, arm: AdventureSettings, seed: int, context: Context, on_episode: Callable[[], None]) -> None:
        self._on_episode = on_episode
        self._arm = arm
        self._seed = seed
        self._context = context
        self.log = Log()
        self._is_pure = arm.is_pure
        memory: Memory = ExactMemory()
        if arm.searches:
            memory = SimilarMemory(arm.neighbours, partial(context.recorder.value, "shortlist"))
        self._agent = JitrlAgent(arm, memory, seed, context.client, self._on_failure)
        for episode in arm.given.memory:
            seen = [Seen(step.description, step.inventory, step.observation, step.history) for step in episode.steps]
            scores = episode.scores if arm.rewards == "model" else None
            rewards = scores or [step.reward for step in episode.steps]
            self._agent.remember(seen, [step.action for step in episode.steps], rewards)

    def run(self) -> Log:
        context = self._context
        with context.until_stopped():
            if self._is_pure:
                self.log.seconds = context.recorder.timed("playing", self._play_all)
            else:
                self._play_all()
        if self._is_pure:
            return Log() if context.stopped else self.log  # where it stopped is not on the record
        self.log.seconds = stats.rounded(context.client.seconds) if context.client else 0.0
        return self.log

    def play_unrecorded(self) -> Log:
        started = time.perf_counter()
        self._play_all()
        self.log.seconds = round(time.perf_counter() - started, 4)
        return self.log

    def _play_all(self) -> list[Episode]:
        arm, context = self._arm, self._context
        with ExitStack() as stack:

            @cache
            def game() -> Adventure:
                opened = context.live.open_game() if arm.records_the_game else open_game(Found(arm.given.game))
                return stack.enter_context(closing(opened))

            table = Table(game, context.recorder if arm.records_the_game else None)
            for number in range(1, arm.episodes + 1):
                if self._is_pure:
                    context.recorder.may_go_on()
                self._play(table, number)
        return self.log.episodes

    def _play(self, table: Table, number: int) -> None:
        arm, agent, context, log = self._arm, self._agent, self._context, self.log
        choices: list[Choice] = []
        state = fault = None
        agent.begin()
        try:
            state = table.reset(self._seed)
            while not state.done and len(choices) < arm.max_steps:
                if not self._is_pure or not choices:
                    context.emit(Progress(context.unit, f"step {len(choices) + 1}", number - 1, arm.episodes))
                before, choice = state, agent.choose(state)
                state = table.play(choice.action)
                agent.observe(choice.action, state)
                choices.append(choice)
                context.emit(Chose(context.unit, number, before, choice, state))
        except GameFault as error:
            fault = str(error)
        scores = self._learn(state, number) if arm.memory and state and choices else None

        episode = Episode(bool(state and state.victory), stats.rounded(state.score) if state else 0.0, len(choices))
        log.episodes.append(episode)
        log.max_score = state.max_score if state else log.max_score
        self._count(choices)
        if arm.memory and choices and arm.rewards == "model":
            log.counts.update(scorings=1, failed_scorings=int(scores is None))
        if fault is not None:
            log.faults.append(Fault(unit=context.unit, episode=number, problem=fault))
        if arm.priors != "flat":
            steps = [StepFigures.of(choice, step.reward) for choice, step in zip(choices, agent.played, strict=True)]
            won, score, _ = episode
            log.played.append(
                EpisodeFigures(unit=context.unit, episode=number, steps=steps, scores=scores, score=score, victory=won)
            )
        self._on_episode()
        context.emit(EpisodeEnded(context.unit, number, episode, fault))

    def _learn(self, end: State, number: int) -> list[float] | None:
        agent, context, inputs = self._agent, self._context, self._arm.given
        scores = agent.learn(end)
        if inputs.saves_memory:  # on the record, since a file that cannot be written stops the run
            pairs = zip(agent.seen, agent.played, strict=True)
            steps = [RememberedStep(**seen._asdict(), action=step.action, reward=step.reward) for seen, step in pairs]
            source, restricted = (
                f"{context.run} {context.started_at} {context.unit} {self._seed} {number}",
                inputs.game.kind == "jericho",
            )
            game = memory_key(inputs.game)
            episode = RememberedEpisode(game=game, restricted=restricted, source=source, steps=steps, scores=scores)
            context.recorder.value("saved", number, lambda: context.live.save(episode))
        return scores

    def _count(self, choices: list[Choice]) -> None:
        counts = self.log.counts
        counts["summaries"] += max(len(choices) - 1, 0) * (self._arm.priors != "flat")
        for choice in choices:
            counts["lost_moves"] += choice.action is None
            if proposal := choice.proposal:
                counts["dropped_candidates"] += proposal.dropped
                counts["priors_from_logprobs"] += proposal.source == "logprobs"
            if choice.weighed and choice.weighed.neighbours:
                counts["steps_with_neighbours"] += 1
                counts["steps_turned"] += choice.is_turned

    def _on_failure(self, purpose: Purpose, failure: Failure) -> None:
        failed = FailedCall(unit=self._context.unit, call=failure.call, purpose=purpose, problem=failure.problem)
        self.log.failures.append(failed)
