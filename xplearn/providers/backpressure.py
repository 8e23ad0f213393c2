"""A provider's rate limits show how many calls it takes at once, and how many in a minute."""

import math

SHORTEST_HOLD = 4
LONGEST_HOLD = 256
SPEED_UP = 0.999
FIRST_GAP = 0.25
FEWEST_SHARES = 10


class ConcurrencyLimit:
    """A rate limit halves the calls allowed in flight, and each answer allows one more.

    Growth holds for some answers just below the number that was refused. The hold doubles each time that about the
    same number is refused again, so a fixed limit is seldom tried, and a limit that has passed is soon forgotten.
    """

    def __init__(self) -> None:
        self.in_flight = 0
        self._allowed = math.inf
        self._ceiling = 0  # this many other calls were in flight at the last refusal
        self._hold = SHORTEST_HOLD
        self._answers = 0  # since the last refusal

    @property
    def has_room(self) -> bool:
        return self.in_flight < self._allowed

    def refused(self) -> None:
        """Note a rate limit, while the refused call still counts as in flight."""
        if self._answers:  # calls that are refused together set the hold once
            is_the_same_limit = self._answers >= self._hold and self.in_flight <= 2 * (self._ceiling + 1)
            self._hold = min(2 * self._hold, LONGEST_HOLD) if is_the_same_limit else SHORTEST_HOLD
        self._allowed = min(self._allowed, math.ceil(self.in_flight / 2))
        self._ceiling = self.in_flight - 1
        self._answers = 0

    def answered(self) -> None:
        self._answers += 1
        if self._allowed != self._ceiling or self._answers >= self._hold:
            self._allowed += 1


class Pace:
    """Where fewer calls at once do not help, the time lost to refusals is spread over the gaps between later calls."""

    def __init__(self) -> None:
        self.gap = 0.0
        self._is_refusing = False
        self._has_refused_before = False
        self._answers = 0  # since time was last lost

    def refused_alone(self) -> None:
        """Note a rate limit that met the only call in flight."""
        self._is_refusing = True

    def answered(self, seconds_lost: float) -> None:
        self._answers += 1
        self.gap *= SPEED_UP**self._answers  # slowly at first, so that a limit that lasts is seldom met
        if self._is_refusing:
            share = seconds_lost / max(self._answers, FEWEST_SHARES)
            if self._has_refused_before:
                self.gap += min(share, self.gap + FIRST_GAP)  # a long overload must not set the pace
            self._has_refused_before, self._answers = True, 0
        self._is_refusing = False
