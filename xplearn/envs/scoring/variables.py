"""A question may ask for the value of a variable, or offer a variable among the numbers to choose from."""

import re
from functools import lru_cache

from xplearn.envs.scoring.asking import asking_sentence
from xplearn.envs.scoring.options import options_in
from xplearn.envs.scoring.quantities import is_rounded, read_quantity, same_quantity
from xplearn.envs.scoring.spelling import plain

_CANDIDATE = r"(?:-?[\d./]*\d|-?[a-z])"
_CANDIDATES = re.compile(rf"(?::| in) ({_CANDIDATE}(?:(?:, |,? or ){_CANDIDATE})+)\?$")


def variables_offered(question: str) -> list[str]:
    """Return the variables that stand among numbers to choose from, as v does in "Which is smaller: -8 or v?"."""
    candidates = _candidates(question)
    variables = [one for one in candidates if not read_quantity(one)]
    are_defined = all(re.fullmatch("[a-z]", one) and len(re.findall(rf"\b{one}\b", question)) > 1 for one in variables)
    return variables if are_defined else []


def variables_of_the_key(key: str, question: str) -> list[str]:
    """Return the offered variables, if the key is a number and none of those offered. It is the value of one."""
    value = read_quantity(key)
    numbers = filter(None, map(read_quantity, _candidates(question)))
    if not value or any(same_quantity(one, value, question) or is_rounded(one, value) for one in numbers):
        return []
    return variables_offered(question)


def with_value(text: str, variable: str, value: str) -> str:
    """Return the text with the value in place of the variable. An option's mark, such as (c), stays."""
    alone = rf"(?<![\w(]){variable}"
    text = re.sub(rf"{alone} ?= ?", "", text)
    return re.sub(rf"{alone}(?![\w)])", lambda _: value, text)


@lru_cache(64)
def _candidates(question: str) -> list[str]:
    if options := options_in(question):
        return [plain(text) for text in options.values()]
    listed = _CANDIDATES.search(asking_sentence(question))
    return re.split(",? or |, ", listed[1]) if listed else []
