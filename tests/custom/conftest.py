import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.gaia import reply
from xplearn.campaign import runner

ASK = 'def ask(run, text="Hi", **more):\n    return run.client.chat.completions.create(**{"model": run.model, "messages": [{"role": "user", "content": text}]} | more)\n'


def skip_replays(monkeypatch):
    for check in ("check_replay", "check_record_fits"):
        monkeypatch.setattr(runner, check, lambda *arguments: None)


@pytest.fixture(autouse=True)
def quick_and_apart(request, monkeypatch):
    """A replay before a resume or a seal starts a process, which takes a second. A test asks for it with `checked`."""
    monkeypatch.setattr(sys, "path", sys.path[:])
    if "checked" not in request.fixturenames:
        skip_replays(monkeypatch)


@pytest.fixture
def checked(monkeypatch):
    """Runs are replayed before they are resumed or sealed, as outside the tests, until `stop` is called."""
    return SimpleNamespace(stop=lambda: skip_replays(monkeypatch))


@pytest.fixture
def own(cli, serve):
    """Runs `mine.py`, whose experiment has this body."""

    def run(body, model=lambda request: reply(request, "Hello."), head="", options="", flags=()):
        lines = textwrap.indent(textwrap.dedent(body), "    ")
        head = textwrap.dedent(head)
        if "calls_a_model=False" not in options:
            run.server = serve(model)
            flags = ["--base-url", run.server.url, "--model", "m", *flags]
        Path("mine.py").write_text(
            f"import xplearn\n{ASK}{head}\n@xplearn.experiment({options})\ndef mine(run):\n{lines}\n"
        )
        return cli("run", "mine.py", "--json", *flags)

    return run


@pytest.fixture
def pure(own):
    """As `own`, for an experiment that calls no model."""

    def run(body, head="", flags=()):
        gate = "@xplearn.gate\ndef has_figures(run):\n    return bool(run.figures), 'there are figures'\n"
        return own(
            body, head=gate + textwrap.dedent(head), options="calls_a_model=False, gates=[has_figures]", flags=flags
        )

    return run
