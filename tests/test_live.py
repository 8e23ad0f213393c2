"""Against a real model. `make live` runs this."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support.runs import QUICK, evidence_path, only_run

pytestmark = pytest.mark.live


def test_a_real_model_is_recorded_and_then_replayed_without_it(cli, monkeypatch):
    endpoint = ["--base-url", os.environ["XPLEARN_LIVE_URL"], "--model", os.environ["XPLEARN_LIVE_MODEL"]]
    stopped = cli("run", "7-2-local", *endpoint, *QUICK, "--set", "budget.calls=3", "--json")
    assert (stopped.code, stopped.json["usage"]["calls"]) == (3, 3)
    done = cli("resume", only_run(), "--set", "budget.calls=60", "--json")
    assert done.code == 0, done.json["gates"]
    assert done.json["usage"]["calls"] == done.json["arms"]["llm"]["first_attempt"]["steps"]
    assert done.json["usage"]["total_tokens"] > 1000

    stored = evidence_path(only_run()).read_bytes()
    monkeypatch.setattr("socket.socket", lambda *arguments: pytest.fail("a socket was opened"))
    assert cli("replay").code == 0
    shutil.rmtree("evidence")
    assert cli("finalize", only_run()).code == 0
    assert evidence_path(only_run()).read_bytes() == stored


def test_a_real_model_works_with_tools_and_plays_a_generated_game(cli):
    endpoint = [
        "--base-url",
        os.environ["XPLEARN_LIVE_URL"],
        "--model",
        os.environ["XPLEARN_LIVE_MODEL"],
        "--small-model",
    ]
    solved = cli("gaia", *endpoint, "--learning-mode", "--end", 2, "--json").json
    # So small a model may write what a gate rejects, but every run must come to an end and replay.
    assert (solved["status"] != "unfinished", solved["usage"]["calls"] > 0) == (True, True)
    played = cli("adventure", *endpoint, "--game", "textworld", "-n", 2, "--episodes", 2, "--json").json
    assert (played["status"] != "unfinished", played["usage"]["calls"] > 0) == (True, True)
    assert cli("replay").code == 0


def test_a_real_server_that_drops_an_old_message_stops_the_run(cli):
    Path("long.py").write_text(
        "import xplearn\n"
        "@xplearn.experiment()\n"
        "def long(run):\n"
        "    texts = ['The tide is high. ' * 50_000, 'Noted.', 'How is the tide?']\n"
        "    messages = [{'role': role, 'content': text} for role, text in zip(['user', 'assistant', 'user'], texts)]\n"
        "    run.client.chat.completions.create(model=run.model, messages=messages, max_tokens=4)\n"
        "    return {}\n"
    )
    done = cli(
        "run", "long.py", "--base-url", os.environ["XPLEARN_LIVE_URL"], "--model", os.environ["XPLEARN_LIVE_MODEL"]
    )
    assert (done.code, "OLLAMA_CONTEXT_LENGTH" in done.err) == (3, True)
