import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from xplearn import stats
from xplearn.campaign.arm import Result
from xplearn.campaign.episodes import Episode, Phase
from xplearn.core.data import Data, Sha256, canonical
from xplearn.envs.protocol import Game

TREND_POINTS = 100


class EpisodeTotals(NamedTuple):
    victory: bool
    reward: float
    steps: int

    @classmethod
    def of(cls, game: Game) -> Self:
        return cls(game.victory, game.score, game.moves)

    @classmethod
    def of_episode(cls, episode: Episode) -> Self:
        return cls(bool(episode.victory), episode.score or 0.0, episode.moves)

    def episode(self, unit: str, phase: Phase, number: int) -> Episode:
        """Return an episode without steps, for an agent that plays too many to keep them."""
        score, won = stats.rounded(float(self.reward)), bool(self.victory)
        return Episode(unit=unit, phase=phase, number=number, moves=self.steps, finished=True, score=score, victory=won)


class Summary(Data):
    """The means are null if there is no episode, and lengths count losses too."""

    episodes: int
    victories: int
    steps: int
    victory_rate: float | None
    mean_reward: float | None
    mean_steps: float | None

    @classmethod
    def of(cls, episodes: Sequence[EpisodeTotals]) -> Self:
        victories, steps = [episode.victory for episode in episodes], [episode.steps for episode in episodes]
        return cls(
            episodes=len(episodes),
            victories=sum(victories),
            steps=sum(steps),
            victory_rate=stats.mean(victories),
            mean_reward=stats.mean([episode.reward for episode in episodes]),
            mean_steps=stats.mean(steps),
        )


class Milestone(Data):
    """A milestone is the amount of training that it took to reach a goal."""

    episodes: int
    steps: int


class Size(Data):
    entries: int
    bytes: int
    """What was learned takes this many bytes as compact JSON."""

    @classmethod
    def of(cls, learned: Data, entries: int) -> Self:
        return cls(entries=entries, bytes=len(canonical(learned.plain())))


class WorldId(Data):
    name: str
    sha256: Sha256
    stochastic: bool

    def __str__(self) -> str:
        return f"{self.name} ({'stochastic' if self.stochastic else 'deterministic'}, {self.sha256[:12]})"


class EpisodeResult(Result):
    world: WorldId
    training: Summary
    evaluation: Summary
    evaluation_is_one_episode: bool
    """If true, the game is deterministic, so a greedy policy plays all evaluation episodes alike, but for ties."""
    first_victory: Milestone | None
    mastery: Milestone | None
    """Mastery is the first point at which 90 of the last 100 training episodes had been won."""
    shortest_win: int | None
    moves_over_shortest: float | None
    """The mean covers the won evaluation episodes, or the won training ones if there is no evaluation."""
    seconds: float
    """The time covers training and evaluation. It is the learner's own, or the time that a model took to answer."""
    memory: Size
    calls: int
    trend: list[Summary]
    """The trend summarises the training in up to 100 equal parts."""


def episodes_to_win(victories: ArrayLike, wins: int, of_last: int) -> int | None:
    """Return the number of episodes until `wins` of the last `of_last` had been won, or None if they never were."""
    so_far = np.concatenate([[0], np.cumsum(victories)])
    reached = np.flatnonzero(so_far[of_last:] - so_far[:-of_last] >= wins)
    return int(reached[0]) + of_last if len(reached) else None


def milestone(episodes: Sequence[EpisodeTotals], wins: int, of_last: int) -> Milestone | None:
    count = episodes_to_win([episode.victory for episode in episodes], wins, of_last)
    return Milestone(episodes=count, steps=sum(episode.steps for episode in episodes[:count])) if count else None


def part_width(episodes: int) -> int:
    return math.ceil(episodes / TREND_POINTS) or 1
