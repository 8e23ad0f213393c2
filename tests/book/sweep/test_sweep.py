import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.runs import failures, lines, mend_hashes, only_run, read, write, write_lines
from tests.support.server import SHORTEST_WIN, script, wanderer
from xplearn.book.sweep import scheduling
from xplearn.core import shipped
from xplearn.core.errors import Stopped
from xplearn.stats.estimates import MedianEpisodes

SWEEP = ["run", "7-1-seeds", "--json", "--set=name=mine"]


def changed(*settings):
    return [f"--set=arms.q_learning.{setting}" for setting in settings]


def untimed(done):
    return done["arms"]["q_learning"] | {"seconds": 0}


def test_each_seed_of_a_sweep_is_that_seeds_own_run(cli):
    across = untimed(cli(*SWEEP, *changed("seeds={start=11,end=14}")).json)["across"]
    assert [steps is not None for steps in across["each"]["winning_steps"]] == [True, False, True]
    alone = cli("run", "7-1", "--set=seed=13", "--json").json["arms"]["q_learning"]
    expected = {
        "mastery": alone["mastery"]["episodes"],
        "mean_score": alone["training"]["mean_reward"],
        "winning_steps": alone["evaluation"]["mean_steps"],
    }
    assert {key: across["each"][key][2] for key in expected} == expected
    assert (across["succeeded"]["count"], across["shortest_win"]) == (2, 11)


def test_seeds_that_never_get_there_count_as_the_slowest():
    assert MedianEpisodes.of([5, None, 1, 3, None, 2, 4]).plain() == {"never": 2, "median": 4, "low": 1, "high": None}
    assert MedianEpisodes.of([1, None, None]).median is None


def test_a_stochastic_world_is_swept_in_processes_with_the_same_results(cli, monkeypatch):
    small = changed("seeds.end=4", "stochastic=true", "episodes=30", "eval_episodes=2")
    in_threads = untimed(cli(*SWEEP, *small).json)
    monkeypatch.setattr("xplearn.book.sweep.arm.SECONDS_A_MOVE", {"plain": 0.01, "compiled": 0})
    assert untimed(cli(*SWEEP, *small).json) == in_threads
    assert not in_threads["evaluation_is_one_episode"]


def test_a_grid_makes_a_labelled_arm_of_each_combination(cli):
    grid = "grid={learning_rate=[0.1,0.9],world.max_moves=[5,6]}"
    done = cli("run", "7-1", "--json", "--set=claims=[]", *changed("episodes=3", grid))
    assert done.json["labels"]["q_learning-3"] == "learning_rate = 0.9, world.max_moves = 5"
    assert [arm["training"]["mean_steps"] for arm in done.json["arms"].values()] == [5, 6, 5, 6]
    assert cli("replay").code == 0


def test_tuning_chooses_on_some_seeds_and_is_tested_on_others(cli):
    tune = "tune={seeds={start=100,end=104},grid={epsilon_decay=[1,0.99],discount=[0.9]}}"
    arm = untimed(cli(*SWEEP, *changed("seeds.end=3", "episodes=2000", tune)).json)
    assert (arm["tuned"], arm["candidates"][0]["mastery"]) == ({"discount": 0.9, "epsilon_decay": 0.99}, None)
    assert (
        arm["across"]
        == untimed(cli(*SWEEP, *changed("seeds.end=3", "episodes=2000", "discount=0.9", "epsilon_decay=0.99")).json)[
            "across"
        ]
    )
    assert cli("replay").code == 0


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        (["seeds.end=100000", "episodes=1000000"], "about 42 core-hours"),
        (["seeds.end=20000", "stochastic=true"], "about 20 core-hours"),
        (["seeds.end=0"], "1 to 100,000 seeds"),
        ([f"grid={{discount={[0.5] * 20},learning_rate={[0.5] * 20}}}"], "400 arms"),
        (["grid={discount=0.5}"], "list of values"),
        (["tune={seeds={end=5},grid={discount=[0.5]}}"], "overlap"),
        (["tune={seeds={start=2000,end=2005},grid={discount=[5]}}"], "discount"),
        (["episodes=0"], "at least one"),
        (["grid={discount=[0.5]}", "discount=0.9"], "discount is given in two ways"),
        (["grid={discount=[0.5]}", "tune={seeds={start=2000,end=2001},grid={discount=[1]}}"], "two ways"),
        (["learning_rat=1"], "arms.q_learning.learning_rat: unknown key"),
    ],
)
def test_a_sweep_that_is_malformed_or_too_large_is_refused(cli, settings, named):
    assert named in cli(*SWEEP, *changed(*settings)).refusal()


def test_an_interrupted_sweep_resumes_without_repeating_its_work_and_trusts_no_kept_result(cli, monkeypatch):
    small = changed("seeds.end=16", "episodes=300")
    whole = untimed(cli(*SWEEP, *small, "--root", "whole").json)
    awaited, seeds = scheduling.awaited, []

    def counted(future, context):
        if len(seeds) == 6 and not Path("evidence").joinpath("stopped").exists():
            raise Stopped("interrupted")
        done = awaited(future, context)
        seeds.append(done[0][0].seed)
        return done

    monkeypatch.setattr(scheduling, "awaited", counted)
    stopped = cli(*SWEEP, *small)
    Path("evidence", "stopped").touch()
    assert (stopped.code, untimed(stopped.json)["across"]["seeds"], cli("replay").code) == (3, 6, 0)
    (kept,) = [path for path in Path("evidence").glob("*/.kept-*") if read(path)[0][0] == 2]
    write(kept, [[2, 300, 999.0, *read(kept)[0][3:]]])
    seeds[:] = []
    assert untimed(cli("resume", only_run(), "--json").json) == whole
    assert (seeds, list(Path("evidence").glob("*/.kept-*"))) == ([2, *range(6, 16)], [])

    records = lines(only_run() / "q_learning.jsonl")
    write_lines(only_run() / "q_learning.jsonl", [records[1], records[0], *records[2:]])
    mend_hashes(only_run())
    assert "inputs: not the same" in failures(cli("audit", only_run(), "--json"))["replay"]


@pytest.fixture
def cluster():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    processes = [subprocess.Popen([*dask, "scheduler", "--port", str(port), *local], **quiet)]
    processes += [
        subprocess.Popen([*dask, "worker", address, "--no-nanny", "--nthreads", "1", *local], **quiet) for _ in range(2)
    ]
    try:
        from distributed import Client

        with Client(address, timeout=90, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=90)
            yield address, processes[1:], client
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_evidence_though_a_worker_is_killed(cli, cluster):
    address, workers, client = cluster
    small = changed("seeds.end=16", "stochastic=true", "episodes=400", "eval_episodes=2")
    command = [sys.executable, "-m", "xplearn", *SWEEP, *small, "--scheduler", address, "--root", "far"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
        while run.poll() is None and not (len(busy := client.processing()) == 2 and all(busy.values())):
            time.sleep(0.02)
        assert run.poll() is None
        workers[0].kill()
        far = json.loads(run.stdout.read())
    assert (far["accepted"], len(client.nthreads())) == (True, 1)
    assert untimed(far) == untimed(cli(*SWEEP, *small).json)
    assert memory_alone(cli, "--scheduler", address) == memory_alone(cli)


def memory_alone(cli, *flags):
    few = [f"--set=arms.{arm}.{setting}" for arm in ("memory", "random") for setting in ("seeds.end=3", "episodes=4")]
    done = cli("run", "jitrl-memory-only", *few, *flags, "--json")
    assert cli("replay", done.json["run"]).code == 0
    return {name: arm | {"seconds": 0} for name, arm in done.json["arms"].items()}


@pytest.mark.slow
def test_the_memory_alone_gives_the_same_on_other_cores(cli, monkeypatch):
    here = memory_alone(cli)
    monkeypatch.setattr("xplearn.studies.parallel.WORTH_IT", 0)
    assert memory_alone(cli) == here


def test_no_scheduler_is_bad_input_and_leaves_no_run(cli, monkeypatch):
    monkeypatch.setattr("xplearn.campaign.cores.CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        assert "no Dask scheduler" in cli(*SWEEP, "--scheduler", f"tcp://127.0.0.1:{ours.getsockname()[1]}").refusal()
    assert not Path("cassettes").exists()


@pytest.mark.slow
def test_priors_takes_one_thing_away_in_each_arm(cli, serve):
    server = serve(wanderer)
    arms = ("full", "no-hints", "no-memory", "no-reasoning", "scrambled")
    few = [f"--set=arms.{arm}.seeds.end=2" for arm in arms]
    done = cli("run", "priors", "--provider", "dashscope", "--base-url", server.url, *few, "--json")
    assert (done.code, sorted(done.json["differences"]), cli("replay").code) == (0, sorted(arms[1:]), 0)
    lacks = {}
    for arm in arms:
        told = (only_run() / f"{arm}-1.jsonl").read_text()
        lacks[arm] = [sign for sign in ("Hints:", "- State:", "Reason about", "entrance") if sign not in told]
    assert list(lacks.values()) == [[], ["Hints:"], ["- State:"], ["Reason about"], ["entrance"]]


def test_a_strict_gate_sees_each_seed_of_a_models_sweep(cli, serve):
    server = serve(script(*SHORTEST_WIN, "fly"))
    Path("c.toml").write_text(
        'name = "c"\ngates = ["no_parser_fallback"]\n[arms.llm]\nkind = "in_context"\nseeds = { end = 3 }\n'
    )
    done = cli("run", "c.toml", "--base-url", server.url, "--model", "m", "--json")
    assert (done.code, done.json["gates"][0]["detail"][:13], len(server.requests)) == (1, "llm-1 call 1:", 12)


def test_a_learner_that_studies_a_recorded_win_wins_at_once_and_replays_without_that_run(won, cli):
    few = [f"--set=arms.{arm}.{setting}" for arm in ("studied", "cold") for setting in ("seeds.end=8", "episodes=200")]
    done = cli("run", "hybrid", "--from-run", won, *few, "--root", "hybrid", "--json")
    studied, cold = (done.json["arms"][arm]["across"] for arm in ("studied", "cold"))
    assert studied["first_victory"]["median"] <= 3 < (cold["first_victory"]["median"] or 999)
    assert (done.json["usage"]["calls"], done.json["differences"]["studied"]["mean_score"]["low"] > 0) == (0, True)
    won.rename("gone")
    assert cli("replay", "--root", "hybrid").code == 0
    shipped_run = min(shipped.ROOT.glob("tests/released/0.1.0/shipped/cassettes/7-2-any-*"))
    assert "no model played a whole episode" in cli("run", "hybrid", "--from-run", shipped_run).refusal()


def test_transfer_trains_in_some_worlds_and_tests_in_others(cli, serve):
    server = serve(wanderer)
    local = [
        "run",
        "transfer-local",
        "--base-url",
        server.url,
        "--set=arms.q-trained.episodes=50",
        "--set=gates=['unseen_worlds','same_world']",
    ]
    done = cli(*local, "--json")
    starts = [attempt["moves"][0]["calls"][0] for attempt in done.json["arms"]["llm-trained"]["attempts"]]
    rooms = [server.requests[call - 1]["messages"][1]["content"].split("Room: ")[1] for call in starts]
    assert (done.code, len(set(rooms))) == (0, 4)
    seen = "--set=arms.q-trained.eval_worlds=[{like='generated:1:2',name='other',max_moves=6}]"
    assert "q-trained trains in other, and is evaluated there" in cli(*local, seen).refusal()


JITRL = 'kind = "study"\nenvironment = "treasure-hunt"\nmethods = ["jitrl"]'


@pytest.mark.parametrize(
    ("gate", "other", "named"),
    [
        ("unseen_worlds", 'kind = "q_learning"\nseeds = { end = 2 }', "b trains in book"),
        ("same_world", 'kind = "q_learning"\nseeds = { end = 2 }\nworld = "citadel"', "but b in citadel"),
        (
            "same_world",
            f'{JITRL}\n[arms.c]\nkind = "q_learning"',
            "cannot judge the arm b",
        ),
    ],
)
def test_a_gate_on_worlds_passes_over_no_arm(cli, gate, other, named):
    first = 'kind = "q_learning"\neval_worlds = ["generated:1:1"]'
    Path("c.toml").write_text(f'name = "c"\ngates = ["{gate}"]\n[arms.a]\n{first}\n[arms.b]\n{other}\n')
    assert named in cli("run", "c.toml").refusal()


def test_a_flag_that_no_arm_takes_is_refused(cli):
    assert "--scheduler would have no effect" in cli("run", "7-1", "--scheduler", "x").refusal()


@pytest.mark.slow
def test_ctrl_c_ends_a_long_plain_sweep_with_its_workers():
    import psutil

    command = [sys.executable, "-m", "xplearn", *SWEEP, *changed("seeds.end=2", "stochastic=true", "episodes=1000000")]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, start_new_session=True) as run:
        try:
            while not (busy := [child for child in psutil.Process(run.pid).children() if child.cpu_times().user > 1]):
                assert run.poll() is None
                time.sleep(0.05)
            os.killpg(run.pid, signal.SIGINT)
            assert (b"Traceback" in run.communicate(timeout=60)[1], run.returncode) == (False, 3)
            assert not psutil.wait_procs(busy, timeout=30)[1]
        finally:
            run.kill()
