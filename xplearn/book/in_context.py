"""In the in-context arm, a language model plays with a memory of its moves, one call a move."""

import random
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Literal, get_args

from xplearn import stats
from xplearn.agents.actions import FailureCause
from xplearn.agents.loop import logged, play_episode
from xplearn.agents.player.agent import ASKS_PER_MOVE, Ask, InContextAgent, InContextSettings
from xplearn.agents.player.memory import Memory
from xplearn.book.figures import EpisodeResult, Size
from xplearn.book.playing import EpisodeArm, EpisodeCount
from xplearn.campaign.arm import ArmGate, Context, Outcome, Requirements
from xplearn.campaign.episodes import Episode, EpisodeTotals, Phase
from xplearn.campaign.episodic import FailureMonitor
from xplearn.campaign.failures import FailureCount, Kind
from xplearn.campaign.outline import Outline
from xplearn.core.data import Data, unless_empty
from xplearn.core.events import Progress
from xplearn.core.files import from_file
from xplearn.envs.protocol import Game
from xplearn.gates.verdict import Verdict


class Move(Data):
    action: str | None
    """The action is null if the move was lost."""
    reward: float
    calls: list[int]
    cause: FailureCause | None = unless_empty(None)
    """The cause of a lost move is that of its last call's failure."""


class Attempt(Data):
    phase: Phase
    finished: bool
    victory: bool
    steps: int
    reward: float
    moves: list[Move]

    def totals(self) -> EpisodeTotals:
        return EpisodeTotals(self.victory, self.reward, self.steps)


class FailedAsk(Data):
    call: int
    answered: bool
    """A call is answered if its reply came but could not be used, and is not if the call failed."""
    problem: str
    cause: FailureCause | None = unless_empty(None)


class InContextResult(EpisodeResult):
    kind: Literal["in_context"] = "in_context"
    first_attempt: Attempt | None
    """The first attempt is the first training episode, and is null until that has ended."""
    starting_experiences: int
    unusable_replies: int
    failed_calls: int
    asked_again: int
    lost_moves: int
    failures: list[FailedAsk]
    attempts: list[Attempt]

    def failure_counts(self) -> list[tuple[Kind, FailureCount]]:
        problems, count = {failure.call: failure.problem for failure in self.failures}, FailureCount()
        for move in (move for attempt in self.attempts for move in attempt.moves):
            last_call = move.calls[-1]
            count.add("" if move.action is not None else f"call {last_call}: {problems[last_call]}")
        return [("moves", count)]


class InContextArm(EpisodeArm, InContextSettings):
    result_type = InContextResult

    kind: Literal["in_context"] = "in_context"
    protocol: int = 1
    episodes: EpisodeCount = 1
    eval_episodes: EpisodeCount = 0
    """Each evaluation episode starts from the memory that training left, and what it adds is dropped."""
    start_memory: Annotated[Memory | None, from_file(Memory)] = None

    def requirements(self) -> Requirements:
        moves = self.most_steps()
        again = moves * (ASKS_PER_MOVE - 1)
        return replace(super().requirements(), calls_a_model=True, most_calls=moves, most_repeated_calls=again)

    def counts_failures(self) -> bool:
        return True

    def outline(self) -> Outline:
        return Outline(
            agent="A language model plays, and can be shown its own past moves and their results.",
            has_decisions=True,
            subjects=[self.subject()],
            start={"saved memories": [self.start_memory]} if self.start_memory else {},
        )

    def run(self, context: Context) -> Outcome:
        client = context.client
        assert client is not None
        games, game_seeds = {phase: self.games(phase) for phase in get_args(Phase)}, random.Random(context.seed)
        start = self.start_memory or Memory(experiences=[])
        attempts: list[Attempt] = []
        failures: list[FailedAsk] = []
        monitor, count = FailureMonitor(context, {"moves": self.most_steps()}), FailureCount()

        def on_failure(ask: Ask) -> None:
            problem = ask.answer.problem
            failures.append(FailedAsk(call=ask.call, answered=ask.answered, problem=problem, cause=ask.cause))
            if ask.answered:
                context.broken(NoParserFallback().name)
            if ask.answered or ask.again:
                context.broken(OneReplyPerAction().name)

        def play(agent: InContextAgent, phase: Phase, number: int, total: int) -> None:
            game, episode = next(games[phase]), Episode(unit=context.unit, phase=phase, number=number)

            def on_step(action: str | None) -> None:
                count.add("the move was lost" if action is None else "")
                if action is None:
                    monitor.failed("moves", count)
                context.emit(Progress(context.unit, f"{phase}, move {episode.moves}", number - 1, total))

            try:
                with logged(episode, context):
                    play_episode(game, agent, episode, context, seed=game_seeds.randint(0, 10000), on_step=on_step)
            finally:
                attempts.append(_attempt(episode, game))

        learner = InContextAgent(self, client, start, on_failure)
        with context.until_stopped():
            for number in range(1, self.episodes + 1):
                play(learner, "training", number, self.episodes)
            for number in range(1, self.eval_episodes + 1):
                tester = InContextAgent(self, client, learner.memory, on_failure)
                play(tester, "evaluation", number, self.eval_episodes)

        training, evaluation = _ended(attempts, "training"), _ended(attempts, "evaluation")
        moves = [move for attempt in attempts for move in attempt.moves]
        result = InContextResult(
            **self.figures(training, evaluation),
            seconds=stats.rounded(client.seconds),
            memory=Size.of(learner.memory, len(learner.memory.experiences)),
            calls=len(client.answered),
            first_attempt=attempts[0] if training else None,
            starting_experiences=len(start.experiences),
            unusable_replies=sum(failure.answered for failure in failures),
            failed_calls=sum(not failure.answered for failure in failures),
            asked_again=sum(len(move.calls) > 1 for move in moves),
            lost_moves=sum(move.action is None for move in moves),
            failures=failures,
            attempts=attempts,
        )
        return Outcome(result, {"memory": learner.memory})


def _attempt(episode: Episode, game: Game) -> Attempt:
    moves = [Move.model_validate(step, from_attributes=True) for step in episode.steps]
    won, reward = game.victory, stats.rounded(game.score)
    return Attempt(phase=episode.phase, finished=game.done, victory=won, steps=game.moves, reward=reward, moves=moves)


def _ended(attempts: list[Attempt], phase: Phase) -> list[EpisodeTotals]:
    return [attempt.totals() for attempt in attempts if attempt.phase == phase and attempt.finished]


Arms = Mapping[str, InContextArm]
Results = Mapping[str, InContextResult]


class NoParserFallback(ArmGate[InContextArm, InContextResult]):
    """Every reply named a legal action. This gate is what makes a campaign strict."""

    judges = InContextArm
    forbids_asking_again = True
    name: Literal["no_parser_fallback"] = "no_parser_fallback"

    def judge(self, arms: Arms, results: Results) -> Verdict:
        for name, result in results.items():
            for failure in result.failures:
                if failure.answered:
                    return self.verdict(False, f"{name} call {failure.call}: unusable reply: {failure.problem}")
        return self.verdict(True, f"replies that named a legal action: {sum(r.calls for r in results.values())}")


class OneReplyPerAction(ArmGate[InContextArm, InContextResult]):
    """Each move came from exactly one reply, and each reply made a move."""

    judges = InContextArm
    name: Literal["one_reply_per_action"] = "one_reply_per_action"

    def judge(self, arms: Arms, results: Results) -> Verdict:
        for name, result in results.items():
            moves = [move for attempt in result.attempts for move in attempt.moves]
            if lost := next((move for move in moves if move.action is None), None):
                return self.verdict(False, f"{name} call {lost.calls[-1]}: a move was made without a usable reply")
            if result.calls != len(moves):
                idle = next(failure.call for failure in result.failures if failure.answered)
                return self.verdict(False, f"{name} call {idle}: the reply led to no action")
        return self.verdict(True, f"actions, each from one reply: {sum(r.calls for r in results.values())}")


class FirstAttempt(ArmGate[InContextArm, InContextResult]):
    """The model played exactly one episode, from an empty memory."""

    judges = InContextArm
    name: Literal["first_attempt"] = "first_attempt"

    def foresee(self, arms: Arms) -> str | None:
        remembered = sum(len(arm.start_memory.experiences) for arm in arms.values() if arm.start_memory)
        declared = sum(arm.episodes + arm.eval_episodes for arm in arms.values())
        if declared == 1 and not any(arm.episodes for arm in arms.values()):
            return "the one episode must be a training episode"
        return _not_a_first_attempt(declared, remembered)

    def judge(self, arms: Arms, results: Results) -> Verdict:
        played = sum(result.training.episodes + result.evaluation.episodes for result in results.values())
        breach = _not_a_first_attempt(played, sum(result.starting_experiences for result in results.values()))
        return self.verdict(breach is None, breach or "one episode, from an empty memory")


def _not_a_first_attempt(episodes: int, remembered: int) -> str | None:
    if remembered:
        return f"the memory starts with experiences in it: {remembered}"
    return None if episodes == 1 else f"{episodes} whole episodes, not 1"
