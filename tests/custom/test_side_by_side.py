"""A user's function has streams, `run.map` and rows."""

import threading
from pathlib import Path

import pytest

import xplearn
from tests.support.provider import Cut, Provider, prompt_of, unique
from tests.support.runs import lines, mend_hashes, only_run, write_lines
from tests.support.server import completion

SOLVE = """
def solve(task):
    first = ask(run, "Same").choices[0].message.content
    noted = run.record("note", lambda: first.upper(), inputs=task)
    second = ask(run, f"{task} {first} {run.random.random()}").choices[0].message.content
    for arm, score in (("plain", 0), ("better", 1)):
        run.add_row(task, arm=arm, score=score, reply=second)
    return noted
"""


def model(request):
    text = unique(request)
    return completion(text, id=text)


@pytest.mark.slow
def test_items_run_side_by_side_and_replay_in_a_new_process(own, cli, checked):
    together = threading.Barrier(4)
    body = f"{SOLVE}ask(run)\nnotes = run.map(solve, range(8), jobs=4)\nask(run, notes[7])\nreturn {{'notes': notes}}"
    done = own(body, lambda request: (prompt_of(request) == "Same" and together.wait(20), model(request))[1])
    assert (done.code, len(set(done.json["arms"]["mine"]["figures"]["notes"]))) == (0, 8), done.err
    assert [(one["method"], one["against"], one["difference"]) for one in done.json["comparisons"]] == [
        ("better", "plain", 1)
    ]
    loaded = xplearn.load("mine")
    assert [row["task"] for row in loaded.rows[::2]] == [str(task) for task in range(8)]
    assert sorted(call["call"] for call in loaded.calls) == list(range(1, 19))
    assert cli("audit", "mine", "--code", "mine.py").code == 0


def test_a_map_that_stops_is_resumed_without_paying_again(own, cli):
    assert own(f"{SOLVE}run.map(solve, range(12), jobs=3)", model, flags=["--set", "budget.calls=9"]).code == 3
    assert cli("replay", "--code", "mine.py").code == 0
    done = cli("resume", "mine", "--code", "mine.py", "--set", "budget.calls=24", "--json")
    assert (done.code, len(own.server.requests), cli("replay", "--code", "mine.py").code) == (0, 24, 0)


def test_an_error_in_an_item_stops_the_run_and_loses_nothing(own, cli):
    body = "def solve(task):\n    ask(run, str(task))\n    return 1 / (task - 2)\nreturn {'all': run.map(solve, range(40), jobs=2)}"
    done = own(body, model)
    assert (done.code, "ZeroDivisionError" in done.err, len(own.server.requests) < 40) == (3, True, True)
    Path("mine.py").write_text(Path("mine.py").read_text().replace("task - 2", "task + 2"))
    assert (cli("resume", "mine", "--code", "mine.py").code, len(own.server.requests)) == (0, 40)


def test_maps_nest_and_take_async_functions(own, cli):
    body = """
    async def inner(text):
        reply = await run.async_client.chat.completions.create(model="m", messages=[{"role": "user", "content": text}])
        return reply.choices[0].message.content[:2]
    return {"all": run.map(lambda outer: run.map(inner, [outer + "1", outer + "2"]), "ab")}
    """
    assert own(body, model).json["arms"]["mine"]["figures"] == {"all": [["a1", "a2"], ["b1", "b2"]]}
    assert cli("replay", "--code", "mine.py").code == 0


def test_an_item_may_open_no_connection_of_its_own(own):
    done = own("run.map(lambda port: socket.create_connection(('127.0.0.1', port)), [1])", head="import socket")
    assert (done.code, "outside the record" in done.err) == (3, True)


def test_a_call_that_no_item_makes_fails_the_replay(own, cli):
    own("return {'n': len(run.map(lambda task: ask(run, str(task)), range(2), jobs=1))}", model)
    records = lines(only_run() / "mine.jsonl")
    write_lines(only_run() / "mine.jsonl", [*records, records[0] | {"call": 3, "tag": "1.3"}, records[1] | {"call": 3}])
    mend_hashes(only_run())
    assert "call 3 is recorded, but never used" in cli("replay", "--code", "mine.py").out


@pytest.mark.parametrize("cleanly", [False, True])
def test_a_stream_is_recorded_and_a_cut_one_is_sent_again(cli, cleanly):
    answers = [Cut(cleanly), "Hello there", "Hello again"]
    provider = Provider(lambda request: answers.pop(0))
    Path("mine.py").write_text(
        "import xplearn\n@xplearn.experiment()\ndef mine(run):\n"
        "    chunks = run.client.chat.completions.create(model='m', messages=[], stream=True)\n"
        "    events = run.client.responses.create(model='m', input='Hi', stream=True)\n"
        "    return {'chat': [chunk.choices[0].delta.content for chunk in chunks if chunk.choices],\n"
        "            'responses': [event.delta for event in events if event.type.endswith('delta')]}\n"
    )
    done = cli("run", "mine.py", "--base-url", provider.url, "--model", "m", "--json")
    provider.close()
    assert done.json["arms"]["mine"]["figures"] == {"chat": ["Hel", "lo there", None], "responses": ["Hel", "lo again"]}
    assert (done.code, done.json["usage"]["lost_calls"], done.json["usage"]["total_tokens"]) == (0, 1, 220)
    assert cli("replay", "--code", "mine.py").code == 0
