"""A sweep can tune the JitRL memory alone, so that it is compared fairly with a tuned Q-learner."""

import time
from itertools import islice
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from xplearn import stats
from xplearn.agents.agent import play
from xplearn.agents.jitrl.agent import JitrlAgent, JitrlSettings, describe_agent
from xplearn.campaign.arm import Arm, Preparation, Requirements
from xplearn.campaign.episodes import EpisodeTotals
from xplearn.campaign.outline import Outline, game_subject
from xplearn.core.data import Data
from xplearn.core.errors import BadInput
from xplearn.core.files import beside_the_campaign
from xplearn.envs.adventure.catalog import identify, open_game
from xplearn.envs.adventure.identity import Found, GameId
from xplearn.envs.treasure_hunt.world import World

ONLY_THESE_ARE_TUNED = (
    'tune: only the Q-learner is tuned, or JitRL as the memory alone: priors = "flat", rewards = "game" and exact'
    " matches, in a treasure hunt"
)


class WorldInputs(Data):
    game: GameId
    through_mcp: Literal[False] = False
    memory: list[None] = Field(default=[], max_length=0)
    saves_memory: Literal[False] = False


class MemoryAloneArm(Arm, JitrlSettings):
    """This arm exists only inside a sweep that tunes it. To play without tuning, use a study."""

    kind: Literal["jitrl"] = "jitrl"
    protocol: int = 2
    game: str = Field(default="treasure-hunt", max_length=1000)
    episodes: int = Field(default=50, ge=1, le=1_000_000)
    max_steps: int = Field(default=60, ge=1, le=1000)
    seeds: None = None
    against: None = None
    inputs: WorldInputs | None = None

    _beside = field_validator("game")(beside_the_campaign)

    @model_validator(mode="after")
    def _plays_alone(self) -> Self:
        if self.asks_a_model or self.searches or not self.memory:
            raise ValueError(ONLY_THESE_ARE_TUNED)
        return self

    @property
    def world(self) -> World:
        assert self.inputs and self.inputs.game.world, "a definition holds only prepared arms"
        return self.inputs.game.world

    def requirements(self) -> Requirements:
        return Requirements(lacks_inputs=self.inputs is None, most_steps=self.most_steps())

    def most_steps(self) -> int:
        return self.episodes * self.max_steps

    def prepare(self, preparation: Preparation) -> Self:
        game = identify(self.game).id
        if game.world is None:
            raise BadInput(ONLY_THESE_ARE_TUNED)
        return self.model_copy(update={"inputs": WorldInputs(game=game), "game": game.name})  # a run holds no path

    def outline(self) -> Outline:
        return Outline(agent=describe_agent(self), subjects=[game_subject(self.world.name)])

    def play_seed(self, seed: int) -> tuple[list[EpisodeTotals], float]:
        """Return the episodes of one seed, and the seconds that they took."""
        assert self.inputs is not None
        started = time.perf_counter()
        game = open_game(Found(self.inputs.game))
        agent = JitrlAgent(self, seed)
        episodes = []
        for _ in range(self.episodes):
            game.reset(seed)
            moves = sum(1 for _ in islice(play(game, agent), self.max_steps))
            agent.learn()
            episodes.append(EpisodeTotals(bool(game.victory), stats.rounded(float(game.score)), moves))
        return episodes, round(time.perf_counter() - started, 4)
