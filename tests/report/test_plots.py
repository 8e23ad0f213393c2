from pathlib import Path

from tests.support.gaia import solver, write_dataset
from tests.support.runs import evidence_path, read
from xplearn.campaign.evidence import Evidence
from xplearn.campaign.output import stored_evidence
from xplearn.campaign.summarising import summary_of
from xplearn.campaign.summary import Bar, Bars, Curves, Intervals, Summary
from xplearn.record.folder import shipped_run
from xplearn.report.drawing import figures
from xplearn.report.plots import write_plots


def panels_of(evidence):
    """Return each panel by its title, or by the first line of a long one."""
    panels = [axes for _, figure in figures(evidence) for axes in figure.axes]
    return {(axes.get_title() or axes.get_title("left")).splitlines()[0]: axes for axes in panels}


def labels_of(axes):
    return axes.get_legend_handles_labels()[1]


def test_the_plots_show_the_figures_of_the_evidence(won):
    evidence = Evidence.model_validate(read(evidence_path(won)))
    panels = panels_of(evidence)
    learner, model = panels["Mean reward"].lines
    assert list(learner.get_ydata()) == [part.mean_reward for part in evidence.arms["q_learning"].trend]
    assert model.get_xydata().tolist() == [[1, 243.5]]
    assert [bar.get_width() for bar in panels["Model calls"].patches] == [0, 11]
    assert [label.get_text() for label in panels["Evaluation victories"].texts][1] == "-"


def test_a_run_without_episodes_can_be_drawn(cli, serve):
    flags = ["--rl-episodes", 0, "--llm-episodes", 1, "--eval-episodes", 0, "--set", "budget.calls=0", "--json"]
    done = cli("experiment", "--base-url", serve(None).url, "--model", "m", *flags)
    write_plots(Evidence.model_validate(done.json), Path("out"))
    names = ["learning", "learning.2", "learning.3", "comparison", "comparison.2", "comparison.3", "comparison.4"]
    assert {path.stem: path.read_bytes()[1:4] for path in Path("out").iterdir()} == dict.fromkeys(names, b"PNG")


def test_the_longest_names_leave_room_for_the_data(won):
    evidence = Evidence.model_validate(read(evidence_path(won)))
    arms = {name.ljust(64, "x"): result for name, result in evidence.arms.items()}
    for _, figure in figures(evidence.model_copy(update={"arms": arms})):
        figure.draw_without_rendering()
        assert figure.axes[0].get_position().width > 0.5


def test_a_title_is_never_read_as_a_formula(monkeypatch):
    title = r"Accuracy on $\nothing$.csv"
    charts = [Curves(title, [], "Tasks"), Intervals(title, []), Bars({title: [Bar("none", 1, "1")]})]
    monkeypatch.setattr("xplearn.report.drawing.summary_of", lambda evidence: Summary(charts={"study": charts}))
    for _, figure in figures(stored_evidence(shipped_run("7-1"))):
        figure.draw_without_rendering()
        assert figure.axes[0].get_position().width > 0.5


def test_scores_on_other_scales_get_a_warning_and_a_panel_of_their_own():
    evidence = stored_evidence(shipped_run("why-slow"))
    assert summary_of(evidence).blocks[0].endswith("This run played: book; book without take rewards.")
    assert [len(labels_of(axes)) for axes in panels_of(evidence).values()][:2] == [3, 1]
    assert len(set(stored_evidence(shipped_run("priors-local")).game_names().values())) == 1  # one is only scrambled


def test_the_panels_of_a_run_share_their_axis_and_colours_and_say_how_many_seeds_ran():
    _, alone, victories = panels_of(stored_evidence(shipped_run("why-slow"))).values()
    colours = {line.get_label(): line.get_color() for line in victories.lines}
    assert alone.get_xscale() == victories.get_xscale() == "log"
    assert labels_of(alone) == ["no-take-rewards, 100 seeds"]
    assert alone.lines[0].get_color() == colours["no-take-rewards"]
    assert colours["book, seed 42"] == "black"


def test_a_gaia_run_shows_its_levels_on_one_scale_and_its_gain_with_the_interval(cli, serve):
    write_dataset()
    server = serve(solver(lambda number, advised: advised or number < 11))
    quick = ["--set=arms.gaia.retrieval.mode=keyword", "--set=arms.gaia.tools.python=false", "--json"]
    done = cli("run", "gaia-slice", "--dataset", "gaia", "--base-url", server.url, "--model", "m", *quick)
    costs, *levels, gains = panels_of(Evidence.model_validate(done.json)).values()
    (gain,) = done.json["comparisons"]
    assert costs.get_xlim()[0] <= 0
    assert [bar.get_width() for bar in levels[0].patches] == [0.5, 1]
    assert len({axes.get_xlim() for axes in levels}) == 1
    assert gains.collections[0].get_segments()[0][:, 0].tolist() == [100 * gain["low"], 100 * gain["high"]]
