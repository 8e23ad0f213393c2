import gzip
import json
import zlib
from pathlib import Path

import brotli
import openai
import pytest
import vcr
import yaml

from tests.support.runs import failures, only_run, statuses
from tests.support.server import DROP, SHORTEST_WIN, Response, completion, error, script
from xplearn.audit.vcr import reading

KEY = "sk-" + "a1B2c3D4" * 4
HELLO = [{"role": "user", "content": "Hello"}]


def stream(*events):
    body = ": keep-alive\n\n" + "".join(f"data: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n"
    return Response(body.encode(), headers={"content-type": "text/event-stream"})


def chunk(delta, finish=None, **fields):
    return {"id": "c-1", "model": "m", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]} | fields


def compressed(response, encoding, compress):
    return Response(compress(response.content()), headers=response.headers | {"content-encoding": encoding})


USAGE = completion("")["usage"]
PLAIN = Response(completion("Hi"))
STREAMED = stream(
    chunk({"content": "H"}), chunk({"content": "i"}), chunk({}, "stop"), chunk({}, choices=[], usage=USAGE)
)
TOOL_CALL = {"tool_calls": [{"index": 0, "id": "t", "function": {"name": "f", "arguments": ""}}]}
REPLIES = {
    "plain": PLAIN,
    "streamed": STREAMED,
    "streamed tool call": stream(chunk(TOOL_CALL), chunk({}, "tool_calls", usage=USAGE)),
    "gzip": compressed(PLAIN, "gzip", gzip.compress),
    "deflate": compressed(PLAIN, "deflate", zlib.compress),
    "brotli": compressed(PLAIN, "br", brotli.compress),
    "streamed gzip": compressed(STREAMED, "gzip", gzip.compress),
}


@pytest.fixture
def record(serve):
    """Has stock vcrpy record the plain SDK."""

    def make(*responses, form="yaml", keep_key=False):
        path = Path(f"cassettes/test_mine/calls.{form}")
        client = openai.OpenAI(base_url=serve(script(*responses)).url, api_key=KEY, max_retries=0)
        with vcr.VCR(serializer=form, filter_headers=[] if keep_key else ["authorization"]).use_cassette(str(path)):
            for response in responses:
                streamed = response.headers.get("content-type") == "text/event-stream"
                try:
                    list(client.chat.completions.create(model="m", messages=HELLO, stream=streamed))
                except openai.APIError:
                    continue
        return path

    return make


def handwritten(request=None, response=None, body=None):
    interaction = {
        "request": {
            "method": "POST",
            "uri": "https://api.openai.com/v1/chat/completions",
            "headers": {},
            "body": '{"model": "m"}',
        }
        | (request or {}),
        "response": response
        or {"status": {"code": 200}, "headers": {}, "body": {"string": json.dumps(body or PLAIN.body)}},
    }
    Path("calls.yaml").write_text(yaml.safe_dump({"version": 1, "interactions": [interaction]}))
    return "calls.yaml"


@pytest.mark.parametrize(
    ("reply", "form"), [*((reply, "yaml") for reply in REPLIES), ("plain", "json"), ("streamed", "json")]
)
def test_a_stock_cassette_passes_and_its_usage_is_summed(record, cli, reply, form):
    done = cli("audit", record(REPLIES[reply], form=form), "--json")
    assert (done.code, done.json["figures"]["calls"], done.json["figures"]["total_tokens"]) == (0, 1, 110)
    assert statuses(done)["gate official_provider"] == "not checked"


@pytest.mark.parametrize(
    ("responses", "gate"),
    [
        ([Response(completion("Hi", model="other"))], "requested_model"),
        ([stream(chunk({"content": "H"}), chunk({}, "stop", model="other"))], "requested_model"),
        ([stream(chunk({"content": "H"}))], "whole_replies"),
        ([stream(chunk({}, "stop"))], "whole_replies"),
        ([PLAIN, PLAIN], "unique_replies"),
        ([error(500), PLAIN], "no_api_error"),
        ([PLAIN, error(429)], "no_api_error"),
        ([stream(chunk({"content": "H"}), {"error": {"message": "Gone."}})], "no_api_error"),
    ],
)
def test_the_provider_gates_can_fail(record, cli, responses, gate):
    assert list(failures(cli("audit", record(*responses), "--json"))) == [f"gate {gate}"]


def test_a_rate_limit_that_was_waited_out_and_an_alias_pass(record, cli):
    assert cli("audit", record(error(429), Response(completion("Hi", model="other"))), "--alias", "other").code == 0


def test_a_provider_can_be_demanded(cli):
    assert cli("audit", handwritten(), "--provider", "openai").code == 0
    assert list(failures(cli("audit", handwritten(), "--provider", "moonshot", "--json"))) == ["gate official_provider"]


def test_the_key_that_vcrpy_stores_by_default_is_found_and_not_shown(record, cli):
    done = cli("audit", record(PLAIN, keep_key=True), "--json")
    assert "interaction 1, request.headers.authorization" in failures(done)["secrets"]
    assert KEY[3:] not in done.out


@pytest.mark.parametrize(
    ("fields", "place"),
    [
        ({"request": {"headers": {"Api-Key": ["0f9e8d7c6b5a43210f9e"]}}}, "request.headers.api-key"),
        ({"request": {"uri": "https://example.org/chat/completions?key=0f9e8d7c6b5a43210f9e"}}, "request.uri"),
        ({"request": {"body": '{"model": "m", "api_key": "0f9e8d7c6b5a43210f9e"}'}}, "request.body"),
        ({"body": {"error": {"message": f"Bad key {KEY}"}}}, "response.body"),
    ],
)
def test_keys_are_found_elsewhere_too(cli, fields, place):
    done = cli("audit", handwritten(**fields), "--json")
    assert place in failures(done)["secrets"]
    assert "0f9e8d7c" not in done.out and KEY[3:] not in done.out


@pytest.mark.parametrize("value", ["Bearer DUMMY", "REDACTED", "Bearer sk-xxxxxxxxxxxxxxxxxxxxxxxx", "test-api-key"])
def test_a_placeholder_is_no_leak(cli, value):
    assert cli("audit", handwritten({"headers": {"authorization": [value]}})).code == 0


def test_the_older_form_of_httpx_responses_is_read(cli):
    response = {"status_code": 200, "content": json.dumps(PLAIN.body), "headers": {"Content-Encoding": ["gzip"]}}
    assert cli("audit", handwritten(response=response), "--json").json["figures"]["total_tokens"] == 110


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(("status", "code"), [("completed", 0), ("incomplete", 1)])
def test_the_responses_api_is_read(cli, streamed, status, code):
    body = {"object": "response", "id": "resp_1", "model": "m", "status": status, "error": None}
    body |= {"output": [{"type": "reasoning"}, {"type": "message", "content": [{"type": "output_text", "text": "Hi"}]}]}
    body |= {"usage": {"input_tokens": 7, "output_tokens": 2}}
    text = stream({"type": "response.output_text.delta"}, {"response": body}).body if streamed else json.dumps(body)
    response = {"status": {"code": 200}, "headers": {}, "body": {"string": text}}
    done = cli("audit", handwritten({"uri": "https://api.openai.com/v1/responses"}, response), "--json")
    assert (done.code, done.json["figures"]["total_tokens"]) == (code, 9)


def test_a_cassette_without_a_model_call_does_not_pass(cli):
    assert cli("audit", handwritten({"uri": "https://example.org/weather"})).code == 1


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("interactions: !!python/object/apply:os.mkdir [made]", "not safe to load at line 1"),
        ("interactions: " + "[" * 500 + "]" * 500, "past the limit"),
        (LAUGHS, "past the limit"),
        ("interactions: &a [*a]", "past the limit"),
        ("interactions: [{request: 1}]", "interaction 1: not a request and a response"),
        ("interactions: []\nversion: 2", "version 1"),
        (f"interactions:\n- a: [{KEY}\n b", "not valid YAML"),
    ],
    ids=["code", "deep", "aliases", "endless", "shape", "version", "broken"],
)
def test_a_bad_cassette_is_refused_in_one_line(cli, text, complaint):
    Path("calls.yaml").write_text(text)
    line = cli("audit", "calls.yaml").refusal()
    assert complaint in line and KEY not in line
    assert not Path("made").exists()


def test_a_compressed_body_past_the_limit_is_refused(cli, monkeypatch):
    monkeypatch.setattr(reading, "JSON_LIMIT", 1 << 20)
    body = {"string": gzip.compress(bytes(50 << 20))}
    response = {"status": {"code": 200}, "headers": {"content-encoding": ["gzip"]}, "body": body}
    assert "once decompressed" in cli("audit", handwritten(response=response)).refusal()


@pytest.mark.parametrize("form", ["yaml", "json"])
def test_stock_vcrpy_replays_our_export_to_the_plain_sdk(strict, cli, form):
    _, server = strict(completion("想。\nACTION: take rusty sword", id="first"), DROP, *SHORTEST_WIN[1:])
    cli("resume", only_run())
    server.close()
    (path,) = cli("export", only_run(), "--format", form, "--json").json["files"]
    client = openai.OpenAI(base_url=server.url, api_key="none", max_retries=0)
    stock = vcr.VCR(serializer=form, record_mode="none", match_on=["method", "uri", "body"])
    with stock.use_cassette(path) as cassette:
        replies = [client.chat.completions.create(**request) for request in server.requests[:1] + server.requests[2:]]
    assert cassette.all_played
    assert [reply.choices[0].message.content.rpartition("ACTION: ")[2] for reply in replies] == SHORTEST_WIN
    assert replies[0].choices[0].message.content.startswith("想。")
    assert cli("audit", path).code == 0


def test_export_writes_over_nothing_else(won, cli):
    Path("llm.yaml").write_text("precious")
    assert "left as it is" in cli("export", won, "-o", ".").refusal()
    assert cli("export", won).code == cli("export", won).code == 0
