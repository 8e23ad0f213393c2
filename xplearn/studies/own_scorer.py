"""A user's scorer takes either the answer and the right one, or a whole attempt."""

import copy
import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

from xplearn.campaign.arm import Context
from xplearn.core import plugins
from xplearn.core.data import brief
from xplearn.core.errors import BadInput
from xplearn.core.user_code.failures import CodeFailed
from xplearn.core.user_code.guard import Guard, unguarded
from xplearn.core.user_code.turns import Turns
from xplearn.envs.scoring.grade import Grade
from xplearn.envs.task_file.task import FileTask
from xplearn.methods.method import sendable
from xplearn.providers.reply import without_thinking
from xplearn.tools.collecting import with_their_calls
from xplearn.tools.testing import Tested

LONGEST_REASON = 4000
_LABEL = re.compile(r"FINAL ANSWER\**:\** ?", re.IGNORECASE)
_BLOCK = re.compile(r"(^[ \t]+)?```[\w+#-]*[ \t]*\n(.*?)(?:^[ \t]*```|```[ \t]*$|\Z)", re.DOTALL | re.MULTILINE)
_DEFINITION = re.compile(r"^(?:async def|def|class) (?!test_|Test[A-Z_(:])", re.MULTILINE)
_TEST = re.compile(r"^(?:async def test_|def test_|class Test|assert )", re.MULTILINE)
_FUTURE_IMPORT = re.compile(r"^from __future__ import annotations\b.*$", re.MULTILINE)


class TestResult(NamedTuple):
    """A scorer may return this as it is: a score, and the reason for it."""

    passed: bool
    output: str

    def __bool__(self) -> bool:
        return self.passed


@dataclass(frozen=True)
class Attempt:
    """A scorer with one parameter gets this."""

    task: dict[str, Any]
    """The task has every column of its row, also those that no agent sees, and `id` and `question`."""
    reply: str
    """This is the whole of the agent's last reply."""
    answer: str
    """The answer is what follows `FINAL ANSWER:`, or else the whole reply."""
    expected: str | None
    _run_tests: Callable[[str, str, float, int], Tested] = field(repr=False)

    @property
    def code(self) -> str:
        """Return the reply's code, with its indentation: the last block that defines something other than tests."""
        reply = without_thinking(self.reply) if "</think>" in self.reply else self.reply
        reply = reply.replace("\r\n", "\n")
        final = _LABEL.split(reply)[-1]
        blocks = _blocks_in(final if final.count("```") > 1 else reply)
        definitions = [block for block in blocks if _DEFINITION.search(block)]
        without_tests = [block for block in blocks if not _TEST.search(block)]
        return str(_LABEL.sub("", (definitions or without_tests or blocks or [final])[-1]))

    def run_tests(self, code: str, tests: str, *, seconds: float = 10, memory_mb: int = 2048) -> TestResult:
        """Run the code and then the tests, as one Python module in the sandbox. They pass if they reach their end."""
        if not (isinstance(code, str) and isinstance(tests, str) and tests.strip()):
            raise TypeError("run_tests takes the code and the tests as two texts, and the tests may not be empty")
        if not (0 < seconds <= 3600 and memory_mb >= 64):
            raise ValueError("run_tests takes up to 3600 seconds, and at least 64 MB")
        tests = with_their_calls(sendable(tests))  # broken tests are the scorer's failure, and not the answer's
        if _FUTURE_IMPORT.search(code):  # it must come first, also where the scorer has put a prompt before it
            code = "from __future__ import annotations\n" + _FUTURE_IMPORT.sub("", code)
        tested = self._run_tests(sendable(code), tests, seconds, memory_mb)
        return TestResult(tested.passed, tested.output)


def _blocks_in(text: str) -> list[str]:
    """Return the fenced blocks, each without the indentation of its fence, as in a list of Markdown."""
    return [re.sub(f"(?m)^{indentation}", "", block) for indentation, block in _BLOCK.findall(text)]


def takes_an_attempt(name: str) -> bool:
    """Return whether the scorer takes one argument. One that can take two gets the answer and the right one."""
    signature = inspect.signature(plugins.find(f"scorer {name}").function)
    for count in (2, 1):
        try:
            signature.bind(*[None] * count)
        except TypeError:
            continue
        return count == 1
    raise BadInput(f"the scorer {name} should take either (attempt) or (answer, expected)")


def grade_the_answer(name: str, task: FileTask, answer: str) -> Grade:
    """Return the best grade that the answer gets against the right one or its alternatives."""
    plugin = plugins.find(f"scorer {name}")
    returned = (
        plugin.new_guard(allow_programs=False).call(plugin.function, answer, right)
        for right in (task.answer, *task.alternatives)
    )
    return max((_as_a_grade(one, name, plugin) for one in returned), key=lambda grade: grade.score)


def grade_the_attempt(name: str, task: FileTask, context: Context, answer: str, reply: str) -> Grade:
    plugin = plugins.find(f"scorer {name}")
    guard = plugin.new_guard(allow_programs=False)
    row = {"id": task.id, "question": task.question} | copy.deepcopy(task.row)
    attempt = Attempt(row, reply, answer, task.answer or None, _recorded_tests(guard, context))
    return _as_a_grade(guard.call(plugin.function, attempt), name, plugin)


def _recorded_tests(guard: Guard, context: Context) -> Callable[..., Tested]:
    turns = Turns(guard)

    def run(*arguments: Any) -> Tested:
        with turns.take(), unguarded():  # the scorer cannot catch a stop, and call the answer wrong
            return context.recorder.model(Tested, "tests", arguments, partial(run_live, *arguments))

    def run_live(*arguments: Any) -> Tested:
        tested: Tested = context.live.tester.run(*arguments)
        return tested

    return run


def _as_a_grade(returned: Any, name: str, plugin: plugins.Plugin) -> Grade:
    score, reason = returned, ""
    if isinstance(returned, tuple) and len(returned) == 2:
        score, reason = returned
    is_a_number = isinstance(score, Real) or type(score).__name__ == "bool"  # NumPy's too
    if not (is_a_number and 0 <= float(score) <= 1 and isinstance(reason, str)):
        problem = f"the scorer {name} should return True, False or a number from 0 to 1, or that and a reason"
        raise CodeFailed(f"{plugin.path.name}: {problem}", f"it returned {brief(returned)}")
    return Grade(float(score), sendable(reason)[:LONGEST_REASON])
