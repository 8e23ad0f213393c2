"""The transport sends HTTP requests to providers. No other code in this package touches the network."""

import ipaddress
import re
import ssl
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import httpx2

from xplearn.core.data import field_of, objects, parse
from xplearn.core.errors import BadInput
from xplearn.core.files import MB
from xplearn.core.version import __version__
from xplearn.providers.access import Access
from xplearn.providers.api_errors import ApiError
from xplearn.providers.deadline import Deadline
from xplearn.providers.exchange import demand_of, form_of, unstreamed
from xplearn.providers.formats import CHAT, MESSAGES
from xplearn.providers.formats.base import WireFormat
from xplearn.providers.formats.streams import EVENT_STREAM
from xplearn.providers.table import ANTHROPIC, COMPATIBLE, host_of, provider_at
from xplearn.record.cassette import Body, Headers, HttpRequest, HttpResponse, Status
from xplearn.record.recorder import NoResponse
from xplearn.record.redaction import kept_headers, scrub_answer, scrub_error

REPLY_LIMIT = 8 * MB
LONG_REPLY_LIMIT = 40 * MB
"""The longer limit holds for streams, and for formats such as embeddings that take many bytes for each token."""
KEEP_ALIVE_SECONDS = 1.5  # less than any common server keeps an idle connection
CONNECT_TIMEOUT = 10.0
_KEY_HEADER = re.compile("auth|key|token|secret|cookie", re.IGNORECASE)
TRANSPORT: httpx2.BaseTransport | None = None  # the network, unless a test stands in for it


def keys_in(headers: Mapping[str, str]) -> list[str]:
    """Return what may be keys among a user's own headers. One may follow a word such as Bearer."""
    return [value.split()[-1] for name, value in headers.items() if value.strip() and _KEY_HEADER.search(name)]


class _Clients:
    """Each request in flight has a client to itself, since a shared one looks at every connection for each request."""

    def __init__(self, base_url: str, timeout: float, keep_alive: bool, trust: ssl.SSLContext | None) -> None:
        # A proxy could read plain HTTP, key and all, and cannot reach this machine's own servers.
        trust_env = base_url.lower().startswith("https:") and not is_loopback(base_url)
        try:
            self._new = partial(
                httpx2.Client,
                headers={"user-agent": f"xplearn/{__version__}"},
                timeout=httpx2.Timeout(timeout, connect=CONNECT_TIMEOUT),
                follow_redirects=False,
                verify=trust or httpx2.create_ssl_context(trust_env=trust_env),
                trust_env=trust_env,
                # A kept connection that the server has closed meanwhile would look like a lost call.
                limits=httpx2.Limits(max_keepalive_connections=int(keep_alive), keepalive_expiry=KEEP_ALIVE_SECONDS),
                transport=TRANSPORT,
            )
            self._idle = [self._new()]
        except (ImportError, ValueError, OSError, httpx2.InvalidURL) as error:
            raise BadInput(f"cannot use the proxy or certificate variables: {error}") from None

    @contextmanager
    def borrow(self) -> Iterator[httpx2.Client]:
        """Lend the client that was used last, whose connection is the likeliest to be open."""
        try:
            client = self._idle.pop()
        except IndexError:
            client = self._new()
        try:
            yield client
        finally:
            self._idle.append(client)

    def close(self) -> None:
        for client in self._idle.copy():
            client.close()


class Transport:
    def __init__(
        self, access: Access, timeout: float, *, keep_alive: bool = False, trust: ssl.SSLContext | None = None
    ) -> None:
        """With `keep_alive`, calls that follow each other closely share a connection, as an SDK's own calls do."""
        self.base_url = base_url = access.base_url
        self._timeout = timeout
        self._secrets = access.secrets
        self.key_variable = access.key_variable
        self._key = access.key
        self._clients = _Clients(base_url, timeout, keep_alive, trust)

    def send(
        self,
        request: HttpRequest,
        upload: bytes | None = None,
        headers: Mapping[str, str] = {},
        on_chunk: Callable[[bytes], None] | None = None,
        on_headers: Callable[[Headers], None] | None = None,
    ) -> HttpResponse:
        """Return the response with its secrets removed, or raise NoResponse.

        `upload` goes in place of a file's description in the body, or else of the whole body. `headers` go in place of
        the recorded ones. `on_chunk` gets the parts of a stream of events as they arrive, after `on_headers` has got
        the headers that are recorded.
        """
        host, deadline = host_of(request.uri), Deadline(self._timeout)
        secrets, demand = [*self._secrets, *keys_in(headers)], demand_of(request)
        try:
            with deadline:
                response, content = self._fetch(request, upload, headers, deadline, on_chunk, on_headers)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, httpx2.InvalidURL) as error:
            reason = scrub_error(str(error), secrets)
            raise NoResponse(f"could not connect to {host}: {reason}", sent=False) from None
        except (httpx2.RequestError, TimeoutError) as error:
            if deadline.has_passed or isinstance(error, httpx2.TimeoutException):
                raise NoResponse(f"no whole reply from {host} within {self._timeout:g} s", sent=True) from None
            raise NoResponse(f"the connection to {host} broke ({type(error).__name__})", sent=True) from None
        text = content.decode(errors="replace")
        recorded = HttpResponse(
            status=Status(code=response.status_code, message=httpx2.codes.get_reason_phrase(response.status_code)),
            headers=kept_headers(response.headers.multi_items(), secrets),
            body=Body(string=scrub_answer(text, secrets)),
        )
        form = form_of(request)
        if isinstance(form.read(unstreamed(recorded, form, demand) or recorded, COMPATIBLE), ApiError):
            return recorded.model_copy(update={"body": Body(string=scrub_error(text, secrets))})
        return recorded

    def _key_headers(self, form: WireFormat) -> dict[str, str]:
        """Anthropic takes the key in a header of its own. Other servers of Messages take it there, or as a bearer."""
        if not self._key:
            return {}
        bearer = {"authorization": f"Bearer {self._key}"}
        if form is not MESSAGES:
            return bearer
        return {"x-api-key": self._key} | ({} if provider_at(self.base_url) is ANTHROPIC else bearer)

    def _fetch(
        self,
        request: HttpRequest,
        upload: bytes | None,
        further: Mapping[str, str],
        deadline: Deadline,
        on_chunk: Callable[[bytes], None] | None,
        on_headers: Callable[[Headers], None] | None,
    ) -> tuple[httpx2.Response, bytearray]:
        headers = httpx2.Headers([(name, value) for name, values in request.headers.items() for value in values])
        form = form_of(request)
        headers.update(self._key_headers(form))
        headers.update(further)
        payload: dict[str, Any] = {"content": upload or request.body}
        if upload is not None and form.takes_an_upload:
            fields = parse(request.body)
            payload = {"files": {"file": (fields.pop("file")["name"], upload)}, "data": fields}
        content, payload["extensions"] = bytearray(), {"trace": deadline.trace}
        with (
            self._clients.borrow() as client,
            client.stream(request.method, request.uri, headers=headers, **payload) as response,
        ):
            streams = response.status_code == 200 and EVENT_STREAM in response.headers.get("content-type", "")
            limit = LONG_REPLY_LIMIT if streams or form.has_long_replies else REPLY_LIMIT
            if streams and on_headers:
                on_headers(kept_headers(response.headers.multi_items(), [*self._secrets, *keys_in(further)]))
            for chunk in response.iter_bytes():
                deadline.check()
                content += chunk
                if len(content) > limit:
                    raise NoResponse(f"the reply is larger than the limit of {limit // MB} MB", sent=True)
                if streams and on_chunk:
                    on_chunk(chunk)
        if deadline.has_passed:  # a body with no stated length ends quietly where it is cut off
            raise TimeoutError
        return response, content

    def context_length(self, model: str) -> int | None:
        """Ask Ollama how many tokens the loaded model's context holds. Return None for any other server."""
        url = f"{self.base_url.removesuffix('/v1')}/api/ps"
        try:
            with self._clients.borrow() as client:
                listed = client.get(url, headers=self._key_headers(CHAT), timeout=CONNECT_TIMEOUT).json()
        except (httpx2.HTTPError, ValueError):
            return None
        names = (model.lower(), f"{model.lower()}:latest")
        loaded = [one for one in objects(field_of(listed, "models")) if str(one.get("name")).lower() in names]
        length = loaded[0].get("context_length") if loaded else None
        return length if isinstance(length, int) and length > 0 else None

    def close(self) -> None:
        self._clients.close()


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
