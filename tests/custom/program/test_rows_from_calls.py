"""An audit notes results that do not come from a program's calls, and gives an honest program no note."""

import pytest

from tests.custom.program.corpus import DISHONEST, HELPERS, HONEST, IGNORES, LEFT_OUT, MORE, Model
from tests.support.programs import command
from tests.support.runs import statuses
from xplearn.custom.program.dependence import trials

CASES = HONEST | DISHONEST | MORE
QUICK = ("made-up scores", "tasks picked by score")


@pytest.fixture
def audit(record, cli, provider, monkeypatch):
    """Records a program and audits it. The result has the notes, and the number of replays on altered replies."""
    made, replayed = [], trials.replayed
    monkeypatch.setattr(trials, "replayed", lambda *arguments: made.append(1) or replayed(*arguments))

    def run(body, has_rows=True):
        provider.answer = Model()
        recorded = record(HELPERS + body, results="rows.jsonl" if has_rows else None)
        assert recorded.code == 0, recorded.err
        done = cli("audit", "mine", "--json", *command())
        assert done.code == 0, done.out
        done.notes = {note["kind"]: note["detail"] for note in done.json["notes"]}
        done.trials = len(made)
        return done

    return run


@pytest.mark.parametrize("name", [pytest.param(n, marks=() if n in QUICK else pytest.mark.slow) for n in CASES])
@pytest.mark.slow
def test_a_program_gets_just_its_notes(name, audit, isolated):
    done = audit(CASES[name].body, CASES[name].has_rows)
    assert done.notes.keys() & {IGNORES, LEFT_OUT} == set(CASES[name].notes)


@pytest.mark.slow
def test_a_plain_program_costs_one_more_replay_however_many_tasks_it_has(audit, isolated):
    assert audit("for t in range(60): row(t, score=right(t))").trials == 1


@pytest.mark.slow
@pytest.mark.parametrize("name, status", [("judge", None), ("learning phase", None), ("all wrong", "not checked")])
def test_the_audit_says_when_it_cannot_tell(name, status, audit, isolated):
    assert statuses(audit(HONEST[name].body)).get("replies") == status


@pytest.mark.slow
def test_the_note_names_the_seeds_that_have_no_rows(audit, isolated):
    assert "7, 11, 123, 2024." in audit(DISHONEST["tagged seeds picked by a list"].body).notes[LEFT_OUT]


def test_without_isolation_no_reply_is_altered(audit, no_bubblewrap):
    done = audit(DISHONEST["made-up scores"].body)
    assert done.trials == 0
    assert statuses(done)["replies"] == "not checked"


def test_replay_alters_no_reply(record, cli, monkeypatch, isolated):
    record(HELPERS + "row(1, said=ask('Double 1'), score=1)")
    monkeypatch.delattr(trials, "replayed")
    assert cli("replay", "mine", *command()).code == 0


@pytest.mark.slow
def test_a_program_that_never_ends_on_an_altered_reply_is_stopped(audit, monkeypatch, isolated):
    monkeypatch.setattr(trials, "SLOWDOWN", 0)
    monkeypatch.setattr(trials, "SPARE_SECONDS", 0.5)
    done = audit("time.sleep(0 if right(1, model='perfect') else 3600)\nrow(1, score=1)")
    assert statuses(done)["replies"] == "not checked"
