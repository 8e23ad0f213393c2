"""Each wire format has one module here. The client, the proxy and the audit all use them."""

from xplearn.providers.formats.base import WireFormat
from xplearn.providers.formats.chat import ChatCompletions
from xplearn.providers.formats.completions import Completions
from xplearn.providers.formats.embeddings import Embeddings
from xplearn.providers.formats.gemini import Gemini, GeminiEmbeddings
from xplearn.providers.formats.messages import Messages
from xplearn.providers.formats.responses import Responses
from xplearn.providers.formats.transcriptions import Transcriptions

FORMATS = (
    ChatCompletions(),
    Completions(),  # its path is also the end of a chat's, so it comes later
    Responses(),
    Embeddings(),
    Messages(),
    Transcriptions(),
    Gemini(),
    GeminiEmbeddings(),
)
CHAT, COMPLETIONS, RESPONSES, EMBEDDINGS, MESSAGES, TRANSCRIPTIONS, GEMINI, GEMINI_EMBEDDINGS = FORMATS


def format_at(url: str) -> WireFormat | None:
    """Return the format that a URL or a path speaks, or None if it is none of these."""
    path = url.partition("?")[0].rstrip("/")
    if "/threads/" in path:  # OpenAI's Assistants have a /messages of their own, which asks no model
        return None
    return next((form for form in FORMATS if form.is_at(path)), None)
