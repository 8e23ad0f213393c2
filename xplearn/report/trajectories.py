"""A report lists a run's tasks, episodes, rows and calls as entries. An entry's sides stand next to each other."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, takewhile
from typing import Any, NamedTuple

from xplearn.campaign.episodes import Episode, Note
from xplearn.campaign.output import RunOutput
from xplearn.core.data import brief
from xplearn.custom.rows import ARM, KEYS, ONLY_ARM, SEED, TASK, is_number
from xplearn.report import step_views
from xplearn.report.run_scores import SCORE, attempts_that_count, methods_scored_on_their_last_attempt
from xplearn.report.shown_calls import MOST_CHARACTERS, CallId, Owner, ShownCall, last_message, shown_calls
from xplearn.report.step_views import StepView, is_task, views_of

MOST_CALLS = 10_000
"""A report holds this many calls. A step with no call counts as one, and so does a row."""


class Step(NamedTuple):
    view: StepView
    calls: Sequence[ShownCall] = ()


@dataclass(kw_only=True)
class Side:
    """A side is one attempt at a task, one episode of a game, one row, or some calls that belong to none of those."""

    unit: str
    anchor: str
    label: str
    steps: list[Step]
    origin: str = ""
    """This says where the side stands in the run."""
    method: str = ""
    outcome: str = ""
    score: float | None = None
    """Only an attempt that counts towards its method's score has one."""
    answer: str = ""
    expected: str = ""


@dataclass
class Entry:
    group: str
    name: str
    text: str
    sides: list[Side] = field(default_factory=list)
    is_a_game: bool = False

    @property
    def place(self) -> tuple[str | int, ...]:
        """Return a key that keeps the entries in their order, but puts a game's episodes under their unit."""
        return _natural(self.group) if self.is_a_game else ()


class Listing(NamedTuple):
    entries: list[Entry]
    """If the last of these are left out too, every method loses alike."""
    left_out: int
    """This many further tasks, episodes and calls are past the limit."""


class _Key(NamedTuple):
    """All attempts at one task have one key. Keys sort as a reader expects, and games take turns between units."""

    is_learning: bool
    order: tuple[str | int, ...]
    name: str


def listing_of(output: RunOutput) -> Listing:
    weights: Counter[_Key] = Counter()
    of_episodes: set[CallId] = set()
    for episode in filter(_is_listed, output.episodes()):
        made = _calls_of(episode)
        weights[_key(episode)] += max(len(made), len(episode.steps))
        of_episodes.update(made)
    episodes: dict[_Key, list[Episode]] = {key: [] for key in _that_fit(weights)}
    for episode in filter(_is_listed, output.episodes() if episodes else ()):
        episodes.get(_key(episode), []).append(episode)
    owners = {call: id(one) for shown in episodes.values() for one in shown for call in _calls_of(one)}

    rows = _Rows(output)
    loose = _LooseCalls(rows.is_left_out)

    def owner_of(call: CallId, tag: str) -> Owner | None:
        return owners.get(call) if call in of_episodes else loose.take(call, tag)

    calls = shown_calls(output.record, owner_of)
    last_counts = methods_scored_on_their_last_attempt(output)
    has_phases = len({key.is_learning for key in weights}) > 1
    entries = [_of_episodes(shown, calls, last_counts, has_phases) for shown in episodes.values()]
    entries += rows.entries.values()
    for side, tag in loose.sides(calls):
        if entry := rows.entries.get(rows.task_of(tag)):
            entry.sides.append(side)
        else:
            first_calls = side.steps[0].calls
            entries.append(Entry("Calls", f"{side.unit}, {side.label}", last_message(first_calls), [side]))
    return Listing(entries, len(weights) - len(episodes) + rows.left_out + len(loose.left_out))


def _that_fit(weights: Mapping[Any, int]) -> list[Any]:
    """Return the first keys whose weights are within the limit, and always the very first."""
    keys = sorted(weights)
    fitting = sum(1 for _ in takewhile(lambda total: total <= MOST_CALLS, accumulate(map(weights.__getitem__, keys))))
    return keys[: max(fitting, 1)]


def _natural(name: str) -> tuple[str | int, ...]:
    """Return a key by which task 9 comes before task 10."""
    return tuple(int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]{1,18})", name)))


def _is_listed(episode: Episode) -> bool:
    return bool(episode.steps or is_task(episode))


def _key(episode: Episode) -> _Key:
    if episode.task and is_task(episode):
        return _Key(episode.phase == "training", _natural(episode.task.id), episode.task.id)
    return _Key(episode.phase == "evaluation", ("", episode.number), f"{episode.unit} {step_views.name_of(episode)}")


def _calls_of(episode: Episode) -> list[CallId]:
    numbers = [*(number for step in episode.steps for number in step.calls), *episode.calls]
    return [(episode.unit, number) for number in numbers]


def _of_episodes(
    episodes: Sequence[Episode], calls: Mapping[CallId, list[ShownCall]], last_counts: set[str], has_phases: bool
) -> Entry:
    first = episodes[0]
    is_only_learned = has_phases and is_task(first) and first.phase == "training"
    counted = set() if is_only_learned else set(map(id, attempts_that_count(episodes, last_counts)))
    has_seeds = len({one.unit for one in episodes}) > len({one.method for one in episodes})
    sides = [_side(episode, calls, id(episode) in counted, has_seeds) for episode in episodes]
    if not (first.task and is_task(first)):
        return Entry(first.unit, step_views.name_of(first), step_views.outcome(first), sides, is_a_game=True)
    group = "Tasks"
    if has_phases:
        group = "Learning tasks" if is_only_learned else "Evaluated tasks"
    return Entry(group, first.task.id, first.task.question, sides)


def _side(episode: Episode, calls: Mapping[CallId, list[ShownCall]], is_counted: bool, has_seeds: bool) -> Side:
    def step(view: StepView) -> Step:
        return Step(view, [tried for number in view.calls for tried in calls.get((episode.unit, number), ())])

    method = episode.method or episode.unit
    again = {"repeat": episode.repeat, "attempt": episode.attempt}
    seed = [f"seed {episode.unit.rpartition('-')[2]}"] if has_seeds else []  # a unit's name ends with its seed
    further = [f"{word} {number}" for word, number in again.items() if number > 1]
    return Side(
        unit=episode.unit,
        anchor="-".join([f"{episode.unit}.{episode.phase}-{episode.number}", *further]).replace(" ", "-"),
        label=", ".join([method, *seed, *further]),
        steps=list(map(step, views_of(episode))),
        origin=f"{episode.unit}, number {episode.number}",
        method=method,
        outcome=step_views.kind_of_outcome(episode),
        score=episode.score if is_counted else None,
        answer=episode.answer or "",
        expected=episode.expected or "",
    )


class _Rows:
    """These are the rows of a user's program or function, with an entry for each task."""

    def __init__(self, output: RunOutput) -> None:
        by_task: defaultdict[str, list[tuple[str, int, dict[str, Any]]]] = defaultdict(list)
        for arm, result in output.evidence.in_current_form().arms.items():
            for number, row in enumerate(result.table(), 1):
                by_task[row[TASK]].append((arm, number, row))
        rows = [row for of_task in by_task.values() for *_, row in of_task]
        self._tasks = set(by_task)
        self._by_tag = {str(row["tag"]): row[TASK] for row in rows if "tag" in row}
        self._are_shares = all(0 <= score <= 1 for row in rows if is_number(score := _cell(row, SCORE)))
        shown = _that_fit({(_natural(task), task): len(of_task) for task, of_task in by_task.items()})
        self.entries = {task: self._entry(task, by_task[task]) for _, task in shown}
        self.left_out = len(by_task) - len(shown)

    def task_of(self, tag: str) -> str:
        """Return the task of the row that has this tag, or the task that the tag begins with, up to a slash."""
        if tag in self._by_tag:
            return str(self._by_tag[tag])
        while tag and tag not in self._tasks:
            tag = tag.rpartition("/")[0]
        return tag

    def is_left_out(self, tag: str) -> bool:
        return (task := self.task_of(tag)) != "" and task not in self.entries

    def _entry(self, task: str, rows: Sequence[tuple[str, int, dict[str, Any]]]) -> Entry:
        question = next(filter(None, (_cell(row, "question") for *_, row in rows)), "")
        return Entry("Rows", task, _text(question), [self._side(*row) for row in rows])

    def _side(self, arm: str, number: int, row: dict[str, Any]) -> Side:
        method, score = row.get(ARM, ONLY_ARM), _cell(row, SCORE)
        outcome = f"score {score:g}" if is_number(score) else ""
        if outcome and self._are_shares:
            outcome = {0: "wrong", 1: "correct"}.get(score, "partly right")
        cells = [Note(column, _text(value)) for column, value in row.items() if column not in KEYS]
        return Side(
            unit=arm,
            anchor=f"{arm}.row-{number}",
            label=f"{method}, seed {row[SEED]}" if SEED in row else method,
            steps=[Step(StepView(arm, "", f"row {number}", cells))],
            method=method,
            outcome=outcome,
            score=float(score) if is_number(score) else None,
            answer=_text(_cell(row, "answer") or ""),
        )


def _cell(row: Mapping[str, Any], name: str) -> Any:
    return next((value for column, value in row.items() if column.strip().casefold() == name), None)


def _text(cell: object) -> str:
    return cell[:MOST_CHARACTERS] if isinstance(cell, str) else brief(cell, MOST_CHARACTERS)


class _LooseCalls:
    """Some calls belong to no episode, such as those of a user's program. Those with one tag are shown together."""

    def __init__(self, is_left_out: Callable[[str], bool]) -> None:
        self._is_left_out = is_left_out
        self._groups: defaultdict[tuple[str, str | int], list[int]] = defaultdict(list)
        self._taken: set[CallId] = set()
        self.left_out: set[CallId] = set()

    def take(self, call: CallId, tag: str) -> tuple[str, str | int] | None:
        """Return the call's group, or None if there is no room for the call."""
        unit, number = call
        group = unit, tag or number
        if call in self._taken:
            return group
        if self._is_left_out(tag):
            return None
        if len(self._taken) == MOST_CALLS:
            self.left_out.add(call)
            return None
        self._taken.add(call)
        self._groups[group].append(number)
        return group

    def sides(self, calls: Mapping[CallId, list[ShownCall]]) -> Iterator[tuple[Side, str]]:
        """Yield each group with its tag, in the order in which they began."""
        for (unit, name), numbers in sorted(self._groups.items(), key=lambda group: (group[0][0], min(group[1]))):
            tag = name if isinstance(name, str) else ""
            steps = [Step(StepView(unit, "", f"call {number}", []), calls[unit, number]) for number in sorted(numbers)]
            label = f"calls tagged {tag}" if tag else f"call {name}"
            yield Side(unit=unit, anchor=f"{unit}.calls-from-{min(numbers)}", label=label, steps=steps), tag
