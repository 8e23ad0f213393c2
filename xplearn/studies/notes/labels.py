"""The labels that a text names are found whatever their case and punctuation."""

import re
from collections import Counter
from collections.abc import Iterable

from xplearn.core.phrases import Phrases
from xplearn.core.words import tokens

_ARTICLE = re.compile(r"(?<!\()\ba\b")


class Labels:
    def __init__(self, answers: Iterable[str | None]) -> None:
        different = list(filter(None, dict.fromkeys(answers)))
        signs = {sign for answer in different if not tokens(answer) for sign in answer if not sign.isspace()}
        self._signs_as_words = {ord(sign): f" sign{ord(sign)} " for sign in signs}  # a label may be + or an emoji
        self._has_capital_a = any(answer.strip("(). ") == "A" for answer in different)
        self.by_phrase = {words: answer for answer in different if (words := tuple(self.words_of(answer)))}
        self.phrases = Phrases(self.by_phrase)

    def __len__(self) -> int:
        return len(self.by_phrase)

    def words_of(self, text: str) -> list[str]:
        """Return the words of a text. Where a label is the letter A, the article is no mention of it."""
        if self._has_capital_a:
            text = _ARTICLE.sub("an", text)
        return tokens(text.translate(self._signs_as_words))

    def spelled(self, answer: str | None) -> str | None:
        """Return the one spelling under which this answer is found."""
        return self.by_phrase.get(tuple(self.words_of(answer or "")))

    def named_in(self, text: str) -> Counter[str]:
        return Counter(mention.meaning for mention in self.phrases.mentions(self.words_of(text)))

    def singled_out_in(self, text: str) -> set[str]:
        """Return the labels that the text names more often than some other. A list of them all singles out none."""
        named = self.named_in(text)
        least = min(named.values()) if named and len(named) == len(self) else 0
        return {label for label, count in named.items() if count > least}
