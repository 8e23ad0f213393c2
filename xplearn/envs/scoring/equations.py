"""An answer or a key may be an equation whose left side only repeats what the question asks for."""

import re
from functools import lru_cache

from xplearn.envs.scoring.asking import asking_sentence
from xplearn.envs.scoring.grammar import read_formula
from xplearn.envs.scoring.spelling import plain
from xplearn.envs.scoring.symbols import may_be_a_formula, symbols_of

_VERB = re.compile(r"\b(?:what is|find|determine|calculate|compute|evaluate|give|solve for)\s+", re.IGNORECASE)
_END = re.compile(r" ?[.?]?$|,? (?:if|when|given|where|such|in)\b|, (?=[a-z]{4})")
_WORDS_FOR_A_FORMULA = (
    (r"the (?:exact )?(?:value|measure|length) of (.+)", r"\1"),
    (
        r"the (?:(?:dot )?product|sum|difference|ratio|intersection|union|set|vector|length|probability) (?!of )(.+)",
        r"\1",
    ),
    (r"the (?:absolute value|length|modulus|magnitude) of (.+)", r"|\1|"),
    (r"the intersection of (?:(?:the )?sets )?(\w) and (\w)", r"\1∩\2"),
    (r"the union of (?:(?:the )?sets )?(\w) and (\w)", r"\1∪\2"),
    (r"(?!the )(.+)", r"\1"),
)
_EQUATION = re.compile(r"([^=<>!]{1,60}?) ?= ?([^=]+)")


@lru_cache(64)
def asked_formulas(question: str) -> list[str]:
    """Return the ways to write what is asked for, such as MF and |MF| for "Find the length of MF"."""
    _, *after_verbs = _VERB.split(" ".join(plain(asking_sentence(question)).split()))
    if not after_verbs:
        return []
    asked = _END.split(after_verbs[-1])[0]
    matches = ((re.fullmatch(words, asked), formula) for words, formula in _WORDS_FOR_A_FORMULA)
    formulas = (found.expand(formula) for found, formula in matches if found)
    return [formula for formula in formulas if may_be_a_formula(formula) and symbols_of(formula)]


def is_asked_for(left_side: str, question: str) -> bool:
    tree, symbols = read_formula(left_side), symbols_of(left_side)
    return any(symbols == symbols_of(one) or (tree and tree == read_formula(one)) for one in asked_formulas(question))


def sides_of(text: str) -> tuple[str, str]:
    """Return the two sides of one equation. Any other text is a right side with no left one."""
    equation = _EQUATION.fullmatch(text)
    return (equation[1], equation[2]) if equation else ("", text)
