"""The folder for a Hugging Face Space holds a copy of xplearn, which is not on PyPI."""

import shutil
from importlib import metadata
from pathlib import Path

from xplearn.core import shipped
from xplearn.core.errors import BadInput
from xplearn.core.extras import requirements
from xplearn.record.folder import RunFolder

_CARD = """---
title: xplearn
sdk: gradio
sdk_version: {gradio}
python_version: "3.11"
app_file: app.py
---
"""
_APP = '''"""To let visitors use a model, add its key as a secret of the Space, and "--allow-calls", "N" below."""

import sys

from xplearn.cli import invoke

sys.exit(invoke(["app", "--host", "0.0.0.0"]))
'''


def write_space(folder: Path, runs: list[RunFolder]) -> None:
    if folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise BadInput(f"{folder}: is not empty, and is left as it is")
    # A Space takes binary files only through LFS, and the app needs none.
    unneeded = shutil.ignore_patterns("__pycache__", "bundled", "practice", ".lock", "*.png", "report.html")
    shutil.copytree(shipped.PACKAGE, folder / "xplearn", ignore=unneeded)
    bundled = folder / "xplearn" / "bundled"
    shutil.copytree(shipped.ROOT / "campaigns", bundled / "campaigns")  # this holds the list of the shipped runs
    for run in runs:
        for part in (run.record, run.derived):
            shutil.copytree(part, bundled / part.relative_to(run.root), ignore=unneeded)
    (folder / "README.md").write_text(_CARD.format(gradio=metadata.version("gradio")), encoding="utf-8")
    (folder / "app.py").write_text(_APP, encoding="utf-8")
    needed = [*requirements(None), *requirements("adventure")]
    (folder / "requirements.txt").write_text("\n".join(needed) + "\n", encoding="utf-8")
