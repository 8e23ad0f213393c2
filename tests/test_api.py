"""`xplearn.study` does what the command does."""

import asyncio
import importlib
from pathlib import Path

import pytest
from typer.main import get_command

import xplearn
from tests.studies.own_agent.conftest import router, said, write_agent
from tests.support.study import pupil, rows, write_tasks
from xplearn.api import ARGUMENTS
from xplearn.cli import app
from xplearn.studies.flags import StudyFlags, as_a_value


@pytest.fixture
def model(serve, cli):
    return {"base_url": serve(pupil()).url, "model": "m", "retrieval": "keyword"}


def scores(evidence):
    return {name: method["score"] for name, method in evidence["arms"]["study"]["methods"].items()}


def test_its_arguments_are_the_commands_flags_with_their_defaults():
    flags = {one.name: one.default for one in get_command(app).commands["study"].params}
    assert set(flags) - set(ARGUMENTS) == {"jobs", "settings", "dry_run", "verbose", "as_json"}
    assert set(ARGUMENTS) <= set(flags)
    for name, default in StudyFlags(environment="").plain().items():
        assert (as_a_value(name, flags[name]) or None) == (default or None), name


@pytest.mark.slow
def test_it_gives_the_commands_figures_and_what_load_gives(model, cli):
    run = xplearn.study(Path(write_tasks()), learn=8, seed=3, **model)
    flags = [word for name, value in model.items() for word in (f"--{name.replace('_', '-')}", value)]
    typed = cli("study", "tasks.csv", "--learn", 8, "--seed", 3, "--root", "other", "--json", *flags)
    assert scores(run.evidence) == scores(typed.json)
    assert run.episodes == xplearn.load(run.id).episodes
    assert Path("evidence", run.id, "report.html").exists()


@pytest.mark.slow
def test_it_takes_a_list_of_dicts_and_an_agents_function_in_a_running_event_loop(serve, env, cli, monkeypatch):
    env(OPENAI_BASE_URL=serve(router).url)
    write_agent()
    Path("agent.py").rename("notebooks_agent.py")
    monkeypatch.syspath_prepend(".")
    solve = importlib.import_module("notebooks_agent").solve

    async def cell():
        return xplearn.study(rows(8), agent=solve, retrieval="keyword", in_order=True)

    assert scores(asyncio.run(cell()).evidence)["examples"]["mean"] == 0.5


def test_a_stop_raises_with_the_command_that_goes_on(model, cli):
    with pytest.raises(xplearn.Stopped, match="xplearn resume study-"):
        xplearn.study(rows(8), set={"budget": {"calls": 3}}, **model)
    assert cli("resume", "study", "--set", "budget.calls=99").code == 0


def test_a_rejected_run_warns(model, serve):
    with pytest.warns(UserWarning, match="REJECTED"):
        run = xplearn.study(rows(4), **model | {"base_url": serve(lambda request: said("x", "another-model")).url})
    assert not run.evidence["accepted"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"method": "ace"}, "methods"),
        ({"episodes": "3"}, "episodes"),
        ({"agent": lambda task: ""}, "file"),
        ({"jobs": 0}, "jobs"),
    ],
)
def test_a_bad_argument_leaves_no_run(model, arguments, cause):
    with pytest.raises(xplearn.BadInput, match=cause):
        xplearn.study(rows(4), **model, **arguments)
    assert not Path("cassettes").exists()
