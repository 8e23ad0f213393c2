"""A quantity is a number with its unit. It is read exactly, so that no two numbers are rounded to one."""

import re
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from xplearn.envs.scoring.units import PERCENT, SIGNS, asks_for_a_count, differ_in_prefix, is_measure, is_unit, names

LONGEST = 2000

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
_NUMBER_WORDS = {
    word: number
    for numbers, words in (
        (range(10), "zero one two three four five six seven eight nine"),
        (range(10, 20), "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"),
        (range(20, 100, 10), "twenty thirty forty fifty sixty seventy eighty ninety"),
    )
    for number, word in zip(numbers, words.split(), strict=True)
}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SCALES |= {"万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
_CONTINENTAL = re.compile(r"(?<![\d.,])(?:[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?|\d+,\d{1,2})(?![.,]?\d)")
_DECADE_OR_THOUSANDS = re.compile(r"\d{1,3}0'?s|.*\dK\b.*")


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
    if not found or (found["sign"] and found["inner_sign"]) or _DECADE_OR_THOUSANDS.fullmatch(text):
        return None
    if found["under"]:
        value = _exactly(found["whole"] or "0") + _exactly(found["over"]) / _exactly(found["under"])
    else:
        value = _exactly(found["number"]) * Fraction(10) ** int(found["exponent"] or 0)
    unit = found["unit"].strip()
    scale, _, rest = re.sub("^([万萬亿億]) ?", r"\1 ", unit).partition(" ")
    if scale.lower() in _SCALES:
        value, unit = value * _SCALES[scale.lower()], rest
    if unit.startswith("% "):
        unit = PERCENT + unit[1:]
    has_more_digits = any(word in _NUMBER_WORDS for word in unit.lower().split())  # as in "twenty one"
    if has_more_digits or (unit and not _UNIT.fullmatch(unit)):
        return None
    if currency := found["currency"]:
        unit = unit if names(unit)[:1] == names(currency) else f"{currency} {unit}".strip()
    is_negative = "-" in (found["sign"], found["inner_sign"])
    return Quantity(-value if is_negative else value, unit)


def with_decimal_point(answer: str, question: str) -> str:
    """Return 18,5 as 18.5. Return 1.500 as 1500 only if the question is not in English, and writes its numbers so."""
    is_usual = _CONTINENTAL.search(question) and not re.search(r"\b(?:the|what|how|of|and)\b", question, re.IGNORECASE)

    def rewritten(number: re.Match[str]) -> str:
        return number[0].replace(".", "").replace(",", ".") if is_usual or "," in number[0] else number[0]

    return _CONTINENTAL.sub(rewritten, answer)


def same_quantity(given: Quantity, key: Quantity, question: str) -> bool:
    """Return whether the value is the same, and the units agree or go without saying."""
    ours, theirs = names(given.unit), names(key.unit)
    if ours == [PERCENT] and not theirs:
        if asks_for_a_count(question):
            return False
        # With the key 0.5, only one of 50% and 0.5% can be right.
        is_share = abs(key.value) < 1 and PERCENT not in names(question)
        return given.value == (100 * key.value if is_share else key.value)
    if theirs == [PERCENT] and not ours:
        return key.value in (given.value, 100 * given.value)
    if given.value != key.value and not _is_float_of(given.value, key.value):
        return False
    if ours == theirs:
        return not differ_in_prefix(given.unit, key.unit)
    if ours[: len(theirs)] == theirs:  # "$5 a day" is $5, but "5 m/s" is not 5 m
        return (SIGNS.issuperset(theirs) or not is_measure(key.unit)) and is_unit(given.unit, question)
    goes_without_saying = {*SIGNS, *names(question)}
    return not ours and goes_without_saying.issuperset(theirs) and is_unit(key.unit, question)


def is_rounded(given: Quantity, key: Quantity) -> bool:
    """Return whether two numbers are so close that one may be the other, rounded."""
    has_decimals = given.value.denominator > 1 and key.value.denominator > 1
    return has_decimals and 100 * abs(given.value - key.value) < abs(key.value)


def _is_float_of(simple: Fraction, key: Fraction) -> bool:
    """Return whether the key is what a program computed for a simple number, as 0.6666666666666666 is for 2/3."""
    if not (simple.denominator <= 10**6 < 10**12 < key.denominator and abs(key) < 10**9):
        return False
    return Fraction(repr(float(key))) == key and 10**15 * abs(simple - key) < abs(key)


def _exactly(number: str) -> Fraction:
    return Fraction(Decimal(number.replace(",", "").replace(" ", "")))
