import os

import pytest

from tests.support.programs import command, environment_for, write_program
from tests.support.provider import Provider
from xplearn.custom.program import isolation


@pytest.fixture
def provider(monkeypatch):
    """Every SDK's variables lead to this server."""
    server = Provider()
    environment = environment_for(server)
    for name in os.environ.keys() - environment.keys():
        monkeypatch.delenv(name)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    yield server
    server.close()


@pytest.fixture
def isolated():
    if reason := isolation.why_not_isolated():
        pytest.skip(f"a replay must cut the network, and {reason}")


@pytest.fixture
def no_bubblewrap(monkeypatch):
    monkeypatch.setattr(isolation, "why_not_isolated", lambda: "that needs Linux with bubblewrap")


@pytest.fixture
def record(cli, provider):
    """Records `exp.py`, which has this body, or else stays as it is."""

    def run(body=None, *arguments, name="mine", flags=(), results="rows.jsonl"):
        if body:
            write_program(body)
        flags = [*flags, *(["--results", results] if results else [])]
        return cli("record", "--name", name, "--json", *flags, *command(*arguments))

    return run
