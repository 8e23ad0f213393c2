from pathlib import Path

import pytest

from tests.support.app import running_app

CHECKS = """import sys, xplearn
assert 'space' in xplearn.__file__
from xplearn.record.folder import shipped_run
from xplearn.report.html import step_html
from xplearn.serve.runs import replayed
assert 'step' in step_html(replayed(shipped_run('7-2-local'))[0][0].steps[1][0])"""


@pytest.mark.slow
def test_a_space_runs_from_its_own_folder_and_can_show_a_step(cli, monkeypatch):
    assert cli("app", "--space", "space").code == 0
    assert "not empty" in cli("app", "--space", "space").refusal()
    monkeypatch.chdir("space")
    assert "sdk: gradio" in Path("README.md").read_text()
    assert "xplearn" not in Path("requirements.txt").read_text()
    Path("app.py").write_text(Path("app.py").read_text().replace("0.0.0.0", "127.0.0.1").replace("import sys", CHECKS))
    with running_app("app.py"):
        pass
