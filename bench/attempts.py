"""Studies with no memory, whose attempts all run side by side."""

import json
import math
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from bench.measuring import Cost, Figure, cost_of, whole_process
from tests.support.runs import evidence_path, only_run, read
from tests.support.server import Server, completion

JOBS = 64

_INSPECT_TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.scorer import match
from inspect_ai.solver import generate

@task
def sums():
    dataset = json_dataset("tasks.jsonl", FieldSpec(input="question", target="answer"))
    return Task(dataset=dataset, solver=generate(), scorer=match(numeric=True))
"""


def _write_tasks(count: int) -> None:
    rows = ({"question": f"What is {number} + 7?", "answer": str(number + 7)} for number in range(count))
    Path("tasks.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def _model(seconds: float) -> Server:
    """Return a server that answers every sum rightly, after so many seconds."""

    def answer(request: dict[str, Any]) -> Any:
        server.requests.clear(), server.headers.clear()
        time.sleep(seconds)
        number = int(re.findall(r"What is (\d+)", json.dumps(request["messages"]))[-1])
        return completion(f"FINAL ANSWER: {number + 7}", id=f"chatcmpl-{number}")

    return (server := Server(answer))


def _study(server: Server, tasks: int, root: str) -> Cost:
    flags = ["--methods", "none", "--jobs", JOBS, "--base-url", server.url, "--model", "m", "--root", root]
    budget = ["--set", f"budget.tokens={1000 * tasks + 1_000_000}"]
    cost = cost_of(sys.executable, "-m", "xplearn", "study", "tasks.jsonl", *flags, *budget)
    assert read(evidence_path(only_run(Path(root))))["arms"]["study"]["methods"]["none"]["correct"] == tasks
    return cost


def side_by_side() -> Iterator[Figure]:
    tasks = 2000
    _write_tasks(tasks)
    with closing(_model(seconds=1)) as server:
        seconds = _study(server, tasks, "run").seconds
    ideal = math.ceil(tasks / JOBS)
    what = f"2,000 tasks of a second with {JOBS} jobs took {seconds:.1f} s, compared with {ideal} s"
    yield Figure(what, seconds / ideal, "times", at_most=1.15)


def against_inspect() -> Iterator[Figure]:
    """Each is a whole command with its defaults, but for 64 requests at once. The least of three runs counts."""
    tasks = 1000
    _write_tasks(tasks)
    Path("sums.py").write_text(_INSPECT_TASK)
    inspect = Path(os.environ["XPLEARN_PEERS"], "bin", "inspect")
    with closing(_model(seconds=0)) as server:
        command = ["env", "LOCAL_API_KEY=none", f"LOCAL_BASE_URL={server.url}", inspect, "eval", "sums.py"]
        flags = ["--model", "openai-api/local/m", "--max-connections", JOBS, "--display", "none"]
        theirs = min(cost_of(*command, *flags).cpu_seconds for _ in range(3))
        ours = min(_study(server, tasks, f"run-{number}").cpu_seconds for number in range(3))
    log = json.loads(subprocess.check_output([inspect, "log", "dump", "--header-only", min(Path("logs").iterdir())]))
    assert log["results"]["completed_samples"] == tasks
    what = f"processor time for 1,000 tasks, {ours:.1f} s, as a share of Inspect's {theirs:.1f} s"
    yield Figure(what, 100 * ours / theirs, "%", at_most=20)


def large_replay() -> Iterator[Figure]:
    tasks = 100_000
    _write_tasks(tasks)
    with closing(_model(seconds=0)) as server:
        _study(server, tasks, "run")
    seconds, peak = whole_process("replay", only_run(Path("run")), repeats=1)
    yield Figure(f"the peak memory of replaying 100,000 attempts, which took {seconds:.0f} s", peak, "MB", at_most=500)


_AGENT = """
import http.client, json, os, sys, urllib.parse

url = urllib.parse.urlsplit(os.environ["OPENAI_BASE_URL"])

def solve(task):
    connection = http.client.HTTPConnection(url.netloc)
    messages = [{"role": "system", "content": "You add."}, {"role": "user", "content": task["question"]}]
    connection.request("POST", f"{url.path}/chat/completions", json.dumps({"model": "m", "messages": messages}))
    return json.load(connection.getresponse())["choices"][0]["message"]["content"]

if __name__ == "__main__":
    for line in sys.stdin:
        print(solve(json.loads(line)))
"""
_AS_A_COMMAND = """
read task
curl -s "$OPENAI_BASE_URL/chat/completions" -d "{\\"model\\": \\"m\\", \\"messages\\": [$task]}" | grep -o 'FINAL[^"]*'
"""


def own_agent() -> Iterator[Figure]:
    """Each attempt makes one call. What a study takes only once, as to start, is taken out by running two sizes."""
    Path("agent.py").write_text(_AGENT)
    Path("agent.sh").write_text(_AS_A_COMMAND)
    alone = {
        "agent.py:solve": f"{sys.executable} agent.py < tasks.jsonl",
        "sh agent.sh": 'while read task; do echo "$task" | sh agent.sh; done < tasks.jsonl',
    }
    with closing(_model(seconds=0)) as server:
        with_the_url = ["env", f"OPENAI_BASE_URL={server.url}"]
        for number, (agent, command) in enumerate(alone.items()):
            added = {}
            for tasks in (100, 1100):
                _write_tasks(tasks)
                root = f"run-{number}-{tasks}"
                flags = ["tasks.jsonl", "--agent", agent, "--methods", "none", "--root", root]
                studied = cost_of(*with_the_url, sys.executable, "-m", "xplearn", "study", *flags)
                assert read(evidence_path(only_run(Path(root))))["arms"]["study"]["methods"]["none"]["correct"] == tasks
                added[tasks] = studied.seconds - cost_of(*with_the_url, "sh", "-c", command).seconds
            yield Figure(f"what a study adds to an attempt of {agent}", added[1100] - added[100], "ms", at_most=10)
