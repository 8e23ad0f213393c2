"""Serving the games over MCP, with one game for each client."""

import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from time import monotonic
from typing import Any

from xplearn.core.data import brief
from xplearn.core.errors import BadInput, Stopped
from xplearn.core.extras import needs
from xplearn.core.version import __version__
from xplearn.envs.adventure.catalog import TREASURE_HUNT, identify, open_game
from xplearn.envs.adventure.identity import Found
from xplearn.envs.adventure.protocol import Adventure, GameFault, State, act, check_seed
from xplearn.envs.adventure.remote import FAULT

with needs("mcp"):
    import anyio
    from fastmcp import Context, FastMCP
    from fastmcp.exceptions import ToolError
    from fastmcp.server.middleware import CallNext, Middleware, MiddlewareContext
    from mcp import MCPError
    from mcp.types import METHOD_NOT_FOUND
    from mcp_types.version import MODERN_PROTOCOL_VERSIONS

MAX_GAMES = 16
IDLE_SECONDS = 3600.0


class _Session:
    """One client's game. It outlives a game that is closed for idleness, so that the client can be told."""

    def __init__(self) -> None:
        self.lock = threading.Lock()  # tools run on worker threads
        self.name = TREASURE_HUNT
        self.game: Adventure | None = None
        self.has_begun = False
        self.used = monotonic()


class _SessionPool:
    """The sessions of all clients, with a limit on the games that are open."""

    def __init__(self, games: Mapping[str, Found]) -> None:
        self.games = {TREASURE_HUNT: identify(TREASURE_HUNT), **games}
        self.sessions: dict[object, _Session] = {}
        self._slots = threading.BoundedSemaphore(MAX_GAMES)

    @contextmanager
    def session(self, context: Context) -> Iterator[_Session]:
        session = self.sessions.setdefault(_client(context), _Session())
        with session.lock:
            self._close_idle_games()
            try:
                yield session
            except GameFault as fault:
                raise ToolError(f"{FAULT}{fault}") from None
            except (BadInput, Stopped) as error:
                raise ToolError(str(error)) from None
            finally:
                session.used = monotonic()

    def game(self, session: _Session) -> Adventure:
        if session.game is None and session.has_begun:
            raise BadInput("your game was closed after lying idle; call reset_game")
        return session.game or self.open(session, session.name)

    def open(self, session: _Session, name: str) -> Adventure:
        if name not in self.games:
            raise BadInput(f"no game {brief(name)} on this server; it has {', '.join(self.games)}")
        if session.game and name == session.name:
            return session.game
        if session.game is None and not self._slots.acquire(blocking=False):
            raise BadInput(f"the server is full, with {MAX_GAMES} games open; try again when a client has left")
        try:
            game = open_game(self.games[name])
        except BaseException:
            if session.game is None:
                self._slots.release()
            raise
        if session.game:
            session.game.close()
        session.game, session.name, session.has_begun = game, name, True
        return game

    def leave(self, client: object) -> None:
        if session := self.sessions.pop(client, None):
            with session.lock:
                self._close(session)

    def _close_idle_games(self) -> None:
        for session in list(self.sessions.values()):
            if session.lock.acquire(blocking=False):
                if monotonic() - session.used > IDLE_SECONDS:
                    self._close(session)
                session.lock.release()

    def _close(self, session: _Session) -> None:
        if session.game:
            session.game.close()
            session.game = None
            self._slots.release()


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

    def __init__(self, pool: _SessionPool) -> None:
        self._pool = pool

    async def on_discover(self, context: MiddlewareContext[Any], call_next: CallNext[Any, Any]) -> Any:
        if context.fastmcp_context and _is_http(context.fastmcp_context):
            raise MCPError(METHOD_NOT_FOUND, "a game needs a session: use the initialize handshake")
        return await call_next(context)

    async def on_call_tool(self, context: MiddlewareContext[Any], call_next: CallNext[Any, Any]) -> Any:
        caller = context.fastmcp_context
        if caller and _has_session(caller) and (client := _client(caller)) not in self._pool.sessions:
            # FastMCP has no public hook for the end of a session.
            on_exit = caller.session._connection.exit_stack
            on_exit.push_async_callback(anyio.to_thread.run_sync, self._pool.leave, client)
        return await call_next(context)


def build_server(games: Mapping[str, Found]) -> FastMCP:
    """Return a server for these named games, and for the book's treasure hunt, on which every client starts."""
    pool = _SessionPool(games)
    server = FastMCP(
        "xplearn",
        version=__version__,
        instructions=f"Text adventures: {', '.join(pool.games)}. Call reset_game to see the start, then play_action.",
        middleware=[_SessionMiddleware(pool)],
    )

    @server.tool
    def play_action(action: str | None, context: Context) -> State:
        """Play one command, such as "go north", and get the game's state. A null action only spends a move."""
        with pool.session(context) as session:
            game = pool.game(session)
            act(game, action)
            return game.state()

    @server.tool(description=f"Start a game, by default the current one again. Games: {', '.join(pool.games)}.")
    def reset_game(context: Context, game: str | None = None, seed: int | None = None) -> State:
        with pool.session(context) as session:
            check_seed(seed)
            opened = pool.open(session, game or session.name)
            opened.reset(seed)
            return opened.state()

    @server.tool(annotations={"readOnlyHint": True})
    def get_valid_actions(context: Context) -> list[str]:
        """The commands that do something now. None are left once the game is over."""
        with pool.session(context) as session:
            return pool.game(session).get_available_actions()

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
