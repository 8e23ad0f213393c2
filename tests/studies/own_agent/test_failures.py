"""A failure enters a score only if it is the agent's, and a resume repeats no finished attempt."""

import socketserver
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.studies.own_agent.conftest import PLAIN, did, episodes, router, said, write_agent
from tests.support.runs import failures
from tests.support.server import TOO_LONG, error

CRASHES = """
def solve(task):
    did(task["id"])
    ask(task["question"])
    if task["id"] in ("t1", "t3"):
        return task["missing"]
    return "desk-tides"
"""


@pytest.mark.slow
def test_a_crash_stops_the_run_and_a_mended_agent_goes_on(own):
    done = own(CRASHES, "none", tasks=4)
    assert (done.code, done.methods["none"]["scored"]) == (3, 1)
    assert 'task["missing"]' in done.err
    write_agent(CRASHES.replace('task["missing"]', '"desk-chess"'))
    resumed = done.resume()
    assert (resumed.code, resumed.methods["none"]["correct"]) == (0, 2)
    assert did() == ["t0", "t1", "t1", "t2", "t3"]
    assert len(done.requests) == 4
    assert "code_changed" in [note["kind"] for note in done.audit().json["notes"]]


@pytest.mark.slow
def test_the_user_can_have_such_crashes_counted(own):
    done = own(CRASHES, "none", tasks=4).resume("--count-as-failed")
    assert (done.code, done.methods["none"]["causes"]) == (0, {"crash": 2})
    assert did() == ["t0", "t1", "t2", "t3"]
    audit = done.audit("--agent", "agent.py:solve")
    assert (audit.code, "crashes_counted" in [note["kind"] for note in audit.json["notes"]]) == (0, True)


def test_an_agent_that_cannot_be_imported_shows_why(own):
    done = own("import no_such_package", "none")
    assert (done.code, "no_such_package" in done.err) == (3, True)


@pytest.mark.parametrize(
    ("code", "model", "ending", "cause"),
    [
        (PLAIN, lambda request: TOO_LONG, "failed_call", "context_length"),
        ("def solve(task):\n    return json.loads(ask('x'))", router, "crashed", "unusable_replies"),
        (
            "class MaxTurnsExceeded(Exception): pass\ndef solve(task):\n    raise MaxTurnsExceeded",
            router,
            "out_of_steps",
            None,
        ),
        pytest.param(
            "def solve(task):\n    while True:\n        ask('x')", router, "out_of_steps", None, marks=pytest.mark.slow
        ),
    ],
    ids=["context", "unusable reply", "its own limit", "our limit"],
)
@pytest.mark.slow
def test_the_agents_own_failure_fails_the_task(own, code, model, ending, cause):
    first_is_fine = code.replace("def solve(task):", "def solve(task):\n    if task['id'] == 't0': return 'desk-tides'")
    done = own(first_is_fine, "none", "--max-steps", 3, model=model, tasks=2)
    assert (done.code, done.methods["none"]["score"]["mean"]) == (0, 0.5)
    assert (episodes()[1]["ending"], episodes()[1].get("cause")) == (ending, cause)
    assert failures(done.audit("--agent", "agent.py:solve")) == {}


@pytest.mark.slow
def test_the_time_limit_counts_only_the_agents_own_time(own):
    def model(request):
        time.sleep(1.5)
        return said("desk-tides")

    code = "import time\ndef solve(task):\n    return time.sleep(600) if task['id'] == 't1' else ask('x')"
    done = own(code, "none", "--time-limit", 1, model=model, tasks=3)
    assert [one["ending"] for one in episodes()] == ["answered", "out_of_time", "answered"]
    assert failures(done.audit("--agent", "agent.py:solve")) == {}


@pytest.mark.slow
def test_a_providers_failure_never_reaches_an_agent_that_would_swallow_it(own):
    code = """
    def solve(task):
        did(task["id"])
        try:
            return ask("x")
        except Exception:
            return "error"
    """
    script = [error(503), said("desk-tides"), error(402, "insufficient_quota", "No credit.")]
    done = own(code, "none", model=lambda request: script.pop(0) if script else said("desk-chess"), tasks=2)
    assert (done.code, done.methods["none"]["scored"]) == (3, 1)
    assert done.resume().methods["none"]["correct"] == 2
    assert did() == ["t0", "t1", "t1"]


@pytest.mark.slow
def test_an_attempt_whose_client_gave_up_waiting_is_made_again_at_no_cost(own):
    def model(request):
        time.sleep(0.6)
        return said("desk-tides")

    code = """
    import socket
    socket.setdefaulttimeout(0.3)
    def solve(task):
        try:
            return ask("x")
        except OSError:
            return "timed out"
    """
    done = own(code, "none", model=model, tasks=1)
    assert (done.methods["none"]["correct"], len(done.requests)) == (1, 1)


@pytest.mark.slow
def test_no_process_gets_a_task_twice_so_a_cache_in_memory_hides_no_gain(own):
    code = "import functools\nask = functools.cache(ask)\n" + PLAIN
    assert own(code, "none,examples", "--jobs", 2).methods["examples"]["correct"] == 4


def test_a_cache_on_disk_stops_the_run(own):
    code = """
    def solve(task):
        if not os.path.exists(task["id"]):
            with open(task["id"], "w") as file:
                file.write(ask(task["question"]))
        return open(task["id"]).read()
    """
    done = own(code, tasks=2)
    assert (done.code, "cache" in done.err) == (3, True)


def test_an_agent_that_keeps_its_conversation_between_tasks_stops_the_run(own):
    code = """
    history = []
    def solve(task):
        history.append({"role": "user", "content": task["question"]})
        history.append(chat(history))
        return history[-1]["content"]
    """
    done = own(code)
    assert (done.code, "afresh" in done.err) == (3, True)


def test_an_agent_that_makes_no_call_is_never_accepted_as_unhelped(own):
    assert own("def solve(task):\n    return 'x'", tasks=3).code == 1


def test_a_tools_requests_are_recorded_for_an_audit(own, serve, env):
    tool = serve(lambda request: {"hit": str(time.time())})
    env(TOOL=tool.url)
    code = "def solve(task):\n    return ask(urllib.request.urlopen(os.environ['TOOL']).read().decode())"
    done = own(code, "none", tasks=2)
    assert failures(done.audit("--agent", "agent.py:solve")) == {}
    assert len(tool.requests) == 2


@pytest.mark.parametrize("server_speaks_first", [False, True])
@pytest.mark.slow
def test_a_connection_that_speaks_no_http_goes_through(own, env, request, server_speaks_first):
    class Database(socketserver.BaseRequestHandler):
        def handle(self):
            if server_speaks_first or self.request.recv(100):
                self.request.sendall(b"desk-tides")

    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Database)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    request.addfinalizer(server.server_close)
    request.addfinalizer(server.shutdown)
    env(PORT=str(server.server_address[1]))
    code = f"""
    import socket
    def solve(task):
        with socket.create_connection(("127.0.0.1", int(os.environ["PORT"]))) as database:
            {"" if server_speaks_first else "database.sendall(b'*1')"}
            return database.recv(100).decode()
    """
    assert own(code, "none", tasks=1).methods["none"]["correct"] == 1


@pytest.mark.slow
def test_a_wait_that_the_agent_takes_for_its_deadline_enters_no_score(own, monkeypatch):
    monkeypatch.setattr("xplearn.record.stop_signal.StopSignal.sleep", lambda self, seconds: time.sleep(0.7))
    monkeypatch.setattr("xplearn.providers.throttle.monotonic", time.monotonic)
    code = """
    import time
    def solve(task):
        began, answer = time.monotonic(), ask("x")
        return answer if time.monotonic() - began < 0.6 else "desk"
    """
    script = [error(429, "rate_limit_error", "Slow down.")]
    done = own(code, "none", model=lambda request: script.pop() if script else said("desk-tides"), tasks=1)
    assert (done.methods["none"]["correct"], len(done.requests)) == (1, 2)


@pytest.mark.slow
def test_an_attempt_that_is_made_again_is_not_paid_again_for_the_time_in_its_prompt(own):
    code = "import time\ndef solve(task):\n    return ask(time.strftime('It is %H:%M:%S.')) + open('suffix.txt').read()"
    done = own(code, "none", model=lambda request: said("desk"), tasks=1)
    Path("suffix.txt").write_text("-tides")
    time.sleep(1)
    assert (done.resume().methods["none"]["correct"], len(done.requests)) == (1, 1)
    assert failures(done.audit("--agent", "agent.py:solve")) == {}


@pytest.mark.parametrize(
    "in_the_background",
    [
        "pool.submit(later)",
        "threading.Thread(target=later).start()",
        "asyncio.create_task(asyncio.to_thread(later))",
        "line.put(later)",
    ],
)
@pytest.mark.slow
def test_a_call_in_the_background_belongs_to_the_attempt_that_began_it(own, in_the_background):
    code = f"""
    import asyncio, concurrent.futures, queue, threading, time
    line = queue.Queue()
    threading.Thread(target=lambda: [work() for work in iter(line.get, None)], daemon=True).start()
    pool = concurrent.futures.ThreadPoolExecutor()
    async def solve(task):
        later = lambda: (time.sleep(0.05), ask("A title for " + task["id"]))
        {in_the_background}
        return "x"
    """
    own(code, "none", model=lambda request: said(request["messages"][-1]["content"]), tasks=3)
    assert [[step["reasoning"] for step in one["steps"]] for one in episodes()] == [
        [f"A title for t{n}"] for n in range(3)
    ]


def test_what_the_agent_has_started_ends_with_the_run(own):
    own("import subprocess\ndid(subprocess.Popen(['sleep', '600']).pid)\n" + PLAIN, "none", tasks=1)
    with suppress(psutil.NoSuchProcess):
        child = psutil.Process(int(did()[0]))
        while child.status() == psutil.STATUS_SLEEPING and time.time() - child.create_time() < 30:
            time.sleep(0.01)
        assert child.status() != psutil.STATUS_SLEEPING
