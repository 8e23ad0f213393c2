import threading
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
from ddgs.exceptions import DDGSException, TimeoutException
from ddgs.http_client import HttpClient

from tests.support.server import DROP, Response
from xplearn.core.errors import Unavailable
from xplearn.tools.search import CONTROL_QUERY, SearchHit, search

FOUND = {"results": [{"title": "T", "url": "u", "content": "c"}]}
CAPTCHA = {"results": [], "unresponsive_engines": [["a", "CAPTCHA"]]}


@pytest.fixture
def searxng(serve):
    """Starts a SearXNG that answers with a function of the query."""

    def start(answer):
        server = serve(lambda request: answer(parse_qs(urlsplit(server.paths[-1]).query)["q"][0]))
        return server

    return start


def test_searxng_gives_at_most_eight_hits(searxng):
    server = searxng(lambda query: {"results": [{"title": "T", "url": f"u{n}", "content": None} for n in range(20)]})
    assert search("梨 & b", server.url + "/", seconds=30) == [SearchHit("T", f"u{n}", "") for n in range(8)]
    asked = urlsplit(server.paths[0])
    assert (asked.path, parse_qs(asked.query)) == ("/v1/search", {"q": ["梨 & b"], "format": ["json"]})


def test_no_results_from_engines_that_all_answered_is_a_result_at_once(searxng, trial):
    server = searxng(lambda query: {"results": [], "unresponsive_engines": []})
    assert (trial(searxng=server.url)("web_search", query="a"), len(server.paths)) == ("Nothing was found.", 1)


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (Response(b"", 403), "search.formats"),
        (Response(b"", 429), "HTTP 429"),
        (Response(b"<html>"), "SearXNG's JSON"),
        ({"results": [1]}, "SearXNG's JSON"),
        (CAPTCHA, "may be blocking"),
        (DROP, "could not be reached"),
    ],
)
@pytest.mark.slow
def test_a_searxng_that_keeps_failing_stops_the_run_with_nothing_recorded(searxng, trial, response, message):
    use = trial(searxng=searxng(lambda query: response).url)
    with pytest.raises(Unavailable, match=message):
        use("web_search", query="a")
    assert use.recorded() == []


def test_a_silent_searxng_is_unavailable(serve):
    over = threading.Event()
    with pytest.raises(Unavailable, match=r"time limit of 0\.1 s"):
        search("a", serve(lambda request: over.wait(30) and DROP).url, seconds=0.1)
    over.set()


@pytest.mark.parametrize("blocked", [1, 2, 9])
def test_a_block_that_passes_is_waited_out(searxng, trial, blocked):
    server = searxng(lambda query: CAPTCHA if len(server.paths) <= blocked else FOUND)
    use = trial(searxng=server.url)
    assert (use("web_search", query="a"), len(use.recorded())) == ("T\nu\nc", 1)


@pytest.mark.parametrize(
    ("response", "shown"),
    [(CAPTCHA, "Nothing was found."), (Response(b"", 500), "Error: this search failed, although others work")],
)
def test_a_query_that_alone_keeps_failing_does_not_hold_up_the_run(searxng, trial, response, shown):
    server = searxng(lambda query: FOUND if query == CONTROL_QUERY else response)
    assert trial(searxng=server.url)("web_search", query="a").startswith(shown)


@pytest.fixture
def engines(monkeypatch):
    """Puts a function of the query in place of the search engines behind the real ddgs. Wikipedia always answers."""

    def start(answer):
        def request(client, method, url, params=None, data=None, **options):
            if "opensearch" in url:
                return SimpleNamespace(status_code=200, text='["a", ["A"], [""], ["https://en.wikipedia.org/wiki/A"]]')
            if "pedia" in url:
                return SimpleNamespace(status_code=404, text="")
            status, text = answer(CONTROL_QUERY if CONTROL_QUERY in str([params, data]) else "a")
            return SimpleNamespace(status_code=status, text=text, content=text.encode())

        monkeypatch.setattr(HttpClient, "request", request)

    return start


def results_page(query):
    hit = '<div class="result__body body"><h2>T</h2><a href="https://site.test/">c</a></div>'
    return 200, f"<html><body>{hit}</body></html>"


def raising(error):
    def answer(query):
        raise error

    return answer


@pytest.mark.parametrize(
    "answer",
    [
        lambda query: (429, ""),
        lambda query: (200, "<html><body>Prove that you are human.</body></html>"),
        raising(TimeoutException("timed out")),
        raising(DDGSException("ConnectError")),
    ],
)
def test_engines_that_block_ddgs_stop_the_run_although_wikipedia_answers(engines, trial, answer):
    engines(answer)
    use = trial()
    with pytest.raises(Unavailable, match="web search is not working"):
        use("web_search", query="a")
    assert use.recorded() == []


def test_what_little_ddgs_finds_is_shown_if_the_engines_work(engines, trial):
    engines(lambda query: results_page(query) if query == CONTROL_QUERY else (200, "<html><body></body></html>"))
    assert trial()("web_search", query="a") == "A\nhttps://en.wikipedia.org/wiki/A\n"
    engines(results_page)
    assert SearchHit("T", "https://site.test/", "c") in search("a", None, seconds=30)


@pytest.mark.parametrize("error", [DDGSException("No results found."), TimeoutException("http://me:secret@proxy")])
def test_an_error_of_ddgs_is_never_taken_for_no_results_nor_quoted(monkeypatch, error):
    monkeypatch.setattr("ddgs.DDGS", lambda timeout: SimpleNamespace(text=lambda query, **_: raising(error)(query)))
    with pytest.raises(Unavailable, match="web search is not working") as raised:
        search("a", None, seconds=30)
    assert "secret" not in str(raised.value)
