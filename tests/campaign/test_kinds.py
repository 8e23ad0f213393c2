"""The kit knows no experiment, and an installed package can add a kind of arm."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from xplearn.core import shipped


def python(*arguments):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path.cwd()), str(shipped.ROOT)])}
    done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_importing_the_runner_loads_no_experiment():
    loaded = python("-c", "import sys, xplearn.campaign.runner; print(*sys.modules)").split()
    packages = {name.split(".")[1] for name in loaded if name.startswith("xplearn.")}
    assert packages == {"campaign", "core", "gates", "providers", "record", "stats"}


def test_the_manuals_own_kind_of_arm_runs_and_replays_once_its_package_is_installed():
    page = (shipped.ROOT / "docs" / "development.md").read_text(encoding="utf-8")
    Path("dice.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    Path("dice-1.dist-info").mkdir()
    Path("dice-1.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: dice\nVersion: 1\n")
    Path("dice-1.dist-info/entry_points.txt").write_text("[xplearn.kinds]\ndice = dice\n")
    Path("mine.toml").write_text('name = "mine"\ngates = ["was_thrown"]\n[arms.a]\nkind = "dice"\nthrows = 3\n')
    evidence = json.loads(python("-m", "xplearn", "run", "mine.toml", "--json"))
    assert 3 <= evidence["arms"]["a"]["total"] <= 18
    assert python("-m", "xplearn", "replay").startswith("verified")
