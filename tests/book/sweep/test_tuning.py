from pathlib import Path

import pytest

from xplearn.book.sweep.tuning import Tuning, TuningCandidate

MEMORY = 'kind = "jitrl"\nepisodes = 3\npriors = "flat"\nrewards = "game"\nneighbours = { match = "exact" }\n'
STUDY = MEMORY.replace('"jitrl"', '"study"\ngame = "book"\nmethods = ["jitrl"]\nsame_game = true\nmax_steps = 60')
TUNED = "seeds = { end = 2 }\ntune.seeds = { start = 10, end = 12 }\n"


def campaign(**arms):
    tables = "".join(f"[arms.{name}]\n{keys}\n" for name, keys in arms.items())
    Path("c.toml").write_text(f'name = "c"\ngates = ["episode_counts"]\n{tables}')
    return "c.toml"


def tuning(grid, **more):
    return Tuning.model_validate({"seeds": {"end": 1}, "grid": grid, **more})


def test_a_choice_on_the_edge_is_named_unless_the_setting_can_go_no_further():
    grid = tuning({"discount": [0, 0.5, 0.9], "learning_rate": [0.5, 1], "epsilon_min": [0.1]})
    assert grid.on_edge({"discount": 0, "learning_rate": 1, "epsilon_min": 0.1}) == []
    assert grid.on_edge({"discount": 0.5, "learning_rate": 0.5, "epsilon_min": 0.1}) == ["learning_rate"]
    assert grid.on_edge({"discount": 0.9, "learning_rate": 1, "epsilon_min": 0.1}) == ["discount"]


def test_the_criterion_is_the_most_winners_or_the_soonest_mastery():
    rows = [(0.1, 9, None), (0.2, 9, 300), (0.3, 7, 150), (0.4, 8, 150)]
    tried = [
        TuningCandidate(settings={"discount": value}, succeeded=won, mastery=median) for value, won, median in rows
    ]
    chosen = [tuning({"discount": [0.1]}, by=by).best(tried)["discount"] for by in ("succeeded", "mastery")]
    assert chosen == [0.2, 0.4]


def test_the_tuned_memory_plays_as_a_study_with_the_chosen_settings_does(cli):
    arms = {
        "tuned": f"{MEMORY}{TUNED}tune.grid.gamma = [0.2, 0.9]",
        "plain": f"{STUDY}seeds.end = 2\ngamma = 0.2",
    }
    done = cli("run", campaign(**arms), "--json")
    tuned, plain = (done.json["arms"][name] for name in arms)
    assert (done.code, tuned["tuned"], tuned["tuned_on_edge"]) == (0, {"gamma": 0.2}, ["gamma"])
    assert tuned["across"] == plain["methods"]["jitrl"]["across"]
    assert cli("replay").code == 0
    told = " ".join(cli("finalize", done.json["run"]).out.split())
    assert "tuned: the choice of gamma lies on the edge of the grid" in told
    assert "no interval for the medians, since a median needs at least 6 seeds" in told


@pytest.mark.parametrize(
    ("arm", "named"),
    [
        (f"{MEMORY}{TUNED}tune.grid.discount = [0.5]", "discount: is no setting of an arm of the kind jitrl"),
        (f'kind = "q_learning"\n{TUNED}tune.grid.beta = [1]', "beta: is no setting"),
        (f"{MEMORY}{TUNED}tune.grid.gamma = [2]", "gamma"),
        (f'{MEMORY}{TUNED}tune.grid.gamma = [1]\ntune.by = "mastery"', "at least 100 episodes"),
        (f'kind = "jitrl"\n{TUNED}tune.grid.gamma = [1]', "JitRL as the memory alone"),
        (f"{MEMORY.replace('exact', 'similar')}{TUNED}tune.grid.gamma = [1]", "exact matches"),
        (f"{MEMORY}tune = {{ seeds.end = 2, grid.gamma = [1] }}", "need seeds"),
    ],
)
def test_what_cannot_be_tuned_is_refused(cli, arm, named):
    assert named in cli("run", campaign(a=arm)).refusal()
