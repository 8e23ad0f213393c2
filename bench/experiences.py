"""GAIA: searching a large store, and replaying a whole A/B."""

import json
import random
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from bench.measuring import Figure, timed, whole_process
from tests.support.experiences import experience
from tests.support.gaia import is_summary, reply, rows, solver, write_dataset
from tests.support.server import Server
from xplearn.campaign import runner
from xplearn.campaign.loading import load_campaign, plan
from xplearn.campaign.resources import LocalResources
from xplearn.methods.retrieval.search import TextSearch
from xplearn.methods.store import Hit, Store
from xplearn.methods.summaries.experience import Experience
from xplearn.providers.resolve import Flags

PAGES = 9


class Scattered:
    """Stands in for the embedding model: vectors in 100 clusters, so that a search finds about 1,000 above 0.3."""

    def __init__(self) -> None:
        self._chance = np.random.default_rng(0)
        self._centres = self._chance.normal(size=(100, 384))
        self.seconds = 0.0

    def can_read(self, text: str) -> bool:
        return True

    def embed(self, texts: Sequence[str]) -> Any:
        started = time.perf_counter()
        vectors = self._centres[self._chance.integers(100, size=len(texts))] + self._chance.normal(
            size=(len(texts), 384)
        )
        vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
        self.seconds = time.perf_counter() - started
        return vectors

    embed_kept = embed


def search() -> Iterator[Figure]:
    chance, words = random.Random(0), [f"w{number}" for number in range(20_000)]
    weights = list(np.cumsum(1 / np.arange(1, len(words) + 1)))  # as in a language, some words are everywhere

    def question() -> str:
        return " ".join(chance.choices(words, cum_weights=weights, k=40))

    embedder: Any = Scattered()
    store = Store[Experience](None, lambda: TextSearch("both", embedder))
    for number in range(100_000):
        store.add(text := question(), experience(str(number), text))

    def find() -> list[Hit[Experience]]:
        return store.search(question(), count=3, threshold=0.3, most=5, keep=lambda _: True)

    assert len(find()) >= 3
    samples = [timed(find) - embedder.seconds for _ in range(50)]
    yield Figure(
        "a search of 100,000 experiences, by meaning and by words", statistics.median(samples) * 1000, "ms", at_most=30
    )


def replay_gaia() -> Iterator[Figure]:
    """Each trial reads nine pages of 2,000 characters and answers, so its last request has about 22 KB."""

    def model(request: dict[str, Any]) -> Any:
        page = 1 + sum(message["role"] == "assistant" for message in request["messages"])
        if is_summary(request) or page > PAGES:
            return solver()(request)
        return reply(request, "Reading on.", ("read_file", json.dumps({"page": page})))

    tasks = [row | {"file_name": "long.txt"} for row in rows(169)]
    dataset = write_dataset(tasks, files={"long.txt": b"Lorem ipsum dolor. " * 1000})
    arm = ["learn={end=4}", "evaluate={start=4}", "tools.output_chars=2000", "tools.python=false"]
    campaign = load_campaign("gaia", [f"arms.gaia.{setting}" for setting in arm])
    with closing(Server(model)) as server:
        planned = plan(campaign, Flags(None, server.url, "m"), [], LocalResources(dataset=dataset))
        folder = runner.create(planned.definition, Path())
        evidence = runner.advance(
            folder, lambda _: runner.Live(planned.access, 4, resources=planned.resources)
        ).evidence
    assert evidence.accepted
    seconds, peak = whole_process("replay", folder.record, repeats=1, without=["fastembed", "faiss", "markitdown"])
    yield Figure(f"replay of a 165-task A/B with {evidence.usage.calls:,} calls", seconds, "s", at_most=20)
    yield Figure("its peak memory", peak, "MB", at_most=500)
