"""The study that release 0.2.0 shipped still opens whole, and can be held against today's."""

import shutil
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest

import xplearn
from tests.support.runs import evidence_path, only_run, read, statuses
from xplearn.core import shipped

FOLDER = Path(__file__).parent / "0.2.0" / "routing"


@pytest.fixture
def run():
    shutil.copytree(FOLDER, ".", dirs_exist_ok=True)
    return only_run()


@pytest.mark.slow
def test_it_lists_reports_exports_and_packs_and_names_the_release_that_replays_it(cli, run):
    for command in (["list"], ["report", run], ["export", run], ["pack", run]):
        assert cli(*command).code == 0, command
    assert "0.2.0" in cli("replay", run).out
    found = statuses(cli("audit", run, "--json", "--dataset", shipped.PACKAGE / "envs" / "routing" / "tasks.csv"))
    assert "failed" not in found.values()
    assert found["campaign"] == "passed"
    assert xplearn.load(run).evidence


def test_the_shipped_study_has_new_replies_but_the_same_score_where_no_model_answers():
    (old,), (new,) = (root.glob("cassettes/routing-*") for root in (FOLDER, shipped.ROOT))
    before, now = read(evidence_path(old)), read(evidence_path(new))
    assert "reuse" not in now
    scores = [one["arms"]["study"]["methods"]["copy-nearest"]["score"]["mean"] for one in (before, now)]
    assert scores == [0.575, 0.575]


@pytest.mark.parametrize(
    ("campaign", "was", "now"),
    [
        ("gaia-local", ["gaia", "gain", "difference"], ["gaia", "methods", "summaries", "comparison", "difference"]),
        (
            "jitrl-local",
            ["memory", "across", "mean_score", "mean"],
            ["memory", "methods", "jitrl", "across", "mean_score", "mean"],
        ),
    ],
)
def test_the_shipped_gaia_and_jitrl_runs_have_their_earlier_replies_and_figures(campaign, was, now):
    (old,), (new,) = (root.glob(f"cassettes/{campaign}-*") for root in (FOLDER.with_name(campaign), shipped.ROOT))
    before, today = read(evidence_path(old)), read(evidence_path(new))
    assert today["reuse"]["run"] == old.name
    assert today["reuse"]["paid"]["calls"] == 0
    assert reduce(getitem, now, today["arms"]) == reduce(getitem, was, before["arms"])
