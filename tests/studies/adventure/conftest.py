import pytest

from tests.support.adventure import player


@pytest.fixture
def adventure(cli, serve, env, cache_home):
    """`xplearn adventure` with a scripted model. The server of the last run is `.server`."""
    env(XDG_CACHE_HOME=str(cache_home))

    def run(*flags, model=player):
        run.server = serve(model)
        return cli("adventure", "--base-url", run.server.url, "--model", "m", "--seed", 1, "-n", 4, "--json", *flags)

    return run
