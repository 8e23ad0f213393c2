"""The solver uses a task's tools through the recorder, so that a replay runs none of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from pydantic import Field

from xplearn.core.data import Data
from xplearn.providers.client import Client
from xplearn.providers.conversation import ToolResult
from xplearn.providers.exchange import Exchange
from xplearn.providers.reply import ToolCall
from xplearn.record.cassette import Seconds
from xplearn.record.recorder import Recorder
from xplearn.tools.quotes import QuoteFinder
from xplearn.tools.specs import READ_FILE, Offered, ToolSet, ToolSettings, ToolTask

WITHHELD = "[Withheld: this quotes the question, and may give away its answer. Work it out from other sources.]"
TRANSCRIPTION_LIMIT = 25 << 20


class Passage(Data):
    """A search's result has a passage for each hit, so that a hit can be withheld. Any other result has just one."""

    text: str
    source: str = ""
    quote: str | None = None
    """These words of the question stand somewhere in the source, perhaps on a page that was not asked for."""


class RecordedResult(Data):
    passages: list[Passage]
    image: str | None = Field(default=None, pattern=r"^data:image/(png|jpeg|gif|webp);base64,")
    failed: bool
    seconds: Seconds


class Quote(Data):
    tool: str
    source: str
    withheld: bool


@dataclass(frozen=True)
class ToolUse(ToolResult):
    image: str | None = None
    failed: bool = False


class ToolRunner(Protocol):
    """A runner runs the tools for real. It is opened only for a result that is not yet recorded."""

    def run(self, tool: Offered, written: str, transcript: str | None) -> RecordedResult: ...

    def attached_bytes(self) -> bytes: ...

    def attached_image(self) -> str: ...


class Tools:
    def __init__(
        self,
        task: ToolTask,
        kit: ToolSet,
        settings: ToolSettings,
        client: Client,
        recorder: Recorder,
        toolbox: Callable[[], ToolRunner],
        *,
        trusts_servers: bool = False,
    ) -> None:
        """With `trusts_servers`, an MCP server may quote the question, as one with the user's own documents will."""
        self._trusts_servers = trusts_servers
        self.offered: list[Offered] = [tool for tool in kit.tools if task.attachment or tool.name != READ_FILE]
        self.seconds = 0.0
        self.quotes: list[Quote] = []
        self._task = task
        self._kit = kit
        self._settings = settings
        self._client = client
        self._recorder = recorder
        self._toolbox = toolbox
        self._finder = QuoteFinder(task.question)
        self._transcription: Exchange | None = None

    def image(self) -> str | None:
        """Return the task's attachment as a data URL, if it is an image."""
        attachment = self._task.attachment
        if attachment is None or attachment.kind != "image":
            return None
        return str(self._recorder.value("image", attachment.sha256, lambda: self._toolbox().attached_image()))

    def use(self, call: ToolCall) -> ToolUse:
        tool = next((tool for tool in self.offered if tool.name == call.name), None)
        if tool is None:
            names = ", ".join(tool.name for tool in self.offered) or "none"
            return ToolUse(call, f"Error: there is no such tool. The tools are: {names}.", failed=True)
        transcript = None
        if tool.name == READ_FILE and (exchange := self._transcribe()):
            if exchange.reply is None:
                return ToolUse(call, f"Error: the audio could not be transcribed: {exchange.problem}", failed=True)
            transcript = exchange.reply.content
        result = self._recorder.model(
            RecordedResult,
            "tool",
            [call.name, call.arguments],
            lambda: self._toolbox().run(tool, call.arguments, transcript),
        )
        self.seconds += result.seconds
        texts, image = [], result.image
        is_doubted = tool.from_outside and not (self._trusts_servers and tool.server is not None)
        for passage in result.passages:
            quotes = is_doubted and bool(passage.quote or self._finder.find(passage.text))
            withheld = quotes and self._settings.withhold_quotes
            if quotes:
                self.quotes.append(Quote(tool=tool.name, source=passage.source, withheld=withheld))
            if withheld:
                image = None
            texts.append(WITHHELD if withheld else passage.text)
        return ToolUse(call, "\n\n".join(texts), image, result.failed)

    def _transcribe(self) -> Exchange | None:
        """Return the call that transcribes the attachment, or None if there can be none. It is made only once."""
        audio, model = self._task.attachment, self._kit.transcriber
        if not (audio and audio.kind == "audio" and model and audio.bytes <= TRANSCRIPTION_LIMIT):
            return None
        if self._transcription is None:
            file = {"name": audio.name, "bytes": audio.bytes, "sha256": audio.sha256}
            self._transcription = self._client.transcribe(model, file, lambda: self._toolbox().attached_bytes())
        return self._transcription
