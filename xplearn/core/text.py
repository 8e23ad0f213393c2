"""These functions escape untrusted text, normalise commands, and word the counts and lists in messages."""

import json
import re
from collections.abc import Iterable, Sequence

# Control characters, line separators, and the marks that reverse the direction of text.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def visible(text: str, keep: str = "") -> str:
    """Return the text with each character that could steer a terminal escaped, except for those in `keep`."""
    return _UNSAFE.sub(lambda found: found[0] if found[0] in keep else found[0].encode("unicode_escape").decode(), text)


def tidy(text: str) -> str:
    """Return a command or a name in the form in which games compare them."""
    return " ".join(text.lower().replace("’", "'").split())


def counted(number: int, noun: str, plural: str = "") -> str:
    """Return the number with its noun, as in "1 call" or "1,200 calls"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {plural or noun + 's'}"


def listed(items: Sequence[str], most: int = 12, separator: str = ", ") -> str:
    """Return the first few items as one text, with the number of those left out."""
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return separator.join(items[:most]) + rest


def paragraphs(*texts: str) -> str:
    """Join the texts that are not empty, with a blank line between them."""
    return "\n\n".join(filter(None, texts))


def keys_set(settings: Iterable[str] | None) -> list[str]:
    """Return the keys that these values of --set change."""
    return [setting.partition("=")[0].strip() for setting in settings or []]


def brief(value: object, limit: int = 80) -> str:
    """Return a value as JSON on one short line, for use in messages."""
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= limit else text[: limit - 3] + "..."
