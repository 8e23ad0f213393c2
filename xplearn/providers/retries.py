"""A failed try is sent again, within bounds, unless the provider's answer shows that the failure is the agent's."""

import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Literal

from xplearn.core.data import brief
from xplearn.providers.exchange import Exchange
from xplearn.providers.formats.base import parsed
from xplearn.providers.reply import CUT, EMPTY, INCOMPLETE, Reply, Usage
from xplearn.record.cassette import HttpResponse

Failure = Literal["rate_limit", "outage", "lost", "empty", "refusal", "setup"]

RESEND_WAITS: dict[Failure, tuple[float, ...]] = {
    "lost": (0.2, 3, 12),  # each may have been billed in full
    "empty": tuple(number / 5 for number in range(1, 51)),  # these come in bursts
    "refusal": (0.5, 1, 2, 4, 8, 16, 32),  # together past a minute, after which a limit on tokens has room again
}
"""A request is sent again after each of these waits, in seconds. After the last, the run stops."""
FEW_RESENDS = 4
"""These are enough for a refusal of something that has never been answered in this run."""
NOTHING_WRITTEN = "the reply is empty or an error's text, and the model wrote no token"

GREETING = "Say hello, in JSON if you must."
"""A probe asks this, to find out whether the server writes anything after the same conversation."""

_FAILURES: dict[str, Failure] = {"rate_limit": "rate_limit", "outage": "outage", "junk": "lost", "request": "refusal"}
_NO_TOKENS = re.compile(r'"(completion|output)_tokens":\s*0\b')
_ERROR_AS_TEXT = re.compile(
    r"\W*(the |our )?(server|service|system|model|upstream) is (\w+ )?(busy|overloaded|unavailable).{0,200}"
    r"|\W*((api |upstream |proxy )?error\W? ?[45]\d\d\b|internal server error|rate limit (exceeded|reached)).{0,200}"
    r"|\W*(too many requests|服务器?繁忙|系统繁忙).{0,200}",
    re.IGNORECASE | re.DOTALL,
)
_OTHER_OUTPUTS = ("function_call", "audio", "images")
_PASSING_STATUSES = (421, 424, 425, 498, 499)  # Groq has no capacity at 498, and Gemini has cancelled at 499
_STATUSES_OF_PAGES = (301, 302, 303, 307, 308, 403, 404, 405, 410)


def wrote_nothing(reply: Reply) -> bool:
    """Return whether the reply is empty, or holds only a gateway's error for which no token was counted."""
    if counts_tokens(reply.usage) and not reply.flaw.startswith(EMPTY):
        return False
    if _ERROR_AS_TEXT.fullmatch(reply.content.strip()):
        return True
    return reply.flaw.startswith((EMPTY, CUT, INCOMPLETE)) and is_blank(reply)


def is_blank(reply: Reply) -> bool:
    has_other_output = any(item.get(key) for item in reply.items for key in _OTHER_OUTPUTS)
    return not (reply.content.strip() or reply.reasoning.strip() or reply.tool_calls or has_other_output)


def counts_tokens(usage: Usage | None) -> bool:
    """An empty reply that counts tokens may be a model's or a sick server's. Only a probe tells which."""
    return usage is not None and usage.completion > 0


def why_partial(reply: Reply) -> str | None:
    """Return what shows that the provider sent only a part of the reply, or None if nothing does."""
    if reply.upstream_failure:
        return f"{INCOMPLETE}: its upstream finished with {brief(reply.upstream_failure)}"
    return reply.flaw if reply.flaw.startswith(INCOMPLETE) else None


def has_a_passing_status(exchange: Exchange) -> bool:
    return exchange.status in _PASSING_STATUSES


def is_a_gateways_page(exchange: Exchange) -> bool:
    """Return whether something in front of the API turned the request away. The API's own errors are JSON."""
    return exchange.status in _STATUSES_OF_PAGES and not isinstance(parsed(exchange.body), dict)


def failure_of(exchange: Exchange) -> Failure:
    """Return the kind of a failed try. `lost` stands for a try that may have been billed and gave no answer."""
    if exchange.problem == NOTHING_WRITTEN:
        return "empty"
    if exchange.error is None:
        return "outage" if exchange.outcome == "unsent" else "lost"
    if exchange.error.kind == "junk" and _NO_TOKENS.search(exchange.body):
        return "empty"
    return _FAILURES.get(exchange.error.kind, "setup")


@dataclass
class Retries:
    """The history of one call's failures decides what is tried next."""

    run_has_answers: bool
    failures: int = 0
    """Sent tries that failed are counted since the call began, in any start of the run. Rate limits do not count."""
    resent: Counter[Failure] = field(default_factory=Counter)
    """This start of the run has sent the request again this many times after each kind of failure."""
    passes_without_schema: bool = False
    """If true, the whole request was answered once its schema had been moved into the prompt."""
    server_writes: bool = False
    """If true, the server wrote a reply to a probe, between two empty replies to this request."""
    greetings: int = 0
    """This many probes have asked for a greeting."""

    @property
    def is_greeting_due(self) -> bool:
        """Return whether to probe now. A probe costs the whole prompt, so each waits twice as long as the last."""
        return self.resent["empty"] >= FEW_RESENDS << self.greetings

    def count(self, exchange: Exchange, failure: Failure) -> None:
        if exchange.outcome != "unsent" and failure in ("outage", "lost", "empty"):
            self.failures += 1

    def are_used_up(self, failure: Failure) -> bool:
        """Return whether to stop sending. The throttle bounds the waits for a rate limit and an outage."""
        if failure == "refusal" and not self.run_has_answers:
            return self.was_refused_repeatedly
        return failure in RESEND_WAITS and self.resent[failure] >= len(RESEND_WAITS[failure])

    @property
    def was_refused_repeatedly(self) -> bool:
        return self.resent["refusal"] >= FEW_RESENDS

    def next_wait(self, failure: Failure) -> float:
        self.resent[failure] += 1
        return RESEND_WAITS[failure][self.resent[failure] - 1]

    def own_wait(self) -> float:
        """Return the least wait after a server error. It doubles even while other calls are answered."""
        return 2.0 ** min(self.failures - 1, 6)


def retry_after(response: HttpResponse) -> float:
    """Return the seconds that the headers advise to wait."""
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        value = response.header(header)
        if value.replace(".", "", 1).isdecimal():
            return float(value) * unit
    if until := _http_date(response.header("retry-after")):
        now = _http_date(response.header("date")) or datetime.now(UTC)
        return max((until - now).total_seconds(), 0.0)
    return 0.0


def _http_date(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC)
