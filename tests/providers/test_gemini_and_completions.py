"""Gemini's own format and the legacy /completions, from the request to the gates."""

from pathlib import Path

import pytest

from tests.support.cassettes import interaction
from tests.support.faults import streamed
from tests.support.provider import Cut, Provider, completions, gemini
from tests.support.sending import MODEL, Program
from tests.support.server import Response
from xplearn.audit.vcr.checks import audit_cassette
from xplearn.core.errors import Stopped
from xplearn.gates.calls import RequestedModel, WholeReplies
from xplearn.providers import formats, prices
from xplearn.providers.budget import TEMPLATE_TOKENS, worst_case
from xplearn.providers.exchange import demand_of
from xplearn.providers.reply import CUT, FILTERED
from xplearn.providers.sending import Call
from xplearn.providers.table import GOOGLE
from xplearn.record.cassette import HttpRequest

FLASH = "gemini-2.5-flash"
GENERATE, STREAM = f"v1beta/models/{FLASH}:generateContent", f"v1beta/models/{FLASH}:streamGenerateContent?alt=sse"
EMBED, LEGACY = "v1beta/models/e:batchEmbedContents", "v1/completions"
ASK = {"contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}
PROMPT = {"model": "m", "prompt": "Hi"}
KEY = "AIzaSyD8f3kQ0zW7vLm2Xc9Rt5Yb1Nh6Jg4Pq0e"
EVERY_WAY = [(GENERATE, ASK), (STREAM, ASK), (LEGACY, PROMPT), (LEGACY, PROMPT | {"stream": True})]


@pytest.fixture
def start(tmp_path):
    """Gives a program and its server, which answers with these steps and then with "Hello"."""
    opened = []

    def start(*steps, **options):
        ahead = [Response(step) if isinstance(step, dict | list) else step for step in steps]
        server = Provider(lambda request: ahead.pop(0) if ahead else "Hello")
        program = Program(tmp_path / f"{len(opened)}.jsonl", server.root, **options)
        opened.extend([server, program.connection.transport])
        return program, server

    yield start
    for one in opened:
        one.close()


def said(*parts, finish="STOP", model=FLASH, **usage):
    candidate = {"content": {"parts": list(parts)}, "finishReason": finish}
    counts = {"promptTokenCount": 100} | usage
    return {"candidates": [candidate], "usageMetadata": counts, "modelVersion": model, "responseId": "a"}


def continued(*choices, written=10):
    listed = [{"index": index, "text": text, "finish_reason": end} for index, (text, end) in enumerate(choices)]
    usage = {"prompt_tokens": 100, "completion_tokens": written}
    return completions("", "m", "a")[0] | {"choices": listed, "usage": usage}


@pytest.mark.parametrize(
    ("path", "form"),
    [
        ("v1/chat/completions", formats.CHAT),
        ("openai/deployments/d/completions?api-version=1", formats.COMPLETIONS),
        ("v1/projects/p/locations/l/publishers/google/models/g:generateContent", formats.GEMINI),
        ("v1beta/models/g%3AstreamGenerateContent", formats.GEMINI),
        ("v1beta/models/g:embedContent", formats.GEMINI_EMBEDDINGS),
        ("v1beta/models/g:countTokens", None),
        ("search?q=/models/g:generateContent", None),
    ],
)
def test_a_format_is_known_by_its_path(path, form):
    assert formats.format_at(f"https://example.org:8443/{path}") is form


@pytest.mark.parametrize(("path", "asked"), EVERY_WAY)
def test_a_reply_has_its_text_model_and_usage(start, path, asked):
    done = start()[0].post(path, asked)
    name = asked.get("model", FLASH)
    assert (done.reply.content, done.asked, done.reply.model) == ("Hello", name, name)
    assert (done.usage.prompt, done.usage.completion) == (100, 10)
    assert WholeReplies().judge([done], MODEL).passed


@pytest.mark.parametrize(("path", "asked"), EVERY_WAY[1::2])
def test_a_stream_that_breaks_off_is_sent_again(start, path, asked):
    program, _ = start(Cut(cleanly=True))
    program.post(path, asked)
    assert [one.outcome for one in program.tries] == ["lost", "answered"]


def test_an_empty_stream_of_gemini_is_sent_again_unseen(start):
    program, _ = start(streamed([said({"text": "", "thoughtSignature": "abc"})]))
    chunks = []
    assert program.post(STREAM, ASK, on_chunk=chunks.append).reply.content == "Hello"
    assert (len(program.tries), b"abc" in b"".join(chunks), b"Hel" in b"".join(chunks)) == (2, False, True)


def test_a_stream_without_sse_is_a_list(start):
    done = start(gemini("Hello", FLASH, "a")[1])[0].post(STREAM.partition("?")[0], ASK)
    assert (done.reply.content, done.reply.flaw, done.usage.total) == ("Hello", "", 110)


@pytest.mark.parametrize(("query", "headers"), [(f"&key={KEY}", {}), ("", {"x-goog-api-key": KEY})])
def test_the_key_reaches_gemini_and_never_the_record(start, query, headers):
    program, server = start(Response({"error": {"code": 400, "message": f"API key not valid: {KEY}"}}, 400))
    with pytest.raises(Stopped) as stop:
        program.post(STREAM + query, ASK, headers)
    assert (server.paths, server.headers[0]["x-goog-api-key"]) == ([f"/{STREAM}"], KEY)
    recorded = program.path.read_text()
    assert "not valid" in recorded
    assert KEY not in recorded + str(stop.value)


BLOCKED = said() | {"candidates": None, "promptFeedback": {"blockReason": "OTHER"}}


@pytest.mark.parametrize("path", [GENERATE, STREAM])
@pytest.mark.parametrize(
    ("body", "flaw"),
    [
        (BLOCKED, FILTERED),
        (said(finish="SAFETY"), FILTERED),
        (said(finish="IMAGE_SAFETY"), FILTERED),
        (said(finish="MAX_TOKENS", thoughtsTokenCount=50), CUT),
        (said(finish="MALFORMED_FUNCTION_CALL"), "its tool call is malformed"),
        (said({"functionCall": {"name": "f", "args": {}}}, candidatesTokenCount=3), ""),
        (said({"inlineData": {"mimeType": "image/png", "data": "AA=="}}, candidatesTokenCount=3), ""),
    ],
)
def test_the_models_own_outcome_is_never_asked_for_again(start, path, body, flaw):
    program, server = start(streamed([body]) if path == STREAM else body)
    assert (program.post(path, ASK).reply.flaw, len(server.requests)) == (flaw, 1)


@pytest.mark.parametrize(
    ("path", "asked", "body"),
    [
        (GENERATE, ASK, said()),
        (GENERATE, ASK, said() | {"candidates": []}),
        (GENERATE, ASK, said({"text": "He"}, finish="OTHER", candidatesTokenCount=1)),
        (GENERATE, ASK, said({"text": "He"}, finish=None, candidatesTokenCount=1)),
        (LEGACY, PROMPT, continued(("", "stop"), written=0)),
        (LEGACY, PROMPT, continued(("A", "length"), ("B", None))),
        (LEGACY, PROMPT, continued(("A", "length"), ("B", "error"))),
    ],
)
def test_the_providers_failure_is_sent_again(start, path, asked, body):
    program, _ = start(body)
    program.connection.throttle.back_off = lambda *_: 0.0
    assert (program.post(path, asked).reply.content, len(program.tries)) == ("Hello", 2)


def test_a_prompt_too_long_for_gemini_fails_the_call(start):
    message = "The input token count (2000000) exceeds the maximum number of tokens allowed (1048576)."
    program, _ = start(Response([{"error": {"code": 400, "message": message}}], 400))
    assert program.post(STREAM, ASK).cause == "context_length"


@pytest.mark.parametrize(
    ("path", "asked", "empty", "probed"),
    [
        (GENERATE, ASK, said(candidatesTokenCount=1), "Say hello"),
        (LEGACY, PROMPT | {"stop": ["\n"]}, continued(("", "stop"), written=1), "Hi\n\nSay hello"),
        (LEGACY, PROMPT | {"prompt": [[1, 2, 3]]}, continued(("", "stop"), written=1), "[1, 2]"),
    ],
)
def test_a_probe_shows_that_an_empty_reply_is_the_models(start, path, asked, empty, probed):
    program, server = start(*[empty] * 4, "Hello", empty)
    assert program.post(path, asked).reply.content == ""
    assert (program.tries[4].outcome, set(server.paths)) == ("probe", {f"/{path}"})
    assert server.prompts[4].startswith(probed)
    assert "stop" not in server.requests[4]


@pytest.mark.parametrize("limit", [0, 1])
def test_a_scored_prompt_is_a_whole_reply(start, limit):
    program, _ = start("Counted", continued(("A B", "length"), ("A C", "length"), written=2 * limit))
    program.post(LEGACY, PROMPT)
    done = program.post(LEGACY, PROMPT | {"prompt": [[1, 2], [1, 3]], "echo": True, "logprobs": 1, "max_tokens": limit})
    assert (done.reply.content, done.reply.flaw, len(program.tries)) == ("A B\n\nA C", "", 2)


def test_a_batch_is_judged_by_all_of_its_choices(start):
    program, _ = start(continued(("", "stop"), ("B", "stop"), written=3), continued(("A", "stop"), ("B", "length")))
    assert [program.post(LEGACY, PROMPT).reply.flaw for _ in range(2)] == ["", CUT]


def test_gemini_is_priced_with_its_thinking_and_its_cache(start):
    counts = {"cachedContentTokenCount": 40, "toolUsePromptTokenCount": 20, "thoughtsTokenCount": 30}
    body = said({"text": "Hm", "thought": True}, {"text": "Yes"}, candidatesTokenCount=5, **counts)
    done = start(body)[0].post(GENERATE, ASK)
    name = Call(0, formats.GEMINI, ASK, route=f"URL/{GENERATE}").model
    price = prices.look_up(GOOGLE.urls["google"], name)
    assert (done.reply.content, done.reply.reasoning) == ("Yes", "Hm")
    assert price.of(done.usage) == pytest.approx((80 * price.input + 40 * price.cache_read + 35 * price.output) / 1e6)
    assert prices.look_up(GOOGLE.urls["google"], f"{FLASH}-image") is None


@pytest.mark.parametrize(
    ("path", "asked", "tokens"),
    [
        (LEGACY, PROMPT | {"prompt": ["a", "b"], "max_tokens": 5, "n": 2, "best_of": 3}, 30),
        (LEGACY, PROMPT | {"prompt": [1, 2, 3], "max_tokens": 5}, 5),
        (LEGACY, PROMPT | {"prompt": [[1], [2]]}, 2 * MODEL.max_tokens),
        (GENERATE, ASK | {"generationConfig": {"maxOutputTokens": 7, "candidateCount": 2}}, 14),
        (GENERATE, ASK | {"generation_config": {"max_output_tokens": 7}}, 7),
        (GENERATE, ASK | {"cachedContent": "c"}, 1_048_576 + MODEL.max_tokens),
        (EMBED, {"requests": []}, 0),
    ],
)
def test_the_budget_reserves_all_that_a_call_may_take(path, asked, tokens):
    body = Call(0, formats.CHAT, asked).body
    demand = demand_of(HttpRequest(method="POST", uri=f"http://127.0.0.1/{path}", headers={}, body=body))
    assert worst_case(demand, MODEL).tokens == len(body) + TEMPLATE_TOKENS + tokens


def test_reuse_keeps_to_the_model_in_the_url(start):
    first, _ = start("Old")
    first.post(GENERATE, ASK)
    second, _ = start(reuse=first)
    paths = GENERATE.replace("flash", "pro"), GENERATE
    assert [second.post(path, ASK).reply.content for path in paths] == ["Hello", "Old"]


@pytest.mark.parametrize(
    ("asked", "answered", "passes"),
    [
        (FLASH, f"models/{FLASH}", True),
        (FLASH, f"{FLASH}-001", True),
        ("gemini-flash-latest", f"{FLASH}-preview-09-2025", True),
        ("gemini-flash-latest", f"{FLASH}-lite", False),
        (FLASH, f"{FLASH}-lite", False),
        (FLASH, "gemini-3.5-flash", False),
    ],
)
def test_the_model_in_the_url_must_answer(start, asked, answered, passes):
    program, _ = start(said({"text": "Yes"}, model=answered))
    done = program.post(GENERATE.replace(FLASH, asked), ASK)
    assert RequestedModel().judge([done], MODEL).passed is passes


def test_the_messages_are_readable():
    parts = [{"text": "See", "thoughtSignature": "abc"}, {"inline_data": {"mime_type": "image/png", "data": "AA=="}}]
    system, user = formats.GEMINI.messages({"systemInstruction": {"parts": parts[:1]}, "contents": {"parts": parts}})
    assert system == {"role": "system", "content": [{"text": "See"}]}
    assert user["content"][1]["text"].startswith("[image/png ")
    assert formats.COMPLETIONS.messages({"prompt": [1, 2]}) == [{"role": "prompt", "tokens": [1, 2]}]


def audit(*interactions):
    document = {"version": 1, "interactions": list(interactions)}
    findings = audit_cassette(Path("calls.yaml"), "calls.yaml", document, None, ())[0]
    return findings, [one.name.removeprefix("gate ") for one in findings.checks if one.status == "failed"]


def test_a_vcrpy_cassette_is_audited_in_both_formats():
    url, whole = GOOGLE.urls["google"], gemini("Hello", FLASH, "a")[0]
    plain = interaction(whole, f"{url}/{GENERATE}", request=ASK)
    stream = interaction(gemini("Hello", FLASH, "b")[1], f"{url}/{STREAM}", request=ASK)
    legacy = interaction(completions("Hello", "m", "c")[0], f"https://api.openai.com/{LEGACY}", request=PROMPT)
    findings, failed = audit(plain, stream, legacy)
    assert (findings.passed, failed, findings.figures.total_tokens) == (True, [], 330)
    assert audit(plain, plain)[1] == ["unique_replies"]
    assert audit(*[interaction(whole | {"responseId": None}, f"{url}/{GENERATE}", request=ASK)] * 2)[1] == []
    other = interaction(whole, f"{url}/v1beta/models/gemini-2.5-pro:generateContent?key={KEY}", request=ASK)
    assert audit(other)[1] == ["secrets", "requested_model"]
