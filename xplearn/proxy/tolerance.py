"""A program that is run again may differ from its record only in what comes from the time and place of the run."""

from collections.abc import Sequence

from xplearn.core.data import Data


class Surroundings(Data):
    """A program was started at this time and in these places."""

    at: float
    """The real time is given in seconds since 1970."""
    utc_offset: int
    """Local time was so many seconds ahead of UTC."""
    folder: str
    home: str
    temporary: str


class Tolerance:
    def __init__(self, recorded: Sequence[Surroundings], recorded_until: float, now: Surroundings) -> None:
        """`recorded` has each earlier start of the run. It is empty at the first, and for a run of release 0.2.0."""
        self.recorded, self.recorded_until, self.now = recorded, recorded_until, now
        self.differences: list[str] = []
        """A sentence shows each difference that was allowed."""

    def masked(self, text: str) -> str:
        """Return the text with a mark in place of each part that may differ."""
        for place in (*self.recorded, self.now):
            for name in ("temporary", "folder", "home"):
                text = text.replace(getattr(place, name), f"<{name}>")
        return text

    def allow(self, what: str, recorded: str, now: str) -> None:
        """Note that `what`, such as "call 3", was answered though its text differs in parts that are masked."""
        self.differences.append(f"{what} differs")
