"""The labels that a text names are found whatever their case and punctuation."""

import re
from collections import Counter
from collections.abc import Iterable

from xplearn.core.phrases import Phrases
from xplearn.core.words import tokens

_ARTICLE = re.compile(r"(?<!\()\ba\b")


class Labels:
    def __init__(self, answers: Iterable[str | None]) -> None:
        self.by_phrase = {tuple(tokens(answer)): answer for answer in filter(None, dict.fromkeys(answers))}
        self.by_phrase.pop((), None)
        self.phrases = Phrases(self.by_phrase)
        self._has_capital_a = self.by_phrase.get(("a",), "").isupper()

    def __len__(self) -> int:
        return len(self.by_phrase)

    def words_of(self, text: str) -> list[str]:
        """Return the words of a text. Where a label is the letter A, the article is no mention of it."""
        return tokens(_ARTICLE.sub("an", text) if self._has_capital_a else text)

    def spelled(self, answer: str | None) -> str | None:
        """Return the one spelling under which this answer is found."""
        return self.by_phrase.get(tuple(tokens(answer or "")))

    def named_in(self, text: str) -> Counter[str]:
        return Counter(mention.meaning for mention in self.phrases.mentions(self.words_of(text)))

    def singled_out_in(self, text: str) -> set[str]:
        """Return the labels that the text names more often than some other. A list of them all singles out none."""
        named = self.named_in(text)
        least = min(named.values()) if named and len(named) == len(self) else 0
        return {label for label, count in named.items() if count > least}
