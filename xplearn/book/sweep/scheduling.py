"""Batches are run and collected in order. The record holds only their hashes; a replay computes them again."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from itertools import islice
from pathlib import Path

from xplearn.book.sweep.batches import Batch
from xplearn.campaign.arm import Context
from xplearn.campaign.cores import Workers, awaited
from xplearn.core.data import canonical, digest
from xplearn.core.errors import BadInput
from xplearn.core.files import read_json, write_whole
from xplearn.record.folder import KEPT
from xplearn.stats.seeds import SeedResult

Done = tuple[list[SeedResult], float]


def run_batches(
    run: Callable[[Batch], Done], batches: Sequence[Batch], workers: Workers, context: Context, keep_in: Path | None
) -> Iterator[Done]:
    """Yield each batch's results and seconds, in order.

    A live run saves results in `keep_in`, to spare `resume` the work. They are trusted only if their hashes match.
    """
    recorder = context.recorder
    recorded = recorder.hashes_ahead()
    batches = batches if keep_in else batches[: len(recorded)]
    kept = {at: runs for at, sha in enumerate(recorded[: len(batches)]) if keep_in and (runs := _kept(keep_in, sha))}
    due = (workers.executor.submit(run, batch) for at, batch in enumerate(batches) if at not in kept)
    under_way: deque[Future[Done]] = deque()
    try:
        for at in range(len(batches)):
            recorder.may_go_on()
            if at in kept:
                runs, seconds = kept[at], 0.0
            else:
                under_way.extend(islice(due, workers.width - len(under_way)))
                runs, seconds = awaited(under_way.popleft(), context)
                if keep_in:
                    write_whole(keep_in / f"{KEPT}{digest(runs)}", canonical(runs))
            yield runs, recorder.duration("seeds", runs, seconds)
    finally:
        for future in under_way:
            future.cancel()


def _kept(folder: Path, sha256: str) -> list[SeedResult] | None:
    with suppress(BadInput, TypeError):
        rows = read_json(folder / f"{KEPT}{sha256}")
        if digest(rows) == sha256:
            return [SeedResult(*row) for row in rows]
    return None
