"""Limiting an emulator's process, and telling from the way it ended whether the game can be the cause."""

import signal

from xplearn.core.errors import Unavailable
from xplearn.envs.adventure.protocol import GameFault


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
