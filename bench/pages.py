"""The report, in a real browser."""

import statistics
from collections.abc import Iterator
from contextlib import closing

from bench.measuring import Figure, timed, whole_process
from bench.recording import MOVES, record, scripted
from tests.support.browser import chromium


def report() -> Iterator[Figure]:
    with closing(scripted()) as server:
        folder, _ = record(server, "run", count=1, episodes=3000 // MOVES)
    whole_process("report", folder.record, repeats=1)
    path = (folder.derived / "report.html").resolve()
    with chromium() as browser:
        pages = [browser.new_page() for _ in range(3)]
        seconds = [timed(lambda page=page: (page.goto(path.as_uri()), page.screenshot())) for page in pages]
        assert pages[0].locator(".call").count() == 3000
    what = f"a report of 3,000 calls and {path.stat().st_size / 1e6:.0f} MB, loaded and drawn"
    yield Figure(what, statistics.median(seconds), "s", at_most=2)
