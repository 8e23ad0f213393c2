"""An error gets a cause only where it shows what is wrong with the request."""

import json
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from xplearn.providers.formats import CHAT
from xplearn.providers.retries import retry_after
from xplearn.providers.table import COMPATIBLE
from xplearn.record.cassette import Body, HttpResponse, Status


def response(status=200, body=None, headers=None):
    listed = {name: [value] for name, value in (headers or {}).items()}
    return HttpResponse(status=Status(code=status, message=""), headers=listed, body=Body(string=json.dumps(body)))


def read(status, message, **fields):
    return CHAT.read(response(status, {"error": {"message": message, **fields}}), COMPATIBLE)


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "Billing hard limit has been reached"),
        (400, "You have reached your specified workspace API usage limits."),
        (400, "Budget has been exceeded! Current cost: 10.2, Max budget: 10"),
        (500, "Insufficient balance"),
        (400, "API key not valid. Please pass a valid API key."),
        (400, "Unsupported value: 'temperature' does not support 0.7 with this model."),
        (400, "vendor/m is not a valid model ID"),
        (403, "Your account has been flagged for unusual activity."),
        (400, "maximum context length is 8192 tokens. However, you requested 8190 output tokens"),
        (400, "input length and `max_tokens` exceed context limit: 20 + 200000 > 200000"),
    ],
)
def test_the_set_ups_failures(status, message):
    assert read(status, message).kind == "setup"


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "Provider returned error"),
        (413, "Request Entity Too Large"),
        (413, "Prompt too long for your limit on tokens per minute"),
        (400, "Your plan has a context limit of 4096 tokens. Add credits to raise it."),
        (400, "The content filter timed out."),
        (400, "The moderation service failed."),
        (400, "Structured outputs need a paid subscription."),
    ],
)
def test_what_only_sounds_like_the_agents_failure_has_no_cause(status, message):
    assert read(status, message).cause is None


@pytest.mark.parametrize(
    ("message", "code", "cause"),
    [
        ("This account may not ask that.", "cyber_policy", "content_filter"),
        ("Blocked.", "misalignment_policy_violation", "content_filter"),
        ("Invalid prompt: your prompt was flagged.", None, "content_filter"),
        ("Failed to call a function.", "tool_use_failed", "refused"),
        ("prompt is too long: 250000 tokens > 200000 maximum", None, "context_length"),
        ("input length and `max_tokens` exceed context limit: 199000 + 8192 > 200000", None, "context_length"),
    ],
)
def test_the_agents_failures(message, code, cause):
    said = read(400, message, code=code)
    assert (said.kind, said.cause) == ("request", cause)


def test_a_rate_limit_that_links_to_the_billing_page_is_waited_out():
    assert read(429, "Rate limit reached. Add a payment method at example.com/account/billing.").kind == "rate_limit"


@pytest.mark.parametrize("odd", [[], {"a": 1}, [{"violations": 3, "retryDelay": "soon"}], "text"])
def test_odd_fields_are_passed_over(odd):
    assert read(429, "Slow down.", code=odd, details=odd).retry_delay == 0


def test_a_date_to_retry_after_is_held_against_our_clock_if_the_reply_has_none():
    in_a_day = format_datetime(datetime.now(UTC) + timedelta(days=1), usegmt=True)
    assert retry_after(response(headers={"retry-after": in_a_day})) == pytest.approx(86_400, rel=0.01)


@pytest.mark.parametrize("value", ["soon", "Thu, 01 Jan 1970 00:00:00 GMT", "Thu, 99 Oct 99999999999 10:00:20 GMT"])
def test_an_unusable_date_advises_no_wait(value):
    assert retry_after(response(headers={"retry-after": value})) == 0
