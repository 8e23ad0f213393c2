"""A quantity is a number with its unit. It is read exactly, so that no two numbers are rounded to one."""

import re
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from xplearn.envs.scoring.asking import request
from xplearn.envs.scoring.numerals import NUMBER_WORDS, in_figures
from xplearn.envs.scoring.percentages import in_percent
from xplearn.envs.scoring.units import (
    PERCENT,
    SIGNS,
    are_other_units,
    asked_scale,
    asks_for_a_scaled_unit,
    differ_in_prefix,
    is_measure,
    is_unit,
    names,
    split_scale,
)

LONGEST = 2000

DECIMAL = r"(?:[1-9]\d{0,2}(?:,\d{3})+|0|[1-9]\d*)(?:\.\d+)?|\.\d+"
"""A number with a leading zero, such as 007, is a code, and is compared as text."""
NUMBER_IN_TEXT = re.compile(rf"(?<![0-9A-Za-z_.,/:^√-])-?[$€£¥₹]?(?:{DECIMAL})(?:/\d+)?%?(?![.,:/]?\d)")
_QUANTITY = re.compile(
    rf"""(?P<sign>[-+])?\ *(?P<currency>(?:US)?[$€£¥₹]|USD|EUR|GBP)?\ *(?P<inner_sign>-)?
    (?: (?:(?P<whole>[1-9]\d*)\ +)? (?P<over>{DECIMAL})\ */\ *(?P<under>[1-9]\d*)
      | (?P<number>[1-9]\d{{0,2}}(?:\ \d{{3}})+|{DECIMAL})
        (?:(?:[eE]|\ *[*x]\ *10\^)(?P<exponent>[-+]?\d{{1,3}}))? )
    (?P<unit>.*)""",
    re.VERBOSE,
)
_UNIT = re.compile(r"[%$€£¥₹¢°]|(?:° ?)?[^\W\d_]+(?:\^[23])?(?:(?: |[-/']|\. )[^\W\d_]+(?:\^[23])?){0,7}\.?|/[a-z]+")
_CONTINENTAL = re.compile(r"(?<![\d.,])(?:[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?|\d+,\d{1,2})(?![.,]?\d)")
_DECADE_OR_THOUSANDS = re.compile(r"(?:\d{1,3}0|[12]\d{3})'?s|.*\dK\b.*")


class Quantity(NamedTuple):
    value: Fraction
    unit: str
    """The unit is as it was written, and is empty if there is none."""
    scale: int
    """The value includes this factor, which was written as a word such as "million"."""


@lru_cache(1024)
def read_quantity(text: str) -> Quantity | None:
    """Return the quantity that a plain text states, or None if it states anything else or anything more."""
    found = _QUANTITY.fullmatch(in_figures(text)) if len(text) <= LONGEST else None
    if not found or (found["sign"] and found["inner_sign"]) or _DECADE_OR_THOUSANDS.fullmatch(text):
        return None
    if found["under"]:
        value = _exactly(found["whole"] or "0") + _exactly(found["over"]) / _exactly(found["under"])
    else:
        value = _exactly(found["number"]) * Fraction(10) ** int(found["exponent"] or 0)
    scale, unit = split_scale(found["unit"].strip().replace("**", "^"))
    if unit.startswith("% "):
        unit = PERCENT + unit[1:]
    if NUMBER_WORDS.intersection(unit.lower().split()) or (unit and not _UNIT.fullmatch(unit)):
        return None
    if currency := found["currency"]:
        unit = unit if names(unit)[:1] == names(currency) else f"{currency} {unit}".strip()
    is_negative = "-" in (found["sign"], found["inner_sign"])
    return Quantity(scale * (-value if is_negative else value), unit, scale)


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
        return given.value == in_percent(key.value, question)
    if theirs == [PERCENT] and not ours:
        return key.value in (given.value, 100 * given.value)
    if not _same_value(given, key, question):
        return False
    if ours == theirs:
        return not differ_in_prefix(given.unit, key.unit)
    if ours[: len(theirs)] == theirs:  # "$5 a day" is $5, but "5 m/s" is not 5 m
        return (SIGNS.issuperset(theirs) or not is_measure(key.unit)) and is_unit(given.unit, question, key.unit)
    goes_without_saying = {*SIGNS, *names(request(question))}
    return not ours and goes_without_saying.issuperset(theirs) and is_unit(key.unit, question)


def may_be_same_number(given: Quantity, key: Quantity) -> bool:
    """Return whether one may be the other: rounded, with its unit spelled otherwise, or as a percentage or fraction."""
    if are_other_units(given.unit, key.unit):
        return False
    if given.unit and key.unit and given.value == key.value:
        return True
    if key.scale == 1 < given.scale and given.value == key.value * given.scale:  # the key may be a table's, in millions
        return True
    if names(given.unit) == [PERCENT] and not key.unit:
        fraction = given._replace(value=given.value / 100)
        return fraction.value == key.value or is_rounded(fraction, key) or is_rounded(given, key)
    return is_rounded(given, key)


def is_rounded(given: Quantity, key: Quantity) -> bool:
    """Return whether two numbers are so close that one may be the other, rounded."""
    has_decimals = given.value.denominator > 1 and key.value.denominator > 1
    gap = abs(given.value - key.value)
    last_places = (Fraction(1, 10**digits) for digits in range(1, 20))
    is_within = any(gap < place and 0 in (given.value % place, key.value % place) for place in last_places)
    return has_decimals and is_within and 100 * gap < abs(key.value)


def rounds_to(exact: Quantity, rounded: Quantity) -> bool:
    """Return whether the second is the first to a few decimals, as 0.33 is for 1/3."""
    roundings = (round(exact.value, digits) for digits in range(2, 7))
    return names(exact.unit) == names(rounded.unit) and rounded.value in roundings


def _same_value(given: Quantity, key: Quantity, question: str) -> bool:
    if given.scale != key.scale and given.scale * key.scale == asked_scale(question):  # one leaves that scale unsaid
        return given.value == key.value or given.value / given.scale == key.value / key.scale
    if given.unit and not key.unit and given.scale == 1 and asks_for_a_scaled_unit(question):
        return given.value == key.value * asked_scale(question)
    return given.value == key.value or _is_float_of(given.value, key.value) or _is_float_of(key.value, given.value)


def _is_float_of(simple: Fraction, computed: Fraction) -> bool:
    """Return whether a program may print a simple number so, as 0.6666666666666666 for 2/3, or 9.700000000000001."""
    noise = abs(simple - computed)
    is_in_the_last_digit = 10**15 * noise < abs(computed) < 10**15
    # Otherwise a long number that is merely rounded would pass.
    is_far_below_the_simple_digits = simple.denominator <= 10**6 and 10**5 * noise * simple.denominator < 1
    if not (is_in_the_last_digit and is_far_below_the_simple_digits):
        return False
    return computed in (Fraction(repr(float(computed))), Fraction(f"{float(computed):.17g}"))


def _exactly(number: str) -> Fraction:
    return Fraction(Decimal(number.replace(",", "").replace(" ", "")))
