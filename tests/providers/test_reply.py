import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.runs import lines
from tests.support.server import completion
from xplearn.providers.api_errors import ApiError
from xplearn.providers.formats import CHAT
from xplearn.providers.prices import look_up
from xplearn.providers.reply import Reply
from xplearn.providers.structured import json_object
from xplearn.providers.table import PROVIDERS
from xplearn.record.cassette import Body, HttpResponse, Status


def read(body, status=200, provider="compatible", headers=None):
    text = body if isinstance(body, str) else json.dumps(body)
    response = HttpResponse(status=Status(code=status, message=""), headers=headers or {}, body=Body(string=text))
    return CHAT.read(response, PROVIDERS[provider])


@pytest.mark.parametrize(
    ("provider", "status", "error", "kind"),
    [
        ("moonshot", 429, {"type": "rate_limit_reached_error", "message": "reached max RPM: 3"}, "rate_limit"),
        ("moonshot", 429, {"type": "rate_limit_reached_error", "message": "reached TPD rate limit"}, "daily_limit"),
        ("moonshot", 429, {"type": "engine_overloaded_error"}, "rate_limit"),
        ("moonshot", 429, {"type": "exceeded_current_quota_error"}, "setup"),
        ("moonshot", 400, {"type": "content_filter"}, "request"),
        ("moonshot", 401, {}, "setup"),
        ("moonshot", 404, {}, "setup"),
        ("moonshot", 500, {}, "outage"),
        ("dashscope", 429, {"code": "insufficient_quota", "message": "Allocated quota exceeded"}, "rate_limit"),
        ("dashscope", 429, {"code": "insufficient_quota", "message": "Free allocated quota exceeded"}, "setup"),
        ("dashscope", 429, {"code": "limit_burst_rate"}, "rate_limit"),
        ("dashscope", 429, {"code": "PrepaidBillOverdue"}, "setup"),
        ("dashscope", 400, {"code": "Arrearage"}, "setup"),
        ("dashscope", 400, {"code": "data_inspection_failed"}, "request"),
        ("openai", 429, {"type": "insufficient_quota"}, "setup"),
        ("openai", 429, {"code": "project_spend_limit_exceeded"}, "setup"),
        ("openai", 429, {"code": "slow_down"}, "rate_limit"),
        ("openrouter", 408, {"code": 408}, "outage"),
        ("openrouter", 402, {"code": 402}, "setup"),
        ("openrouter", 403, {"code": 403, "message": "Your input was flagged"}, "request"),
        ("openrouter", 200, {"code": 502}, "outage"),
        ("openrouter", 200, {"code": 429}, "rate_limit"),
        ("compatible", 400, {"type": "exceed_context_size_error"}, "request"),
        *[("openrouter", status, {"code": status}, "outage") for status in (500, 504, 520, 524)],
        ("openrouter", 529, {"code": 529}, "rate_limit"),
        ("openrouter", 402, {"code": 402, "metadata": {"reason": "in_flight_budget_exhausted"}}, "rate_limit"),
        ("openrouter", 200, {"message": "Upstream error"}, "outage"),
        ("openai", 429, {"message": "Request too large for gpt on tokens per min"}, "request"),
        ("compatible", 400, {"message": "Your credit balance is too low"}, "setup"),
        ("compatible", 200, None, "junk"),
        ("compatible", 307, {}, "setup"),
    ],
)
def test_errors_are_sorted_as_each_providers_docs_say(provider, status, error, kind):
    assert read({"error": error}, status, provider).kind == kind


def test_a_gateways_html_is_read_by_its_status():
    assert read("<html>\n Gateway Time-out</html>", 504, "moonshot") == ApiError(
        "outage", "HTTP 504: <html> Gateway Time-out</html>"
    )


def test_an_error_inside_a_choice_is_an_error():
    body = completion("ACTION: go north", finish="error")
    assert read(body, provider="openrouter").kind == "outage"
    body["choices"][0]["error"] = {"code": 402, "message": "No credit."}
    assert read(body, provider="openrouter").kind == "setup"


def test_the_upstreams_own_words_are_shown_and_decide_the_cause():
    raw = '{"error": {"code": "context_length_exceeded"}}'
    said = read({"error": {"code": 400, "message": "Provider returned error", "metadata": {"raw": raw}}}, 400)
    assert (said.message, said.cause) == (f"HTTP 400: Provider returned error: {raw}", "context_length")


@pytest.mark.parametrize("finish", ["eos", "", "STOP", "end_turn"])
def test_other_words_for_a_normal_end_are_no_flaw(finish):
    assert read(completion("Hello", finish=finish)).flaw == ""


def test_infinite_logprobs_are_read():
    body = completion("Hello")
    body["choices"][0]["logprobs"] = {"content": [{"token": "Hello", "logprob": float("-inf")}]}
    assert read(body).logprobs[0]["logprob"] == float("-inf")


@pytest.mark.parametrize(("is_byok", "upstream", "billed"), [(True, 2.0, 2.5), (False, 0.5, 0.5), (True, None, None)])
def test_with_the_users_own_key_the_upstreams_cost_is_added(is_byok, upstream, billed):
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "cost": 0.5, "is_byok": is_byok}
    usage["cost_details"] = {"upstream_inference_cost": upstream}
    assert read(completion("a", usage=usage)).usage.billed == billed


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('<think>Maybe {"a": 0}.</think>{"a": 1}', {"a": 1}),
        ('A draft {"a": 0} is no answer.</think>\nHere:\n```Json\n{"a": 1}\n```\nMore {soon}?', {"a": 1}),
        ('{"a": "</think> and ```"}', {"a": "</think> and ```"}),
        ('<think>Maybe {"a": 0}', None),
        ('{"steps": [{"a": 1}, {"a"', None),
        ('{"a": NaN}', None),
        ("No.", None),
    ],
)
def test_json_is_found_among_thinking_and_prose_but_never_in_a_fragment(text, found):
    assert json_object(text) == found


def test_the_json_replies_that_users_reported_are_read(reference):
    cases = [case for case in lines(reference / "hard-replies.jsonl") if case["kind"] == "json"]
    assert cases
    assert [json_object(case["reply"]) for case in cases] == [case["right"] for case in cases]


def test_keep_alive_spaces_before_a_reply_are_passed_over():
    assert read("\n  \n" + json.dumps(completion("Hello"))).content == "Hello"


def test_a_partial_reply_that_claims_to_be_whole_has_a_flaw():
    assert "part" in read(completion("Hel"), headers={"x-dashscope-partialresponse": ["true"]}).flaw


def test_a_refusal_has_a_flaw():
    body = completion("Sorry.")
    body["choices"][0]["message"]["refusal"] = "No."
    assert read(body).flaw == "the model refused"


def test_cached_and_long_prompts_have_their_own_rates():
    price = look_up("https://api.openai.com/v1", "gpt-5.6-luna")

    def cost(prompt, **details):
        usage = {"prompt_tokens": prompt, "completion_tokens": 1000, "prompt_tokens_details": details}
        return price.of(read(completion("a", usage=usage)).usage)

    assert cost(10_000, cached_tokens=4000, cache_write_tokens=1000) == pytest.approx(
        (5000 * 0.2 + 4000 * 0.02 + 1000 * 0.25 + 1000 * 1.2) / 1e6
    )
    assert cost(300_000) == pytest.approx((300_000 * 0.4 + 1000 * 1.8) / 1e6)


KEYS = st.sampled_from(["choices", "message", "content", "error", "code", "usage", "prompt_tokens", "id", "text"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4),
)


@given(JSON, JSON, st.sampled_from([200, 429, 500]))
def test_no_body_can_crash_the_reader(odd, other, status):
    assert isinstance(read(odd, status), Reply | ApiError)
    assert isinstance(read(completion(odd, id=other, usage=other, finish=other), status), Reply | ApiError)
