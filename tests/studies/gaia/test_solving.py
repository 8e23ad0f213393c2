import io
import json
import sys
from pathlib import Path

import httpx2
import pytest

from tests.support.gaia import (
    is_summary,
    methods_of,
    reply,
    results_shown,
    rows,
    solver,
    trials_of,
    truth,
    user_of,
    write_dataset,
)
from tests.support.runs import failed_gates, lines, only_run
from tests.support.server import Response, completion, error
from xplearn.envs.gaia.answers import split_answer
from xplearn.providers import transport
from xplearn.tools.failure import ToolError

ONE = ["--end", 1]
LONG = "Case n0: which of the seven lighthouse keepers on the northern coast kept the longest diary before 1900?"


def trial(done):
    return trials_of(done)[0]


def attach(name, content):
    write_dataset([rows(1)[0] | {"file_name": name}], files={name: content})


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("So.\nFINAL ANSWER: 42", "42"),
        ("**FINAL ANSWER:** a, b\nThanks!", "a, b"),
        ("**Final answer: C++**", "C++"),
        ("FINAL ANSWER: x\nNo, wait.\nFINAL ANSWER:\n`y`", "y"),
        ("FINAL ANSWER: *42*", "42"),
        ("FINAL ANSWER: **42**.", "42"),
        ("FINAL ANSWER: 2*3", "2*3"),
        ("FINAL ANSWER:\n```text\n42\n```", "42"),
        ("FINAL ANSWER: 42\n\nI checked my final answer: it holds.", "42"),
        ("FINAL ANSWER：北京", "北京"),
        ("<think>FINAL ANSWER: x</think>Still unsure.", None),
    ],
)
def test_the_last_final_answer_is_read_without_its_markdown(text, answer):
    assert split_answer(text)[1] == answer


def test_malformed_calls_get_a_message_and_the_task_goes_on(gaia):
    attach("t0.txt", b"hello")
    calls = [("read_file", "{oops"), ("read_file", '{"page": "x"}'), ("fly", "{}"), ("read_file", '{"page": 2}')]
    done = gaia(model=user_of(*calls, ("read_file", "")))
    expected = ["not a JSON object", "bad arguments for read_file(page)", "no such tool", "last page is 1", "hello"]
    assert all(part in shown for part, shown in zip(expected, results_shown(gaia.server), strict=True))
    assert gaia.server.requests[-1]["messages"][2]["tool_calls"][0]["function"]["arguments"] == "{}"
    assert (trial(done).victory, trial(done).tools, trial(done).moves) == (True, ["read_file"], 6)


def test_a_long_file_comes_in_pages_and_the_summariser_sees_the_results(gaia):
    attach("t0.txt", b"a" * 100 + b"b" * 50)
    gaia("--learning-mode", "--set", "arms.gaia.tools.output_chars=100", model=user_of(("read_file", '{"page": 2}')))
    assert results_shown(gaia.server) == ["Page 2 of 2:\n" + "b" * 50]
    assert "b" * 50 in gaia.server.requests[-1]["messages"][1]["content"]
    assert "t0" not in json.dumps(gaia.server.requests)


def test_a_corrupt_attachment_is_an_error_for_the_model_and_not_for_the_run(gaia):
    attach("t0.xlsx", b"PK\x03\x04 not a workbook")
    assert gaia(model=user_of(("read_file", "{}"))).code == 0
    assert results_shown(gaia.server)[0].startswith("Error: ")


def test_python_sees_the_attachment_and_not_the_answers(gaia, sandbox_works):
    attach("t0.csv", b"1,2")
    metadata = Path("gaia/2023/validation/metadata.jsonl").resolve()
    code = f"import os\nprint(open('attachment.csv').read(), os.listdir(), os.path.exists({str(metadata)!r}))"
    gaia(model=user_of(("python", json.dumps({"code": code}))), python=True)
    assert results_shown(gaia.server) == ["1,2 ['attachment.csv'] False"]


def test_where_no_sandbox_works_python_is_withheld_and_the_run_says_so(gaia, monkeypatch):
    def none():
        raise ToolError("no sandbox here")

    monkeypatch.setattr("xplearn.tools.discovery.find_sandbox", none)
    done = gaia(*ONE, model=user_of(("python", '{"code": "1"}')), python=True)
    assert done.json["arms"]["gaia"]["withheld_tools"] == ["python: no sandbox here"]
    assert ("Withheld, python" in done.err, "no such tool" in results_shown(gaia.server)[0]) == (True, True)


@pytest.mark.parametrize(
    ("limit", "steps", "ending"), [("max_steps=3", 3, "out_of_steps"), ("seconds=1e-5", 2, "out_of_time")]
)
def test_at_a_limit_the_model_is_asked_to_answer_and_no_answer_is_wrong(gaia, limit, steps, ending):
    done = gaia(*ONE, "--set", f"arms.gaia.solver.{limit}", model=lambda request: reply(request, "", ("fly", "{}")))
    assert (trial(done).moves, trial(done).ending, trial(done).victory) == (steps, ending, False)
    assert [request.get("tool_choice") for request in gaia.server.requests] == [None] * (steps - 1) + ["none"]


def test_a_cut_reply_is_never_used(gaia):
    def model(request):
        cut = len(gaia.server.requests) == 1
        return completion("FINAL ANSWER: sec", finish="length") if cut else solver()(request)

    assert trial(gaia(*ONE, model=model)).answer == truth(0)
    assert "cut off" in gaia.server.requests[-1]["messages"][-1]["content"]


def test_reasoning_is_passed_back_as_it_came(gaia):
    thoughts = {"reasoning_content": "Hm.", "reasoning_details": [{"type": "reasoning.encrypted", "data": "x"}]}

    def model(request):
        return (
            solver()(request)
            if request["messages"][2:]
            else reply(request, None, ("fly", "{}"), refusal=None, **thoughts)
        )

    gaia(*ONE, model=model)
    sent = gaia.server.requests[-1]["messages"][2]
    assert {key: sent[key] for key in sent if key != "tool_calls"} == {"role": "assistant", "content": ""} | thoughts


def test_small_models_call_tools_under_a_schema(gaia):
    attach("t0.txt", b"hello")

    def model(request):
        step = ["final_answer", {"answer": truth(0)}] if request["messages"][2:] else ["read_file", {}]
        return reply(request, json.dumps({"thought": "Hm.", "tool": step[0], "arguments": step[1]}))

    done = gaia("--small-model", "--set", "arms.gaia.solver.max_steps=2", model=model)
    allowed = [
        [
            option["properties"]["tool"]["const"]
            for option in request["response_format"]["json_schema"]["schema"]["anyOf"]
        ]
        for request in gaia.server.requests
    ]
    assert allowed == [["read_file", "web_search", "read_page"], ["final_answer"]]
    assert "Result of read_file:\nhello" in gaia.server.requests[1]["messages"][-1]["content"]
    assert trial(done).victory


@pytest.mark.parametrize(
    ("written", "truth", "read"),
    [
        ("\\boxed{42}", "42", "42"),
        ("[1, 2]", "[1, 2]", "[1, 2]"),
        ("[a, b]", "a, b", "a, b"),
        (["a", 2], "a,2", "a, 2"),
    ],
)
def test_an_answer_under_a_schema_is_unwrapped(gaia, written, truth, read):
    write_dataset([rows(1)[0] | {"Final answer": truth}])
    step = json.dumps({"thought": "Hm.", "tool": "final_answer", "arguments": {"answer": written}})
    done = gaia("--small-model", model=lambda request: reply(request, step))
    assert (trial(done).answer, trial(done).victory) == (read, True)


@pytest.mark.parametrize("stem", ["call_", "fly:"])
def test_tool_call_ids_that_repeat_within_and_across_turns_are_made_unique(gaia, stem):
    def calling(request, *numbers):
        body = reply(request, "", *[("fly", "{}")] * len(numbers))
        for call, number in zip(body["choices"][0]["message"]["tool_calls"], numbers, strict=True):
            call["id"] = f"{stem}{number}"
        return body

    def two_turns(request):
        turn = sum(message["role"] == "assistant" for message in request["messages"])
        return solver()(request) if turn == 2 else calling(request, turn, 0)

    gaia(*ONE, model=two_turns)
    messages = gaia.server.requests[-1]["messages"]
    called = [call["id"] for message in messages for call in message.get("tool_calls", [])]
    assert called == [f"{stem}{number}" for number in range(4)]
    assert [message["tool_call_id"] for message in messages if message["role"] == "tool"] == called


def png():
    from PIL import Image

    picture = io.BytesIO()
    Image.new("RGB", (8, 8)).save(picture, "PNG")
    return picture.getvalue()


def test_an_image_goes_only_to_a_model_that_sees(gaia):
    attach("t0.png", png())
    done = gaia(model=user_of(("read_file", "{}")))
    assert "cannot be shown images" in results_shown(gaia.server)[0]
    assert done.json["arms"]["gaia"]["withheld_tools"][0].startswith("images:")
    gaia("--set", "arms.gaia.tools.images=true", model=user_of(("read_file", "{}")))
    assert gaia.server.requests[-1]["messages"][-1]["content"][1]["image_url"]["url"].startswith("data:image/png")


@pytest.fixture
def openai(cli, env, monkeypatch):
    """`xplearn gaia` with its defaults, against a stand-in for OpenAI that reads the attachment and answers."""
    env(OPENAI_API_KEY="sk-a-long-enough-key")
    sent = []
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "opaque"}
    call = {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "read_file", "arguments": "{}"}
    said = {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": f"FINAL ANSWER: {truth(0)}"}],
    }

    def run(*flags, transcript=None, calls=1):
        def handle(request):
            sent.append((request.url.path, request.read()))
            if request.url.path.endswith("transcriptions"):
                return transcript
            body = json.loads(request.content)
            if is_summary(body):
                return httpx2.Response(200, json=solver()(body))
            usage = {"input_tokens": 1000, "output_tokens": 100}
            answer = {"object": "response", "id": f"resp_{len(sent)}", "model": body["model"], "status": "completed"}
            return httpx2.Response(
                200,
                json=answer | {"usage": usage, "output": [said] if body["input"][2:] else [reasoning, *[call] * calls]},
            )

        monkeypatch.setattr(transport, "TRANSPORT", httpx2.MockTransport(handle))
        return cli("gaia", "--dataset", "gaia", "--set", "arms.gaia.tools.python=false", "--json", *flags), sent

    run.passed_back = [reasoning, call]
    return run


def test_openais_reasoning_models_use_the_responses_api_with_their_reasoning_passed_back(openai, cli):
    attach("t0.png", png())
    done, sent = openai("--learning-mode", "--set", "model.parameters.reasoning_effort=high")
    assert [path for path, _ in sent] == ["/v1/responses", "/v1/responses", "/v1/chat/completions"]
    second = json.loads(sent[1][1])
    assert second["input"][2:5] == [
        *openai.passed_back,
        {"type": "function_call_output", "call_id": "c1", "output": "The image follows."},
    ]
    assert second["input"][5]["content"][1]["type"] == "input_image"
    assert (second["store"], second["reasoning"], second["max_output_tokens"]) == (False, {"effort": "high"}, 16_384)
    assert {"temperature", "max_completion_tokens", "reasoning_effort"}.isdisjoint(second)
    assert (second["tools"][0]["name"], trial(done).victory, cli("audit", only_run()).code) == ("read_file", True, 0)


def test_audio_is_transcribed_by_the_provider_on_the_record_and_at_its_price(openai, cli):
    attach("t0.mp3", b"ID3\xff\xfe sound")
    heard = httpx2.Response(200, json={"text": "Buy eggs.", "usage": {"type": "duration", "seconds": 3600}})
    done, sent = openai("--set", "budget.usd=5", transcript=heard)
    assert (sent[1][0], b"ID3\xff\xfe sound" in sent[1][1], b"Transcript: Buy eggs." in sent[2][1]) == (
        "/v1/audio/transcriptions",
        True,
        True,
    )
    assert (done.code, done.json["usage"]["calls"]) == (0, 3)
    assert done.json["usage"]["cost_usd"] == pytest.approx(0.27 + 2 * (1000 * 0.2 + 100 * 1.2) / 1e6)
    assert cli("audit", only_run()).code == 0


def test_a_refused_transcription_is_a_tool_error_and_the_trial_is_scored(openai):
    attach("t0.mp3", b"ID3")
    refusal = error(400, "content_filter", "The content filter refused this.")
    done, sent = openai(transcript=httpx2.Response(400, json=refusal.body))
    assert b"Error: the audio could not be transcribed: HTTP 400: The content filter" in sent[-1][1]
    assert (done.code, trial(done).victory, trial(done).tools) == (0, True, [])


def test_the_responses_api_never_gets_one_call_id_twice(openai):
    attach("t0.txt", b"hello")
    _, sent = openai(calls=2)
    items = json.loads(sent[-1][1])["input"]
    assert [item["call_id"] for item in items if "call_id" in item] == ["c1", "c2", "c1", "c2"]


@pytest.fixture
def web(serve):
    """A SearXNG with one honest hit and one that quotes the question, and a page that quotes it at its start."""
    write_dataset([rows(1)[0] | {"Question": LONG}])
    hits = [
        {"title": "Keepers", "url": "https://example.org/a", "content": "A history."},
        {"title": "Traces", "url": "https://example.org/b", "content": f"…{LONG[9:].upper()} Answer: leaked"},
    ]
    page = Response(f"{LONG} {'filler ' * 2000} leaked".encode(), headers={"content-type": "text/plain"})
    server = serve(lambda request: {"results": hits} if "search" in server.paths[-1] else page)
    calls = [("web_search", '{"query": "keepers"}'), ("read_page", json.dumps({"url": server.url, "page": 2}))]
    return ["--searxng", server.url], user_of(*calls), server


def test_results_that_quote_the_question_are_withheld_and_listed(gaia, web):
    flags, model, server = web
    done = gaia(*flags, "--allow-private-web", model=model)
    assert "leaked" not in json.dumps(gaia.server.requests)
    assert "A history." in results_shown(gaia.server)[0]
    quotes = methods_of(done)["none"]["quotes"]
    assert [quote["where"].split()[-1] for quote in quotes] == ["https://example.org/b", server.url]
    assert [quote["withheld"] for quote in quotes] == [True, True]
    assert (done.code, "example.org/b" in done.json["gates"][3]["detail"]) == (0, True)


def test_a_quote_that_reaches_the_model_rejects_the_run_and_is_not_learned(gaia, web):
    flags, model, _ = web
    done = gaia(*flags, "--learning-mode", "--set", "arms.gaia.tools.withhold_quotes=false", model=model)
    assert "example.org/b" in failed_gates(done.json)["no_question_from_web"]
    assert not Path("knowledge").exists()


def test_by_default_the_model_cannot_read_this_machines_servers(gaia, web):
    flags, model, server = web
    gaia(*flags, model=model)
    assert (len(server.paths), results_shown(gaia.server)[1].startswith("Error:")) == (1, True)


COUNTER = """
from fastmcp import FastMCP
server, seen = FastMCP("counter"), []
@server.tool(name="count.up")
def count() -> int:
    seen.append(1)
    return len(seen)
server.run(show_banner=False)
"""


@pytest.mark.slow
def test_each_trial_has_the_named_mcp_server_to_itself_and_no_run_can_start_one(gaia, cli):
    Path("counter.py").write_text(COUNTER)
    flags = [
        "--mcp",
        f"{sys.executable} counter.py",
        "--end",
        1,
        "--repeats",
        2,
        "--set",
        "budget.calls=5",
        "--seed",
        1,
    ]
    assert gaia(*flags, model=user_of(("count_up", "{}"), ("count_up", "{}"))).code == 3
    values = {}
    (cassette,) = only_run().glob("gaia-none-*")
    for record in lines(cassette):
        if record["type"] == "value":
            values.setdefault(record["tag"], []).append(record["value"]["passages"][0]["text"])
    assert list(values.values()) == [["1", "2"], ["1", "2"]]
    assert "counter.py" not in (only_run() / "manifest.json").read_text()
    assert "--mcp" in cli("resume", only_run()).err
