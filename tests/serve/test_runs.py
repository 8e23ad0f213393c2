from pathlib import Path

from tests.support.study import pupil, write_tasks
from xplearn.core import shipped
from xplearn.record.folder import all_runs, shipped_run
from xplearn.serve import runs


def test_only_studies_that_ship_are_listed(cli, serve, monkeypatch):
    flags = ["--methods", "none", "--episodes", 2, "--base-url", serve(pupil()).url, "--model", "m"]
    assert cli("study", write_tasks(), *flags).code == 0
    assert cli("adventure", "--memory-only", "--episodes", 1).code == 0
    monkeypatch.setattr(shipped, "ROOT", Path.cwd())
    adventure, study = all_runs(Path.cwd())
    Path("campaigns").mkdir()
    for listed, shown in (([adventure], []), ([adventure, study], [study])):
        Path("campaigns/shipped-runs.txt").write_text("\n".join(run.id for run in listed))
        assert runs.shipped_studies() == shown


def test_the_results_open_on_the_largest_shipped_study():
    listed = [shipped_run(name) for name in ("jitrl-local", "gaia-local", "routing")]
    assert runs.studies_first(listed) == listed[::-1]


def test_each_place_of_the_slider_holds_the_step_with_its_number():
    episodes, _ = runs.replayed(shipped_run("gaia-local"))
    assert episodes
    for episode in episodes:
        for number, views in enumerate(episode.steps, 1):
            titles = [view.title.partition(":")[0] for view in views if view.title.startswith("step ")]
            assert titles == [f"step {number}"]


def test_next_and_previous_cross_from_one_episode_into_another_but_not_past_the_ends():
    episodes = [runs.ShownEpisode("", [[]] * length) for length in (2, 3)]
    assert [runs.next_step(episodes, *at) for at in ((0, 1), (0, 2), (1, 2))] == [(0, 2), (1, 1), (1, 3)]
    assert [runs.previous_step(episodes, *at) for at in ((1, 2), (1, 1))] == [(1, 1), (0, 2)]
    assert (runs.next_step(episodes, 1, 3)[0], runs.previous_step(episodes, 0, 1)[0]) == (1, 0)
