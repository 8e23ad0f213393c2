from contextlib import ExitStack
from typing import Any

from pydantic import ValidationError

from xplearn.core.errors import BadInput, Stopped, Unavailable
from xplearn.core.mcp_client import McpConnection, McpFailure
from xplearn.envs.adventure.child import WALL_TIME_FACTOR
from xplearn.envs.adventure.emulated import SEARCH_DEADLINE
from xplearn.envs.adventure.protocol import GameFault, GameOfStates, State, check_seed
from xplearn.envs.protocol import Step

FAULT = "Game fault, call reset_game: "  # how the server's error begins when a GameFault caused it


class RemoteGame(GameOfStates):
    """A game is played through `xplearn mcp`. `server` is a command line or a URL, and `game` a name that it serves.

    If either is wrong, opening raises BadInput. Later, a failure of the server raises Unavailable, unless it is a fault
    of the game.
    """

    def __init__(self, server: str, game: str) -> None:
        self._name = game
        with ExitStack() as stack:
            # Long enough for a server to see its emulator hang twice, so that this comes back as a fault.
            seconds = 2 * WALL_TIME_FACTOR * SEARCH_DEADLINE
            self._connection = stack.enter_context(McpConnection(server, seconds=seconds))
            try:
                self.reset()
            except Stopped as error:
                raise BadInput(str(error)) from None
            self._stack = stack.pop_all()

    def reset(self, seed: int | None = None) -> str:
        check_seed(seed)
        self._call("reset_game", game=self._name, seed=seed)
        return self.get_state_description()

    def execute_action(self, action: str | None) -> Step:
        self.state()  # raises after a fault
        # JSON cannot carry half a surrogate pair.
        return self._call("play_action", action=action and action.encode(errors="replace").decode())

    def state(self) -> State:
        if self._fault is not None:
            raise GameFault(self._fault)
        return self._state.model_copy(deep=True)

    def close(self) -> None:
        self._stack.close()
        self._end("the game is closed")

    def _call(self, tool: str, **arguments: Any) -> Step:
        try:
            self._state = State.model_validate(self._connection.call_tool(tool, arguments).structured_content)
        except McpFailure as failure:
            if not str(failure).startswith(FAULT):
                raise Unavailable(f"cannot play {self._name} through MCP: {failure}") from None
            self._end(str(failure).removeprefix(FAULT))
            raise GameFault(self._fault) from None
        except ValidationError:
            raise Stopped(f"the MCP server's tool {tool} returned no game state; it must be `xplearn mcp`") from None
        self._fault: str | None = None
        return self._arrive_at(self._state)

    def _end(self, reason: str) -> None:
        self._fault, self.done = reason, True
