from xplearn.campaign.run_record import RunRecord
from xplearn.methods import catalog
from xplearn.record.folder import shipped_run
from xplearn.report.legend import legend


def legend_of(campaign):
    return legend(RunRecord.open(shipped_run(campaign)).definition)


def test_every_shipped_method_is_described():
    assert catalog.DESCRIPTIONS.keys() == catalog.METHODS.keys() - {"jitrl"}  # its words depend on its settings


def test_the_legend_names_what_the_tables_name():
    assert list(legend_of("gaia-local")) == ["none", "summaries"]


def test_the_legend_says_which_agent_has_no_memory():
    assert legend_of("jitrl-local")["static"].endswith("with no memory of earlier episodes.")


def test_an_arm_is_described_by_how_it_differs_from_the_first_of_its_kind():
    arms = legend_of("priors-local")
    assert arms["full"].startswith("A language model plays")
    assert arms["no-memory"] == "This is full, with a change. It is shown none of its earlier moves."
    assert "Its prompt leaves out “Doors and guards may call for items." in arms["no-hints"]
    assert arms["scrambled"].endswith("Every name in its world is a nonsense word.")
    assert 'other rewards: 0 for "take key"' in legend_of("why-slow")["no-take-rewards"]
