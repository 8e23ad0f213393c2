"""`xplearn.load` gives tables that data frames take."""

import math

import pandas as pd
import pytest

import xplearn
from tests.support.runs import evidence_path, read, write
from tests.support.server import SHORTEST_WIN
from xplearn.campaign.loaded import _table


def test_a_run_gives_its_evidence_and_its_calls(won):
    run = xplearn.load("mine")
    calls = pd.DataFrame(run.calls)
    assert (run.evidence, run.rows, run.not_replayed) == (read(evidence_path(won)), [], None)
    assert (list(calls["call"]), calls["prompt_tokens"].sum()) == (list(range(1, 12)), 1100)
    assert [reply.rpartition("ACTION: ")[2] for reply in calls["reply"]] == SHORTEST_WIN


def test_a_changed_run_is_not_loaded(won):
    evidence = read(evidence_path(won))
    evidence["usage"]["calls"] = 1
    write(evidence_path(won), evidence)
    with pytest.raises(xplearn.Mismatch, match=r"usage\.calls"):
        xplearn.load(won)


def test_every_column_has_one_type_that_shows_in_its_first_rows():
    early = {"mixed": 1, "number": 1, "nested": [1]}
    first, *_, last = _table([early] * 100 + [{"mixed": "a", "number": 0.5, "text": "late", "late": 2}])
    assert math.isnan(first.pop("late"))
    assert first == {"mixed": "1", "number": 1.0, "nested": "[1]", "text": ""}
    assert last == {"mixed": "a", "number": 0.5, "nested": None, "text": "late", "late": 2.0}
