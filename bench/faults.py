"""Whole commands against a scripted provider that has a bad night, or that is sent large requests."""

import json
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from bench.measuring import Figure
from tests.support.gaia import rows, user_of, write_dataset
from tests.support.runs import many_arms, only_run
from tests.support.server import DROP, NOTHING, Response, Server, completion, error, wanderer

OUTAGE_SECONDS = 60
JUNK = [Response(b"<html>Please wait</html>"), completion("", choices=[]), completion("ACTION: look", model=None)]


def _evidence_of(*arguments: object) -> dict[str, Any]:
    command = [sys.executable, "-m", "xplearn", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def bad_night() -> Iterator[Figure]:
    """The waits are real, so this takes a few minutes."""
    chance, outage_ends = random.Random(1), []

    def disturbed(request: dict[str, Any]) -> object:
        if len(server.requests) == 1000:
            outage_ends.append(time.monotonic() + OUTAGE_SECONDS)
        if outage_ends and time.monotonic() < outage_ends[0]:
            return error(503)
        draw = chance.random()
        if draw < 0.04:
            return DROP if draw < 0.02 else chance.choice(JUNK)
        if draw < 0.05:
            return error(400, message="Provider returned error")
        return NOTHING if 500 <= len(server.requests) < 520 else wanderer(request)

    gates = 'gates=["episode_counts", "requested_model", "unique_replies", {name = "no_api_error", retry = true}]'
    runs = []
    for answer in (wanderer, disturbed):
        with closing(Server(answer)) as server:
            runs.append(_evidence_of("run", *many_arms(1, episodes=42), "--base-url", server.url, "--set", gates))
    calm, rough = ([run["arms"]["a0"] | {"seconds": 0}, run["usage"]["total_tokens"]] for run in runs)
    usage = runs[1]["usage"]
    what = f"one command, through {usage['lost_calls']} lost calls and {usage['failed_tries']} failed tries"
    yield Figure(what, usage["calls"], "calls", at_least=2000)
    yield Figure("its figures against an undisturbed run's", float(calm != rough), "differ", at_most=0)


def image() -> Iterator[Figure]:
    from PIL import Image

    Image.frombytes("RGB", (816, 816), random.Random(1).randbytes(816 * 816 * 3)).save("noise.png")  # 2 MB
    write_dataset([rows(1)[0] | {"file_name": "t0.png"}], files={"t0.png": Path("noise.png").read_bytes()})
    with closing(Server(user_of(("read_file", "{}"), *[("python", '{"code": "print(1)"}')] * 28))) as server:
        evidence = _evidence_of("gaia", "--dataset", "gaia", "--base-url", server.url, "--model", "vision")
    sent = len(json.dumps(server.requests[-1])) / 1e6
    assert evidence["usage"]["calls"] == 30 and sent > 0.3, "the image was not sent at every step"
    run = only_run()
    size = sum(path.stat().st_size for path in (*run.iterdir(), *Path("evidence", run.name).iterdir()))
    yield Figure(
        f"a 30-step trial with a 2 MB image, which each request holds as {sent:.1f} MB of JPEG",
        size / 1e6,
        "MB",
        at_most=5,
    )
