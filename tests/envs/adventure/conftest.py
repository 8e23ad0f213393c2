import os
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from xplearn.envs.adventure.catalog import games_in, identify, open_game

_GAMES = os.environ.get("XPLEARN_GAMES") and Path(os.environ["XPLEARN_GAMES"]).resolve()


@pytest.fixture
def story():
    def find(name):
        if not _GAMES or name not in games_in(_GAMES):
            pytest.skip(f"XPLEARN_GAMES does not name a folder with the story file of {name}")
        return identify(name, _GAMES)

    return find


@pytest.fixture
def opened(monkeypatch, cache_home):
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache_home))
    with ExitStack() as stack:
        yield lambda found: stack.enter_context(closing(open_game(found)))


@pytest.fixture(scope="module")
def _tiny(cache_home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(cache_home))
        with closing(open_game(identify("textworld"))) as game:
            yield game


@pytest.fixture
def tiny(_tiny):
    _tiny.reset()
    return _tiny
