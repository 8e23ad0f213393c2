"""This module finds API keys in a cassette. It reports where they are, and never what they are."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from xplearn.audit.vcr.reading import Interaction

_CREDENTIAL_NAME = r"(?:x-)?(?:[a-z]{1,12}-)?(?:authorization|api[-_]?key|(?:access|auth|security)[-_]token)"
_IN_URL = re.compile(rf"[?&](?:{_CREDENTIAL_NAME}|key|token)=([^&#]+)|^\w+://[^/@:]*:([^/@]+)@", re.IGNORECASE)
_IN_JSON = re.compile(rf'"{_CREDENTIAL_NAME}"\s*:\s*"([^"]+)"', re.IGNORECASE)
_KEY_SHAPED = re.compile(r"(?:(?<![A-Za-z0-9])|(?<=\\[nt]))(?:sk-|gsk_|hf_|xai-|AIza)[A-Za-z0-9_-]{20,}")
_PLACEHOLDER = re.compile(r"redact|filtered|scrubbed|censor|dummy|placeholder|\*\*\*|xxxxxx|your[-_]", re.IGNORECASE)
_ACCOUNT_HEADERS = re.compile(r"(set-)?cookie|openai-(organization|project)|msh-(org-id|uid|project-id|gid)")


def leaked_keys(interaction: Interaction) -> Iterator[str]:
    """Yield the name of each field of the interaction that holds what looks like a key."""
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
        if _holds_a_key(body) or any(map(_is_real, _IN_JSON.findall(body))):
            yield place


def account_headers(interaction: Interaction) -> set[str]:
    names = [*interaction.request.headers, *interaction.response.headers]
    return {name for name in names if _ACCOUNT_HEADERS.fullmatch(name)}


def _holds_a_key(text: str) -> bool:
    return any(_is_real(found) and re.search(r"[0-9A-Z]", found) for found in _KEY_SHAPED.findall(text))


def _is_real(value: str) -> bool:
    random_enough = len(value) >= 20 or (len(value) >= 12 and re.search(r"\d", value))
    return bool(random_enough) and not _PLACEHOLDER.search(value)
