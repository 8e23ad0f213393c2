"""Attempts run at once wherever no memory changes between them, and no result depends on that."""

import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

from tests.support.runs import evidence_path, lines, only_run, read
from tests.support.server import TOO_LONG, error
from tests.support.study import advice_in, is_attempt, pupil, rows, system_of, task_of, write_tasks

MODEL = pupil(knows=lambda request: task_of(request) % 5 == 0)
DESIGNS = {
    "stream": ["none,retry,examples,ace"],
    "frozen": ["none,examples,reasoning-bank", "--learn", 6, "--seeds", 2],
    "batches": ["none,history,ace", "--batch", 5, "--repeats", 2],
}


def in_groups_of(size, skip=0):
    """After `skip` requests, this model answers only when so many wait at once."""
    barrier, seen = threading.Barrier(size, timeout=20), []

    def answer(request):
        seen.append(request)
        if len(seen) > skip:
            barrier.wait()
        return MODEL(request)

    return answer


def in_any_order(request):
    time.sleep(random.random() / 200)
    return MODEL(request)


def outcome(run):
    """All that must not depend on the order of the replies."""
    evidence = read(evidence_path(run))
    timing = ("calls", "seconds", "steps")
    episodes = [
        {key: value for key, value in episode.items() if key not in timing}
        for episode in lines(evidence_path(run).with_name("episodes.jsonl"))
    ]
    methods = evidence["arms"]["study"]["methods"]
    figures = {name: method | {"usage": None, "own_usage": None} for name, method in methods.items()}
    return [evidence["gates"], evidence["comparisons"], figures, episodes]


@pytest.mark.parametrize(
    ("flags", "one_by_one"),
    [(["none"], 0), (["examples", "--learn", 8], 8), (["examples", "--batch", 8], 0)],
    ids=["none", "frozen", "batches"],
)
@pytest.mark.slow
def test_as_many_attempts_are_under_way_as_there_are_jobs(study, flags, one_by_one):
    assert study(*flags, "--jobs", 8, model=in_groups_of(8, skip=one_by_one)).code == 0


def test_so_are_the_attempts_of_retry(study):
    write_tasks([row for number, row in enumerate(rows(10)) if number % 5])
    assert len(study("retry", "--jobs", 8, model=in_groups_of(8)).requests) == 24


@pytest.mark.slow
def test_no_more_requests_are_under_way_than_there_are_jobs(study):
    under_way, counts = [], []

    def answer(request):
        under_way.append(request)
        counts.append(len(under_way))
        reply = in_any_order(request)
        under_way.pop()
        return reply

    study("none,retry,examples,history", "--batch", 6, "--jobs", 3, model=answer)
    assert max(counts) <= 3


def test_a_batch_is_learned_from_only_when_all_of_it_is_done(study):
    done = study("examples", "--batch", 6, "--in-order", "--jobs", 6)
    advised = {task_of(request) for request in done.requests if "desk-" in advice_in(request)}
    assert advised == set(range(6, 24))


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.slow
def test_no_result_depends_on_the_jobs_or_on_a_stop(study, cli, design):
    write_tasks(rows(14))
    alone = study(*DESIGNS[design], "--root", "alone", model=MODEL)
    many = study(*DESIGNS[design], "--root", "many", "--jobs", 7, "--set", "budget.calls=31", model=in_any_order)
    assert many.code == 3
    run = only_run(Path("many"))
    assert cli("resume", run, "--jobs", 4, "--set", "budget.calls=9999").code == 0
    assert outcome(run) == outcome(only_run(Path("alone")))
    assert len(many.requests) == len(alone.requests)
    assert cli("replay", run).code == 0


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS)
def test_nor_on_a_kill(study, cli, serve, design):
    write_tasks(rows(14))
    study(*DESIGNS[design], "--root", "alone", model=MODEL)

    def answer(request):
        if len(server.requests) == 25:
            process.send_signal(signal.SIGKILL)
        return in_any_order(request)

    server = serve(answer)
    flags = ["--base-url", server.url, "--model", "m", "--retrieval", "keyword", "--jobs", 7, "--root", "many"]
    command = [sys.executable, "-m", "xplearn", "study", "tasks.csv", "--methods", *DESIGNS[design], *flags]
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    assert process.wait() == -signal.SIGKILL
    run = only_run(Path("many"))
    assert cli("resume", run, "--jobs", 3).code == 0
    assert outcome(run)[1:] == outcome(only_run(Path("alone")))[1:]
    assert cli("replay", run).code == 0


def test_a_hosted_provider_gets_eight_jobs_unasked(cli, hosted, env):
    env(OPENAI_API_KEY="sk-test-0123456789abcdef")
    hosted(in_groups_of(8))
    assert cli("study", write_tasks(), "--methods", "none", "--model", "gpt-4.1-mini").code == 0


@pytest.mark.slow
def test_rate_limits_change_no_result(study):
    study("none,retry", "--root", "alone", model=MODEL)
    asked = Counter()

    def answer(request):
        asked[task_of(request)] += 1
        is_refused = is_attempt(request) and asked[task_of(request)] == 1
        return error(429, "rate_limit_exceeded", "Rate limit reached.") if is_refused else MODEL(request)

    assert study("none,retry", "--root", "many", "--jobs", 8, model=answer).code == 0
    assert outcome(only_run(Path("many")))[1:] == outcome(only_run(Path("alone")))[1:]


@pytest.mark.slow
def test_a_prompt_that_overflows_narrows_the_memory_only_after_its_batch(study, cli):
    def model(request):
        return TOO_LONG if len(system_of(request)) > 900 else pupil()(request)

    runs = [study("none,history", "--batch", 8, "--jobs", jobs, "--root", jobs, model=model) for jobs in (1, 3)]
    assert runs[0].methods["history"]["shortened"] == runs[1].methods["history"]["shortened"] >= 8
    assert cli("replay", "--root", 3).code == 0
