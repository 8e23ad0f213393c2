"""A quantity is a number with its unit. It is read exactly, so that no two numbers are rounded to one."""

import re
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from xplearn.core.words import UNSPACED

LONGEST = 2000
PERCENT = "percent"

DECIMAL = r"(?:[1-9]\d{0,2}(?:,\d{3})+|0|[1-9]\d*)(?:\.\d+)?|\.\d+"
"""A number with a leading zero, such as 007, is a code, and is compared as text."""
_QUANTITY = re.compile(
    rf"""(?P<sign>[-+])?\ *(?P<currency>(?:US)?[$€£¥₹]|USD|EUR|GBP)?\ *(?P<inner_sign>-)?
    (?: (?:(?P<whole>[1-9]\d*)\ +)? (?P<over>{DECIMAL})\ */\ *(?P<under>[1-9]\d*)
      | (?P<number>[1-9]\d{{0,2}}(?:\ \d{{3}})+|{DECIMAL})
        (?:(?:[eE]|\ *[*x]\ *10\^)(?P<exponent>[-+]?\d{{1,3}}))? )
    (?P<unit>.*)""",
    re.VERBOSE,
)
_UNIT = re.compile(r"[%$€£¥₹°]|(?:° ?)?[^\W\d_]+(?:\^[23])?(?:(?: |[-/']|\. )[^\W\d_]+(?:\^[23])?){0,7}\.?|/[a-z]+")


def _words(text: str) -> list[str]:
    return text.split()


_NUMBER_WORDS = {
    word: number
    for numbers, words in (
        (range(10), "zero one two three four five six seven eight nine"),
        (range(10, 20), "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"),
        (range(20, 100, 10), "twenty thirty forty fifty sixty seventy eighty ninety"),
    )
    for number, word in zip(numbers, _words(words), strict=True)
}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SAME_UNITS = {
    other: names[0]
    for names in map(
        _words,
        (
            *("dollar $ us$ usd", "euro € eur", "pound £ gbp lb", "yen ¥", "rupee ₹", f"{PERCENT} %", "degree ° deg"),
            *("meter m metre", "kilometer km kilometre", "centimeter cm centimetre", "millimeter mm millimetre"),
            *("gram g", "kilogram kg", "milligram mg", "liter l litre", "milliliter ml millilitre", "ounce oz"),
            *("second s sec", "minute min", "hour h hr", "year yr", "inch in inches", "foot ft feet", "mile mi"),
        ),
    )
    for other in names
}
_SIGNS = ("dollar", "euro", "pound", "yen", "rupee", PERCENT, "degree")
# Any other word of one or two letters may be a variable, as in 2x, or a multiplier, as in 5k.
_SHORT = re.compile(rf"[^{UNSPACED}^]{{1,2}}")
_SHORT_WORDS = frozenset(_words("a an at by he it of on to c f v w hz kw kb mb gb tb sq cc yd ms"))
# After a number, these change its value or withdraw it. So they are no unit.
_NO_UNITS = frozenset(
    _words(
        "hundred thousand million billion trillion mil mln lakh crore dozen half halves halve third quarter fourth"
        " fifth sixth eighth tenth hundredth thousandth squared cubed factorial root sqrt power plus minus negative"
        " over below above under point and nor not isn never wrong incorrect false least most maybe perhaps"
        " possibly probably unless either max maximum minimum permille than except without twice double triple"
        " cannot neither about almost nearly around roughly unknown"
    )
)
_DECADE = re.compile(r"\d{1,3}0'?s")
_OPENING_WORDS = re.compile(r"(?:[A-Za-z][A-Za-z'.,]{0,30}:? ){2,30}|[A-Za-z]+: ")
_QUALIFIER = re.compile(r"n't|\b(?:no|or|up to|if|square|cube|log|sin|cos|tan|before|after)\b", re.IGNORECASE)
_NO_UNIT_CHARACTERS = re.compile("[百千万萬亿億十半或不非以]")


class Quantity(NamedTuple):
    value: Fraction
    unit: str
    """The unit is as it was written, and is empty if there is none."""


def read_quantity(text: str) -> Quantity | None:
    """Return the quantity that a plain text states, or None if it states anything else or anything more."""
    first_word, _, rest = text.partition(" ")
    if first_word.lower() in _NUMBER_WORDS:
        text = f"{_NUMBER_WORDS[first_word.lower()]} {rest}"
    found = _QUANTITY.fullmatch(text) if len(text) <= LONGEST else None
    if not found or (found["sign"] and found["inner_sign"]) or _DECADE.fullmatch(text):
        return None
    if found["under"]:
        value = _exactly(found["whole"] or "0") + _exactly(found["over"]) / _exactly(found["under"])
    else:
        value = _exactly(found["number"]) * Fraction(10) ** int(found["exponent"] or 0)
    unit = found["unit"].strip()
    scale, _, rest = unit.partition(" ")
    if scale.lower() in _SCALES:
        value, unit = value * _SCALES[scale.lower()], rest
    if unit.startswith("% "):
        unit = PERCENT + unit[1:]
    if unit and not _UNIT.fullmatch(unit):
        return None
    if currency := found["currency"]:
        unit = unit if _names(unit)[:1] == _names(currency) else f"{currency} {unit}".strip()
    is_negative = "-" in (found["sign"], found["inner_sign"])
    return Quantity(-value if is_negative else value, unit)


def without_opening_words(sentence: str) -> str | None:
    """Return a sentence such as "She makes $18 a day" from its number on, unless the words before it qualify it."""
    opening = _OPENING_WORDS.match(sentence)
    if not opening or _QUALIFIER.search(opening[0]):
        return None
    words = _names(opening[0])
    return None if any(word in _NO_UNITS or word in _NUMBER_WORDS for word in words) else sentence[opening.end() :]


def same_quantity(given: Quantity, key: Quantity, question: str) -> bool:
    """Return whether the value is the same, and the units agree or go without saying."""
    ours, theirs = _names(given.unit), _names(key.unit)
    if ours == [PERCENT] and not theirs:
        # With the key 0.5, only one of 50% and 0.5% can be right.
        is_share = abs(key.value) < 1 and PERCENT not in _names(question.replace("percentage", PERCENT))
        return given.value == (100 * key.value if is_share else key.value)
    if theirs == [PERCENT] and not ours:
        return key.value in (given.value, 100 * given.value)
    if given.value != key.value:
        return False
    if ours == theirs:
        return not _differ_in_prefix(given.unit, key.unit)
    if ours[: len(theirs)] == theirs:  # "$5 a day" is $5, but "5 m/s" is not 5 m
        return set(theirs) <= set(_SIGNS) and is_unit(given.unit)
    goes_without_saying = {*_SIGNS, *_names(question)}
    return not ours and goes_without_saying.issuperset(theirs) and is_unit(key.unit)


def _exactly(number: str) -> Fraction:
    return Fraction(Decimal(number.replace(",", "").replace(" ", "")))


def _names(unit: str) -> list[str]:
    """Return the words of a unit, each in the singular and under one name."""
    names = []
    for word in re.findall(r"us\$|[^\W\d_]+|\^\d|[%$€£¥₹°/]", unit.lower().replace("per cent", PERCENT)):
        singular = word if word in _SAME_UNITS or word in _NO_UNITS or len(word) < 3 else word.removesuffix("s")
        names.append("per" if word == "/" else _SAME_UNITS.get(singular, singular))
    return names


def is_unit(written: str) -> bool:
    """Return whether these words after a number leave its value as it is."""
    names = _names(written)
    if written in ("a", "b", "c", "f", "v", "w"):  # alone and in lower case, it is a variable
        return False
    if re.fullmatch(r"\S?\s*[MB]", written) or _NO_UNIT_CHARACTERS.search(written):  # 5M is five million
        return False
    if any(name in _NO_UNITS or name in _NUMBER_WORDS for name in names):
        return False
    return all(name in _SHORT_WORDS for name in names if _SHORT.fullmatch(name))


def _differ_in_prefix(ours: str, theirs: str) -> bool:
    """Return whether the case of one letter makes two units differ, as with mW and MW, or Mb and MB."""
    if len(ours) != len(theirs) or not 2 <= len(ours) <= 4:
        return False
    differing = {letter.lower() for letter, other in zip(ours, theirs, strict=True) if letter != other}
    return differing in ({"m"}, {"b"}) and ours.lower() not in ("mm", "mbps")
