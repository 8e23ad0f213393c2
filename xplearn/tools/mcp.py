import base64
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from xplearn.core.errors import BadInput, Unavailable
from xplearn.core.mcp_client import McpConnection, McpFailure, McpLost
from xplearn.tools.failure import MaybeTransient, ToolError
from xplearn.tools.images import image_url

if TYPE_CHECKING:
    from mcp.types import Tool

RESTARTED = "[The session with this server had to be started again, so what earlier calls left in it may be gone.]"


@dataclass(frozen=True)
class McpOutput:
    text: str
    image: str | None  # a data URL


class McpSession:
    """A session lists and calls one server's tools. A call connects if need be, so a lost server is started again."""

    def __init__(self, server: str, *, seconds: float) -> None:
        self._connection = McpConnection(server, seconds=seconds)
        self._is_open = self._has_answered = self._lost_state = False

    def __enter__(self) -> Self:
        self._connection.__enter__()
        self._is_open = True
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def close(self) -> None:
        self._is_open = False
        self._connection.__exit__()

    def tools(self) -> "list[Tool]":
        try:
            return self._connection.list_tools()
        except McpFailure as error:
            raise BadInput(f"the MCP server did not list its tools: {' '.join(str(error).split())[:200]}") from None

    def call(self, name: str, arguments: dict[str, Any]) -> McpOutput:
        try:
            if not self._is_open:
                self.__enter__()
        except BadInput as error:  # the same server worked when the run began
            raise Unavailable(str(error)) from None
        texts = [RESTARTED] if self._lost_state else []
        try:
            result = self._connection.call_tool(name, arguments)
        except McpLost as error:  # this very call may be what kills the server
            self.close()
            self._lost_state = self._has_answered
            raise MaybeTransient(str(error)) from None
        except McpFailure as error:
            self._lost_state = False
            raise ToolError("\n".join([*texts, _without_paths(str(error))])) from None
        self._has_answered, self._lost_state = True, False
        image = None
        for block in result.content:
            if block.type == "text":
                texts.append(block.text)
            elif block.type == "resource" and hasattr(block.resource, "text"):
                texts.append(block.resource.text)
            elif block.type == "resource_link":
                texts.append(f"[a link to {block.uri}]")
            elif block.type == "image" and image:
                texts.append("[left out: a further image]")
            elif block.type == "image":
                try:
                    image = image_url(base64.b64decode(block.data))
                except (ToolError, ValueError):  # the tool has acted, so the call must not look as if it failed
                    texts.append("[left out: an image that cannot be read]")
            else:
                texts.append(f"[left out: {block.type}]")
        if not result.content and result.structured_content is not None:
            texts.append(json.dumps(result.structured_content, ensure_ascii=False))
        return McpOutput("\n".join(texts), image)


def _without_paths(text: str) -> str:
    names = {str(Path.cwd()): ".", os.path.expanduser("~"): "~"}  # noqa: PTH111 (Path.home can raise)
    for path in sorted(names.keys() - {"/"}, key=len, reverse=True):
        text = text.replace(path, names[path])
    return text
