"""A seed run plays one seed's episodes, from first to last."""

from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from xplearn import stats
from xplearn.agents.jitrl.agent import Choice, JitrlAgent, Purpose
from xplearn.agents.jitrl.episodes import RememberedEpisode, RememberedStep
from xplearn.agents.jitrl.memory import Observation
from xplearn.agents.jitrl.prompt import UnusableReply
from xplearn.campaign.arm import Context
from xplearn.campaign.episodes import Episode
from xplearn.core.events import Progress
from xplearn.envs.adventure.protocol import Adventure
from xplearn.study.adventure.figures import EpisodeFigures, FailedCall, Fault, StepFigures
from xplearn.study.adventure.recorded_game import game_to_play
from xplearn.study.adventure.settings import AdventureSettings, memory_key
from xplearn.study.failures import FailureCount, FailureMonitor, Kind
from xplearn.study.figures import EpisodeTotals
from xplearn.study.loop import logged, play_episode, timed_as_a_whole


@dataclass
class Log:
    """In a seed's log, `episodes` and `played` leave out an episode that a stop cut short; the counts do not."""

    episodes: list[EpisodeTotals] = field(default_factory=list)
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
        # The agent does not refer back to this object, so its memory is freed as soon as the seed ends.
        on_failure = partial(self.log.add_failure, context.unit)
        self._agent = JitrlAgent(arm, seed, context.client, context.recorder, on_failure)
        for episode in arm.given.memory:
            steps = episode.steps
            scores = episode.scores if arm.rewards == "model" else None
            seen = [Observation(step.description, step.inventory, step.observation, step.history) for step in steps]
            self._agent.remember(seen, [step.action for step in steps], scores or [step.reward for step in steps])

    def run(self) -> Log:
        context = self._context
        if self._arm.is_pure:
            self.log.seconds = timed_as_a_whole(context, "playing", self.play_all)
            return Log() if context.stopped else self.log
        with context.until_stopped():
            self.play_all()
        self.log.seconds = stats.rounded(context.client.seconds) if context.client else 0.0
        return self.log

    def play_all(self) -> list[EpisodeTotals]:
        arm, context = self._arm, self._context
        with closing(game_to_play(arm.given, context)) as game:
            for number in range(1, arm.episodes + 1):
                if arm.is_pure:
                    context.recorder.may_go_on()
                context.emit(Progress(context.unit, "playing", number - 1, arm.episodes))
                with logged(Episode(unit=context.unit, number=number), context) as episode:
                    self._play(game, episode)
        return self.log.episodes

    def _play(self, game: Adventure, episode: Episode) -> None:
        arm, agent, context, log = self._arm, self._agent, self._context, self.log
        steps: list[StepFigures] = []

        def on_start(opening: str) -> None:
            log.max_score = game.state().max_score

        def on_step() -> None:
            self._count(agent.choice, is_first=episode.moves == 1)
            if arm.priors != "flat":
                steps.append(StepFigures.of(agent.choice, agent.played[-1].reward))

        # With no model there may be millions of steps, so only those of the first seed's last episode are kept.
        is_first_seed = arm.seeds is None or self._seed == arm.seeds.start
        keeps_steps = arm.asks_a_model or (is_first_seed and episode.number == arm.episodes)
        options: dict[str, Any] = {"seed": self._seed, "most_steps": arm.max_steps, "keeps_steps": keeps_steps}
        play_episode(game, agent, episode, context, on_start=on_start, on_step=on_step, **options)
        scores = self._learn(episode.number) if arm.memory and episode.moves else None

        log.episodes.append(EpisodeTotals.of_episode(episode))
        if arm.memory and episode.moves and arm.rewards == "model":
            self._tally("scorings", failed=scores is None)
        place: dict[str, Any] = {"unit": context.unit, "episode": episode.number}
        if episode.cause:
            log.faults.append(Fault(**place, problem=episode.problem))
        if arm.priors != "flat":
            won, score, _ = log.episodes[-1]
            log.played.append(EpisodeFigures(**place, steps=steps, scores=scores, score=score, victory=won))
        self._tally("episodes", failed=episode.cause is not None)

    def _learn(self, number: int) -> list[float] | None:
        agent, context, inputs = self._agent, self._context, self._arm.given
        scores = agent.learn()
        if inputs.saves_memory:  # on the record, since a file that cannot be written stops the run
            pairs = zip(agent.seen, agent.played, strict=True)
            steps = [RememberedStep(**seen._asdict(), action=step.action, reward=step.reward) for seen, step in pairs]
            source = f"{context.run} {context.started_at} {context.unit} {self._seed} {number}"
            game, restricted = memory_key(inputs.game), inputs.game.kind == "jericho"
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
