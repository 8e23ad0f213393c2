"""The file of rows belongs to one run at a time, and has a limit."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.programs import TASKS, command, rows, wait_for, write_program
from tests.support.runs import lines, statuses
from xplearn.core.files import MB
from xplearn.custom.program import results

WAITS = """
row(sys.argv[1], reply=ask(sys.argv[1]))
while sys.argv[1] == "slow" and not os.path.exists("go"):
    open("waiting", "w"); time.sleep(0.01)
"""


@contextmanager
def a_record_under_way():
    arguments = ["record", "--name", "slow", "--results", "./rows.jsonl", *command("slow")]
    with subprocess.Popen([sys.executable, "-m", "xplearn", *arguments]) as process:
        try:
            wait_for("waiting")
            yield
        finally:
            Path("go").touch()
    assert process.returncode == 0


@pytest.mark.slow
def test_nothing_else_can_write_the_rows_of_a_record_under_way(record, cli, provider, no_bubblewrap):
    assert record(WAITS, "first", name="first").code == 0
    assert record(None, "stopped", name="stopped", flags=["--set", "budget.calls=0"]).code == 3
    with a_record_under_way():
        assert "in use" in record(None, "second").err
        assert "in use" in cli("resume", "stopped", *command("stopped")).err
        assert "in use" in cli("replay", "first", *command("first")).out
        assert statuses(cli("audit", "first", "--json", *command("first")))["replay"] == "not checked"
    assert [row["task"] for row in lines(Path("rows.jsonl"))] == ["slow"]
    assert provider.prompts == ["first", "slow"]
    assert not list(Path("cassettes").glob("mine-*"))
    assert cli("audit", "first", *command("first")).code == 0


def test_a_record_with_another_file_of_rows_may_run_beside_it(record):
    with results.claimed("other.jsonl"):
        assert len(rows(record(TASKS, 2))) == 2
    with results.claimed("rows.jsonl"):
        assert record(None, 2).code == 2


def test_a_file_past_the_limit_is_refused_unread(record, monkeypatch):
    monkeypatch.delattr(results, "rows_in")
    done = record(f"ask('Hi'); open('rows.jsonl', 'w').truncate({64 * MB + 1})")
    assert (done.code, "rows.jsonl is larger than the limit of 64 MB" in done.err) == (3, True)


def test_a_small_file_whose_rows_outgrow_the_limit_is_refused_where_they_do(cli, provider, monkeypatch):
    monkeypatch.setattr(results, "ROWS_LIMIT", MB)
    write_program("ask('Hi'); open('rows.csv', 'w').write('task,' + 'long' * 25_000 + '\\n1,1' * 1000)")
    done = cli("record", "--results", "rows.csv", *command())
    assert (done.code, "rows.csv, line 12" in done.err, "limit" in done.err) == (3, True, True)


def git(*arguments):
    return subprocess.run(["git", *arguments], capture_output=True, text=True, check=True).stdout.split()


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
@pytest.mark.parametrize(("flags", "is_taken"), [([], False), (["--public"], True)])
def test_git_takes_only_public_rows_even_from_a_program_that_fails(record, flags, is_taken):
    git("init", "-q")
    program = "ask('Hi'); os.mkdir('out'); open('out/rows.jsonl', 'w').write('secret'); sys.exit(1)"
    assert record(program, results="out/rows.jsonl", flags=flags).code == 3
    assert ("out/rows.jsonl" in git("ls-files", "--others", "--exclude-standard")) == is_taken


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_rows_that_git_tracks_get_no_rule():
    Path("rows.jsonl").touch()
    git("init", "-q")
    git("add", "rows.jsonl")
    with results.kept_from_git(Path("rows.jsonl")):
        assert not Path(".gitignore").exists()
