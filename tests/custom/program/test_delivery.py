"""An answer that did not reach the program whole enters no score, also where `record` ends with no replay."""

import time

import pytest

from tests.support.programs import command, first_then, rows, wait_for
from tests.support.provider import FORMATS, Cut, Held, chat, event_stream, messages
from tests.support.runs import lines
from tests.support.server import Response

pytestmark = pytest.mark.usefixtures("no_bubblewrap")

# This reads a stream as the SDKs do: it hangs up at the last event, at an error event, and after its timeout.
READER = """
def streamed(prompt, timeout=20, most=None, **headers):
    try:
        response, text = post(chat(prompt, stream=True), timeout=timeout, **headers), ""
        with response:
            for line in filter(bytes.strip, response):
                if b"[DONE]" in line:
                    return text
                for choice in json.loads(line[5:])["choices"]:
                    text += choice["delta"].get("content", "")
                if most and len(text) >= most:
                    return text
    except Exception:
        return None
    finally:
        open("hung up", "w").close()
"""


def chat_or_error(text, model, mark):
    whole, events, first = chat(text, model, mark)
    if text == "Error":
        return whole, [events[0], {"error": {"message": "The server had an error."}}], 2
    return whole, events, first


def until_the_hang_up():
    wait_for("hung up")
    time.sleep(0.05)


STALLED = Held("Right", until_the_hang_up)
FAULTS = {
    "error event": Held("Error", until_the_hang_up),
    "cut": Cut(),
    "cut cleanly": Cut(cleanly=True),
    "stall": STALLED,
}


@pytest.fixture(params=FAULTS)
def timeout(request, provider, monkeypatch):
    """The provider's first stream has a fault, and the others are right. Gives the program's timeout."""
    monkeypatch.setitem(FORMATS, "completions", chat_or_error)
    provider.answer = first_then(FAULTS[request.param], then=lambda request: "Right")
    return 0.6 if request.param == "stall" else 20


def scores(done):
    return [row["score"] for row in rows(done)]


@pytest.mark.slow
def test_a_broken_stream_that_is_scored_as_wrong_stops_the_run(record, cli, timeout):
    done = record(f"{READER}for task in range(4): row(task, score=streamed(task, {timeout}) == 'Right')")
    assert (done.code, done.json["accepted"]) == (3, False)
    assert "without an answer" in done.err
    assert scores(cli("resume", "mine", "--json", *command())) == [True] * 4


@pytest.mark.slow
def test_a_program_that_asks_again_finishes_by_itself(record, cli, timeout):
    done = record(f"{READER}row(1, score=(streamed(1, {timeout}) or streamed(1)) == 'Right')")
    assert (done.code, done.json["usage"]["calls"]) == (0, 1), done.err
    assert scores(done) == [True]
    assert cli("audit", "mine", *command()).code == 0


@pytest.mark.slow
def test_the_next_draw_of_the_same_prompt_does_not_pass_for_asking_again(record, cli, timeout):
    done = record(f"{READER}for seed in range(3): row(1, seed=seed, score=streamed(1, {timeout}) == 'Right')")
    assert (done.code, done.json["accepted"]) == (3, False)
    assert scores(cli("resume", "mine", "--json", *command())) == [True] * 3


def test_a_timeout_before_the_reply_is_not_hidden_by_the_next_draw(record, provider, cli):
    provider.answer = lambda request: (until_the_hang_up(), "Right")[1]
    done = record(f"{READER}for seed in range(2): row(1, seed=seed, score=streamed(1, [0.4, 20][seed]) == 'Right')")
    assert (done.code, done.json["accepted"]) == (3, False)


def test_a_program_may_read_only_the_start_of_each_stream(record, provider, cli):
    provider.answer = first_then(Held("One and more", until_the_hang_up), "Two and more")
    done = record(f"{READER}for seed in range(2): row(1, seed=seed, reply=streamed(1, most=3))")
    assert done.code == 0, done.err
    assert [row["reply"] for row in rows(done)] == ["One", "Two"]
    assert cli("audit", "mine", *command()).code == 0


def test_a_deadline_in_mid_stream_does_not_pass_for_reading_only_the_start(record, provider, cli):
    provider.answer = first_then(STALLED)
    body = """
response = post(chat(1, stream=True))
arrived = response.read1()
response.close(); open("hung up", "w")
row(1, score=b"[DONE]" in arrived)
"""
    done = record(body)
    assert (done.code, done.json["accepted"]) == (3, False)
    assert scores(cli("resume", "mine", "--json", *command())) == [True]


def test_streams_that_are_read_to_their_last_event_are_accepted(record):
    done = record(f"{READER}for task in range(30): row(task, reply=streamed(task))")
    assert done.code == 0
    assert done.json["usage"]["calls"] == 30


@pytest.mark.parametrize("header", ["request-id", "x-request-id"])
def test_a_streams_request_id_reaches_the_program_live_as_in_a_replay(record, provider, cli, header):
    def stream(events, request_id):
        return Response(event_stream(events), headers={"content-type": "text/event-stream", header: request_id})

    overloaded = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    provider.answer = first_then(stream([overloaded], "req_unseen"), stream(messages("Hello", "m", "1")[1], "req_2"))
    done = record(f"got = post(chat(1, stream=True), '/messages'); got.read(); row(1, id=got.getheader({header!r}))")
    assert rows(done) == [{"task": "1", "id": "req_2"}]
    assert cli("audit", "mine", *command()).code == 0


def test_the_documented_streams_request_id_reaches_the_program(record, provider, reference):
    (fault,) = (one for one in lines(reference / "provider-faults.jsonl") if one["name"] == "a stream's request id")
    provider.answer = first_then(Response(event_stream(fault["events"]), headers=fault["headers"]))
    body = "got = post(chat(1, 'claude-opus-4-8', stream=True), '/messages'); got.read()\n"
    assert rows(record(f"{body}row(1, id=got.getheader('request-id'))"))[0]["id"] == fault["headers"]["request-id"]
