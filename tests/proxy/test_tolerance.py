"""A request may differ from its record in the time and place of the run, and in nothing else."""

import json
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.support.server import completion
from xplearn.proxy.recorded_calls import RecordedCalls, key_of
from xplearn.proxy.tolerance import MOST_SENTENCES, Surroundings, Tolerance
from xplearn.record.cassette import Body, Cassette, HttpRequest, HttpResponse, RequestRecord, ResponseRecord, Status

ROUTE = "OPENAI_BASE_URL/chat/completions"
BERLIN, NEW_YORK = timezone(timedelta(hours=1)), timezone(timedelta(hours=-5))
BEGAN = datetime(2027, 1, 2, 14, 5, 10, 123456, BERLIN)
DURING = BEGAN + timedelta(minutes=7)
LATER = datetime(2027, 1, 11, 21, 40, 30, 654321, NEW_YORK)
AUTHOR = {"folder": "/home/ada/paper", "home": "/home/ada", "temporary": "/tmp"}
REPLAY = {"folder": "/tmp/xplearn-1/work/paper", "home": "/tmp/xplearn-1/home", "temporary": "/tmp/xplearn-1/tmp"}


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = SimpleNamespace(at=LATER.timestamp() + 5, time=lambda: clock.at)
    monkeypatch.setattr("xplearn.proxy.tolerance.time", clock)
    return clock


def start(at, places):
    return Surroundings(at=at.timestamp(), utc_offset=int(at.utcoffset().total_seconds()), **places)


def tolerance(author=AUTHOR, replay=REPLAY, until=BEGAN + timedelta(minutes=10)):
    return Tolerance([start(BEGAN, author)], until.timestamp(), start(LATER, replay))


def body(text):
    return json.dumps({"model": "m", "messages": [{"role": "user", "content": text}]})


def add_try(cassette, call, text, is_answered=True):
    request = HttpRequest(method="POST", uri="http://127.0.0.1/v1/chat/completions", headers={}, body=body(text))
    at = DURING.astimezone(UTC).isoformat()
    cassette.add(RequestRecord(call=call, at=at, request=request, route=ROUTE), sync=False)
    if is_answered:
        reply = Body(string=json.dumps(completion("4")))
        response = HttpResponse(status=Status(code=200, message="OK"), headers={}, body=reply)
        cassette.add(ResponseRecord(call=call, seconds=0.1, response=response), sync=False)


def cassette_of(*texts):
    cassette = Cassette(Path(f"{uuid4()}.jsonl"), "0" * 64)
    for call, text in enumerate(texts, 1):
        add_try(cassette, call, text)
    return cassette


def taken(calls, text, tag=""):
    recorded = calls.take(key_of(ROUTE, tag, body(text)))
    return recorded and recorded.call


def matches(recorded, now, allowed=None):
    return taken(RecordedCalls(cassette_of(recorded), allowed or tolerance()), now) == 1


FORMATS = [
    "%Y-%m-%dT%H:%M:%S.%f%z",
    "%Y-%m-%d %H:%M:%S,123 INFO",
    "%Y-%m-%d:%H:%M:%S",
    "%Y/%m/%d %H:%M",
    "results_%Y%m%d_%H%M%S.json",
    "run-%Y-%m-%dT%H-%M-%S.%f",
    "%Y%m%d%H%M%S",
    "%a %b %e %H:%M:%S CET %Y",
    "%a %b %e %I:%M:%S %p %Y",
    "%a %e %b %H:%M:%S %Y",
    "%a, %d %b %Y %H:%M:%S %z",
    "%a %b %d %Y %H:%M:%S GMT%z (Central European Standard Time)",
    "%A, %B %d, %Y at %I:%M %p",
    "-rw-r--r-- 1 ada ada 75 %b %e %H:%M notes.txt",
    "[%d/%b/%Y:%H:%M:%S %z]",
    "[%m/%d/%y %H:%M:%S]",
    "%d.%m.%Y %H:%M:%S",
    "runs/%b%d_%H-%M-%S_host",
    "Today is %Y-%m-%d.",
    "%B %d, %Y",
    "%H:%M:%S.%f",
    "\x1b[32m%H:%M:%S\x1b[0m",
]


@pytest.mark.parametrize("form", FORMATS)
def test_a_time_of_the_run_may_differ_on_either_clock(form):
    for now in (LATER, BEGAN + timedelta(seconds=1)):
        assert matches(DURING.strftime(form), now.strftime(form))
        assert tolerance().masked(DURING.strftime(form)) == tolerance().masked(now.strftime(form))


@pytest.mark.parametrize("form", FORMATS)
def test_a_time_outside_the_run_may_not_differ(form):
    other = BEGAN - timedelta(days=3, hours=4)
    assert not matches(other.strftime(form), LATER.strftime(form))
    assert not matches(DURING.strftime(form), other.strftime(form))
    assert tolerance().masked(other.strftime(form)) == other.strftime(form)


@pytest.mark.parametrize(
    ("recorded", "now"),
    [
        (f"{DURING.timestamp()}", f"{LATER.timestamp()}"),
        (f"{DURING.timestamp() * 1000:.0f}", f"{LATER.timestamp() * 1000:.0f}"),
        ("It is 14:12.", "It is 21:40."),
        ("\nreal\t0m0.012s\nuser\t0m0.001s\nsys\t0m0.000s", "\nreal\t1m2.500s\nuser\t0m0.003s\nsys\t0m0.002s"),
        ("== 1 failed, 3 passed in 0.12s ==", "== 1 failed, 3 passed in 61.00s (0:01:01) =="),
        ("Ran 3 tests in 0.001s", "Ran 3 tests in 0.020s"),
        ("ok  \texample.com/a\t0.003s", "ok  \texample.com/a\t0.110s"),
        ("--- FAIL: TestAdd (0.00s)", "--- FAIL: TestAdd (0.01s)"),
        ("0 filtered out; finished in 0.00s", "0 filtered out; finished in 0.31s"),
        ("✓ adds (3 ms)\nTime:        0.5 s", "✓ adds (12 ms)\nTime:        1.25 s"),
        ("bash: line 1:  4312 Killed  ./a", "bash: line 1:  17 Killed  ./a"),
        ("(node:4312) Warning", "(node:17) Warning"),
        ("cd /home/ada/paper/src", "cd /tmp/xplearn-1/work/paper/src"),
        ("ls 2>/home/ada/log", "ls 2>/tmp/xplearn-1/home/log"),
        ("/home/ada/paper/a", "/tmp/xplearn-1/home/paper/a"),
        ("file:///tmp/tmpabcd1234", "file:///tmp/xplearn-1/tmp/tmpabcd1234"),
        ("/tmp/tmpabcd1234_again0123456789ab/a", "/tmp/xplearn-1/tmp/tmpabcd1234/a"),
        ("/tmp/tmp.aB3dE6gH9j", "/tmp/xplearn-1/tmp/tmp.Zy8xW5vU2t"),
    ],
)
def test_these_may_differ_also_within_json(recorded, now):
    assert matches(recorded, now)
    assert matches(*(json.dumps({"output": f"a\n{text}"}, ensure_ascii=False) for text in (recorded, now)))


@pytest.mark.parametrize(
    ("recorded", "now"),
    [
        ("The answer is 1969-07-20", "The answer is 1969-07-21"),
        ("The answer is 2027-01-02", "The answer is 2027-01-03"),
        ("The answer is 2027-01-11", "The answer is 2027-01-02"),
        ("The answer is 14:08:00", "The answer is 14:09:00"),
        ("The answer is 09:30", "The answer is 10:30"),
        ("Saturday, January 2, 2027", "Friday, January 2, 2027"),
        ("It takes 12 seconds, or 0.50s", "It takes 13 seconds, or 0.50s"),
        ("He passed in 12.50s", "He passed in 13.50s"),
        ("Time: 12 s", "Time: 13 s"),
        ("3 passed in 0.12s", "4 passed in 0.12s"),
        ("pid: 17", "pid: 18"),
        ("[1] 4312", "[1] 4313"),
        ("14:12:10,75", "21:40:30,80"),
        ("14:12:10,0.75", "21:40:30,1.75"),
        ("14:12:10 +10", "21:40:30 -10"),
        ("14:12:10\nThe answer is 4\n", "21:40:30\n"),
        ("at 14:12:10", "at "),
        ("at 14:12:10", "at <time>"),
        ("/tmp/answer_a", "/tmp/xplearn-1/tmp/answer_b"),
        ("/home/ada/paper", "/tmp/xplearn-1/home"),
        ("/home/adam", "/tmp/xplearn-1/homem"),
        ("/var/tmp", "/var/tmp/xplearn-1/tmp"),
    ],
)
def test_these_may_not_differ(recorded, now):
    assert not matches(f"14:12:10: {recorded}", f"21:40:30: {now}")


WORDS = st.sampled_from(["4", "0.75", "75%", "3/4", "2027", "12s", "9:30", "1999-12-31", "yes", "-", "\n", '"', "é"])
TEXTS = st.lists(WORDS | st.integers(0, 10**7).map(str) | st.floats(0, 1000).map(str), max_size=8).map(" ".join)


@given(TEXTS, TEXTS, st.sampled_from(FORMATS))
def test_any_other_change_fails_beside_an_allowed_one(recorded, now, form):
    before = f"{DURING.strftime(form)} | {recorded} | /home/ada/paper"
    after = f"{LATER.strftime(form)} | {now} | /tmp/xplearn-1/work/paper"
    assert matches(before, after) == (recorded == now)


@given(st.data(), st.characters(codec="ascii"))
def test_a_change_of_one_character_outside_the_parts_fails(data, character):
    recorded = ["Q7 at ", "14:12:10", " scored 0.75; 3 passed in ", "0.12s", " under ", "/home/ada", "/x"]
    now = ["Q7 at ", "21:40:30", " scored 0.75; 3 passed in ", "0.31s", " under ", "/tmp/xplearn-1/home", "/x"]
    piece = data.draw(st.sampled_from([0, 2, 4, 6]))
    position = data.draw(st.integers(0, len(now[piece]) - 1))
    assume(now[piece][position] != character)
    now[piece] = now[piece][:position] + character + now[piece][position + 1 :]
    assert not matches("".join(recorded), "".join(now))


@given(TEXTS)
def test_a_result_is_never_masked(text):
    assert tolerance(until=BEGAN + timedelta(days=3)).masked(text) == text


@given(st.integers(1, 8), st.integers(1, 18))
def test_a_resume_does_not_take_the_days_in_between_for_its_own(days, hours):
    resumed = tolerance(until=LATER + timedelta(seconds=1))
    RecordedCalls(cassette_of("a call"), resumed)
    assume(hours not in (12, 13))  # the resume's own hours, in the zones of the run
    text = f"{BEGAN + timedelta(days=days):%Y-%m-%d} and {BEGAN + timedelta(hours=hours, minutes=20):%H:%M:%S}"
    assert resumed.masked(text) == text
    assert resumed.masked(f"{DURING:%H:%M:%S}") == "<time>"


def test_a_slow_replay_still_matches(clock):
    calls = RecordedCalls(cassette_of("14:12:10 a", "14:12:11 due 23:00:00"), tolerance())
    assert taken(calls, "21:40:30 a") == 1
    clock.at += 2 * 3600
    assert taken(calls, "23:40:30 due 23:00:00") == 2


@pytest.mark.parametrize("folder", ["/", "/home/ada", "/tmp", '/home/ada/my "é" paper', "C:\\Users\\ada\\paper"])
def test_the_folder_may_be_any(folder):
    def allowed():
        return tolerance(AUTHOR | {"folder": folder})

    recorded = f"in {folder} is {folder.rstrip('/')}/a.txt, and home is /home/ada"
    now = f"in {REPLAY['folder']} is {REPLAY['folder']}/a.txt, and home is {REPLAY['home']}"
    assert matches(recorded, now, allowed())
    assert allowed().masked(body(recorded)) == allowed().masked(body(now))
    assert allowed().masked("3/4, 7 // 2 and /usr/bin") == "3/4, 7 // 2 and /usr/bin"


def test_an_exact_match_comes_first_and_near_ones_in_order():
    allowed = tolerance()
    calls = RecordedCalls(cassette_of("14:05:11", "14:05:12", "14:05:13", "14:05:14"), allowed)
    assert taken(calls, "14:05:13") == 3
    assert allowed.differences == []
    assert [taken(calls, "21:40:30") for _ in range(4)] == [1, 2, 4, None]
    assert taken(calls, "14:05:11") is None
    assert calls.unused() == []
    assert allowed.differences[0] == 'call 1: "14:05:11" is now "21:40:30"'


def test_a_near_match_passes_over_another_task_and_another_tag():
    calls = RecordedCalls(cassette_of("14:12:10 due 14:08:00", "14:12:10 due 14:09:00"), tolerance())
    assert taken(calls, "21:40:30 due 14:09:00", tag="other") is None
    assert taken(calls, "21:40:30 due 14:09:00") == 2
    assert taken(calls, "21:40:30 due 14:08:00") == 1


def test_a_call_that_is_put_back_is_given_once_more():
    calls, key = RecordedCalls(cassette_of("14:12:10"), tolerance()), key_of(ROUTE, "", body("21:40:30"))
    calls.put_back(key, calls.take(key))
    assert calls.unused() == [1]
    assert [taken(calls, "21:40:30") for _ in range(2)] == [1, None]


def test_an_answer_belongs_to_the_request_of_its_own_try():
    cassette = cassette_of()
    add_try(cassette, 1, "first", is_answered=False)
    add_try(cassette, 1, "second")
    calls = RecordedCalls(cassette, tolerance())
    assert [taken(calls, "first"), taken(calls, "second")] == [None, 1]


def test_a_run_that_noted_no_start_matches_exactly():
    assert not matches("21:40:30", "21:40:31", Tolerance([], 0, start(LATER, REPLAY)))


def test_the_work_for_a_request_does_not_grow_with_the_record(monkeypatch):
    allowed, compared = tolerance(), []
    cassette = cassette_of(*(f"14:12:10 task {task}" for task in range(200)))
    calls, changes = RecordedCalls(cassette, allowed), allowed.changes
    monkeypatch.setattr(allowed, "changes", lambda *parts: compared.append(1) or changes(*parts))
    assert taken(calls, "21:40:30 task 199") == 200
    monkeypatch.setattr(cassette, "tries", lambda: pytest.fail("the record is read again"))
    assert [taken(calls, f"21:40:30 task {task}") for task in range(199)] == list(range(1, 200))
    assert len(compared) == 200


def test_a_miss_is_explained_by_what_may_not_differ():
    calls = RecordedCalls(cassette_of(f"14:12:10 {'and ' * 100} apples"), tolerance())
    assert "pears" in calls.explain_miss(ROUTE, "", body(f"21:40:30 {'and ' * 100} pears"))


def test_differences_show_both_values_and_are_bounded():
    allowed = tolerance()
    allowed.allow("GET /a", "/home/ada at 14:12:10", "/tmp/xplearn-1/home at 21:40:30")
    for value in ("/home/ada", "/tmp/xplearn-1/home", "14:12:10", "21:40:30"):
        assert json.dumps(value) in allowed.differences[0]
    for request in range(MOST_SENTENCES + 5):
        allowed.show("a call", [(f"{request} {part}" * 99, "b") for part in range(30 if request < 3 else 1)])
    assert len(allowed.differences) == MOST_SENTENCES + 1
    assert max(map(len, allowed.differences)) < 6000


def test_a_record_cannot_call_a_result_its_folder():
    starts = [start(BEGAN, AUTHOR | {"folder": figure}) for figure in ("75%", "10%")]
    assert Tolerance(starts, DURING.timestamp(), start(LATER, REPLAY)).masked("75% or 10%") == "75% or 10%"
