"""The wording of a question shows what it asks for, and so what in an answer is mere form."""

import re
from functools import lru_cache

from xplearn.envs.scoring.spelling import plain

_CALCULATION = re.compile(r"\\[a-z]|\$.+\$|\b(?:find|compute|calculate|how many|remainder)\b", re.IGNORECASE)
_CODE = re.compile(
    r"\b(?:zip|postal|code|pin|id|binary|bits?|strings?|padded|leading|format|last \w+ digits)\b", re.IGNORECASE
)
_ALL_SOLUTIONS = re.compile(
    r"\b(?:find|determine|compute|list|name|are) (?:all\b"
    r"|(?:the|these) (?:two |three |four )?(?:real )?(?=solutions|roots|zeros|pairs)"
    r"|the (?:possible )?values (?=of \$?[a-z]\$?(?:[.?]| for which| such| that| satisf)))"
    r"|\ball possible\b|\bsolve (?=the system)",
    re.IGNORECASE,
)
_ORDER = re.compile(r"\b(?:order|sort|rank|arrang|ascending|descending|respectively|sequence)", re.IGNORECASE)
_ORDER_OF_THE_ANSWER = re.compile(
    r"\b(?:sorted|ranked|ascending|descending|respectively|ordered (?:by|from)|in (?:the )?order(?! (?:to|for|that)\b)"
    r"|in (?:(?!some|any|no )[a-z]+ ){1,2}order|(?:smallest|least|lowest|largest|greatest|highest) to)\b"
    r"|(?:^|[.:] |\b(?:and|then) )(?:sort|rank|arrange|order)\b",
    re.IGNORECASE | re.MULTILINE,
)
_CONDITION = re.compile(r"\b(?:for which|such that|so that|satisfying|with|that|which|where|if)\b|[.?:]\s")
_SEVERAL_UNKNOWNS = re.compile(
    r"\b(?:system|pair|triple|triplet|quadruple|tuple)s?\b|\b[a-z](?:_\S+)?(?: ?, ?|,? and )[a-z]\b(?!')", re.IGNORECASE
)
_SEVERAL = re.compile(
    r"\b(?:[Ww]h(?:at|ich)|[Nn]ame the) (?:two|three|four|(?!(?:was|has|does|series|species)\b)[a-z]+[^\Wsiu]s)\b"
    r"|\b[Ww]h(?:at|o) (?:are|were)\b"
)
_PLACES = re.compile(r"\b(?:and|first|last|top|next)\b", re.IGNORECASE)
_ASKED_EXPRESSION = re.compile(
    r"(?i:\bsolve\b.*\bfor|\b(?:what is|find|determine|calculate|compute|evaluate|give)(?: the value of)?) "
    r"((?:(?![A-Za-z]{2})[-+*/^_()\w ]|(?<=\w), ?(?=-?\w+\))){1,40}?)"
    r"(?:[.?:,](?: |$)|$| (?:if|when|given|where|such|in)\b)"
)
_ARTICLE = re.compile(
    r"(?:definite|correct|right|proper|appropriate|missing|which|what|its|(?:with|add|insert) (?:an|the)) article"
    r"|determiner|\bgramma[rt]|\ba\W{1,4}(?:or\W{1,2})?an\b",
    re.IGNORECASE,
)
_SPELLED_CODE = re.compile(
    r"\b(?:SMILES|InChI|base-? ?(?:58|62|64)|identifier|(?:chemical|molecular|empirical) (?:formula|symbol)"
    r"|(?:variable|function|method|class|constant) name|(?:DNA|RNA|protein|amino acid) sequence)\b",
    re.IGNORECASE,
)
_CASE = re.compile(r"\b(?:(?:upper|lower|title|camel)[- ]?case|capitali[sz]e|case[- ]sensitive)\b", re.IGNORECASE)
_WORDS_OF_A_CALCULATION = re.compile(
    r"^(?:what is|what's|calculate|compute|evaluate|simplify|reduce|convert|write|express)(?: the value of)?:?"
    r"|\b(?:as|to|in|into) [a-z ]{1,30}[.?]?$|[=?. ]{1,6}$",
    re.IGNORECASE,
)
_ABBREVIATIONS = "[A-Z] v vs Mr Mrs Ms Dr Prof St Mt Ft Jr Sr Inc Ltd Co Corp Bros No Vol Op Gen Lt Col Capt Rev"
_OPENERS = "wh(?:at|ich|o|om|ose|en|ere|y)|how|if|the|is|are|was|were|do|does|did|in|it|he|she|they|find|given"
_QUESTION_WORD = re.compile(r"(?:what|which|who|how)\b", re.IGNORECASE)
_FORMULA_ON_SHOW = re.compile(
    r"\n\s*(?:\$\$[^$]+\$\$|\$[^$]+\$|\\\[(?:(?!\\\]).)+\\\]|\\begin\{(\w+\*?)\}.+\\end\{\1\})[ .]*\Z", re.DOTALL
)
_DEMAND = re.compile(r"\b(?:find|determine|compute|calculate)\b[^\n]*\s*\Z", re.IGNORECASE)
# The stop of an abbreviation, as in "Robert Z. Leonard", ends a sentence only before a word that usually opens one.
_SENTENCE_END = re.compile(
    r"(?<=[.?!])(?:"
    + "".join(rf"(?<!\b{abbreviation}\.)" for abbreviation in _ABBREVIATIONS.split())
    + rf"\s+|\s+(?=(?=[A-Z])(?i:{_OPENERS})\b))|(?<=[。？])(?=.)"
    + r"""|\s*\n\s*|(?<=[.?!]["”')\]])\s+(?=[A-Z])"""
)


@lru_cache(64)
def asking_sentence(question: str) -> str:
    """Return the last sentence that asks, or else the last before any formula on show. No line break is within it."""
    text = question[-2000:].strip()
    if shown := _FORMULA_ON_SHOW.search(text):
        text = text[: shown.start()].strip() if _DEMAND.search(text[: shown.start()]) else text
    sentences = _SENTENCE_END.split(text)
    if _QUESTION_WORD.match(sentences[-1]):
        return sentences[-1]
    return next((sentence for sentence in reversed(sentences) if sentence.endswith(("?", "？"))), sentences[-1])


def request(question: str) -> str:
    """Return the asking sentence with the rest of its line, which may add "Answer in millions"."""
    asked = asking_sentence(question)
    return asked + question.rpartition(asked)[2].partition("\n")[0] if asked else ""


def asks_for_a_value(question: str) -> bool:
    """Return whether the answer is the result of a calculation, so that 025 is 25, and not a code."""
    return bool(_CALCULATION.search(question)) and not _CODE.search(question)


def asks_for_an_order(question: str) -> bool:
    return _ORDER.search(question) is not None


def asks_for_an_article(question: str) -> bool:
    return _ARTICLE.search(question) is not None


@lru_cache(64)
def asked_expression(question: str) -> str:
    """Return the m of "Solve it for m", or the f(3) of "What is f(3)?", without spaces. Else return no text."""
    found = _ASKED_EXPRESSION.search(plain(asking_sentence(question)))
    return found[1].replace(" ", "") if found and re.search("[A-Za-z]", found[1]) else ""


@lru_cache(64)
def asked_calculation(question: str) -> str:
    """Return the 63/4 of "63÷4=" or of "Write 63/4 as a decimal", without spaces. It is what the task starts from."""
    return _WORDS_OF_A_CALCULATION.sub("", plain(asking_sentence(question))).replace(" ", "")


def asks_for_a_code(question: str) -> bool:
    return _SPELLED_CODE.search(asking_sentence(question)) is not None


def asks_for_a_case(question: str) -> bool:
    return _CASE.search(question) is not None


def asks_for_several(question: str) -> bool:
    """Return whether the question asks for several things of one kind, as "Which countries" does, in no order."""
    asked = asking_sentence(question)
    return bool(_SEVERAL.search(asked)) and not _PLACES.search(asked) and not asks_for_an_order(question)


def asks_for_all(question: str) -> bool:
    """Return whether the question asks for all solutions, in no order. One that it describes before is no demand."""
    found = _ALL_SOLUTIONS.search(question)
    if not found:
        return False
    start_of_the_sentence = _SENTENCE_END.split(question[: found.start()] + "a")[-1][:-1]
    return not _ORDER_OF_THE_ANSWER.search(start_of_the_sentence + question[found.start() :])


def asks_for_several_unknowns(question: str) -> bool:
    """Return whether each solution has several values, as after "Find all x, y and z". Their order then counts."""
    found = _ALL_SOLUTIONS.search(question)
    asked = _CONDITION.split(question[found.end() :][:200].replace("$", ""))[0] if found else ""
    return _SEVERAL_UNKNOWNS.search(asked) is not None


def without_the_asked_extreme(answer: str, question: str) -> str:
    """Return the answer with C for C_max, if the largest value is asked for, and likewise for the smallest."""
    for index, words in (("max", "largest|greatest|maxim"), ("min", "smallest|least|minim")):
        if index in answer and re.search(words, asking_sentence(question), re.IGNORECASE):
            answer = re.sub(rf"(?<=[A-Za-z])_\{{?(?:\\(?:text|mathrm)\{{{index}\}}|\\?{index})\}}?(?= ?=)", "", answer)
    return answer
