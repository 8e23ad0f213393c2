"""The contents of files and downloads are kept in a cassette of their own, once each, under their hashes."""

import base64
import hashlib
import threading
from collections import defaultdict
from typing import Any

from xplearn.core.data import digest
from xplearn.core.errors import Mismatch
from xplearn.core.files import MB
from xplearn.record.cassette import Cassette, ValueRecord

PART = 4 * MB
"""A content is stored in parts of so many bytes, so that no line is very long."""


class Blobs:
    """Each part is a value named by the hash of the whole. It is text where it can be, so that people can read it."""

    def __init__(self, cassette: Cassette) -> None:
        self._cassette = cassette
        self._lock = threading.Lock()
        self._offsets: dict[str, list[int]] = {}
        parts: defaultdict[str, list[int]] = defaultdict(list)
        for offset, record in cassette.located():
            if not (isinstance(record, ValueRecord) and isinstance(record.value, dict)):
                raise Mismatch(f"{cassette.path}: holds a record that is no part of a file")
            if record.value.get("part") == 0:  # a crash may have cut an earlier copy short
                parts[record.name].clear()
            parts[record.name].append(offset)
            if record.value.get("last"):
                self._offsets[record.name] = parts.pop(record.name)

    def add(self, content: bytes) -> str:
        """Keep the content, unless it is already there, and return its hash. Several threads may do so."""
        sha256 = hashlib.sha256(content).hexdigest()
        with self._lock:
            if sha256 not in self._offsets:
                offsets = []
                for number, start in enumerate(range(0, len(content) or 1, PART)):
                    value: dict[str, Any] = {"part": number, "last": start + PART >= len(content)}
                    value |= _written(content[start : start + PART])
                    offsets.append(self._cassette.size)
                    self._cassette.append(ValueRecord(name=sha256, inputs=digest(None), value=value), sync=False)
                self._offsets[sha256] = offsets
        return sha256

    def get(self, sha256: str) -> bytes:
        try:
            content = b"".join(_read(self._cassette.record_at(offset)) for offset in self._offsets[sha256])
        except (LookupError, ValueError, TypeError, AttributeError):
            raise Mismatch(f"{self._cassette.path}: lacks the content with the hash {sha256}") from None
        if hashlib.sha256(content).hexdigest() != sha256:
            raise Mismatch(f"{self._cassette.path}: the content under {sha256} has another hash")
        return content


def _written(part: bytes) -> dict[str, Any]:
    try:
        return {"text": part.decode()}
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(part).decode()}


def _read(record: Any) -> bytes:
    value = record.value
    return str(value["text"]).encode() if "text" in value else base64.b64decode(value["base64"])
