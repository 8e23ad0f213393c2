import json
from pathlib import Path

import pytest

from tests.support.gaia import reply
from tests.support.runs import only_run
from tests.support.study import is_attempt, rows, system_of, write_tasks
from xplearn.studies.own_scorer import Attempt
from xplearn.tools import testing

RUNS_TESTS = "return attempt.run_tests(attempt.code, attempt.task['tests'])"
RIGHT = "def double(x):\n    return 2 * x\n"
TESTS = "assert double(2) == 4"


@pytest.fixture
def scored(study):
    def run(body, methods="none", *flags, says=f"Here:\n```python\n{RIGHT}```"):
        tasks = [{"question": f"Write double, try {number}", "tests": f"{TESTS} # hidden"} for number in range(2)]
        Path("tasks.json").write_text(json.dumps(tasks))
        Path("scorer.py").write_text(f"import xplearn\n@xplearn.scorer\ndef mine(attempt):\n    {body}\n")
        flags = ("--scorer", "scorer.py:mine", *flags)
        return study(methods, *flags, on="tasks.json", model=lambda request: reply(request, says))

    return run


@pytest.mark.slow
def test_a_replay_of_tests_needs_no_sandbox(scored, cli, sandbox_works, monkeypatch):
    done = scored(RUNS_TESTS)
    assert done.methods["none"]["score"]["mean"] == 1
    assert "hidden" not in json.dumps(done.requests)
    monkeypatch.setenv("PATH", "")
    assert cli("audit", only_run(), "--code", "scorer.py", "--dataset", "tasks.json").code == 0


@pytest.mark.slow
def test_a_missing_sandbox_stops_the_run_though_the_scorer_catches_everything(scored, cli, sandbox_works, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        done = scored(f"try: {RUNS_TESTS}\n    except BaseException: return 0")
    assert done.methods["none"]["scored"] == 0
    assert "sandbox" in done.err
    resumed = cli("resume", only_run(), "--code", "scorer.py", "--json")
    assert resumed.json["arms"]["study"]["methods"]["none"]["correct"] == 2
    assert len(done.requests) == 2


@pytest.mark.parametrize("body", ["return attempt.task['nope']", "return 2", "return attempt.run_tests('', 'a b')"])
def test_a_scorer_that_fails_stops_the_run(scored, body):
    done = scored(body)
    assert done.code == 3
    assert "scorer.py" in done.err


@pytest.mark.parametrize(("reason", "is_shown"), [("Mind the carry.", True), ("Mind that it is desk-tides.", False)])
def test_a_retry_gets_the_reason_unless_that_holds_the_answer(study, reason, is_shown):
    Path("hint.py").write_text(f"import xplearn\n@xplearn.scorer\ndef hint(attempt):\n    return False, {reason!r}")
    done = study("retry,reflexion", "--code", "hint.py", "--attempts", 2, on=write_tasks(rows(1)))
    assert any("Mind" in str(request) for request in done.requests) == is_shown


@pytest.mark.parametrize(("feedback", "is_shown"), [("score", True), ("none", False)])
@pytest.mark.slow
def test_the_scorer_gets_the_whole_reply_and_methods_get_its_reason(scored, feedback, is_shown):
    body = "return 0.5, 'SAW ' + attempt.reply[:5] + attempt.answer"
    done = scored(body, "none,history", "--feedback", feedback, says="First this.\nFINAL ANSWER: 7")
    assert done.methods["none"]["score"]["mean"] == 0.5
    assert any("SAW First7" in system_of(request) for request in filter(is_attempt, done.requests)) == is_shown


@pytest.mark.parametrize(
    ("code", "tests", "passed"),
    [
        (RIGHT + "if __name__ == '__main__':\n    input()", TESTS, True),
        (RIGHT + "print('x' * 100_000)", TESTS, True),
        (RIGHT, f"import unittest\nclass T(unittest.TestCase):\n def test(self): {TESTS}\nunittest.main()", True),
        ("", f"import unittest\nclass T(unittest.TestCase):\n def test(self): {TESTS}\nunittest.main()", False),
        ("def double(x): return x", TESTS, False),
        ("def double(x", TESTS, False),
        ("import sys\nsys.exit(0)", TESTS, False),
        ("def double(x): exit(0)", TESTS, False),
        ("import os\nprint('passed')\nos._exit(0)", TESTS, False),
        ("import no_such_package", TESTS, False),
        ("import ctypes\nctypes.string_at(0)", TESTS, False),
        ("import os\nos.kill(os.getpid(), 9)", TESTS, False),
    ],
)
@pytest.mark.slow
def test_tests_pass_only_if_they_reach_their_end(sandbox_works, code, tests, passed):
    assert testing.Tester().run(code, tests, 30, 512).passed == passed


def test_an_endless_loop_is_the_answers_failure(sandbox_works):
    tested = testing.Tester().run("while True: pass", TESTS, 1, 512)
    assert not tested.passed
    assert "time limit" in tested.output


def test_a_package_that_the_tests_lack_stops_the_run(scored, sandbox_works):
    done = scored("return attempt.run_tests(attempt.code, 'import no_such_package')")
    assert done.methods["none"]["scored"] == 0
    assert "no_such_package" in done.err


@pytest.mark.parametrize(
    ("said", "code"),
    [
        (f"```python\n{RIGHT}```\nUse it so:\n```python\ndouble(1)\n```", RIGHT),
        (f"```\ndef draft(): ...\n```\nFINAL ANSWER: ```python\n{RIGHT}```", RIGHT),
        (f"```python\n{RIGHT}```\nFINAL ANSWER: see above", RIGHT),
        (f"Easy.\nFINAL ANSWER: {RIGHT}", RIGHT),
        ("FINAL ANSWER:\n    return 1", "\n    return 1"),
        ("1. Write:\n   ```python\n   def double(x):\n       return 2 * x\n   ```\n2. Done.", RIGHT),
        (f"```python\n{RIGHT}```".replace("\n", "\r\n"), RIGHT),
        (f"```python\n{RIGHT}```\n```python\ndef test_double():\n    {TESTS}\n```", RIGHT),
        (f"```python\n    return 1\n```\n```python\n{TESTS}\n```", "    return 1\n"),
    ],
)
def test_the_code_of_a_reply(said, code):
    assert Attempt({}, said, "", None, None).code == code


def passes(code, tests):
    return Attempt({}, "", "", None, testing.Tester().run).run_tests(code, tests).passed


A_CASE = f"import unittest\nclass Checks(unittest.TestCase):\n def test(self): {TESTS}\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    "tests",
    [
        f"def test_it():\n    {TESTS}",
        f"async def test_it():\n    {TESTS}",
        f"class TestIt:\n    def test_it(self):\n        {TESTS}",
        f"assert double(0) == 0\ndef test_it():\n    {TESTS}",
        "def check(candidate):\n    assert candidate(2) == 4\ncheck(double)",
        A_CASE,
        A_CASE + "unittest.main(exit=False)",
    ],
)
def test_tests_that_are_only_defined_are_run(sandbox_works, tests):
    assert passes(RIGHT, tests)
    assert not passes("def double(x): return x", tests)


@pytest.mark.parametrize(
    "tests",
    [
        "LIMIT = int('4')\ndef same(a, b):\n    assert a == b\ndef check(candidate):\n    same(candidate(2), LIMIT)",
        "def test_it(number):\n    assert double(number)",
        "class TestIt:\n    def setup_method(self): ...\n    def test_it(self): ...",
    ],
)
def test_tests_that_cannot_be_run_are_refused(tests):
    with pytest.raises(ValueError, match="call"):
        passes(RIGHT, tests)


@pytest.mark.slow
def test_a_future_import_may_follow_the_prompt(sandbox_works):
    assert passes(f"import math\nfrom __future__ import annotations\n{RIGHT}", TESTS)
