"""The kit knows no experiment, and the manual's recipes for adding to it work."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.study import pupil, system_of, write_tasks
from xplearn.core import shipped
from xplearn.methods.catalog import METHODS
from xplearn.providers import table


def python(*arguments):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path.cwd()), str(shipped.ROOT)])}
    done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def recipe(heading):
    page = (shipped.ROOT / "docs" / "development.md").read_text(encoding="utf-8")
    return re.search(rf"### {heading}.*?```python\n(.*?)```", page, re.DOTALL)[1]


def test_importing_the_runner_loads_no_experiment():
    loaded = python("-c", "import sys, xplearn.campaign.runner; print(*sys.modules)").split()
    packages = {name.split(".")[1] for name in loaded if name.startswith("xplearn.")}
    assert packages == {"campaign", "core", "gates", "providers", "record", "stats"}


@pytest.mark.slow
def test_the_manuals_own_kind_of_arm_runs_and_replays_once_its_package_is_installed():
    Path("dice.py").write_text(recipe("A kind of arm"))
    Path("dice-1.dist-info").mkdir()
    Path("dice-1.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: dice\nVersion: 1\n")
    Path("dice-1.dist-info/entry_points.txt").write_text("[xplearn.kinds]\ndice = dice\n")
    Path("mine.toml").write_text('name = "mine"\ngates = ["was_thrown"]\n[arms.a]\nkind = "dice"\nthrows = 3\n')
    evidence = json.loads(python("-m", "xplearn", "run", "mine.toml", "--json"))
    assert 3 <= evidence["arms"]["a"]["total"] <= 18
    assert python("-m", "xplearn", "replay").startswith("verified")


def test_the_manuals_environment_is_played_by_a_model_and_learned_by_a_table(cli, serve):
    Path("game.py").write_text(recipe("An environment"))
    flags = ["--episodes", 60, "--learn", 58, "--base-url", serve(pupil()).url, "--model", "m", "--json"]
    done = cli("study", "Countdown", "--code", "game.py", "--methods", "none,q-learning", *flags)
    scores = {name: of["score"]["mean"] for name, of in done.json["arms"]["study"]["methods"].items()}
    assert (done.code, scores) == (0, {"none": 0, "q-learning": 1})


def test_the_manuals_method_runs_with_its_settings_once_it_is_listed(cli, serve, monkeypatch):
    exec(recipe("A method"), defined := {})
    monkeypatch.setitem(METHODS, "mistakes", defined["Mistakes"])
    server = serve(pupil())
    flags = ["--set", "arms.study.settings.mistakes.count=2", "--base-url", server.url, "--model", "m"]
    assert cli("study", write_tasks(), "--methods", "mistakes", *flags).code == cli("replay").code == 0
    assert system_of(server.requests[-1]).count("Outcome: failure") == 2


def test_the_manuals_provider_gets_its_own_key_once_it_is_listed(cli, hosted, env, monkeypatch):
    exec(recipe("A provider"), defined := {"Provider": table.Provider})
    monkeypatch.setitem(table.PROVIDERS, "example", defined["EXAMPLE"])
    env(EXAMPLE_API_KEY="sk-example-0123456789")
    transport = hosted(pupil())
    done = cli("study", write_tasks(), "--methods", "none", "--provider", "example", "--episodes", 2, "--json")
    assert (done.code, done.json["model"]["hosts"], done.json["model"]["name"]) == (0, ["api.example.com"], "example-1")
    assert transport.sent[0].headers["authorization"] == "Bearer sk-example-0123456789"
