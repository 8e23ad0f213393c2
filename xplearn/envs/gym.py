"""Importing this module registers the treasure hunt with Gymnasium, as `xplearn/TreasureHunt-v0`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from xplearn.core.extras import needs
from xplearn.envs.treasure_hunt.game import TreasureHuntGame
from xplearn.envs.treasure_hunt.world import World

with needs("gym"):
    import gymnasium
    from gymnasium import spaces

Features = NDArray[np.int64]


class TreasureHuntEnv(gymnasium.Env[Features, np.int64]):
    """An action is an index into `commands`; `info["action_mask"]` marks those that the game lists.

    An observation holds the room; for each item 0, or 1 if it lies here, or 2 if it is held; for each direction
    whether it is locked; whether a guard stands here; and each effect. Running out of moves is a truncation.
    """

    metadata = {"render_modes": ["ansi"], "render_fps": 1}  # noqa: RUF012 (Gymnasium's own declaration)

    def __init__(self, world: World | str = "book", stochastic: bool = False, render_mode: str | None = None) -> None:
        self.game = TreasureHuntGame(world, stochastic=stochastic)
        self.render_mode = render_mode
        rooms, items = self.game.world.rooms, self.game.world.items
        self._rooms = [room.name for room in rooms]
        self._items = [item.name for item in items]
        self._directions = list(dict.fromkeys(way.direction for room in rooms for way in room.exits))
        self._effects = list(dict.fromkeys(item.effect for item in items if item.effect))
        self.commands = [
            *(f"go {direction}" for direction in self._directions),
            *(f"{verb} {name}" for verb in ("take", "use", "drop") for name in self._items),
            *(f"attack with {item.name}" for item in items if item.kind == "weapon"),
            *("look around", "check inventory", "try crafting"),
        ]
        self.action_space = spaces.Discrete(len(self.commands))
        flags = len(self._directions) + 1 + len(self._effects)
        self.observation_space = spaces.MultiDiscrete([len(rooms), *[3] * len(items), *[2] * flags])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Features, dict[str, Any]]:
        super().reset(seed=seed)
        return self._seen(self.game.reset(seed=int(self.np_random.integers(2**63))))

    def step(self, action: np.int64) -> tuple[Features, float, bool, bool, dict[str, Any]]:
        feedback, reward, done = self.game.execute_action(self.commands[action])
        observation, info = self._seen(feedback)
        return observation, reward, self.game.victory, done and not self.game.victory, info

    def render(self) -> Any:
        return self.game.get_state_description() if self.render_mode else None

    def _seen(self, feedback: str) -> tuple[Features, dict[str, Any]]:
        game, listed = self.game, set(self.game.get_available_actions())
        now, locked = game.snapshot(), {way.direction for way in game.room.exits if game.is_locked(way)}
        observation = [
            self._rooms.index(now.room),
            *(2 if name in now.inventory else f"take {name}" in listed for name in self._items),
            *(direction in locked for direction in self._directions),
            game.room.guard is not None and now.room not in now.beaten,
            *(effect in dict(now.effects) for effect in self._effects),
        ]
        mask = np.array([command in listed for command in self.commands], dtype=np.int8)
        return np.array(observation, dtype=np.int64), {"action_mask": mask, "feedback": feedback}


gymnasium.register("xplearn/TreasureHunt-v0", entry_point=f"{__name__}:TreasureHuntEnv")
