"""All of a program's HTTP and HTTPS is recorded. Each test starts a program and its replay, which takes seconds."""

import base64
import json
import shutil
import socket
import sys
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from tests.support.programs import KEY, command, first_then, rows, wait_for
from tests.support.provider import Provider
from tests.support.server import DROP, Response
from tests.support.web import Site, fresh, secured
from xplearn.proxy.certificates import Authority

pytestmark = pytest.mark.slow
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux reports a program's connections")
needs_curl = pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
GET = """
import subprocess, urllib.error, urllib.request
def get(url, data=None):
    try:
        return urllib.request.urlopen(url, data).read().decode("latin-1")
    except urllib.error.HTTPError as error:
        return str(error.code)
    except OSError:
        return "failed"
def run(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout.strip()
"""


@pytest.fixture
def start():
    with ExitStack() as stack:
        yield lambda server: stack.enter_context(closing(server))


@pytest.fixture
def https(start, provider, env, tmp_path_factory):
    """Starts a server whose certificate the user's machine trusts."""
    authority, file = Authority(), tmp_path_factory.mktemp("trust") / "trusted.pem"
    file.write_bytes(authority.certificate)
    env(SSL_CERT_FILE=str(file))
    return lambda server: secured(start(server), authority)


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def replies(done):
    assert done.code == 0, done.err
    return {row["task"]: row["reply"] for row in rows(done)}


def traffic(done):
    assert done.code == 0, done.err
    return done.json["arms"]["program"]["execution"]["traffic"]


def notes(cli, *arguments, name="mine"):
    audited = cli("audit", name, "--json", *command(*arguments))
    assert audited.code == 0, audited.out
    return {note["kind"]: note["detail"] for note in audited.json["notes"]}


def stored():
    files = [file for side in ("cassettes", "evidence") for file in Path(side).rglob("*") if file.is_file()]
    return b"\n".join(map(Path.read_bytes, files)).decode("latin-1")


PYTHON_CLIENTS = """
import asyncio, ssl, aiohttp, certifi, httpx, requests, urllib3
async def with_aiohttp(url):
    async with aiohttp.ClientSession() as session, session.get(url) as response:
        return await response.text()
def own_trust():
    return ssl.create_default_context(cafile=certifi.where())
clients = {
    "urllib": get,
    "requests": lambda url: requests.get(url).text,
    "httpx": lambda url: httpx.get(url).text,
    "aiohttp": lambda url: asyncio.run(with_aiohttp(url)),
    "urllib3": lambda url: urllib3.PoolManager().request("GET", url).data.decode(),
    "transport": lambda url: httpx.Client(transport=httpx.HTTPTransport()).get(url).text,
    "certifi": lambda url: httpx.get(url, verify=own_trust()).text,
}
"""
CURL = "clients = {'curl': lambda url: run('curl', '-sS', url)}"
NODE = """
FETCH = "fetch(process.argv[1]).then(r => r.text()).then(console.log)"
OWN = "require(process.argv[1].split(':')[0]).get(process.argv[1], {ca: require('tls').rootCertificates}, r => r.pipe(process.stdout))"
clients = {"fetch": lambda url: run("node", "-e", FETCH, url), "own": lambda url: run("node", "-e", OWN, url)}
"""
EACH_CLIENT = """
ask("First")
for name, fetch in clients.items():
    for url in sys.argv[1:]:
        row(f"{name} {url[:5]}", reply=fetch(f"{url}/{name}"))
"""


@pytest.mark.parametrize(
    ("clients", "needs", "count"),
    [(PYTHON_CLIENTS, sys.executable, 7), (CURL, "curl", 1), (NODE, "node", 2)],
    ids=["python", "curl", "node"],
)
def test_each_client_is_recorded_and_replayed(record, start, https, isolated, clients, needs, count):
    if not shutil.which(needs):
        pytest.skip(f"{needs} is not installed")
    plain, secure = start(Site()), https(Site())
    done = record(GET + clients + EACH_CLIENT, plain.url, secure.url)
    found = set(replies(done).values())
    assert len(found) == 2 * count
    assert all(text.startswith("found ") for text in found)
    assert len(plain.seen) == len(secure.seen) == count
    assert sum(traffic(done)["requests"].values()) == 2 * count
    assert traffic(done)["failed"] == []
    assert done.json["arms"]["program"]["execution"]["needs"] == []


def test_calls_in_any_format_are_budgeted_at_a_url_in_the_code(record, https, cli):
    second = https(Provider())
    body = """
import requests
gemini = sys.argv[1] + "/v1beta/models/m"
turn = {"contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}
for task, (url, request) in enumerate([
    (sys.argv[1] + "/v1/chat/completions", chat("Hi")),
    (sys.argv[1] + "/v1/completions", {"model": "m", "prompt": "Hi"}),
    (gemini + ":generateContent?key=AIzaInTheQuery0123456789", turn),
    (gemini + ":streamGenerateContent?alt=sse", turn),
    (gemini + ":batchEmbedContents", {"requests": [{"content": turn["contents"][0]}]}),
]):
    headers = {} if "?key" in url else {"x-goog-api-key": "AIzaInTheHeader0123456789"}
    row(task, reply=requests.post(url, json=request, headers=headers).text)
"""
    assert record(body, second.root, flags=["--set", "budget.calls=3"]).code == 3
    assert len(second.requests) == 3
    done = cli("resume", "mine", "--set", "budget.calls=5", "--json", *command(second.root))
    assert len(replies(done)) == done.json["usage"]["calls"] == len(second.requests) == 5
    assert done.json["model"]["hosts"] == [f"127.0.0.1:{second.server_port}"]
    assert second.headers[2]["x-goog-api-key"] == "AIzaInTheQuery0123456789"
    assert second.paths[3].endswith("?alt=sse")
    assert "AIzaInThe" not in stored()
    assert replies(record(None, second.root, name="again", flags=["--reuse", "mine"])) == replies(done)
    assert len(second.requests) == 5


def test_a_path_like_a_models_is_plain_http_if_it_names_no_model(record, start):
    site = start(Site())
    done = record(
        GET + "ask('First'); row(1, reply=get(sys.argv[1] + '/completions', b'{\"prefix\": \"a\"}'))", site.url
    )
    assert traffic(done)["posts"] == [f"POST //127.0.0.1:{site.server_port}/completions"]
    assert done.json["usage"]["calls"] == 1


def test_keys_cookies_and_tokens_reach_the_server_and_no_file(record, https):
    names = ("header", "query", "json", "form", "basic", "cookie", "granted", "signed", "part")
    secret = {name: f"S3cret{name}0123456789" for name in names}

    def answer(seen):
        if seen.path.startswith("/login"):
            cookie = {"set-cookie": f"session={secret['cookie']}; Path=/"}
            return Response({"access_token": secret["granted"]}, headers=cookie)
        if seen.path == "/moved":
            return Response(b"", 302, {"location": f"/file?X-Amz-Signature={secret['signed']}"})
        return Response(f"{seen}{' ' * 5000}".encode())  # it echoes all that it got

    site = https(Site(answer))
    body = f"""
import requests
secret, url, session = {secret}, sys.argv[1], requests.Session()
token = session.post(url + "/login", data={{"user": "me", "password": secret["form"]}}).json()["access_token"]
row(0, reply=ask("First"))
for task, response in enumerate([
    session.get(url + "/a", params={{"key": secret["query"]}}, headers={{"x-subscription-token": secret["header"]}}),
    session.post(url + "/b", json={{"api_key": secret["json"], "password": "hunter2"}}, headers={{"authorization": "Bearer " + token}}),
    session.post(url + "/c", data={{"token": secret["part"]}}, files={{"file": b"text"}}, auth=("me", secret["basic"])),
    session.get(url + "/d", params={{"mine": os.environ["OPENAI_API_KEY"]}}),
    session.get(url + "/moved"),
], 1):
    row(task, reply=response.status_code)
print(token)
"""
    assert len(replies(record(body, site.url))) == 6
    secret["basic"] = base64.b64encode(f"me:{secret['basic']}".encode()).decode()
    everything = stored()
    for value in (*secret.values(), KEY):
        assert value in str(site.seen)
        assert value not in everything
    assert "S3cret" not in everything
    assert "hunter2" not in Path(next(Path("cassettes").rglob("program-web.jsonl"))).read_text()
    assert "PRIVATE KEY" not in everything


def test_a_resume_takes_answers_from_the_record_and_logs_in_again(record, start, cli):
    def answer(seen):
        if seen.path == "/login":
            return Response({"access_token": "Granted0123456789"})
        return fresh(seen) if seen.headers["authorization"] == "Granted0123456789" else Response(b"", 401)

    site = start(Site(answer))
    body = """
headers = {"authorization": json.loads(get(sys.argv[1] + "/login"))["access_token"]}
for task in range(3):
    row(task, reply=ask(get(urllib.request.Request(sys.argv[1] + "/search", headers=headers))))
"""
    assert record(GET + body, site.url, flags=["--set", "budget.calls=1"]).code == 3
    done = cli("resume", "mine", "--set", "budget.calls=3", "--json", *command(site.url))
    assert all(reply.startswith("found") for reply in replies(done).values())
    assert [seen.path for seen in site.seen] == ["/login", "/search", "/search", "/login", "/search"]


def test_a_resume_does_not_ask_again_for_a_reply_that_echoes_a_key(record, start, cli, provider):
    key = "77aa88bb99cc00dd11ee"

    def answer(seen):
        page = {"score": len(site.seen), "next": f"/{len(site.seen)}?api_key={key}"}
        return Response(page) if seen.path.endswith(key) else Response(b"", 401)

    site = start(Site(answer))
    body = f"""
page = {{"next": "/0?api_key={key}"}}
for task in range(3):
    page = json.loads(get(sys.argv[1] + page["next"]))
    row(task, reply=ask(page["score"]))
"""
    assert record(GET + body, site.url, flags=["--set", "budget.calls=1"]).code == 3
    assert len(replies(cli("resume", "mine", "--set", "budget.calls=3", "--json", *command(site.url)))) == 3
    assert len(site.seen) == len(provider.requests) == 3


def test_a_resume_gets_a_new_token_with_the_rest_of_the_recorded_reply(record, start, cli, provider):
    def answer(seen):
        return Response({"score": len(site.seen), "more": f"/x?access_token=Granted01234567{len(site.seen)}"})

    site = start(Site(answer))
    body = "for task in range(3): row(task, reply=ask(json.loads(get(sys.argv[1]))['score']))"
    assert record(GET + body, site.url, flags=["--set", "budget.calls=1"]).code == 3
    assert len(replies(cli("resume", "mine", "--set", "budget.calls=3", "--json", *command(site.url)))) == 3
    assert len(provider.requests) == 3
    assert "Granted" not in stored()


def test_a_download_is_kept_once_up_to_the_limit(record, start, monkeypatch):
    monkeypatch.setattr("xplearn.proxy.recorded_web.DOWNLOADS_LIMIT", 400_000)
    site = start(Site(lambda seen: Response(bytes([255, len(seen.path)]) * 150_000)))
    body = """
import hashlib
ask("First")
row("size", reply=urllib.request.urlopen(urllib.request.Request(sys.argv[1] + "/a", method="HEAD")).headers["content-length"])
for name in sys.argv[2:]:
    row(name, reply=hashlib.md5(get(f"{sys.argv[1]}/{name}").encode()).hexdigest())
"""
    assert replies(record(GET + body, site.url, "a", "b", "c"))["size"] == "300000"
    assert 300_000 < sum(file.stat().st_size for file in Path("cassettes").rglob("*.jsonl")) < 500_000
    stopped = record(None, site.url, "a", "other", name="more")
    assert stopped.code == 3
    assert "downloads" in stopped.err


def test_a_server_with_a_bad_certificate_gets_nothing(record, start, https):
    site, model = (secured(start(server), Authority()) for server in (Site(), Provider()))
    done = record(GET + "ask('First'); row(1, reply=get(sys.argv[1]))", site.url)
    assert "CERTIFICATE_VERIFY_FAILED" in traffic(done)["failed"][0]["problem"]
    stopped = record(GET + "get(sys.argv[1] + '/chat/completions', json.dumps(chat(1)).encode())", model.url, name="b")
    assert stopped.code == 3
    assert "CERTIFICATE_VERIFY_FAILED" in stopped.err
    assert site.seen == model.requests == []


def test_the_users_own_proxy_is_honoured_and_a_name_needs_no_look_up(record, start, https, env, provider):
    model = https(Provider())
    gateway = start(Site(tunnels_to=model.server_port))
    address = gateway.url.replace("//", "//me:ProxyPassword123@")
    env(HTTPS_PROXY=address, HTTP_PROXY=address)
    body = """
import _socket, socket, urllib3
real = _socket.getaddrinfo
def only_numbers(host, *rest):
    if host.endswith(".test"):
        raise socket.gaierror(-2, "Name or service not known")
    return real(host, *rest)
_socket.getaddrinfo = only_numbers
row(0, reply=ask("First"))
row(1, reply=get("http://site.test/page"))
row(2, reply=get("https://model.test/v1/chat/completions", json.dumps(chat("a")).encode()))
row(3, reply=urllib3.request("POST", "https://judge.test/v1/chat/completions", json=chat("b")).data.decode())
"""
    done = record(GET + body)
    assert replies(done)["1"].startswith("found")
    assert [seen.path for seen in gateway.seen] == ["http://site.test/page", "model.test:443", "judge.test:443"]
    assert all("proxy-authorization" in seen.headers for seen in gateway.seen)
    assert model.prompts == ["a", "b"]
    assert {"model.test", "judge.test"} < set(done.json["model"]["hosts"])
    assert "ProxyPassword123" not in stored()


def test_another_client_on_the_machine_is_turned_away(record, start):
    site, statuses = start(Site()), []
    host = site.url.removeprefix("http://")

    def visit():
        wait_for("port")
        for line in (f"CONNECT {host}", f"ROUTE {host}", f"GET {site.url}/"):
            for password in ("", "Proxy-Authorization: Basic eHBsZWFybjpndWVzcw==\r\n"):
                with socket.create_connection(("127.0.0.1", int(Path("port").read_text()))) as visitor:
                    visitor.sendall(f"{line} HTTP/1.1\r\nHost: {host}\r\n{password}\r\n".encode())
                    statuses.append(visitor.recv(100).split()[1])
        Path("visited").touch()

    threading.Thread(target=visit, daemon=True).start()
    body = """
    with open("new", "w") as file:
        file.write(str(urlsplit(os.environ["HTTP_PROXY"]).port))
    os.rename("new", "port")
    while "dummy" not in os.environ["OPENAI_API_KEY"] and not os.path.exists("visited"):
        time.sleep(0.01)
    row(1, reply=ask(open(os.environ["SSL_CERT_FILE"]).read().count("-----BEGIN")))
    """
    done = record(body)
    assert statuses == [b"407"] * 6
    assert site.seen == []
    assert traffic(done)["turned_away"] == 6
    assert replies(done)["1"].startswith("1 ->")  # the program is given one certificate, and no key


@on_linux
@needs_curl
def test_a_connection_round_the_proxy_stops_the_run_before_it_is_made(record, start, cli):
    site = start(Site())
    route = f"CONNECT //127.0.0.1:{site.server_port}"
    stopped = record(GET + "ask('First'); row(1, reply=run('curl', '-s', '--noproxy', '*', sys.argv[1]))", site.url)
    assert stopped.code == 3
    assert route in stopped.err
    assert not Path("rows.jsonl").exists()
    done = record(None, site.url, name="allowed", flags=["--allow-refused", route])
    assert traffic(done)["not_watched"] is None
    assert done.json["arms"]["program"]["refused_routes"] == [route]
    assert site.seen == []


def test_elsewhere_the_verdict_says_that_this_was_not_checked(record, cli, monkeypatch):
    monkeypatch.setattr("xplearn.proxy.watcher._why_not_here", lambda: "that needs Linux")
    assert traffic(record("row(1, reply=ask('First'))"))["not_watched"] == "that needs Linux"
    assert "round the proxy" in next(Path("evidence").rglob("report.html")).read_text()


def test_another_protocol_stops_the_run(record, start):
    site = start(Site())
    body = "import socket; ask(1); s = socket.create_connection(('127.0.0.1', int(sys.argv[1]))); s.send(b'PING'); s.recv(1)"
    stopped = record(body, site.server_port)
    assert stopped.code == 3
    assert f"CONNECT //127.0.0.1:{site.server_port}" in stopped.err


@needs_curl
@pytest.mark.parametrize("how", ["isolated", "no_bubblewrap"])
def test_a_server_of_the_programs_own_runs_in_a_replay_too(record, provider, request, how):
    request.getfixturevalue(how)
    body = """
import http.server, socket, threading
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        answer = ask(self.path + self.rfile.read(int(self.headers.get("content-length", 0))).decode())
        self.wfile.write(b"HTTP/1.0 200 OK\\r\\n\\r\\n" + answer.encode())
    do_POST = do_GET
server = http.server.HTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
server.server_bind()
url = f"http://127.0.0.1:{server.server_port}"
assert get(url) == "failed" and socket.socket().connect_ex(server.server_address)
server.server_activate()
threading.Thread(target=server.serve_forever, daemon=True).start()
row(1, reply=get(url + "/urllib", b"-body"))
row(2, reply=run("curl", "-sS", url + "/curl"))
row(3, reply=run("curl", "-sS", "--proxytunnel", url + "/tunnel"))
row(4, reply=run("curl", "-sS", "--noproxy", "*", url + "/direct"))
row(5, reply=post(None, "/socket", url).read().decode())
"""
    done = record(GET + body)
    assert len(replies(done)) == 5
    assert provider.prompts == ["/urllib-body", "/curl", "/tunnel", "/direct", "/socketnull"]
    assert traffic(done)["own_servers"] == 1
    assert traffic(done)["failed"] == []


SEARCHES = GET + "for task in range(3): row(task, reply=ask(get(f'{sys.argv[1]}/search?q={task}')))"


def test_a_tool_that_fails_for_a_while_is_asked_again(record, start):
    site = start(Site(first_then(Response(b"", 503), Response(b"found"), Response(b"", 429), DROP, then=fresh)))
    done = record(SEARCHES, site.url)
    assert all(reply.startswith("found") for reply in replies(done).values())
    assert traffic(done)["failed"] == []


@pytest.mark.parametrize("failure", [Response(b"", 500), DROP], ids=["500", "dropped"])
def test_a_tool_that_goes_down_stops_the_run_until_it_is_back(record, start, provider, cli, failure):
    site = start(Site(first_then(Response(b"found"), then=lambda seen: failure)))
    stopped = record(SEARCHES, site.url)
    assert stopped.code == 3
    assert provider.prompts == ["found"]
    site.answer = fresh
    assert all(
        reply.startswith("found") for reply in replies(cli("resume", "mine", "--json", *command(site.url))).values()
    )


def test_a_failure_before_a_tools_first_answer_is_not_accepted(record, start):
    stopped = record(SEARCHES, start(Site(first_then(DROP, then=fresh))).url)
    assert stopped.code == 3
    assert "/search" in stopped.err


def test_a_server_that_never_answers_stops_nothing_and_is_in_the_evidence(record, start, cli, closed_port, isolated):
    traces = start(Site(first_then(Response(b""), then=lambda seen: Response(b"", 503))))
    body = """
for task in range(2):
    get(sys.argv[2] + "/v1/traces", os.urandom(8))
row(1, update=get(f"http://127.0.0.1:{sys.argv[1]}/latest"), reply=ask("First"))
"""
    done = record(GET + body, closed_port, traces.url)
    assert [one["is_telemetry"] for one in traffic(done)["failed"]] == [False, True]
    note = notes(cli, closed_port, traces.url)["failed_requests"]
    assert "/latest" in note
    assert "/v1/traces" not in note
    assert len(traces.seen) == 2


def test_a_replay_sends_nothing_and_need_not_make_every_request(record, start, no_bubblewrap):
    site = start(Site())
    body = "get(sys.argv[1] + ('/new' if 'dummy' in os.environ['OPENAI_API_KEY'] else '/old')); row(1, reply=ask(1))"
    done = record(GET + body, site.url)
    assert done.code == 0
    assert "/new" in done.err
    assert [seen.path for seen in site.seen] == ["/old"]


def test_a_request_may_differ_in_the_runs_own_paths_and_the_audit_shows_it(record, start, cli, isolated):
    site = start(Site())
    done = record(GET + "row(1, reply=ask(get(sys.argv[1], json.dumps({'in': os.getcwd()}).encode())))", site.url)
    assert replies(done)["1"].startswith("found")
    assert "web request" in notes(cli, site.url)["inexact_replay"]
    assert json.loads(site.seen[0].body) == {"in": str(Path.cwd())}
