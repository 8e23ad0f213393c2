"""Keys are taken out of a program's command, and of all that it prints and writes, before any of that is stored."""

import gzip
import io
import re
import sys
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from xplearn.core.files import MB
from xplearn.proxy.program.environment import DUMMY_KEY
from xplearn.record.redaction import REDACTED, SHORTEST_SECRET, scrub_answer, scrub_error

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile  # Inspect compresses its logs with Zstandard

_UNPACKED_LIMIT = 256 * MB
_NAME = r"[\w.-]*?(?<![a-z])(?:api[_-]?key|key|token|secret|password)"
_FLAG = re.compile(rf"--?{_NAME}", re.IGNORECASE)
_ASSIGNED = re.compile(rf"(?:^|[,;\s]){_NAME}=([^,;\s]+)|://[^/:@\s]*:([^/@\s]+)@", re.IGNORECASE)
# A bare `key` or `token` is left alone, since results often have such fields. So is a number such as cost_per_token.
_SECRETS_NAME = (
    r"(?i:(?:api|access|account|app|auth|client|gateway|license|master|private|proxy|secret|service|subscription"
    r"|openai|anthropic|azure|gemini|google|openrouter)[_-]?key|secret|passw(?:or)?d|passphrase|credentials?"
    r"""|[a-z0-9][_-]?token(?![\\"' :=]++[\d.e+-]++(?!\w)))"""
)
_SECRETS_VALUE = r"(?=[\w+/=.~-]{0,200}(?:\d|[a-z][A-Z]))[A-Za-z0-9][\w+/=.~-]{11,}"
_SPACE = r"""(?: ?|\s{1,80}(?=["']))"""
_NAMED_SECRET = re.compile(rf"({_SECRETS_NAME}\\?[\"']? ?[:=]{_SPACE}\\?[\"']?){_SECRETS_VALUE}", re.ASCII)
_LINE_BREAK = r"(?:[\s│┃║|]|\\[nr]|\x1b\[[0-9;]*m)"
"""This may stand within a key that was wrapped to the width of a terminal."""
_PIECE = 16
_LONG_WORD = re.compile(rf"[\w+/=.~-]{{{_PIECE},}}", re.ASCII)
_IS_RANDOM = re.compile(r"\d[A-Za-z]|[a-z][A-Z]")


def secrets_in_command(command: Sequence[str]) -> list[str]:
    """Return the values of flags and settings that are named like keys, and the passwords in URLs."""
    found = [word for flag, word in pairwise(command) if _FLAG.fullmatch(flag)]
    found += [value or password for word in command for value, password in _ASSIGNED.findall(word)]
    return [value for value in found if len(value) >= 8]


def reviewers_command(command: Sequence[str]) -> tuple[str, ...]:
    """Return the command with a dummy for each key in it."""
    for secret in secrets_in_command(command):
        command = [word.replace(secret, DUMMY_KEY) for word in command]
    return tuple(command)


def shown_command(command: Sequence[str], secrets: Sequence[str]) -> list[str]:
    words = [Path(command[0]).name if Path(command[0]).is_absolute() else command[0], *command[1:]]
    return [scrub_error(word.encode(errors="replace").decode(), secrets) for word in words]


def without_keys(content: bytes, secrets: Sequence[str], stand_in: str = REDACTED) -> bytes | None:
    """Return the content with the keys replaced, or None if it is no text and holds one."""
    try:
        text = content.decode()
    except UnicodeDecodeError:
        text = "\0"
    if "\0" not in text:
        scrubbed = _scrubbed(text, secrets)
        return content if scrubbed == text else scrubbed.replace(REDACTED, stand_in).encode()
    try:
        views = [part.decode("latin-1").replace("\0", "") for part in _with_what_it_packs(content)]
    except Exception:  # each way of packing has errors of its own
        return None
    return content if all(_scrubbed(view, secrets) == view for view in views) else None


def _scrubbed(text: str, secrets: Sequence[str]) -> str:
    text = _without_pieces(_without_wrapped(scrub_answer(text, secrets), secrets), secrets)
    return _NAMED_SECRET.sub(rf"\1{REDACTED}", text)


def _without_wrapped(text: str, secrets: Sequence[str]) -> str:
    """Redact each key that runs over several lines."""
    keys = [key for key in secrets if len(key) >= SHORTEST_SECRET]
    unwrapped = re.sub(f"{_LINE_BREAK}+", "", text) if keys else ""
    for key in keys:
        if key in unwrapped:
            text = re.sub(f"{_LINE_BREAK}*+".join(map(re.escape, key)), REDACTED, text)
    return text


def _without_pieces(text: str, secrets: Sequence[str]) -> str:
    """Redact each word that begins or ends with a long piece of a key, as in a table's cell that was cut or folded."""
    pieces = _random_pieces(tuple(secrets))

    def redacted(found: re.Match[str]) -> str:
        word = found[0].rstrip(".")
        if word[:_PIECE] not in pieces and word[-_PIECE:] not in pieces:
            return found[0]
        follows_an_escape = text[found.start() - 1 : found.start()] == "\\"
        return word[0] + REDACTED if follows_an_escape else REDACTED

    return _LONG_WORD.sub(redacted, text) if pieces else text


@lru_cache(maxsize=1)
def _random_pieces(secrets: tuple[str, ...]) -> frozenset[str]:
    pieces = (key[at : at + _PIECE] for key in secrets for at in range(len(key) - _PIECE + 1))
    return frozenset(filter(_IS_RANDOM.search, pieces))


def _with_what_it_packs(content: bytes) -> Iterator[bytes]:
    yield content
    if content.startswith(b"\x1f\x8b"):
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(content)).read(_UNPACKED_LIMIT + 1)
        if len(unpacked) > _UNPACKED_LIMIT:
            raise ValueError("too large to be searched")
        yield unpacked
    elif content.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > _UNPACKED_LIMIT:
                raise ValueError("too large to be searched")
            yield from map(archive.read, archive.infolist())
