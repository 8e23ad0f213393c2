"""A run fixes which tools the model is offered, and within which limits."""

from typing import Any, Literal, Protocol

from pydantic import Field

from xplearn.core.data import Count, Data, Sha256
from xplearn.providers.conversation import ToolSpec
from xplearn.providers.model import ModelName

READ_FILE, PYTHON, WEB_SEARCH, READ_PAGE = "read_file", "python", "web_search", "read_page"


class ToolSettings(Data):
    python: bool = True
    web: bool | None = None
    """By default the model may use the web for GAIA, and may not for the practice set."""
    withhold_quotes: bool = True
    """If true, any result from the web or an MCP server that quotes the task's question is kept from the model."""
    images: bool | None = None
    """If true, the model is shown images. By default its name decides."""
    transcriber: ModelName | None = None
    """The transcriber is a model behind /audio/transcriptions. The default is the provider's own, if one is known."""
    seconds: float = Field(default=60.0, gt=0, le=3600)
    output_chars: int = Field(default=8000, ge=100, le=1_000_000)
    """A result has at most this many characters. Files and web pages come in pages of this size."""
    memory_mb: int = Field(default=2048, ge=64, le=1_000_000)


class Offered(ToolSpec):
    server: Count | None = None
    """The server that has this tool stands at this position among the `--mcp` servers."""
    named: str | None = None
    """The server knows the tool by this name."""

    @property
    def from_outside(self) -> bool:
        return self.server is not None or self.name in (WEB_SEARCH, READ_PAGE)


class ToolSet(Data):
    """These tools were available when the run began."""

    tools: list[Offered] = Field(max_length=1000)
    withheld: list[str]
    """These tools were wanted but are not available. Each entry gives the reason."""
    sandbox: str | None
    images: bool
    transcriber: ModelName | None


class Attachment(Data):
    name: str
    """The model knows the file by this name. The real name is the task's id, which could be searched for."""
    kind: Literal["document", "image", "audio"]
    bytes: Count
    sha256: Sha256


class ToolTask(Protocol):
    """Tools know this much of the task that they serve."""

    @property
    def question(self) -> str: ...

    @property
    def attachment(self) -> Attachment | None: ...


def _spec(name: str, description: str, *required: str, paged: bool = False) -> Offered:
    properties: dict[str, Any] = {argument: {"type": "string"} for argument in required}
    if paged:
        properties["page"] = {"type": "integer", "minimum": 1}
    schema: dict[str, Any] = {"type": "object", "properties": properties, "additionalProperties": False}
    return Offered(name=name, description=description, parameters=schema | {"required": list(required)})


def built_in() -> dict[str, Offered]:
    specs = [
        _spec(READ_FILE, "Shows the attached file. A long one comes in pages.", paged=True),
        _spec(PYTHON, "Runs a fresh Python script beside any attached file, offline. Shows what it prints.", "code"),
        _spec(WEB_SEARCH, "Searches the web.", "query"),
        _spec(READ_PAGE, "Shows a web page or a document as text. A long one comes in pages.", "url", paged=True),
    ]
    return {spec.name: spec for spec in specs}
