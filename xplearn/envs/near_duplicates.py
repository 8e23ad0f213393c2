"""A memory gives an answer away if it has learned from the same task, or from nearly the same."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from xplearn.campaign.outline import ScoredTask
from xplearn.core.words import shingles, tokens

NEAR_IDENTICAL = 0.8
"""Two questions are nearly identical if the longer has this share of the shorter one's pairs of adjacent words."""
SHORT_QUESTION = 10
"""A question with fewer pairs could match by chance, so the share is then taken of both questions' pairs."""


class Overlap(NamedTuple):
    task: str
    source: str

    def __str__(self) -> str:
        how = "is" if self.task == self.source else f"has nearly the question of {self.source}, which is"
        return f"task {self.task} {how}"


def overlaps(tasks: Sequence[ScoredTask], sources: Iterable[tuple[str, str]]) -> Iterator[Overlap]:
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
