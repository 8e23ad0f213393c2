"""The examples in the docs work."""

import re
from pathlib import Path

import pytest

from tests.support.server import wanderer
from xplearn import TreasureHuntGame, shipped

DOCS = shipped.ROOT / "docs"


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)[1]


def test_the_example_world_can_be_won():
    Path("cellar.toml").write_text(example("worlds.md", "toml"))
    game = TreasureHuntGame("cellar.toml")
    for action in [
        "take brass key",
        "take club",
        "take ale",
        "go down",
        "use ale",
        "attack with club",
        "go east",
        "take goblet",
    ]:
        game.execute_action(action)
    assert game.victory


def test_the_example_campaign_runs(cli, serve):
    Path("mine.toml").write_text(example("campaigns.md", "toml"))
    assert cli("run", "mine.toml", "--base-url", serve(wanderer).url, "--model", "m", "--jobs", 2).code == 0


@pytest.mark.parametrize(("page", "printed"), [("worlds.md", "take rusty sword"), ("treasure-hunt.md", "True")])
def test_the_python_examples_run(page, printed, capsys):
    exec(example(page, "python"), {})
    assert printed in capsys.readouterr().out


@pytest.mark.parametrize("page", [shipped.ROOT / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
