"""Many phrases, such as the labels of a file, are looked for in one pass over a text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

Phrase = tuple[str, ...]


class Mention(NamedTuple):
    """The words of a text from `start` up to `end` are a phrase with this meaning."""

    start: int
    end: int
    meaning: str


class Phrases:
    def __init__(self, meanings: Mapping[Phrase, str]) -> None:
        self._meanings = meanings
        lengths = defaultdict[str, set[int]](set)
        for phrase in filter(None, meanings):
            lengths[phrase[0]].add(len(phrase))
        self._lengths = {first: sorted(found, reverse=True) for first, found in lengths.items()}

    def mentions(self, words: Sequence[str]) -> Iterator[Mention]:
        """Yield the phrases among these words, in order. The longest wins, so "not spam" is no mention of "spam"."""
        start = 0
        while start < len(words):
            if mention := self._longest_at(words, start):
                yield mention
            start = mention.end if mention else start + 1

    def _longest_at(self, words: Sequence[str], start: int) -> Mention | None:
        for length in self._lengths.get(words[start], ()):
            phrase = tuple(words[start : start + length])
            if phrase in self._meanings:
                return Mention(start, start + len(phrase), self._meanings[phrase])
        return None
