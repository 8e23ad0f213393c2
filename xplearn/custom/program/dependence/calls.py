"""A record's answered calls are summed up, and copied to a cassette in which some have other replies."""

import json
import random
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from xplearn.core.data import digest
from xplearn.custom.program.dependence.texts import Quotes, garbled, with_changed_text, without_an_answer
from xplearn.providers.exchange import Exchange, read_try
from xplearn.providers.formats.base import parsed
from xplearn.providers.reply import Reply
from xplearn.providers.table import COMPATIBLE
from xplearn.record.cassette import Body, Cassette, RequestAttempt, RequestRecord, ResponseRecord

Alteration = Literal["swapped", "garbled", "blank"]
"""A swapped reply is another call's of the same form. Where there is none that differs, it is garbled."""

_EXCERPT = 1000
_LONGEST_FORM = 6


@dataclass(frozen=True, slots=True)
class AnsweredCall:
    number: int
    offset: int
    """The response stands here in the cassette."""
    tag: str
    seed: str
    """This is the request's own field of that name."""
    prompt: str
    """Only the start and the end of a long prompt are kept."""
    form: str
    """A program can parse one reply in place of another that has the same form."""
    meaning: str
    """Replies that say the same have the same hash here."""
    is_completion: bool
    has_numbers: bool
    """The reply holds embeddings or logprobs, which only a swap alters."""


class Calls:
    def __init__(self, cassette: Cassette) -> None:
        self._cassette = cassette
        answered = (_summed_up(attempt, exchange) for attempt, exchange in self._tries() if exchange.reply)
        self.answered = {call.number: call for call in sorted(answered, key=lambda call: call.number)}
        self._swaps = _swaps(self.answered.values())

    def can_swap(self, call: AnsweredCall) -> bool:
        return (call.form, call.meaning) in self._swaps

    def _tries(self) -> Iterator[tuple[RequestAttempt, Exchange]]:
        return ((attempt, read_try("", attempt, COMPATIBLE)) for attempt in self._cassette.tries())

    def altered(self, numbers: Collection[int], how: Alteration, folder: Path) -> Cassette | None:
        """Return a cassette in which these calls have other replies, or None if none of them can be altered.

        Their requests quote the altered replies. Any other request stays as it is, so a program in which an altered
        reply reaches one does not replay.
        """
        copy, quotes, differs = Cassette(folder / self._cassette.path.name, ""), Quotes(), False
        for attempt, exchange in self._tries():
            intent, outcome = attempt.intent, attempt.outcome
            if intent.call in numbers:
                intent = _with_quotes(intent, quotes)
            if intent.call in numbers and exchange.reply and isinstance(outcome, ResponseRecord):
                other = self._other_outcome(self.answered[intent.call], outcome, how)
                reply = read_try("", RequestAttempt(attempt.intent, other), COMPATIBLE).reply
                if reply and _meaning(reply) != _meaning(exchange.reply):
                    outcome, differs = other, True
                    for text, altered in zip(_texts(exchange.reply), _texts(reply), strict=False):
                        quotes.add(text, altered)
            if outcome:
                copy.add(intent, sync=False)
                copy.add(outcome, sync=False)
        return copy if differs else None

    def _other_outcome(self, call: AnsweredCall, outcome: ResponseRecord, how: Alteration) -> ResponseRecord:
        if how == "swapped" and self.can_swap(call):
            other = self._cassette.record_at(self._swaps[call.form, call.meaning].offset)
            assert isinstance(other, ResponseRecord)
            return outcome.model_copy(update={"response": other.response})
        body = with_changed_text(outcome.response.body.string, without_an_answer if how == "blank" else garbled)
        return outcome.model_copy(update={"response": outcome.response.model_copy(update={"body": Body(string=body)})})


def _with_quotes(intent: RequestRecord, quotes: Quotes) -> RequestRecord:
    request = intent.request.model_copy(update={"body": quotes.in_request(intent.request.body)})
    return intent.model_copy(update={"request": request})


def _texts(reply: Reply) -> list[str]:
    return [reply.content, *(call.arguments for call in reply.tool_calls)]


def _meaning(reply: Reply) -> str:
    return digest([_texts(reply), str(reply.logprobs)]) if any(_texts(reply)) else reply.digest


def _summed_up(attempt: RequestAttempt, exchange: Exchange) -> AnsweredCall:
    intent, reply, request = attempt.intent, exchange.reply, parsed(attempt.intent.request.body)
    assert reply is not None
    request = request if isinstance(request, dict) else {}
    prompt = "\n".join(_strings(exchange.form.messages(request)))
    is_completion = exchange.form.is_completion
    form = _form_of(reply) if is_completion else exchange.body.count("[")  # that counts the vectors
    return AnsweredCall(
        number=intent.call,
        offset=attempt.offsets[1],
        tag=intent.tag,
        seed=str(request.get("seed", "")),
        prompt=prompt if len(prompt) <= 2 * _EXCERPT else f"{prompt[:_EXCERPT]}\n{prompt[-_EXCERPT:]}",
        form=json.dumps([intent.route, exchange.asked, exchange.demand.streams, form]),
        meaning=_meaning(reply),
        is_completion=is_completion,
        has_numbers=bool(reply.logprobs) or not is_completion,
    )


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from _strings([part for key, part in value.items() if key not in ("role", "type")])
    elif isinstance(value, list):
        for part in value:
            yield from _strings(part)
    elif isinstance(value, str | int):
        yield str(value)


def _form_of(reply: Reply) -> list[Any]:
    """Return the tools that a reply calls, with the keys of its JSON or else the pattern of its words and numbers."""
    if isinstance(fields := parsed(reply.content), dict):
        pattern = sorted(fields)
    else:
        words = re.findall(r"\d+|\w+", reply.content)
        pattern = ["0" if word.isdigit() else "a" for word in words] if len(words) <= _LONGEST_FORM else ["prose"]
    return [[call.name for call in reply.tool_calls], bool(reply.logprobs), pattern]


def _swaps(calls: Collection[AnsweredCall]) -> dict[tuple[str, str], AnsweredCall]:
    """Return a call with another reply for each form and meaning. Equal replies get the same one, as votes must."""
    by_form: defaultdict[str, dict[str, AnsweredCall]] = defaultdict(dict)
    for call in calls:
        by_form[call.form].setdefault(call.meaning, call)
    swaps: dict[tuple[str, str], AnsweredCall] = {}
    for by_meaning in by_form.values():
        ring = list(by_meaning.values())
        random.Random(0).shuffle(ring)
        if len(ring) > 1:
            swaps |= {(call.form, call.meaning): ring[place - 1] for place, call in enumerate(ring)}
    return swaps
