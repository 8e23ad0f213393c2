"""Each part of a cassette's long texts is stored only once.

A conversation sends its whole history, images included, with every call. A long text is therefore written as a list of
pieces. A piece that is new to the cassette is written out, and takes the next number, counted from 0. Pieces that the
cassette already has are written as a range of those numbers, `[first, last]`.
"""

import hashlib
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import Annotated

from pydantic import Field

from xplearn.core.data import Count
from xplearn.core.files import MB

LONG_TEXT = 16_384
"""A shorter text is stored whole, so that an ordinary cassette can be read line by line."""
TEXT_LIMIT = 256 * MB
TOTAL_LIMIT = 32_768 * MB
_LONG_RUN = 1024
_LEAST_COST = 256  # each piece costs at least this, so that a forged file of tiny pieces cannot be slow to join

Pieces = list[Annotated[str, Field(min_length=1)] | Annotated[list[Count], Field(min_length=2, max_length=2)]]

# This matches a stretch of JSON text that ends with a quote or with an escaped line break.
_RUN = re.compile(r'(?:[^"\\]++|\\[^n])*+(?:"|\\n)', re.DOTALL)


def split(text: str) -> Iterator[str]:
    """Cut JSON text at places that its content decides, so that a repeated part gives the same pieces anywhere."""
    start = position = 0
    while found := _RUN.match(text, position):
        run, position = found[0], found.end()
        is_long = len(run) >= _LONG_RUN
        if (is_long or run in ('role"', 'tools"')) and found.start() > start:
            yield text[start : found.start()]
            start = found.start()
        if is_long or (run.endswith("\\n") and zlib.crc32(run.encode()) % 16 == 0):
            yield text[start:position]
            start = position
    if start < len(text):
        yield text[start:]


class PieceIndex:
    """The index knows a cassette's pieces by hash and size, without holding their text."""

    def __init__(self) -> None:
        self._numbers: dict[bytes, int] = {}
        self._cost_before = [0]  # indexed by piece number, with one more entry for the end
        self._total = 0
        self._reused: set[int] = set()

    def shorten(self, text: str) -> Pieces:
        """Return the text as pieces. They count as stored only once `add` has seen them."""
        pieces: Pieces = []
        for piece in split(text):
            number = self._numbers.get(_piece_hash(piece))
            if number is None:
                pieces.append(piece)
            elif pieces and isinstance(last := pieces[-1], list) and last[1] + 1 == number:
                last[1] = number
            else:
                pieces.append([number, number])
        return pieces

    def problem_with(self, pieces: Pieces) -> str | None:
        """Return why these pieces cannot be put together, or None if they can."""
        ranges = [piece for piece in pieces if isinstance(piece, list)]
        if any(not first <= last < len(self._cost_before) - 1 for first, last in ranges):
            return "it refers to a piece that no earlier line holds"
        if (cost := self._cost(pieces)) > TEXT_LIMIT:
            return f"a request or a value is larger than the limit of {TEXT_LIMIT // MB} MB"
        if self._total + cost > TOTAL_LIMIT:
            return f"its requests and values come to more than the limit of {TOTAL_LIMIT // MB // 1024} GB"
        return None

    def add(self, pieces: Pieces) -> None:
        self._total += self._cost(pieces)
        for piece in pieces:
            if isinstance(piece, str):
                self._numbers.setdefault(_piece_hash(piece), len(self._cost_before) - 1)
                self._cost_before.append(self._cost_before[-1] + max(len(piece), _LEAST_COST))
            else:
                self._reused.update(range(piece[0], piece[1] + 1))

    def _cost(self, pieces: Pieces) -> int:
        before = self._cost_before
        return sum(len(p) if isinstance(p, str) else before[p[1] + 1] - before[p[0]] for p in pieces)

    def reader(self) -> "PieceReader":
        return PieceReader(self._reused)


class PieceReader:
    """A reader joins a cassette's texts again, in order. It keeps only the pieces that a later text refers to."""

    def __init__(self, reused: set[int]) -> None:
        self._reused = reused
        self._kept: dict[int, str] = {}
        self._count = 0

    def join(self, pieces: Pieces) -> str:
        return "".join(text for piece in pieces for text in self._texts(piece))

    def _texts(self, piece: str | list[int]) -> Iterable[str]:
        if isinstance(piece, list):
            return (self._kept[number] for number in range(piece[0], piece[1] + 1))
        if self._count in self._reused:
            self._kept[self._count] = piece
        self._count += 1
        return [piece]


def _piece_hash(piece: str) -> bytes:
    return hashlib.blake2b(piece.encode(), digest_size=16).digest()
