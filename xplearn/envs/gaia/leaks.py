"""An answer can leak to the solver in two ways: through the store of experiences, and from the web."""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from xplearn.core.words import is_unspaced, shingles, tokens
from xplearn.envs.gaia.task import GaiaTask

NEAR_IDENTICAL = 0.8
"""Two questions are nearly identical if the longer has this share of the shorter one's pairs of adjacent words."""
SHORT_QUESTION = 10
"""A question with fewer pairs could match by chance, so the share is then taken of both questions' pairs."""
QUOTED_WORDS = 12

# A question may quote a title, and a page that bears that title is what the solver should find.
_QUOTATION = re.compile(r'"[^"\n]*"|“[^”\n]*”|《[^》\n]*》|「[^」\n]*」|https?://\S+')


class Overlap(NamedTuple):
    task: str
    source: str

    def __str__(self) -> str:
        how = "is" if self.task == self.source else f"has nearly the question of {self.source}, which is"
        return f"task {self.task} {how}"


def overlaps(tasks: Sequence[GaiaTask], sources: Iterable[tuple[str, str]]) -> Iterator[Overlap]:
    """Yield each source that is one of the tasks, or has nearly the same question. A source is an id and a question."""
    ids = {task.id for task in tasks}
    pairs = [shingles(tokens(task.question), 2) for task in tasks]
    holders = defaultdict(list)
    for position, of_task in enumerate(pairs):
        for pair in of_task:
            holders[pair].append(position)
    for source, question in sources:
        if source in ids:
            yield Overlap(source, source)
        own = shingles(tokens(question), 2)
        shared = Counter(position for pair in own for position in holders.get(pair, ()))
        for position, count in sorted(shared.items()):
            fewer, more = sorted((len(own), len(pairs[position])))
            measure = fewer if fewer >= SHORT_QUESTION else fewer + more - count
            if tasks[position].id != source and count >= NEAR_IDENTICAL * measure:
                yield Overlap(tasks[position].id, source)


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
