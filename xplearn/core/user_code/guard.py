"""A guard keeps the user's code from bypassing the recorder: it may open no connection outside `run.record`.

Python's audit hooks report each connection and program before it starts. A hook cannot be removed and sees
the whole process, so it acts only on code that runs under a `Guard`, and on the threads that such code started.
This catches mistakes. It is no sandbox.
"""

import os
import socket
import ssl
import sys
import threading
from asyncio import CancelledError
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, wraps
from pathlib import Path
from traceback import walk_stack
from types import FrameType
from typing import Any, NoReturn, TypeVar
from weakref import WeakKeyDictionary

from xplearn.core.errors import BadInput, Mismatch, Stopped
from xplearn.core.user_code.failures import CodeFailed
from xplearn.core.user_code.locations import is_local

T = TypeVar("T")

_SOCKET_EVENTS = {"socket.connect", "socket.sendto", "socket.sendmsg", "socket.getaddrinfo"}
_PROGRAM_EVENTS = {"subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn", "os.startfile"}
_EVENTS = _SOCKET_EVENTS | _PROGRAM_EVENTS
# These start programs such as `uname` to learn about the machine, or talk to worker processes of their own.
_LOCAL_MODULES = (
    "ctypes.util",
    "distro.",
    "joblib.externals.loky.backend",
    "matplotlib.",
    "multiprocessing.connection",
    "multiprocessing.forkserver",
    "platform",
    "uuid",
)


class Escape(BaseException):
    """An escape carries a stop through the SDK and agent libraries, which would catch an Exception and try again."""


class Guard:
    """A guard runs code from a user's file, and remembers why that code must stop, even if it catches the error."""

    def __init__(self, path: Path, *, allow_programs: bool = True) -> None:
        self.path = path
        self.allow_programs = allow_programs
        self.cause: Exception | None = None
        self.is_recording = False
        self.process = os.getpid()
        self._thread = threading.get_ident()
        _install_hook()

    def call(self, function: Callable[..., T], *arguments: object, **keywords: object) -> T:
        """Return what the function returns. Raise CodeFailed for an error of its own, or else the cause of a stop."""
        token = _guard.set(self)
        _running.add(self)
        try:
            result = function(*arguments, **keywords)
        except (Exception, SystemExit, CancelledError, Escape, BaseExceptionGroup) as error:
            raise self.cause or explained(error, self.path) from None
        finally:
            _running.discard(self)
            _guard.reset(token)
        if self.cause:
            raise self.cause
        return result

    def stop(self, cause: Exception) -> NoReturn:
        self.cause = self.cause or cause
        if (os.getpid(), threading.get_ident()) == (self.process, self._thread):
            raise Escape
        raise PermissionError(str(self.cause))  # a pool waits for ever for a worker that a BaseException has ended

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Allow connections and programs, because the result of this block goes on the record."""
        self.is_recording = True
        try:
            yield
        finally:
            self.is_recording = False


_guard: ContextVar[Guard | None] = ContextVar("guard", default=None)
_is_unguarded = ContextVar("is_unguarded", default=False)
_running: set[Guard] = set()
_threads: WeakKeyDictionary[threading.Thread, Guard] = WeakKeyDictionary()
_recorded_ports: dict[int, int] = {}
"""Each socket that was connected within `run.record` has its port here, keyed by its file descriptor."""


def explained(error: BaseException, path: Path) -> Exception:
    """Return xplearn's own errors as they are, and any other as a failure of the code in this file."""
    return error if isinstance(error, BadInput | Mismatch | Stopped) else CodeFailed.of(error, path)


@contextmanager
def unguarded() -> Iterator[None]:
    """Let xplearn's own client connect, though the user's code has called it."""
    token = _is_unguarded.set(True)
    try:
        yield
    finally:
        _is_unguarded.reset(token)


def current_guard() -> Guard | None:
    """Return the guard of the user's code that is running in this thread, if any is."""
    return None if _is_unguarded.get() else _guard.get() or _threads.get(threading.current_thread())


def _is_recording(guard: Guard) -> bool:
    if guard is _guard.get() and guard in _running:
        return guard.is_recording
    return any(other.is_recording for other in _running.copy())  # a pool's thread may be working for any of them


@cache
def _install_hook() -> None:
    """Install the audit hook, and mark each thread as it starts, since it does not inherit its parent's context."""
    start = threading.Thread.start

    @wraps(start)
    def start_marked(thread: threading.Thread) -> None:
        if guard := current_guard():
            _threads[thread] = guard
        start(thread)

    threading.Thread.start = start_marked  # type: ignore[method-assign, assignment]
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or (guard := current_guard()) is None:
        return
    if _is_recording(guard):
        if event == "socket.connect" and isinstance(arguments[1], tuple):
            _recorded_ports[arguments[0].fileno()] = arguments[1][1]
            _watch_sending()
    elif event in _PROGRAM_EVENTS:
        if not (guard.allow_programs or _is_local_work(guard) or _is_library_import(guard)):
            problem = "the code starts a program, whose connections cannot be recorded"
            _refuse(guard, f"{problem}; start it inside run.record(name, compute)")
    elif event == "socket.getaddrinfo":  # offline this would fail before any connection is tried
        if arguments[0] and arguments[1]:
            _refuse_connection(guard, arguments[:2])
    elif arguments[1] is not None and not _is_local_work(guard):
        _refuse_connection(guard, arguments[1])


@cache
def _watch_sending() -> None:
    """Refuse to send outside `run.record` on a connection that was opened inside it. No audit event reports that."""

    def watched(send: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(send)
        def checked(connection: socket.socket, *arguments: Any, **keywords: Any) -> Any:
            port = _recorded_ports.get(connection.fileno())
            if port and (guard := current_guard()) and not _is_recording(guard):
                peer = None
                with suppress(OSError):
                    peer = connection.getpeername()
                if isinstance(peer, tuple) and peer[1] == port:  # otherwise the descriptor has been used again
                    _refuse_connection(guard, peer)
            return send(connection, *arguments, **keywords)

        return checked

    for kind, name in ((socket.socket, "send"), (socket.socket, "sendall"), (ssl.SSLSocket, "send")):
        setattr(kind, name, watched(getattr(kind, name)))


def _refuse_connection(guard: Guard, address: Any) -> NoReturn:
    if _is_library_import(guard):  # some libraries look for updates as they load, and carry on if that fails
        raise PermissionError("xplearn allows no connection outside run.record")
    host = address[0] if isinstance(address, tuple) else None
    target = f"{os.fsdecode(host)}:{address[1]}" if isinstance(host, str | bytes) else "a local socket"
    _refuse(
        guard,
        f"the code connects to {target} outside the record; in the experiment's function, call models through"
        " run.client, and do anything else inside run.record(name, compute)",
    )


def _refuse(guard: Guard, problem: str) -> NoReturn:
    cause = CodeFailed.here(problem, guard.path)
    if guard not in _running:  # this thread was started earlier, such as at the top level of the file
        for other in _running.copy():
            other.cause = other.cause or cause
    guard.stop(cause)


def _library_frames(guard: Guard) -> Iterator[FrameType]:
    """Yield the frames between this event and the user's code that led to it."""
    for frame, _ in walk_stack(sys._getframe()):
        filename = frame.f_code.co_filename
        if frame.f_code is Guard.call.__code__ or filename == str(guard.path) or is_local(filename):
            return
        yield frame


def _is_library_import(guard: Guard) -> bool:
    return any(frame.f_code.co_name == "_call_with_frames_removed" for frame in _library_frames(guard))


def _is_local_work(guard: Guard) -> bool:
    """Return whether a library is doing work that stays on this machine, as asyncio's socket pair does on Windows."""
    return any(
        str(frame.f_globals.get("__name__")).startswith(_LOCAL_MODULES) or frame.f_code.co_name.endswith("socketpair")
        for frame in _library_frames(guard)
    )
