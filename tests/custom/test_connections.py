"""The user's code opens no connection outside the recorder. Every address here is a server that the test starts."""

import socket
import sys
import threading
from pathlib import Path

import pytest

from tests.support.gaia import reply
from tests.support.runs import only_run
from tests.support.server import SHORTEST_WIN, script

HEAD = """
import asyncio, concurrent.futures, contextlib, multiprocessing.pool, os, socket, subprocess, sys, threading, urllib.request
import openai
def fetch(*_):
    return urllib.request.urlopen(URL, b"{}").status
def quietly():
    with contextlib.suppress(BaseException):
        fetch()
"""


@pytest.fixture
def other(serve):
    """A server that the code must not reach unrecorded, with the top of a file that knows it."""
    server = serve(lambda request: reply({"model": "m", "messages": []}, "Unrecorded."))
    server.head = f"{HEAD}URL, ADDRESS = {server.url!r}, {server.server_address!r}\n"
    return server


@pytest.mark.parametrize(
    "body",
    [
        "openai.OpenAI(base_url=URL, api_key='k').chat.completions.create(model='m', messages=[])",
        "asyncio.run(openai.AsyncOpenAI(base_url=URL, api_key='k').chat.completions.create(model='m', messages=[]))",
        "quietly()",
        "quietly(); ask(run)",
        "socket.socket().connect_ex(ADDRESS)",
        "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ADDRESS)",
        "thread = threading.Thread(target=quietly); thread.start(); thread.join()",
        "concurrent.futures.ThreadPoolExecutor().submit(fetch).exception()",
        "with multiprocessing.pool.ThreadPool(1) as pool: pool.map(fetch, [1])",
        "pool = concurrent.futures.ThreadPoolExecutor(1); run.record('r', lambda: pool.submit(int).result()); pool.submit(quietly).result()",
    ],
)
def test_a_connection_of_its_own_stops_the_run_even_if_the_code_swallows_the_error(own, other, body):
    done = own(f"{body}\nreturn {{'x': 1}}", head=other.head)
    assert (done.code, done.json["accepted"], other.requests, own.server.requests) == (3, False, [], [])
    assert all(part in done.err for part in (f"connects to 127.0.0.1:{other.server_port}", "run.client", "run.record"))


def test_a_thread_from_the_top_level_is_guarded_but_may_work_for_run_record(pure, other):
    head = other.head + "pool = concurrent.futures.ThreadPoolExecutor(1); pool.submit(int).result()"
    done = pure("run.record('r', lambda: pool.submit(fetch).result())\npool.submit(quietly).result()", head)
    assert (done.code, "connects to" in done.err, len(other.requests)) == (3, True, 1)


def test_the_top_level_may_not_connect(pure, other):
    done = pure("return {'x': 1}", other.head + "quietly()")
    assert (done.code, "connects to" in done.err, other.requests, Path("cassettes").exists()) == (2, True, [], False)


def test_a_gate_may_not_connect(own, other):
    gate = "@xplearn.gate\ndef asks(run):\n    quietly()\n    return True, 'fine'"
    done = own("return {}", head=other.head + gate, options="gates=[asks]")
    assert (done.code, "connects to" in done.err, other.requests) == (3, True, [])
    assert "xplearn resume" in done.err


@pytest.mark.parametrize("seeds", [[], ["--set=arms.q_learning.seeds={end=2}"]])
def test_an_environment_may_not_connect_as_it_is_played(cli, other, seeds):
    game = "class Game:\n    def reset(self, seed=None): quietly()\n@xplearn.environment\ndef mine(): return Game()"
    Path("mine.py").write_text(f"import xplearn\n{other.head}{game}")
    done = cli("run", "7-1", "--code=mine.py", "--set=claims=[]", "--set=arms.q_learning.environment=mine", *seeds)
    assert (done.code, "connects to" in done.err, "in reset" in done.err, other.requests) == (3, True, True, [])


def test_replay_and_audit_refuse_a_connection_too(pure, cli, other, env):
    assert pure("if os.getenv('ONLINE'): quietly()\nreturn {'x': 1}", other.head).code == 0
    env(ONLINE="1")
    for command in ("replay", "audit"):
        done = cli(command, only_run(), "--code", "mine.py")
        assert (done.code, "connects to" in done.out, other.requests) == (1, True, [])


def test_run_record_may_connect_and_start_programs_and_a_replay_does_neither(pure, cli, other):
    body = "return {'x': run.record('page', fetch), 'y': run.record('program', lambda: os.system('exit 0'))}"
    done = pure(body, other.head)
    assert (done.code, done.json["arms"]["mine"]["figures"]) == (0, {"x": 200, "y": 0})
    assert (cli("replay").code, len(other.requests)) == (0, 1)


def test_a_connection_that_run_record_opened_cannot_be_used_outside_it(pure):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        body = f"""
        with socket.socket() as kept:
            run.record('open', lambda: kept.connect({listener.getsockname()}))
            run.record('send', lambda: kept.sendall(b'recorded'))
            kept.sendall(b' and not')
        """
        done = pure(body, "import socket")
        with listener.accept()[0] as accepted, accepted.makefile("rb") as received:
            assert (done.code, "connects to" in done.err, received.read()) == (3, True, b"recorded")


@pytest.mark.parametrize("start", ["subprocess.run([sys.executable, '-c', 'pass'])", "os.system('echo > ran')"])
def test_a_program_is_refused_outside_run_record(pure, start):
    done = pure(f"{start}\nreturn {{'x': 1}}", "import os, subprocess, sys")
    assert (done.code, "starts a program" in done.err, Path("ran").exists()) == (3, True, False)


def test_work_that_stays_on_this_machine_is_allowed(pure):
    body = "asyncio.run(asyncio.to_thread(ctypes.util.find_library, 'c'))\nreturn {'x': 1}"
    assert pure(body, "import asyncio, ctypes.util").code == 0


def test_a_package_that_looks_online_as_it_loads_is_kept_offline_and_stops_nothing(pure, other, monkeypatch):
    Path("site-packages").mkdir()
    Path("site-packages/looks_online.py").write_text(f"{other.head}quietly()")
    monkeypatch.syspath_prepend(Path("site-packages").resolve())
    done = pure("import looks_online\nreturn {'x': 1}")
    assert (done.code, other.requests, len(done.json["code"][0])) == (0, [], 2)


def test_another_arm_connects_while_the_function_runs(cli, serve, monkeypatch):
    inside, asked, answer = threading.Event(), threading.Event(), script(*SHORTEST_WIN)
    monkeypatch.setattr(threading, "test_events", (inside, asked), raising=False)

    def model(request):
        inside.wait(20)
        if len(server.requests) == len(SHORTEST_WIN):
            asked.set()
        return answer(request)

    server = serve(model)
    body = "inside, asked = threading.test_events; inside.set(); return {'overlapped': asked.wait(20)}"
    Path("mine.py").write_text(f"import threading, xplearn\n@xplearn.experiment()\ndef mine(run):\n    {body}")
    arms = 'mine = { kind = "custom", function = "mine" }\nllm = { kind = "in_context", episodes = 1 }'
    Path("c.toml").write_text(f'name = "c"\ngates = ["unique_replies"]\n[arms]\n{arms}')
    done = cli("run", "c.toml", "--code=mine.py", "--base-url", server.url, "--model=m", "--jobs=2", "--json")
    assert (done.code, done.json["arms"]["mine"]["figures"]) == (0, {"overlapped": True})


@pytest.mark.skipif(sys.platform != "linux", reason="only there is forking safe")
def test_a_forked_worker_cannot_connect_and_ends_with_its_pool(pure, other):
    body = "with multiprocessing.get_context('fork').Pool(1) as pool:\n    pool.map(fetch, [1])"
    done = pure(body, other.head)
    assert (done.code, "connects to" in done.err, other.requests) == (3, True, [])
