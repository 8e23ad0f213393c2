"""A scorer can run an answer's code and then its tests, in the sandbox."""

import secrets
from functools import cached_property
from pathlib import Path

from xplearn.core.data import Data
from xplearn.core.errors import Stopped
from xplearn.tools.failure import TRIES, MaybeTransient, ToolError
from xplearn.tools.sandbox import CodeResult, Sandbox, find_sandbox

OUTPUT_CHARS = 2000


class Tested(Data):
    passed: bool
    output: str


class Tester:
    """The sandbox is looked for when the first tests are run, since most scorers need none."""

    @cached_property
    def _sandbox(self) -> Sandbox:
        try:
            return find_sandbox()
        except ToolError as error:
            raise Stopped(f"the scorer runs tests, and cannot go on: {error}") from None

    def run(self, code: str, tests: str, seconds: float, memory_mb: int) -> Tested:
        """The tests pass only if they reach their end, which an exit status of 0 does not show."""
        mark = secrets.token_hex(8)
        runner = Path(__file__).with_name("tested.py").read_text(encoding="utf-8")
        ran = self._run(f"{runner}\nrun({code!r}, {tests!r}, {mark!r})", seconds, memory_mb)
        output, _, ending = ran.output.partition(mark)
        if ending.startswith("lacks "):
            lacking = ending.removeprefix("lacks ").strip()[:100]
            raise Stopped(f"the scorer's tests import {lacking}, which the sandbox lacks; install it beside xplearn")
        if ran.ok and not ending:
            output += "\n[the code ended the program before the tests had ended]"
        return Tested(passed=ran.ok and ending == "passed", output=output.strip())

    def _run(self, program: str, seconds: float, memory_mb: int) -> CodeResult:
        for _ in range(TRIES):
            try:
                return self._sandbox.run(program, {}, seconds=seconds, memory_mb=memory_mb, output_chars=OUTPUT_CHARS)
            except MaybeTransient as failure:  # a signal that comes each time is the code's own
                output = failure.result
        return CodeResult(output, ok=False)
