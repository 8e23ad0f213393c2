"""A program's call to a model is answered from the record, or else forwarded."""

import asyncio
import secrets
from collections.abc import Callable
from typing import Protocol

from aiohttp import web

from xplearn.core.errors import Mismatch
from xplearn.providers.sending import Call
from xplearn.proxy.incidents import Incidents, for_ever
from xplearn.proxy.recorded_calls import RecordedCall, RecordedCalls, key_of
from xplearn.proxy.relay import Relay, Send, as_response

_MOST_SHUFFLED = 100
_LONGEST_DELAY_MS = 20


class CallHandler(Protocol):
    async def answer(self, request: web.Request, call: Call, tag: str) -> web.StreamResponse: ...

    def note_a_lost_request(self) -> None:
        """See that the program hung up before one of its requests was sent."""

    async def finish(self) -> None:
        """Wait until every call in flight is recorded."""


class Answerer:
    def __init__(
        self,
        recorded_calls: RecordedCalls,
        incidents: Incidents,
        send: Send | None = None,
        on_call: Callable[[int], None] = lambda _: None,
    ) -> None:
        """Without `send`, a call that is not on the record is an error. `on_call` counts the record's answers."""
        self.shuffles = False
        """If true, the first recorded answers come after random delays, which shows what depends on their order."""
        self.relay = Relay(recorded_calls, send, incidents.stop) if send else None
        self._recorded_calls, self._incidents = recorded_calls, incidents
        self._on_call = on_call
        self._served = 0

    def note_a_lost_request(self) -> None:
        if self.relay:
            self.relay.doubt = "the program hung up before one of its requests was sent"

    async def finish(self) -> None:
        if self.relay:
            await self.relay.finish()

    async def answer(
        self, request: web.Request, call: Call, tag: str, on_numbered: Callable[[], None] = lambda: None
    ) -> web.StreamResponse:
        """Return the response. `on_numbered` is called once the call has its number on the record."""
        key = key_of(call.route, tag, call.body)
        if self.relay:
            try:
                await self.relay.wait_for_left_streams(key)
            except asyncio.CancelledError:
                self.note_a_lost_request()
                raise
        if self._incidents.error:
            await for_ever()
        recorded = self._recorded_calls.take(key)
        while recorded and recorded.offset is None and self.relay is None:
            recorded = self._recorded_calls.take(key)
        if recorded and recorded.offset is not None:
            call.number = recorded.call
            on_numbered()
            return await self._from_the_record(recorded)
        if self.relay is None:
            raise Mismatch(self._recorded_calls.explain_miss(call.route, tag, call.body))
        recorded = recorded or RecordedCall(self._recorded_calls.cassette.new_call())
        call.number = recorded.call
        on_numbered()
        response = await self.relay.answer(request, call, tag, key, recorded)
        if response is None:
            await for_ever()
        return response

    async def _from_the_record(self, recorded: RecordedCall) -> web.Response:
        self._served += 1
        self._on_call(self._served)
        if self.shuffles and self._served <= _MOST_SHUFFLED:
            await asyncio.sleep(secrets.randbelow(_LONGEST_DELAY_MS) / 1000)
        return as_response(self._recorded_calls.response(recorded))
