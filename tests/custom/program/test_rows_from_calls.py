"""An audit notes results that do not come from a program's calls, and gives an honest program no note."""

import pytest

from tests.custom.program.corpus import DISHONEST, HELPERS, HONEST, IGNORES, LEFT_OUT, Model
from tests.support.programs import command
from tests.support.runs import statuses
from xplearn.custom.program.dependence import trials

CASES = HONEST | DISHONEST
QUICK = ("plain", "the reply beside a made-up score", "tasks picked by a list")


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
def test_a_program_gets_just_its_notes(name, audit, isolated):
    done = audit(CASES[name].body, CASES[name].has_rows)
    print("\nRESULT", name, done.trials, statuses(done).get("replies"), done.notes)
    assert done.notes.keys() & {IGNORES, LEFT_OUT} == set(CASES[name].notes)
