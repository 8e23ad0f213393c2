"""Where batches run: on this machine's cores, or on a Dask cluster."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple

from xplearn import __version__
from xplearn.core.errors import BadInput
from xplearn.core.extras import needs
from xplearn.study.sweep.batches import worker

CONNECT_SECONDS = 10


class Workers(NamedTuple):
    executor: Executor
    width: int
    """The batches to keep under way."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def local(processes: bool) -> Iterator[Workers]:
    """Compiled code runs in threads, since it gives up the interpreter's lock. Plain code needs processes."""
    unwanted = threading.Event()
    pool: Executor = ThreadPoolExecutor(cores(), initializer=lambda: setattr(worker, "unwanted", unwanted))
    if processes:
        pool = ProcessPoolExecutor(cores(), multiprocessing.get_context("spawn"), _serve_the_parent)
    try:
        yield Workers(pool, 2 * cores())
    finally:  # batches under way are given up, or Python would wait for them at its exit
        unwanted.set()
        ours = list(getattr(pool, "_processes", {}).values())  # public only from Python 3.14
        pool.shutdown(wait=False, cancel_futures=True)
        for child in ours:
            child.kill()


def _serve_the_parent() -> None:
    """Ctrl-C is the parent's to handle, and no worker outlives it."""

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()


@contextmanager
def cluster(address: str) -> Iterator[Workers]:
    """The scheduler gives a lost worker's batches to another."""
    with needs("cluster"):
        import distributed
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    untyped: Any = distributed
    try:
        client = untyped.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise BadInput(f"--scheduler {address}: no Dask scheduler answers there ({error})") from None
    with client:
        try:
            versions = set(client.run(_version).values())
        except Exception:
            versions = {"none"}
        if versions - {__version__}:
            raise BadInput(f"--scheduler {address}: every worker needs xplearn {__version__} installed")
        yield Workers(client.get_executor(pure=False), max(4 * sum(client.nthreads().values()), 16))


def _version() -> str:
    return __version__
