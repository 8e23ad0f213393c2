from pathlib import Path

import pytest

from tests.support.study import pupil, write_tasks


@pytest.fixture
def study(cli, serve):
    """Runs `xplearn study` against a scripted model. The outcome has the requests that the model got."""

    def run(methods, *flags, model=None, on=None):
        on = on or ("tasks.csv" if Path("tasks.csv").exists() else write_tasks())
        server = serve(model or pupil())
        shared = ["--base-url", server.url, "--model", "m", "--retrieval", "keyword", "--json"]
        done = cli("study", on, "--methods", methods, *shared, *flags)
        done.requests = server.requests
        done.methods = done.json["arms"]["study"]["methods"] if done.out and "--dry-run" not in flags else None
        return done

    return run
