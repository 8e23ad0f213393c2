"""This runs an answer and its tests inside the sandbox. It is handed over as text, and cannot import xplearn."""

import linecache
import os
import sys
import traceback
import types

ANSWER, TESTS = "<answer>", "<tests>"


def run(code: str, tests: str, mark: str) -> None:
    """End the output with the mark and the outcome. The mark is missing if the answer has ended the process."""
    output, write, leave = os.dup(1), os.write, os._exit
    module = sys.modules["answer"] = sys.modules["__main__"] = types.ModuleType("answer")
    outcome, said = "passed", ""
    try:
        execute(code, ANSWER, module)  # under this name, what it does only as a script is left out
        module.__name__ = "__main__"
        execute(tests, TESTS, module)
    except BaseException as error:
        frames = traceback.extract_tb(error.__traceback__)
        files = {frame.filename for frame in frames}
        is_from_the_tests = TESTS in files and ANSWER not in files
        if is_from_the_tests and isinstance(error, ModuleNotFoundError):
            outcome = f"lacks {error.name}"
        elif not (is_from_the_tests and isinstance(error, SystemExit) and not error.code):  # as unittest.main ends
            shown = traceback.format_list([frame for frame in frames if frame.filename in (ANSWER, TESTS)])
            outcome, said = "failed", "".join([*shown, *traceback.format_exception_only(error)])
    write(output, f"{said}{mark}{outcome}".encode(errors="replace"))
    leave(0)


def execute(source: str, name: str, module: types.ModuleType) -> None:
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    exec(compile(source, name, "exec"), vars(module))
