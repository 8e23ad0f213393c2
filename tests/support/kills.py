"""Kills `xplearn record` and `xplearn resume` at random points, against a provider that counts."""

import json
import multiprocessing
import os
import random
import threading
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from tests.support.programs import command, environment_for, write_program
from tests.support.provider import Provider, prompt_of, unique
from tests.support.runs import only_run
from xplearn.cli import invoke

# Each task's second call depends on the reply to its first, which no second draw would repeat.
PROGRAM = """
from concurrent.futures import ThreadPoolExecutor

def solve(task):
    post(chat(ask(task), stream=True)).read()
    return task

for task in ThreadPoolExecutor(4).map(solve, range(int(sys.argv[1]))):
    row(task, score=1)
"""
MOST_CALLS_A_START = 8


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


def _xplearn(arguments, environment, pipe):
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(pipe.fileno(), 1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    os._exit(invoke(arguments))


def _start(arguments, provider):
    """Return the process and its output. It is forked from one that has done the imports, which take seconds."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "xplearn.cli.execute", "xplearn.custom.program.replaying"])
    reader, writer = context.Pipe(duplex=False)
    process = context.Process(target=_xplearn, args=(arguments, environment_for(provider), writer))
    with reader, writer:
        process.start()
        return process, os.fdopen(os.dup(reader.fileno()), "rb")


def kill_and_resume(kills):
    """Each kill comes up to 10 ms after a random one of that start's requests has reached the provider."""
    chance, is_due, tasks = random.Random(kills), threading.Event(), (kills + 5) * MOST_CALLS_A_START
    answered, repeated, last = set(), [], 0

    def answer(request):
        repeated.extend({prompt_of(request)} & answered)
        if len(provider.requests) >= last:
            is_due.set()
        time.sleep(0.005)
        return unique(request)

    write_program(PROGRAM)
    with closing(Provider(answer)) as provider:
        verb = ["record", "--results", "rows.jsonl"]
        for _ in range(kills):
            last = len(provider.requests) + chance.randint(1, MOST_CALLS_A_START)
            is_due.clear()
            process, output = _start([*verb, *command(tasks)], provider)
            is_reached = is_due.wait(300)
            time.sleep(chance.random() / 100)
            process.kill()
            process.join()
            assert is_reached and process.exitcode == -9
            with output:
                output.read()  # this ends once the program, which shares the pipe, has been stopped too
            answered |= answered_prompts()
            verb = ["resume", "program"]
        process, output = _start([*verb, "--json", *command(tasks)], provider)
        with output:
            usage = json.load(output)["usage"]
        process.join()
    rows = len(Path("rows.jsonl").read_text().splitlines())
    assert (process.exitcode, usage["calls"], rows) == (0, 2 * tasks, tasks)
    assert len(provider.requests) <= usage["calls"] + usage["lost_calls"]
    return Found(len(repeated), usage["lost_calls"])
