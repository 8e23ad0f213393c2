"""An emulator's process is limited in time and can be forked. How it ended tells whether the game can be the cause."""

import os
import pickle
import signal
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeVar

from xplearn.core.errors import Unavailable
from xplearn.envs.adventure.protocol import GameFault

T = TypeVar("T")


def limit_processor_time(seconds: float) -> None:
    """End this process by SIGPROF once it has computed for so long. Time that it spends waiting does not count."""
    signal.setitimer(signal.ITIMER_PROF, seconds)


def failure_of(exit_code: int) -> GameFault | Unavailable:
    """Return the error for a process that ended without an answer. A negative code is the signal that ended it."""
    if exit_code == -signal.SIGPROF:
        return GameFault("the emulator hung")
    if exit_code >= 0 or -exit_code in (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGABRT):
        return GameFault("the emulator crashed")
    return Unavailable(f"the emulator was ended from outside, by signal {-exit_code}")


def in_forks(functions: Sequence[Callable[[], T]]) -> list[T]:
    """Return the functions' results, or raise the error of one that fails. Each runs in a fork of this process."""
    seconds_left = signal.getitimer(signal.ITIMER_PROF)[0]  # a fork does not inherit the limit
    forks = []
    for function in functions:
        reading, writing = os.pipe()
        if (fork := os.fork()) == 0:
            _answer(function, writing, seconds_left)
        os.close(writing)
        forks.append((fork, reading))
    results: list[Any] = []
    for fork, reading in forks:
        with os.fdopen(reading, "rb") as pipe:
            answer = pipe.read()
        exit_code = os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1])
        results.append(pickle.loads(answer) if answer and exit_code == 0 else failure_of(exit_code))
    for result in results:
        if isinstance(result, Exception):
            raise result
    return results


def _answer(function: Callable[[], object], writing: int, seconds: float) -> NoReturn:
    try:
        limit_processor_time(seconds)
        try:
            result = function()
        except Exception as error:
            result = error
        with os.fdopen(writing, "wb") as pipe:
            pipe.write(pickle.dumps(result))
        os._exit(0)
    finally:
        os._exit(1)
