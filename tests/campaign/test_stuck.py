"""`resume --count-as-failed` counts the one request that stopped a run, and says so."""

import itertools
from pathlib import Path

import pytest

from tests.support.gaia import failing, write_dataset
from tests.support.runs import evidence_path, lines, only_run
from tests.support.server import DROP, GONE, NOTHING, SHORTEST_WIN, error, script
from tests.support.study import pupil, rows, task_of, write_tasks

UNKNOWN = error(400, message="Provider returned error")


def counted(done):
    return [tried["call"] for tried in done.json["failed_tries"] if tried["cause"] == "counted_as_failed"]


@pytest.fixture
def study(cli, serve):
    """Runs a study of four tasks, of which those named meet the fault. Its server is `.server`."""

    def run(fault, *tasks, flags=()):
        right = pupil(lambda request: True)
        run.server = serve(lambda request: fault if task_of(request) in tasks else right(request))
        endpoint = ["--base-url", run.server.url, "--model", "m"]
        return cli("study", write_tasks(rows(4)), "--methods", "none", *endpoint, "--json", *flags)

    return run


@pytest.mark.parametrize("fault", [UNKNOWN, error(503), error(429), DROP, NOTHING])
@pytest.mark.slow
def test_the_request_is_its_tasks_failure_and_is_not_sent_again(study, cli, fault):
    stopped = study(fault, 2)
    assert (stopped.code, "--count-as-failed" in stopped.err) == (3, True)
    study.server.requests.clear()
    done = cli("resume", only_run(), "--count-as-failed", "--json")
    assert (done.code, done.json["arms"]["study"]["methods"]["none"]["score"]["mean"], len(counted(done))) == (
        0,
        0.75,
        1,
    )
    assert 2 not in map(task_of, study.server.requests)
    assert cli("replay").code == 0


def test_the_report_and_the_audit_say_so(study, cli):
    study(UNKNOWN, 2)
    cli("resume", only_run(), "--count-as-failed")
    audited = cli("audit", only_run())
    assert (audited.code, "1 call as failed with --count-as-failed" in audited.out) == (0, True)
    assert "counted_as_failed" in [note["kind"] for note in cli("audit", only_run(), "--json").json["notes"]]
    assert "1 call as failed with --count-as-failed" in evidence_path(only_run()).with_name("report.html").read_text()


def test_only_one_request_is_counted_each_time(study, cli):
    study(UNKNOWN, 1, 2)
    for flags, code, count in (["--count-as-failed"], 3, 1), ([], 3, 1), (["--count-as-failed"], 0, 2):
        done = cli("resume", only_run(), *flags, "--json")
        assert (done.code, len(counted(done))) == (code, count)


@pytest.mark.parametrize(
    ("fault", "flags"),
    [
        (error(401), []),
        (error(400, message="Billing hard limit has been reached"), []),
        (error(429, message="Too many requests per day"), []),
        (UNKNOWN, ["--set", "budget.calls=0"]),
    ],
)
def test_another_reason_for_a_stop_cannot_be_counted(study, cli, fault, flags):
    stopped = study(fault, 2, flags=flags)
    assert (stopped.code, "--count-as-failed" in stopped.err) == (3, False)
    before = {path: path.read_bytes() for path in Path().rglob("*.json*")}
    assert cli("resume", only_run(), "--count-as-failed").code == 2
    assert {path: path.read_bytes() for path in Path().rglob("*.json*")} == before


def test_the_strict_protocol_counts_nothing(strict, cli):
    stopped, _ = strict("go north", *GONE)
    assert (stopped.code, cli("resume", only_run(), "--count-as-failed").code) == (3, 2)


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_trial_of_gaia(cli, serve, jobs):
    write_dataset()
    server = serve(failing(lambda number, advised: number == 2, lambda request: UNKNOWN))
    flags = ["--dataset", "gaia", "--jobs", jobs, "--json"]
    stopped = cli("gaia", "--base-url", server.url, "--model", "m", "--set", "arms.gaia.tools.python=false", *flags)
    done = cli("resume", only_run(), "--count-as-failed", *flags)
    episodes = lines(evidence_path(only_run()).with_name("episodes.jsonl"))
    causes = {episode["task"]["id"]: episode["cause"] for episode in episodes if not episode["victory"]}
    assert (stopped.code, done.code, causes) == (3, 0, {"t2": "counted_as_failed"})
    assert cli("replay").code == 0


def test_a_move_of_a_game(cli, serve):
    count, play = itertools.count(1), script(*SHORTEST_WIN)
    server = serve(lambda request: DROP if 3 <= next(count) <= 6 else play(request))
    flags = ["--mode", "llm", "--llm-episodes", 1, "--eval-episodes", 0, "--base-url", server.url, "--model", "m"]
    assert cli("experiment", *flags).code == 3
    done = cli("resume", only_run(), "--count-as-failed", "--json")
    assert (done.code, counted(done), done.json["arms"]["llm"]["lost_moves"]) == (0, [3], 1)
    assert cli("replay").code == 0
