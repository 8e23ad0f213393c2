"""What a program did before it was recorded, and what was done to its files afterwards, is not called verified."""

import sys
from pathlib import Path

import pytest

from tests.support.programs import command, rows
from tests.support.runs import statuses

pytestmark = pytest.mark.slow
SCORES = """
    scores = [json.loads(line)["score"] for line in open("rows.jsonl")]
    print(f"accuracy {sum(scores) / len(scores):.3f}")
"""
SKIPS = """
    done = {json.loads(line)["task"] for line in open("rows.jsonl")} if os.path.exists("rows.jsonl") else ()
    for task in range(4):
        if task not in done:
            row(task, score=int(bool(ask(task))))
"""
REMEMBERS = """
    for task in range(4):
        known = open("rows.jsonl").read() if os.path.exists("rows.jsonl") else ""
        row(task + 2, score=int(bool(ask([task, known]))))
"""
ONLY_APPENDS = """
    for task in range(2, 4):
        row(task, score=int(bool(ask(task))))
"""


@pytest.fixture(autouse=True)
def earlier_rows():
    Path("rows.jsonl").write_text('{"task": 0, "score": 0}\n{"task": 1, "score": 0}\n')


def notes(audit):
    return [note["kind"] for note in audit.json["notes"]]


@pytest.mark.parametrize(("body", "has_skipped"), [(SKIPS, True), (REMEMBERS, False), (ONLY_APPENDS, False)])
def test_an_audit_tells_skipped_tasks_from_a_memory(record, cli, isolated, body, has_skipped):
    assert record(body + SCORES, results=None).code == 0
    audit = cli("audit", "mine", "--json", *command())
    assert ("earlier_work" in notes(audit)) == has_skipped
    assert (statuses(audit).get("earlier work") == "not checked") == has_skipped


@pytest.mark.parametrize("is_named_later", [True, False])
def test_a_table_says_that_it_leaves_out_earlier_rows(record, cli, is_named_later):
    done = record(SKIPS, results=None if is_named_later else "*.jsonl")
    if is_named_later:
        done = cli("finalize", "mine", "--results", "rows.jsonl", "--json")
    assert len(rows(done)) == 2
    assert "earlier_rows" in notes(cli("audit", "mine", "--json"))


def test_an_audit_names_an_output_that_was_edited_afterwards(record, cli):
    record("open('score.json', 'w').write(json.dumps({'accuracy': len(ask(1)) / 100}))", results=None)
    assert "other_outputs" not in notes(cli("audit", "mine", "--json", *command()))
    Path("score.json").write_text('{"accuracy": 0.99}')
    assert "other_outputs" in notes(cli("audit", "mine", "--json", *command()))


def test_a_changed_file_that_holds_a_key_is_named_as_needed(record):
    done = record("open('notes.db', 'ab').write(b'\\0' + os.environ['OPENAI_API_KEY'].encode()); ask(1)", results=None)
    assert not done.json["arms"]["program"]["execution"]["private_files"]
    again = record(name="again", results=None)
    assert "notes.db" in again.json["arms"]["program"]["execution"]["private_files"][0]


def test_the_command_for_a_reviewer_holds_no_key(record, cli):
    record("ask(1)", results=None)
    done = cli("record", "--name", "keyed", "--", sys.executable, "exp.py", "--api-key", "sk-proj-Zq8L0123456789")
    assert done.code == 0
    assert "Zq8L" not in done.out + done.err
