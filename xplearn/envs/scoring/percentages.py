"""A key with no percent sign may be a fraction, as 0.069 is for 6.9%, or in percent. The question may show which."""

import re
from fractions import Fraction

from xplearn.envs.scoring.asking import asking_sentence, request

_SIGN = r"\\?%|percent\b|per cent\b"
_STATED = re.compile(rf"(?<![\d.])(\d{{1,9}}(?:\.\d{{1,9}})?) ?(?:{_SIGN})", re.IGNORECASE)
# "The percentage weight is 30%" states a percentage, and asks for none.
_DESCRIBED = re.compile(rf"\bpercentage [^,.?]{{0,60}} (?:is|was) (?={_STATED.pattern})", re.IGNORECASE)
_ASKED = re.compile(r"%|percent|per cent\b|百分", re.IGNORECASE)
_PART_OF_ONE = re.compile(r"\b(?:probability|likelihood|chances?|odds|fraction|proportion)\b", re.IGNORECASE)


def asks_for_a_percentage(question: str) -> bool:
    asked = _DESCRIBED.sub("", request(question))
    return _ASKED.search(_STATED.sub("", asked)) is not None


def in_percent(key: Fraction, question: str) -> Fraction | None:
    """Return the percentage that a key with no sign stands for, or None if the question leaves that open."""
    size = abs(key)
    if "in basis points" in request(question).lower():
        return key / 100
    if not key or asks_for_a_percentage(question):
        return key
    if size <= 1 and _PART_OF_ONE.search(asking_sentence(question)):
        return 100 * key
    if size >= 1:
        return key if size < 1000 and "how many" not in asking_sentence(question).lower() else None
    # The two readings are a hundred times apart, and the right one is about as large as the question's percentages.
    stated = set(map(Fraction, _STATED.findall(question)))
    if not stated:
        return 100 * key
    if max(stated) <= 3 * size:
        return key
    is_stated_or_a_gap = size in stated or any(one + size in stated for one in stated)
    return 100 * key if 10 * size < max(stated) and not is_stated_or_a_gap else None
