"""`audit --reask` sends some of a run's requests to the reviewer's own server, and compares the replies."""

import json
import random
from contextlib import closing
from typing import NamedTuple

from xplearn.audit.options import AuditOptions
from xplearn.campaign.run_record import RunRecord
from xplearn.core.data import brief, parse
from xplearn.core.errors import Mismatch, NotChecked
from xplearn.core.events import Progress
from xplearn.core.text import listed
from xplearn.providers.access import access_to
from xplearn.providers.exchange import Exchange
from xplearn.providers.formats import GEMINI, MESSAGES
from xplearn.providers.formats.base import LIMIT_PARAMETERS
from xplearn.providers.formats.messages import VERSION_HEADER
from xplearn.providers.model import Model
from xplearn.providers.reply import Reply
from xplearn.providers.table import provider_at
from xplearn.providers.transport import Transport
from xplearn.providers.variables import Variables
from xplearn.record.cassette import HttpRequest
from xplearn.record.recorder import NoResponse
from xplearn.stats import intervals

TIMEOUT = 960.0
SHORT_REPLY = 16
"""Where the text cannot be compared, only the prompt's tokens matter, so no more than this many are asked for."""
LONGEST_JUDGED = 40
"""Two honest servers round differently, so replies of more characters than this usually part ways."""
HONEST_DIFFERENCES = 0.15
"""The check fails if the share of short replies that differ is shown to be greater than this."""


class Reasked(NamedTuple):
    label: str
    tokens: tuple[int, int] | None
    """The prompt's recorded tokens come first, and then those that the reviewer's server counts."""
    texts: tuple[str, str] | None
    """The recorded reply and the new one are kept, without spaces, if the request was made at temperature 0."""


def ask_again(record: RunRecord, options: AuditOptions) -> list[Reasked]:
    """Send some of the recorded requests, drawn here so that the author cannot know which."""
    assert options.reask and options.base_url
    access = access_to(options.base_url, "flag", Variables.load())
    model = record.definition.model
    assert model is not None

    def is_wanted(exchange: Exchange) -> bool:
        return _can_be_asked_again(exchange) and _is_for_the_server(exchange, model, options.model)

    total = sum(is_wanted(exchange) for _, exchange in record.tries())
    name = model.named(options.model).name if options.model in model.others else options.model
    drawn = set(random.SystemRandom().sample(range(total), min(options.reask, total)))
    answered = ((attempt, exchange) for attempt, exchange in record.tries() if is_wanted(exchange))
    found: list[Reasked] = []
    with closing(Transport(access, TIMEOUT)) as transport:
        for number, (attempt, exchange) in enumerate(answered):
            if number in drawn:
                options.emit(Progress("--reask", "asking your server", len(found), len(drawn), "requests"))
                found.append(_ask(transport, attempt.intent.request.body, exchange, name))
    return found


def _can_be_asked_again(exchange: Exchange) -> bool:
    """A reviewer's own server does not speak Gemini's format."""
    return exchange.completion is not None and exchange.form is not GEMINI


def _is_for_the_server(exchange: Exchange, model: Model, named: str | None) -> bool:
    """Return whether the reviewer's server stands for this call's model. Another model's reply would differ.

    It stands for the run's own server, or for the one model that `--model` names.
    """
    listed = model.listed_as(exchange.url, exchange.asked)
    if named in model.others:
        wanted = model.named(named)
        return exchange.asked == wanted.name and model.server_of(listed) == model.server_of(named)
    if exchange.route:
        return True
    return model.server_of(listed) is None and (named is None or exchange.asked == model.name)


def _ask(transport: Transport, body: str, exchange: Exchange, model: str | None) -> Reasked:
    request = {key: value for key, value in parse(body).items() if key not in ("stream", "stream_options", "store")}
    request["model"] = model or request.get("model")
    if not (is_greedy := request.get("temperature") == 0):
        request |= {key: SHORT_REPLY for key in LIMIT_PARAMETERS if key in request}
    # The path is that of our own wire format, and never one from the record.
    uri, headers = f"{transport.base_url}/{exchange.form.path}", {"content-type": ["application/json"]}
    if exchange.form is MESSAGES:
        headers |= VERSION_HEADER
    try:
        response = transport.send(HttpRequest(method="POST", uri=uri, headers=headers, body=json.dumps(request)))
    except NoResponse as error:
        raise NotChecked(f"your server did not answer {exchange.label}: {error}") from None
    recorded, new = exchange.completion, exchange.form.read(response, provider_at(uri))
    if not isinstance(new, Reply):
        raise NotChecked(f"your server did not answer {exchange.label}: {new.message}")
    assert recorded is not None
    tokens = (recorded.usage.prompt, new.usage.prompt) if recorded.usage and new.usage else None
    return Reasked(exchange.label, tokens, (_text(recorded), _text(new)) if is_greedy else None)


def _text(reply: Reply) -> str:
    return "".join("".join([reply.content, *(call.name + call.arguments for call in reply.tool_calls)]).split())


def judge(found: list[Reasked]) -> str:
    """Return how the replies compare. Raise Mismatch if they differ more than those of two honest servers do."""
    counted = [(one.label, *one.tokens) for one in found if one.tokens]
    worded = [(one.label, *one.texts) for one in found if one.texts]
    if not (counted or worded):
        raise NotChecked("no request has a token count from both servers, or used temperature 0")
    miscounted = [(label, was, now) for label, was, now in counted if was != now]
    short = [(label, was, now) for label, was, now in worded if len(was) <= LONGEST_JUDGED]
    unlike = [(label, was, now) for label, was, now in short if was != now]
    summary = f"the prompt has the recorded number of tokens in {len(counted) - len(miscounted)} of {len(counted)}"
    summary += " requests that were asked again"
    if short:
        summary += f"; the reply is the recorded one for {len(short) - len(unlike)} of {len(short)} short replies"
    if unlike:
        summary += f" (differing: {listed([label for label, _, _ in unlike])})"
    if longer := [was == now for _, was, now in worded if len(was) > LONGEST_JUDGED]:
        summary += f"; of {len(longer)} longer replies, which honest servers word differently, {sum(longer)} are equal"
    if not short:
        summary += "; no short reply was made at temperature 0, so nothing is shown about the replies"
    if miscounted:
        label, was, now = miscounted[0]
        raise Mismatch(
            f"{summary}. {label} was recorded with {was:,} tokens, and your server counts {now:,}. Either the record is"
            " not this model's, or your server has another chat template"
        )
    if unlike and intervals.share_interval(len(unlike), len(short))[0] > HONEST_DIFFERENCES:
        label, said, says = unlike[0]
        raise Mismatch(
            f"{summary}. {label} was recorded as {brief(said)}, and your server says {brief(says)}. Either the replies"
            " are not this model's, or your server has other weights"
        )
    return summary
