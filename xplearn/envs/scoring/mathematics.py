"""The scorer `math` asks the library Math-Verify whether two expressions are equal.

The library runs in a process of its own, since only a main thread can give up on an answer such as 9^{9^{9^9}}.
"""

import atexit
import json
import logging
import re
import subprocess
import sys
import threading
from contextlib import ExitStack
from functools import cache

from xplearn.core.errors import Stopped
from xplearn.core.extras import needs
from xplearn.core.processes import started
from xplearn.envs.scoring.quantities import read_quantity
from xplearn.envs.scoring.spelling import plain
from xplearn.envs.scoring.units import is_unit

SECONDS = 20
DECIMALS = 15
_TYPED_AS_LATEX = (
    (r"\*\*", "^"),
    (r"(?<![\\a-z])pi\b", r"\\pi "),
    (r"(?:√|(?<![\\a-z])sqrt)(\d+|[a-z]|\([^()]*\))", r"\\sqrt{\1}"),
)
_one_at_a_time = threading.Lock()


def require_library() -> None:
    with needs("math"):
        import math_verify  # noqa: F401


def same_mathematics(answer: str, expected: str) -> bool:
    if _is_no_mathematics(plain(answer), plain(expected)):
        return False
    with _one_at_a_time:
        judge = _judge()
        assert judge.stdin and judge.stdout
        try:
            judge.stdin.write(json.dumps([answer, expected]).encode() + b"\n")
            judge.stdin.flush()
            return bool(json.loads(judge.stdout.readline()))
        except (OSError, ValueError):
            _judge.cache_clear()
            raise Stopped("the process of the scorer math ended, so the answer is not scored yet") from None


def _is_no_mathematics(answer: str, expected: str) -> bool:
    """Return whether the library would misread them: it drops units, and takes "tea" and "eat" for equal products."""
    given, key = read_quantity(answer), read_quantity(expected)
    if given and key:
        are_words = all(is_unit(one.unit, "", one.unit) for one in (given, key))
        return given.value != key.value or (bool(given.unit) and are_words)
    return all(re.fullmatch(r"[A-Za-z ]{3,}", text) for text in (answer, expected))


@cache
def _judge() -> "subprocess.Popen[bytes]":
    stack = ExitStack()
    atexit.register(stack.close)
    # -P keeps the user's folder out of the imports.
    command = [sys.executable, "-P", "-m", __name__]
    return stack.enter_context(started(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))


def _serve() -> None:
    from math_verify import LatexExtractionConfig, parse, verify

    def expression(text: str) -> list[object]:
        for typed, latex in _TYPED_AS_LATEX:
            text = re.sub(typed, latex, text)
        # In a box the whole text is parsed. Otherwise the library would pick one number out of "3 or 4".
        boxed = f"\\boxed{{{text}}}"
        return list(parse(boxed, [LatexExtractionConfig()], "no_fallback", "first_match", parsing_timeout=SECONDS))

    logging.disable()
    for line in sys.stdin:
        answer, expected = map(expression, json.loads(line))
        is_equal = verify(expected, answer, float_rounding=DECIMALS, timeout_seconds=SECONDS)
        sys.stdout.write(json.dumps(bool(is_equal)) + "\n")
        sys.stdout.flush()


if __name__ == "__main__":
    _serve()
