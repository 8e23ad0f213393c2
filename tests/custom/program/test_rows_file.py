"""The file of rows belongs to one run at a time, and has a limit."""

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
    monkeypatch.delattr(results, "read_rows")
    done = record(f"ask('Hi'); open('rows.jsonl', 'w').truncate({64 * MB + 1})")
    assert (done.code, "rows.jsonl: larger than the limit of 64 MB" in done.err) == (3, True)


def test_a_small_file_whose_rows_outgrow_the_limit_is_refused_where_they_do(cli, provider, monkeypatch):
    monkeypatch.setattr(results, "ROWS_LIMIT", MB)
    write_program("ask('Hi'); open('rows.csv', 'w').write('task,' + 'long' * 25_000 + '\\n1,1' * 1000)")
    done = cli("record", "--results", "rows.csv", *command())
    assert (done.code, "rows.csv, line 12" in done.err, "limit" in done.err) == (3, True, True)
