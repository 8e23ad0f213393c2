from pathlib import Path

from xplearn.report.figures import blocks, game_names
from xplearn.report.plots.episodes import comparison, learning
from xplearn.report.plots.panel import add_legend, panel
from xplearn.report.plots.seeds import scores_and_victories

from tests.support.runs import evidence_path, read
from xplearn.campaign.evidence import Evidence
from xplearn.campaign.output import stored_evidence
from xplearn.record.folder import shipped_run
from xplearn.report.plots import write_plots


def test_the_plots_show_the_figures_of_the_evidence(won):
    evidence = Evidence.model_validate(read(evidence_path(won)))
    learner, model = list(learning(evidence.arms, game_names(evidence)))[1].lines
    assert list(learner.get_ydata()) == [part.mean_reward for part in evidence.arms["q_learning"].trend]
    assert model.get_xydata().tolist() == [[1, 243.5]]
    panels = {axes.get_title("left"): axes for first in comparison(evidence.arms) for axes in first.figure.axes}
    assert [bar.get_width() for bar in panels["Model calls"].patches] == [0, 11]
    assert [label.get_text() for label in panels["Evaluation victories"].texts][1] == "-"


def test_a_run_without_episodes_can_be_drawn(cli, serve):
    flags = ["--rl-episodes", 0, "--llm-episodes", 1, "--eval-episodes", 0, "--set", "budget.calls=0", "--json"]
    done = cli("experiment", "--base-url", serve(None).url, "--model", "m", *flags)
    write_plots(Evidence.model_validate(done.json), Path("out"))
    names = ["learning", "learning.2", "learning.3", "comparison", "comparison.2", "comparison.3", "comparison.4"]
    assert {path.stem: path.read_bytes()[1:4] for path in Path("out").iterdir()} == dict.fromkeys(names, b"PNG")


def test_the_longest_names_leave_room_for_the_data_and_a_title_is_never_read_as_a_formula(won):
    evidence = Evidence.model_validate(read(evidence_path(won)))
    arms = {name.ljust(64, "x"): result for name, result in evidence.arms.items()}
    for axes in (*learning(arms, dict.fromkeys(arms, "book")), *comparison(arms), panel(r"Accuracy on $\nothing$.csv")):
        add_legend(axes.figure)
        axes.figure.draw_without_rendering()
        assert axes.get_position().width > 0.5


def test_scores_on_other_scales_get_a_warning_and_a_panel_of_their_own():
    evidence = stored_evidence(shipped_run("why-slow"))
    assert blocks(evidence)[0].endswith("This run played: book; book without take rewards.")
    panels = scores_and_victories({name: of.across for name, of in evidence.arms.items()}, game_names(evidence))
    assert [len(axes.get_legend_handles_labels()[1]) for axes in panels][:2] == [3, 1]
    assert len(set(game_names(stored_evidence(shipped_run("priors-local"))).values())) == 1  # one is only scrambled
