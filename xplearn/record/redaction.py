"""Keys and account ids are kept out of the record."""

import re
from collections.abc import Iterable
from functools import lru_cache

from xplearn.record.cassette import Headers

REDACTED = "[redacted]"

# Everything else is dropped: providers put account ids into headers of their own invention.
_KEPT_HEADERS = {
    "content-type",
    "date",
    "msh-request-id",
    "msh-request-signature",
    "msh-request-timestamp",
    "request-id",
    "retry-after",
    "retry-after-ms",
    "x-dashscope-partialresponse",
    "x-generation-id",
    "x-request-id",
}

# No pattern takes a quote or a backslash, so JSON stays JSON. Inside JSON a word may follow an escape.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=\\u003[cC]))"
_IDENTIFIERS = re.compile(
    _START + r"(?:(?:sk|ak|org|proj)-[\w*-](?:[\w*.-]*[\w*])?"  # keys, masked keys and accounts
    r"|(?:user|proj|org)_(?=[a-z_]{0,20}[A-Z0-9])\w{8,}"
    r"|[\w-]{0,16}\*{3,}[\w-]{0,16})"  # a masked key of any make
    r"|(?<=Bearer )[\w.~+/=-]{8,}"
)
_ACCOUNT_FIELDS = re.compile(
    r'("(?:user|account|org|organization|project|workspace)_?id"\s*:\s*)(?:"(?:[^"\\]|\\.)*"|\d+)',
    re.IGNORECASE,
)

# A local server's placeholder, such as "ollama" or "EMPTY", is no secret and may be a word of an answer.
SHORTEST_SECRET = 12


def kept_headers(headers: Iterable[tuple[str, str]], keys: Iterable[str]) -> Headers:
    kept: Headers = {}
    for name, value in headers:
        if name.lower() in _KEPT_HEADERS:
            kept.setdefault(name.lower(), []).append(scrub_answer(value, keys))
    return kept


def scrub_answer(text: str, keys: Iterable[str]) -> str:
    """Return an answer with any echo of a key redacted. Nothing else is removed, since an answer is evidence."""
    for key in keys:
        if len(key) >= SHORTEST_SECRET and _longest_word(key) in text:
            text = _key_pattern(key).sub(REDACTED, text)
    return text


@lru_cache(maxsize=65_536)
def _longest_word(key: str) -> str:
    """Return a part that every spelling of the key has. A program may have thousands of cookies to look for."""
    return max(re.split(r"[\W_]", key), key=len)


@lru_cache(maxsize=256)
def _key_pattern(key: str) -> re.Pattern[str]:
    """Return a pattern that matches the key, also where a server escapes its punctuation for JSON, a URL or HTML."""

    def spellings(sign: str) -> str:
        code = ord(sign)
        return rf"(?:\\{{0,3}}{re.escape(sign)}|(?i:\\{{1,3}}u{code:04x}|%{code:02x}|&#x{code:x};|&#{code};))"

    return re.compile("".join(character if character.isalnum() else spellings(character) for character in key))


def scrub_error(text: str, keys: Iterable[str]) -> str:
    text = scrub_answer(text, keys)
    for key in keys:
        if 4 <= len(key) < SHORTEST_SECRET:
            text = re.sub(rf"{_START}{re.escape(key)}(?![A-Za-z0-9])", REDACTED, text)
    return _IDENTIFIERS.sub(REDACTED, _ACCOUNT_FIELDS.sub(rf'\1"{REDACTED}"', text))
