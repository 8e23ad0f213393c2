"""What the arms that play episodes of a game have in common: settings, figures and gates."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field

from xplearn import stats
from xplearn.arms.base import Arm, ArmGate, Result
from xplearn.data import Data, Sha256, canonical, digest
from xplearn.envs.protocol import Game
from xplearn.envs.treasure_hunt import TreasureHuntGame
from xplearn.envs.world import WorldOrFile
from xplearn.gates.verdict import Verdict

EpisodeCount = Annotated[int, Field(ge=0, le=1_000_000)]
TREND_POINTS = 100


class Episode(NamedTuple):
    victory: bool
    reward: float
    steps: int

    @classmethod
    def of(cls, game: Game) -> Self:
        return cls(game.victory, game.score, game.moves)


class Summary(Data):
    """The means are null where there is no episode. Lengths count losses too."""

    episodes: int
    victories: int
    steps: int
    victory_rate: float | None
    mean_reward: float | None
    mean_steps: float | None

    @classmethod
    def of(cls, episodes: Sequence[Episode]) -> Self:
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
    """The training that it took to get there."""

    episodes: int
    steps: int


class Size(Data):
    entries: int
    bytes: int
    """As compact JSON."""

    @classmethod
    def of(cls, learned: Data, entries: int) -> Self:
        return cls(entries=entries, bytes=len(canonical(learned.plain())))


class WorldId(Data):
    name: str
    sha256: Sha256
    stochastic: bool

    @classmethod
    def of(cls, game: TreasureHuntGame) -> Self:
        # Without the defaults, so that a key added to worlds later leaves this hash as it is.
        rules = game.world.model_dump(mode="json", exclude_defaults=True)
        return cls(name=game.world.name, sha256=digest(rules), stochastic=game.stochastic)

    def __str__(self) -> str:
        return f"{self.name} ({'stochastic' if self.stochastic else 'deterministic'}, {self.sha256[:12]})"


class EpisodeResult(Result):
    world: WorldId
    training: Summary
    evaluation: Summary
    first_victory: Milestone | None
    mastery: Milestone | None
    """When 90 of the last 100 training episodes were first won."""
    seconds: float
    """For training and evaluation: the learner's own time, or the time in which a model's answers came."""
    memory: Size
    calls: int
    trend: list[Summary]
    """The training in up to 100 equal parts."""


def episode_figures(
    game: TreasureHuntGame, training: Sequence[Episode], evaluation: Sequence[Episode]
) -> dict[str, Any]:
    width = -(-len(training) // TREND_POINTS) or 1
    return {
        "world": WorldId.of(game),
        "training": Summary.of(training),
        "evaluation": Summary.of(evaluation),
        "first_victory": _first_to_win(training, 1, of_last=1),
        "mastery": _first_to_win(training, 90, of_last=100),
        "trend": [Summary.of(training[start : start + width]) for start in range(0, len(training), width)],
    }


def _first_to_win(episodes: Sequence[Episode], wins: int, of_last: int) -> Milestone | None:
    won = steps = 0
    for index, episode in enumerate(episodes):
        won += episode.victory - (index >= of_last and episodes[index - of_last].victory)
        steps += episode.steps
        if won >= wins and index + 1 >= of_last:
            return Milestone(episodes=index + 1, steps=steps)
    return None


class EpisodeArm(Arm):
    world: WorldOrFile = Field(default="book", validate_default=True)
    stochastic: bool = False
    episodes: EpisodeCount
    eval_episodes: EpisodeCount

    def new_game(self) -> TreasureHuntGame:
        return TreasureHuntGame(self.world, stochastic=self.stochastic)

    def most_steps(self) -> int:
        return (self.episodes + self.eval_episodes) * self.world.max_moves


class EpisodeCounts(ArmGate[EpisodeArm, EpisodeResult]):
    """Each arm played the episodes that it declared."""

    judges = EpisodeArm
    name: Literal["episode_counts"] = "episode_counts"

    def judge(self, arms: Mapping[str, EpisodeArm], results: Mapping[str, EpisodeResult]) -> Verdict:
        counts = [
            (f"{name} {phase}", played.episodes, declared)
            for name, arm in arms.items()
            for phase, played, declared in [
                ("training", results[name].training, arm.episodes),
                ("evaluation", results[name].evaluation, arm.eval_episodes),
            ]
        ]
        wrong = [(what, played, declared) for what, played, declared in counts if played != declared]
        shown = wrong or [count for count in counts if count[2]] or counts
        return self.verdict(not wrong, "; ".join("{} {:,} of {:,}".format(*count) for count in shown))


class SameWorld(ArmGate[EpisodeArm, EpisodeResult]):
    """All arms played the same world, in the same mode."""

    judges = EpisodeArm
    needs = 2
    name: Literal["same_world"] = "same_world"

    def foresee(self, arms: Mapping[str, EpisodeArm]) -> str | None:
        return _odd_one({name: WorldId.of(arm.new_game()) for name, arm in arms.items()})

    def judge(self, arms: Mapping[str, EpisodeArm], results: Mapping[str, EpisodeResult]) -> Verdict:
        worlds = {name: result.world for name, result in results.items()}
        odd = _odd_one(worlds)
        return self.verdict(odd is None, odd or f"every arm in {next(iter(worlds.values()))}")


def _odd_one(worlds: Mapping[str, WorldId]) -> str | None:
    (first, world), *others = worlds.items()
    return next((f"{first} is in {world}, but {name} in {odd}" for name, odd in others if odd != world), None)
