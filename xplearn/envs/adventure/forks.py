"""Running functions in forks of the child process, so that its own emulator is left as it was."""

import os
import pickle
import signal
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeVar

from xplearn.envs.adventure.processes import failure_of, limit_processor_time

T = TypeVar("T")


def in_forks(functions: Sequence[Callable[[], T]]) -> list[T]:
    """Run the functions in parallel, and return all their results. If any fails or is killed, raise its error."""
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
