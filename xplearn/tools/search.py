"""A web search that found nothing must be told from one that was blocked.

ddgs gives no sign of a block: it takes any status but 200, and a page with a CAPTCHA, for an engine that found nothing.
So after a doubtful search we send a control query, for which every working engine has results.
"""

import json
import re
import time
from dataclasses import dataclass
from typing import Any

import httpx2

from xplearn.core.errors import Unavailable
from xplearn.core.extras import needs
from xplearn.tools import network
from xplearn.tools.failure import MaybeTransient, ToolError
from xplearn.tools.network import NoAnswer

HIT_LIMIT = 8
CONTROL_QUERY = "weather forecast"

# ddgs also asks these two sites for one article each, and they go on answering while every search engine blocks us.
_ENCYCLOPEDIA = re.compile(r"https?://(\w+\.wikipedia\.org|grokipedia\.com)/")


@dataclass(frozen=True)
class SearchHit:
    title: str
    url: str
    snippet: str


class FewHits(MaybeTransient):
    """A search found next to nothing while the control query worked. If that repeats, `hits` is all there is."""

    def __init__(self, hits: list[SearchHit]) -> None:
        super().__init__("the search engines gave no results, and may be blocking this machine")
        self.hits = hits


def search(query: str, searxng: str | None, *, seconds: float) -> list[SearchHit]:
    """Return the hits. Raises Unavailable if searching does not work, and MaybeTransient if only this search fails."""
    if not query.strip():
        raise ToolError("the query is empty")

    def ask(words: str) -> list[SearchHit]:
        if searxng:
            return network.within(seconds, lambda: _ask_searxng(words, searxng, seconds))
        return network.within(seconds, lambda: _ask_ddgs(words, seconds))

    try:
        return ask(query)[:HIT_LIMIT]
    except (NoAnswer, FewHits) as failure:
        try:
            ask(CONTROL_QUERY)
        except (NoAnswer, FewHits) as outage:
            remedy = "" if searxng else "; --searxng URL names a search server of your own"
            raise Unavailable(f"web search is not working: {outage}{remedy}") from None
        if isinstance(failure, FewHits):
            raise
        raise MaybeTransient(f"this search failed, although others work: {failure}") from None


def _ask_ddgs(query: str, seconds: float) -> list[SearchHit]:
    with needs("gaia"):
        import ddgs
        from ddgs.exceptions import DDGSException

    try:
        # Its timeout is for each engine in turn, so one that hangs must leave time for the others.
        rows = ddgs.DDGS(timeout=max(1, int(seconds / 4))).text(query, max_results=HIT_LIMIT)
    except Exception as error:
        if isinstance(error, DDGSException) and str(error).startswith("No results"):
            raise FewHits([]) from None
        # Its own words can quote the address of the user's proxy.
        raise NoAnswer(f"the search engines did not answer ({type(error).__name__})") from None
    hits = _hits(rows, "href", "body")
    if len(hits) <= 2 and all(_ENCYCLOPEDIA.match(hit.url) for hit in hits):
        raise FewHits(hits)
    return hits


def _ask_searxng(query: str, base: str, seconds: float) -> list[SearchHit]:
    """Search with a SearXNG server. The user named it, so it may be private, and its name stays out of the record."""
    try:
        url = httpx2.URL(base)
        url = url.copy_with(path=url.path.rstrip("/").removesuffix("/search") + "/search")
        url = url.copy_merge_params({"q": query, "format": "json"})
        proxy = network.proxy_for(url) if url.scheme == "https" else None  # plain HTTP means a server nearby
        response, content = network.get(url, time.monotonic() + seconds, proxy=proxy)
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise NoAnswer(f"the search server could not be reached ({type(error).__name__})") from None
    if not response.is_success:
        hints = {403: "; its settings must list json under search.formats", 429: "; its limiter may be on"}
        status = response.status_code
        raise NoAnswer(f"the search server answered with HTTP {status}{hints.get(status, '')}")
    try:
        answer = json.loads(content)
        hits = _hits(answer["results"], "url", "content")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise NoAnswer("the search server did not answer with SearXNG's JSON") from None
    if not hits and answer.get("unresponsive_engines"):
        raise FewHits([])
    return hits


def _hits(rows: list[dict[str, Any]], url: str, snippet: str) -> list[SearchHit]:
    return [
        SearchHit(str(row.get("title") or ""), str(row[url]), str(row.get(snippet) or ""))
        for row in rows
        if row.get(url)
    ]
