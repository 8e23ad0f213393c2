"""Kills `xplearn record` and `xplearn resume` at random points, against a provider that counts."""

import json
import random
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from tests.support.programs import command, environment_for, write_program
from tests.support.provider import Provider, prompt_of, unique
from tests.support.runs import only_run

# Each task's second call depends on the reply to its first, which no second draw would repeat.
PROGRAM = """
from concurrent.futures import ThreadPoolExecutor

def solve(task):
    post(chat(ask(task), stream=True)).read()
    return task

for task in ThreadPoolExecutor(4).map(solve, range(int(sys.argv[1]))):
    row(task, score=1)
"""
MOST_CALLS_A_START = 12


class Found(NamedTuple):
    repeated: int
    lost: int


def answered_prompts():
    """Read from the file alone, whose last line may be torn."""
    asked, answered = {}, set()
    for line in (only_run() / "program.jsonl").read_bytes().split(b"\n")[:-1]:
        record = json.loads(line)
        if record["type"] == "request":
            asked[record["call"]] = prompt_of(json.loads(record["request"]["body"]))
        elif record["type"] == "response":
            answered.add(asked[record["call"]])
    return answered


def kill_and_resume(kills):
    """Each kill comes up to 10 ms after a random one of that start's requests has reached the provider."""
    chance, is_due, tasks = random.Random(kills), threading.Event(), kills * MOST_CALLS_A_START
    answered, repeated, last = set(), [], 0

    def answer(request):
        repeated.extend({prompt_of(request)} & answered)
        if len(provider.requests) >= last:
            is_due.set()
        time.sleep(0.005)
        return unique(request)

    write_program(PROGRAM)
    with closing(Provider(answer)) as provider:
        options = {"env": environment_for(provider), "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        verb = ["record", "--results", "rows.jsonl"]
        for _ in range(kills):
            last = len(provider.requests) + chance.randint(1, MOST_CALLS_A_START)
            is_due.clear()
            with subprocess.Popen([sys.executable, "-m", "xplearn", *verb, *command(tasks)], **options) as process:
                is_reached = is_due.wait(120)
                time.sleep(chance.random() / 100)
                process.kill()
                assert is_reached and process.wait() == -9
                process.stdout.read()  # this ends once the program, which shares the pipe, has been stopped too
            answered |= answered_prompts()
            verb = ["resume", "program"]
        done = subprocess.run([sys.executable, "-m", "xplearn", *verb, "--json", *command(tasks)], **options)
    usage = json.loads(done.stdout)["usage"]
    assert (done.returncode, usage["calls"], len(Path("rows.jsonl").read_text().splitlines())) == (0, 2 * tasks, tasks)
    assert len(provider.requests) <= usage["calls"] + usage["lost_calls"]
    return Found(len(repeated), usage["lost_calls"])
