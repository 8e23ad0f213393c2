"""A failed try is usually sent again. A score must describe the agent, so only the agent's failures end a call."""

from dataclasses import dataclass
from typing import Literal

from xplearn.providers.exchange import Exchange
from xplearn.record.cassette import Cause

RESEND_WAITS = (0.2, 3.0, 12.0)
"""A call that may have been billed is resent after each of these waits, in seconds. After the last, the run stops."""
FAILURES_BEFORE_PROBING = 4
PROBES_TO_BLAME_THE_REQUEST = 3
PROBES_WHILE_OTHERS_FAIL_TOO = 10

Failure = Literal["rate_limit", "outage", "lost", "refusal", "setup"]
_FAILURES: dict[str, Failure] = {"rate_limit": "rate_limit", "outage": "outage", "junk": "lost", "request": "refusal"}


def failure_of(exchange: Exchange) -> Failure:
    """Return the kind of a failed try. `lost` stands for every try that may have been billed and gave no answer."""
    if exchange.error is None:
        return "outage" if exchange.outcome == "unsent" else "lost"
    return _FAILURES.get(exchange.error.kind, "setup")


def _may_be_due_to_the_request(exchange: Exchange) -> bool:
    """Return whether the try was sent, and then met a server error or was lost."""
    return exchange.outcome != "unsent" and failure_of(exchange) in ("outage", "lost")


@dataclass
class Retries:
    """The history of one call's failures and probes decides what is tried next.

    To tell an outage from a request that the provider cannot serve, the client sends a probe: the same request with a
    short message in place of the real ones. If probes are answered while the request keeps failing, it is to blame.
    """

    asks_for_json: bool
    """If true, the request has a `response_format`."""
    failures: int = 0
    """Failures are counted since the call began, in any start of the run. Rate limits do not count."""
    resent: int = 0
    """This start of the run has sent the request again this many times after it was lost."""
    answered_probes: int = 0
    """This many probes were answered in a row, each just after a failure of the request."""
    probe_was_refused: bool = False
    others_were_answered: bool = False
    """Another real call of the run has been answered since this one last failed."""
    others_are_failing: bool = False

    def count(self, exchange: Exchange) -> None:
        if _may_be_due_to_the_request(exchange):
            self.failures += 1

    def wants_a_probe(self, exchange: Exchange) -> bool:
        is_persistent = self.failures >= FAILURES_BEFORE_PROBING and _may_be_due_to_the_request(exchange)
        return failure_of(exchange) == "refusal" or is_persistent

    def note_probe(self, probe: Exchange) -> None:
        is_answered = probe.outcome == "probe"
        self.answered_probes = self.answered_probes + 1 if is_answered else 0
        self.probe_was_refused = not is_answered and failure_of(probe) == "refusal"

    def cause_to_give_up(self, exchange: Exchange) -> Cause | None:
        """Return why the call fails for good with this try, or None if it does not."""
        if failure_of(exchange) == "refusal":
            assert exchange.error is not None
            cause = exchange.error.cause
            if cause in ("context_length", "content_filter"):
                return cause
            if self.asks_for_json and (cause == "schema_refused" or self.probe_was_refused):
                return "schema_refused"
            return "refused" if self.answered_probes else None
        # A provider in trouble may answer short probes and nothing else.
        is_suspect = self.others_are_failing and not self.others_were_answered
        needed = PROBES_WHILE_OTHERS_FAIL_TOO if is_suspect else PROBES_TO_BLAME_THE_REQUEST
        is_to_blame = self.answered_probes >= needed and _may_be_due_to_the_request(exchange)
        return "kept_failing" if is_to_blame else None

    def own_wait(self) -> float:
        """Return the least wait after a server error. It doubles, so that such errors blame no request for a minute."""
        return 2.0 ** min(self.failures - 1, 6)
