"""A replay runs with its clock moved.

A recorded program loads this file too. So it needs only the standard library of Python 3.8, and imports little of that.
"""

import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

LATER = ((400 * 24 + 5) * 60 + 7) * 60 + 11  # seconds: another year, month, day, weekday, hour, minute and second


class _InTime:
    """This stands in for a function of `time`. Like that one, it can be pickled, and is no method if a class has it."""

    def __init__(self, name: str, function: "Callable[..., Any]") -> None:
        self.__name__ = self.__qualname__ = name
        self.__module__, self._function = "time", function

    def __call__(self, *arguments: object) -> "Any":
        return self._function(*arguments)

    def __reduce__(self) -> str:
        return self.__name__


def set_clock_ahead() -> None:
    """Make the date and the time differ now, as they will when someone replays the run."""
    move_time(LATER)
    make_datetime_follow()


def move_time(seconds: float) -> None:
    """Move the clock of `time`, which runs on. The clocks that measure timeouts and sleeps stay as they are."""
    real, nanoseconds = dict(vars(time)), round(seconds * 10**9)

    def now() -> float:
        return float(real["time"]() + seconds)

    def of_now(name: str) -> "Callable[..., Any]":
        return lambda at=None: real[name](now() if at is None else at)

    def of_any_clock(name: str, shift: float) -> "Callable[..., Any]":
        return lambda clock: real[name](clock) + (shift if clock == real["CLOCK_REALTIME"] else 0)

    moved: dict[str, Callable[..., Any]] = {
        "time": now,
        "time_ns": lambda: real["time_ns"]() + nanoseconds,
        "strftime": lambda form, moment=None: real["strftime"](form, moment or real["localtime"](now())),
        "asctime": lambda moment=None: real["asctime"](moment or real["localtime"](now())),
        "clock_gettime": of_any_clock("clock_gettime", seconds),
        "clock_gettime_ns": of_any_clock("clock_gettime_ns", nanoseconds),
        **{name: of_now(name) for name in ("localtime", "gmtime", "ctime")},
    }
    vars(time).update({name: _InTime(name, function) for name, function in moved.items() if name in real})


def make_datetime_follow() -> None:
    """`datetime` reads the clock in C. A subclass in its place would break libraries that check for the class."""
    import ctypes
    import gc
    from datetime import date, datetime, timezone

    def now(cls: "type[datetime]", tz: "Any" = None) -> datetime:
        return cls.fromtimestamp(time.time(), tz)

    def utcnow(cls: "type[datetime]") -> datetime:
        return cls.fromtimestamp(time.time(), timezone.utc).replace(tzinfo=None)  # noqa: UP017

    def today(cls: "type[date]") -> date:
        return cls.fromtimestamp(time.time())

    methods: list[tuple[type, Callable[..., Any]]] = [(datetime, now), (datetime, utcnow), (date, today)]
    for changed, method in methods:
        gc.get_referents(vars(changed))[0][method.__name__] = classmethod(method)
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(changed))
