"""Gymnasium's discrete environments, and those that a user's code adds, are adapted to the `Game` protocol."""

import warnings
from functools import partial
from typing import Annotated, Any, cast

from pydantic import BeforeValidator, Field

from xplearn.core import plugins
from xplearn.core.data import Data, brief
from xplearn.core.errors import BadInput
from xplearn.core.extras import needs
from xplearn.core.files import suggest
from xplearn.core.user_code import guarded
from xplearn.core.user_code.guard import Guard
from xplearn.envs.protocol import Game, Step

GYM = "gym:"


class NamedEnvironment(Data):
    # With a second colon, Gymnasium would import the module that a stranger's campaign names.
    name: str = Field(pattern=r"^(gym:)?[\w./-]{1,100}$")
    options: dict[str, bool | int | float | str | list[str]] = Field(default={}, max_length=50)
    max_steps: int = Field(default=200, ge=1, le=100_000)
    """An episode has at most this many steps. Gymnasium's own limit holds too, where it is lower."""

    def code(self) -> list[str]:
        return [] if self.name.startswith(GYM) else [f"environment {self.name}"]

    def make(self) -> Game:
        if self.name.startswith(GYM):
            return GymGame(self._from_gymnasium(self.name.removeprefix(GYM)), self)
        plugin = plugins.find(self.code()[0])

        def make() -> Any:
            made = plugin.function(**self.options)
            return GymGame(made, self) if hasattr(made, "action_space") else made

        guard = plugin.new_guard()
        return cast(Game, _GuardedGame(guarded(guard, make), guard))

    def _from_gymnasium(self, name: str) -> Any:
        with needs("gym"):
            import gymnasium

            import xplearn.envs.gym  # noqa: F401 (it registers ours)
        if name not in gymnasium.registry:
            raise BadInput(f"Gymnasium has no environment {brief(name)}{suggest(name, list(gymnasium.registry))}")
        if reserved := {"render_mode", "world"}.intersection(self.options):
            raise BadInput(f"{self.name}: remove the option {min(reserved)}, since it could open a window or a file")
        options: dict[str, Any] = self.options
        try:
            with warnings.catch_warnings(action="ignore"):
                return gymnasium.make(name, disable_env_checker=True, **options)
        except Exception as error:
            reason = f"{type(error).__name__}: {str(error).partition(' was raised from')[0][:200]}"
            raise BadInput(f"{self.name} cannot be made with the options {brief(options)}: {reason}") from None


EnvironmentOrName = Annotated[
    NamedEnvironment,
    BeforeValidator(lambda given: {"name": given} if isinstance(given, str) else given, NamedEnvironment | str),
]


class _GuardedGame:
    """Each method and property of a user's game is run under the guard."""

    def __init__(self, game: object, guard: Guard) -> None:
        self._game = game
        self._guard = guard

    def __getattr__(self, name: str) -> Any:
        if name == "truncated":  # a game need not have it
            return self._guard.call(getattr, self._game, name, False)
        value = self._guard.call(getattr, self._game, name)
        if callable(value):
            value = vars(self)[name] = partial(self._guard.call, value)
        return value


class GymGame:
    """A Gymnasium environment is played as a `Game`. An episode is won if it terminates with a positive reward."""

    def __init__(self, env: Any, named: NamedEnvironment) -> None:
        from gymnasium import spaces

        seen, acting = env.observation_space, env.action_space
        parts = seen.spaces if isinstance(seen, spaces.Tuple) else [seen]
        countable = all(isinstance(part, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary) for part in parts)
        if not (countable and isinstance(acting, spaces.Discrete)):
            kinds = f"{type(seen).__name__} observations and {type(acting).__name__} actions"
            raise BadInput(f"{named.name} has {kinds}; xplearn needs both to be discrete")
        self._env = env
        self._limit = named.max_steps
        self._actions = [str(action) for action in range(int(acting.start), int(acting.start + acting.n))]
        self.reset(0)

    def reset(self, seed: int | None = None) -> str:
        self._observation, _ = self._env.reset(seed=seed)
        self.moves, self.score = 0, 0.0
        self.victory = self.done = self.truncated = False
        return self.get_state_description()

    def get_observation(self) -> str:
        seen = self._observation
        return " ".join(str(int(part)) for part in seen) if hasattr(seen, "__len__") else str(int(seen))

    def get_state_description(self) -> str:
        return f"Observation: {self.get_observation()}"

    def get_available_actions(self) -> list[str]:
        return self._actions

    def execute_action(self, action: str) -> Step:
        self._observation, reward, terminated, truncated, _ = self._env.step(int(action))
        return self._end_move(float(reward), bool(terminated), bool(truncated))

    def forfeit_move(self) -> Step:
        return self._end_move(0.0, False, False)

    def _end_move(self, reward: float, terminated: bool, truncated: bool) -> Step:
        self.moves, self.score = self.moves + 1, self.score + reward
        self.truncated = not terminated and (truncated or self.moves >= self._limit)
        self.victory, self.done = terminated and reward > 0, terminated or self.truncated
        return Step(self.get_state_description(), reward, self.done)
