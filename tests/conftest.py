import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.browser import chromium
from tests.support.hosted import Hosted
from tests.support.runs import QUICK, only_run
from tests.support.server import SHORTEST_WIN, Server, script
from xplearn.cli import invoke
from xplearn.core import user_code
from xplearn.providers import throttle
from xplearn.record.stop_signal import StopSignal

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def clean_desk(monkeypatch, tmp_path):
    """No test sees the developer's keys, proxies or `.env`, or writes into the checkout."""
    for name in list(os.environ):
        ours = name.startswith(("LLM_", "OPENAI_", "OPENROUTER_", "MOONSHOT_", "DASHSCOPE_", "GAIA_", "HF_TOKEN"))
        ours |= name.startswith(("ANTHROPIC_", "GEMINI_", "GOOGLE_GEMINI_"))
        if ours or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.delenv("XPLEARN_CONTACT", raising=False)
    monkeypatch.setattr("xplearn.tools.web.CONTROL_PAGES", ())  # these are real sites
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("xplearn.core.plugins.registered", {})
    user_code._run.cache_clear()


@pytest.fixture
def env(monkeypatch):
    def set_variables(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return set_variables


_REFERENCE = os.environ.get("XPLEARN_REFERENCE") and Path(os.environ["XPLEARN_REFERENCE"]).resolve()


@pytest.fixture(scope="session")
def reference():
    if not _REFERENCE:
        pytest.skip("XPLEARN_REFERENCE does not name a folder of reference data")
    return _REFERENCE


@pytest.fixture(scope="session")
def embeddings():
    from huggingface_hub import try_to_load_from_cache

    if not isinstance(try_to_load_from_cache("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), str):
        pytest.skip("the embedding model is not downloaded: run `make models`")


@pytest.fixture(scope="session")
def sandbox_works():
    from xplearn.tools.failure import ToolError
    from xplearn.tools.sandbox import find_sandbox

    try:
        find_sandbox()
    except ToolError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def cache_home(request):
    """Kept between test runs, since generating a game takes seconds."""
    return request.config.cache.mkdir("games")


@pytest.fixture
def serve():
    servers = []

    def start(answer):
        servers.append(Server(answer))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def hosted(monkeypatch):
    """Every request, to whatever host, ends in this process."""

    def start(answer):
        transport = Hosted(answer)
        monkeypatch.setattr("xplearn.providers.transport.TRANSPORT", transport)
        return transport

    return start


class Clock:
    now = 0.0


@pytest.fixture
def clock(monkeypatch):
    """Waits take no time, and add up here."""
    clock = Clock()

    def sleep(stop_signal, seconds):
        stop_signal.check()
        clock.now += seconds

    monkeypatch.setattr(throttle, "monotonic", lambda: clock.now)
    monkeypatch.setattr(StopSignal, "sleep", sleep)
    return clock


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def refusal(self):
        """The one line of a command that was refused as bad input."""
        assert (self.code, self.out) == (2, "")
        (line,) = self.err.splitlines()
        return line


@pytest.fixture
def cli(capsys, monkeypatch, clock):
    """The command line, in this process. Plots are slow, and have tests of their own."""
    monkeypatch.setattr("xplearn.report.plots.write_plots", lambda *arguments: {})

    def run(*arguments):
        capsys.readouterr()
        code = invoke([str(argument) for argument in arguments])
        return Done(code, *capsys.readouterr())

    return run


@pytest.fixture
def strict(cli, serve):
    """Runs a small 7-2-any against a script, and gives the outcome and the server."""

    def run(*steps, flags=()):
        server = serve(script(*steps))
        return cli("run", "7-2-any", "--base-url", server.url, "--model", "m", *QUICK, "--json", *flags), server

    return run


@pytest.fixture
def won(strict):
    """The cassettes' folder of an accepted run, whose name is no shipped campaign's."""
    done, _ = strict(*SHORTEST_WIN, flags=["--set", "name=mine"])
    assert done.code == 0
    return only_run()


@pytest.fixture
def browser():
    with chromium() as opened:
        yield opened
