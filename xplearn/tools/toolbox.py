"""A toolbox runs the tools for one trial. It has MCP sessions of its own, so that no trial finds what another left."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xplearn.core.errors import BadInput, Stopped
from xplearn.providers.structured import json_object
from xplearn.tools import documents, search, specs, web
from xplearn.tools.failure import TRIES, MaybeTransient, ToolError
from xplearn.tools.mcp import McpSession
from xplearn.tools.quotes import QuoteFinder
from xplearn.tools.results import Passage, RecordedResult
from xplearn.tools.sandbox import Sandbox
from xplearn.tools.specs import Offered, ToolSet, ToolSettings, ToolTask, built_in

Shown = tuple[list[Passage], str | None]  # a result's passages, and its image if it has one


@dataclass(frozen=True)
class ToolPermissions:
    """The user allowed this command to use this sandbox, these servers and this access to the network."""

    sandbox: Sandbox | None
    searxng: str | None
    allow_private: bool
    mcp: Sequence[str]


class Toolbox:
    def __init__(
        self, task: ToolTask, file: Path | None, kit: ToolSet, settings: ToolSettings, permissions: ToolPermissions
    ) -> None:
        self._files = {task.attachment.name: file} if task.attachment and file else {}
        self._kind = task.attachment.kind if task.attachment else None
        self._finder = QuoteFinder(task.question)
        self._kit = kit
        self._settings = settings
        self._permissions = permissions
        self._texts: dict[str | None, str] = {}  # by URL, or None for the attachment
        self._sessions: dict[int, McpSession] = {}
        self._failures: Counter[tuple[str, str]] = Counter()  # by tool and arguments

    def close(self) -> None:
        for session in self._sessions.values():
            session.close()

    def attached_bytes(self) -> bytes:
        (path,) = self._files.values()
        try:
            return path.read_bytes()
        except OSError as error:
            raise Stopped(f"this machine could not read the attachment: {error.strerror}") from None

    def attached_image(self) -> str:
        (path,) = self._files.values()
        try:
            return documents.to_image_url(path)
        except (ToolError, BadInput) as error:  # it could be read when the run began
            raise Stopped(f"a task's image can no longer be read: {error}") from None

    def run(self, tool: Offered, written: str, transcript: str | None) -> RecordedResult:
        """Run the tool. An outside failure raises Unavailable, so that the recorder waits and calls this again."""
        started, failed = time.perf_counter(), False
        try:
            passages, image = self._attempt(tool, written, transcript)
        except ToolError as error:
            passages, image, failed = [Passage(text=self._cut(f"Error: {error}"))], None, True
        except BadInput as error:  # a missing package or server is no fault of the model's
            raise Stopped(str(error)) from None
        return RecordedResult(
            passages=passages, image=image, failed=failed, seconds=round(time.perf_counter() - started, 4)
        )

    def _attempt(self, tool: Offered, written: str, transcript: str | None) -> Shown:
        request = (tool.name, written)
        try:
            shown = self._dispatch(tool, _arguments(tool, written), transcript)
        except MaybeTransient as failure:
            self._failures[request] += 1
            if self._failures[request] < TRIES:
                raise
            del self._failures[request]
            if isinstance(failure, search.FewHits):
                return self._hits(failure.hits), None
            raise ToolError(failure.result) from None
        del self._failures[request]
        return shown

    def _dispatch(self, tool: Offered, arguments: dict[str, Any], transcript: str | None) -> Shown:
        if tool.server is not None:
            return self._mcp(tool.server, tool.named or tool.name, arguments)
        page = int(arguments.get("page", 1))
        if tool.name == specs.READ_FILE:
            return self._read_file(page, transcript)
        if tool.name == specs.PYTHON:
            return [Passage(text=self._python(arguments["code"]))], None
        if tool.name == specs.WEB_SEARCH:
            hits = search.search(arguments["query"], self._permissions.searxng, seconds=self._settings.seconds)
            return self._hits(hits), None
        return [self._read_page(arguments["url"], page)], None

    def _read_file(self, page: int, transcript: str | None) -> Shown:
        (path,) = self._files.values()
        if self._kind == "image":
            if not self._kit.images:
                raise ToolError("this is an image, and you cannot be shown images")
            return [Passage(text="The image follows.")], documents.to_image_url(path)
        if self._kind == "audio":
            if transcript is None:
                raise ToolError("this is audio, and it cannot be transcribed here")
            self._texts[None] = f"Transcript: {transcript}"
        elif None not in self._texts:
            self._texts[None] = documents.to_text(path, seconds=self._settings.seconds)
        return [Passage(text=self._page(self._texts[None], page))], None

    def _python(self, code: str) -> str:
        sandbox, limits = self._permissions.sandbox, self._settings
        if sandbox is None:
            raise ToolError("there is no sandbox to run Python in")
        ran = sandbox.run(
            code, self._files, seconds=limits.seconds, memory_mb=limits.memory_mb, output_chars=limits.output_chars
        )
        if not ran.ok:
            raise ToolError(ran.output.strip())
        return ran.output.strip() or "It printed nothing."

    def _hits(self, hits: list[search.SearchHit]) -> list[Passage]:
        passages = []
        for hit in hits:
            text = f"{hit.title}\n{hit.url}\n{hit.snippet}"
            passages.append(Passage(text=self._cut(text, len(hits)), source=hit.url, quote=self._finder.find(text)))
        return passages or [Passage(text="Nothing was found.")]

    def _read_page(self, url: str, page: int) -> Passage:
        if url not in self._texts:
            allow_private = self._permissions.allow_private
            self._texts[url] = web.read_page(url, seconds=self._settings.seconds, allow_private=allow_private)
        return Passage(text=self._page(self._texts[url], page), source=url, quote=self._finder.find(self._texts[url]))

    def _mcp(self, server: int, name: str, arguments: dict[str, Any]) -> Shown:
        if server not in self._sessions:
            self._sessions[server] = McpSession(self._permissions.mcp[server], seconds=self._settings.seconds)
        output = self._sessions[server].call(name, arguments)
        passage = Passage(text=self._cut(output.text) or "Done.", quote=self._finder.find(output.text))
        return [passage], output.image if self._kit.images else None

    def _page(self, text: str, number: int) -> str:
        size = self._settings.output_chars
        pages = max(math.ceil(len(text) / size), 1)
        if number > pages:
            raise ToolError(f"the last page is {pages}")
        part = text[(number - 1) * size : number * size].strip()
        return f"Page {number} of {pages}:\n{part}" if pages > 1 else part

    def _cut(self, text: str, shares: int = 1) -> str:
        limit = self._settings.output_chars // shares
        return text if len(text) <= limit + 100 else f"{text[:limit]} [cut]"  # the sandbox's own note may stay


def _arguments(tool: Offered, written: str) -> dict[str, Any]:
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match

    arguments = json_object(written)
    if arguments is None:
        raise ToolError("the arguments are not a JSON object")
    if tool.server is None:  # a server checks its own
        arguments = {key: value for key, value in arguments.items() if value is not None}
        if error := best_match(Draft202012Validator(built_in()[tool.name].parameters).iter_errors(arguments)):
            raise ToolError(f"bad arguments for {tool.signature}: {error.message[:200]}")
    return arguments
