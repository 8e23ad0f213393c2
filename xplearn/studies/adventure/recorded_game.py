"""An adventure's states are recorded, so that a replay needs no emulator."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from pydantic import model_validator

from xplearn.campaign.arm import Context
from xplearn.core.data import Data
from xplearn.core.errors import BadInput, Stopped, Unavailable
from xplearn.core.events import Event
from xplearn.envs.adventure.protocol import Adventure, GameFault, GameOfStates, State
from xplearn.envs.protocol import Step, act


class RecordedTurn(Data):
    state: State | None = None
    fault: str | None = None

    @model_validator(mode="after")
    def _is_one_of_them(self) -> Self:
        if (self.state is None) == (self.fault is None):
            raise ValueError("should have either a state or a fault")
        return self


@dataclass(frozen=True)
class GameTurn(Event):
    """The game gave this turn after the episode's actions so far. An audit plays them again on its own copy."""

    seed: int | None
    actions: Sequence[str | None]
    turn: RecordedTurn


class RecordedGame(GameOfStates):
    """The real game is opened only for steps that are not yet recorded. Any move may raise GameFault."""

    def __init__(self, context: Context) -> None:
        self._game: Adventure | None = None
        self.context = context
        """The context may change between episodes."""
        self._seed: int | None = None
        self._actions: list[str | None] = []
        self._last: State | None = None
        self._is_in_step = False

    def reset(self, seed: int | None = None) -> str:
        self._seed, self._actions, self._last, self._is_in_step = seed, [], None, False
        self._turn()
        return self.get_state_description()

    def execute_action(self, action: str | None) -> Step:
        self._actions.append(action)
        return self._turn()

    def state(self) -> State:
        assert self._last is not None, "the game has been reset"
        return self._last

    def close(self) -> None:
        if self._game:
            self._game.close()
        self._game, self._is_in_step = None, False

    def _turn(self) -> Step:
        position = [self._seed, len(self._actions), self._actions[-1:]]
        turn = self.context.recorder.model(RecordedTurn, "game", position, self._attempt)
        self.context.emit(GameTurn(self.context.unit, self._seed, self._actions, turn))
        if turn.state is None:
            raise GameFault(turn.fault)
        self._last = turn.state
        return self._arrive_at(turn.state)

    def _attempt(self) -> RecordedTurn:
        try:
            return RecordedTurn(state=self._advance())
        except GameFault as fault:
            return RecordedTurn(fault=str(fault))
        except Unavailable:
            self.close()  # the recorder's next try opens the game anew, and plays the episode up to here
            raise
        except BadInput as error:  # an emulator was started again, and its story file is gone or changed
            raise Stopped(str(error)) from None

    def _advance(self) -> State:
        game = self._game = self._game or self.context.live.adventure.open_game()
        if not self._is_in_step:  # a new episode, or one that was recorded up to here by another process
            self._catch_up(game)
            self._is_in_step = True
        if self._actions:
            act(game, self._actions[-1])
        return game.state()

    def _catch_up(self, game: Adventure) -> None:
        if self._last is None:
            game.reset(self._seed)
            return
        with suppress(GameFault):  # these steps caused no fault when they were first played
            game.reset(self._seed)
            for action in self._actions[:-1]:
                act(game, action)
            if game.state() == self._last:
                return
        raise Stopped("the game does not come back to the recorded state; is it the same game and version?")
