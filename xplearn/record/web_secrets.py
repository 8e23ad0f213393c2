"""Keys, cookies and tokens are found in a program's HTTP by the names under which they travel."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from urllib.parse import unquote

from xplearn.record.cassette import Headers
from xplearn.record.redaction import REDACTED, scrub_answer

# Whatever a request sends under these names is a secret.
_SURELY = re.compile(
    r"(api|app|access|secret|private|subscription)[_-]?key$|(access|refresh|auth|api|id|session|security)[_-]?token$"
    r"|secret$|passw(or)?d$|^(pwd|authorization|cookie|jwt|assertion|client_assertion)$",
    re.IGNORECASE,
)
# Under these names, only a value that looks like a secret is one. The token of a next page is none.
_IN_A_BODY = re.compile(r"(?<!page)(?<!page[_-])(?<!next)(?<!next[_-])token$|^(auth|credentials?)$", re.IGNORECASE)
_IN_A_URL = re.compile(
    rf"{_IN_A_BODY.pattern}|(^|[_-])(key|appid|sig|signature|credential|session_?id)$", re.IGNORECASE
)
_IN_A_HEADER = re.compile(r"auth(?!enticate|or$)|(?<!idempotency-)key|token(?!s)|secret|passw|session", re.IGNORECASE)
_LOOKS_SECRET = re.compile(r"(?=.*(\d|[a-z][A-Z])|[A-Za-z]{24})(?!https?:)(?![\d.:TZ+-]+$)[!-~]{12,}")
_SHORTEST_KEY = 12

_PAIR = re.compile(r"(?:^|(?<=[?&#]))([\w.%\[\]-]{1,80})=([^&#\s>]*)")
_PAIR_IN_A_TEXT = re.compile(r"(?:^|(?<=[?&#]))([\w.%\[\]-]{1,80})=([^&#\s<>\"'\\]*)")
_MARKED_FIELD = re.compile(rf'(?<![\w.-])([\w.-]{{1,80}})(?:"\s*:\s*"|=){re.escape(REDACTED)}')
_JSON_FIELD = re.compile(r'"([\w-]{1,80})"\s*:\s*"((?:[^"\\]|\\.)*+)"')
_FORM_PART = re.compile(r'; name="([\w-]{1,80})"\r\n\r\n([^\r]*)')
_USER_IN_A_URL = re.compile(r"(?<=://)[^/@\s]*@")
_ESCAPED_MARK = re.compile("%5Bredacted%5D", re.IGNORECASE)
# Others are dropped, since servers put account ids into headers of their own invention.
_KEPT_HEADERS = {
    *("accept-ranges", "allow", "cache-control", "content-disposition", "content-language", "content-range"),
    *("content-type", "date", "etag", "expires", "last-modified", "retry-after", "vary", "www-authenticate"),
    *("x-error-code", "x-error-message", "x-linked-etag", "x-linked-size", "x-next-page", "x-repo-commit"),
    *("x-total-count", "x-total-pages"),
}
URL_HEADERS = ("location", "link")


def _tokens_in(reply: str) -> list[tuple[str, str, str]]:
    """Return the name of each secret in a reply, its value as it is written, and its value."""
    fields = [(name, value, value.replace("\\/", "/")) for name, value in _JSON_FIELD.findall(reply)]
    fields += [(name, value, unquote(value)) for name, value in _PAIR_IN_A_TEXT.findall(reply)]
    named = (field for field in fields if _SURELY.search(field[0]) or _IN_A_BODY.search(field[0]))
    return [field for field in named if _LOOKS_SECRET.fullmatch(field[2])]


def with_the_tokens_of(fresh: str, recorded: str) -> str | None:
    """Return a recorded reply with the tokens of a fresh one in place of its marks, or None if that lacks one."""
    tokens: defaultdict[str, list[str]] = defaultdict(list)
    for name, written, _ in _tokens_in(fresh):
        tokens[name].append(written)
    lacking = []

    def restored(field: re.Match[str]) -> str:
        name, left = field[1], tokens[field[1]]
        if not left:
            lacking.append(name)
            return field[0]
        return field[0].replace(REDACTED, left.pop(0) if len(left) > 1 else left[0])

    text = _MARKED_FIELD.sub(restored, recorded)
    return None if any(_SURELY.search(name) or _IN_A_BODY.search(name) for name in lacking) else text


class Secrets:
    """Once a secret has been seen, it is struck out wherever else it appears."""

    def __init__(self, known: Iterable[str]) -> None:
        self.known = list(known)
        self._seen = set(self.known)
        self._granted: set[str] = set()

    def _learn(self, value: str) -> None:
        if value not in self._seen and REDACTED not in unquote(value):
            self._seen.add(value)
            self.known.append(value)

    def _learn_if_secret(self, value: str) -> None:
        if _LOOKS_SECRET.fullmatch(value):
            self._learn(value)

    def learn_from_headers(self, headers: Mapping[str, str]) -> None:
        for name, value in headers.items():
            if name == "cookie":
                for cookie in value.split(";"):
                    self._learn_if_secret(cookie.partition("=")[2].strip('" '))
            elif name == "authorization" or _SURELY.search(name):
                scheme, _, key = value.strip().rpartition(" ")
                self._learn(key)
                if scheme.lower() == "basic":
                    with suppress(ValueError):
                        for part in base64.b64decode(key).decode().split(":", 1):
                            self._learn_if_secret(part)
            elif _IN_A_HEADER.search(name):
                self._learn_if_secret(value.strip().rpartition(" ")[2])

    def scrub_url(self, url: str) -> str:
        return self._scrub_request(_USER_IN_A_URL.sub("", url), _PAIR, _IN_A_URL)

    def scrub_request_body(self, text: str) -> str:
        if text.lstrip().startswith(("{", "[")):
            return self._scrub_request(text, _JSON_FIELD, _IN_A_BODY)
        return self._scrub_request(text, _FORM_PART if text.startswith("--") else _PAIR, _IN_A_URL)

    def _scrub_request(self, text: str, fields: re.Pattern[str], maybe: re.Pattern[str]) -> str:
        def scrubbed(field: re.Match[str]) -> str:
            name, value = field[1], unquote(field[2]) if fields is _PAIR else field[2]
            if not (value and (_SURELY.search(name) or (maybe.search(name) and _LOOKS_SECRET.fullmatch(value)))):
                return field[0]
            if len(value) >= _SHORTEST_KEY:
                self._learn(value)
            return text[field.start() : field.start(2)] + REDACTED + text[field.end(2) : field.end()]

        return _ESCAPED_MARK.sub(REDACTED, scrub_answer(fields.sub(scrubbed, text), self.known))

    def learn_from_a_reply(self, text: str, request: str = "") -> bool:
        """Return whether the reply grants a token, as that to a login does.

        An echo is no grant: that of a key which the program had of its own, or of one in this `request`.
        """
        tokens = {value for _, _, value in _tokens_in(text)}
        self._granted |= tokens - self._seen
        for value in tokens:
            self._learn(value)
        return any(value in self._granted and value not in unquote(request) for value in tokens)

    def kept_headers(self, headers: Iterable[tuple[str, str]]) -> Headers:
        """Return the headers of a response as a replay gives them."""
        kept: Headers = {}
        for name, value in headers:
            if name == "set-cookie":
                cookie, separator, attributes = value.partition(";")
                self.learn_from_headers({"cookie": cookie})
                value = f"{cookie.partition('=')[0]}={REDACTED}{separator}{attributes}"
            elif name in URL_HEADERS:
                value = self.scrub_url(value)
            elif _IN_A_HEADER.search(name):
                self._learn_if_secret(value.strip().rpartition(" ")[2])
                value = REDACTED
            elif name not in _KEPT_HEADERS:
                continue
            kept.setdefault(name, []).append(value)
        return {name: [scrub_answer(value, self.known) for value in values] for name, values in kept.items()}
