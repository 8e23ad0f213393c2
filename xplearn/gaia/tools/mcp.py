"""The tools of an MCP server, in the solver's terms."""

import base64
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from xplearn.errors import BadInput, Stopped
from xplearn.gaia.tools.failure import ToolError
from xplearn.gaia.tools.images import image_url
from xplearn.mcp_client import McpConnection, McpFailure, McpLost


@dataclass(frozen=True)
class McpTool:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class McpOutput:
    text: str
    image: str | None  # a data URL


class McpSession:
    def __init__(self, server: str, *, seconds: float) -> None:
        self._connection = McpConnection(server, seconds=seconds)

    def __enter__(self) -> Self:
        self._connection.__enter__()
        return self

    def __exit__(self, *raised: object) -> None:
        self._connection.__exit__(*raised)

    def tools(self) -> list[McpTool]:
        try:
            listed = self._connection.list_tools()
        except McpFailure as error:
            raise BadInput(f"the MCP server did not list its tools: {' '.join(str(error).split())[:200]}") from None
        return [McpTool(tool.name, tool.description or "", tool.input_schema) for tool in listed]

    def call(self, name: str, arguments: dict[str, Any]) -> McpOutput:
        try:
            result = self._connection.call_tool(name, arguments)
        except McpLost as error:  # going on would score every later task without the tools that it was promised
            raise Stopped(str(error)) from None
        except McpFailure as error:
            raise ToolError(_without_paths(str(error))) from None
        texts, image = [], None
        for block in result.content:
            if block.type == "text":
                texts.append(block.text)
            elif block.type == "resource" and hasattr(block.resource, "text"):
                texts.append(block.resource.text)
            elif block.type == "resource_link":
                texts.append(f"[a link to {block.uri}]")
            elif block.type == "image":
                if image:
                    texts.append("[left out: a further image]")
                    continue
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
