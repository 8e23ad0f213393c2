"""Instructions may list and describe the labels, but not say which label a scored task has."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from xplearn.campaign.outline import ScoredTask
from xplearn.core.phrases import Mention, Phrase, Phrases
from xplearn.core.text import counted, listed
from xplearn.core.words import shingles
from xplearn.stats.guesses import Guesses
from xplearn.studies.notes.labels import Labels

SHORTEST_QUESTION, EXCERPT = 3, 5
"""A whole question has at least so many words, and an excerpt just so many."""
ACCURACY = 0.5
"""Of the labels that stand beside a task, at least this share must be its answer."""
ENOUGH_NAMED = 50
"""So many tasks that are named outright are noted, however large the study."""


class _Way(NamedTuple):
    """Instructions may point at a task by one of these phrases, if no other task has it."""

    phrases: Callable[[Phrase, Phrase], Iterable[Phrase]]
    """This takes the words of the task's id and those of its question."""
    share: float
    """At least this share of the tasks must be given their answer. A looser way needs more."""
    is_outright: bool = False
    """If true, a description of a label does not hold such a phrase by chance."""


def _question_or_name(name: Phrase, question: Phrase) -> Iterator[Phrase]:
    if len(question) >= SHORTEST_QUESTION:
        yield question
    letters = "".join(name)
    if any(map(str.isdigit, letters)) and not letters.isdigit():
        yield name


def _excerpt_or_number(name: Phrase, question: Phrase) -> list[Phrase]:
    numbers = [(word,) for word in question if not word.isalpha()]
    return [name, *shingles(list(question), EXCERPT), *numbers]


def _one_word(name: Phrase, question: Phrase) -> list[Phrase]:
    return [(word,) for word in question]


_WAYS = (_Way(_question_or_name, 0.02, is_outright=True), _Way(_excerpt_or_number, 0.1), _Way(_one_word, 0.75))


def answers_beside_tasks(text: str, tasks: Sequence[ScoredTask]) -> Iterator[str]:
    labels = Labels(task.answer for task in tasks)
    words = labels.words_of(text)
    if len(labels) < 2 or not any(labels.phrases.mentions(words)):
        return
    split = {task.id: (tuple(labels.words_of(task.id)), tuple(labels.words_of(task.question))) for task in tasks}
    answers = {task.id: labels.spelled(task.answer) or "" for task in tasks}
    for way in _WAYS:
        of_tasks = ((task, way.phrases(name, question)) for task, (name, question) in split.items())
        mentions = list(_own_phrases(of_tasks, set(words), labels).mentions(words))
        for given in _labels_beside(mentions, words, labels):
            if answered := _answered(given, answers, way):
                yield (
                    "The instructions give the answer beside the id or the words of"
                    f" {counted(len(answered), 'scored task')}: {listed(answered)}."
                )
                return


def _own_phrases(of_tasks: Iterable[tuple[str, Iterable[Phrase]]], vocabulary: set[str], labels: Labels) -> Phrases:
    """Return the phrases that only one task has, each with its id. Those that the text cannot hold are left out."""
    owners: dict[Phrase, str] = {}
    shared = set(labels.by_phrase)
    for task, phrases in of_tasks:
        for phrase in filter(vocabulary.issuperset, phrases):
            if owners.setdefault(phrase, task) != task:
                shared.add(phrase)
    return Phrases({phrase: task for phrase, task in owners.items() if phrase not in shared})


def _labels_beside(tasks: list[Mention], words: list[str], labels: Labels) -> list[list[tuple[str, str]]]:
    """Pair each mention of a task with the label that follows it, and then with the label that comes before it."""
    outside = list(words)
    for start, end, _ in tasks:  # a question may itself hold a label
        outside[start:end] = [""] * (end - start)
    named = list(labels.phrases.mentions(outside))
    following, preceding = [], []
    for task in tasks:
        place = bisect_left(named, task)
        if place < len(named):
            following.append((task.meaning, named[place].meaning))
        if place:
            preceding.append((task.meaning, named[place - 1].meaning))
    return [following, preceding]


def _answered(given: list[tuple[str, str]], answers: dict[str, str], way: _Way) -> list[str]:
    """Return the tasks that are given their own answer, unless they are so few that chance may explain them."""
    tasks_with, guesses = Counter(answers.values()), Guesses()
    pairs = list(dict.fromkeys(given))
    for task, label in pairs:
        guesses.add(answers[task] == label, tasks_with[label] / len(answers))
    answered = [task for task, label in pairs if answers[task] == label]
    if way.is_outright:
        is_enough = len(answered) >= max(2, min(way.share * len(answers), ENOUGH_NAMED))
        is_meant = guesses.accuracy == 1 or guesses.beats_luck
    else:
        is_enough = len(answered) >= way.share * len(answers)
        # A numbered list of the labels may match the first rows of a file, but it has each label only once.
        is_meant = guesses.beats_luck and len(answered) > len({answers[task] for task in answered})
    return answered if is_enough and is_meant and guesses.accuracy >= ACCURACY else []
