"""Threads fill a list in the order in which they finish. Sorting its items takes that order out of a comparison."""

import re
from typing import Any

from xplearn.core.data import canonical

MOST_NESTED = 20
"""The lists within a printed value with so many dictionaries keep their order."""

_TOKEN = re.compile(r"""(?<!\w)(?:'[^'\n]{0,500}'|"[^"\n]{0,500}")|[][(){},]""")
_PLAIN_ITEM = r"(?:-?\d[\d.e-]*|'[^' ]*'|True|False)"
_WITH_NO_COMMAS = re.compile(rf"{_PLAIN_ITEM}(?: {_PLAIN_ITEM})+")
_WITH_NO_BRACKETS = re.compile(r"(?<=: )[\w/-]+(?:, [\w/-]+)+$|(?<=: )[a-zA-Z][\w-]*(?:,[\w-]+)+$")


def sorted_in_a_line(line: str) -> str:
    """Sort the items of each outermost list, set or dictionary. A pair, and a row of a matrix, keep their order."""
    pieces, done, depth = [], 0, 0
    cuts: list[int] = []
    for token in _TOKEN.finditer(line):
        if token[0] in ("[", "{") or (depth and token[0] == "("):
            cuts = cuts if depth else [token.start()]
            depth += 1
        elif token[0] == "," and depth == 1:
            cuts.append(token.start())
        elif token[0] in ("]", "}", ")") and depth:
            depth -= 1
            if not depth:
                items = [
                    line[start + 1 : end].strip() for start, end in zip(cuts, [*cuts[1:], token.start()], strict=True)
                ]
                pieces += [line[done : cuts[0] + 1], _joined(items, is_a_list=token[0] == "]")]
                done = token.start()
    rest = _WITH_NO_BRACKETS.sub(lambda found: ", ".join(sorted(map(str.strip, found[0].split(",")))), line[done:])
    return "".join([*pieces, rest])


def _joined(items: list[str], *, is_a_list: bool) -> str:
    if len(items) == 1 and _WITH_NO_COMMAS.fullmatch(items[0]):  # NumPy prints an array so
        items = items[0].split()
    if not is_a_list:
        items = [key + colon + _sorted_value(value) for key, colon, value in (item.partition(":") for item in items)]
    return ", ".join(sorted(items))


def _sorted_value(value: str) -> str:
    is_shallow = value.count("{") < MOST_NESTED
    return sorted_in_a_line(value) if is_shallow else value


def sorted_in_fields(value: Any) -> Any:
    """Sort each outermost list of plain values. Lists of rows are compared row by row, and stay as they are."""
    if isinstance(value, dict):
        return {key: sorted_in_fields(part) for key, part in value.items()}
    if not isinstance(value, list):
        return value
    if any(isinstance(part, dict) for part in value):
        return [sorted_in_fields(part) for part in value]
    return sorted(value, key=canonical)
