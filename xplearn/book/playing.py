"""The arms that play episodes of a game share these settings and gates."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from xplearn import stats
from xplearn.book.figures import EpisodeResult, PhaseSummary, WorldId, milestone
from xplearn.campaign.arm import ArmGate, Preparation, Requirements, Result
from xplearn.campaign.episodes import EpisodeTotals
from xplearn.campaign.episodic import EpisodicArm
from xplearn.campaign.outline import game_subject
from xplearn.core.data import digest
from xplearn.envs.environment import EnvironmentOrName
from xplearn.envs.protocol import Game
from xplearn.envs.treasure_hunt.game import TreasureHuntGame
from xplearn.envs.treasure_hunt.naming import WorldOrName
from xplearn.envs.treasure_hunt.solving.shortest import shortest_length
from xplearn.envs.treasure_hunt.world import World
from xplearn.gates.verdict import Verdict
from xplearn.stats.seeds import part_width

EpisodeCount = Annotated[int, Field(ge=0, le=1_000_000)]


def as_sweep(table: dict[str, Any]) -> dict[str, Any]:
    """Return the table of an arm with `seeds` as that of a sweep, which runs the arm once for each seed."""
    if "seeds" in table:
        outer = {key: table.pop(key) for key in ("seeds", "tune", "against", "seed") if key in table}
        return outer | {"kind": "sweep", "of": table}
    if {"tune", "against"}.intersection(table):
        raise ValueError("tune and against need seeds, such as seeds = { end = 20 }")
    return table


class EpisodeArm(EpisodicArm):
    world: WorldOrName = Field(default="book", validate_default=True)
    more_worlds: list[WorldOrName] = Field(default=[], max_length=100)
    """Training takes `world` and these worlds in turn."""
    eval_worlds: list[WorldOrName] = Field(default=[], max_length=100)
    """Evaluation takes these worlds in turn, if there are any."""
    stochastic: bool = False
    environment: EnvironmentOrName | None = None
    """An environment is played in place of a world."""
    episodes: EpisodeCount
    eval_episodes: EpisodeCount

    @model_validator(mode="after")
    def _has_one_kind_of_game(self) -> Self:
        if self.environment and (self.world.name != "book" or self.more_worlds or self.eval_worlds or self.stochastic):
            raise ValueError("environment: stands in place of the worlds, so leave out the worlds and stochastic")
        return self

    @classmethod
    def from_table(cls, table: dict[str, Any]) -> dict[str, Any]:
        return as_sweep(table)

    def requirements(self) -> Requirements:
        return Requirements(code=self.environment.code() if self.environment else [], most_steps=self.most_steps())

    def prepare(self, preparation: Preparation) -> Self:
        if self.environment:
            self.environment.make()  # an environment that cannot be made should leave no run behind
        return self

    def subject(self) -> tuple[str, str]:
        return game_subject(self.environment.name if self.environment else self.world.name)

    def worlds(self, phase: str) -> list[World]:
        return self.eval_worlds if phase == "evaluation" and self.eval_worlds else [self.world, *self.more_worlds]

    def games(self, phase: str) -> Iterator[Game]:
        """Return an endless iterator that gives a game for each episode."""
        if self.environment:
            return cycle([self.environment.make()])
        return cycle([TreasureHuntGame(world, stochastic=self.stochastic) for world in self.worlds(phase)])

    def world_id(self) -> WorldId:
        if self.environment:
            return WorldId(name=self.environment.name, sha256=digest(self.environment.plain()), stochastic=True)
        # Without the defaults, so that a key added to worlds later leaves this hash as it is.
        rules = [[_rules(world) for world in self.worlds(phase)] for phase in ("training", "evaluation")]
        if others := len(self.more_worlds) + len(self.eval_worlds):
            name = f"{self.world.name} and {others} more"
            return WorldId(name=name, sha256=digest(rules), stochastic=self.stochastic)
        return WorldId(name=self.world.name, sha256=digest(rules[0][0]), stochastic=self.stochastic)

    def shortest_win(self) -> int | None:
        """Return the length of the shortest win, or None if it is unknown or the arm does not play just one world."""
        return None if self.environment or self.more_worlds or self.eval_worlds else shortest_length(self.world)

    def evaluation_is_one_episode(self) -> bool:
        is_one_game = not (self.stochastic or self.environment) and len(self.worlds("evaluation")) == 1
        return is_one_game and self.eval_episodes > 1 and not self.requirements().calls_a_model

    def figures(self, training: Sequence[EpisodeTotals], evaluation: Sequence[EpisodeTotals]) -> dict[str, Any]:
        width, shortest = part_width(len(training)), self.shortest_win()
        won = [episode.steps - shortest for episode in evaluation or training if episode.victory and shortest]
        return {
            "world": self.world_id(),
            "training": PhaseSummary.of(training),
            "evaluation": PhaseSummary.of(evaluation),
            "evaluation_is_one_episode": self.evaluation_is_one_episode(),
            "first_victory": milestone(training, 1, of_last=1),
            "mastery": milestone(training, 90, of_last=100),
            "shortest_win": shortest,
            "moves_over_shortest": stats.mean(won),
            "trend": [PhaseSummary.of(training[start : start + width]) for start in range(0, len(training), width)],
        }

    def most_steps(self) -> int:
        longest = max(world.max_moves for world in (self.world, *self.more_worlds, *self.eval_worlds))
        return (self.episodes + self.eval_episodes) * (self.environment.max_steps if self.environment else longest)

    def episode_counts(self, result: Result) -> list[tuple[str, int, int]]:
        assert isinstance(result, EpisodeResult)
        training, evaluation = result.training.episodes, result.evaluation.episodes
        return [("training", training, self.episodes), ("evaluation", evaluation, self.eval_episodes)]


def _rules(world: World) -> dict[str, Any]:
    return world.model_dump(mode="json", exclude_defaults=True)


class UnseenWorlds(ArmGate[EpisodeArm, EpisodeResult]):
    """No arm is evaluated in a world that it trained in, under whatever name."""

    judges = EpisodeArm
    speaks_of_all = True
    name: Literal["unseen_worlds"] = "unseen_worlds"

    def foresee(self, arms: Mapping[str, EpisodeArm]) -> str | None:
        for name, arm in arms.items():
            known = [_rules(world) | {"name": ""} for world in arm.worlds("training") if arm.episodes]
            if seen := [world for world in arm.worlds("evaluation") if _rules(world) | {"name": ""} in known]:
                return f"{name} trains in {seen[0].name}, and is evaluated there"
        return None

    def judge(self, arms: Mapping[str, EpisodeArm], results: Mapping[str, EpisodeResult]) -> Verdict:
        breach = self.foresee(arms)
        return self.verdict(breach is None, breach or "no arm is evaluated in a world that it trained in")


class SameWorld(ArmGate[EpisodeArm, EpisodeResult]):
    """All arms played the same world, in the same mode."""

    judges = EpisodeArm
    needs = 2
    speaks_of_all = True
    name: Literal["same_world"] = "same_world"

    def foresee(self, arms: Mapping[str, EpisodeArm]) -> str | None:
        return _world_mismatch({name: arm.world_id() for name, arm in arms.items()})

    def judge(self, arms: Mapping[str, EpisodeArm], results: Mapping[str, EpisodeResult]) -> Verdict:
        worlds = {name: result.world for name, result in results.items()}
        odd = _world_mismatch(worlds)
        return self.verdict(odd is None, odd or f"every arm in {next(iter(worlds.values()))}")


def _world_mismatch(worlds: Mapping[str, WorldId]) -> str | None:
    (first, world), *others = worlds.items()
    return next((f"{first} is in {world}, but {name} in {odd}" for name, odd in others if odd != world), None)
