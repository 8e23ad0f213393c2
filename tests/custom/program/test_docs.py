"""The examples of recording, rows and `xplearn.load` in the docs work."""

import re
from pathlib import Path

import pytest

from tests.support.server import completion
from tests.test_docs import DOCS, example, run_commands


def doubled(request):
    return str(2 * int(re.search(r"\d+", request["messages"][0]["content"])[0]))


@pytest.mark.frameworks  # it starts the SDK five times
def test_the_three_commands_work_on_the_example_program(provider):
    provider.answer = doubled
    Path("exp.py").write_text(example("recording.md", "python"))
    Path("page.md").write_text((DOCS / "recording.md").read_text(encoding="utf-8").replace("00", ""), encoding="utf-8")
    printed = run_commands(Path("page.md"))
    assert all(
        part in printed for part in ("score, careful minus plain, on 3 tasks", "PASSED", "Calls reused from mine")
    )
    assert len(provider.requests) == 6


def test_the_example_with_rows_runs(cli, serve):
    page = (DOCS / "your-experiment.md").read_text(encoding="utf-8")
    Path("hints.py").write_text(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[1])
    server = serve(lambda request: completion(doubled(request), id=str(request)))
    done = cli("run", "hints.py", "--base-url", server.url, "--model", "m")
    assert (done.code, "score, careful minus plain, on 40 tasks" in done.out) == (0, True)


def test_the_example_of_load_runs(capsys):
    exec(example("runs.md", "python"), {})
    assert capsys.readouterr().out.startswith("True ")
