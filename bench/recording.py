"""The recorder, against a scripted model on loopback."""

import json
import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import httpx2
import vcr

from bench.measuring import Figure, timed, whole_process
from tests.support.runs import many_arms
from tests.support.server import Server, completion
from xplearn.audit.vcr.export import cassettes
from xplearn.campaign import runner
from xplearn.campaign.loading import load_campaign, plan
from xplearn.campaign.run_record import RunRecord
from xplearn.core.files import write_new
from xplearn.providers.resolve import Flags
from xplearn.record.folder import RunFolder

MOVES = 50
VCRPY_CAP = 90  # seconds; its matching is quadratic
# Fills the memory with rewarded moves and never wins, so that each request is about 4 KB.
PACING = ["go east", "go west", "go north", "go south", "look around"]


def scripted(latency: float = 0.0) -> Server:
    def answer(request: dict[str, Any]) -> dict[str, Any]:
        time.sleep(latency)
        action = "look around" if latency else PACING[(len(server.requests) - 1) % len(PACING)]
        return completion(f"Once more.\nACTION: {action}", id=f"chatcmpl-{request['seed']}-{time.monotonic_ns()}")

    server = Server(answer)
    return server


def record(server: Server, root: str, jobs: int = 1, **shape: int) -> tuple[RunFolder, float]:
    planned = plan(load_campaign(many_arms(**shape)[0]), Flags("dashscope", server.url))
    folder, started = runner.create(planned.definition, Path(root)), time.perf_counter()
    derived = runner.advance(folder, lambda _: runner.Live(planned.access, jobs))
    assert derived.evidence.accepted
    return folder, time.perf_counter() - started


def against_vcrpy() -> Iterator[Figure]:
    """Both sides in this process, imports done. Ours also checks schemas, hashes and gates, and plays the game."""
    with closing(scripted()) as server:
        folder, _ = record(server, "run", count=1, episodes=1000 // MOVES)
    size = statistics.mean(len(json.dumps(request)) for request in server.requests) / 1000
    ours = statistics.median(timed(lambda: runner.replay(folder)) for _ in range(3))

    (cassette,) = write_new(Path("export"), cassettes(RunRecord.open(folder), "yaml"))
    stock, started, played = vcr.VCR(record_mode="none", match_on=["method", "uri", "body"]), time.perf_counter(), 0
    with stock.use_cassette(str(cassette)), httpx2.Client(trust_env=False) as client:
        while played < len(server.requests) and time.perf_counter() - started < VCRPY_CAP:
            client.post(f"{server.url}/chat/completions", json=server.requests[played]).raise_for_status()
            played += 1
    theirs = time.perf_counter() - started
    what = f"replay of 1,000 calls of {size:.1f} KB in {ours:.2f} s; vcrpy did {played:,} in {theirs:.1f} s"
    yield Figure(what, theirs / ours, "times faster", at_least=50)


def scaling() -> Iterator[Figure]:
    with closing(scripted()) as server:
        small, large = (record(server, str(calls), count=1, episodes=calls // MOVES)[0] for calls in (1000, 10_000))
    # In this process, since the start of a new one would flatter the ratio.
    samples = [(timed(lambda: runner.replay(small)), timed(lambda: runner.replay(large))) for _ in range(5)]
    short, long = map(statistics.median, zip(*samples, strict=True))
    yield Figure(f"replay of 10,000 calls in {long:.1f} s", long / short, "times that of 1,000", at_most=12)
    yield Figure("its peak memory", whole_process("replay", large.record, repeats=1)[1], "MB", at_most=400)


def overhead() -> Iterator[Figure]:
    with closing(scripted()) as server:
        _, recorded = record(server, "run", count=1, episodes=1000 // MOVES)
        requests = list(server.requests)
        with httpx2.Client(trust_env=False) as client:
            bare = timed(lambda: [client.post(f"{server.url}/chat/completions", json=body) for body in requests])
    yield Figure("a recorded run over bare requests", (recorded - bare) / len(requests) * 1000, "ms a call", at_most=25)


def jobs() -> Iterator[Figure]:
    with closing(scripted(latency=1.0)) as server:
        alone, together = (record(server, str(jobs), jobs, count=16, moves=4)[1] for jobs in (1, 16))
    what = f"64 calls at 1 s latency: {alone:.1f} s with one job, {together:.1f} s with 16"
    yield Figure(what, alone / together, "times faster", at_least=14)
