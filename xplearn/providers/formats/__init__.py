"""This package has one module for each wire format. The client, a user's SDK client and the audit all use them."""

from xplearn.providers.formats.base import WireFormat
from xplearn.providers.formats.chat import ChatCompletions
from xplearn.providers.formats.embeddings import Embeddings
from xplearn.providers.formats.responses import Responses
from xplearn.providers.formats.transcriptions import Transcriptions

CHAT, RESPONSES, EMBEDDINGS, TRANSCRIPTIONS = FORMATS = ChatCompletions(), Responses(), Embeddings(), Transcriptions()


def format_at(url: str) -> WireFormat | None:
    """Return the format that a URL or a path speaks, or None if it is none of these."""
    path = url.partition("?")[0].rstrip("/")
    return next((form for form in FORMATS if path == form.path or path.endswith(f"/{form.path}")), None)
