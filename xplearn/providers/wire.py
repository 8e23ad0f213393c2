"""The only code that touches the network."""

import ipaddress
import time
from typing import Any
from urllib.parse import urlsplit

import httpx2

from xplearn import __version__
from xplearn.data import parse
from xplearn.errors import BadInput
from xplearn.files import MB
from xplearn.providers.access import Access
from xplearn.providers.exchange import read_as_asked
from xplearn.providers.reply import ApiError
from xplearn.providers.table import COMPATIBLE, host_of
from xplearn.record.cassette import Body, HttpRequest, HttpResponse, Status
from xplearn.record.recorder import NoResponse
from xplearn.record.redaction import kept_headers, scrub_answer, scrub_error

REPLY_LIMIT = 8 * MB
CONNECT_TIMEOUT = 10.0
TRANSPORT: httpx2.BaseTransport | None = None  # the network, unless a test stands in for it


class Wire:
    def __init__(self, access: Access, timeout: float) -> None:
        self.base_url = base_url = access.base_url
        self._timeout = timeout
        self._secrets = access.secrets
        try:
            self._client = httpx2.Client(
                headers={"user-agent": f"xplearn/{__version__}"}
                | ({"authorization": f"Bearer {access.key}"} if access.key else {}),
                timeout=httpx2.Timeout(timeout, connect=CONNECT_TIMEOUT),
                follow_redirects=False,
                # A proxy could read plain HTTP, key and all, and cannot reach this machine's own servers.
                trust_env=base_url.lower().startswith("https:") and not is_loopback(base_url),
                # A kept connection that the server has closed meanwhile would look like a lost call.
                limits=httpx2.Limits(max_connections=None, max_keepalive_connections=0),
                transport=TRANSPORT,
            )
        except (ImportError, ValueError, OSError, httpx2.InvalidURL) as error:
            raise BadInput(f"cannot use the proxy or certificate variables: {error}") from None

    def send(self, request: HttpRequest, upload: bytes | None = None) -> HttpResponse:
        """The response, already scrubbed. Raises NoResponse. An upload goes in place of its description in the body."""
        host = host_of(request.uri)
        try:
            response, content = self._fetch(request, upload)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, httpx2.InvalidURL) as error:
            reason = scrub_error(str(error), self._secrets)
            raise NoResponse(f"could not connect to {host}: {reason}", sent=False) from None
        except (httpx2.TimeoutException, TimeoutError):
            raise NoResponse(f"no reply from {host} within {self._timeout:g} s", sent=True) from None
        except httpx2.RequestError as error:
            raise NoResponse(f"the connection to {host} broke ({type(error).__name__})", sent=True) from None
        text = content.decode(errors="replace")
        recorded = HttpResponse(
            status=Status(code=response.status_code, message=httpx2.codes.get_reason_phrase(response.status_code)),
            headers=kept_headers(response.headers.multi_items(), self._secrets),
            body=Body(string=scrub_answer(text, self._secrets)),
        )
        if isinstance(read_as_asked(request, recorded, COMPATIBLE), ApiError):
            return recorded.model_copy(update={"body": Body(string=scrub_error(text, self._secrets))})
        return recorded

    def _fetch(self, request: HttpRequest, upload: bytes | None) -> tuple[httpx2.Response, bytearray]:
        deadline = time.monotonic() + self._timeout  # httpx's own is per read, and keep-alive spaces renew it
        headers = [(name, value) for name, values in request.headers.items() for value in values]
        payload: dict[str, Any] = {"content": request.body}
        if upload is not None:
            fields = parse(request.body)
            payload = {"files": {"file": (fields.pop("file")["name"], upload)}, "data": fields}
        content = bytearray()
        with self._client.stream(request.method, request.uri, headers=headers, **payload) as response:
            for chunk in response.iter_bytes():
                if time.monotonic() > deadline and not chunk.strip():
                    raise TimeoutError
                content += chunk
                if len(content) > REPLY_LIMIT:
                    raise NoResponse(f"the reply is larger than the limit of {REPLY_LIMIT // MB} MB", sent=True)
        return response, content

    def close(self) -> None:
        self._client.close()


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
