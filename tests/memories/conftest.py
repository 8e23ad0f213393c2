from pathlib import Path

import pytest

from tests.support.runs import only_run
from tests.support.study import pupil, rows, task_of, write_tasks


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path, embedding_home):
    monkeypatch.setenv("HF_HUB_CACHE", embedding_home)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def embedding_home():
    """The embedding model stays where it is, though each test has its own cache."""
    from huggingface_hub.constants import HF_HUB_CACHE

    return HF_HUB_CACHE


@pytest.fixture
def study(cli, serve):
    """Runs `xplearn study` against a scripted model that knows two tasks in three."""

    def run(methods, *flags, model=None, on="tasks.csv", code=0):
        if not Path("tasks.csv").exists():
            write_tasks(rows(12))
        server = serve(model or pupil(knows=lambda request: task_of(request) % 3 > 0))
        shared = ["--base-url", server.url, "--model", "m", "--retrieval", "keyword", "--json"]
        done = cli("study", on, "--methods", methods, *shared, *flags)
        assert done.code == code, done.err
        done.requests, done.run = server.requests, only_run()
        return done

    return run


@pytest.fixture
def export(cli):
    def run(method, *flags):
        done = cli("export", only_run(), "--memory", method, "--json", *flags)
        assert done.code == 0, done.err
        return Path(done.json["files"][0])

    return run


@pytest.fixture
def sample():
    """A copy of a memory of `expel` in version 1 of the format, which every later release must open."""
    path = Path("memory.json")
    path.write_bytes(Path(__file__).with_name("version-1.json").read_bytes())
    return path
