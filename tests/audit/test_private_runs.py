"""A public run only counts the private runs beside it."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.custom.program.conftest import no_bubblewrap, provider, record  # noqa: F401
from tests.studies.gaia.conftest import NO_PYTHON
from tests.support.programs import TASKS, command
from tests.support.runs import mend_hashes, read, write
from tests.support.study import pupil, rows, write_tasks

HIDDEN = [{"id": "hidden-id", "question": "Case n99 about hidden", "answer": "desk-hidden"}]


def all_that_is_shared(cli, run):
    """Everything that can be made of a run, as one text."""
    assert cli("pack", run, "-o", "shared.zip").code == 0
    assert [cli("export", run, *flags, "-o", "shared").code for flags in ([], ["--csv"])] == [0, 0]
    assert cli("report", run).code == 0
    files = [Path("shared.zip"), *Path("shared").iterdir(), *Path().glob(f"*/{run}/*")]
    printed = [cli("audit", subject, *flags).out for subject in (run, "shared.zip") for flags in ([], ["--json"])]
    return "\n".join([*printed, *(path.read_bytes().decode(errors="replace") for path in files)])


def assert_counts_one_earlier_and_two_later(cli, run):
    for subject in (run, "shared.zip"):
        notes = {note["kind"]: note["detail"] for note in cli("audit", subject, "--json").json["notes"]}
        assert "1 private run " in notes["related_runs"]
        assert "2 private runs" in notes["later_runs"]
        assert "tasks_left_out" not in notes


@pytest.mark.slow
def test_a_public_study_holds_nothing_of_private_ones(study, cli):
    def private():
        flags = ["--instructions", "A hidden rule.", "--set", "title=A hidden title", "--set", "name=hidden"]
        return study("none", *flags, on=write_tasks(rows(4) + HIDDEN, "hidden-file.csv"))

    private()
    run = study("none", "--public", on=write_tasks(rows(4))).json["run"]
    private(), private()
    assert "hidden-" not in (shared := all_that_is_shared(cli, run))
    assert "A hidden" not in shared
    assert_counts_one_earlier_and_two_later(cli, run)
    assert "1 private run " in Path("evidence", run, "report.html").read_text()


def test_a_public_study_holds_nothing_of_a_gaia_run_on_the_same_question(gaia, study, cli):
    private = gaia("--end", 3).json["run"]
    task = read(Path("cassettes", private, "manifest.json"))["definition"]["arms"]["gaia"]["inputs"]["tasks"][-1]
    run = study("none", "--public", on=write_tasks([{"question": task["question"], "answer": "a"}])).json["run"]
    assert private not in all_that_is_shared(cli, run)
    assert read(Path("cassettes", run, "manifest.json"))["private_runs"] == 1


@pytest.mark.slow
def test_a_public_program_holds_nothing_of_private_ones(record, cli, no_bubblewrap):  # noqa: F811
    record("for task in sys.argv[1:]: row(task, reply=ask(task), score=1)", "a", "hidden-id", name="hidden")
    run = record(None, "a", flags=["--public"]).json["run"]
    for _ in range(2):
        record(None, "a", "hidden-id", name="hidden")
    assert "hidden-" not in all_that_is_shared(cli, run)
    assert_counts_one_earlier_and_two_later(cli, run)


def test_a_private_run_still_names_public_and_private_ones(study):
    earlier = [study("none", *flags).json["run"] for flags in (["--public"], [])]
    manifest = read(Path("cassettes", study("none").json["run"], "manifest.json"))
    assert sorted(other["run"] for other in manifest["related_runs"]) == sorted(earlier)
    assert "private_runs" not in manifest


def test_a_public_run_whose_manifest_names_a_private_one_is_packed_only_as_private(study, cli):
    private, public = (study("none", *flags).json["run"] for flags in ([], ["--public"]))
    manifest = read(path := Path("cassettes", public, "manifest.json"))
    named = {"run": private, "outcome": "accepted", "differences": [], "headline": "", "had_other_claims": False}
    write(path, manifest | {"related_runs": [named | {"tasks_not_here": 0, "their_scores": {}}]})  # as 0.2.0 wrote
    mend_hashes(path.parent)
    assert cli("finalize", public).code == 0
    assert "--private" in cli("pack", public).refusal()
    assert cli("pack", public, "--private").code == 0


def taken_by_git():
    subprocess.run(["git", "init", "-q"], check=True)
    listing = ["git", "-c", "core.excludesFile=", "ls-files", "--others", "--exclude-standard"]
    return set(subprocess.run(listing, capture_output=True, text=True, check=True).stdout.split())


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_a_recorded_run_is_private_unless_it_is_declared_public(record, cli, no_bubblewrap):  # noqa: F811
    Path("rows.jsonl").write_text("earlier rows")
    assert record(TASKS, 1).code == 0
    assert "--private" in cli("pack", "mine").refusal()
    assert cli("pack", "mine", "--private").code == 0
    assert taken_by_git() == {".gitignore", "exp.py"}
    run = record(None, 1, name="open", flags=["--public"]).json["run"]
    assert {f"cassettes/{run}/program.jsonl", f"evidence/{run}/evidence.json"} <= taken_by_git()


def test_a_program_recorded_before_runs_were_private_packs_but_is_only_counted(record, cli, no_bubblewrap):  # noqa: F811
    old = Path("cassettes", record(TASKS, 1, name="old", flags=["--public"]).json["run"])
    manifest = read(old / "manifest.json")
    del manifest["definition"]["arms"]["program"]["program"]["public"]
    write(old / "manifest.json", manifest)
    mend_hashes(old)
    assert cli("finalize", "old").code == 0
    assert cli("pack", "old").code == 0
    assert cli("audit", "old", *command(1)).code == 0
    assert old.name not in all_that_is_shared(cli, record(None, 1, flags=["--public"]).json["run"])


def test_a_public_run_reuses_a_private_one_without_naming_it_or_its_units(study, cli, serve):
    server = ["--base-url", serve(pupil()).url]
    private = study("none", "--seed", 7654321, "--set", "name=hidden", *server, on=write_tasks(rows(4) + HIDDEN))
    flags = ["--public", "--reuse", private.json["run"], "--set", "budget.calls=0", *server]
    stopped = study("none", *flags, on=write_tasks(rows(6)))
    done = cli("resume", stopped.json["run"], "--set", "budget.calls=9", "--json")
    assert (done.json["reuse"]["reused"]["calls"], done.json["reuse"]["paid"]["calls"]) == (4, 2)
    assert "hidden-" not in (shared := all_that_is_shared(cli, done.json["run"]))
    assert "7654321" not in shared


def test_a_run_on_the_practice_set_that_skips_earlier_work_holds_no_private_task_id(gaia, cli, serve):
    gaia("--end", 2)
    flags = ["--skip", "--dry-run", "--json", "--base-url", serve(pupil()).url, "--model", "m", *NO_PYTHON]
    assert "already_done" not in cli("gaia", *flags).json["definition"]["arms"]["gaia"]
