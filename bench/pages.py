"""The report of a study with long questions, long replies and a growing playbook, in a real browser."""

import random
import statistics
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from bench.measuring import Figure, timed, whole_process
from bench.study import WORDS
from tests.support.browser import chromium
from tests.support.gaia import reply
from tests.support.runs import evidence_path, only_run
from tests.support.server import Server
from tests.support.study import is_attempt, task_of, write_tasks

TASKS, METHODS = 600, ("none", "examples", "ace")


def report() -> Iterator[Figure]:
    chance = random.Random(0)

    def prose(lines: int, words: int) -> str:
        return "\n".join(" ".join(chance.choices(WORDS, k=words)) for _ in range(lines))

    def answer(request: dict[str, Any]) -> Any:
        server.requests.clear(), server.headers.clear()
        if not is_attempt(request):
            return reply(request, prose(3, 25))
        return reply(request, f"{prose(8, 15)}\nFINAL ANSWER: {task_of(request) + chance.randrange(2)}")

    tasks = [{"question": f"Case n{number}: {prose(1, 50)}", "answer": number} for number in range(TASKS)]
    with closing(server := Server(answer)):
        flags = ["--methods", ",".join(METHODS), "--retrieval", "keyword", "--base-url", server.url, "--model", "m"]
        whole_process("study", write_tasks(tasks), *flags, "--set", "budget.tokens=1000000000", repeats=1)
    path = evidence_path(only_run()).with_name("report.html").resolve()
    with chromium() as browser:
        pages = [browser.new_page() for _ in range(3)]
        seconds = [timed(lambda page=page: (page.goto(path.as_uri()), page.screenshot())) for page in pages]
        assert pages[0].evaluate("allSides.length") == TASKS * len(METHODS)
    yield Figure(
        f"a report of {TASKS} tasks and three methods, with every attempt", path.stat().st_size / 1e6, "MB", at_most=8
    )
    yield Figure("loading and drawing it", statistics.median(seconds), "s", at_most=2)
