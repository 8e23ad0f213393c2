from pathlib import Path

from xplearn.envs.treasure_hunt.naming import load_world
from xplearn.envs.treasure_hunt.rules import TreasureHunt
from xplearn.envs.treasure_hunt.world import World


class TreasureHuntGame(TreasureHunt):
    """The player must find the treasure before the moves run out. `world` is a shipped name, a path or a `World`."""

    def __init__(
        self, world: World | str | Path = "book", *, stochastic: bool = False, seed: int | None = None
    ) -> None:
        super().__init__(world if isinstance(world, World) else load_world(world), stochastic=stochastic, seed=seed)
