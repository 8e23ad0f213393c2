"""All the units of a run share one rate limit."""

import threading
from time import monotonic

from xplearn.core.errors import Stopped
from xplearn.record.stop_signal import StopSignal

LONGEST_WAIT = 64.0  # past a minute, so that a per-minute window is empty again even if refusals count in it
LONGEST_TOTAL_WAIT = 900.0


class Throttle:
    def __init__(self, stop_signal: StopSignal, requests_per_minute: float | None) -> None:
        self._stop_signal = stop_signal
        self._gap = 60 / requests_per_minute if requests_per_minute else 0.0
        self._lock = threading.Lock()
        self._not_before = 0.0
        self._backed_off_until = 0.0
        self._waited = 0.0  # seconds waited since the last answer

    def wait_for_turn(self) -> None:
        while True:
            with self._lock:
                delay = max(self._not_before, self._backed_off_until) - monotonic()
                if delay <= 0:
                    self._not_before = monotonic() + self._gap
                    return
            self._stop_signal.sleep(delay)

    def back_off(self, advised: float, problem: str) -> float:
        """Hold back every unit, and return for how many seconds.

        Waits double whatever the provider advises: Moonshot advises one second even at 3 requests a minute.
        """
        with self._lock:
            left = max(self._backed_off_until - monotonic(), 0.0)
            # Calls that were in flight together are refused together, and count as one refusal.
            wait = max(advised, left or min(self._waited + 1, LONGEST_WAIT))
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
            self._waited = 0.0
