"""Real processes, really killed, against a server that counts."""

import json
import os
import random
import resource
import shlex
import signal
import subprocess
import sys
import threading
import time
from itertools import pairwise
from pathlib import Path

import pytest

from tests.support.runs import QUICK, evidence_path, lines, many_arms, only_run, read, results
from tests.support.server import DROP, GONE, SHORTEST_WIN, script, wanderer

KILLS = int(os.environ.get("XPLEARN_KILLS", "8"))
KILLS_PER_RUN = 4


@pytest.fixture
def spawn():
    started = []

    def start(*arguments, **options):
        command = [sys.executable, "-m", "xplearn", *map(str, arguments)]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def answered_on_disk(root):
    bodies = set()
    for path in root.glob("cassettes/*/a*.jsonl"):
        records = [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]]
        pairs = pairwise(records)
        bodies |= {json.dumps(json.loads(a["request"]["body"])) for a, b in pairs if b["type"] == "response"}
    return bodies


@pytest.mark.slow
def test_a_run_killed_at_random_points_repeats_no_answered_call_and_ends_as_if_undisturbed(cli, serve, spawn):
    chance, arrived = random.Random(0), threading.Semaphore(0)

    def answer(request):
        arrived.release()
        time.sleep(0.002)
        return wanderer(request)

    server = serve(answer)
    learner = '[arms.q]\nkind = "q_learning"\nepisodes = 200\n'
    campaign = ["run", *many_arms(3, episodes=2, extra=learner), "--base-url", server.url]
    undisturbed = cli(*campaign, "--root", "undisturbed", "--json").json
    kills = in_resume = lost = 0
    while kills < KILLS:
        root, seen_before, snapshots = Path(f"root-{kills}"), len(server.requests), []

        def go_on(root=root):
            runs = [run.name for run in root.glob("cassettes/[!.]*")]
            return [*(["resume", runs[0]] if runs else campaign), "--root", root, "--jobs", chance.choice([1, 3])]

        for _ in range(KILLS_PER_RUN):
            while arrived.acquire(blocking=False):
                pass
            command = go_on()
            process = spawn(*command)
            if chance.random() < 0.25:  # while it starts, reads its cassettes or trains
                time.sleep(chance.uniform(0.2, 0.9))
            else:
                for _ in range(chance.randint(1, 60)):
                    while not arrived.acquire(timeout=0.1) and process.poll() is None:
                        pass
                time.sleep(chance.uniform(0, 0.01))
            process.kill()
            process.communicate()
            if process.returncode == -signal.SIGKILL:
                kills, in_resume = kills + 1, in_resume + (command[0] == "resume")
            snapshots.append((len(server.requests), answered_on_disk(root)))

        done = cli(*go_on(), "--json")
        usage = done.json["usage"]
        for position, answered in snapshots:
            assert not answered.intersection(map(json.dumps, server.requests[position:]))
        assert usage["calls"] <= len(server.requests) - seen_before <= usage["calls"] + usage["lost_calls"]
        assert (done.code, results(done.json)) == (0, results(undisturbed))
        assert cli("audit", only_run(root)).code == 0
        lost += usage["lost_calls"]
    assert in_resume and lost
    print(f"\n{kills} kills, {in_resume} of them during resume; {lost} calls lost in flight; none answered twice")  # noqa: T201


@pytest.fixture
def in_flight(serve, spawn, env):
    """A process whose third call is in flight until `release` is set."""
    env(LLM_API_KEY="a-key")
    reached, release = threading.Event(), threading.Event()
    play = script(*SHORTEST_WIN)

    def answer(request):
        if len(server.requests) == 3:
            reached.set()
            release.wait(60)
            if release.drop:
                return DROP
        return play(request)

    release.drop = False
    server = serve(answer)
    process = spawn("run", "7-2-any", *QUICK, "--base-url", server.url, "--model", "m", "--root", "my runs")
    assert reached.wait(60)
    yield process, release, server
    release.set()


def interrupt(process):
    process.send_signal(signal.SIGINT)
    while "Stopping once" not in (line := process.stderr.readline()):
        assert line


def printed_command(process):
    errors = process.communicate()[1]
    assert (process.returncode, "Traceback" in errors) == (3, False)
    return shlex.split(errors.rpartition("Go on with: xplearn")[2])


@pytest.mark.slow
def test_the_first_ctrl_c_waits_for_the_call_in_flight_and_prints_a_command_that_works(in_flight, cli):
    process, release, server = in_flight
    interrupt(process)
    release.set()
    command = printed_command(process)
    assert read(evidence_path(only_run(Path("my runs"))))["usage"]["calls"] == 3
    done = cli(*command, "--json")
    assert (done.code, done.json["usage"]["lost_calls"], len(server.requests)) == (0, 0, 11)
    assert server.headers[-1]["authorization"] == "Bearer a-key"


def test_the_second_ctrl_c_gives_the_call_up_and_it_counts_as_lost(in_flight, cli):
    process, release, _ = in_flight
    release.drop = True
    interrupt(process)
    process.send_signal(signal.SIGINT)
    done = cli(*printed_command(process), "--json")
    assert (done.code, done.json["usage"]["lost_calls"]) == (0, 1)


@pytest.mark.parametrize("verb", ["resume", "finalize"])
def test_two_processes_cannot_write_one_run(in_flight, cli, verb):
    assert "being written by another process" in cli(verb, only_run(Path("my runs"))).refusal()


@pytest.mark.parametrize("room", [20_000, 21_500, 23_000])
@pytest.mark.slow
def test_a_full_disk_stops_the_run_and_resume_repeats_no_answered_call(cli, serve, spawn, room):
    server = serve(wanderer)
    campaign = ["run", *many_arms(1, moves=20), "--base-url", server.url]
    process = spawn(*campaign, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    command = printed_command(process)
    assert (only_run() / "a0.jsonl").stat().st_size == room
    answered, position = answered_on_disk(Path()), len(server.requests)
    done = cli(*command, "--json")
    assert answered and not answered.intersection(map(json.dumps, server.requests[position:]))
    assert results(done.json) == results(cli(*campaign, "--root", "undisturbed", "--json").json)


def test_a_run_killed_before_its_seal_is_unfinished_until_resume_seals_it(won, cli):
    journal = won / "journal.jsonl"
    journal.write_bytes(journal.read_bytes()[:-20])
    assert cli("finalize", won, "--json").json["status"] == "unfinished"
    assert cli("resume", won).code == 0
    assert [record["type"] for record in lines(journal)] == ["start", "start", "end"]


def test_a_strangers_run_cannot_draw_a_key_to_its_url(strict, cli, env):
    _, server = strict(*GONE, *SHORTEST_WIN)
    env(LLM_API_KEY="mine", OPENAI_API_KEY="mine too")
    assert cli("resume", only_run()).code == 0
    assert not any("authorization" in headers for headers in server.headers)


def test_a_run_that_sent_a_key_is_not_resumed_without_one(strict, cli, env):
    env(LLM_API_KEY="mine")
    _, server = strict(*GONE, *SHORTEST_WIN)
    assert f"--base-url {server.url}" in cli("resume", only_run()).refusal()
    assert "another provider" in cli("resume", only_run(), "--base-url", "https://api.openai.com/v1").refusal()
    env(LLM_BASE_URL=server.url)
    assert cli("resume", only_run()).code == 0


def test_resume_writes_through_no_link(strict, cli):
    strict(DROP)
    (only_run() / "extra").symlink_to("elsewhere")
    assert "symbolic link" in cli("resume", only_run()).refusal()
