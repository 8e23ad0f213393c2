"""The book's arms report these figures of their training and their evaluation."""

from collections.abc import Sequence
from typing import Self

from xplearn import stats
from xplearn.campaign.arm import PlayedGame, Result
from xplearn.campaign.episodes import EpisodeTotals
from xplearn.core.data import Data, Sha256, canonical
from xplearn.stats.seeds import episodes_to_win


class PhaseSummary(Data):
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

    def played(self) -> PlayedGame:
        return PlayedGame(self.name, self.sha256)


class EpisodeResult(Result):
    world: WorldId
    training: PhaseSummary
    evaluation: PhaseSummary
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
    trend: list[PhaseSummary]
    """The trend summarises the training in up to 100 equal parts."""

    def game(self) -> PlayedGame:
        return self.world.played()


def milestone(episodes: Sequence[EpisodeTotals], wins: int, of_last: int) -> Milestone | None:
    count = episodes_to_win([episode.victory for episode in episodes], wins, of_last)
    return Milestone(episodes=count, steps=sum(episode.steps for episode in episodes[:count])) if count else None
