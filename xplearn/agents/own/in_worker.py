"""A worker process runs this script. It reads one task a line, gives it to the user's agent, and writes the result.

The agent may use another Python than xplearn does, from 3.8 on, so this needs the standard library alone.
"""

import enum
import importlib.util
import inspect
import json
import os
import subprocess
import sys
import tempfile
import traceback

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Any

_LONGEST_OUTPUT = 1 << 20


class Function:
    def __init__(self, place: str) -> None:
        file, _, name = place.rpartition(":")
        self._path = os.path.abspath(file)
        self._loop: Any = None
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

            self._loop = self._loop or asyncio.new_event_loop()  # a client that the agent keeps is bound to one loop
            result = self._loop.run_until_complete(result)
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

    try:
        agent = Function(words[0]) if kind == "function" else Command(list(words))
    except BaseException as error:
        send({"raised": _described(error)})
        return
    send({"takes_advice": agent.takes_advice})
    for line in tasks:
        try:
            send(agent.solve(**json.loads(line)))
        except BaseException as error:
            send({"raised": _described(error)})


if __name__ == "__main__":
    main(*sys.argv[1:])
