"""The name of a person, a place or a time can be given more or less fully."""

import re
import unicodedata

from xplearn.envs.scoring.asking import asking_sentence, asks_for_an_order

_NAME = re.compile(r"[^\W\d_]{3,}(?:[ .'-]+[^\W\d_]+){0,3}")
_ASKED_BY = {"in": "where|when", "at": "where|when", "on": "when"}


def without_preposition(answer: str, other: str, question: str) -> str:
    """Return "in Oslo" as "Oslo" after "Where" or "In which city", unless the other text has a preposition too."""
    preposition, _, rest = answer.partition(" ")
    question_words = _ASKED_BY.get(preposition.lower())
    if not (rest and question_words) or other.partition(" ")[0].lower() in _ASKED_BY:
        return answer
    asked = rf"(?:{question_words}|{preposition} wh(?:at|ich))\b"
    return rest if re.match(asked, asking_sentence(question), re.IGNORECASE) else answer


def may_be_same_name(given: str, key: str, question: str) -> bool:
    """Return whether two short names differ only in accents, plurals, or words in the middle that one leaves out."""
    if not (_NAME.fullmatch(given) and _NAME.fullmatch(key)) or asks_for_an_order(question):
        return False
    shorter, longer = sorted((_words(given), _words(key)), key=len)
    return (shorter[0], shorter[-1]) == (longer[0], longer[-1]) and set(shorter) <= set(longer)


def _words(name: str) -> list[str]:
    letters = (one for one in unicodedata.normalize("NFD", name.lower()) if not unicodedata.combining(one))
    return [word.removesuffix("s") for word in re.split("[ .'-]+", "".join(letters))]
