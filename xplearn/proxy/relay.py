"""The relay gives a program the replies to its forwarded calls, and notes each one that does not arrive whole."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from time import monotonic

from aiohttp import web

from xplearn.providers.exchange import Exchange
from xplearn.providers.sending import Call
from xplearn.proxy.recorded_calls import RecordedCall, RecordedCalls
from xplearn.record.cassette import Headers, HttpResponse

MOST_IN_FLIGHT = 1024
NO_RETRY = {"x-should-retry": "false"}
_PASSED_ON = ("content-type", "request-id")
STALL_SECONDS = 0.25
"""A program that hangs up after this much silence has timed out. One that has read enough hangs up at once."""

Send = Callable[[Call, str, int], Exchange]
"""Such a function sends and records a call, given its tag and the number of its tries that have failed before."""
Events = asyncio.Queue[bytes | Exchange | None]
"""The parts of a stream, if any, and then the recorded try. None takes its place if the run must stop."""


class Relay:
    def __init__(self, recorded_calls: RecordedCalls, send: Send, on_error: Callable[[Exception], None]) -> None:
        self.undelivered: dict[int, str] = {}
        """Each call that the program made, but whose answer it has not had, maps to the reason."""
        self.doubt: str | None = None
        """What suggests that a failure has entered the results all the same. Only a replay can tell."""
        self._recorded_calls = recorded_calls
        self._send = send
        self._on_error = on_error
        self._in_flight: dict[int, Events] = {}
        self._stream_headers: dict[int, Headers] = {}
        self._left_streams: defaultdict[bytes, list[asyncio.Task[None]]] = defaultdict(list)
        self._sending: set[asyncio.Future[None]] = set()
        self._senders = ThreadPoolExecutor(MOST_IN_FLIGHT, "xplearn-sender")

    async def wait_for_left_streams(self, key: bytes) -> None:
        """Wait for any stream of this request that the program has left. Its end shows whether this is a retry."""
        if unsettled := [task for task in self._left_streams.get(key, ()) if not task.done()]:
            await asyncio.wait(unsettled)

    async def finish(self) -> None:
        """Wait until every call in flight is recorded."""
        await asyncio.gather(*self._sending)
        self._senders.shutdown(wait=False)
        await asyncio.gather(*(task for tasks in self._left_streams.values() for task in tasks))

    async def answer(
        self, request: web.Request, call: Call, tag: str, key: bytes, recorded: RecordedCall
    ) -> web.StreamResponse | None:
        """Give the program a stream as it arrives, or else the whole response. Return None if the run must stop."""
        failure = self.undelivered.pop(recorded.call, None)
        if failure and request.headers.get("x-stainless-retry-count", "0") == "0":  # the SDKs mark their own retries
            self.doubt = f"call {recorded.call}: {failure}, and the next equal request was taken for a retry"
        if recorded.call not in self._in_flight:
            self._forward(call, tag, recorded)
        try:
            first = await self._in_flight[recorded.call].get()
        except asyncio.CancelledError:  # if its SDK timed out, it will ask again, and then gets this very reply
            self._keep(key, recorded, "the program did not wait for the reply")
            raise
        events = self._in_flight.pop(recorded.call)
        headers = self._stream_headers.pop(recorded.call, {})
        if isinstance(first, bytes):
            return await self._stream(request, key, recorded, headers, first, events)
        return as_response(first.for_an_sdk()) if first else None

    def _forward(self, call: Call, tag: str, recorded: RecordedCall) -> None:
        """Send the call in a thread, which records its outcome whether or not the program waits for it."""
        loop, events = asyncio.get_running_loop(), Events()
        self._in_flight[recorded.call] = events

        def pass_on(event: bytes | Exchange | None) -> None:
            loop.call_soon_threadsafe(events.put_nowait, event)

        def note_headers(headers: Headers) -> None:
            self._stream_headers[recorded.call] = headers

        def send() -> None:
            try:
                pass_on(self._send(call, tag, recorded.failures))
            except Exception as error:
                self._on_error(error)
                pass_on(None)

        # A stream that broke once is held back until it is whole, so that the retries of any other call apply to it.
        call.on_chunk = None if recorded.failures else pass_on
        call.on_headers = note_headers
        self._sending.add(sending := loop.run_in_executor(self._senders, send))
        sending.add_done_callback(self._sending.discard)

    async def _stream(
        self, request: web.Request, key: bytes, recorded: RecordedCall, headers: Headers, first: bytes, events: Events
    ) -> web.StreamResponse | None:
        stream = web.StreamResponse(headers=_for_the_program(headers))
        event: bytes | Exchange | None = first
        waiting_since, ending = None, b""
        try:
            await stream.prepare(request)
            while isinstance(event, bytes):
                await stream.write(event)
                waiting_since, ending = monotonic(), ending[-20:] + event
                event = await events.get()
                waiting_since = None
        except (asyncio.CancelledError, ConnectionError):
            silence = None if waiting_since is None else monotonic() - waiting_since
            settling = self._settle(key, recorded, events, ending, silence)
            self._left_streams[key].append(asyncio.create_task(settling))
            raise
        if event is None:
            return None
        if _has_failed(event):
            self._keep_failed(key, recorded, event)
            if request.transport:  # an SDK takes a stream that ends cleanly for a whole reply
                request.transport.close()
        return stream

    async def _settle(
        self, key: bytes, recorded: RecordedCall, events: Events, ending: bytes, silence: float | None
    ) -> None:
        """Follow a stream that the program has left to its end, and note what the program has missed.

        `ending` is the last that it was sent. `silence` is how long it had nothing more, or None if more was waiting.
        """
        missed_a_part = silence is None
        while isinstance(outcome := await events.get(), bytes):
            missed_a_part = True
        if outcome is None:
            return
        if _has_failed(outcome):
            self._keep_failed(key, recorded, outcome)
        elif ending.rstrip().endswith(b"[DONE]"):  # the SDKs hang up here, and do not wait for the body to end
            return
        elif silence and silence > STALL_SECONDS:
            self._in_flight[recorded.call] = whole = Events()
            whole.put_nowait(outcome)
            self._keep(key, recorded, "the stream stalled until the program hung up")
        elif missed_a_part:
            self.doubt = f"call {recorded.call}: the program hung up before the end of the stream"

    def _keep_failed(self, key: bytes, recorded: RecordedCall, failed: Exchange) -> None:
        recorded.failures += 1
        self._keep(key, recorded, failed.problem)

    def _keep(self, key: bytes, recorded: RecordedCall, reason: str) -> None:
        self._recorded_calls.put_back(key, recorded)
        self.undelivered[recorded.call] = reason


def _has_failed(exchange: Exchange) -> bool:
    """Return whether the try gave neither a reply nor an error that counts as the agent's."""
    return not (exchange.reply or exchange.gave_up)


def _for_the_program(recorded: Headers) -> dict[str, str]:
    """Return the headers that a program gets, which are the same live and in a replay."""
    kept = {name: "".join(values[:1]) for name, values in recorded.items() if name.endswith(_PASSED_ON)}
    return {"content-type": "application/json"} | kept | NO_RETRY


def as_response(recorded: HttpResponse) -> web.Response:
    headers = _for_the_program(recorded.headers)
    return web.Response(status=recorded.status.code, headers=headers, body=recorded.body.string.encode())
