"""Keys, cookies and tokens are found in a program's HTTP by the names under which they travel."""

import base64
import re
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


class Secrets:
    """Once a secret has been seen, it is struck out wherever else it appears."""

    def __init__(self, known: Iterable[str]) -> None:
        self.known = list(known)
        self._seen = set(self.known)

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

    def learn_from_a_reply(self, text: str) -> bool:
        """Return whether the reply grants a token, as that to a login does."""
        fields = _JSON_FIELD.findall(text) + [(name, unquote(value)) for name, value in _PAIR.findall(text)]
        named = [value for name, value in fields if _SURELY.search(name) or _IN_A_BODY.search(name)]
        granted = [value.replace("\\/", "/") for value in named if _LOOKS_SECRET.fullmatch(value)]
        for value in granted:
            self._learn(value)
        return bool(granted)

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
