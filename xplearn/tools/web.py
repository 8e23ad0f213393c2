"""When a page cannot be read, a site that fails must be told from a network that is down."""

import re
import tempfile
import time
from contextlib import suppress
from pathlib import Path, PurePosixPath

import httpx2

from xplearn.core.errors import Stopped, Unavailable
from xplearn.tools import addresses, documents, network
from xplearn.tools.convert import SUFFIXES
from xplearn.tools.failure import MaybeTransient, ToolError
from xplearn.tools.network import NoAnswer

REDIRECT_LIMIT = 10
CONTROL_PAGES = ("https://example.com/", "https://www.wikipedia.org/", "https://www.baidu.com/")
"""If any of these answers, the network works. There are several, since some networks block one or another."""

_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
_WIKIMEDIA = re.compile(r"(^|\.)(wiki(pedia|media|data|source|books|quote|news|voyage|versity)|wiktionary)\.org$")
_OFFICE = "application/vnd.openxmlformats-officedocument"
_SUFFIXES = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "text/csv": ".csv",
    "text/tab-separated-values": ".tsv",
    "application/pdf": ".pdf",
    "application/zip": ".zip",
    f"{_OFFICE}.wordprocessingml.document": ".docx",
    f"{_OFFICE}.presentationml.presentation": ".pptx",
    f"{_OFFICE}.spreadsheetml.sheet": ".xlsx",
    "application/vnd.ms-excel": ".xls",
}


def read_page(url: str, *, seconds: float, allow_private: bool = False) -> str:
    """Return the page as text. Raises Unavailable if the network is down, and MaybeTransient if only the site is."""
    deadline = time.monotonic() + seconds
    download = _Download(deadline, allow_private)
    try:
        final, response, content = network.within(seconds, lambda: download.follow(url.strip()))
        _check_status(final, response)
    except NoAnswer as failure:
        if download.is_local:
            raise ToolError(str(failure)) from None
        _check_network(allow_private)
        raise MaybeTransient(str(failure)) from None
    suffix = _suffix(final, response)
    if suffix in (".txt", ".html", ".csv", ".tsv") and response.charset_encoding:
        with suppress(LookupError, UnicodeError):  # where the server names a wrong encoding, the content decides
            # The byte order mark overrules an encoding that the page itself names.
            content = content.decode(response.charset_encoding).removeprefix("\ufeff").encode("utf-8-sig")
    try:
        with tempfile.NamedTemporaryFile(prefix="xplearn-") as file:
            file.write(content)
            file.flush()
            return documents.to_text(Path(file.name), seconds=max(deadline - time.monotonic(), 0), suffix=suffix)
    except OSError as error:
        raise Unavailable(f"cannot write a page to a temporary file: {error.strerror}") from None
    except ToolError as error:
        late = time.monotonic() > deadline  # the error would name the time that happened to be left
        raise ToolError(network.too_late(seconds) if late else f"the page was fetched, but {error}") from None


class _Download:
    """A download sends the requests for one page. Each redirect is checked as the first URL is."""

    def __init__(self, deadline: float, allow_private: bool) -> None:
        self.is_local = False
        """A request is local if it went straight to a private address, which needs no internet."""
        self._deadline = deadline
        self._allow_private = allow_private

    def follow(self, text: str) -> tuple[httpx2.URL, httpx2.Response, bytes]:
        try:
            url = httpx2.URL(text)
            for _ in range(REDIRECT_LIMIT + 1):
                response, content = self.visit(url)
                if not response.has_redirect_location:
                    return url, response, content
                url = url.join(response.headers["location"])
        except (httpx2.InvalidURL, ValueError, OverflowError):
            raise ToolError("that URL, or one that it redirects to, is not valid") from None
        raise ToolError(f"the page redirects more than {REDIRECT_LIMIT} times")

    def visit(self, url: httpx2.URL) -> tuple[httpx2.Response, bytes]:
        if url.scheme not in ("http", "https") or not url.host:
            raise ToolError("only a full http:// or https:// URL can be read")
        if url.userinfo:
            raise ToolError("a URL with a user name or a password is not read")
        if not 0 <= (url.port or 0) < 65536:
            raise httpx2.InvalidURL("port")
        host, proxy = url.raw_host.decode("ascii"), network.proxy_for(url)
        self.is_local = False
        try:
            # A proxy is given the address that we checked, since the name could lead it to a private one.
            by_name = proxy and self._allow_private
            found = [] if by_name else addresses.resolve(host, allow_private=self._allow_private)
        except OSError:
            raise NoAnswer(f"cannot find the host {host}") from None
        self.is_local = not proxy and not any(map(addresses.is_public, found))
        for address in found or [host]:
            try:
                return network.get(url, self._deadline, proxy=proxy, address=address)
            except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError):
                continue
            except httpx2.HTTPError as error:
                raise NoAnswer(f"the page could not be fetched ({type(error).__name__})") from None
        raise NoAnswer(f"could not connect to {host}, or its certificate is not valid")


def _check_status(url: httpx2.URL, response: httpx2.Response) -> None:
    status = response.status_code
    if status == 407 and network.proxy_for(url):
        raise Stopped("the proxy asks for a login: put the user name and the password into the proxy variable's URL")
    if status in (403, 429) and _WIKIMEDIA.search(url.host) and not network.contact():
        raise Stopped(f"Wikimedia refuses programs that name no contact: set {network.CONTACT} to your email address")
    if not response.is_success:
        failure = NoAnswer if status in _TRANSIENT_STATUSES else ToolError
        raise failure(f"the page answered with HTTP {status}")


def _check_network(allow_private: bool) -> None:
    """Raise Unavailable unless a control page answers, by the same route as any other page."""
    if any(_answers(page, allow_private) for page in CONTROL_PAGES):
        return
    remedy = "to work without the web, start a run with tools.web = false"
    if any(network.proxy_for(httpx2.URL(page)) for page in CONTROL_PAGES):
        remedy = "check the proxy variables, and add --allow-private-web if only the proxy can look up host names"
    raise Unavailable(f"this machine cannot reach the web; {remedy}")


def _answers(page: str, allow_private: bool) -> bool:
    download = _Download(time.monotonic() + network.CONNECT_TIMEOUT, allow_private)
    try:
        response, _ = network.within(network.CONNECT_TIMEOUT, lambda: download.visit(httpx2.URL(page)))
    except (NoAnswer, ToolError):
        return False
    return not response.is_server_error


def _suffix(url: httpx2.URL, response: httpx2.Response) -> str:
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    named = PurePosixPath(url.path).suffix.lower()
    if named in (".csv", ".tsv") and kind in ("text/plain", "application/vnd.ms-excel"):
        return named
    if kind in _SUFFIXES:
        return _SUFFIXES[kind]
    if kind.startswith("text/") or kind.endswith(("json", "xml")):
        return ".txt"
    if kind.startswith(("image/", "audio/", "video/")):
        raise ToolError(f"the page is {kind[:50]}, which cannot be read as text")
    return named if named in SUFFIXES else ".bin"  # a .bin file is read only if it is text
