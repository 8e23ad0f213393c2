"""An answer may be a list, whose items can be separated in many ways."""

import re
from collections.abc import Callable

from xplearn.envs.gaia.answers import inside_brackets, without_markup

MOST_PARTS = 5
"""An item that has its own commas or "and" may have so many parts."""

_WIDE_SEPARATORS = str.maketrans({"、": ", ", "،": ", ", "；": "; ", "؛": "; "})
_WIDE_COMMA = re.compile(r"(?<!\d)，|，(?!\d{3}(?!\d))")
_JOINT = re.compile("(,? and |, | & )")
_BRACKET_OR_JOINT = re.compile(r"[][(){},;\n]| (?:and|or) ")
_ITEM_MARK = re.compile(r"^ *(?:[-*•]|\d{1,3}[.)]) +", re.MULTILINE)
_SEPARATOR = re.compile(r"[,;\n]|(?<=\w\w) ?\| ?(?=\w)")
_SEPARATOR_BUT_IN_A_NUMBER = re.compile(r"[;\n]|(?<=\w\w) ?\| ?(?=\w)|(?<!\d),|,(?!\d{3}(?!\d))")


def items_of(text: str) -> list[str]:
    """Return the items of a list, which commas, semicolons or line breaks separate."""
    return _items(inside_brackets(text) or text, _SEPARATOR_BUT_IN_A_NUMBER)


def outer_items(text: str) -> list[str]:
    """Return the items of a list such as `(1, 2), (3, 4) and (5, 6)`. What stands in brackets is never split."""
    items, start, depth = [], 0, 0
    for mark in _BRACKET_OR_JOINT.finditer(text):
        if mark[0] in "([{":
            depth += 1
        elif mark[0] in ")]}":
            depth -= 1
        elif not depth:
            items.append(text[start : mark.start()])
            start = mark.end()
    return [item.strip() for item in (*items, text[start:]) if item.strip()]


def is_list_of(text: str, is_item: Callable[[str], bool]) -> bool:
    """Return whether the text lists such items and nothing else. An "and" or a comma may also be within an item."""
    parts_and_joints = _JOINT.split(", ".join(items_of(text)))
    starts = {0}
    for end in range(1, len(parts_and_joints) + 1, 2):
        near = (start for start in range(end - 1, end - 2 * MOST_PARTS, -2) if start in starts)
        if any(is_item("".join(parts_and_joints[start:end])) for start in near):
            starts.add(end + 1)
    return len(parts_and_joints) + 1 in starts


def has_separator(text: str) -> bool:
    return _SEPARATOR.search(text) is not None


def same_in_order(given: str, key: str, same_item: Callable[[str, str], bool]) -> bool:
    """Return whether both are lists of the same items, in the same order, however those are separated."""
    for separator in (_SEPARATOR_BUT_IN_A_NUMBER, _SEPARATOR):
        ours, theirs = _items(given, separator), _items(key, separator)
        if len(ours) == len(theirs) == 1:
            continue
        if len(ours) != len(theirs):
            ours, theirs = (with_and_as_separator(items) for items in (ours, theirs))
        if len(ours) == 1 or len(theirs) == 1:  # there, spaces separate the items
            ours, theirs = (" ".join(items).split() for items in (ours, theirs))
        if len(ours) == len(theirs) and all(map(same_item, ours, theirs)):
            return _rows(given) == _rows(key) or not (_rows(given) and _rows(key))
    return False


def _items(text: str, separator: re.Pattern[str]) -> list[str]:
    if not text.isascii():
        text = _WIDE_COMMA.sub(", ", text.translate(_WIDE_SEPARATORS))
    if "\n" in text and len(_ITEM_MARK.findall(text)) == len([line for line in text.splitlines() if line.strip()]):
        text = _ITEM_MARK.sub("", text)
    items = [without_markup(item.strip()) for item in separator.split(text) if item.strip()] or [text]
    return [*items[:-1], items[-1].removeprefix("and ")] if len(items) > 1 else items


def with_and_as_separator(items: list[str]) -> list[str]:
    return [*items[:-1], *items[-1].rsplit(" and ", 1)]


def _rows(text: str) -> list[int]:
    """Return the commas in each row, if the text has both commas and semicolons, as a matrix does."""
    return [row.count(",") for row in text.split(";")] if "," in text and ";" in text else []
