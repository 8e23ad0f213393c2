"""One text can be spelled in many ways: in another case, in typographic marks, in LaTeX. Here these become one."""

import re
import unicodedata

from xplearn.core.words import UNSPACED, in_common_forms
from xplearn.envs.gaia.answers import latex_as_text
from xplearn.envs.scoring.symbols import FUNCTIONS

_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys("‘’‚‛′´ʼ", "'")
    | dict.fromkeys("“”„‟«»「」『』", '"')
    | dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff\ufe0f", "")
    | dict.fromkeys("×·⋅", "*")
    | {"。": ".", "、": ",", "⁄": "/", "÷": "/", "≤": "<=", "≥": ">=", "≠": "!=", "º": "°", "˚": "°", "₤": "£"}
)
_SUPERSCRIPT = re.compile("[⁰¹²³⁴-⁻ⁿ]+")
_SUBSCRIPT = re.compile("[₀-₎ₐ-ₜ]+")
_NOT_PHONETIC = re.compile("[^\u02b0-\u02e4\u1d2c-\u1dbf]+")  # a raised letter is another sound
_VULGAR_FRACTION = re.compile("[¼-¾⅐-⅞]")
_FORMULAS = (
    (r"\\(?:text\w\w|mathit)\{", r"\\text{"),
    (r"\^\{?\\circ\}?|\\degree\b", "°"),
    (r"\\(?:times|cdot)\b", "*"),
    (r"\\pi\b", "π"),
    (r"\\infty\b", "∞"),
    (r"\\[dt]frac", r"\\frac"),
    (r"\\frac ?(\d)", r"\\frac{\1}"),
    (r"(\\frac\{[^{}]*\}) ?(\d)", r"\1{\2}"),
    (r"\\([{}])", r"\1"),
)
_SHORT_SCRIPT = re.compile(r"([_^])\{(-?\d+|\w)\}(?!\.?\d)")
# A dollar that opens a formula has no space after it. The one that closes it has none before it, and no digit after it.
_INLINE_FORMULA = re.compile(r"(?<![\\$0-9A-Za-z])\$(?=\S)([^$]+)(?<![\\\s])\$(?![$0-9A-Za-z])|\\\(([^$]{1,400}?)\\\)")
_FRACTION = re.compile(
    r"(?P<before>(?:[\^_/√]|\\sqrt|\\div) *)?"
    r"(?:\\frac\{(-?[\d.]+)\} ?\{([\d.]+)\}|\(\((-?[\d.]+)\)/\(([\d.]+)\)\))(?P<after> *[\^!])?"
)
_OPERAND_AT_THE_END = re.compile(r"(?:[\d)}π]|\b[A-Za-z]) *$")
_FROM_A_FUNCTION_ON = re.compile(rf"((?:\\(?:{'|'.join(sorted(FUNCTIONS))})|\b(?:sin|cos|tan|ln))(?![a-z])[^,;]*)")

_ERA_FIRST = re.compile(r"^(A\.?D\.?) (\d{2,4})$")
_ERA = re.compile(r"(?:(?<=\d\d)|(?<=century)) (?:(b\.?c(?:\.?e)?)|a\.?d|c\.?e)\b\.?", re.IGNORECASE)

_LETTER = rf"(?:[^\W\d_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0970-\u0dff])"
_TOKEN = re.compile(rf"\d+(?:\.\d+)*|{_LETTER}+|\S")
_INITIALS = re.compile(r"(?<![\w.])(?:[^\W\d_]\.){1,9}[^\W\d_]\.?(?!\w)")
# A tokenizer sets the stop of an abbreviation apart, as in "Maj . Peter". That of "cd ." or "f . g" is no such stop.
_STOP_SET_APART = re.compile(r"\b([A-ZÀ-Þ][a-z]{0,5}) \.(?= [\w(,])")
_STOP_AFTER_A_WORD = re.compile(rf"(?<={_LETTER})\.(?=[\s,;]|$)")
# These say nothing in 3:00 pm, in May 3rd and in 08:25.
_PADDING = re.compile(r"(?<=\d)(?::00(?= ?[ap]m\b)|(?:st|nd|rd|th)\b)|(?<![\d:.])0(?=\d:\d\d)")
_AMPERSAND = re.compile(rf"(?<={_LETTER}{{2}}) & (?={_LETTER}{{2}})")
_UNDERSCORE = re.compile(r"(?<=[^\W_])_(?=[^\W_])")
# Next to a word of three letters a hyphen joins words. Between shorter ones it may be a minus, as in x-1.
_HYPHEN = re.compile(rf"(?<={_LETTER}{{3}})-(?=\w)|(?<=\w)-(?={_LETTER}{{3}})")
# A tokenizer sets an ending apart too, as in "Canada 's", and that opens no quote.
_QUOTED = re.compile(r"""(?<!\w)(?!'(?:s|d|ll|m|re|t|ve)\b)(["'])(?=\w)([^"]{2,200}?)(?:,?\1(?!\w)|(?<=\w)$)""")
_TOKENIZED_QUOTE = re.compile(r"`` ([^`]{1,200}?) ''")
_CLOSING = re.compile(rf"(?<!\.)\.$|(?<=\w\w),$|(?<=[\w'\")`]) ?;$|(?<={_LETTER}{{2}})!{{1,3}}$|(?<=[{UNSPACED}])!$")


def plain(text: str) -> str:
    """Return the text in plain characters, without LaTeX's layout. Its case is kept."""
    if not text.isascii():
        # NFKC alone would turn 10² into 102, and 1½ into 11/2.
        text = _SUBSCRIPT.sub(r"_{\g<0>}", _SUPERSCRIPT.sub(r"^{\g<0>}", text))
        text = _VULGAR_FRACTION.sub(_in_latex, text)
        text = _NOT_PHONETIC.sub(lambda part: unicodedata.normalize("NFKC", part[0]), text.translate(_TYPOGRAPHY))
        text = in_common_forms(text.translate(_TYPOGRAPHY))
    if "$" in text or "\\(" in text:
        text = _INLINE_FORMULA.sub(r"\1\2", text)
    if "\\" in text or "{" in text or "((" in text:
        text = text.replace("\\\\", ";")  # it ends a row of a matrix, and must not be taken for the start of a command
        parts = _FROM_A_FUNCTION_ON.split(_SHORT_SCRIPT.sub(r"\1\2", latex_as_text(text, _FORMULAS)))
        parts[::2] = [_FRACTION.sub(_with_a_slash, part) for part in parts[::2]]  # "ln 2/3" could be a third of ln 2
        text = "".join(parts)
    return _ERA.sub(lambda era: " BC" if era[1] else " AD", _ERA_FIRST.sub(r"\2 \1", text.strip()))


def _in_latex(vulgar_fraction: re.Match[str]) -> str:
    over, under = unicodedata.normalize("NFKC", vulgar_fraction[0]).split("⁄")
    return f"\\frac{{{over}}}{{{under}}}"


def _with_a_slash(fraction: re.Match[str]) -> str:
    """Return a fraction of two numbers as 1/2, unless an operator next to it would then take only one of them."""
    if fraction["before"] or fraction["after"]:
        return fraction[0]
    over, under = filter(None, fraction.groups())
    previous = fraction.string[max(fraction.start() - 4, 0) : fraction.start()]
    if over.startswith("-") and _OPERAND_AT_THE_END.search(previous):  # x times -1/2 is not x - 1/2
        return fraction[0]
    return f"{' ' if previous[-1:].isalnum() else ''}{over}/{under}"


def without_closing_mark(text: str) -> str:
    """Return the text without a final full stop, comma or semicolon, or an exclamation mark that is no factorial."""
    return _CLOSING.sub("", text).rstrip() or text


def tokens(text: str) -> list[str]:
    """Return the words, numbers and marks of a plain text, in lower case. Marks that only join words are left out."""
    text = _STOP_SET_APART.sub(r"\1.", text)
    text = _INITIALS.sub(lambda initials: initials[0].replace(".", ""), text.lower())
    text = _AMPERSAND.sub(" and ", _PADDING.sub("", text))
    text = _STOP_AFTER_A_WORD.sub("", text)
    text = _HYPHEN.sub(" ", _UNDERSCORE.sub(" ", text))
    return _TOKEN.findall(text)


def untokenized(key: str, given: str) -> str:
    """Return the key without the spaces that a tokenizer puts around its quotes, and around hyphens that are given."""
    if key.count(" - ") <= given.count("-") and " - " not in given:
        key = key.replace(" - ", "-")
    return _TOKENIZED_QUOTE.sub(r'"\1"', key)


def without_quotes(text: str) -> str:
    """Return the text without the quotes around its words. Those of 5" and of "it's" stay."""
    return _QUOTED.sub(r"\2", text)


def label_key(label: str) -> tuple[str, ...]:
    """Return what all spellings of one label have in common."""
    if re.fullmatch("[A-J](?:[ ,]+[A-J])+", label):  # the letters of several options
        label = re.sub("[ ,]", "", label)
    return tuple(tokens(without_closing_mark(plain(label))))
