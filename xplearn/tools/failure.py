"""A tool raises these errors, or `xplearn.core.errors.Unavailable` where the cause surely lies outside."""

from xplearn.core.errors import Unavailable

TRIES = 3
"""If a request fails this often while others work, the request itself is to blame, and the model is told."""


class ToolError(Exception):
    """A tool could not do what it was asked. The model reads the message, so it names no path of this machine."""


class MaybeTransient(Unavailable):
    """A request failed while others work, so the cause may be chance or the request itself.

    The request is tried again. If it keeps failing, the model is shown `result`, which by default is the message.
    """

    def __init__(self, message: str, result: str | None = None) -> None:
        super().__init__(message)
        self.result = result or message
