"""The words after a number may be its unit, which a right answer often leaves out."""

import re

from xplearn.core.words import UNSPACED
from xplearn.envs.scoring.prose import QUALIFIERS

PERCENT = "percent"
SIGNS = frozenset(("dollar", "euro", "pound", "yen", "rupee", PERCENT, "degree"))
"""These units are often written as a sign."""

# Each line has the units of one kind of measure. A unit's first name stands for its others.
_MEASURES = (
    "dollar $ us$ usd, cent, euro € eur, yen ¥, rupee ₹",
    "meter m metre, kilometer km kilometre, centimeter cm centimetre, millimeter mm millimetre, inch in inches,"
    " foot ft feet, yard yd, mile mi",
    "gram g, kilogram kg, milligram mg, pound £ gbp lb, ounce oz, ton tonne",
    "liter l litre, milliliter ml millilitre, gallon, quart, pint, cup",
    "second s sec, minute min, hour h hr, day, week, month, year yr",
    "bit, byte",
    "degree ° deg, radian rad",
    "celsius c, fahrenheit f, kelvin",
    f"{PERCENT} %",
)
_UNITS = [(kind, unit.split()) for kind, units in enumerate(_MEASURES) for unit in units.split(",")]
_FIRST_NAME = {name: names[0] for _, names in _UNITS for name in names}
_KIND = {names[0]: kind for kind, names in _UNITS}
_OPPOSITES = (({"more"}, {"fewer", "less"}), ({"profit", "gain"}, {"loss"}), ({"increase"}, {"decrease"}))

_WORD = re.compile(r"us\$|[^\W\d_]+(?:-[^\W\d_]+)*|\^\d|[%$€£¥₹°/]")
_ASKED = re.compile(r"(?<=\bhow many )[a-z]+(?: [a-z]{3,})?|(?<=\bin )(?:degrees )?[a-z]+", re.IGNORECASE)
_ASKED_SCALE = re.compile(r"\bin (?:\S+ )?(thousand|million|billion)s\b", re.IGNORECASE)
# Any other word of one or two letters may be a variable, as in 2x, or a multiplier, as in 5k.
_SHORT = re.compile(rf"[^{UNSPACED}^]{{1,2}}")
_SHORT_WORDS = frozenset(
    re.findall(r"\w+", "a an at by he it of on to sq cc ms ns nm μm hz kb mb gb tb")
    + re.findall(r"\w+", "v mv kv w mw kw j kj mj ev n kn k pa ma db dl hg iu")
)
_NO_UNIT = re.compile(r"^\S?\s*[MB]$|^[abcfjknvw]$|[百千万萬亿億十半或不非以多余]")  # 5M is five million


def names(words: str) -> list[str]:
    """Return the words, each in the singular, and each unit under one name."""
    found = []
    for word in _WORD.findall(
        words.lower().replace("per cent", PERCENT).replace("percentage", PERCENT).replace("us dollar", "dollar")
    ):
        is_as_it_is = word in _FIRST_NAME or word in QUALIFIERS or len(word) < 3 or word.endswith("ss")
        singular = word if is_as_it_is else word.removesuffix("s")
        found.append("per" if word == "/" else _FIRST_NAME.get(singular, singular))
    return found


def is_unit(written: str, question: str = "") -> bool:
    """Return whether these words after a number leave its value as it is, and fit what the question asks for."""
    phrases = names(" ".join(_ASKED.findall(_last_sentence(question))))
    asked = [name for name in phrases if name in _KIND or (len(name) > 3 and name not in ("than", "total"))]
    others = [name for name in names(written) if name not in asked]  # "quarters" is a unit if it is asked for
    if _NO_UNIT.search(written) or QUALIFIERS.intersection(others):
        return False
    if any(_SHORT.fullmatch(name) and name not in _SHORT_WORDS for name in others):
        return False
    return not (_is_another_measure(written, asked, question) or contradicts(written, question))


def is_measure(unit: str) -> bool:
    """Return whether the unit is a measure or a symbol, and not the name of what is counted."""
    return any(name in _KIND or len(name) < 4 for name in names(unit))


def asks_for_a_count(question: str) -> bool:
    return "how many" in _last_sentence(question).lower() and PERCENT not in names(question)


def contradicts(words: str, question: str) -> bool:
    """Return whether the words say the opposite of the question, as "fewer" does after "How many more"."""
    said, asked = set(names(words)), set(names(_last_sentence(question)))
    both_ways = [*_OPPOSITES, *((other, one) for one, other in _OPPOSITES)]
    return any(asked & one and said & other and not asked & other for one, other in both_ways)


def without_asked_scale(answer: str, question: str) -> str:
    """Return "$5 million" as "$5" where the question asks for millions."""
    for scale in _ASKED_SCALE.findall(question):
        answer = re.sub(rf" {scale}s?\b", "", answer, flags=re.IGNORECASE)
    return answer


def differ_in_prefix(ours: str, theirs: str) -> bool:
    """Return whether the case of one letter makes two units differ, as with mW and MW, or Mb and MB."""
    if len(ours) != len(theirs) or not 2 <= len(ours) <= 4:
        return False
    differing = {letter.lower() for letter, other in zip(ours, theirs, strict=True) if letter != other}
    return differing in ({"m"}, {"b"}) and ours.lower() not in ("mm", "mbps")


def _is_another_measure(written: str, asked: list[str], question: str) -> bool:
    """Return whether the unit is not the one that is asked for, as "minutes" after "How many hours"."""
    first_words = names(re.split(r"\b(?:per|an?|each|every|for)\b|(?<=\w )in\b|/", written)[0])
    if "cent" in first_words and "dollar" in (mentioned := names(question)) and "cent" not in mentioned:
        return True
    kinds = {_KIND[name] for name in asked if name in _KIND}
    return any(_KIND.get(name) in kinds and name not in asked for name in first_words)


def _last_sentence(question: str) -> str:
    sentences = re.split(r"(?<=[.?!])\s+", question[-2000:].strip())
    return next((sentence for sentence in reversed(sentences) if sentence.endswith("?")), sentences[-1])
