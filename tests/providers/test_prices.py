"""What a call costs, and what the budget sets aside for it."""

import threading

import pytest

from tests.support.faults import exchange, exchange_of, fault, handed_over, message, response
from tests.support.server import completion
from xplearn.core.errors import Stopped
from xplearn.providers.budget import Budget, Meter, cost_of
from xplearn.providers.model import Model
from xplearn.providers.prices import Price, look_up
from xplearn.providers.usage import TotalUsage

OPENAI, CLAUDE = "https://api.openai.com/v1", "https://api.anthropic.com"
STATED = Price(input=5, output=25)
TIERED = Price.model_validate(STATED.plain() | {"service_tiers": {"priority": {"input": 10, "output": 50}}})


def cost(body, form="chat", price=STATED):
    return cost_of(exchange(body, form, price=price), None)


def meter(*earlier, price=STATED, **limits):
    model = Model(
        provider="compatible", base_url=OPENAI, name="m", parameters={}, keyed=False, max_tokens=10, price=price
    )
    return Meter(Budget(**limits), model, earlier)


def obstacle(meter, form="responses", **request):
    try:
        with meter.reserve(exchange({}, form, request).demand):
            return ""
    except Stopped as stop:
        return str(stop)


@pytest.mark.parametrize("is_listed", [True, False])
def test_each_lifetime_of_the_cache_and_each_search_has_its_rate(is_listed):
    price = look_up(CLAUDE, "claude-opus-5") if is_listed else STATED
    writes = {"ephemeral_5m_input_tokens": 1000, "ephemeral_1h_input_tokens": 2000}
    body = message(cache_creation_input_tokens=3000, cache_creation=writes, server_tool_use={"web_search_requests": 2})
    assert cost(body, "messages", price) == pytest.approx((100 * 5 + 10 * 25 + 1000 * 6.25 + 2000 * 10) / 1e6 + 0.02)


def test_a_rate_of_zero_is_stored_and_used():
    price = Price(input=0, output=0, web_searches=0)
    assert cost(message(server_tool_use={"web_search_requests": 2}), "messages", price) == 0


def test_openais_searches_are_billed_but_not_the_pages_that_it_opens():
    steps = [{"type": "web_search_call", "action": {"type": kind}} for kind in ("search", "open_page", "search")]
    assert cost(response(output=steps), "responses") == pytest.approx(0.00075 + 0.02)


@pytest.mark.parametrize(("model", "rate"), [("text-embedding-3-small", 0.02), ("text-embedding-3-large", 0.13)])
def test_embeddings_are_priced_by_their_input(model, rate):
    body = {"data": [{"embedding": [1]}], "usage": {"prompt_tokens": 10**6}}
    assert cost(body, "embeddings", look_up(OPENAI, model)) == pytest.approx(rate)


@pytest.mark.parametrize(("tier", "factor"), [(None, 1), ("default", 1), ("flex", 0.5), ("priority", 2)])
def test_the_tier_in_the_reply_sets_the_price(tier, factor):
    price, right = look_up(OPENAI, "gpt-5.6-luna"), pytest.approx(factor * (100 * 0.2 + 10 * 1.2) / 1e6)
    assert cost(completion("Yes.", service_tier=tier), price=price) == right
    assert cost([completion("Yes.", service_tier=tier)], price=price) == right
    assert cost(response(service_tier=tier), "responses", price) == right


def test_the_tier_in_the_request_does_not():
    read = exchange(completion("Yes.", service_tier="default"), request={"service_tier": "priority"}, price=TIERED)
    assert cost_of(read, None) == pytest.approx(0.00075)


@pytest.mark.parametrize(
    ("body", "form"),
    [
        (completion("Yes.", service_tier="ultrafast"), "chat"),
        (completion("Yes.", service_tier="scale"), "chat"),
        (message(speed="fast"), "messages"),
        (message(service_tier="batch"), "messages"),
        (message(iterations=[{"type": "advisor_message", "input_tokens": 9, "output_tokens": 9}]), "messages"),
        (handed_over("m", "other"), "messages"),
    ],
)
def test_a_call_at_rates_that_are_not_known_has_no_cost(body, form):
    total = TotalUsage.of([exchange(body, form, price=look_up(OPENAI, "gpt-5.6-luna"))], None)
    assert (total.cost_usd, total.calls_without_cost) == (None, 1)


def test_a_price_without_the_new_rates_is_stored_as_before():
    assert set(STATED.plain()) == {"input", "output", "cache_read", "cache_write", "tiers", "audio_hour"}


@pytest.mark.parametrize(
    "request_", [{"previous_response_id": "resp_a"}, {"conversation": "conv"}, {"conversation": {"id": "conv"}}]
)
def test_history_on_the_server_is_reserved(request_):
    first = exchange(response(tokens=50_000), "responses", {"conversation": "conv"})
    assert "is reached" in obstacle(meter(first, tokens=100_000), **request_)
    assert "is reached" in obstacle(meter(first, usd=0.5), **request_)
    assert not obstacle(meter(first, tokens=101_000), **request_)
    assert not obstacle(meter(first, tokens=100_000))


def test_a_reply_without_a_count_is_charged_with_its_history():
    first = exchange(response(tokens=50_000), "responses")
    second = exchange(response("resp_b", usage=None), "responses", {"previous_response_id": "resp_a"})
    assert "is reached" in obstacle(meter(first, second, tokens=150_000), previous_response_id="resp_b")


@pytest.mark.parametrize("request_", [{"previous_response_id": "elsewhere"}, {"conversation": "elsewhere"}])
def test_a_history_that_is_not_on_the_record_has_no_bound(request_):
    assert "cannot be enforced" in obstacle(meter(tokens=10**9), **request_)
    assert "cannot be enforced" in obstacle(meter(usd=1000), **request_)
    assert not obstacle(meter(calls=1), **request_)


def test_a_call_may_follow_a_response_that_is_still_being_recorded():
    shared, first, found = meter(tokens=10**6), exchange(response(), "responses"), []
    follower = threading.Thread(target=lambda: found.append(obstacle(shared, previous_response_id="resp_a")))
    with shared.reserve(first.demand):
        follower.start()
        follower.join(0.05)
        shared.add(first)
    follower.join()
    assert found == [""]


@pytest.mark.parametrize(
    ("form", "request_"),
    [
        ("chat", {"service_tier": "priority"}),
        ("responses", {"service_tier": "fast"}),
        ("messages", {"system": [{"cache_control": {"ttl": "1h"}}]}),
        ("messages", {"tools": [{"type": "web_search_20250305", "max_uses": 3}]}),
        ("responses", {"tools": [{"type": "web_search"}]}),
    ],
)
def test_what_a_request_asks_for_at_a_higher_rate_is_reserved(form, request_):
    assert not obstacle(meter(price=TIERED, usd=0.0025), form, other=request_)
    assert "is reached" in obstacle(meter(price=TIERED, usd=0.0025), form, **request_)


def test_a_tier_that_the_account_chose_is_expected_again():
    first = exchange(completion("Yes.", service_tier="priority"))
    assert "is reached" in obstacle(meter(first, price=TIERED, usd=0.0015 + 0.0025))
    assert "cannot be enforced" in obstacle(meter(first, usd=1000))


def test_dollars_cannot_be_limited_at_unknown_rates_unless_those_are_lower():
    assert "cannot be enforced" in obstacle(meter(usd=1000), service_tier="priority")
    assert "cannot be enforced" in obstacle(meter(exchange(handed_over("m", "other"), "messages"), usd=1000))
    assert not obstacle(meter(usd=1000), service_tier="flex")


def test_a_dry_run_counts_on_the_tier_that_is_asked_for(cli):
    def most(tier):
        flags = ["--provider", "openai", "--set", f"model.parameters.service_tier={tier}", "--dry-run", "--json"]
        return cli("run", "7-2-any", *flags).json["at_most"]["cost_usd"]

    assert most("priority") == pytest.approx(2 * most("default"))
    assert most("ultrafast") is None


@pytest.mark.parametrize(
    ("name", "url", "usd"),
    [
        ("one-hour cache write and searches", CLAUDE, 1.038),
        ("embeddings", OPENAI, 0.0001),
        ("served in another tier", OPENAI, (1000 * 0.4 + 100 * 2.4) / 1e6),
    ],
)
def test_the_documented_charges(reference, name, url, usd):
    row = fault(reference, name)
    price = look_up(url, row["body"]["model"])
    assert cost_of(exchange_of(row, price=price), None) == pytest.approx(usd)


def test_the_documented_history_is_reserved(reference):
    row = fault(reference, "history on the server is billed")
    spent = meter(exchange_of(row), tokens=2 * 52_006)
    assert "is reached" in obstacle(spent, previous_response_id=row["body"]["id"])
