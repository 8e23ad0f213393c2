import gzip
import socket
import threading
from urllib.parse import parse_qs, urlsplit

import ddgs
import pytest
from ddgs.exceptions import DDGSException, RatelimitException

from tests.support.server import DROP, Response
from xplearn.gaia.tools import addresses, web
from xplearn.gaia.tools.failure import ToolError
from xplearn.gaia.tools.web import Hit, read_page, search


def page(content, kind="text/plain", **headers):
    return Response(content, headers={"content-type": kind} | headers)


def redirect(location, **headers):
    return Response(b"", 302, {"location": location} | headers)


@pytest.fixture
def site(serve):
    def start(*responses):
        ahead = iter(responses)
        return serve(lambda request: next(ahead))

    return start


@pytest.fixture
def lookups(monkeypatch):
    """Every name leads to loopback. Gives the names that were looked up."""
    names, real = [], socket.getaddrinfo

    def look_up(host, *arguments, **options):
        if host != "127.0.0.1":
            names.append(host)
        return real("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return names


def read(url, seconds=30):
    return read_page(url, seconds=seconds, allow_private=True)


def test_only_public_addresses_pass_in_whatever_form():
    public = "8.8.8.8 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808"
    private = """127.0.0.1 0.0.0.0 10.0.0.1 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 192.0.0.192 224.0.0.1
        255.255.255.255 :: ::1 fe80::1%lo fc00::1 fec0::1 ff0e::1 ::ffff:127.0.0.1 ::ffff:100.64.0.1 ::127.0.0.1
        ::ffff:0:a00:1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1 2130706433 localhost"""
    assert list(filter(addresses.is_public, [*public.split(), *private.split()])) == public.split()


def test_one_private_address_among_public_ones_refuses_the_name(monkeypatch):
    found = [(0, 0, 0, "", (address, 0)) for address in ("8.8.8.8", "10.0.0.1")]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *arguments, **options: found)
    with pytest.raises(ToolError, match="not a public address"):
        addresses.resolve("mixed.test", allow_private=False)


def test_a_private_server_is_not_contacted_by_default(site, lookups):
    server = site()
    for host in ("127.0.0.1", "inner.test"):
        with pytest.raises(ToolError, match="not a public address"):
            read_page(f"http://{host}:{server.server_port}/", seconds=30)
    assert server.paths == []


def test_a_redirect_is_checked_again(site, monkeypatch):
    inner = site(page(b"private"))
    outer = site(redirect(inner.url))
    monkeypatch.setattr(addresses, "is_public", lambda address: not outer.paths)
    with pytest.raises(ToolError, match="not a public address"):
        read_page(outer.url, seconds=30)
    assert (outer.paths, inner.paths) == (["/v1"], [])


def test_each_visit_looks_the_name_up_once_and_sends_nothing_of_the_users(site, lookups, env, tmp_path):
    server, proxy = site(redirect("/next?a=1", set_cookie="a=b"), page(b"here")), site()
    (tmp_path / "netrc").write_text("default login me password secret")
    env(NETRC=str(tmp_path / "netrc"), HTTP_PROXY=proxy.url)
    host = f"pages.test:{server.server_port}"
    assert read(f"http://{host}/") == "here"
    assert (lookups, server.paths, proxy.paths) == (["pages.test"] * 2, ["/", "/next?a=1"], [])
    assert server.headers[1]["host"] == host
    assert not {"cookie", "authorization"} & server.headers[1].keys()


def test_tls_asks_for_the_name_and_not_the_address(lookups):
    with socket.create_server(("127.0.0.1", 0)) as server:
        with pytest.raises(ToolError, match="time limit"):
            read(f"https://pages.test:{server.getsockname()[1]}/", seconds=0.3)
        server.settimeout(20)
        with server.accept()[0] as connection:
            assert b"pages.test" in connection.recv(4096)


def test_html_becomes_text_in_the_encoding_that_the_server_names(site):
    server = site(page('<h1>你好</h1><a href="/b">on</a><script>x()</script>'.encode("gbk"), "text/html; charset=gbk"))
    assert read(server.url) == "# 你好\n\n[on](/b)"


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (Response(b"gone", 404), "HTTP 404"),
        (DROP, "could not be fetched"),
        (page(b""), "is empty"),
        (page(b"x", "image/png"), "image/png"),
        (page(b"x", "application/zip"), "is corrupt"),
        (page(b"\0\1", "application/octet-stream"), "not UTF-8 text"),
        (page(gzip.compress(bytes(5000)), content_encoding="gzip"), "larger than the limit"),
        (redirect("file:///a.txt"), "only a full http"),
        (redirect("/again"), "redirects more than 2 times"),
    ],
)
def test_a_page_that_cannot_be_read_says_why(serve, monkeypatch, response, message):
    monkeypatch.setattr(web, "PAGE_LIMIT", 1000)
    monkeypatch.setattr(web, "REDIRECT_LIMIT", 2)
    with pytest.raises(ToolError, match=message):
        read(serve(lambda request: response).url)


@pytest.mark.parametrize("url", ["", "a.test/b", "file:///a", "http://", "http://a:b@a.test", "http://a.test:99999"])
def test_a_bad_url_is_refused_before_any_lookup(lookups, url):
    with pytest.raises(ToolError, match="URL"):
        read_page(url, seconds=30)
    assert lookups == []


def test_a_silent_server_meets_the_time_limit(serve):
    over = threading.Event()
    server = serve(lambda request: over.wait(30) and DROP)
    for attempt in (lambda: read(server.url, 0.2), lambda: search("a", server.url, seconds=0.2)):
        with pytest.raises(ToolError, match=r"time limit of 0\.2 s"):
            attempt()
    over.set()


def test_searxng_gives_at_most_eight_hits(site):
    server = site({"results": [{"title": "T", "url": f"u{n}", "content": None} for n in range(20)]}, {"results": []})
    assert search("梨 & b", server.url + "/", seconds=30) == [Hit("T", f"u{n}", "") for n in range(8)]
    asked = urlsplit(server.paths[0])
    assert (asked.path, parse_qs(asked.query)) == ("/v1/search", {"q": ["梨 & b"], "format": ["json"]})
    assert search("a", server.url, seconds=30) == []


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (Response(b"", 403), "search.formats"),
        (page(b"<html>"), "SearXNG's JSON"),
        ({"results": [1]}, "SearXNG's JSON"),
        ({"results": [], "unresponsive_engines": [["a", "timeout"]]}, "did not answer"),
        (DROP, "could not be reached"),
    ],
)
def test_a_failed_searxng_search_is_not_an_empty_one(site, response, message):
    with pytest.raises(ToolError, match=message):
        search("a", site(response).url, seconds=30)


def test_ddgs_tells_hits_from_none_and_from_failure(monkeypatch):
    ahead = [[{"title": "T", "href": "u", "body": "b"}], DDGSException("No results found."), RatelimitException("x")]

    class Engine:
        def __init__(self, timeout):
            pass

        def text(self, query, max_results):
            if isinstance(step := ahead.pop(0), Exception):
                raise step
            return step

    monkeypatch.setattr(ddgs, "DDGS", Engine)
    assert search("a", None, seconds=30) == [Hit("T", "u", "b")]
    assert search("a", None, seconds=30) == []
    with pytest.raises(ToolError, match="RatelimitException"):
        search("a", None, seconds=30)
