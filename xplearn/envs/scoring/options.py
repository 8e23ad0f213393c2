"""A multiple-choice task has a letter for each option. An answer may give an option's letter, its text, or both."""

import re
import string
from collections.abc import Callable
from functools import lru_cache

from xplearn.envs.gaia.answers import inside_brackets, without_markup
from xplearn.envs.scoring.asking import asks_for_a_value
from xplearn.envs.scoring.numerals import NUMBER_WORDS
from xplearn.envs.scoring.prose import QUALIFIERS, is_hedge
from xplearn.envs.scoring.signs import asks_for_a_change, says_down
from xplearn.envs.scoring.spelling import plain, tokens, without_closing_mark

Same = Callable[[str, str], bool]

_OPTION = "option|opción|opção|opzione|alternativa|letra"
_LETTER = re.compile(r"\(([A-Za-z])\)|([A-Za-z])[.)]?")
_MARK = re.compile(r"(?:^|(?<=\s))(?:\(([A-Za-z])\)|([A-Za-z])\)|([A-Z])[.:](?=\s))")
_LETTER_FIRST = re.compile(
    rf"(?:(?i:{_OPTION}|choice|answer|letter):? |(?:选项|選項|選択肢):? ?)?"
    r"(?:\((?P<enclosed>[A-Za-z])\)[.:]?(?: -(?= ))?"
    r"|(?P<bare>[A-Za-z])(?:$|\)|[.:](?= |$)| -(?= \S)|(?= \()))"
    r"(?P<text>.*)",
    re.DOTALL,
)
_LETTER_LAST = re.compile(r"(?P<text>.+) \((?i:option )?(?P<enclosed>[A-Za-z])\)(?P<bare>)", re.DOTALL)
_NAME = r"[A-Za-z]{3}[A-Za-z /&]{0,40}"
_NAMES_OF_CLASSES = {"negative", "neither", "no", "non", "not", "false", "incorrect", "wrong", "unknown"}
_SUBTRACTION = re.compile(r"[A-Za-z] - (?:\d|\w$|\w [-+*/])")
_CONFIRMATION = re.compile(r"is (?:the )?(?:correct|right|answer)(?: \w+)?", re.IGNORECASE)
_ANOTHER_OPTION = re.compile(r"\([A-Za-z]\)|\b[A-Z]\)|^\W*(?:or|and|[A-Z])\W*(?:[A-Z]\W*)?$|\band [A-Z]\b")
_DENIAL = re.compile(r"\W*(?:nor|not|is not|isn't|is false)\b", re.IGNORECASE)
# The letters stand all together or all apart. In "AC, D", the comma separates the answers to two questions.
_LETTERS = re.compile(
    r"[A-J]{2,10}|(?:\([A-J]\)){2,10}|\(?[A-J]\)?(?:(?:[ ,;]+|,? and | ?[&和与及と] ?)\(?[A-J]\)?){1,9}"
)


def letter_of(text: str) -> str | None:
    """Return the capital letter that a text such as `(b)` or `B.` consists of."""
    found = _LETTER.fullmatch(text)
    return (found[1] or found[2]).upper() if found else None


def options_in(question: str) -> dict[str, str]:
    """Return the text of each option by its letter.

    More of the question may follow the last. So that ends with its line, or its paragraph if others have several lines.
    """
    texts = _after_each_mark(question)
    if texts:
        end = "\n\n" if any("\n" in text for text in texts[:-1]) else "\n"
        texts[-1] = texts[-1].partition(end)[0]
    return {letter: text.rstrip(",; ") for letter, text in zip(string.ascii_uppercase, texts, strict=False)}


def options_with_text(text: str, question: str) -> set[str]:
    """Return the letters of the options that have just this text, in this case."""
    for tidy in (_on_one_line, _without_layout):
        if found := {letter for letter, own in _spellings(question, tidy) if own and own == tidy(text)}:
            return found
    return set()


def options_written(text: str, question: str) -> set[str]:
    """Return the options whose very text this is, alone or after a letter. Another's letter names that one too."""
    if found := options_with_text(text, question):
        return found
    marked = _LETTER_FIRST.fullmatch(text)
    if not marked or not (found := options_with_text(marked["text"], question)):
        return set()
    letter = (marked["enclosed"] or marked["bare"]).upper()
    return {letter} if letter in found else {letter, *found}


@lru_cache(64)
def _spellings(question: str, tidy: Callable[[str], str]) -> list[tuple[str, str]]:
    options = options_in(question)
    texts = {*options.items(), *zip(options, _after_each_mark(question), strict=False)}
    return [(letter, tidy(text)) for letter, text in texts]


def _on_one_line(text: str) -> str:
    return " ".join(text.split())


def _without_layout(text: str) -> str:
    return _on_one_line(without_closing_mark(without_markup(plain(without_markup(text)))))


def _after_each_mark(question: str) -> list[str]:
    """Return all that follows each option's mark, up to the next. The options are the last run of marks from A on."""
    found: list[re.Match[str]] = []
    run: list[re.Match[str]] = []
    marks = list(_MARK.finditer(question))
    on_their_own_line = {mark[0] for mark in marks if _starts_line(mark)}
    for mark in marks:
        letter = mark[mark.lastindex or 0].upper()
        if mark[0] in on_their_own_line and not _starts_line(mark):  # a mention, as in "Both (A) and (B)"
            continue
        if run and _starts_line(run[0]) and not _starts_line(mark) and mark[0].islower() != run[0][0].islower():
            continue  # an option's text, as in "(A) (b)"
        if run and ord(letter) == ord("A") + len(run) and mark.lastindex == run[0].lastindex:
            run.append(mark)
            found = run
        elif letter == "A" and not (run and _starts_line(run[-1]) and not _starts_line(mark)):
            run = [mark]
    ends = [mark.start() for mark in found[1:]] + [len(question)]
    return [question[mark.end() : end].strip() for mark, end in zip(found, ends, strict=False)]


def names_option(answer: str, letter: str, options: dict[str, str], same: Same) -> bool:
    """Return whether the answer names the option of this letter, and no other."""
    answer = re.sub(r"^([A-J]) ?[选選]?[项項]$", r"\1", answer)
    found = _LETTER_FIRST.fullmatch(answer) or _LETTER_LAST.fullmatch(answer)
    named = (found["enclosed"] or found["bare"]).upper() if found else None
    text = found["text"].strip() if found else answer
    if not text:
        return named == letter
    if letter in options and same(answer, options[letter]):
        return True
    if named != letter:
        return _is_letter_and_text(answer, letter, options, same)
    if letter in options and any(same(one, options[letter]) for one in (text, inside_brackets(text) or text)):
        return True
    if _SUBTRACTION.match(answer):
        return False
    return _CONFIRMATION.fullmatch(text) is not None or _describes(text, letter, options, same)


def _is_letter_and_text(answer: str, letter: str, options: dict[str, str], same: Same) -> bool:
    """Return whether the answer is a bare letter with just its text or a confirmation, as in "B, Oslo"."""
    found = re.fullmatch(rf"(?:(?i:option|choice) )?{letter},? (.+)", answer)
    if not found or any(same(answer, other) for other in options.values()):
        return False
    is_its_text = letter in options and same(found[1], options[letter]) and not letter_of(found[1])
    return is_its_text or _CONFIRMATION.fullmatch(found[1]) is not None


def _describes(text: str, letter: str, options: dict[str, str], same: Same) -> bool:
    """Return whether the text after an option's letter goes with that option, though it is not just its text."""
    if is_hedge(text) or _ANOTHER_OPTION.search(text) or _DENIAL.match(text):
        return False
    if letter not in options:
        return True
    if any(same(text, other) for other in options.values()):
        return False
    words, own = tokens(text), tokens(options[letter])
    is_shortened = words == own[: len(words)]
    rest = words[len(own) :]
    is_continued = words[: len(own)] == own and rest[:1] in ([","], ["-"], [":"])
    others = (tokens(other) for other in options.values())
    return is_shortened or (is_continued and not any(other == rest[1 : len(other) + 1] for other in others))


def names_numbered_option(answer: str, number: str, question: str, same: Same) -> bool:
    """Return whether the answer names this number with its text, or gives the text of the question's line with it."""
    mark = rf"\(?{number}(?:[).:]| [-=]) +"
    texts = re.findall(rf"^{mark}(.+)", question, re.MULTILINE)
    if texts:
        return same(re.sub(f"^{mark}", "", answer), texts[-1].removesuffix("."))
    named = re.fullmatch(rf"{mark}({_NAME})|({_NAME}) \({number}\)", answer)
    if not named or asks_for_a_value(question) or asks_for_a_change(question) or says_down(answer):
        return False
    return ((QUALIFIERS | NUMBER_WORDS) - _NAMES_OF_CLASSES).isdisjoint(tokens(named[1] or named[2]))


def letters_of(text: str) -> str | None:
    """Return the letters of a text that names several options and nothing else, such as `AC` or `(A), (C)`."""
    return "".join(re.findall("[A-J]", text)) if _LETTERS.fullmatch(text) else None


def _starts_line(mark: re.Match[str]) -> bool:
    return mark.string[max(mark.start() - 4, 0) : mark.start()].rstrip(" -*").endswith("\n") or mark.start() == 0
