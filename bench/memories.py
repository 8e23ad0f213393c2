"""A memory of 10,000 of Banking77's questions in use, with the real embedding model."""

import csv
import os
import statistics
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import xplearn
from bench.measuring import Figure, cost_of, timed
from tests.support.runs import read, write
from xplearn.core import shipped

ENTRIES, QUERIES = 10_000, 300


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _write_memory(path: Path, rows: list[dict[str, str]]) -> None:
    """Write a memory of `examples` that has learned these rows. It learns by keyword, so that nothing is embedded."""
    empty = read(shipped.ROOT / "tests" / "memories" / "version-1.json")
    write(path, empty | {"method": {"name": "examples", "version": 1, "settings": {}}, "state": {"examples": []}})
    memory = xplearn.load_memory(path)
    for row in rows:
        memory.learn(row["text"], row["category"], expected=row["category"])
    memory.save(path)
    learned = read(path)
    learned["context"]["retrieval"]["mode"] = "semantic"
    write(path, learned)


def in_use() -> Iterator[Figure]:
    from huggingface_hub.constants import HF_HUB_CACHE

    if not (reference := os.environ.get("XPLEARN_REFERENCE")):
        print("skip    a memory in use: XPLEARN_REFERENCE does not name a folder with Banking77")
        return
    path, tasks = Path("memory.json"), Path(reference, "tasks")
    _write_memory(path, _rows(tasks / "banking77-train.csv")[:ENTRIES])
    questions = [row["text"] for row in _rows(tasks / "banking77-test.csv")[::10][:QUERIES]]
    load = partial(cost_of, sys.executable, "-c", f"import xplearn; xplearn.load_memory({str(path)!r})")
    with patch.dict(os.environ, XDG_CACHE_HOME=str(Path("cache").absolute()), HF_HUB_CACHE=HF_HUB_CACHE):
        yield Figure("the first load of 10,000 entries, which embeds them", load().seconds, "s", at_most=120)
        yield Figure("a later load, as a whole process", min(load().seconds for _ in range(3)), "s", at_most=5)
        memory = xplearn.load_memory(path)
    samples = sorted(1000 * timed(partial(memory.advice, question)) for question in questions)
    yield Figure("advice for a new question, the median", statistics.median(samples), "ms", at_most=20)
    yield Figure("its 95th percentile", statistics.quantiles(samples, n=20)[-1], "ms", at_most=20)
    yield Figure("saving the memory", timed(partial(memory.save, path)), "s", at_most=2)
