"""A request that is no call to a model is answered from the record, or else fetched and recorded.

A server that has answered in this run is one that the program relies on. Its failure is the world's, so the request
is sent again, and then the run stops. A server that never answers may be a tool, but is more often that of a check
for updates. The program gets that failure, and the evidence lists it.
"""

import asyncio
import re
import shlex
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import unquote

from xplearn.core.errors import Stopped
from xplearn.proxy.asked import Asked
from xplearn.proxy.fetching import TOO_MUCH, Fetched, Fetcher
from xplearn.proxy.incidents import Incidents, Refused
from xplearn.proxy.recorded_web import RecordedWeb, WebExchange, WebRequest, as_recorded
from xplearn.proxy.telemetry import is_telemetry
from xplearn.record.recorder import WAITS_WHILE_UNAVAILABLE, NoResponse
from xplearn.record.redaction import REDACTED, scrub_answer, scrub_error
from xplearn.record.web_secrets import Secrets, with_the_tokens_of

DENIED = (401, 402, 403)
_WORLDS_FAILURES = (408, 429, 500, 502, 503, 504, *range(520, 530))
_NOTHING_WAS_DONE = (408, 429, 503, 529)
_SAFE_TO_REPEAT = ("GET", "HEAD", "OPTIONS", "PUT", "DELETE")
_FIRST_WAITS = (0.5,)
_LONGEST_GRANT = 16_384
"""A longer reply is data, in which a field may be called `token` or `password`."""
_PARAMETER = re.compile(r"(?<=[?&])([^=&]+)=([^&]+)")
_SLICE = 0.25  # seconds


class Web:
    """This answers from the record alone, as a replay does."""

    def __init__(
        self, recorded: RecordedWeb, secrets: Secrets, incidents: Incidents, may_fail: Callable[[str], bool]
    ) -> None:
        """`may_fail` returns whether the author has said that no result depends on a route."""
        self._recorded, self._secrets, self._incidents, self._may_fail = recorded, secrets, incidents, may_fail

    async def answer(self, asked: Asked) -> Fetched | None:
        """Return the response, or None if the program's connection is to be closed."""
        request = as_recorded(asked, self._secrets)
        while entry := self._recorded.take(request):
            if self._still_holds(exchange := entry.exchange):
                served = await self._from_the_record(asked, request, exchange)
                if served is None and exchange.grants_a_token:
                    continue
                self._recorded.note_any_difference(entry, request)
                self._note(request, exchange)
                return served
        return await self._beyond_the_record(asked, request)

    async def _from_the_record(self, asked: Asked, request: WebRequest, exchange: WebExchange) -> Fetched | None:
        if exchange.status is None:
            return None
        headers = [(name, value) for name, values in exchange.headers.items() for value in values]
        return Fetched(exchange.status, headers, self._recorded.content(exchange.body))

    def _is_relied_on(self, request: WebRequest) -> bool:
        if is_telemetry(request.route) or self._may_fail(request.route):
            return False
        return request.endpoint in self._recorded.answering

    def _still_holds(self, exchange: WebExchange) -> bool:
        return not (exchange.is_abandoned or (exchange.failure and self._is_relied_on(exchange.request)))

    def _note(self, request: WebRequest, exchange: WebExchange) -> None:
        """Let a subclass see each exchange that the program gets."""

    async def _beyond_the_record(self, asked: Asked, request: WebRequest) -> Fetched | None:
        self._incidents.note_failure(request.route, "it is not on the record")
        return None

    async def close(self) -> None:
        pass


class LiveWeb(Web):
    how_to_allow_a_failure = "record a new run with --allow-refused"
    must_keep_all = True
    """If this is false, what the record has no room for goes through unrecorded."""

    def __init__(
        self,
        recorded: RecordedWeb,
        secrets: Secrets,
        incidents: Incidents,
        may_fail: Callable[[str], bool],
        fetcher: Fetcher,
        sleep: Callable[[float], None],
    ) -> None:
        super().__init__(recorded, secrets, incidents, may_fail)
        self._fetcher, self._sleep = fetcher, sleep
        self.requests: Counter[str] = Counter()
        """The requests of this start are counted by their endpoints."""
        self.posts: Counter[str] = Counter()
        """The answered POSTs are counted by their routes."""
        self.unanswered: dict[str, WebExchange] = {}
        """The program went on after these failed or were denied, and no equal request was answered later."""
        self._parameters: dict[tuple[str, str], str] = {}
        """The program last sent this to an endpoint, under a name that the record has a mark for."""

    async def answer(self, asked: Asked) -> Fetched | None:
        return await super().answer(self._with_its_own_keys(asked))

    def _with_its_own_keys(self, asked: Asked) -> Asked:
        """A recorded reply may link to its next page, with a mark where it echoed the key that this endpoint got."""

        def restored(parameter: re.Match[str]) -> str:
            place = asked.target.endpoint, parameter[1]
            if unquote(parameter[2]) == REDACTED:
                return self._parameters.get(place, parameter[0])
            if REDACTED in self._secrets.scrub_url(f"?{parameter[0]}"):
                self._parameters[place] = parameter[0]
            return parameter[0]

        return replace(asked, target=asked.target._replace(path=_PARAMETER.sub(restored, asked.target.path)))

    async def _from_the_record(self, asked: Asked, request: WebRequest, exchange: WebExchange) -> Fetched | None:
        """The record lacks any token, so that is asked for again. All else stays, since later calls may quote it."""
        recorded = await super()._from_the_record(asked, request, exchange)
        if not (recorded and exchange.grants_a_token):
            return recorded
        failures: list[str] = []
        fresh = await self._fetch_with_retries(_without_lost_cookies(asked), request, failures)
        if failures:
            raise Stopped(self._about_a_failure(request, failures[-1]))
        if fresh is None or fresh.status != recorded.status:
            return None
        text = fresh.content.decode("latin-1")
        self._secrets.learn_from_a_reply(text)
        self._secrets.kept_headers(fresh.headers)  # this learns their secrets
        content = with_the_tokens_of(text, recorded.content.decode("latin-1"))
        return None if content is None else fresh._replace(content=content.encode("latin-1"))

    def _note(self, request: WebRequest, exchange: WebExchange) -> None:
        self.requests[request.endpoint] += 1
        if exchange.failure or exchange.status in DENIED:
            self.unanswered[self._recorded.key_of(request)] = exchange
            return
        if self.unanswered:
            self.unanswered.pop(self._recorded.key_of(request), None)
        if request.method == "POST":
            self.posts[request.route] += 1

    async def _beyond_the_record(self, asked: Asked, request: WebRequest) -> Fetched | None:
        has_room = self._has_room_for(request.body.encode())
        failures: list[str] = []
        try:
            fetched = await self._fetch_with_retries(_without_lost_cookies(asked), request, failures)
        except asyncio.CancelledError:
            failure = failures[-1] if failures else "the program did not wait for the reply"
            self._add(WebExchange(request=request, failure=failure, is_abandoned=not failures))
            raise
        if failures and self._is_relied_on(request):
            raise Stopped(self._about_a_failure(request, failures[-1]))
        if fetched is None:
            self._add(WebExchange(request=request, failure=failures[-1]))
            return None
        if fetched.status in DENIED:
            if any(REDACTED in unquote(text) for text in (asked.target.path, *asked.headers.values())):
                raise Refused("it needs a cookie or a token from before the resume, which the record does not keep")
            text = scrub_error(fetched.content.decode("latin-1"), self._secrets.known)  # it may show a masked key
            fetched = fetched._replace(content=text.encode("latin-1"))
        if has_room and self._has_room_for(fetched.content):
            self._add(await asyncio.to_thread(self._as_exchange, asked, request, fetched, "".join(failures[-1:])))
        return fetched

    def _has_room_for(self, content: bytes) -> bool:
        has_room = self._recorded.has_room_for(content)
        if self.must_keep_all and not has_room:
            raise Refused(TOO_MUCH)
        return has_room

    async def _fetch_with_retries(self, asked: Asked, request: WebRequest, failures: list[str]) -> Fetched | None:
        """Return the last response, if there was one. `failures` is left empty if that is an answer."""
        while True:
            fetched: Fetched | None
            try:
                fetched = await self._fetcher.fetch(asked)
            except NoResponse as error:
                fetched, was_not_done = None, not error.sent
                failures.append(scrub_error(str(error), self._secrets.known)[:200])
            else:
                if fetched.status not in _WORLDS_FAILURES:
                    failures.clear()
                    return fetched
                was_not_done = fetched.status in _NOTHING_WAS_DONE
                failures.append(f"HTTP {fetched.status}")
            waits: tuple[float, ...] = ()
            if self._is_relied_on(request):
                waits = WAITS_WHILE_UNAVAILABLE
            elif fetched and not is_telemetry(request.route):
                waits = _FIRST_WAITS
            if len(failures) > len(waits) or not (was_not_done or asked.method in _SAFE_TO_REPEAT):
                return fetched
            for _ in range(round(waits[len(failures) - 1] / _SLICE)):  # a thread cannot be cancelled
                await asyncio.to_thread(self._sleep, _SLICE)

    def _as_exchange(self, asked: Asked, request: WebRequest, fetched: Fetched, failure: str) -> WebExchange:
        text = fetched.content.decode("latin-1")  # this gives back any bytes as they were
        sent = "\n".join([asked.target.path, *asked.headers.values(), asked.content[:_LONGEST_GRANT].decode("latin-1")])
        grants = len(text) <= _LONGEST_GRANT and self._secrets.learn_from_a_reply(text, sent)
        headers = self._secrets.kept_headers(fetched.headers)
        headers |= {name: [value] for name, value in fetched.headers if name == "content-length"}
        content = scrub_answer(text, self._secrets.known).encode("latin-1")
        return WebExchange(
            request=request,
            status=fetched.status,
            headers=headers,
            body=self._recorded.keep(content),
            failure=failure,
            grants_a_token=grants or any(REDACTED in url for url in headers.get("location", ())),
        )

    def _add(self, exchange: WebExchange) -> None:
        self._recorded.add(exchange)
        self._note(exchange.request, exchange)

    def check_answered(self) -> None:
        """Raise Stopped if the program got a failure from a server before it was known to rely on that one."""
        for exchange in self.unanswered.values():
            if exchange.failure and not exchange.is_abandoned and self._is_relied_on(exchange.request):
                raise Stopped(self._about_a_failure(exchange.request, exchange.failure))

    def _about_a_failure(self, request: WebRequest, failure: str) -> str:
        return (
            f"the program's {request.route} failed ({failure}), at a server that has answered others. That must not"
            " enter a score, so resume once it answers. If no result depends on that request,"
            f" {self.how_to_allow_a_failure} {shlex.quote(request.route)}"
        )

    async def close(self) -> None:
        await self._fetcher.close()


def _without_lost_cookies(asked: Asked) -> Asked:
    """A resumed program has a mark in place of each cookie that the record gave it."""
    cookies = asked.headers.get("cookie", "")
    if REDACTED not in unquote(cookies):
        return asked
    kept = "; ".join(cookie.strip() for cookie in cookies.split(";") if REDACTED not in unquote(cookie))
    others = {name: value for name, value in asked.headers.items() if name != "cookie"}
    return replace(asked, headers=others | ({"cookie": kept} if kept else {}))
