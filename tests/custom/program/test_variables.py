"""The replay that ends a recording has only the variables that a reviewer has, or is told to set."""

from pathlib import Path

import pytest
from pydantic import ValidationError

from tests.support.programs import command
from tests.support.runs import failures
from xplearn.custom.program.ending import ProgramEnd
from xplearn.proxy.program.environment import DUMMY_KEY

SECRET = "jk9f8e7d6c5b4a3928"


def execution(done):
    assert done.code == 0, done.err
    return done.json["arms"]["program"]["execution"]


@pytest.mark.slow
def test_a_reviewer_needs_no_secret_and_no_dotenv(record, cli, monkeypatch):
    Path(".env").write_text(f"JUDGE_KEY={SECRET}\n")
    monkeypatch.setenv("SEARCH_TOKEN", SECRET)
    body = """
    import dotenv
    open(".env"); dotenv.load_dotenv(".env")
    row(1, reply=ask("Hi", x_key=os.environ["JUDGE_KEY"], x_token=os.environ["SEARCH_TOKEN"]))
    """
    shown = execution(record(body))
    assert shown["variables"] == shown["private_files"] == []
    Path(".env").unlink()
    monkeypatch.delenv("SEARCH_TOKEN")
    assert cli("audit", "mine", *command()).code == 0


@pytest.mark.slow
def test_a_variable_that_a_library_needs_is_named(record, env):
    env(SERVICE_REGION="north", UNREAD="1")
    Path("site-packages").mkdir()
    Path("site-packages/service.py").write_text("import os\nregion = os.environ['SERVICE_REGION']")
    done = record("sys.path.append('site-packages'); import service; row(1, reply=ask(service.region))")
    assert execution(done)["variables"] == ["SERVICE_REGION"]


@pytest.mark.slow
def test_a_variable_that_only_a_child_reads_is_found(record, env):
    env(SERVICE_REGION="north", UNREAD="1")
    done = record("row(1, reply=ask(os.popen('printenv SERVICE_REGION').read()))")
    assert execution(done)["variables"] == ["SERVICE_REGION"]


@pytest.mark.parametrize("name", ["PATH", "LD_PRELOAD", "NODE_OPTIONS", "PATH=_KEY", "MONKEY", "A_KEY\n"])
def test_a_strangers_run_can_set_only_a_variable_that_is_named_like_a_secret(name):
    with pytest.raises(ValidationError):
        ProgramEnd(rows=None, refused_routes=[], not_replayed=None, secret_variables=[name])


@pytest.mark.slow
def test_a_reviewer_is_told_what_to_give_for_a_key_in_the_command(record, cli):
    body = "row(1, reply=ask('Hi'), key=sys.argv[2])"
    assert record(body, "--key", SECRET).code == 0
    assert DUMMY_KEY in failures(cli("audit", "mine", "--json", *command("--key", "dummy")))["replay"]
    assert cli("audit", "mine", *command("--key", DUMMY_KEY)).code == 0
