"""A request that is no call to a model is sent on as the program would have sent it."""

import asyncio
import ssl
from collections.abc import Mapping
from typing import Any, NamedTuple

import httpx2

from xplearn.core.errors import BadInput
from xplearn.core.files import MB
from xplearn.providers import transport
from xplearn.providers.formats.streams import EVENT_STREAM
from xplearn.providers.table import url_named_by
from xplearn.proxy.asked import HOP_BY_HOP, Asked
from xplearn.proxy.incidents import Refused
from xplearn.proxy.recorded_web import DOWNLOADS_LIMIT
from xplearn.record.recorder import NoResponse

TOO_MUCH = (
    f"a run keeps at most {DOWNLOADS_LIMIT // MB} MB of downloads. Download large files before you record, and have"
    " the program read them from disk"
)


class Fetched(NamedTuple):
    status: int
    headers: list[tuple[str, str]]
    content: bytes


class Fetcher:
    def __init__(self, endpoints: Mapping[str, str], timeout: float, trust: ssl.SSLContext) -> None:
        self._endpoints, self._timeout, self._trust = endpoints, timeout, trust
        self._clients: dict[bool, httpx2.AsyncClient] = {}

    def _client(self, *, through_the_users_proxy: bool) -> httpx2.AsyncClient:
        if through_the_users_proxy not in self._clients:
            limits = httpx2.Limits(max_connections=None, keepalive_expiry=transport.KEEP_ALIVE_SECONDS)
            stand_in: Any = transport.TRANSPORT
            try:
                self._clients[through_the_users_proxy] = httpx2.AsyncClient(
                    verify=self._trust, trust_env=through_the_users_proxy, limits=limits, transport=stand_in
                )
            except (ImportError, ValueError, OSError, httpx2.InvalidURL) as error:
                raise BadInput(f"cannot use the proxy variables: {error}") from None
        return self._clients[through_the_users_proxy]

    async def fetch(self, asked: Asked) -> Fetched:
        """Return the response, or raise NoResponse or Refused. The program follows any redirect itself."""
        endpoint = asked.target.endpoint
        base_url = url_named_by(endpoint) or self._endpoints[endpoint]
        # As for calls, a proxy is not shown a provider's key in plain HTTP.
        is_direct = transport.is_loopback(base_url) or (endpoint in self._endpoints and base_url.startswith("http:"))
        headers = {name: value.encode(errors="surrogateescape") for name, value in asked.headers.items()}
        try:
            request = httpx2.Request(
                asked.method,
                f"{base_url}/{asked.target.path}",
                headers=[
                    (name.encode(), value) for name, value in (headers | {"accept-encoding": b"identity"}).items()
                ],
                content=asked.content,
                extensions={"timeout": httpx2.Timeout(None, connect=transport.CONNECT_TIMEOUT).as_dict()},
            )
            async with asyncio.timeout(self._timeout):
                response = await self._client(through_the_users_proxy=not is_direct).send(request, stream=True)
                try:
                    return await _whole(response, asked.method)
                finally:
                    await response.aclose()
        except (httpx2.InvalidURL, httpx2.LocalProtocolError, UnicodeError):
            raise Refused("its URL or one of its headers is not valid") from None
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            raise NoResponse(f"could not connect: {error or type(error).__name__}", sent=False) from None
        except TimeoutError:
            raise NoResponse(f"no whole reply within {self._timeout:g} s", sent=True) from None
        except (httpx2.RequestError, OSError) as error:
            raise NoResponse(f"the connection broke ({type(error).__name__})", sent=True) from None

    async def close(self) -> None:
        for client in self._clients.values():
            await client.aclose()


async def _whole(response: httpx2.Response, method: str) -> Fetched:
    dropped = HOP_BY_HOP - {"content-length"} if method == "HEAD" else HOP_BY_HOP
    headers = [(name, value) for name, value in response.headers.multi_items() if name not in dropped]
    if method == "GET" and EVENT_STREAM in response.headers.get("content-type", ""):
        raise Refused("it subscribes to events, and such a stream has no end to record")
    if method != "HEAD" and int(response.headers.get("content-length", "0").partition(",")[0]) > DOWNLOADS_LIMIT:
        raise Refused(TOO_MUCH)
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > DOWNLOADS_LIMIT:
            raise Refused(TOO_MUCH)
    return Fetched(response.status_code, headers, bytes(content))
