"""Programs on the real SDKs and frameworks are recorded and replayed unchanged. None of them knows of xplearn."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import xplearn
from tests.custom.program.conftest import provider  # noqa: F401
from tests.frameworks.published import INSTALLED, PROGRAMS
from tests.support.provider import unique
from tests.support.runs import statuses
from xplearn.campaign.loaded import _table

PYTHON = INSTALLED / "bin/python"
heavy = pytest.mark.frameworks


def record_and_audit(cli, interpreter, program, *arguments):
    shutil.copy(PROGRAMS / program, program)
    command = ["--", interpreter, program, *arguments]
    done = cli("record", "--results", "rows.jsonl", "--json", *command)
    assert done.code == 0, done.err
    if done.json["arms"]["program"]["not_replayed"]:  # otherwise `record` has just done the same
        assert statuses(cli("audit", "program", "--json", *command))["replay"] == "passed"
    return done.json


@pytest.mark.parametrize(
    ("interpreter", "program", "calls"),
    [
        pytest.param(sys.executable, "with_openai.py", 8, marks=pytest.mark.slow),
        pytest.param(sys.executable, "with_anthropic.py", 3, marks=pytest.mark.slow),
        pytest.param(PYTHON, "with_langchain.py", 10, marks=heavy),
        pytest.param(PYTHON, "with_litellm.py", 10, marks=heavy),
        pytest.param(PYTHON, "with_dspy.py", 4, marks=heavy),
        pytest.param("node", "with_node.mjs", 5, marks=heavy),
    ],
    ids=["openai", "anthropic", "langchain", "litellm", "dspy", "node"],
)
def test_a_program_is_recorded_and_replayed_unchanged(cli, provider, env, interpreter, program, calls):  # noqa: F811
    env(OPENROUTER_API_KEY="a-key-for-openrouter")
    if program == "with_dspy.py":
        provider.answer = lambda request: f"<answer>\n{unique(request)[-11:]}\n</answer>"
    if interpreter == "node":
        Path("node_modules").symlink_to(INSTALLED / "node_modules")
    evidence = record_and_audit(cli, interpreter, program, "m", "--embeddings")
    usage, rows = evidence["usage"], evidence["arms"]["program"]["results"]["rows"]
    assert (usage["calls"], len(provider.requests), usage["calls_without_usage"]) == (calls, calls, 0)
    assert all("->" in str(row["reply"]) for row in rows if row["task"] != "embeddings")
    assert evidence["arms"]["program"]["refused_routes"] == []


@pytest.mark.live
@pytest.mark.parametrize(("program", "calls"), [("with_openai.py", 7), ("with_anthropic.py", 3)])
def test_a_program_is_recorded_against_a_real_model(cli, provider, env, program, calls):  # noqa: F811
    url = os.environ["XPLEARN_LIVE_URL"]
    env(OPENAI_BASE_URL=url, ANTHROPIC_BASE_URL=url.removesuffix("/v1"))
    usage = record_and_audit(cli, sys.executable, program, os.environ["XPLEARN_LIVE_MODEL"])["usage"]
    assert (usage["calls"], usage["total_tokens"] > 10 * calls) == (calls, True)


@heavy
def test_polars_takes_the_tables_directly(won):
    awkward = _table([{"a": 1}] * 200 + [{"a": 0.5, "text": "late", "flag": True, "nested": {"b": 1}}])
    run = xplearn.load(won)
    tables = [awkward, run.calls, run.episodes, run.steps]
    script = "import json, sys, polars; print(json.dumps([len(polars.DataFrame(t)) for t in json.load(sys.stdin)]))"
    done = subprocess.run([PYTHON, "-c", script], input=json.dumps(tables), capture_output=True, text=True, check=True)
    assert json.loads(done.stdout) == list(map(len, tables))
