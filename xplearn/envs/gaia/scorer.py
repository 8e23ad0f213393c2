"""Answers are scored by GAIA's official rule. Its quirks are kept, so that a score here is the leaderboard's."""

import math
import re
import string

_SEPARATOR = re.compile("[,;]")
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def is_correct(answer: str | None, truth: str) -> bool:
    """Return whether the answer is right. The truth alone decides whether to compare numbers, lists or text."""
    answer = "None" if answer is None else answer
    if _is_number(truth):
        return _same_item(answer, truth)
    if _SEPARATOR.search(truth):
        given, wanted = _SEPARATOR.split(answer), _SEPARATOR.split(truth)
        return len(given) == len(wanted) and all(map(_same_item, given, wanted))
    return _without_marks(answer) == _without_marks(truth)


def _is_number(text: str) -> bool:
    return _number(text) is not None


def _without_marks(text: str) -> str:
    return _squeeze(text).translate(_NO_PUNCTUATION)


def _same_item(answer: str, truth: str) -> bool:
    if (wanted := _number(truth)) is None:
        return _squeeze(answer) == _squeeze(truth)
    given = _number(re.sub("[$%,]", "", answer))
    return (math.inf if given is None else given) == wanted


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _squeeze(text: str) -> str:
    return re.sub(r"\s", "", text).lower()
