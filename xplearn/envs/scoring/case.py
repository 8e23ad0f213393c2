"""Case is mere form in words. In a code, such as a molecule, an identifier or a hash, it is a part of the meaning."""

import re

from xplearn.envs.scoring.asking import asks_for_a_case, asks_for_a_code

_RUN = re.compile(r"[A-Za-z]+|[0-9]+")
_NAME = re.compile(r"(?<![A-Za-z0-9])(?:[a-z]|[A-Z][a-z]+)(?:[A-Z][a-z]{2,})+(?![A-Za-z0-9(])")  # iPhone, McDonald
_LATEX_COMMAND = re.compile(r"\\[A-Za-z]+")
_NO_WORD = re.compile(
    r"[a-z][A-Z]|[A-Z]{2}(?!s\b)[a-z]"  # NaCl, userName, HCl
    r"|[A-Za-z][0-9]+[A-Za-z][A-Za-z0-9(]"  # c1ccccc1, 9f86d0
    r"|[A-Z]\(=[A-Z]|^(?:[ACGTU]{6,}|[acgtu]{8,})$"
)
_GENOTYPE = re.compile(r"([A-Za-z])(?i:\1)")
_TWO_LETTERS = re.compile(r"(?!(?i:ok|no))[A-Z][A-Za-z][0-9]*")


def codes_in(text: str) -> list[str]:
    """Return the parts of a text, between its spaces, that are spelled as no word or name is."""
    if _GENOTYPE.fullmatch(text):
        return [text]
    parts = _LATEX_COMMAND.sub(" ", text).split()
    return [part for part in parts if _NO_WORD.search(_NAME.sub("", part))]


def changes_the_case(answer: str, key: str, question: str) -> bool:
    """Return whether the answer has the key, or a code within it, in a case that may mean something else."""
    if _TWO_LETTERS.fullmatch(key) and _TWO_LETTERS.fullmatch(answer) and answer != key:  # Co and CO
        return answer.lower() == key.lower()
    codes = codes_in(key)
    is_one_word = " " not in key and " " not in answer
    is_only_capitalised = answer[1:] == key[1:] and key[1:].islower()
    if is_one_word and not is_only_capitalised and asks_for_a_code(question):
        codes.append(key)
    if asks_for_a_case(question) and key.lower() in question.lower():
        codes.append(key)
    for code in set(codes):
        ours = _spellings(code, answer)
        if ours and ours != _spellings(code, key):
            return True
    return False


def _spellings(code: str, text: str) -> list[str]:
    """Return each way in which a text has the letters and digits of a code, in their order."""
    wanted, runs = (" ".join(_RUN.findall(one)) for one in (code, text))
    return list(dict.fromkeys(re.findall(rf"\b{wanted}\b", runs, re.IGNORECASE)))
