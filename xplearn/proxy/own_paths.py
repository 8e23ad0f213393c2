"""A run's folder, home and temporary folder lie elsewhere each time that the program is started."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import quote

from xplearn.proxy.written_times import WORD_START

Places = Mapping[str, str]
"""The path of each of `folder`, `home` and `temporary`, at one start."""

_FULL = re.compile(r"/[^/]|[A-Za-z]:[\\/].|\\\\.")  # a forged record could otherwise call a result its folder
_START = rf"(?:{WORD_START}(?<![_.~/])|(?<=://)|(?<=%20))"
_END = r"(?![\w-]|\.\w)"
_MADE_BY_TOOLS = r"(?:/tmp\.[A-Za-z0-9]{10}|/pytest-of-[\w.-]+/pytest-\d+)"  # by `mktemp` and by pytest
# `in_program/chance.py` and `chance.cjs` add this to a temporary name that is taken.
_SECOND_CHOICE = re.compile(r"(?<=[a-z0-9]{5})([a-z0-9])_again[0-9a-f]{12}")


class OwnPaths:
    """Each path stands for the one that the first start had in its place, and gets the mark of that one.

    So two places are the same only if they were at first, as when the program's folder was its home.
    """

    def __init__(self, starts: Sequence[Places]) -> None:
        first = starts[0]
        mark_of = {path: f"<{name}>" for name, path in reversed(list(first.items()))} | {"/": "/"}
        marks: dict[str, str] = {}
        for places in starts:
            for name, path in places.items():
                marks.setdefault(path, mark_of[first[name]])
        for places in starts:
            for name, path in places.items():
                for inner in first.values():
                    outer = first[name].rstrip("/") + "/"
                    if inner.startswith(outer) and "/" not in (path, inner):
                        marks.setdefault(f"{path}/{inner.removeprefix(outer)}", mark_of[inner])
        self._marks = {
            spelling: mark for path, mark in marks.items() if _FULL.match(path) for spelling in _spellings(path)
        }
        self._temporary = mark_of[first["temporary"]]
        longest_first = "|".join(map(re.escape, sorted(self._marks, key=len, reverse=True))) or "(?!)"
        self._pattern = re.compile(rf"{_START}({longest_first})({_MADE_BY_TOOLS})?{_END}")

    def found_in(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Yield the start, the end and the mark of each."""
        for found in self._pattern.finditer(text) if any(path in text for path in self._marks) else ():
            mark, end = self._marks[found[1]], found.end(1)
            if found[2] and mark == self._temporary:
                mark, end = f"{mark}/<{'pytest' if 'pytest-of' in found[2] else 'mktemp'}>", found.end()
            elif mark == "/" and text.startswith("/", end):  # the root has no name of its own before that slash
                end += 1
            yield found.start(), end, mark
        for found in _SECOND_CHOICE.finditer(text) if "_again" in text else ():
            yield found.start(), found.end(), found[1]


def _spellings(path: str) -> set[str]:
    """Return the path as it stands in plain text, in JSON and in a URL."""
    on_macos = [f"/private{path}"] if path.startswith(("/var/", "/tmp")) else []
    in_json = [json.dumps(path, ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False)]
    in_urls = [quote(path, safe, errors="replace") for safe in ("/", "")]
    return {path, path.replace("\\", "/"), path.replace("/", "\\/"), *on_macos, *in_json, *in_urls}
