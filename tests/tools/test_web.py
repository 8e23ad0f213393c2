import errno
import gzip
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.server import DROP, Response
from xplearn import __version__
from xplearn.core.errors import Stopped, Unavailable
from xplearn.tools import addresses, network, web
from xplearn.tools.failure import ToolError
from xplearn.tools.web import read_page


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
    server = site(redirect("/next?a=1", set_cookie="a=b"), page(b"here"))
    (tmp_path / "netrc").write_text("default login me password secret")
    env(NETRC=str(tmp_path / "netrc"))
    host = f"pages.test:{server.server_port}"
    assert read(f"http://{host}/") == "here"
    assert (lookups, server.paths) == (["pages.test"] * 2, ["/", "/next?a=1"])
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
    html = '<meta charset="gbk"><h1>你好</h1><a href="/b">on</a><script>x()</script>'
    server = site(page(html.encode("gbk"), "text/html; charset=gbk"))
    assert read(server.url) == "# 你好\n\n[on](/b)"


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (Response(b"gone", 404), "HTTP 404"),
        (DROP, "could not be fetched"),
        (page(b""), "is empty"),
        (page(b"x", "image/png"), "image/png"),
        (page(b"x", "application/zip"), "is corrupt"),
        (page(b"\0\1", "application/octet-stream"), "is binary"),
        (page(gzip.compress(bytes(5000)), content_encoding="gzip"), "larger than the limit"),
        (redirect("file:///a.txt"), "only a full http"),
        (redirect("/again"), "redirects more than 2 times"),
    ],
)
def test_a_page_that_cannot_be_read_says_why(serve, monkeypatch, response, message):
    monkeypatch.setattr(network, "PAGE_LIMIT", 1000)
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
    with pytest.raises(ToolError, match=r"time limit of 0\.2 s"):
        read(server.url, 0.2)
    over.set()


@pytest.fixture
def public(monkeypatch):
    """The servers of these tests count as sites on the internet."""
    monkeypatch.setattr(addresses, "is_public", lambda address: True)


@pytest.mark.parametrize(
    ("response", "shown", "requests"),
    [(Response(b"", 404), "HTTP 404", 1), (Response(b"", 503), "HTTP 503", 3), (DROP, "could not be fetched", 3)],
)
def test_the_model_is_told_of_one_site_that_fails(serve, trial, public, control_page, response, shown, requests):
    server = serve(lambda request: response)
    assert shown in trial()("read_page", url=server.url)
    assert len(server.paths) == requests


def test_a_site_that_fails_once_is_read(site, trial, public, control_page):
    assert trial()("read_page", url=site(Response(b"", 429), page(b"here")).url) == "here"


def test_a_name_that_is_not_found_is_the_sites_failure_only_while_the_network_works(trial, control_page, monkeypatch):
    real = socket.getaddrinfo

    def look_up(host, *arguments, **options):
        if host != "127.0.0.1":
            raise socket.gaierror
        return real(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    use = trial()
    assert use("read_page", url="http://gone.test/") == "Error: cannot find the host gone.test"
    control_page.is_up = False
    with pytest.raises(Unavailable, match="cannot reach the web"):
        use("read_page", url="http://gone.test/")
    assert len(use.recorded()) == 1


def test_an_outage_of_the_network_is_waited_out(serve, trial, public, control_page, clock):
    control_page.is_up = False
    server = serve(lambda request: page(b"here") if clock.now > 20 else DROP)
    assert trial()("read_page", url=server.url) == "here"


def test_a_full_disk_is_not_the_pages_failure(site, monkeypatch):
    def full(**options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("tempfile.NamedTemporaryFile", full)
    with pytest.raises(Unavailable, match="No space left"):
        read(site(page(b"here")).url)


def test_the_user_agent_names_the_users_contact_and_invents_none(serve, tmp_path):
    server = serve(lambda request: Response(b"", 404))
    for line in ("", "XPLEARN_CONTACT=me@example.org"):
        (tmp_path / ".env").write_text(line)
        with pytest.raises(ToolError):
            read(server.url)
    assert [headers["user-agent"] for headers in server.headers] == [
        f"Mozilla/5.0 (compatible; xplearn/{__version__}; {contact})"
        for contact in ("research agent", "me@example.org")
    ]
    (tmp_path / ".env").write_text("XPLEARN_CONTACT=mé")
    with pytest.raises(Stopped, match=r"XPLEARN_CONTACT in \.env must be"):
        read(server.url)


def test_wikimedias_refusal_asks_the_user_for_a_contact(serve, lookups, env):
    url = f"http://en.wikipedia.org:{serve(lambda request: Response(b'', 403)).server_port}/"
    with pytest.raises(Stopped, match="set XPLEARN_CONTACT"):
        read(url)
    env(XPLEARN_CONTACT="me@example.org")
    with pytest.raises(ToolError, match="HTTP 403"):
        read(url)


def test_a_proxy_is_given_the_checked_address_and_never_a_private_one(site, lookups, env, monkeypatch):
    proxy = site(redirect("http://inner.test/"))
    env(HTTP_PROXY=f"127.0.0.1:{proxy.server_port}")
    monkeypatch.setattr(addresses, "is_public", lambda address: not proxy.paths)
    with pytest.raises(ToolError, match=r"inner\.test is not a public address"):
        read_page("http://pages.test/a", seconds=30)
    assert (proxy.paths, proxy.headers[0]["host"]) == (["http://127.0.0.1/a"], "pages.test")


def test_a_tunnel_leads_to_the_checked_address_and_tls_asks_for_the_name(lookups, public, env):
    with socket.create_server(("127.0.0.1", 0)) as proxy, ThreadPoolExecutor(1) as pool:
        env(HTTPS_PROXY=f"http://127.0.0.1:{proxy.getsockname()[1]}")
        reading = pool.submit(read_page, "https://pages.test/", seconds=30)
        proxy.settimeout(20)
        with proxy.accept()[0] as connection:
            assert connection.recv(4096).startswith(b"CONNECT 127.0.0.1:443 ")
            connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            assert b"pages.test" in connection.recv(4096)
    assert isinstance(reading.exception(), Unavailable)


def test_without_the_guard_the_proxy_looks_names_up_unless_no_proxy_lists_them(site, lookups, env):
    server, proxy = site(page(b"direct")), site(page(b"by proxy"), Response(b"", 407))
    env(ALL_PROXY=proxy.url, NO_PROXY="near.test")
    assert (read("http://far.test/"), read(f"http://near.test:{server.server_port}/")) == ("by proxy", "direct")
    assert (proxy.paths, lookups) == (["http://far.test/"], ["near.test"])
    with pytest.raises(Stopped, match="asks for a login"):
        read("http://far.test/")
    env(ALL_PROXY="ftp://me:secret@127.0.0.1")
    with pytest.raises(Stopped, match=r"^a proxy variable cannot be used: [^@]*$"):
        read("http://far.test/")


@pytest.mark.parametrize(
    ("path", "response", "text"),
    [
        ("/a.csv", page("town;€\nKöln;3,50".encode("utf-16"), "application/vnd.ms-excel"), "| Köln | 3,50 |"),
        ("", page("The café’s crêpes cost 5 €.".encode("cp1252"), "text/plain; charset=utf-8"), "café’s crêpes"),
        ("", page('<meta charset="gbk"><p>你好</p>'.encode("gbk"), "text/html"), "你好"),
    ],
)
def test_a_download_is_read_as_an_attachment_is(site, path, response, text):
    assert text in read(site(response).url + path)
