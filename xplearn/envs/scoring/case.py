"""Case is mere form in words. In a code, such as a molecule, an identifier or a hash, it is a part of the meaning."""

import re

from xplearn.envs.scoring.asking import asks_for_a_case, asks_for_a_code

_RUN = re.compile(r"[A-Za-z]+|[0-9]+")
# A name may have a capital within it, as iPhone and McDonald do, or a stray one at its end.
_NAME = re.compile(r"\b(?:(?:[a-z]|[A-Z][a-z]+)(?:[A-Z][a-z]{2,})+|[A-Z][a-z]{3,}[A-Z])\b(?!\()")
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


def is_one_code(text: str) -> bool:
    """Return whether the whole text is a code, and no formula of mathematics."""
    return codes_in(text) == [text] and not re.search(r"[\\^*/]", text)


def changes_the_case(answer: str, key: str, question: str) -> bool:
    """Return whether the answer has the key, or a code within it, in a case that may mean something else."""
    if _TWO_LETTERS.fullmatch(key) and not _GENOTYPE.fullmatch(key):  # CO is not Co, but co is just careless
        capitalised = [one for one in _spellings(key, answer) if one[0].isupper()]
        return bool(capitalised) and _spellings(key, key)[0] not in capitalised
    codes = codes_in(key)
    if " " not in key and asks_for_a_code(question):
        are_words = all(one.islower() or one.istitle() for one in (key, *_spellings(key, answer)))
        codes += [] if are_words else [key]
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
    return list(dict.fromkeys(re.findall(rf"\b{wanted}\b", runs, re.IGNORECASE))) if wanted else []
