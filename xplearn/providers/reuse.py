"""`--reuse` gives the answers of an earlier run to identical requests, each answer once."""

import hashlib
import json
import threading
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from xplearn.core.data import digest
from xplearn.providers.exchange import Exchange
from xplearn.providers.formats import format_at
from xplearn.providers.formats.base import parse_reply
from xplearn.providers.model import Server
from xplearn.providers.reply import EMPTY
from xplearn.providers.retries import is_blank, why_partial, wrote_nothing
from xplearn.record.cassette import Cassette, RequestAttempt


def request_hash(place: str, body: str) -> bytes:
    """Return what identifies a request to this place.

    White space and the order of its own fields depend on the SDK, and do not count. The order within a field does,
    since a model sees the properties of a schema in that order.
    """
    try:
        fields = parse_reply(body)
        body = json.dumps(sorted(fields.items()))
    except (ValueError, AttributeError):
        pass  # a forged record may hold anything, which then matches only itself
    return hashlib.sha256(f"{place}\n{body}".encode()).digest()


@lru_cache
def place_of(url: str, route: str, server: Server | None) -> str:
    """Return a program's route, or else the format's path at one of the run's servers. None is the run's own."""
    form = format_at(url)
    return route or f"{server.base_url if server else ''}/{form.path if form else ''}"


def is_reusable(exchange: Exchange) -> bool:
    """Return whether a try is the model's answer. An earlier release, or a strict campaign, kept others too."""
    reply = exchange.reply
    if reply is None or why_partial(reply) or wrote_nothing(reply):
        return False
    return not (reply.flaw == EMPTY and is_blank(reply))


class _Answer(NamedTuple):
    call: int
    offsets: tuple[int, int]
    label: str


def _anonymous_label(attempt: RequestAttempt) -> str:
    """Return a label that follows from what is copied, and so says nothing of the source's units or order."""
    assert attempt.outcome is not None
    return digest([attempt.intent.at, attempt.outcome.model_dump(mode="json", exclude={"call"})])[:16]


class ReusableAnswers:
    """Equal requests are separate draws. A unit gets its own draws again, in their order, and takes no other's.

    The answers of a unit that the new run lacks go to whichever asks first, and each asks first for those of the unit
    whose name is most like its own.
    """

    def __init__(
        self,
        cassettes: Mapping[str, Cassette],
        tries: Iterable[tuple[RequestAttempt, Exchange]],
        units: Collection[str],
        taken: Collection[str],
        *,
        unnamed: bool = False,
        server_for: Callable[[Exchange], Server | None] = lambda _: None,
    ) -> None:
        """`units` are those that make calls in the new run, and `taken` labels the calls that it has already copied.

        `server_for` gives the new run's server for which an answer may stand. The run has checked that it may.
        """
        self._cassettes = cassettes
        self._dropped = {unit for unit in cassettes if unit not in units}
        self._lock = threading.Lock()
        self._answers: dict[bytes, dict[tuple[str, str], list[_Answer]]] = {}
        for attempt, exchange in tries:
            if is_reusable(exchange):
                intent = attempt.intent
                key = request_hash(place_of(exchange.url, intent.route, server_for(exchange)), intent.request.body)
                owners = self._answers.setdefault(key, {})
                answers = owners.setdefault((exchange.unit, intent.tag), [])
                label = _anonymous_label(attempt) if unnamed else exchange.label
                if label not in taken:
                    answers.append(_Answer(intent.call, attempt.offsets, label))
        for owners in self._answers.values():
            for answers in owners.values():
                answers.sort(reverse=True)

    def take(self, unit: str, tag: str, place: str, body: str, is_program: bool) -> tuple[str, RequestAttempt] | None:
        """Return the label and the try of an answer to this request, or None if none is left."""
        with self._lock:
            owners = self._answers.get(request_hash(place, body), {})
            owner = (unit, tag) if owners.get((unit, tag)) else self._other_owner(owners, unit, tag, is_program)
            if owner is None:
                return None
            answer = owners[owner].pop()
        return answer.label, self._cassettes[owner[0]].try_at(answer.offsets, body)

    def _other_owner(
        self, owners: Mapping[tuple[str, str], list[_Answer]], unit: str, tag: str, is_program: bool
    ) -> tuple[str, str] | None:
        """Return the unit and tag of an answer that nothing else in this run has a better claim to.

        A program's tag says which draw it wants. Other tagged work may have moved, if no other made its request.
        """
        rivals = [its_tag for its_unit, its_tag in owners if its_unit == unit] or [its_tag for _, its_tag in owners]
        may_have_moved = not is_program and len(rivals) == 1
        tags = rivals if may_have_moved else [tag, ""]
        words = set(unit.split("-"))
        dropped = self._dropped.intersection(its_unit for its_unit, _ in owners)
        nearest_first = sorted(dropped, key=lambda name: (-len(words.intersection(name.split("-"))), name))
        return next((owner for owner in product([unit, *nearest_first], tags) if owners.get(owner)), None)
