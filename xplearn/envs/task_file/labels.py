"""Where the answers are labels, the agent is told them. Otherwise a memory would gain by merely revealing the list."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from xplearn.envs.scoring.case import codes_in
from xplearn.envs.scoring.options import letter_of, options_in, options_with_text
from xplearn.envs.scoring.quantities import read_quantity
from xplearn.envs.scoring.spelling import label_key
from xplearn.envs.task_file.columns import LABELS, spelled
from xplearn.envs.task_file.task import Entry

MOST_LABELS = 500
LONGEST_LABEL = 100
SHARED, SHARED_UNDER_A_LABELS_NAME = 0.8, 0.3
"""At least this share of the tasks must have the same answer as another task."""
LIST_OF_LABELS = "The answer is a list, with commas, of one or more of: "
COMMON_ANSWERS = "Most answers, but not all, are one of: "
COMMON, FEWEST_COMMON = 0.02, 5
"""A common answer is that of at least this share of the tasks, and of this many."""
_LETTERS = re.compile(r"(?:[A-J(),; 、，]|and)+")


def usual_spellings(answers: Iterable[str]) -> dict[str, str]:
    """Map each answer to its commonest spelling. Return nothing if there are too many answers for labels."""
    counts = Counter(answers)
    if len(counts) > 4 * MOST_LABELS or any(len(answer) > LONGEST_LABEL or "\n" in answer for answer in counts):
        return {}
    usual: dict[tuple[str, ...], str] = {}
    # Of equally common spellings, one without capitals, a full stop or wide letters is the likeliest to be meant.
    for answer in sorted(counts, key=lambda one: (-counts[one], len(one.encode()), one.swapcase())):
        usual.setdefault(_meaning(answer), answer)
    return {answer: usual[_meaning(answer)] for answer in counts}


def _meaning(answer: str) -> tuple[str, ...]:
    return (*label_key(answer), *codes_in(answer.removesuffix(".")))


def labels_of(answers: list[str], column: str) -> list[str]:
    """Return the labels, sorted, if the answers of a whole file are labels. Otherwise return none.

    They are if there are 2 to 500 short ones, most tasks share theirs with another, and they are words, as "five" is.
    Under a name such as `label`, fewer need be shared, and numbers in figures count too.
    """
    spellings = usual_spellings(answers)
    counts = Counter(spellings[answer] for answer in answers) if spellings else Counter[str]()
    if not 2 <= len(counts) <= MOST_LABELS or _has_open_answers_among_plain_ones(counts):
        return []
    shared = sum(count for count in counts.values() if count > 1) / len(answers)
    if spelled(column) in LABELS:
        are_labels = shared >= SHARED_UNDER_A_LABELS_NAME
    else:
        in_words = sum(count for label, count in counts.items() if _is_words(label))
        are_words = in_words >= SHARED * len(answers) or counts.keys() == {"0", "1"}
        most_are_repeated = 2 * sum(count > 1 for count in counts.values()) > len(counts)
        are_labels = shared >= SHARED and most_are_repeated and are_words
    return sorted(counts, key=lambda label: (int(label) if is_code(label) else 0, label)) if are_labels else []


def common_answers(answers: list[str]) -> list[str]:
    """Return the few words that answer most tasks, as yes and no may in a file whose other answers are free."""
    counts = Counter(answers)
    common = [answer for answer, count in counts.items() if count >= max(FEWEST_COMMON, COMMON * len(answers))]
    words = sorted(answer for answer in common if _is_words(answer) and not letter_of(answer))
    return words if len(words) > 1 and 2 * sum(counts[word] for word in words) > len(answers) else []


def _has_open_answers_among_plain_ones(counts: Counter[str]) -> bool:
    """Return whether most answers are letters, yes or no, and some task has one of its own, which a list would show."""
    plain = {label for label in counts if letter_of(label) or label.lower() in ("yes", "no", "true", "false")}
    has_open_ones = any(counts[label] == 1 and not _LETTERS.fullmatch(label) for label in counts.keys() - plain)
    return has_open_ones and 2 * sum(counts[label] for label in plain) > counts.total()


def with_every_option(labels: list[str], questions: Iterable[str]) -> list[str]:
    """Where the labels are letters, add those of the options that are never right. Their absence would be a hint.

    Where they are sets of letters, return no labels, since the sets that occur would be a hint too.
    """
    letters = [letter_of(label) for label in labels]
    if not labels or not all(
        letter or _LETTERS.fullmatch(label) for letter, label in zip(letters, labels, strict=True)
    ):
        return labels
    first, offered = labels[0], {letter for question in questions for letter in options_in(question)}
    if not all(letters):
        sets = [re.findall("[A-J]", label) for label in labels]
        return [] if offered or all(one == sorted(set(one)) for one in sets) else labels
    spelled_as = str.lower if first.islower() else str.upper
    others = [re.sub("[A-Za-z]", spelled_as(letter), first) for letter in offered.difference(letters)]
    return sorted([*labels, *others]) if offered.issuperset(letters) else labels


def keys_are_letters(tasks: Iterable[Entry]) -> bool | None:
    """Return whether the keys are options' letters rather than their texts, or None if the tasks do not show which."""
    shown = Counter(
        (letter_of(task.answer) in options_in(task.question), bool(options_with_text(task.answer, task.question)))
        for task in tasks
    )
    letters, texts = shown[True, False], shown[False, True]
    return None if letters == texts else letters > texts


def only_point_to_options(labels: Iterable[str], questions: Sequence[str]) -> bool:
    """Return whether the labels are letters, and most tasks have options of their own for those."""
    if not all(map(letter_of, labels)):
        return False
    options = {tuple(options_in(question).items()) for question in questions}
    return 2 * len(options - {()}) > max(len(questions), 2)


def with_a_clear_key(task: Entry, spellings: dict[str, str], are_letters: bool | None) -> Entry:
    """Return the task with its key in the usual spelling. One that is also an option's text shows which it means."""
    key, usual = task.answer, spellings.get(task.answer, task.answer)
    letter, with_text = letter_of(key), options_with_text(key, task.question)
    if not with_text:
        return task._replace(answer=usual)
    if (
        are_letters is None
        or (are_letters and key.isupper())
        or letter not in options_in(task.question).keys() - with_text
    ):
        return task
    return task._replace(answer=f"({letter})" if are_letters else f"({min(with_text)}) {key}")


def is_code(label: str) -> bool:
    """Return whether a label is a bare number, which does not say what it stands for."""
    return re.fullmatch(r"-?[0-9]{1,9}", label) is not None


def _is_words(label: str) -> bool:
    has_letters = re.search(r"[^\W\d_]", label) is not None
    is_formula = re.search(r"[\\^=]", label) is not None
    is_in_figures = any(map(str.isdigit, label)) and read_quantity(label) is not None
    return has_letters and not is_formula and not is_in_figures
