"""Release 0.1.0 recorded this run of five invented tasks against a scripted model. The call of task t2 failed."""

import shutil
from pathlib import Path

import pytest

from tests.support.runs import only_run


@pytest.fixture
def old_run():
    shutil.copytree(Path(__file__).parents[2] / "released" / "0.1.0" / "gaia-failed-call", ".", dirs_exist_ok=True)
    return only_run().name


def tasks_run(done):
    return [trial["task"] for trial in done.json["arms"]["gaia"]["trials"]]


def test_its_report_shows_the_stored_figures_and_says_what_they_left_out(old_run, cli):
    assert cli("report", old_run).code == 0
    shown = Path("evidence", old_run, "report.html").read_text(encoding="utf-8")
    assert ("Baseline: 4 of 4 correct." in shown, "Failed calls, left out in pairs" in shown) == (True, True)
    assert "Release 0.1.0 left trials with a failed call (1 here) out of these figures" in shown


def test_skip_reads_its_stored_evidence(old_run, gaia):
    assert tasks_run(gaia("--skip", "--end", 6)) == ["t2", "t5"]


def test_skip_says_so_where_it_has_no_evidence(old_run, gaia):
    shutil.rmtree("evidence")
    done = gaia("--skip", "--end", 2)
    assert (tasks_run(done), f"--skip cannot tell which tasks {old_run}" in done.err) == (["t0", "t1"], True)
