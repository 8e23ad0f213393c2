"""A worker is a process that runs the user's agent, one attempt at a time. It has a proxy of its own."""

import json
import socket
import subprocess
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Protocol

from xplearn.agents.own.command import IN_A_WORKER, AgentCommand
from xplearn.agents.own.outcome import Report, WorkerStart
from xplearn.core.processes import SECONDS_TO_END, end_its_children, started
from xplearn.proxy.answering import CallHandler
from xplearn.proxy.incidents import Incidents
from xplearn.proxy.local_servers import LocalServers
from xplearn.proxy.program.launching import with_hooks
from xplearn.proxy.server import Proxy
from xplearn.proxy.tolerance import Tolerance
from xplearn.proxy.web import Web
from xplearn.record.web_secrets import Secrets

_MARK = b"xplearn "
_LONGEST_PRINTED = 20_000
_POLL_SECONDS = 0.05


class Network(Protocol):
    """A worker's network is the world in a live run, and the record in an audit."""

    secrets: Secrets
    servers: LocalServers

    def new_incidents(self) -> Incidents: ...

    def new_proxy(self, start: WorkerStart, tolerance: Tolerance, incidents: Incidents) -> tuple[Proxy, Web]:
        """Return a proxy that answers what the agent asks for as it is imported, and the part that serves its tools."""

    def environment(self, proxy: Proxy, port: int, scratch: Path) -> dict[str, str]: ...


class Worker:
    def __init__(self, command: AgentCommand, network: Network, start: WorkerStart, tolerance: Tolerance) -> None:
        self.start, self.tolerance = start, tolerance
        self.incidents = network.new_incidents()
        self.proxy, self.web = network.new_proxy(start, tolerance, self.incidents)
        self.proxy.tag = start.tag
        self.inbox: SimpleQueue[dict[str, Any] | Report] = SimpleQueue()
        """The process sends its messages here, and the proxy its pauses."""
        self.takes_advice: bool | None = None
        """This is known once the agent has been imported."""
        self.turn = 0
        self._between_attempts = self.proxy.calls
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory("", "xplearn-", None, True)))
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            stack.enter_context(self.proxy.serving(listener, network.servers))
            environment = network.environment(self.proxy, listener.getsockname()[1], scratch)
            environment = with_hooks(environment, start.seed, tolerance, scratch) | {IN_A_WORKER: "1"}
            del environment["XPLEARN_NOTES"]  # nothing asks which files an agent reads
            self._printed = stack.enter_context((scratch / "printed").open("ab+", buffering=0))
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._printed}
            self._process = stack.enter_context(started(command.worker, env=environment, bufsize=0, **pipes))
            stack.callback(end_its_children, self._process)
            threading.Thread(target=self._listen, name="xplearn-worker", daemon=True).start()
            self._stack = stack.pop_all()

    def _listen(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as pipe, open(pipe.fileno(), "rb", closefd=False) as lines:
            for line in lines:
                if line.startswith(_MARK):  # whatever starts the agent's Python may print too
                    self.inbox.put(json.loads(line.removeprefix(_MARK)))
        self.inbox.put({"has_died": True, "status": self._process.wait()})

    def receive(self, check: Callable[[], bool]) -> dict[str, Any] | Report | None:
        """Return the next message, or None once `check` returns False. Raise whatever has stopped the proxy."""
        while True:
            message = None
            with suppress(Empty):
                message = self.inbox.get(timeout=_POLL_SECONDS)
            if self.incidents.error:
                raise self.incidents.error
            if isinstance(message, dict) and "has_died" in message:
                self._printed.seek(max(self._printed.seek(0, 2) - _LONGEST_PRINTED, 0))
                message["errors"] = self._printed.read().decode(errors="replace")
            if message is not None or not check():
                return message

    def begin(self, task: dict[str, Any], advice: str, calls: CallHandler) -> None:
        assert self._process.stdin is not None
        self.proxy.calls, self.proxy.tag = calls, f"{self.start.seed} {self.turn}"
        self._printed.truncate(0)
        line = memoryview(json.dumps({"task": task, "advice": advice}).encode() + b"\n")
        with suppress(OSError):  # its death is the next message
            while line:
                line = line[self._process.stdin.write(line) :]

    def end(self) -> None:
        """Wait until the attempt's calls are recorded. Any later ones are no part of it."""
        calls, self.proxy.calls, self.proxy.tag = self.proxy.calls, self._between_attempts, self.start.tag
        self.proxy.run(calls.finish())
        self.turn += 1

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def dismiss(self) -> None:
        """Let the process end by itself."""
        assert self._process.stdin is not None
        with suppress(OSError):
            self._process.stdin.close()

    def close(self, *, at_once: bool = False) -> None:
        if not at_once:
            self.dismiss()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(SECONDS_TO_END)
        self._stack.close()
        self.dismiss()
