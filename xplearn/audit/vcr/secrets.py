"""The search for API keys in a cassette reports where they are, and never what they are."""

import re
from collections.abc import Iterator
from itertools import pairwise
from string import ascii_lowercase, digits
from urllib.parse import unquote

from xplearn.audit.vcr.reading import Interaction, OtherEntry

_CREDENTIAL_NAME = r"(?:x-)?(?:[a-z]{1,12}-)?(?:authorization|api[-_]?key|(?:access|auth|security)[-_]token)"
_IN_URL = re.compile(rf"[?&](?:{_CREDENTIAL_NAME}|key|token)=([^&#]+)|^\w+://[^/@:]*:([^/@]+)@", re.IGNORECASE)
_IN_JSON = re.compile(rf'"{_CREDENTIAL_NAME}"\s*:\s*"([^"]+)"', re.IGNORECASE)
_KEY_SHAPED = re.compile(r"(?:(?<![A-Za-z0-9])|(?<=\\[nt]))(?:sk-|gsk_|hf_|xai-|AIza)[A-Za-z0-9_-]{20,}")
_BASE64 = re.compile(r"\\?[A-Za-z0-9_+/-]{23,}")
_LONGEST_KEY = 400  # a longer stretch is an image or a signature, in which a key's prefix comes up by chance
_PUBLIC = ("phc_", "pk_live_", "pk_test_")  # PostHog and Stripe make these keys to be put into web pages
_PLACEHOLDER = re.compile(r"redact|filtered|scrubbed|censor|dummy|placeholder|example|\*\*\*|xxxxxx|your[-_]", re.I)
_TELLTALE = re.compile(r"test|fake|mock|invalid|api|key|token|secret|authorization|xxx", re.IGNORECASE)
_WORD = re.compile(r"(?<![A-Za-z0-9])(?:[A-Z]?[a-z]{1,13}|[A-Z]{1,14})(?![A-Za-z0-9])")
_STEP = "|".join(
    f"{one}(?={following})" for order in (digits + "0", ascii_lowercase) for one, following in pairwise(order)
)
_RUN = re.compile(rf"(?:{_STEP}){{2,}}.|(.)\1{{3,}}", re.IGNORECASE)
_FEWEST_RANDOM_CHARACTERS = 8
_ACCOUNT_HEADERS = re.compile(r"(set-)?cookie|openai-(organization|project)|msh-(org-id|uid|project-id|gid)")


def leaked_keys(interaction: Interaction | OtherEntry) -> Iterator[str]:
    """Yield the name of each field of the interaction that holds what looks like a key."""
    if isinstance(interaction, OtherEntry):
        if _body_holds_a_key(interaction.text):
            yield "its content"
        return
    request, response = interaction.request, interaction.response
    uri = unquote(request.uri)
    if _holds_a_key(uri) or any(_is_real(query or password) for query, password in _IN_URL.findall(uri)):
        yield "request.uri"
    for side, headers in (("request", request.headers), ("response", response.headers)):
        for name, values in headers.items():
            is_credential = re.fullmatch(_CREDENTIAL_NAME, name)
            if any(_holds_a_key(value) or (is_credential and _is_real(value.rpartition(" ")[2])) for value in values):
                yield f"{side}.headers.{name}"
    for place, body in (("request.body", request.body), ("response.body", response.body.string)):
        if _body_holds_a_key(body):
            yield place


def account_headers(interaction: Interaction) -> set[str]:
    names = [*interaction.request.headers, *interaction.response.headers]
    return {name for name in names if _ACCOUNT_HEADERS.fullmatch(name)}


def _body_holds_a_key(body: str) -> bool:
    return _holds_a_key(body) or any(map(_is_real, _IN_JSON.findall(body)))


def _holds_a_key(text: str) -> bool:
    stretches = (stretch for stretch in _BASE64.findall(text) if len(stretch) <= _LONGEST_KEY)
    keys = (key for stretch in stretches for key in _KEY_SHAPED.findall(stretch))
    return any(_is_real(key) and re.search(r"[0-9A-Z]", key) for key in keys)


def _is_real(value: str) -> bool:
    is_long = len(value) >= 20 or (len(value) >= 12 and re.search(r"\d", value))
    if not is_long or _PLACEHOLDER.search(value) or value.startswith(_PUBLIC):
        return False
    # A person makes up a key from words, as in test-api-key, and from runs, as in 123456 or 0000. A real key has more.
    rest = _TELLTALE.sub("-", _WORD.sub("", value)) if _TELLTALE.search(value) else value
    return sum(map(str.isalnum, _RUN.sub("", rest))) >= _FEWEST_RANDOM_CHARACTERS
