"""Batches run in a pool, which is this machine's cores or a Dask cluster."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from xplearn.campaign.arm import Context
from xplearn.core.errors import BadInput, Stopped
from xplearn.core.extras import needs
from xplearn.core.version import __version__

T = TypeVar("T")
CONNECT_SECONDS = 10
worker = threading.local()
"""In a local thread, `unwanted` is set once nobody waits for its batch."""


class Workers(NamedTuple):
    executor: Executor
    width: int
    """The pool is kept busy with this many batches at once."""


def stop_if_unwanted(*_: object) -> None:
    """Raise Stopped in a local thread whose batch nobody waits for."""
    if hasattr(worker, "unwanted") and worker.unwanted.is_set():
        raise Stopped("given up")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def local(processes: bool) -> Iterator[Workers]:
    """Open a pool on this machine. Compiled code releases the GIL and can use threads; plain code needs processes."""
    unwanted = threading.Event()
    if processes:
        pool: Executor = ProcessPoolExecutor(cores(), multiprocessing.get_context("spawn"), _init_worker)
    else:
        pool = ThreadPoolExecutor(cores(), initializer=lambda: setattr(worker, "unwanted", unwanted))
    try:
        yield Workers(pool, 2 * cores())
    finally:  # batches under way are given up, or Python would wait for them at its exit
        unwanted.set()
        ours = list(getattr(pool, "_processes", {}).values())  # public only from Python 3.14
        pool.shutdown(wait=False, cancel_futures=True)
        for child in ours:
            child.kill()


def _init_worker() -> None:
    """Set up a worker process to leave Ctrl-C to its parent, and to exit when the parent does."""

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()


@contextmanager
def cluster(address: str | None) -> Iterator[Workers | None]:
    """Connect to a Dask cluster, if there is an address. Its scheduler gives a lost worker's batches to another."""
    if not address:
        yield None
        return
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


def awaited(future: Future[T], context: Context) -> T:
    """Return the result of work in the pool, unless the run is stopped first."""
    while wait([future], timeout=0.2).not_done:
        context.recorder.may_go_on()
    try:
        return future.result()
    except BadInput:
        raise
    except Exception as error:  # a process was killed, or the scheduler is gone
        raise Stopped(f"a worker failed: {type(error).__name__}: {error}".partition("\n")[0][:300]) from None
