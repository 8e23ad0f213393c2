"""Two formulas are the same if their trees are. Otherwise their symbols show whether they may still be equal."""

import re

from xplearn.envs.scoring.grammar import OPENING, ROOTS, read_formula
from xplearn.envs.scoring.symbols import is_letter, is_number, may_be_a_formula, symbols_of

_NOTATION = re.compile(r"[-+*/^_\\=<>√∛∞±|α-ωΓ-Ω]|\d ?[A-Za-z]|[A-Za-z]\(|\b(?:sin|cos|tan|ln|log|pi)\b")
_JOINT = re.compile(r"(?<=[\w)]) ?- ?(?=\w)|[\s/.:,()]")
_ONLY_FIGURES = re.compile(r"[-\d., ]*")


def is_formula(text: str) -> bool:
    """Return whether a text has the notation of a formula, as a number, a code such as `(7)` or a word does not."""
    return bool(_NOTATION.search(text)) and not _ONLY_FIGURES.fullmatch(text) and read_formula(text) is not None


def same_formula(given: str, key: str) -> bool:
    return is_formula(key) and read_formula(given) == read_formula(key)


def is_one_expression(text: str) -> bool:
    """Return whether a text is a formula with a single value, and no list or equation."""
    tree = read_formula(text) if is_formula(text) else None
    return tree is not None and tree[0] not in ("row", *OPENING)


def needs_its_case(key: str) -> bool:
    """Return whether a formula has a letter both as a capital and not, as R-r does."""
    if not is_formula(key):
        return False
    letters = {symbol for symbol in symbols_of(key) if is_letter(symbol)}
    has_words = re.search(r"(?<![\\A-Za-z])[A-Z][a-z]{2}", key)  # as "Tom-tom" does
    return len(set(map(str.lower, letters))) < len(letters) and not has_words


def differ_in_sign(given: str, key: str) -> bool:
    """Return whether two formulas or numbers have the same operands in the same order, but other signs."""
    is_mathematics = any(map(str.isdigit, key)) or read_formula(key) is not None
    if not is_mathematics or _JOINT.sub("", given) == _JOINT.sub("", key):  # as 555-0100 and 555 0100 are
        return False
    ours, theirs = _operands(given), _operands(key)
    if [one for one in ours if one != "-"] != [one for one in theirs if one != "-"]:
        return False
    return ours != theirs


def may_be_equal(given: str, key: str) -> bool:
    """Return whether two formulas have the same numbers, letters and functions, so that only algebra can decide."""
    if not all(_NOTATION.search(text) and may_be_a_formula(text) for text in (given, key)):
        return False
    ours, theirs = (set(_operands(_without_neutral_numbers(text))) - {"-"} for text in (given, key))
    return ours == theirs and not all(map(is_number, theirs))


def _without_neutral_numbers(text: str) -> str:
    """Leave out the 1 of 1/√2, which √2/2 lacks, and the 0 of 2x-y=0, which y=2x lacks."""
    return re.sub(r"(?<![\d.])1(?= ?/)|(?<=\\frac\{)1(?=\})|(?<==) ?0$", "", text)


def _operands(text: str) -> list[str]:
    """Return the symbols but for brackets and operators. A minus is kept."""
    return [one for one in symbols_of(text) if one.isalpha() or is_number(one) or one in ("-", "∞", *ROOTS)]
