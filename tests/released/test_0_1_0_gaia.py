"""Release 0.1.0 recorded this run of five invented tasks against a scripted model. The call of task t2 failed."""

import shutil
from pathlib import Path

import pytest

from tests.support.gaia import solver, tasks_run, write_dataset
from tests.support.runs import only_run


@pytest.fixture
def old_run():
    shutil.copytree(Path(__file__).parent / "0.1.0" / "gaia-failed-call", ".", dirs_exist_ok=True)
    return only_run().name


@pytest.fixture
def gaia(cli, serve):
    write_dataset()
    endpoint = ["--base-url", serve(solver()).url, "--model", "m", "--dataset", "gaia"]
    return lambda *flags: cli("gaia", *endpoint, "--set", "arms.gaia.tools.python=false", "--json", *flags)


def test_its_report_shows_the_stored_figures_and_says_what_they_left_out(old_run, cli):
    assert cli("report", old_run).code == 0
    shown = Path("evidence", old_run, "report.html").read_text(encoding="utf-8")
    assert "4 of 4" in shown
    assert "100.0%" in shown
    assert "failed call (1 here)" in shown


def test_its_report_gives_no_figure_that_it_never_counted(old_run, cli):
    cli("report", old_run)
    assert "Calls to learn" not in Path("evidence", old_run, "report.html").read_text(encoding="utf-8")


def test_its_export_has_the_trial_that_a_failed_call_ended(old_run, cli):
    cli("export", old_run, "--csv", "-o", "out")
    assert '"t2"' in Path("out/episodes.csv").read_text(encoding="utf-8-sig")


def test_skip_reads_its_stored_evidence(old_run, gaia):
    assert tasks_run(gaia("--skip", "--end", 6)) == ["t2", "t5"]


def test_skip_says_so_where_it_has_no_evidence(old_run, gaia):
    shutil.rmtree("evidence")
    done = gaia("--skip", "--end", 2)
    assert tasks_run(done) == ["t0", "t1"]
    assert old_run in done.err
