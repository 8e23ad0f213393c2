import base64
import json
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from xplearn.core.errors import BadInput, Mismatch, Stopped
from xplearn.core.files import write_json
from xplearn.core.private import ignore_file
from xplearn.record import chain, pieces
from xplearn.record.cassette import Body, Cassette, HttpRequest, HttpResponse, Status, ValueRecord
from xplearn.record.recorder import Recorder
from xplearn.record.stop_signal import StopSignal

MANIFEST, PATH = "0" * 64, Path("unit.jsonl")
OK = HttpResponse(status=Status(code=200, message="OK"), headers={}, body=Body(string="{}"))


def live():
    return Recorder(Cassette(PATH, MANIFEST), StopSignal())


def send(recorder, call, messages):
    body = json.dumps({"model": "m", "messages": messages}, separators=(",", ":"))
    recorder.record_try(call, HttpRequest(method="POST", uri="/chat", headers={}, body=body), lambda _: OK)
    return body


def bodies():
    return [attempt.intent.request.body for attempt in Cassette(PATH, MANIFEST).tries()]


def text(chance, lines):
    return "\n".join(chance.randbytes(30).hex() for _ in range(lines))


@given(st.lists(st.sampled_from(['"', "\\", "\\n", "n", "role", "x" * 1024, "é"]), max_size=30).map("".join))
def test_any_text_is_its_pieces_put_together(whole):
    assert "".join(pieces.split(whole)) == whole
    assert all(pieces.split(whole))


def test_an_image_is_stored_once_for_its_tool_and_all_later_calls_also_after_a_restart():
    image = "data:image/png;base64," + base64.b64encode(random.Random(1).randbytes(150_000)).decode()
    messages, sent = [{"role": "user", "content": [{"image_url": {"url": image}}]}], []
    live().value("tool", [], lambda: {"image": image})
    for call in range(1, 11):
        messages.append({"role": "user", "content": f"Step {call}"})
        sent.append(send(live(), call, messages))
    assert PATH.stat().st_size < len(image) + 10_000
    assert (bodies(), live().value("tool", [], dict)) == (sent, {"image": image})


def test_a_long_conversation_takes_room_in_proportion_to_its_length():
    chance, recorder = random.Random(1), live()
    messages, sent = [{"role": "system", "content": text(chance, 300)}], []
    for call in range(1, 61):
        messages.append({"role": "tool", "content": text(chance, 10)})
        sent.append(send(recorder, call, messages))
    assert (bodies(), PATH.stat().st_size < 3 * len(sent[-1])) == (sent, True)


def test_a_document_within_different_messages_is_not_stored_for_each():
    document, recorder = text(random.Random(1), 1000), live()
    sent = [
        send(recorder, n, [{"role": "user", "content": f"Question {n}\n{document}\nAnswer {n}"}]) for n in range(1, 21)
    ]
    assert (bodies(), PATH.stat().st_size < 3 * len(document)) == (sent, True)


def test_a_reference_to_no_piece_is_damage():
    cassette = Cassette(PATH, MANIFEST)
    with pytest.raises(Mismatch, match="no earlier line"):
        cassette.append(ValueRecord(name="v", inputs=MANIFEST, value=None, pieces=[[0, 10**15]]))
    with pytest.raises(Mismatch, match="line 1: it refers"):
        Cassette(PATH, MANIFEST)


def nested(levels):
    return [nested(levels - 1)] if levels else 0


@pytest.mark.parametrize(
    ("limit", "value"),
    [("LINE_LIMIT", "x" * 2000), ("FILE_LIMIT", "x" * 2000), (None, nested(230)), (None, "\ud83d")],
    ids=["a long line", "a full file", "deep nesting", "half a character"],
)
def test_what_could_not_be_read_back_is_not_written(monkeypatch, limit, value):
    if limit:
        monkeypatch.setattr(chain, limit, 1000)
    recorder = live()
    recorder.value("first", [], lambda: 1)
    with pytest.raises(Stopped):
        recorder.value("second", [], lambda: value)
    assert [entry.value for entry in Cassette(PATH, MANIFEST).entries()] == [1]


@pytest.mark.parametrize("value", ["x" * 100_000, nested(201)], ids=["large", "deep"])
def test_nor_is_such_a_json_file(monkeypatch, value):
    monkeypatch.setattr("xplearn.core.files.JSON_LIMIT", 90_000)
    with pytest.raises(BadInput, match="limit"):
        write_json(Path("evidence.json"), value)
    assert not list(Path().iterdir())


def test_git_ignores_the_draft_of_a_private_file_too():
    ignore_file(Path("run.zip"))
    assert Path(".gitignore").read_text().split() == ["/run.zip", "/.run.zip.part"]
