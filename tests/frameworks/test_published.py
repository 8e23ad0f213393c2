"""Published programs are recorded unchanged, and a reviewer gets the figure in their own result files again."""

import shutil
from pathlib import Path

import pytest

from tests.frameworks.adder import adder, search_engine
from tests.frameworks.published import KEYS, PUBLISHED, variables_for
from tests.support.runs import statuses
from tests.support.server import error
from xplearn.custom.program.columns import suggested_flags

pytestmark = pytest.mark.frameworks


@pytest.fixture
def become(monkeypatch, tmp_path):
    """Gives someone an empty home, and moves to their folder."""

    def move(person):
        home = tmp_path / f"home-of-{person}"
        home.mkdir()
        monkeypatch.setenv("HOME", str(home))
        for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "HF_HOME"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.chdir(tmp_path / person)

    return move


@pytest.mark.parametrize("program", PUBLISHED, ids=lambda program: program.name)
def test_a_reviewer_gets_the_authors_figure(cli, serve, env, become, monkeypatch, tmp_path, program):
    model, search, dead_end = serve(adder), serve(search_engine), serve(lambda request: error(403))
    way_out = dead_end.url.removesuffix("/v1")  # so that no request can leave this machine
    env(**variables_for(model), HTTP_PROXY=way_out, HTTPS_PROXY=way_out, NO_PROXY="127.0.0.1")
    command = ["--", *program.words(model, search)]

    program.copy_to(tmp_path / "author")
    become("author")
    before = set(Path().rglob("*"))
    recorded = cli("record", "--json", *program.flags(), *command)
    assert recorded.code == 0, recorded.err
    (mean,) = recorded.json["arms"]["program"]["results"]["means"]
    assert (mean["tasks"], mean["mean"]) == (4, 0.75)
    assert recorded.json["usage"]["calls"] == len(model.requests) == program.calls
    assert len(search.requests) == (4 if "{search}" in program.command else 0)

    written = [path for path in set(Path().rglob("*")) - before if path.is_file()]
    by_the_program = [str(path) for path in written if path.parts[0] not in ("cassettes", "evidence", ".xplearn")]
    suggested_glob = suggested_flags(Path(), by_the_program)[1]
    assert set(Path().glob(suggested_glob)) == set(Path().glob(program.results))

    for server in (model, search, dead_end):
        server.close()
    for name in KEYS:
        monkeypatch.delenv(name)
    shutil.copytree(tmp_path / "author", tmp_path / "reviewer")
    become("reviewer")
    shutil.rmtree(tmp_path / "author")
    shutil.rmtree(tmp_path / "home-of-author")
    audited = cli("audit", "program", "--json", *command)
    assert audited.code == 0, audited.out + audited.err
    assert statuses(audited)["replay"] == "passed"
