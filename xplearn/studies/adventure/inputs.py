"""A study of a text adventure copies in which game it plays."""

from xplearn.core.data import Data, digest
from xplearn.envs.adventure.identity import GameId


class AdventureInputs(Data):
    game: GameId
    through_mcp: bool

    @property
    def is_recorded(self) -> bool:
        """Return whether the game's replies are recorded. A local treasure hunt is replayed from the manifest."""
        return self.game.world is None or self.through_mcp

    @property
    def memory_key(self) -> str:
        """Return the game's key in a saved memory. Two worlds or releases with one name get different keys."""
        return f"{self.game.name} {digest(self.game.model_dump(mode='json', exclude_defaults=True))[:12]}"
