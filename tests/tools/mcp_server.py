"""A small MCP server: on stdio, or with the argument `http` on a loopback port, which it prints."""

import asyncio
import io
import os
import socket
import sys

from fastmcp import Context, FastMCP
from fastmcp.utilities.types import Image

server = FastMCP("small")


@server.tool
async def add(a: int, b: int, context: Context) -> int:
    """Adds two numbers."""
    sys.stderr.write("noise on stderr\n")
    await context.warning("noise in the log")
    return a + b


@server.tool
def fail() -> str:
    raise ValueError(f"no such page in {os.path.expanduser('~')}/pages")  # noqa: PTH111


@server.tool
async def hang() -> None:
    await asyncio.sleep(600)


@server.tool
def screenshot() -> list:
    import PIL.Image

    content = io.BytesIO()
    PIL.Image.frombytes("L", (2000, 600), os.urandom(1_200_000)).save(content, "PNG")
    return ["the page", Image(data=content.getvalue(), format="png")]


@server.tool
def about() -> dict:
    return {"variables": sorted(os.environ), "pid": os.getpid(), "session": os.getsid(0)}


if __name__ == "__main__":
    if sys.argv[1:] == ["http"]:
        import uvicorn

        listener = socket.create_server(("127.0.0.1", 0))
        os.write(1, b"%d\n" % listener.getsockname()[1])
        uvicorn.Server(uvicorn.Config(server.http_app(), log_level="critical")).run([listener])
    else:
        server.run(show_banner=False)
