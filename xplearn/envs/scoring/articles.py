"""A leading article is mere form. But "a" may also be a note, a blood group, a variable or a part of a title."""

import re

from xplearn.envs.scoring.asking import asking_sentence, asks_for_an_article, asks_for_an_order
from xplearn.envs.scoring.options import options_in
from xplearn.envs.scoring.prose import QUALIFIERS
from xplearn.envs.scoring.spelling import tokens
from xplearn.envs.scoring.symbols import FUNCTIONS

_INDEFINITE = re.compile(r"(?:[Aa] (?![aio])(?=[^\W\d_]{3}|[A-Z]{2})|[Aa]n (?=\w\w))")
_NAMED_BY_A_LETTER = "minor|major|flat|sharp|natural|positive|level|grade|type"
_ALSO_PLAIN_NOUNS = "side|list|band|wave|cell|site|chain"
_BEFORE_A_NAME = r"A (?:{0})s?\b|(?i:a (?:{0})s?$)"
_LETTER = re.compile(_BEFORE_A_NAME.format(_NAMED_BY_A_LETTER))
_LETTER_OF_A_KEY = re.compile(_BEFORE_A_NAME.format(_ALSO_PLAIN_NOUNS))
_TITLE = re.compile(r"An? (?:.* )?[A-Z]\S*")
_NEEDS_ITS_A = {*QUALIFIERS, *FUNCTIONS} | set(
    re.findall(r"\w+", "few little lot bit while second priori posteriori cappella mod times divided equals then")
)


def same_but_for_an_article(given: str, key: str, question: str) -> bool:
    """Return whether the words are the same, but for an article that one of them begins with and that says nothing."""
    if not any(text.lower().startswith(("a ", "an ", "the", "your ")) for text in (given, key)):
        return False
    shorter, longer = sorted((given, key), key=lambda text: len(tokens(text)))
    words = tokens(longer)
    if len(words) < 2 or words[1:] != tokens(shorter) or asks_for_an_article(question):
        return False
    if words[0] == "the":
        return True
    if words[0] == "your":  # as a riddle is answered
        return longer == given and "you" in tokens(question)
    is_a_letter = _LETTER.match(longer) or _LETTER_OF_A_KEY.match(key)
    if not _INDEFINITE.match(longer) or is_a_letter or words[1] in _NEEDS_ITS_A or _TITLE.fullmatch(key):
        return False
    # The "A" may be an option's letter, an item to be sorted, or all that tells two candidates apart.
    asked = asking_sentence(question).lower()
    are_both_named = asked.count(shorter.lower()) > asked.count(longer.lower()) > 0
    return not (options_in(question) or asks_for_an_order(question) or are_both_named)
