"""The MCP server offers the games as tools, and keeps one game for each client."""

import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from xplearn.core.data import brief
from xplearn.core.errors import BadInput, Stopped
from xplearn.core.extras import needs
from xplearn.core.version import __version__
from xplearn.envs.adventure.catalog import TREASURE_HUNT, identify
from xplearn.envs.adventure.identity import Found
from xplearn.envs.adventure.protocol import GameFault, State
from xplearn.envs.adventure.remote import FAULT
from xplearn.serve.seats import ResumableGame, Seats

with needs("mcp"):
    import anyio
    from fastmcp import Context, FastMCP
    from fastmcp.exceptions import ToolError
    from fastmcp.server.middleware import CallNext, Middleware, MiddlewareContext
    from mcp import MCPError
    from mcp.types import METHOD_NOT_FOUND
    from mcp_types.version import MODERN_PROTOCOL_VERSIONS

MAX_GAMES = 16


class _ClientGames:
    """The game of each client. A client that has not chosen one plays the treasure hunt."""

    def __init__(self, games: Mapping[str, Found]) -> None:
        self.offered = {TREASURE_HUNT: identify(TREASURE_HUNT), **games}
        self.games: dict[object, ResumableGame] = {}
        self._seats = Seats(MAX_GAMES)

    @contextmanager
    def game(self, context: Context) -> Iterator[ResumableGame]:
        try:
            yield self.games.setdefault(_client(context), ResumableGame(self.offered[TREASURE_HUNT], self._seats))
        except GameFault as fault:
            raise ToolError(f"{FAULT}{fault}") from None
        except (BadInput, Stopped) as error:
            raise ToolError(str(error)) from None

    def reset(self, context: Context, name: str | None, seed: int | None) -> State:
        with self.game(context) as current:
            if name and name not in self.offered:
                raise BadInput(f"no game {brief(name)} on this server; it has {', '.join(self.offered)}")
            if not name or self.offered[name] is current.found:
                return current.reset(seed)
            game = ResumableGame(self.offered[name], self._seats)
            state = game.reset(seed)  # a game that does not start leaves the client with the one that it had
            self.games[_client(context)] = game
            current.free_seat()
            return state

    def leave(self, client: object) -> None:
        if game := self.games.pop(client, None):
            game.free_seat()


def _client(context: Context) -> object:
    """Return the outbound channel, which identifies a client while it stays. `session_id` can change per request."""
    if _is_http(context) and not _has_session(context):
        raise ToolError("a game needs a session: connect with the initialize handshake, or over stdio")
    return context.session._connection.outbound


def _is_http(context: Context) -> bool:
    return context.transport == "streamable-http"


def _has_session(context: Context) -> bool:
    return context.session._connection.protocol_version not in MODERN_PROTOCOL_VERSIONS


class _SessionMiddleware(Middleware):
    """This middleware gives each client a session, and closes the client's game when the session ends.

    From its version 2026-07-28 on, MCP has no sessions, and nothing tells one HTTP client from another. A client whose
    `server/discover` is refused falls back to the handshake, which gives it a session.
    """

    def __init__(self, clients: _ClientGames) -> None:
        self._clients = clients

    async def on_discover(self, context: MiddlewareContext[Any], call_next: CallNext[Any, Any]) -> Any:
        if context.fastmcp_context and _is_http(context.fastmcp_context):
            raise MCPError(METHOD_NOT_FOUND, "a game needs a session: use the initialize handshake")
        return await call_next(context)

    async def on_call_tool(self, context: MiddlewareContext[Any], call_next: CallNext[Any, Any]) -> Any:
        caller = context.fastmcp_context
        if caller and _has_session(caller) and (client := _client(caller)) not in self._clients.games:
            # FastMCP has no public hook for the end of a session.
            on_exit = caller.session._connection.exit_stack
            on_exit.push_async_callback(anyio.to_thread.run_sync, self._clients.leave, client)
        return await call_next(context)


def build_server(games: Mapping[str, Found]) -> FastMCP:
    """Return a server for these named games, and for the book's treasure hunt, on which every client starts."""
    clients = _ClientGames(games)
    names = ", ".join(clients.offered)
    server = FastMCP(
        "xplearn",
        version=__version__,
        instructions=f"Text adventures: {names}. Call reset_game to see the start, then play_action.",
        middleware=[_SessionMiddleware(clients)],
    )

    @server.tool
    def play_action(action: str | None, context: Context) -> State:
        """Play one command, such as "go north", and get the game's state. A null action only spends a move."""
        with clients.game(context) as game:
            return game.play(action)

    @server.tool(description=f"Start a game, by default the current one again. Games: {names}.")
    def reset_game(context: Context, game: str | None = None, seed: int | None = None) -> State:
        return clients.reset(context, game, seed)

    @server.tool(annotations={"readOnlyHint": True})
    def get_valid_actions(context: Context) -> list[str]:
        """The commands that do something now. None are left once the game is over."""
        with clients.game(context) as game:
            return game.state().actions

    return server


def serve(games: Mapping[str, Found], port: int | None = None) -> None:
    """Serve on stdio, or with a port at http://127.0.0.1:PORT/mcp. With no banner, FastMCP checks for no updates."""
    server = build_server(games)
    if port is None:
        server.run("stdio", show_banner=False, log_level="warning")
        return
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise BadInput(f"cannot listen on port {port}: {error}; choose another with --port") from None
    with listener:
        server.run(
            "http",
            host="127.0.0.1",
            port=port,
            path="/mcp",
            sockets=[listener],
            host_origin_protection=True,
            stateless_http=False,
            show_banner=False,
            log_level="warning",
        )
