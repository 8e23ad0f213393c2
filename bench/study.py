"""A scripted study of nine methods, at a tenth of its size and whole."""

import random
import statistics
import zlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from bench.measuring import Figure, whole_process
from tests.support.runs import evidence_path, lines, only_run, read
from tests.support.server import Server
from tests.support.study import TOPICS, pupil, write_tasks

METHODS = "none,retry,history,examples,summaries,reflexion,expel,reasoning-bank,ace"
TASKS, ORDERS = 1000, 3
WORDS = [f"{a}{b}{c}" for a in ("ba", "ko", "li", "mu", "se") for b in ("ra", "ti", "no", "ve") for c in "dklmnst"]


def _study(tasks: int) -> tuple[int, float, float, float]:
    """Return the calls, our own seconds in the run, and the seconds and the peak in MB of its replay."""
    chance, root = random.Random(0), Path(str(tasks))
    rows = [
        {"question": f"Case n{number} about {topic}: {' '.join(chance.sample(WORDS, 10))}", "answer": f"desk-{topic}"}
        for number in range(tasks)
        for topic in [chance.choice(TOPICS)]
    ]
    model = pupil(knows=lambda request: zlib.crc32(request["messages"][1]["content"].encode()) % 3 > 0)

    def answer(request: dict[str, Any]) -> Any:
        server.requests.clear(), server.headers.clear()
        return model(request)

    with closing(server := Server(answer)):
        flags = ["--methods", METHODS, "--seeds", ORDERS, "--base-url", server.url, "--model", "m", "--root", root]
        whole, _ = whole_process("study", write_tasks(rows), *flags, repeats=1)
    run = only_run(root)
    waited = sum(record.get("seconds", 0) for path in run.glob("study-*.jsonl") for record in lines(path))
    replays = [whole_process("replay", run, repeats=1) for _ in range(1 if tasks == TASKS else 3)]
    seconds, peak = map(statistics.median, zip(*replays, strict=True))
    return read(evidence_path(run))["usage"]["calls"], whole - waited, seconds, peak


def nine_methods() -> Iterator[Figure]:
    """Our own time is that of the whole command, with its embeddings, plots and report, less the waits for replies."""
    small, large = _study(TASKS // 10), _study(TASKS)
    calls, own, replay, peak = large
    yield Figure(f"our own time in a study of {calls:,} calls", 1000 * own / calls, "ms a call", at_most=5)
    yield Figure("its replay", replay, "s", at_most=90)
    yield Figure("the peak memory of that", peak, "MB", at_most=600)
    growth = calls / small[0]
    for what, at in (("our own time", 1), ("the replay's time", 2), ("the replay's memory", 3)):
        yield Figure(
            f"{what} for {growth:.1f} times the calls", large[at] / small[at], "times", at_most=round(growth, 1)
        )


def large_files() -> Iterator[Figure]:
    """A sample from a million sorted rows, and the plan of a study of the most tasks."""
    chance = random.Random(0)
    rows = [
        {"text": f"Case n{number}: {' '.join(chance.sample(WORDS, 10))}", "label": f"desk-{number // 20_000}"}
        for number in range(1_000_000)
    ]
    flags = ["--methods", "none", "--base-url", "http://127.0.0.1:1/v1", "--model", "m", "--dry-run"]
    seconds, peak = whole_process("study", write_tasks(rows), "--episodes", 600, *flags, repeats=1)
    yield Figure("drawing 600 tasks from a CSV file of a million", seconds, "s", at_most=30)
    yield Figure("the peak memory of that", peak, "MB", at_most=1500)
    seconds, _ = whole_process("study", write_tasks(rows[:100_000]), *flags, repeats=1)
    yield Figure("planning a study of 100,000 tasks", seconds, "s", at_most=10)
