"""Searching and reading pages share the User-Agent, the proxy, and one GET within limits of time and size."""

import threading
import time
import urllib.request
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

import httpx2

from xplearn.core.errors import Stopped
from xplearn.core.files import MB
from xplearn.core.version import __version__
from xplearn.providers.variables import Variables
from xplearn.tools.failure import ToolError

T = TypeVar("T")

CONTACT = "XPLEARN_CONTACT"
PAGE_LIMIT = 25 * MB
CONNECT_TIMEOUT = 10.0


class NoAnswer(Exception):
    """A request got no usable answer. It is not yet known whether the request or an outage is to blame."""


def contact() -> str | None:
    """Return the address at which the user wants sites to reach them, if they gave one."""
    setting = Variables.load().get(CONTACT)
    if setting and not (setting.value.isascii() and setting.value.isprintable()):
        raise Stopped(f"{setting} must be an email address or a URL, on one line and in ASCII")
    return setting.value if setting else None


def proxy_for(url: httpx2.URL) -> str | None:
    """Return the proxy that HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY choose for this URL."""
    proxies = urllib.request.getproxies_environment()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or urllib.request.proxy_bypass(url.netloc.decode("ascii")):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def get(
    url: httpx2.URL, deadline: float, *, proxy: str | None, address: str | None = None
) -> tuple[httpx2.Response, bytes]:
    """Send one GET, with no cookies. With `address`, it goes there and the URL's host is not looked up again."""
    # The timeout lies a little past the deadline, so that running out of time always gives the message of `within`.
    left = deadline + 1 - time.monotonic()
    if left <= 0:
        raise httpx2.ReadTimeout("late")
    agent = f"Mozilla/5.0 (compatible; xplearn/{__version__}; {contact() or 'research agent'})"
    headers = {"user-agent": agent, "host": url.netloc.decode("ascii")}
    timeout = httpx2.Timeout(left, connect=min(left, CONNECT_TIMEOUT))
    try:
        client = httpx2.Client(trust_env=False, proxy=proxy, headers=headers, timeout=timeout)
    except (ValueError, ImportError, httpx2.InvalidURL):  # their words may quote the proxy's password
        raise Stopped("a proxy variable cannot be used: it must hold an http://, https:// or socks5:// URL") from None
    target = url.copy_with(host=address) if address else url
    content = bytearray()
    with client, client.stream("GET", target, extensions={"sni_hostname": url.raw_host.decode("ascii")}) as response:
        if not response.is_success:
            return response, b""
        for chunk in response.iter_bytes():
            content += chunk
            if len(content) > PAGE_LIMIT:
                raise ToolError(f"the page is larger than the limit of {PAGE_LIMIT // MB} MB")
            if time.monotonic() > deadline + 1:
                raise httpx2.ReadTimeout("late")
    return response, bytes(content)


def within(seconds: float, work: Callable[[], T]) -> T:
    """Return what `work` returns, or raise NoAnswer when the time is up.

    Nothing interrupts a name lookup, and headers that trickle in renew every timeout, so a thread is left behind.
    """
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    if not wait([future], seconds).done:
        raise NoAnswer(too_late(seconds))
    return future.result()


def too_late(seconds: float) -> str:
    return f"no result within the time limit of {seconds:g} s"
