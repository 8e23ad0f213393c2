"""A formula is made of symbols. Each has one spelling here, whether it was written in LaTeX, in Unicode or by name."""

import re
import unicodedata

LONGEST = 400
FUNCTIONS = frozenset(
    re.findall(r"\w+", "sin cos tan cot sec csc arcsin arccos arctan sinh cosh tanh ln lg log exp max min gcd")
)


def _greek_name(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return name.capitalize() if letter.isupper() else name.lower()


_NAMES = (
    {_greek_name(letter): letter for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"}
    | {name: name for name in FUNCTIONS}
    | {"sqrt": "√", "cbrt": "∛", "hbar": "ħ", "inf": "∞", "infinity": "∞"}
)
_COMMANDS = (
    _NAMES
    | {"varepsilon": "ε", "varphi": "φ", "ell": "l", "prime": "'", "pm": "±", "mp": "∓", "div": "/"}
    | {"le": "<=", "leq": "<=", "leqslant": "<=", "ge": ">=", "geq": ">=", "geqslant": ">=", "lt": "<", "gt": ">"}
    | {"ne": "!=", "neq": "!=", "approx": "≈", "in": "∈", "cup": "∪", "cap": "∩", "mid": "|", "angle": "∠"}
    | {"lfloor": "⌊", "rfloor": "⌋", "lceil": "⌈", "rceil": "⌉", "bar": "\\overline"}
)
_SPELLINGS = _NAMES | {f"\\{name}": symbol for name, symbol in _COMMANDS.items()} | {"**": "^"}
_ANY_NAME = "|".join(sorted(_NAMES, key=len, reverse=True))
_SYMBOL = re.compile(rf"\\[A-Za-z]+|{_ANY_NAME}|\d*\.?\d+|\*\*|[<>!]=|[^\s~]")
_NAME = re.compile(_ANY_NAME)
_RUN_OF_LETTERS = re.compile(r"(?<![\\A-Za-z])[A-Za-z]{4,}")


def symbols_of(text: str) -> list[str]:
    """Return the numbers, letters, functions and marks of a plain text."""
    return [_SPELLINGS.get(symbol, symbol) for symbol in _SYMBOL.findall(text)]


def may_be_a_formula(text: str) -> bool:
    """Return whether a text is short, and has no words. "sinx" is none, but "peanuts" is one, for all its nu."""
    return 0 < len(text) <= LONGEST and all(len(_NAME.sub("", run)) <= 2 for run in _RUN_OF_LETTERS.findall(text))


def is_number(symbol: str) -> bool:
    return symbol[-1:].isdigit()


def is_letter(symbol: str) -> bool:
    """Return whether the symbol is a variable or a constant. A script without capitals has none."""
    return symbol == "∞" or (len(symbol) == 1 and symbol.lower() != symbol.upper())
