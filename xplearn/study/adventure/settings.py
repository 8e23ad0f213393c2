from typing import Self

from pydantic import Field, field_validator, model_validator

from xplearn.agents.jitrl.agent import JitrlSettings
from xplearn.agents.jitrl.episodes import RememberedEpisode
from xplearn.campaign.seeds import Seeds
from xplearn.core.data import Data, digest
from xplearn.core.files import beside_the_campaign
from xplearn.envs.adventure.identity import GameId


class AdventureInputs(Data):
    game: GameId
    through_mcp: bool
    memory: list[RememberedEpisode]
    """Each seed starts from these remembered episodes."""
    saves_memory: bool
    """If true, episodes are saved to the file that `--memory` names. A run never holds its path."""

    @property
    def is_recorded(self) -> bool:
        """Return whether the game's replies are recorded. A local treasure hunt is replayed from the manifest."""
        return self.game.world is None or self.through_mcp

    @model_validator(mode="after")
    def _has_a_score_for_each_step(self) -> Self:
        for episode in self.memory:
            if episode.scores is not None and len(episode.scores) != len(episode.steps):
                raise ValueError(f"the memory's episode {episode.source} should have one score for each of its steps")
        return self


def memory_key(game: GameId) -> str:
    """Return the game's key in a saved memory. Two worlds or releases with one name get different keys."""
    return f"{game.name} {digest(game.model_dump(mode='json', exclude_defaults=True))[:12]}"


class AdventureSettings(JitrlSettings):
    game: str = Field(default="treasure-hunt", max_length=1000)
    episodes: int = Field(default=50, ge=1, le=1_000_000)
    max_steps: int = Field(default=60, ge=1, le=1000)
    seeds: Seeds | None = None
    """Each seed has its own memory, and seeds its emulator in every episode. The default is the campaign's one seed."""
    inputs: AdventureInputs | None = None

    _beside = field_validator("game")(beside_the_campaign)

    @property
    def given(self) -> AdventureInputs:
        assert self.inputs is not None, "a definition holds only prepared arms"
        return self.inputs

    @property
    def is_pure(self) -> bool:
        """Return whether the arm's episodes follow from the manifest alone."""
        return not (self.asks_a_model or self.searches or self.given.is_recorded or self.given.saves_memory)
