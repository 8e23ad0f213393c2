import pytest

from tests.support.hosts import KEYS, Hosts


@pytest.fixture
def hosts(monkeypatch, env):
    """Every request ends in this process, at its host's API, and each provider's key is set."""

    def start(model, others=None):
        env(**KEYS)
        transport = Hosts(model, others)
        monkeypatch.setattr("xplearn.providers.transport.TRANSPORT", transport)
        return transport

    return start
