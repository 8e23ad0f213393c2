"""Whatever the proxy cannot do for a program is noted here, and may stop it."""

import asyncio
from collections.abc import Callable, Sequence
from typing import NoReturn

from xplearn.proxy.telemetry import is_telemetry
from xplearn.record.redaction import scrub_answer

LONGEST_ROUTE = 160
MOST_NOTED = 1000


class Refused(Exception):
    """The proxy cannot record this request."""


class Incidents:
    def __init__(self, secrets: Sequence[str], on_refusal: Callable[[str, str], None] = lambda *_: None) -> None:
        """`on_refusal` gets a route and a reason, and raises if the program must not see that refusal."""
        self._secrets, self._on_refusal = secrets, on_refusal
        self.error: Exception | None = None
        """Once this is set, the program must be stopped. Requests that it makes meanwhile get no response."""
        self.refused: dict[str, str] = {}
        """Each refused route maps to the reason why it cannot be recorded."""
        self.failed: dict[str, str] = {}
        """These routes got no answer for these reasons, and the record has no request for them."""
        self.turned_away = 0
        """So many clients asked for the proxy's service without its password."""

    def stop(self, error: Exception) -> None:
        self.error = self.error or error

    def refuse(self, asked: str, reason: str) -> None:
        if is_telemetry(asked):
            self.note_failure(asked, reason)
        else:
            self._on_refusal(self.route_of(asked), reason)
            self.refused.setdefault(self.route_of(asked), reason)

    def note_failure(self, asked: str, reason: str) -> None:
        if len(self.failed) < MOST_NOTED:
            self.failed.setdefault(self.route_of(asked), reason)

    def route_of(self, asked: str) -> str:
        return scrub_answer(asked.partition("?")[0], self._secrets)[:LONGEST_ROUTE]


async def for_ever() -> NoReturn:
    """Give no response. The program is about to be stopped, and might take an error for a wrong answer."""
    while True:
        await asyncio.Future()
