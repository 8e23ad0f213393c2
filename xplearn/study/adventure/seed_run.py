"""Playing one seed's episodes, from first to last."""

import time
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial

from xplearn import stats
from xplearn.campaign.arm import Context
from xplearn.core.events import Event, Progress
from xplearn.envs.adventure.catalog import open_game
from xplearn.envs.adventure.identity import Found
from xplearn.envs.adventure.protocol import Adventure, GameFault, State
from xplearn.methods.jitrl.agent import Choice, JitrlAgent, Purpose
from xplearn.methods.jitrl.episodes import RememberedEpisode, RememberedStep
from xplearn.methods.jitrl.memory import ExactMemory, Observation, ReturnMemory, SimilarMemory
from xplearn.methods.jitrl.prompt import UnusableReply
from xplearn.study.adventure.figures import EpisodeFigures, FailedCall, Fault, StepFigures
from xplearn.study.adventure.recorded_game import RecordedGame
from xplearn.study.adventure.settings import AdventureSettings, memory_key
from xplearn.study.episodes import Episode
from xplearn.study.failures import FailureCount, FailureMonitor, Kind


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
    """What a seed has done. `episodes` and `played` leave out an episode that a stop cut short; the counts do not."""

    episodes: list[Episode] = field(default_factory=list)
    played: list[EpisodeFigures] = field(default_factory=list)
    failures: list[FailedCall] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    tries: defaultdict[Kind, FailureCount] = field(default_factory=lambda: defaultdict(FailureCount))
    max_score: float | None = None
    seconds: float = 0.0

    def add_failure(self, unit: str, purpose: Purpose, failure: UnusableReply) -> None:
        self.failures.append(FailedCall(unit=unit, purpose=purpose, **failure._asdict()))


class SeedRun:
    def __init__(self, arm: AdventureSettings, seed: int, context: Context, monitor: FailureMonitor | None) -> None:
        self._monitor = monitor
        self._arm = arm
        self._seed = seed
        self._context = context
        self.log = Log()
        self._is_pure = arm.is_pure
        memory: ReturnMemory = ExactMemory()
        if arm.searches:
            memory = SimilarMemory(arm.neighbours, partial(context.recorder.value, "shortlist"))
        # The agent does not refer back to this object, so its memory is freed as soon as the seed ends.
        self._agent = JitrlAgent(arm, memory, seed, context.client, partial(self.log.add_failure, context.unit))
        for episode in arm.given.memory:
            seen = [
                Observation(step.description, step.inventory, step.observation, step.history) for step in episode.steps
            ]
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

        def game() -> Adventure:
            return context.live.open_game() if arm.records_the_game else open_game(Found(arm.given.game))

        with closing(RecordedGame(game, context.recorder if arm.records_the_game else None)) as recorded_game:
            for number in range(1, arm.episodes + 1):
                if self._is_pure:
                    context.recorder.may_go_on()
                self._play(recorded_game, number)
        return self.log.episodes

    def _play(self, recorded_game: RecordedGame, number: int) -> None:
        arm, agent, context, log = self._arm, self._agent, self._context, self.log
        choices: list[Choice] = []
        state = fault = None
        agent.begin()
        try:
            state = recorded_game.reset(self._seed)
            while not state.done and len(choices) < arm.max_steps:
                if not self._is_pure or not choices:
                    context.emit(Progress(context.unit, f"step {len(choices) + 1}", number - 1, arm.episodes))
                before, choice = state, agent.choose(state)
                state = recorded_game.play(choice.action)
                agent.observe(choice.action, state)
                choices.append(choice)
                self._count(choice, is_first=len(choices) == 1)
                context.emit(Chose(context.unit, number, before, choice, state))
        except GameFault as error:
            fault = str(error)
        scores = self._learn(state, number) if arm.memory and state and choices else None

        episode = Episode(bool(state and state.victory), stats.rounded(state.score) if state else 0.0, len(choices))
        log.episodes.append(episode)
        log.max_score = state.max_score if state else log.max_score
        if arm.memory and choices and arm.rewards == "model":
            self._tally("scorings", failed=scores is None)
        if fault is not None:
            log.faults.append(Fault(unit=context.unit, episode=number, problem=fault))
        if arm.priors != "flat":
            steps = [StepFigures.of(choice, step.reward) for choice, step in zip(choices, agent.played, strict=True)]
            won, score, _ = episode
            log.played.append(
                EpisodeFigures(unit=context.unit, episode=number, steps=steps, scores=scores, score=score, victory=won)
            )
        self._tally("episodes", failed=fault is not None)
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

    def _count(self, choice: Choice, is_first: bool) -> None:
        counts = self.log.counts
        self._tally("moves", failed=choice.action is None)
        if self._arm.priors != "flat" and not is_first:
            self._tally("summaries", failed=choice.notes_failed)
        if proposal := choice.proposal:
            counts["dropped_candidates"] += proposal.dropped
            counts["priors_from_logprobs"] += proposal.source == "logprobs"
            counts["priors_without_logprobs"] += proposal.source != self._arm.priors
        if choice.weighed and choice.weighed.neighbours:
            counts["steps_with_neighbours"] += 1
            counts["steps_turned"] += choice.is_turned

    def _tally(self, kind: Kind, failed: bool) -> None:
        count = self.log.tries[kind] = self.log.tries[kind].after(failed)
        if failed and self._monitor:
            self._monitor.failed(kind, count)
