"""Models write words around an answer. Those are mere form, unless they change the answer or take it back."""

import re
from collections.abc import Iterator
from itertools import islice

from xplearn.envs.scoring.asking import asked_calculation, asked_expression
from xplearn.envs.scoring.equations import asked_formulas, is_asked_for
from xplearn.envs.scoring.padding import is_padding, stems
from xplearn.envs.scoring.symbols import FUNCTIONS, symbols_of

QUALIFIERS = frozenset(
    re.findall(
        r"\w+",
        "hundred thousand million billion trillion mil mln grand lakh crore dozen half halves third quarter fourth"
        " fifth sixth eighth tenth hundredth thousandth squared cubed factorial root sqrt power plus minus negative"
        " over below above under and or nor not no isn never wrong incorrect false least most maybe perhaps possibly"
        " probably unless either max maximum minimum permille than except but without twice double triple multiple"
        " cannot neither almost nearly unknown doubt if"
        # German, French, Spanish, Portuguese, Italian and Russian
        " hundert tausend millionen mio milliarde milliarden mrd dutzend als nicht kein keine oder mindestens höchstens"
        " mille milliard douzaine moins pas ou millón millone docena más meno menos milhão milhõe dúzia mais não"
        " mila milione milioni miliardi più non тысяча тысячи тысяч миллион миллиона миллионов более менее не или",
    )
)
"""Next to a number, these words change its value or withdraw it."""

_HEDGE = re.compile(
    r"\b(?:or|maybe|perhaps|possibly|probably|but|however|actually|wait|unless|unsure|not sure|doubt|guess|wrong"
    r"|incorrect|correction|instead|also|hundreds?|thousands?|[mb]illions?|negative|minus)\b"
    r"|[或?]|^\W*(?:no|not)\W*$",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(
    r"(?:(?:so|thus|therefore|hence),? )?(?:the |my )?(?:correct |final |best )?"
    r"(?:answer|option|choice|label|intent|category|class|sentiment)(?: is:?|:|(?= \d+$)) "
    r"|(?:it|this|that|the (?:statement|conclusion|claim|message|text))(?: is| was|'s) |(?:in|by) (?=\d{4}$)"
    r"|(?:approximately|approx\.|about|around|roughly|≈|~|\\approx) ?(?=[-$€£]?\d)"
    r"|(?:正确)?答案(?:[是为]:?|:) ?|故?选择? ?(?=[A-J(])",
    re.IGNORECASE,
)
_LEFT_SIDE = re.compile(r"([^=<>!]{1,60}?) ?(?:=|≈|\\approx) ?")
_REMARK = re.compile(
    r"(?P<reason>,? (?=because \S)|, (?=since \S)|,(?=因为))"
    # What follows an option's letter is that option's text, unless it begins as an explanation does.
    r"|(?<=\w)(?<!\b[A-Za-z])[.!] (?=[A-Z]\S* \S+ \S)|(?<=\b[A-Za-z])\. (?=(?:This|That|It|Because|I|Hope) \S+ \S)"
    r"|(?i:(?<=^yes)|(?<=^no)|(?<=^true)|(?<=^false)), (?=\S+ \S)"
)
_DENIAL = stems("no not never t isn aren wasn don doesn didn cannot")
_POLITE_ENDING = re.compile("(?<=.)(?:です|である|입니다)$")
"""In Japanese and Korean, these say no more than "it is"."""
MOST_REMARKS = 5
_BOLD = re.compile(r"\*\*(?=\S)([^*]+)(?<=\S)\*\*")
_OPENING_WORDS = re.compile(r"(?:[A-Za-z][A-Za-z'.,]{0,30}:? ){2,30}|[A-Za-z]+: |[\u4e00-\u9fff]{1,20} ?")
_FUNCTION = re.compile(
    r"n't|\b(?:up to|square|cube|log|sin|cos|tan|before|after)\b|[不非负多少过于或近]", re.IGNORECASE
)


def is_hedge(text: str) -> bool:
    return _HEDGE.search(text) is not None


def without_bold(text: str) -> str:
    return _BOLD.sub(r"\1", text)


def without_remark(answer: str, question: str) -> Iterator[str]:
    """Yield an answer without the reason that it gives, or without a sentence that adds nothing."""
    for found in islice(_REMARK.finditer(answer), MOST_REMARKS):
        stated, remark = answer[: found.start()], answer[found.end() :]
        if found["reason"]:
            is_denied = re.search(rf"(?:\bnot|n't) {re.escape(stated)}(?!\w)", remark, re.IGNORECASE)
            may_give_a_sign = re.search(r"\d", stated) and not is_padding(re.sub(r"\d|because", "", remark), question)
            is_harmless = not (is_denied or may_give_a_sign)
        elif stated.lower() in ("no", "false"):
            is_harmless = is_padding(remark, question, _DENIAL)
        else:
            is_harmless = is_padding(remark, question if stated.lower() in ("yes", "true") else "")
        if is_harmless and not is_hedge(remark):
            yield stated


def statements(answer: str, question: str) -> Iterator[str]:
    """Yield what an answer may state once its bold marks, its lead-in and its remark are gone."""
    unmarked = without_bold(answer)
    stated = _without_lead_in(unmarked)
    for text in dict.fromkeys((unmarked, stated, _right_side(stated, question))):
        yield text
        yield from without_remark(text, question)
        if polite := _POLITE_ENDING.search(text):
            yield text[: polite.start()]


def names_another_variable(answer: str, question: str) -> bool:
    """Return whether the answer gives the value of another variable than is asked for, as "d = 5" does for m."""
    left = _LEFT_SIDE.match(_without_lead_in(without_bold(answer)))
    if not left or not re.fullmatch("[A-Za-z]", name := left[1]) or answer.count("=") > 1:
        return False
    if any(symbols[0] in FUNCTIONS and name in symbols for symbols in map(symbols_of, asked_formulas(question))):
        return True  # A is not sin A
    asked = asked_expression(question)
    if not asked or name == asked.partition("(")[0]:
        return False
    is_in_the_question = re.search(rf"(?<![A-Za-z]){name}(?![A-Za-z])", question) is not None
    return is_in_the_question or (len(asked) == 1 and name.lower() != asked.lower())


def _without_lead_in(answer: str) -> str:
    lead_in = _LEAD_IN.match(answer)
    return answer[lead_in.end() :] if lead_in else answer


def _right_side(answer: str, question: str) -> str:
    """Return the value in "x = 5" or "f(3) = 5", if the left side may be what is asked for. Else return the answer."""
    left = _LEFT_SIDE.match(answer)
    if not left or names_another_variable(answer, question):
        return answer
    asked = (asked_expression(question), asked_calculation(question))
    is_a_name = re.fullmatch("[A-Za-z]", left[1]) or left[1].replace(" ", "") in asked
    return answer[left.end() :] if is_a_name or is_asked_for(left[1], question) else answer


def opening_words(sentence: str, question: str) -> str:
    """Return the words before the number in a sentence such as "She makes $18 a day", if they are padding."""
    opening = _OPENING_WORDS.match(sentence)
    if not opening and re.search(rf"^{re.escape(sentence)}[:.)]", question, re.MULTILINE):
        return "".join(re.findall("^[A-Za-z]+ ", sentence))  # it names a part of the question, as "Step 3" does
    if not opening or _FUNCTION.search(opening[0]) or not is_padding(opening[0], question):
        return ""
    is_an_item = opening[0].endswith(", ") and not opening[0].lower().startswith(("in ", "after ", "as ", "so"))
    if is_an_item:  # as in "Victorian era, 2017"
        return ""
    return "" if QUALIFIERS.intersection(re.findall("[a-z]+", opening[0].lower())) else opening[0]
