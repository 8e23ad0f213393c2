"""An MCP server is used through a synchronous connection, which several threads may share."""

import logging
import shlex
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar
from urllib.parse import urlsplit

from xplearn.core.errors import BadInput, Unavailable
from xplearn.core.extras import needs

if TYPE_CHECKING:
    from fastmcp import Client
    from fastmcp.client.client import CallToolResult
    from mcp.types import Tool

T = TypeVar("T")

START_SECONDS = 60.0  # the shortest start-up timeout: `npx` and `uvx` download a server before they start it
ALIVE_SECONDS = 10.0  # the time that a server gets to list its tools after a call has failed
EVENT_LIMIT = 32 << 20  # the client's default of 1 MB is too small for a screenshot


class McpFailure(Exception):
    """The tool reported an error, or did not answer in time."""


class McpLost(McpFailure):
    """The server is gone or cannot be reached, so this connection is of no more use."""


class McpConnection:
    """The `server` of a connection is an http(s) URL, or a command line that speaks MCP on stdio.

    Entering the context raises BadInput if the server cannot be used.
    """

    def __init__(self, server: str, *, seconds: float) -> None:
        self._server = server.strip()
        self._seconds = seconds
        self._stack = ExitStack()
        self._overloaded = False

    def __enter__(self) -> Self:
        with needs("mcp"):
            import fastmcp  # noqa: F401 (first, so that it is the one named as missing)
            from anyio.from_thread import start_blocking_portal
        for name in ("mcp", "fastmcp"):  # they log tracebacks to the terminal, of failures that they also raise
            logging.getLogger(name).handlers = [logging.NullHandler()]
        with ExitStack() as stack:
            try:
                stderr = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="xplearn-mcp-"))) / "stderr"
            except OSError as error:
                raise Unavailable(f"cannot make a temporary folder for the MCP server: {error.strerror}") from None
            self._portal = stack.enter_context(start_blocking_portal())
            try:
                self._client = self._make_client(stderr)
                stack.enter_context(self._portal.wrap_async_context_manager(self._client))
            except Exception as error:
                logged = stderr.read_text(errors="replace").strip().splitlines() if stderr.exists() else []
                reason = _reason(error) + (f"; its last line of output: {logged[-1][:200]}" if logged else "")
                raise BadInput(f"cannot use the MCP server {self._label()!r}: {reason}") from None
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *raised: object) -> None:
        with suppress(Exception):  # closing also fails if the server died, and that must not hide the run's outcome
            self._stack.close()

    def list_tools(self) -> "list[Tool]":
        """Return the server's tools, or raise McpFailure."""
        return self._wait(self._client.list_tools)

    def call_tool(self, name: str, arguments: dict[str, Any]) -> "CallToolResult":
        """Return the tool's result, or raise McpFailure with the tool's own message if it gave one."""
        return self._wait(lambda: self._client.call_tool(name, arguments))

    def _wait(self, request: Callable[[], Awaitable[T]]) -> T:
        from fastmcp.exceptions import ToolError

        try:
            return self._within(self._seconds, request)
        except Exception as error:
            if not isinstance(error, ToolError) and self._is_lost(error):
                raise McpLost("the connection to the MCP server is lost") from None
            if isinstance(error, TimeoutError):
                raise McpFailure(f"the MCP server gave no answer within {self._seconds:g} s") from None
            raise McpFailure(str(error) or type(error).__name__) from None

    def _within(self, seconds: float, request: Callable[[], Awaitable[T]]) -> T:
        import anyio

        async def bounded() -> T:
            with anyio.fail_after(seconds):
                return await request()

        return self._portal.call(bounded)

    def _is_lost(self, error: Exception) -> bool:
        """Return whether the connection failed, and not only this request. In doubt, another request decides."""
        import anyio
        import httpx2
        from mcp.types import CONNECTION_CLOSED

        broken = (anyio.ClosedResourceError, anyio.BrokenResourceError, httpx2.TransportError)
        closed = getattr(error, "code", None) == CONNECTION_CLOSED and "closed" in str(error).lower()
        if closed or isinstance(error, broken) or self._overloaded or not self._client.is_connected():
            return True
        try:
            # the client's own list may be cached
            self._within(ALIVE_SECONDS, lambda: self._client.session.list_tools())
        except Exception:
            return True
        return False

    def _make_client(self, stderr: Path) -> "Client[Any]":
        from fastmcp import Client
        from fastmcp.client.transports import ClientTransport, SSETransport, StdioTransport, StreamableHttpTransport

        transport: ClientTransport
        if not self._is_url():
            words = shlex.split(self._server)
            if not words:
                raise ValueError("give a command line or an http(s) URL")
            # The SDK starts it in a session of its own, with only HOME, LOGNAME, PATH, SHELL, TERM and USER.
            transport = StdioTransport(words[0], words[1:], keep_alive=False, log_file=stderr)
        elif urlsplit(self._server).path.rstrip("/").endswith("/sse"):
            transport = SSETransport(self._server, httpx_client_factory=self._http)
        else:
            transport = StreamableHttpTransport(
                self._server, httpx_client_factory=self._http, max_sse_event_size=EVENT_LIMIT
            )
        return Client(transport, init_timeout=max(self._seconds, START_SECONDS))

    def _http(self, *unused: Any, **options: Any) -> Any:
        import httpx2

        # A proxy could read plain HTTP, and cannot reach this machine's own servers. Time is bounded per call.
        options |= {"trust_env": self._server.lower().startswith("https:"), "timeout": httpx2.Timeout(None, connect=10)}

        async def note_status(response: httpx2.Response) -> None:  # the SDK's error does not give the status
            if response.request.method == "POST":
                self._overloaded = response.status_code in (429, 502, 503, 504)

        return httpx2.AsyncClient(**options, event_hooks={"response": [note_status]})

    def _is_url(self) -> bool:
        return self._server.lower().startswith(("http://", "https://"))

    def _label(self) -> str:
        """Return a name for the server that leaves out the parts of its URL or command line that may hold a key."""
        if self._is_url():
            return self._server.split("/")[2].partition("?")[0].rpartition("@")[2]
        return self._server.partition(" ")[0]


def _reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    lines = str(error).removeprefix("Client failed to connect: ").strip().splitlines()
    return lines[0][:200] if lines else type(error).__name__
