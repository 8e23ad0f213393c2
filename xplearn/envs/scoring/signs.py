"""A number's sign may be written as a word, as in "a decrease of 74", or as an accountant's brackets."""

import re

from xplearn.envs.scoring.asking import asking_sentence

_FALL = r"decreas\w+|declin\w+|drop(?:s|ped)?|falls?|fell|down|reduc\w+|loss(?:es)?|los[et]|deficits?"
_RISE = r"increas\w+|rises?|rose|up|growth|grew|gain(?:s|ed)?|profits?|surplus"
_DOWNWARDS = re.compile(rf"\b(?:{_FALL}|fewer|less|lower|expenses?|outflows?|used in)\b|[减少降亏]", re.IGNORECASE)
_CHANGE = r"chang(?:e|es|ed)|differences?|variance|movement"
_NOT_DOWNWARDS = re.compile(
    rf"\b(?:{_RISE}|{_CHANGE}|more|higher|income|earnings|benefit|inflows?|provided by)\b|[增升盈变]", re.IGNORECASE
)
_AMOUNT = r"[$€£¥]?\d[\d,]*(?:\.\d+)?(?: ?%| percent| thousand| [mb]illion)?"
_DIRECTION = rf"(?:(?P<fall>{_FALL})|{_RISE})"
_WORDED = (
    re.compile(rf"(?:an? |it )?(?:net )?{_DIRECTION}(?: of| by)? (?P<amount>{_AMOUNT})", re.IGNORECASE),
    re.compile(rf"(?:an? )?(?P<amount>{_AMOUNT}) \(?{_DIRECTION}\)?", re.IGNORECASE),
    re.compile(rf"-(?P<amount>{_AMOUNT}) \((?:an? )?(?P<fall>{_FALL})\)", re.IGNORECASE),
)
_IN_BRACKETS = re.compile(
    r"([$€£¥]?) ?\( ?([$€£¥]?(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)? ?%?)\)( ?%| thousand| [mb]illion|)"
)


def takes_a_side(words: str, asked: str) -> bool:
    """Return whether the words say "down" where the question allows for "up", as in "the increase (decrease)"."""
    if not says_down(words):
        return False
    return not {*_NOT_DOWNWARDS.findall(asked.lower())} <= {*_NOT_DOWNWARDS.findall(words.lower())}


def says_down(words: str) -> bool:
    return _DOWNWARDS.search(words.replace("多少", "")) is not None


def asks_for_a_change(question: str) -> bool:
    """Return whether the answer may go either way, so that its sign tells which."""
    asked = asking_sentence(question).lower()
    return bool(re.search(r"\bchange\b", asked) or (re.search(rf"\b(?:{_RISE})\b", asked) and _DOWNWARDS.search(asked)))


def asks_for_a_rise(question: str) -> bool:
    return re.search(rf"\b(?:{_RISE})\b", asking_sentence(question), re.IGNORECASE) is not None


def from_words(answer: str) -> str:
    """Return "a decrease of 74" as -74, and "up 74" as 74. Return any other text as it is."""
    found = next(filter(None, (pattern.fullmatch(answer) for pattern in _WORDED)), None)
    return f"{'-' if found['fall'] else ''}{found['amount']}" if found else answer


def from_brackets(text: str, question: str, *, is_key: bool = False) -> str:
    """Return (2,085) as -2,085. A plain (7) may be an option or a wrapper, unless it is in a table or is a change."""
    found = _IN_BRACKETS.fullmatch(text)
    if not found:
        return text
    amount = "".join(found.groups())
    is_plain = amount.isdigit() and not (len(amount) > 1 and (is_key or "|" in question))
    is_a_cell = re.search(rf"[|\t$] *{re.escape(text)}", question)
    return text if is_plain and not (is_a_cell or asks_for_a_change(question)) else f"-{amount}"
