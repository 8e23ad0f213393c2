"""A whole number may be written in English words."""

import re

_SMALL = {
    word: number
    for numbers, words in (
        (range(10), "zero one two three four five six seven eight nine"),
        (range(10, 20), "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"),
        (range(20, 100, 10), "twenty thirty forty fifty sixty seventy eighty ninety"),
    )
    for number, word in zip(numbers, words.split(), strict=True)
}
_LARGE = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
SCALES = {"hundred": 100} | _LARGE
NUMBER_WORDS = frozenset(_SMALL | SCALES)

_ANY_SMALL, _ANY_LARGE, _ANY_SCALE = ("|".join(words) for words in (_SMALL, _LARGE, SCALES))
_RUN_OF_WORDS = re.compile(
    rf"(?<![\wÀ-ɏ-])(?P<negative>negative )?(?P<words>(?:{_ANY_SMALL}|a(?= (?:{_ANY_SCALE})\b))\b"
    rf"(?:[ -](?:{_ANY_SCALE})\b(?: and(?= (?:{_ANY_SMALL})\b))?|[ -](?:{_ANY_SMALL})\b)*+)(?![À-ɏ-])",
    re.IGNORECASE | re.ASCII,  # a Chinese character ends a word, but an accented letter does not
)
_BELOW_TEN = "|".join(word for word, number in _SMALL.items() if 0 < number < 10)
_BELOW_A_HUNDRED = rf"(?:\w+ty (?:{_BELOW_TEN})|{_ANY_SMALL}|a)"
_GROUP = re.compile(rf"{_BELOW_A_HUNDRED}(?: hundred(?: {_BELOW_A_HUNDRED})?)?")
_BEFORE_A_PRONOUN = re.compile(r"\b(?:the|this|that|which|each|every|any|no)(?: (?!is|was|has)\w+)? $", re.IGNORECASE)


def in_figures(text: str) -> str:
    """Return "twenty-one sides" as "21 sides", and "five million" as "5 million". Leave "nineteen eighty" as it is."""
    return _RUN_OF_WORDS.sub(_figures, text)


def _figures(run: re.Match[str]) -> str:
    words = [word for word in re.split("[ -]", run["words"].casefold()) if word != "and"]
    value = _value(words)
    if value is None or (words == ["one"] and _is_pronoun(run)):
        return run[0]
    sign = "-" if run["negative"] else ""
    if words[-1] in _LARGE:  # the question may ask in that scale
        return f"{sign}{value // _LARGE[words[-1]]} {words[-1]}"
    return f"{sign}{value}"


def _is_pronoun(one: re.Match[str]) -> bool:
    """Return whether "one" stands for a thing, as in "the red one" and "one of them"."""
    has_determiner = _BEFORE_A_PRONOUN.search(one.string, max(one.start() - 30, 0), one.start())
    return bool(has_determiner) or one.string.startswith(" of ", one.end())


def _value(words: list[str]) -> int | None:
    """Return the number that the words spell, or None if they do not spell exactly one."""
    total = 0
    for scale in reversed(_LARGE):
        if scale in words:
            end = words.index(scale)
            if not (group := _group_value(words[:end])):
                return None
            total, words = total + group * _LARGE[scale], words[end + 1 :]
    rest = _group_value(words) if words else 0
    return None if rest is None else total + rest


def _group_value(words: list[str]) -> int | None:
    if not _GROUP.fullmatch(" ".join(words)):
        return None
    value = 0
    for word in words:
        value = 100 * value if word == "hundred" else value + (1 if word == "a" else _SMALL[word])
    return value
