"""Work on copies of this process, and so of its emulator, which is left as it was. Runs in the child process."""

import os
import pickle
from collections.abc import Callable, Sequence
from typing import TypeVar

from xplearn.envs.adventure.state import GameFault

T = TypeVar("T")


def in_forks(works: Sequence[Callable[[], T]]) -> list[T]:
    """Side by side."""
    forks = []
    for work in works:
        reading, writing = os.pipe()
        if (fork := os.fork()) == 0:
            try:
                with os.fdopen(writing, "wb") as pipe:
                    pipe.write(pickle.dumps(work()))
            finally:
                os._exit(0)
        os.close(writing)
        forks.append((fork, reading))
    answers = []
    for fork, reading in forks:
        with os.fdopen(reading, "rb") as pipe:
            answers.append(pipe.read())
        os.waitpid(fork, 0)
    if not all(answers):
        raise GameFault("the emulator crashed while trying out commands")
    return [pickle.loads(answer) for answer in answers]
