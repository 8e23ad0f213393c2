"""The name of a person, a place or a time can be given more or less fully."""

import re
import unicodedata

from xplearn.envs.scoring.asking import asking_sentence, asks_for_an_order

_NAME = re.compile(r"[^\W\d_]{3,}(?:[ .'-]+[^\W\d_]+){0,3}")


def without_preposition(answer: str, question: str) -> str:
    """Return "in Oslo" as "Oslo" after "Where", and "on May 3" as "May 3" after "When"."""
    preposition, _, rest = answer.partition(" ")
    question_words = {"in": "where|when", "on": "when"}.get(preposition.lower())
    if rest and question_words and re.match(rf"(?:{question_words})\b", asking_sentence(question), re.IGNORECASE):
        return rest
    return answer


def may_be_same_name(given: str, key: str, question: str) -> bool:
    """Return whether two short names differ only in accents, plurals, or words in the middle that one leaves out."""
    if not (_NAME.fullmatch(given) and _NAME.fullmatch(key)) or asks_for_an_order(question):
        return False
    shorter, longer = sorted((_words(given), _words(key)), key=len)
    return (shorter[0], shorter[-1]) == (longer[0], longer[-1]) and set(shorter) <= set(longer)


def _words(name: str) -> list[str]:
    letters = (one for one in unicodedata.normalize("NFD", name.lower()) if not unicodedata.combining(one))
    return [word.removesuffix("s") for word in re.split("[ .'-]+", "".join(letters))]
