import json
from pathlib import Path

import pytest

from tests.support.gaia import is_summary, reply, solver
from tests.support.runs import lines

STORE = Path("knowledge/gaia/experiences.jsonl")
LESSON = {"summary": "Found\na tide.", "approach": "Looked.", "key_insights": [], "general_strategy": "Look."}


def summariser(request):
    return reply(request, json.dumps(LESSON)) if is_summary(request) else solver()(request)


def parts_asked(server):
    return list(server.requests[-1]["response_format"]["json_schema"]["schema"]["properties"])


def test_the_summary_is_asked_for_stored_shown_and_given_as_advice(gaia, cli):
    gaia("--learning-mode", "--end", 1, model=summariser)
    assert (parts_asked(gaia.server), lines(STORE)[0]["summary"]) == (list(LESSON), "Found a tide.")
    assert '"summary"' in gaia.server.requests[-1]["messages"][0]["content"]
    assert "  Summary\n    | Found a tide.\n" in cli("kb", "show", "t0").out
    gaia("--apply-experience", "--q", "t4")
    assert "Approach: Found a tide. Looked.\n" in gaia.server.requests[0]["messages"][0]["content"]


@pytest.mark.parametrize("prompt", ["short", "mine.toml"])
def test_a_prompt_that_does_not_ask_for_a_summary_gets_none(gaia, prompt):
    Path("mine.toml").write_text('system = "Take notes."\ntrajectory = "$question $steps"')
    gaia("--learning-mode", "--end", 1, "--summary-prompt", prompt, model=summariser)
    assert (parts_asked(gaia.server), "summary" in lines(STORE)[0]) == (list(LESSON)[1:], False)


def test_a_store_of_0_1_0_opens_whole_and_grows(gaia, cli):
    old = (Path(__file__).parents[2] / "released/0.1.0/gaia/experiences.jsonl").read_bytes()
    Path("old.jsonl").write_bytes(old)
    gaia("--learning-mode", "--q", "t11", "--experience-db", "old.jsonl", model=summariser)
    *before, added = cli("kb", "list", "--experience-db", "old.jsonl", "--json").json
    assert before == [json.loads(line) | {"id": one["id"]} for line, one in zip(old.splitlines(), before, strict=True)]
    assert (added["summary"], Path("old.jsonl").read_bytes().startswith(old)) == ("Found a tide.", True)
