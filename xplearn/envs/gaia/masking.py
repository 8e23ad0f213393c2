"""A task's answer is masked in the text that its author wrote. In doubt, too much is masked rather than too little."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from xplearn.core.words import is_unspaced
from xplearn.envs.gaia.task import GaiaTask

MASK = "[answer]"
SHORTEST_WORD = 4
"""A word of a longer answer is masked by itself if it has this many characters."""

Span = tuple[int, int]

_UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_ORDINALS = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBER_WORDS = (
    {word: value for value, word in enumerate(f"{_UNITS} seventeen eighteen nineteen".split())}
    | {word: value for value, word in enumerate(_ORDINALS.split())}
    | {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
)
_SCALES = {"hundred": 1e2, "thousand": 1e3, "k": 1e3, "million": 1e6, "billion": 1e9, "%": 0.01, "percent": 0.01}
_WORD = "|".join(_NUMBER_WORDS)
_NUMBER = re.compile(
    r"(?:(?P<digits>(?:\d+|(?<![\w.])\.\d+)(?:[.,']\d+| \d{3}(?!\d))*(?:e[+-]?\d{1,3}\b)?)"
    rf"|\b(?P<words>(?:{'|'.join(_TENS.split())})[- ](?:{_WORD})|{_WORD})\b)"
    rf"(?=(?: ?(?P<scale>{'|'.join(_SCALES)})(?![a-z]))?)",
    re.IGNORECASE,
)
_PLAIN_NUMBER = re.compile(r"[-−+$€£]{0,2}(\d[\d,]*(?:\.\d+)?|\.\d+)(e[+-]?\d{1,3})? ?%?", re.IGNORECASE)


def mask_answer(texts: Sequence[str], task: GaiaTask) -> list[str]:
    """Return the texts with the answer and its parts masked, also where the answer runs from one text into the next."""
    joined = "\n".join(texts)
    hidden = bytearray(len(joined))
    for start, end in _spans(joined, _parts(task)):
        hidden[start:end] = b"\1" * (end - start)
    masked, offset = [], 0
    for text in texts:
        pieces, shown_from = [], 0
        for run in re.finditer(b"\1+", hidden[offset : offset + len(text)]):
            pieces += [text[shown_from : run.start()], MASK]
            shown_from = run.end()
        masked.append("".join(pieces) + text[shown_from:])
        offset += len(text) + 1
    return masked


def _parts(task: GaiaTask) -> set[str]:
    """Return the answer, the elements of a list, and the longer words that the question does not give anyway."""
    answer = (task.answer or "").strip()
    is_one_number = _PLAIN_NUMBER.fullmatch(answer) and re.fullmatch(r"\D*\d{1,3}(,000)+\D*", answer)
    elements = [] if is_one_number else [element.strip() for element in re.split("[,;]", answer)]
    asked = set(map(_letters, task.question.split()))
    words = [word for word in answer.split() if len(_letters(word)) >= SHORTEST_WORD and _letters(word) not in asked]
    without_articles = [re.sub(r"(?i)^(?:the|an?) ", "", element) for element in elements]
    return {answer, *elements, *without_articles, *(word.strip(",;") for word in words)} - {""}


def _spans(text: str, parts: set[str]) -> Iterator[Span]:
    positions = [position for position, character in enumerate(text) for _ in _letters(character)]
    letters = "".join(map(_letters, text))
    # Normalising each character by itself keeps the positions, and makes a no-break space a plain one.
    plain = "".join(form if len(form := unicodedata.normalize("NFKC", one)) == 1 else one for one in text)
    numbers = [(found.span(), _readings(found)) for found in _NUMBER.finditer(plain)]
    for part in parts:
        if number := _as_number(part):
            value, tolerance = number
            yield from (span for span, readings in numbers if any(abs(one - value) < tolerance for one in readings))
        if not _letters(part):
            yield from (found.span() for found in re.finditer(re.escape(part), text))
        elif not _PLAIN_NUMBER.fullmatch(part) or "," in part:
            yield from _spellings(_letters(part), text, letters, positions)


def _letters(text: str) -> str:
    """Return only the letters and digits, without case or accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def _spellings(wanted: str, text: str, letters: str, positions: list[int]) -> Iterator[Span]:
    """Yield where the text has these letters as whole words, however spaced, in the singular or the plural."""
    stem = re.escape(wanted.removesuffix("s") if len(wanted) >= SHORTEST_WORD else wanted)
    for ending in ("", "s", "es") if len(wanted) > 2 else ("",):
        for found in re.finditer(f"(?=({stem}{ending}))", letters):
            start, end = positions[found.start(1)], positions[found.end(1) - 1] + 1
            if not _is_inside_word(text, start) and not _is_inside_word(text, end):
                yield start, end


def _is_inside_word(text: str, position: int) -> bool:
    pair = text[position - 1 : position + 1] if 0 < position < len(text) else ""
    return pair.isdigit() or (pair.isalpha() and not any(map(is_unspaced, pair)))


def _as_number(part: str) -> tuple[float, float] | None:
    """Return the size of a numeric answer, and how far from it a number may lie and still round to it."""
    if plain := _PLAIN_NUMBER.fullmatch(part):
        digits, unit = plain[1].replace(",", ""), float(f"1{plain[2] or ''}")
        return float(digits) * unit, 0.5 * unit * 10 ** -len(digits.partition(".")[2])
    spelled = _NUMBER.fullmatch(part)
    return (_readings(spelled)[0], 0.5) if spelled and spelled["words"] else None


def _readings(found: re.Match[str]) -> list[float]:
    """Return each value that a number may stand for: `101,102` is one number in two ways, or a list of two."""
    if found["words"]:
        values = [float(sum(_NUMBER_WORDS.get(word, 0) for word in re.split("[- ]", found["words"].casefold())))]
    else:
        digits = found["digits"]
        forms = [re.sub("[,' ]", "", digits)]
        if not re.fullmatch(r"\d*\.(\d{1,2}|\d{4,})", digits):  # the point may group thousands
            forms.append(re.sub("[.' ]", "", digits).replace(",", "."))
        forms += re.split("[.,' ]" if digits.count(".") > 1 else "[,' ]", digits)
        values = [float(form) for form in forms if form and form.count(".") < 2]
    return values + [value * _SCALES.get((found["scale"] or "").casefold(), 1) for value in values]
