"""This script becomes the program, after it has told Linux to hold each connect() until the watcher lets it go."""

import ctypes
import os
import signal
import socket
import struct
import sys

# Each machine has its own AUDIT_ARCH, and its own numbers for seccomp() and connect().
_MACHINES = {"x86_64": (0xC000003E, 317, 42), "aarch64": (0xC00000B7, 277, 203)}
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_NOTIFY, _ALLOW = 0x7FC00000, 0x7FFF0000
_NO_NEW_PRIVILEGES, _SET_FILTER = 38, 1
_STAY_FAST, _NEW_LISTENER, _UNINTERRUPTED = 4, 8, 32


def _install_the_filter() -> int:
    """Return the descriptor on which the calls are announced, or raise OSError."""
    if (machine := os.uname().machine) not in _MACHINES:
        raise OSError(0, f"it is not supported on {machine}")
    architecture, seccomp, connect = _MACHINES[machine]
    steps = [
        (_LOAD, 0, 0, 4),
        (_JUMP_IF_EQUAL, 0, 3, architecture),
        (_LOAD, 0, 0, 0),
        (_JUMP_IF_EQUAL, 0, 1, connect),
        (_RETURN, 0, 0, _NOTIFY),
        (_RETURN, 0, 0, _ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    libc = ctypes.CDLL(None, use_errno=True)
    libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    for flags in (_UNINTERRUPTED, 0):  # Linux knows the first from 5.19 on
        numbers = map(ctypes.c_long, (seccomp, _SET_FILTER, flags | _STAY_FAST | _NEW_LISTENER))
        if (descriptor := int(libc.syscall(*numbers, program))) >= 0:
            return descriptor
    raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


if __name__ == "__main__":
    with socket.socket(socket.AF_UNIX) as channel:
        channel.connect(f"\0{sys.argv[1]}")
        try:
            announced = _install_the_filter()
        except OSError as error:
            channel.send(str(error.strerror).encode())
        else:
            socket.send_fds(channel, [b"."], [announced])
            os.close(announced)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(sys.argv[2], sys.argv[2:])
    except OSError as error:
        sys.stderr.write(f"xplearn: the command {sys.argv[2]} cannot be started: {error.strerror}\n")
        sys.exit(126)
