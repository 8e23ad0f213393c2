from xplearn.envs.adventure.protocol import GameOfStates, State, state_after
from xplearn.envs.protocol import Game, Step, act


class DescribedGame(GameOfStates):
    """Any game can be played as a text adventure, by an agent that wants whole states."""

    def __init__(self, game: Game) -> None:
        self._game = game

    def reset(self, seed: int | None = None) -> str:
        return self._after(Step(self._game.reset(seed), 0.0, False)).feedback

    def execute_action(self, action: str | None) -> Step:
        return self._after(act(self._game, action))

    def get_observation(self) -> str:
        return self._game.get_observation()

    def get_available_actions(self) -> list[str]:
        return self._game.get_available_actions()

    def state(self) -> State:
        return self._state

    def close(self) -> None:
        """Do nothing, since a `Game` has nothing to close."""

    def _after(self, step: Step) -> Step:
        self.truncated = getattr(self._game, "truncated", False)
        self._state = state_after(step, self._game, str(self._game.get_state_description()))
        return self._arrive_at(self._state)
