"""These errors end a command early. Each message is written for the user."""


class BadInput(ValueError):
    """A file, flag or variable cannot be used. The exit code is 2."""


class NotReplayable(BadInput):
    """The run opens, but this version, or the code at hand, cannot execute it again."""


class OtherRelease(NotReplayable):
    """The run opens, but only the release that recorded it can execute it."""


class Mismatch(Exception):
    """A record or its evidence is not what it should be. The exit code is 1."""


class Stopped(Exception):
    """The work cannot go on now, and what was recorded stays valid. The exit code is 3."""


class Unavailable(Stopped):
    """Something outside, such as a search engine, fails for now. The recorder waits and tries again before it stops."""


class NotChecked(Exception):
    """An audit's check raises this, with the reason, if it cannot be made."""
