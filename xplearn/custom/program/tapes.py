"""A program's record has three cassettes."""

from collections.abc import Mapping
from typing import NamedTuple

from xplearn.custom.program.settings import FILES, WEB
from xplearn.record.blobs import Blobs
from xplearn.record.cassette import Cassette


class Tapes(NamedTuple):
    """A run of release 0.2.0 has only the first of these."""

    calls: Cassette
    web: Cassette | None
    """This holds the requests that are no calls to a model."""
    blobs: Blobs | None


def tapes_of(arm: str, cassettes: Mapping[str, Cassette]) -> Tapes:
    files = cassettes.get(f"{arm}-{FILES}")
    return Tapes(cassettes[arm], cassettes.get(f"{arm}-{WEB}"), Blobs(files) if files else None)
