"""What a campaign may say of a JitRL arm, and what a run adds to that."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from xplearn.campaign.seeds import Seeds
from xplearn.core.data import Data, digest
from xplearn.core.files import beside_the_campaign
from xplearn.envs.adventure.identity import GameId
from xplearn.methods.jitrl.agent import JitrlSettings
from xplearn.methods.jitrl.episodes import RememberedEpisode


class AdventureInputs(Data):
    game: GameId
    through_mcp: bool
    memory: list[RememberedEpisode]
    """What each seed starts from."""
    saves_memory: bool
    """To the file that `--memory` names. A run never holds its path."""

    @model_validator(mode="after")
    def _has_a_score_for_each_step(self) -> Self:
        for episode in self.memory:
            if episode.scores is not None and len(episode.scores) != len(episode.steps):
                raise ValueError(f"the memory's episode {episode.source} has not as many scores as steps")
        return self


def memory_key(game: GameId) -> str:
    """Two worlds or releases of one name are two games."""
    return f"{game.name} {digest(game.model_dump(mode='json', exclude_defaults=True))[:12]}"


class AdventureSettings(JitrlSettings):
    game: str = Field(default="treasure-hunt", max_length=1000)
    episodes: int = Field(default=50, ge=1, le=1_000_000)
    max_steps: int = Field(default=60, ge=1, le=1000)
    seeds: Seeds | None = None
    """Each has its own memory, and is its emulator's seed in every episode. By default the campaign's one seed."""
    inputs: AdventureInputs | None = None

    _beside = field_validator("game")(beside_the_campaign)

    @property
    def given(self) -> AdventureInputs:
        assert self.inputs is not None, "a definition holds only prepared arms"
        return self.inputs

    @property
    def asks_a_model(self) -> bool:
        return self.priors != "flat" or (self.memory and self.rewards == "model")

    @property
    def records_the_game(self) -> bool:
        """The treasure hunt's rules are in the manifest, so a replay plays it again."""
        return self.given.game.world is None or self.given.through_mcp

    @property
    def searches(self) -> bool:
        return self.memory and self.neighbours.match == "similar"

    @property
    def is_pure(self) -> bool:
        """Its episodes follow from the manifest alone."""
        return not (self.asks_a_model or self.searches or self.records_the_game or self.given.saves_memory)
