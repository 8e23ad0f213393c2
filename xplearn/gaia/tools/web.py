"""Searching the web, and reading a page."""

import json
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

import httpx2

from xplearn import __version__
from xplearn.extras import needs
from xplearn.files import MB
from xplearn.gaia.tools import addresses, documents
from xplearn.gaia.tools.convert import CONVERTERS
from xplearn.gaia.tools.failure import ToolError

T = TypeVar("T")

HIT_LIMIT = 8
PAGE_LIMIT = 25 * MB
REDIRECT_LIMIT = 10
CONNECT_TIMEOUT = 10.0

_OFFICE = "application/vnd.openxmlformats-officedocument"
_SUFFIXES = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "text/csv": ".csv",
    "application/pdf": ".pdf",
    "application/zip": ".zip",
    f"{_OFFICE}.wordprocessingml.document": ".docx",
    f"{_OFFICE}.presentationml.presentation": ".pptx",
    f"{_OFFICE}.spreadsheetml.sheet": ".xlsx",
    "application/vnd.ms-excel": ".xls",
}


@dataclass(frozen=True)
class Hit:
    title: str
    url: str
    snippet: str


def search(query: str, searxng: str | None, *, seconds: float) -> list[Hit]:
    if not query.strip():
        raise ToolError("the query is empty")
    if searxng:
        hits = _within(seconds, lambda: _ask_searxng(query, searxng, time.monotonic() + seconds))
    else:
        hits = _within(seconds, lambda: _ask_ddgs(query, seconds))
    return hits[:HIT_LIMIT]


def read_page(url: str, *, seconds: float, allow_private: bool = False) -> str:
    deadline = time.monotonic() + seconds
    final, response, content = _within(seconds, lambda: _fetch(url.strip(), deadline, allow_private))
    if not response.is_success:
        raise ToolError(f"the page answered with HTTP {response.status_code}")
    suffix = _suffix(final, response)
    if suffix == ".txt" or (suffix in (".html", ".csv") and response.charset_encoding):
        try:
            content = content.decode(response.encoding or "utf-8", errors="replace").encode()
        except (LookupError, UnicodeError):
            raise ToolError("the page names an encoding that is not one of text") from None
    with tempfile.NamedTemporaryFile(prefix="xplearn-") as file:
        file.write(content)
        file.flush()
        try:
            return documents.to_text(Path(file.name), seconds=max(deadline - time.monotonic(), 0), suffix=suffix)
        except ToolError as error:
            if time.monotonic() > deadline:  # its message would name the time that happened to be left
                raise _late(seconds) from None
            raise ToolError(f"the page was fetched, but {error}") from None


def _ask_ddgs(query: str, seconds: float) -> list[Hit]:
    with needs("gaia"):
        import ddgs
        from ddgs.exceptions import DDGSException

    try:
        # Its timeout is for each engine in turn, so one that hangs must leave time for the others.
        rows = ddgs.DDGS(timeout=max(1, int(seconds / 4))).text(query, max_results=HIT_LIMIT)
    except Exception as error:
        if isinstance(error, DDGSException) and str(error).startswith("No results"):
            return []
        # Its own words can quote the address of the user's proxy.
        raise ToolError(f"the search failed ({type(error).__name__})") from None
    return _hits(rows, "href", "body")


def _ask_searxng(query: str, base: str, deadline: float) -> list[Hit]:
    """The user named this server, so it may be a private one, and its name stays out of the record."""
    try:
        url = httpx2.URL(base)
        url = url.copy_with(path=url.path.rstrip("/").removesuffix("/search") + "/search")
        with httpx2.Client(trust_env=False) as client:
            response, content = _get(client, url.copy_merge_params({"q": query, "format": "json"}), deadline)
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise ToolError(f"the search server could not be reached ({type(error).__name__})") from None
    if not response.is_success:
        hint = "; its settings must list json under search.formats" if response.status_code == 403 else ""
        raise ToolError(f"the search server answered with HTTP {response.status_code}{hint}")
    try:
        answer = json.loads(content)
        hits = _hits(answer["results"], "url", "content")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ToolError("the search server did not answer with SearXNG's JSON") from None
    if not hits and answer.get("unresponsive_engines"):
        raise ToolError("the search found nothing, and some of its engines did not answer")
    return hits


def _hits(rows: list[dict[str, Any]], url: str, snippet: str) -> list[Hit]:
    return [
        Hit(str(row.get("title") or ""), str(row[url]), str(row.get(snippet) or "")) for row in rows if row.get(url)
    ]


def _fetch(text: str, deadline: float, allow_private: bool) -> tuple[httpx2.URL, httpx2.Response, bytes]:
    try:
        url = httpx2.URL(text)
        for _ in range(REDIRECT_LIMIT + 1):
            response, content = _visit(url, deadline, allow_private)
            if not response.has_redirect_location:
                return url, response, content
            url = url.join(response.headers["location"])
    except (httpx2.InvalidURL, ValueError, OverflowError):
        raise ToolError("that URL, or one that it redirects to, is not valid") from None
    except httpx2.HTTPError as error:
        raise ToolError(f"the page could not be fetched ({type(error).__name__})") from None
    raise ToolError(f"the page redirects more than {REDIRECT_LIMIT} times")


def _visit(url: httpx2.URL, deadline: float, allow_private: bool) -> tuple[httpx2.Response, bytes]:
    if url.scheme not in ("http", "https") or not url.host:
        raise ToolError("only a full http:// or https:// URL can be read")
    if url.userinfo:
        raise ToolError("a URL with a user name or a password is not read")
    if not 0 <= (url.port or 0) < 65536:
        raise httpx2.InvalidURL("port")
    host = url.raw_host.decode("ascii")
    for address in addresses.resolve(host, allow_private=allow_private):
        # A new client has no cookies. It uses no proxy, which would look the name up again.
        with httpx2.Client(trust_env=False, headers={"host": url.netloc.decode("ascii")}) as client:
            try:
                return _get(client, url.copy_with(host=address), deadline, sni_hostname=host)
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                continue
    raise ToolError(f"could not connect to {host}, or its certificate is not valid")


def _get(client: httpx2.Client, url: httpx2.URL, deadline: float, **extensions: str) -> tuple[httpx2.Response, bytes]:
    # A little past the deadline, so that running out of time always gives the one message of `_within`.
    left = deadline + 1 - time.monotonic()
    if left <= 0:
        raise httpx2.ReadTimeout("late")
    timeout = httpx2.Timeout(left, connect=min(left, CONNECT_TIMEOUT))
    headers = {"user-agent": f"Mozilla/5.0 (compatible; xplearn/{__version__})"}
    content = bytearray()
    with client.stream("GET", url, headers=headers, timeout=timeout, extensions=extensions) as response:
        for chunk in response.iter_bytes() if response.is_success else ():
            content += chunk
            if len(content) > PAGE_LIMIT:
                raise ToolError(f"the page is larger than the limit of {PAGE_LIMIT // MB} MB")
            if time.monotonic() > deadline + 1:
                raise httpx2.ReadTimeout("late")
    return response, bytes(content)


def _suffix(url: httpx2.URL, response: httpx2.Response) -> str:
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    named = PurePosixPath(url.path).suffix.lower()
    if kind in _SUFFIXES:
        return _SUFFIXES[kind]
    if kind.startswith("text/") or kind.endswith(("json", "xml")):
        return ".txt"
    if kind.startswith(("image/", "audio/", "video/")):
        raise ToolError(f"the page is {kind[:50]}, which cannot be read as text")
    return named if named in CONVERTERS or named == ".zip" else ".bin"  # which is read only if it is UTF-8 text


def _within(seconds: float, work: Callable[[], T]) -> T:
    """Nothing interrupts a name lookup, and headers that trickle in renew every timeout: so a thread is left behind."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    if not wait([future], seconds).done:
        raise _late(seconds)
    return future.result()


def _late(seconds: float) -> ToolError:
    return ToolError(f"no result within the time limit of {seconds:g} s")
