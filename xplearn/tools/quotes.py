"""A page that quotes a task's question may give its answer away."""

import html
import re

from xplearn.core.words import is_unspaced, shingles, tokens

QUOTED_WORDS = 12

# A question may quote a title, and a page that bears that title is what the solver should find.
_QUOTATION = re.compile(r'"[^"\n]*"|“[^”\n]*”|《[^》\n]*》|「[^」\n]*」|https?://\S+')


class QuoteFinder:
    """A quote is 12 words of a question in a row, or all of a shorter one, whatever the case and the punctuation."""

    def __init__(self, question: str) -> None:
        words = tokens(question)
        # It takes about three unspaced characters to make two words.
        wanted = QUOTED_WORDS * 3 // 2 if 2 * sum(map(is_unspaced, words)) > len(words) else QUOTED_WORDS
        self._width = min(wanted, len(words))
        own = shingles(words, self._width)
        titles = [shingles(tokens(quotation), self._width) for quotation in _QUOTATION.findall(question)]
        self._runs = own.difference(*titles) or own

    def find(self, text: str) -> str | None:
        return self._find(text) or self._find(_as_read(text))

    def _find(self, text: str) -> str | None:
        words = tokens(text)
        starts = {run[0] for run in self._runs if run}
        for start, word in enumerate(words):
            if word in starts and (run := tuple(words[start : start + self._width])) in self._runs:
                return " ".join(run)
        return None


def _as_read(text: str) -> str:
    """Return the text without what markup puts between words: link targets, tags, entities and JSON's escapes."""
    text = re.sub(r"\\+u([0-9a-fA-F]{4})", lambda found: chr(int(found[1], 16)), text)
    return html.unescape(re.sub(r"\\+[nrt]|\]\([^)\n]{0,500}\)|</?[A-Za-z][^<>]{0,500}>|\[\d{1,3}\]", " ", text))
