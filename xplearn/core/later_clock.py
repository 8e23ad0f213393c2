"""A replay runs with its clock set ahead. A recorded program loads this file too, so it imports nothing of xplearn."""

from __future__ import annotations

import ctypes
import gc
import time
from collections.abc import Callable
from datetime import date, datetime, timezone
from functools import partial
from typing import Any

LATER = ((400 * 24 + 5) * 60 + 7) * 60 + 11  # seconds: another year, month, day, weekday, hour, minute and second


def set_clock_ahead() -> None:
    """Make the date and the time differ now, as they will when someone replays the run."""
    real_ns, real_strftime = time.time_ns, time.strftime

    def of_now(convert: Callable[[float], Any], seconds: float | None = None) -> Any:
        return convert(time.time() if seconds is None else seconds)

    vars(time).update(
        {name: partial(of_now, getattr(time, name)) for name in ("localtime", "gmtime", "ctime")},
        time_ns=lambda: real_ns() + LATER * 10**9,
        time=lambda: real_ns() / 10**9 + LATER,
        strftime=lambda form, moment=None: real_strftime(form, moment or time.localtime()),
    )
    # `datetime` reads the clock in C. A subclass in its place would break libraries that check for the class itself.
    (methods,) = gc.get_referents(vars(datetime))
    methods["now"] = classmethod(lambda cls, tz=None: cls.fromtimestamp(time.time(), tz))
    methods["utcnow"] = classmethod(lambda cls: cls.now(timezone.utc).replace(tzinfo=None))  # noqa: UP017
    gc.get_referents(vars(date))[0]["today"] = classmethod(lambda cls: cls.fromtimestamp(time.time()))
    for changed in (date, datetime):
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(changed))
