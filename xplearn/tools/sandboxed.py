"""The program inside the sandbox. It is handed over as text, and cannot import xplearn."""

import ast
import json
import linecache
import os
import resource
import site
import sys
import traceback
import types
from contextlib import suppress

NAME = "<code>"


def main() -> None:
    with os.fdopen(int(sys.argv.pop()), "rb") as file:
        job = json.load(file)
    for name, value in job["limits"].items():
        with suppress(ValueError):  # the limit is lower already, or macOS refuses it
            resource.setrlimit(getattr(resource, name), (value, value))
    sys.path += job["packages"]
    sys.path.append("")  # last, so that an attachment named `random.py` breaks no import
    os.environ["PYTHONPATH"] = os.pathsep.join(job["packages"])  # for a Python that the code starts
    site.setquit()
    sys.stdout.write(job["started"])
    try:
        execute(job["code"])
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != NAME:
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        sys.exit(1)


def execute(code: str) -> None:
    linecache.cache[NAME] = (len(code), None, code.splitlines(keepends=True), NAME)
    module = sys.modules["__main__"] = types.ModuleType("__main__")  # where pickle looks for the code's functions
    tree = ast.parse(code, NAME)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, NAME, "exec"), vars(module))
    if isinstance(last, ast.Expr):
        sys.displayhook(eval(compile(ast.Expression(last.value), NAME, "eval"), vars(module)))


if __name__ == "__main__":
    main()
