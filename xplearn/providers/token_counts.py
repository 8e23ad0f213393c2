"""Where a server counts the tokens that its model writes, a text with a count of 0 is not the model's."""

import threading
from collections.abc import Callable, Iterable

from xplearn.providers.exchange import Exchange
from xplearn.providers.reply import FILTERED, REFUSED

_Writer = tuple[str, str, bool]


def _is_uncounted_text(exchange: Exchange) -> bool:
    reply = exchange.completion
    if reply is None or reply.usage is None or reply.usage.completion:
        return False
    is_a_filters_notice = reply.flaw in (FILTERED, REFUSED)
    return reply.is_only_text and not is_a_filters_notice


class TokenCounts:
    """Some servers report 0 for every reply, so a count of 0 means nothing until another count has been seen."""

    def __init__(self, model_of: Callable[[Exchange], str]) -> None:
        self._model_of = model_of
        self._counting: set[_Writer] = set()
        self._taken_on_trust: dict[_Writer, str] = {}
        self._lock = threading.Lock()

    def _writer_of(self, exchange: Exchange) -> _Writer:
        """Return what counts alike. A gateway may count for one model and not for another, or not in a stream."""
        return exchange.route, self._model_of(exchange), exchange.demand.streams

    def learn_from(self, exchanges: Iterable[Exchange]) -> None:
        """Note which servers count tokens. The exchanges may be those of another run."""
        for exchange in exchanges:
            if exchange.usage and exchange.usage.completion:
                with self._lock:
                    self._counting.add(self._writer_of(exchange))

    def admit(self, exchange: Exchange) -> bool:
        """Return whether a reply of this run may be the model's, and remember it if that is only taken on trust."""
        self.learn_from([exchange])
        if not _is_uncounted_text(exchange):
            return True
        with self._lock:
            if self._writer_of(exchange) in self._counting:
                return False
            self._taken_on_trust.setdefault(self._writer_of(exchange), exchange.label)
            return True

    def misplaced_trust(self, exchange: Exchange) -> str | None:
        """Return why the run cannot go on, if it has used an uncounted text from a server that turns out to count."""
        with self._lock:
            label = self._taken_on_trust.get(self._writer_of(exchange))
            if label is None or self._writer_of(exchange) not in self._counting:
                return None
        return (
            f"the server counts tokens, but counted none for the text that answered {label}, so the model did not write"
            " it; that must not enter a score, so start a new run with --reuse, which keeps the other answers"
        )
