"""GAIA, JitRL and studies send a scripted model the requests that they sent when each had an engine of its own.

`requests.json` holds a hash of each request's body, in sorted order. A change to a prompt changes it, and must raise
the method's version or the study's protocol. XPLEARN_PIN=1 writes the file again.
"""

import hashlib
import json
import os
from pathlib import Path

import pytest

from tests.support import gaia, study
from tests.support.adventure import player
from tests.support.runs import read

PINNED = Path(__file__).with_name("requests.json")
GAIA = "gaia --dataset gaia --retrieval keyword --set arms.gaia.tools.python=false --seed 1"
LEARN = f"{GAIA} --learning-mode --end 4"
SLICES = ["learn={end=4}", "evaluate={start=4}", "retrieval.mode=keyword", "tools.python=false"]
ADVENTURE = "adventure --episodes 3 -n 4 --seed 1"
STUDY = "study tasks.csv --retrieval keyword"
METHODS = "none,history,examples,summaries,reflexion,expel,reasoning-bank,ace"
COMMANDS = {
    "gaia learning": [LEARN],
    "gaia compared": [LEARN, f"{GAIA} --compare --start 4 --repeats 2"],
    "gaia unrelated": [LEARN, f"{GAIA} --compare --start 4 --unrelated"],
    "gaia learning as it goes": [f"{GAIA} --learning-mode --apply-experience"],
    "gaia preloaded": [f"{GAIA} --apply-experience --preload-kb --start 8 --top-k 2"],
    "gaia campaign": ["run gaia-slice --dataset gaia " + " ".join(f"--set arms.gaia.{key}" for key in SLICES)],
    "adventure": [ADVENTURE],
    "adventure compared": [f"{ADVENTURE} --compare --seeds 2 --rewards game --beta 20"],
    "adventure with a saved memory": [f"{ADVENTURE} --memory m.jsonl", f"{ADVENTURE} --memory m.jsonl --small-model"],
    "adventure with settings": [f"{ADVENTURE} --set arms.agent.neighbours.k=2 --set arms.agent.candidates=2"],
    "study": [f"{STUDY} --methods {METHODS} --seeds 2"],
    "study frozen": [f"{STUDY} --methods none,examples,summaries,ace --learn 6 --feedback score"],
    "study of a small model": [f"{STUDY} --methods none,summaries,reasoning-bank --small-model"],
    "study of gaia": [
        "study gaia --dataset gaia --retrieval keyword --methods none,summaries --set arms.study.tools.python=false"
    ],
    "study of a game": ["study book --methods none,history,jitrl --episodes 3 --max-steps 3"],
}


def model(request):
    schema = json.dumps(request.get("response_format", {}))
    if "text adventure" in study.system_of(request):
        return player(request)
    if "answer" in schema:
        return gaia.reply(request, json.dumps({"thought": "", "answer": "desk-bees"}))
    if "lines" in schema:
        return gaia.reply(request, json.dumps({"lines": ["Use desk-bees."]}))
    if "alpha" in json.dumps(request):
        return gaia.solver(lambda number, advised: advised or number < 6)(request)
    return study.pupil(knows=lambda request: study.task_of(request) % 3 == 0)(request)


@pytest.mark.slow
@pytest.mark.parametrize("case", COMMANDS)
def test_the_requests_are_the_pinned_ones(cli, serve, case):
    gaia.write_dataset()
    study.write_tasks(study.rows(10))
    server = serve(model)
    for command in COMMANDS[case]:
        done = cli(*command.split(), "--base-url", server.url, "--model", "m")
        assert done.code == 0, done.out + done.err
    sent = sorted(hashlib.sha256(json.dumps(request).encode()).hexdigest()[:10] for request in server.requests)
    if os.environ.get("XPLEARN_PIN"):
        PINNED.write_text(json.dumps(read(PINNED) | {case: " ".join(sent)}, indent=1) + "\n")
    assert sent == read(PINNED)[case].split()
