"""The words after a number may be its unit, which a right answer often leaves out."""

import re

from xplearn.core.words import UNSPACED
from xplearn.envs.scoring.asking import asking_sentence, request
from xplearn.envs.scoring.numerals import SCALES
from xplearn.envs.scoring.padding import counted_things, is_padding, stems
from xplearn.envs.scoring.prose import QUALIFIERS

PERCENT = "percent"
SIGNS = frozenset(("dollar", "euro", "pound", "yen", "rupee", PERCENT, "degree"))
"""These units are often written as a sign."""

# Each line has the units of one kind of measure. A unit's first name stands for its others.
_MEASURES = (
    "dollar $ us$ usd, cent ¢, euro € eur, yen ¥, rupee ₹",
    "meter m metre 米, kilometer km kilometre 千米 公里, decimeter dm 分米, centimeter cm centimetre 厘米,"
    " millimeter mm millimetre 毫米, inch in inches, foot ft feet, yard yd, mile mi",
    "gram g 克, kilogram kg 千克 公斤, milligram mg 毫克, pound £ gbp lb, ounce oz, ton tonne 吨",
    "liter l litre 升, milliliter ml millilitre 毫升, gallon, quart, pint, cup",
    "second s sec 秒, minute min 分钟, hour h hr 小时, day 天, week, month, year yr",
    "瓦, 千瓦",
    "焦, 千焦, 卡, 千卡",
    "bit, byte",
    "degree ° deg, radian rad",
    "celsius c, fahrenheit f, kelvin",
    f"{PERCENT} %, bp bps",
)
_UNITS = [(kind, unit.split()) for kind, units in enumerate(_MEASURES) for unit in units.split(",")]
_FIRST_NAME = {name: names[0] for _, names in _UNITS for name in names}
_KIND = {names[0]: kind for kind, names in _UNITS}

_POWER = re.compile(r"\b(?:(square|sq\.?)|cubic) ([a-z]+)")

_SCALES = SCALES | {"千": 10**3, "万": 10**4, "萬": 10**4, "百万": 10**6, "千万": 10**7}
_SCALES |= {"亿": 10**8, "億": 10**8, "万亿": 10**12}
_SHORT_SCALES = {10**3: r"[$€£'’(]000|000s|[\d$€£]k\b", 10**6: r"[\d$€£(] ?m[mn]?\b", 10**9: r"[\d$€£(] ?bn?\b"}
_CHINESE_UNIT = "|".join(name for name in _FIRST_NAME if re.match(f"[{UNSPACED}]", name))
# The 千 of 千米 belongs to the unit, as the kilo of kilometre does.
_CHINESE_SCALE = rf"(?!{_CHINESE_UNIT})(?:[百千]万|万亿|[千万萬亿億])"
_SCALE = re.compile(rf"(?:{'|'.join(SCALES)})(?![a-zÀ-ɏ-])|{_CHINESE_SCALE}", re.IGNORECASE)

_WORD = re.compile(rf"us\$|{_CHINESE_UNIT}|[^\W\d_]+(?:-[^\W\d_]+)*|\^\d|[%$€£¥₹¢°/]")
_ASKED = re.compile(
    r"(?<=\bhow many )[a-z]+(?: [a-z]{3,})?|(?<=\bin )(?:degrees |square |cubic |basis )?[a-z]+"
    rf"|(?:(?<=多少)|(?<=几))(?:{_CHINESE_UNIT})",
    re.IGNORECASE,
)
_IN_BRACKETS = re.compile(r" \(([a-z]{2,})\)", re.IGNORECASE)
_NAMES_WHAT_TO_COUNT = re.compile(r"\bhow many (?!(?:more )?(?:do|does|did|are|were|will|can|of)\b)", re.IGNORECASE)
_PERIOD = re.compile(r"\b(?:per|an?|each|every) (second|minute|hour|day|week|month|year)\b")
_ASKED_SCALE = re.compile(
    r"\bin (?:\S+ )?(thousand|million|billion)s\b|\bhow many (thousand|million|billion)", re.IGNORECASE
)
_ASKED_CHINESE_SCALE = re.compile(rf"(?:多少|几)({_CHINESE_SCALE})")
# Any other word of one or two letters may be a variable, as in 2x, or a multiplier, as in 5k.
_SHORT = re.compile(rf"[^{UNSPACED}^]{{1,2}}")
_SHORT_WORDS = frozenset(
    re.findall(r"\w+", "a an at by he it of on to sq cc ms ns nm μm hz kb mb gb tb")
    + re.findall(r"\w+", "v mv kv w mw kw j kj mj ev n kn k pa ma db dl hg iu da")
)
_UNIT_WORDS = stems(
    " ".join([*_FIRST_NAME, *_SHORT_WORDS])
    + " square cubic unit point people old mph mpg kph rpm mol mole joule watt volt ampere ohm newton pascal hertz"
    " atm kpa amu dalton cal kcal calorie kwh acre hectare yuan 平方 立方 度"
)
_MULTIPLIER_OR_VARIABLE = re.compile(r"^\S?\s*[MB]$|^[abcfjknvw]$")  # 5M is five million
_CHINESE_QUALIFIER = re.compile("[百千万萬亿億十半或不非以多余]")


def names(words: str) -> list[str]:
    """Return the words, each in the singular, and each unit under one name."""
    found = []
    words = words.lower().replace("per cent", PERCENT).replace("percentage", PERCENT).replace("us dollar", "dollar")
    words = _POWER.sub(_with_exponent, words.replace("basis point", "bp"))
    for word in _WORD.findall(words):
        is_as_it_is = word in _FIRST_NAME or word in QUALIFIERS or len(word) < 3 or word.endswith("ss")
        singular = word if is_as_it_is else word.removesuffix("s")
        found.append("per" if word == "/" else _FIRST_NAME.get(singular, singular))
    return found


def _with_exponent(power: re.Match[str]) -> str:
    """Return "square miles" as "miles^2". Leave "square tiles" as it is."""
    is_a_length = _KIND.get(names(power[2])[0]) == _KIND["meter"]
    return f"{power[2]}^{2 if power[1] else 3}" if is_a_length else power[0]


def asked_units(question: str) -> list[str]:
    """Return the names of the units or things that the question asks for, as with "How many hours"."""
    phrases = names(" ".join(_ASKED.findall(request(question))))
    asked = [name for name in phrases if name in _KIND or (len(name) > 3 and name not in ("than", "total"))]
    return asked + [name for name in names(" ".join(_IN_BRACKETS.findall(request(question)))) if name in _KIND]


def are_other_units(ours: str, theirs: str) -> bool:
    """Return whether both are known units, and not the same one."""
    units = names(ours), names(theirs)
    are_known = all(len(unit) == 1 and unit[0] in _KIND for unit in units)
    return are_known and units[0] != units[1]


def is_unit(written: str, question: str, of_the_key: str = "") -> bool:
    """Return whether these words after a number leave its value as it is, and fit what the question asks for."""
    asked = asked_units(question)
    if written and re.search(rf"\bhow many {re.escape(written)}\b", asking_sentence(question), re.IGNORECASE):
        asked += names(written)  # however short it is, as in "How many CDs"
    others = [name for name in names(written) if name not in asked]  # "quarters" is a unit if it is asked for
    if _MULTIPLIER_OR_VARIABLE.search(written) or QUALIFIERS.intersection(others):
        return False
    if any(_CHINESE_QUALIFIER.search(name) for name in others if name not in _KIND):
        return False
    if any(_SHORT.fullmatch(name) and name not in _SHORT_WORDS for name in others):
        return False
    known = _UNIT_WORDS | stems(of_the_key)
    if "bp" in names(written):  # a hundredth of a percent never goes without saying
        return names(written) == ["bp"] and "bp" in names(request(question))
    if not _NAMES_WHAT_TO_COUNT.search(asking_sentence(question)):
        known |= counted_things(question)
    return is_padding(
        re.sub(r"\^\d", "", written).replace("per cent", PERCENT), question, known
    ) and not _is_another_measure(written, asked, question)


def is_measure(unit: str) -> bool:
    """Return whether the unit is a measure or a symbol, and not the name of what is counted."""
    return any(name in _KIND or len(name) < 4 for name in names(unit))


def split_scale(words: str) -> tuple[int, str]:
    """Return the factor with which the words after a number begin, as "million people" does, and their rest."""
    scale = _SCALE.match(words)
    return (_SCALES.get(scale[0].casefold(), 1), words[scale.end() :].strip()) if scale else (1, words)


def asked_scale(question: str) -> int:
    """Return the factor in which the question wants its answer, as with "in millions" and 多少万元. Else return 1."""
    found = _ASKED_CHINESE_SCALE.search(request(question)) or _ASKED_SCALE.search(request(question))
    return split_scale(found[found.lastindex or 0])[0] if found else 1


def may_be_in_scale(question: str, scale: int) -> bool:
    """Return whether the question has this scale anywhere, as a table in "$m" does, or has none that it could be in."""
    return _mentions_scale(question, scale) or not any(_mentions_scale(question, other) for other in _SHORT_SCALES)


def _mentions_scale(question: str, scale: int) -> bool:
    spellings = [word for word, factor in _SCALES.items() if factor == scale]
    if scale in _SHORT_SCALES:
        spellings.append(_SHORT_SCALES[scale])
    return re.search("|".join(spellings), question, re.IGNORECASE) is not None


def asks_for_a_scaled_unit(question: str) -> bool:
    """Return whether the scale is a part of the unit. After 多少万元, 5元 is not 5, as $5 is after "in millions"."""
    return _ASKED_CHINESE_SCALE.search(request(question)) is not None


def differ_in_prefix(ours: str, theirs: str) -> bool:
    """Return whether the case of one letter makes two units differ, as with mW and MW, or Mb and MB."""
    if len(ours) != len(theirs) or not 2 <= len(ours) <= 4:
        return False
    differing = {letter.lower() for letter, other in zip(ours, theirs, strict=True) if letter != other}
    return differing in ({"m"}, {"b"}) and ours.lower() not in ("mm", "mbps")


def _is_another_measure(written: str, asked: list[str], question: str) -> bool:
    """Return whether the unit is not the one that is asked for, as "minutes" after "How many hours"."""
    first_words, *rates = map(names, re.split(r"\b(?:per|an?|each|every|for)\b|(?<=\w )in\b|/", written))
    periods = set(names(" ".join(_PERIOD.findall(asking_sentence(question)))))
    if periods and any(_KIND.get(name) == _KIND["day"] and name not in periods for rate in rates for name in rate):
        return True
    if "cent" in first_words and "dollar" in (mentioned := names(question)) and "cent" not in mentioned:
        return True
    kinds = {_KIND[name] for name in asked if name in _KIND}
    return any(_KIND.get(name) in kinds and name not in asked for name in first_words)
