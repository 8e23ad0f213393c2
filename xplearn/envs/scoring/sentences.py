"""An answer may be a sentence made of the question's own words, such as "The capital of Norway is Oslo"."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from xplearn.envs.scoring.asking import asking_sentence
from xplearn.envs.scoring.numerals import NUMBER_WORDS
from xplearn.envs.scoring.padding import stem
from xplearn.envs.scoring.prose import QUALIFIERS
from xplearn.envs.scoring.quantities import NUMBER_IN_TEXT
from xplearn.envs.scoring.signs import takes_a_side
from xplearn.envs.scoring.spelling import plain, tokens

LONGEST = 400
_BLANK = re.compile(r"<mask>|\[mask\]|<blank>|\[blank\]|_{3,}", re.IGNORECASE)
_VERBS = frozenset(re.findall(r"\w+", "is are was were has have had will would did does do"))
_LINKS = _VERBS | frozenset(re.findall(r"\w+", "by in on at from called named"))
_ARTICLES = frozenset(("the", "a", "an"))
_FILLERS = _LINKS | _ARTICLES | {"there", "it", "of", ",", '"'}
"""A sentence may have these words though the question does not."""
_CHANGES_MEANING = QUALIFIERS | NUMBER_WORDS | {"before", "after", "t", *"不非没未负多少过或近和"}  # the t of "didn't"
_CONJUNCTIONS = frozenset(re.findall(r"\w+", "and or nor with plus und oder et ou 和 与 及 或"))
_OPERATORS = frozenset(re.findall(r"\w+", "of times by to log ln sin cos tan"))
_NUMBER_WITH_UNIT = re.compile(rf"{NUMBER_IN_TEXT.pattern}(?: ?(?!(?:{'|'.join(_LINKS)})\b)[^\W\d_]+)?")


class Mention(NamedTuple):
    """A part of a sentence that may be the answer, with the tokens around it."""

    before: list[str]
    text: str
    after: list[str]


def after_the_echo(answer: str, question: str) -> str:
    """Return what an answer adds, if it first repeats all that it was given to complete. Else return no text."""
    given = "".join(plain(re.split(r": |\n", question)[-1]).split())
    if not given or not "".join(answer.split()).startswith(given):
        return ""
    last_of_the_echo = next(islice(re.finditer(r"\S", answer), len(given) - 1, None))
    return answer[last_of_the_echo.end() :].strip()


def in_the_blank(answer: str, question: str) -> str:
    """Return what an answer puts into the question's blank, if it repeats all the rest. Else return no text."""
    parts = _BLANK.split(question.rpartition("\n")[2][-LONGEST:])
    if len(parts) != 2:
        return ""
    before, after = (plain(part).lower().rstrip(". ") for part in parts)
    sentence = answer.rstrip(". ")
    if not (sentence.lower().startswith(before) and sentence.lower().endswith(after)):
        return ""
    return sentence[len(before) : len(sentence) - len(after)].strip()


def stated_numbers(sentence: str, question: str) -> Iterator[str]:
    """Yield each number, with the word after it, around which the sentence only repeats the question."""
    if len(sentence) > LONGEST or takes_a_side(sentence, asking_sentence(question)):
        return
    for number in _NUMBER_WITH_UNIT.finditer(sentence):
        mention = Mention(tokens(sentence[: number.start()]), number[0], tokens(sentence[number.end() :]))
        if not _is_an_operand(mention) and _repeats_the_question(mention, tokens(number[0])[:1], question):
            yield mention.text


def states(sentence: str, key: str, question: str) -> bool:
    """Return whether the sentence has the key's words where an answer stands, and else only repeats the question."""
    if not len(key) < len(sentence) <= LONGEST or not any(map(str.isalnum, key)):
        return False
    words, wanted = tokens(sentence), tokens(key)
    starts = (start for start in range(len(words)) if words[start : start + len(wanted)] == wanted)
    mentions = (Mention(words[:start], key, words[start + len(wanted) :]) for start in starts)
    return any(_stands_alone(one) and _repeats_the_question(one, wanted, question) for one in mentions)


def _is_an_operand(mention: Mention) -> bool:
    """Return whether a number is a part of a list or a formula, as in "2, 5", "x + 5" and "half of 5"."""
    previous = [word for word in mention.before if word != ","][-1:]
    following = [word for word in mention.after if word != ","][:1]
    return not all(map(str.isalpha, previous + following)) or not _OPERATORS.isdisjoint(previous)


def _stands_alone(mention: Mention) -> bool:
    """Return whether a name is the subject, or ends the sentence after a link. "York" in "It is New York" does not."""
    before = [word for word in mention.before if word not in _ARTICLES and word != '"']
    after = [word for word in mention.after if word != '"']
    if before:
        return before[-1] in _LINKS and not after
    return len(after) > 1 and after[0].isalpha() and after[0] != "of"


def _repeats_the_question(mention: Mention, answer: list[str], question: str) -> bool:
    """Return whether the words around a mention are the question's, and neither qualify it nor name a rival."""
    around = [*mention.before, *mention.after]
    if not around or not _CONJUNCTIONS.isdisjoint([*mention.before[-1:], *mention.after[:1]]):
        return False
    asked = tokens(plain(asking_sentence(question)))
    added = Counter(map(stem, around)) - Counter(map(stem, asked))
    if not added.keys() <= set(map(stem, _FILLERS)) or _FILLERS.issuperset(around):
        return False
    # "than Ann" may be the question's own phrase, but "more than 5" is not.
    pairs = [*pairwise([*mention.before, ""]), *pairwise([*mention.after, "?"])]
    if any(pair[0] in _CHANGES_MEANING for pair in set(pairs).difference(pairwise(asked))):
        return False
    # Any other number must stand as it does in the question. Otherwise it is a second answer.
    in_place = {word for pair in set(pairs).intersection(pairwise(asked)) for word in pair}
    if any(word[0].isdigit() and word not in in_place for word in around):
        return False
    if "or" in asked:
        return _candidates(asked).isdisjoint(around)
    # A mention that is itself a part of the question answers nothing.
    return any(around.count(word) >= asked.count(word) for word in answer)


def _candidates(asked: list[str]) -> set[str]:
    """Return the words next to "or", as in "Who is older, Ann or Bo?"."""
    words = [word for word in asked if word not in _FILLERS]
    return {word for pair in pairwise(words) if "or" in pair for word in pair}
