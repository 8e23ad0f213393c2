"""A run's seal covers its results, also once no release at hand can replay it."""

import pytest

from tests.support.runs import evidence_path, failures, lines, only_run, read, statuses, write, write_lines
from tests.support.study import pupil, rows, write_tasks
from xplearn.campaign.run_record import RunRecord
from xplearn.core.errors import OtherRelease


@pytest.fixture
def run(cli, serve, monkeypatch):
    write_tasks(rows(6))
    done = cli("study", "tasks.csv", "--methods", "none,history", "--base-url", serve(pupil()).url, "--model", "m")
    assert done.code == 0

    def refuse(record):
        raise OtherRelease("only another release can replay it")

    monkeypatch.setattr(RunRecord, "check_replayable", refuse)
    return only_run()


def test_the_figures_of_an_untouched_run_match_its_seal(cli, run):
    found = statuses(cli("audit", run, "--json"))
    assert found["integrity"] == "passed"
    assert "figures" not in found
    assert "match the run's seal" in cli("export", run, "--csv").err


@pytest.mark.parametrize(
    "edit",
    [
        lambda evidence: evidence["comparisons"][0].update(difference=0.9),
        lambda evidence: evidence["arms"]["study"]["methods"]["none"]["score"].update(mean=0.9),
        lambda evidence: evidence["gates"].pop(),
        lambda evidence: evidence.update(release="0.1.0", comparisons=[]),
    ],
)
def test_an_edited_figure_fails_the_audit_and_is_shown_nowhere(cli, run, edit):
    evidence = read(evidence_path(run))
    edit(evidence)
    write(evidence_path(run), evidence)
    assert "integrity" in failures(cli("audit", run, "--json"))
    assert cli("report", run).code == 1


def test_an_edited_episode_fails_the_audit(cli, run):
    path = evidence_path(run).with_name("episodes.jsonl")
    write_lines(path, [episode | {"victory": True} for episode in lines(path)])
    assert "episodes.jsonl" in failures(cli("audit", run, "--json"))["integrity"]


def test_figures_that_name_a_later_release_are_not_taken_as_sealed(cli, run):
    write(evidence_path(run), read(evidence_path(run)) | {"release": "99.0", "comparisons": []})
    assert statuses(cli("audit", run, "--json"))["figures"] == "not checked"
