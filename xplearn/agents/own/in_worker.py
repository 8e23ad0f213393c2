"""A worker process runs this script. It reads one task a line, gives it to the user's agent, and writes the result.

The agent may use another Python than xplearn does, from 3.8 on, so this needs the standard library alone.
"""

import enum
import importlib.util
import inspect
import json
import os
import queue
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Any

_LONGEST_OUTPUT = 1 << 20
_SECONDS_FOR_LEFTOVERS = 2.0
_IDLE_THREADS = ("_worker", "WorkerThread", "TMonitor")  # those of the standard library's pools, AnyIO and tqdm


class Leftovers:
    """An attempt may leave work behind in threads or tasks, whose calls must not be taken for the next attempt's."""

    def __init__(self) -> None:
        self.loop: Any = None
        self._futures: list[Any] = []
        self._earlier: set[Any] = set()
        self._lasting = set(_IDLE_THREADS)
        self._queues: set[Any] = set()
        submit, put = ThreadPoolExecutor.submit, queue.Queue.put

        def noting(pool: "Any", *arguments: "Any", **named: "Any") -> "Any":
            self._futures.append(future := submit(pool, *arguments, **named))
            return future

        def putting(line: "Any", *arguments: "Any", **named: "Any") -> None:
            if _is_the_agents(sys._getframe(1)):
                self._queues.add(line)
            put(line, *arguments, **named)

        ThreadPoolExecutor.submit = noting  # type: ignore[method-assign,assignment]
        queue.Queue.put = putting  # type: ignore[method-assign,assignment]

    def begin(self) -> None:
        self._futures, self._queues = [], set()
        self._earlier = {*threading.enumerate(), *self._tasks()}

    def _tasks(self) -> "set[Any]":
        return sys.modules["asyncio"].all_tasks(self.loop) if self.loop else set()

    def names(self) -> "set[str]":
        """Return what the work is called that this attempt has begun and not ended."""
        threads = [one for one in threading.enumerate() if one not in self._earlier]
        names = {getattr(getattr(one, "_target", None), "__name__", type(one).__name__) for one in threads}
        names.update(getattr(task.get_coro(), "__qualname__", "") for task in self._tasks() - self._earlier)
        names.update("a future" for future in self._futures if not future.done())
        if self._queues:  # a thread that was there before may have been handed work
            names.update("a queue" for line in self._queues if line.qsize())
            frames = (frame for thread, frame in sys._current_frames().items() if thread != threading.get_ident())
            names.update(_work_of(frame) for frame in frames)
        return names - self._lasting - {""}

    def wait(self) -> bool:
        """Return whether the work has ended in time. What has not is taken for a service, and not waited for again."""
        deadline = time.monotonic() + _SECONDS_FOR_LEFTOVERS
        while (names := self.names()) and time.monotonic() < deadline:
            if self.loop:
                self.loop.run_until_complete(sys.modules["asyncio"].sleep(0.002))
            else:
                time.sleep(0.002)
        self._lasting |= names - {"a future"}
        return not names


def _is_the_agents(frame: "Any") -> bool:
    file: str = frame.f_code.co_filename
    return not ("-packages" in file or file.startswith((os.path.dirname(os.__file__), "<", __file__)))


def _work_of(frame: "Any") -> str:
    """Return the outermost of the agent's functions that a thread is in, or no text if it waits, as on a queue."""
    if frame.f_code.co_filename == threading.__file__ and frame.f_code.co_name == "wait":
        return ""
    name = ""
    while frame:
        name = frame.f_code.co_name if _is_the_agents(frame) else name
        frame = frame.f_back
    return name


class Function:
    def __init__(self, place: str, leftovers: Leftovers) -> None:
        file, _, name = place.rpartition(":")
        self._path = os.path.abspath(file)
        self._leftovers = leftovers
        sys.argv[:], sys.path[0] = [file], os.path.dirname(self._path)
        spec: Any = importlib.util.spec_from_file_location(os.path.basename(file)[: -len(".py")], self._path)
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        self._function = getattr(module, name)
        self.takes_advice = "advice" in inspect.signature(self._function).parameters

    def solve(self, task: "dict[str, Any]", advice: str) -> "dict[str, Any]":
        result = self._function(task, advice=advice) if self.takes_advice else self._function(task)
        if inspect.isawaitable(result):
            import asyncio

            # A client that the agent keeps is bound to one loop.
            self._leftovers.loop = self._leftovers.loop or asyncio.new_event_loop()
            result = self._leftovers.loop.run_until_complete(result)
        if isinstance(result, dict) and ("answer" in result or "score" in result):
            result = {key: result.get(key) for key in ("answer", "score", "feedback")}
        elif isinstance(result, dict):
            return {"unusable": "a dict with the keys " + ", ".join(map(str, result))}
        try:
            return {"returned": json.loads(json.dumps(result, default=_plain))}
        except (TypeError, ValueError) as error:
            return {"unusable": str(error)}


def _plain(value: "Any") -> "Any":
    if isinstance(value, enum.Enum):
        return value.value
    if type(value).__module__ == "numpy":
        return value.tolist()
    if type(value).__name__ in ("Decimal", "Fraction", "date"):
        return str(value)
    raise TypeError("an object of the class " + type(value).__name__)


class Command:
    takes_advice = False

    def __init__(self, words: "list[str]") -> None:
        self._words = words

    def solve(self, task: "dict[str, Any]", advice: str) -> "dict[str, Any]":
        # A process that the command leaves behind would keep a pipe open.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            line = (json.dumps(task) + "\n").encode()
            status = subprocess.run(self._words, input=line, stdout=output, stderr=errors, check=False).returncode
            return {"status": status, "printed": _end_of(output), "errors": _end_of(errors) if status else ""}


def _end_of(file: "IO[bytes]") -> str:
    file.seek(max(file.seek(0, os.SEEK_END) - _LONGEST_OUTPUT, 0))
    return file.read().decode(errors="replace")


def _described(error: BaseException) -> "dict[str, Any]":
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith((__file__, "<frozen")):
        frames = frames.tb_next
    unread = getattr(error, "doc", None)
    if type(error).__module__.startswith("pydantic") and hasattr(error, "errors"):
        unread = error.errors()[0].get("input")
    return {
        "classes": [kind.__name__ for kind in type(error).__mro__],
        "traceback": "".join(traceback.format_exception(type(error), error, frames)),
        "unread": unread if isinstance(unread, str) else "",
    }


def main(kind: str, *words: str) -> None:
    tasks, results = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def send(message: "dict[str, Any]") -> None:
        results.write(b"\nxplearn " + json.dumps(message).encode() + b"\n")
        results.flush()

    leftovers = Leftovers()
    try:
        agent = Function(words[0], leftovers) if kind == "function" else Command(list(words))
    except BaseException as error:
        send({"raised": _described(error)})
        return
    send({"takes_advice": agent.takes_advice})
    for line in tasks:
        leftovers.begin()
        try:
            message = agent.solve(**json.loads(line))
        except BaseException as error:
            message = {"raised": _described(error)}
        has_leftovers = bool(leftovers.names())
        send({**message, "has_leftovers": has_leftovers})
        if has_leftovers:
            send({"has_settled": leftovers.wait()})


if __name__ == "__main__":
    main(*sys.argv[1:])
