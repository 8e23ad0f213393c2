"""Any game as a text adventure, for an agent that wants whole states."""

from xplearn.envs.adventure.protocol import GameOfStates, State
from xplearn.envs.protocol import Game, Step, act


class DescribedGame(GameOfStates):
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
        game, (feedback, reward, done) = self._game, step
        self.truncated = getattr(game, "truncated", False)
        self._state = State(
            observation=str(feedback),
            description=str(game.get_state_description()),
            inventory="",
            actions=[] if done else list(game.get_available_actions()),
            reward=float(reward),
            score=float(game.score),
            max_score=None,
            moves=int(game.moves),
            done=bool(done),
            victory=bool(game.victory),
        )
        return self._arrive_at(self._state)
