"""Text in any script is split into words, for searching and comparing it."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

# Scripts that are written without spaces: Han, kana, Thai, Lao, Burmese, Khmer. Hangul glues particles to its words.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
# The second range holds the vowel signs of Indic scripts, which \w leaves out.
_TOKEN = re.compile(rf"[{UNSPACED}]|(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+")
_IS_UNSPACED = re.compile(f"[{UNSPACED}]").match

_OTHER_DIGIT = re.compile(r"[^\D0-9]")
# These are the marks of Arabic, Urdu, Indic, Armenian and Ethiopic text, and the letters that Persian and Russian
# are typed with in two ways. The last only stretches a word.
_OTHER_FORMS = str.maketrans("،٬٫؛؟٪۔।॥։።፣يكёЁ", ",,.;?%.....,یکеЕ", "ـ")

_COMMON = frozenset(
    re.findall(
        r"\w+",
        "a about after all an and answer any are as at attached be been before between but by can did do does each"
        " file for from give had has have how i if in into is it its many me much my no not of on one only or please s"
        " should so than that the their them there these they this those to use using was we were what when where"
        " which who whose will with without would you your",
    )
)


def tokens(text: str) -> list[str]:
    """Return the words in lower case, without punctuation. In a script without spaces, each character is a token."""
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold())


def in_common_forms(text: str) -> str:
    """Return the text with the digits and the punctuation of other scripts as they are in ASCII."""
    return _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), text).translate(_OTHER_FORMS)


def is_unspaced(token: str) -> bool:
    return _IS_UNSPACED(token) is not None


def terms(text: str) -> set[str]:
    """Return the terms for a keyword search: all but the commonest English words, and pairs of unspaced characters."""
    found = tokens(text)
    if text.isascii():
        return set(found) - _COMMON
    pairs = {a + b for a, b in pairwise(found) if is_unspaced(a) and is_unspaced(b)}
    return {token for token in found if not is_unspaced(token)} - _COMMON | pairs


def shingles(words: list[str], width: int) -> set[tuple[str, ...]]:
    """Return every sequence of `width` consecutive words. A shorter text gives one sequence."""
    return {tuple(words[start : start + width]) for start in range(max(len(words) - width, 0) + 1)}


def is_mostly_latin(text: str) -> bool:
    """Return whether the text is mostly in Latin script. A character of an unspaced script counts as three letters."""
    others = sum(3 if is_unspaced(c) else 1 for c in text if c > "\u024f" and c.isalpha() and not "Ḁ" <= c <= "ỿ")
    return others * 3 <= sum(c.isalpha() for c in text if c <= "\u024f") if others else True


def holds_phrase(text: str, phrase: str) -> bool:
    """Return whether the text has the words of the phrase in a row, whatever their case and punctuation."""
    return bool(_spaced(phrase).strip()) and _spaced(phrase) in _spaced(text)


@lru_cache(64)
def _spaced(text: str) -> str:
    return f" {' '.join(tokens(text))} "


def is_distinctive(phrase: str) -> bool:
    """Return whether a phrase is long enough that a text will seldom hold it by chance."""
    letters = "".join(word for word in tokens(phrase) if word not in _COMMON)
    if letters.isdigit():
        return len(letters) >= 3
    return len(letters) >= (2 if is_unspaced(letters) else 4)
