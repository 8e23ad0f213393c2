"""All the units of a run share one rate limit."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from xplearn.core.errors import Stopped
from xplearn.providers.backpressure import ConcurrencyLimit, Pace
from xplearn.record.stop_signal import StopSignal

SHORTEST_WAIT = 1.0
LONGEST_WAIT = 64.0  # past a minute, so that a per-minute window is empty again even if refusals count in it
LONGEST_TOTAL_WAIT = 900.0


class Throttle:
    def __init__(self, stop_signal: StopSignal, requests_per_minute: float | None) -> None:
        self._stop_signal = stop_signal
        self._gap = 60 / requests_per_minute if requests_per_minute else 0.0
        self._lock = threading.Condition()
        self._queue = threading.Lock()  # the next to send holds it, so that a unit just answered cannot jump ahead
        self._limit = ConcurrencyLimit()
        self._pace = Pace()
        self._not_before = 0.0
        self._backed_off_until = 0.0
        self._waited = 0.0  # seconds waited since the last answer

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Wait until a call may be sent. It counts as in flight within this block."""
        with self._queue:
            while delay := self._enter_or_delay():
                self._stop_signal.sleep(delay)
        try:
            yield
        finally:
            with self._lock:
                self._limit.in_flight -= 1
                self._lock.notify()

    def _enter_or_delay(self) -> float:
        """Wait for room among the calls in flight. Then take it and return 0, or return the seconds left to wait."""
        with self._lock:
            self._lock.wait_for(lambda: self._limit.has_room)
            delay = max(self._not_before, self._backed_off_until) - monotonic()
            if delay > 0:
                return delay
            self._not_before = monotonic() + max(self._gap, self._pace.gap)
            self._limit.in_flight += 1
            return 0.0

    def wait_for_turn(self) -> None:
        """Wait as `turn` does, for a caller that makes one call at a time."""
        with self.turn():
            pass

    def rate_limited(self) -> None:
        """Halve the calls allowed in flight. Call this within the turn of the call that was refused."""
        with self._lock:
            self._limit.refused()
            if self._limit.in_flight == 1:
                self._pace.refused_alone()
            # No other call may slip in between the end of this turn and `back_off`.
            self._not_before = max(self._not_before, monotonic() + SHORTEST_WAIT)

    def back_off(self, advised: float, problem: str) -> float:
        """Hold back every unit, and return for how many seconds.

        Waits double whatever the provider advises: Moonshot advises one second even at 3 requests a minute.
        """
        with self._lock:
            left = max(self._backed_off_until - monotonic(), 0.0)
            # Calls that were in flight together are refused together, and count as one refusal.
            wait = max(advised, left or min(self._waited + SHORTEST_WAIT, LONGEST_WAIT))
            self._waited += wait - left
            if self._waited > LONGEST_TOTAL_WAIT:
                raise Stopped(
                    f"the provider is not ready to answer within {LONGEST_TOTAL_WAIT / 60:.0f} minutes: {problem}"
                )
            self._backed_off_until = monotonic() + wait
            return wait

    def pause(self, seconds: float) -> None:
        """Hold back only the calling unit."""
        self._stop_signal.sleep(seconds)

    def answered(self) -> None:
        with self._lock:
            self._pace.answered(self._waited)
            self._waited = 0.0
            self._limit.answered()
            self._lock.notify()
