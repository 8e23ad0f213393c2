import json
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from xplearn.core.errors import Mismatch, Stopped
from xplearn.record.cassette import Body, Cassette, HttpRequest, HttpResponse, Status
from xplearn.record.recorder import Recorder
from xplearn.record.stop_signal import StopSignal

MANIFEST = "0" * 64
talks = st.lists(st.tuples(st.text(max_size=20), st.text(max_size=20)), min_size=1, max_size=4)


@pytest.fixture(autouse=True)
def no_durations(monkeypatch):
    """A file's length must not depend on the clock, or the examples could not be drawn again."""
    monkeypatch.setattr("xplearn.record.recorder._since", lambda started: 0.5)


def request(body):
    return HttpRequest(method="POST", uri="http://localhost/v1/chat", headers={}, body=body)


def response(text):
    return HttpResponse(status=Status(code=200, message="OK"), headers={}, body=Body(string=text))


def recorded(talk):
    path = Path(tempfile.mkdtemp(dir=".")) / "unit.jsonl"
    recorder = Recorder(Cassette(path, MANIFEST), StopSignal())
    for call, (asked, answered) in enumerate(talk, 1):
        recorder.record_try(call, request(asked), lambda _, answered=answered: response(answered))
    return path


def offline(path):
    return Recorder(Cassette(path, MANIFEST), None)


@given(talks)
def test_any_text_comes_back_as_it_was_recorded(talk):
    recorder = offline(recorded(talk))
    for call, (asked, answered) in enumerate(talk, 1):
        assert recorder.recorded_try(call, "chat", asked).outcome.response.body.string == answered
    recorder.check_used_up()


@given(talks, st.data())
def test_a_crash_at_any_byte_keeps_every_whole_record_and_the_file_can_grow_again(talk, data):
    path = recorded(talk)
    content, before = path.read_bytes(), list(Cassette(path, MANIFEST))
    ends = [index for index, byte in enumerate(content) if byte == 10]
    cut = data.draw(st.integers(0, len(content)) | st.sampled_from(ends))
    path.write_bytes(content[:cut])
    survivors = before[: sum(end <= cut for end in ends)]
    cassette = Cassette(path, MANIFEST)
    assert list(cassette) == survivors
    cassette.append(before[0])
    assert list(Cassette(path, MANIFEST)) == [*survivors, before[0]]


@given(talks, st.data())
def test_a_changed_byte_is_caught_or_changes_nothing(talk, data):
    path = recorded(talk)
    content, before = bytearray(path.read_bytes()), list(Cassette(path, MANIFEST))
    content[data.draw(st.integers(0, len(content) - 2))] ^= data.draw(st.integers(1, 255))
    path.write_bytes(content)
    try:
        after = list(Cassette(path, MANIFEST))
    except Mismatch as error:
        assert "unit.jsonl, line" in str(error)
    else:
        assert after == before


@given(talks, st.data())
def test_any_other_order_of_the_lines_is_caught(talk, data):
    path = recorded(talk)
    lines = [line + b"\n" for line in path.read_bytes().split(b"\n")[:-1]]
    path.write_bytes(b"".join(data.draw(st.permutations(lines).filter(lambda order: order != lines))))
    with pytest.raises(Mismatch, match="hash"):
        Cassette(path, MANIFEST)


def test_a_cassette_belongs_to_one_manifest_and_one_name():
    path = recorded([("a", "b")])
    with pytest.raises(Mismatch, match="the manifest"):
        Cassette(path, "1" * 64)
    with pytest.raises(Mismatch):
        Cassette(path.rename(path.with_name("other.jsonl")), MANIFEST)


def test_equal_prompts_stay_separate_draws():
    recorder = offline(recorded([("same", "one"), ("same", "two")]))
    assert [recorder.recorded_try(n, "chat", "same").outcome.response.body.string for n in (1, 2)] == ["one", "two"]


def test_a_changed_prompt_gets_a_diff_and_not_the_old_answer():
    was, now = (json.dumps({"messages": [{"content": "x" * 500 + word}]}) for word in ("north", "south"))
    with pytest.raises(Mismatch, match=r"call 1: request\.body\.messages\[0\]\.content: .*north.*south"):
        offline(recorded([(was, "a")])).recorded_try(1, "chat", now)


def test_the_intent_is_on_disk_before_the_request_leaves():
    path = Path("unit.jsonl")
    attempt = Recorder(Cassette(path, MANIFEST), StopSignal()).record_try(
        1, request("a"), lambda _: response(next(iter(Cassette(path, MANIFEST))).type)
    )
    assert attempt.outcome.response.body.string == "request"


def test_an_unused_record_fails():
    with pytest.raises(Mismatch, match="call 1 is recorded, but never used"):
        offline(recorded([("a", "b")])).check_used_up()


def test_a_value_is_computed_once_and_only_for_its_own_inputs():
    path = Path("unit.jsonl")
    assert Recorder(Cassette(path, MANIFEST), StopSignal()).value("dice", [6], lambda: 4) == 4
    recorder = offline(path)
    assert recorder.value("dice", [6], lambda: 5) == 4
    with pytest.raises(Stopped):
        recorder.value("dice", [6], lambda: 5)
    with pytest.raises(Mismatch, match="inputs: not the same"):
        offline(path).value("dice", [20], lambda: 5)


def test_a_line_that_breaks_the_schema_is_named():
    path = recorded([("a", "b")])
    path.write_bytes(path.read_bytes().replace(b'"code":200', b'"code":"200"'))
    with pytest.raises(Mismatch, match=r"line 2, call 1: breaks its schema at \$\.response\.status\.code"):
        Cassette(path, MANIFEST)


def test_a_request_is_synced_to_the_disk_before_it_leaves_and_its_response_before_it_is_used(monkeypatch):
    path, synced = Path("unit.jsonl"), []
    monkeypatch.setattr("os.fsync", lambda descriptor: synced.append((os.fstat(descriptor).st_ino, path.read_text())))

    def lines_synced():
        return [text.count("\n") for inode, text in synced if inode == path.stat().st_ino]

    recorder = Recorder(Cassette(path, MANIFEST), StopSignal())
    attempt = recorder.record_try(1, request("a"), lambda _: response(json.dumps(lines_synced())))
    assert (attempt.outcome.response.body.string, lines_synced()) == ("[1]", [1, 2])
