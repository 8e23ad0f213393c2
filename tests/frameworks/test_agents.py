"""Agents on the real frameworks are studied unchanged. None of them knows of xplearn."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.frameworks.adder import adder, search_engine
from tests.frameworks.published import INSTALLED, variables_for
from tests.support.runs import statuses
from tests.support.server import error
from tests.support.study import write_tasks

pytestmark = pytest.mark.frameworks
AGENTS = Path(__file__).with_name("agents")
SUMS = [{"question": f"What is {first} + 70?", "answer": first + 70} for first in (40, 50, 60)]


def command_for(file):
    shutil.copy(AGENTS / file, file)
    if file.endswith(".py"):
        return f"{INSTALLED / 'bin/python'} {file}:solve"
    Path("node_modules").symlink_to(INSTALLED / "node_modules")
    return f"node {file}"


def study(cli, agent):
    done = cli("study", write_tasks(SUMS), "--agent", agent, "--retrieval", "keyword", "--in-order", "--json")
    assert done.code == 0, done.err
    return done.json["arms"]["study"]["methods"]


def learner(request):
    """It gets a sum above 100 right only if its system prompt shows an earlier task."""
    system = request.get("instructions") or request.get("systemInstruction") or request.get("messages", [""])[0]
    return adder(request, most=1000 if "Right answer" in json.dumps(system) else 100)


@pytest.mark.parametrize(
    ("file", "in_the_memory"),
    [
        ("on_openai_agents.py", 'add {"first": 40, "second": 70} -> 110'),
        ("on_smolagents.py", "Add the ones first"),
        ("on_langchain.py", "Answer given: 100"),
        ("on_google_genai.py", "Answer given: 100"),
        ("on_node.mjs", "Answer given: 100"),
    ],
)
def test_an_agent_gains_from_advice_and_an_audit_executes_it_again(cli, serve, env, file, in_the_memory):
    model, search, dead_end = serve(learner), serve(search_engine), serve(lambda request: error(403))
    way_out = dead_end.url.removesuffix("/v1")  # so that no request can leave this machine
    env(**variables_for(model), SEARCH_URL=search.url, HTTP_PROXY=way_out, HTTPS_PROXY=way_out, NO_PROXY="127.0.0.1")
    agent = command_for(file)
    methods = study(cli, agent)
    assert [methods[name]["correct"] for name in ("none", "examples")] == [0, 2]
    assert in_the_memory in methods["examples"]["memory"][0]
    for server in (model, search):
        server.close()
    audited = cli("audit", "study", "--agent", agent, "--json")
    assert statuses(audited)["agent"] == "passed", audited.out


@pytest.mark.skipif("XPLEARN_LIVE_URL" not in os.environ, reason="XPLEARN_LIVE_URL names no real model")
def test_an_agent_is_studied_against_a_real_model(cli, env):
    env(OPENAI_BASE_URL=os.environ["XPLEARN_LIVE_URL"], OPENAI_API_KEY="none", MODEL=os.environ["XPLEARN_LIVE_MODEL"])
    agent = command_for("on_langchain.py")
    methods = study(cli, agent)
    assert methods["examples"]["usage"]["prompt_tokens"] > methods["none"]["usage"]["prompt_tokens"]
    assert statuses(cli("audit", "study", "--agent", agent, "--json"))["agent"] == "passed"
