"""`xplearn compare` pairs two runs by task, and can fail a build if the second is worse."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from xplearn.cli import options
from xplearn.cli.options import switch, takes
from xplearn.cli.terminal import note, say, say_json, table
from xplearn.core.errors import BadInput, Mismatch
from xplearn.core.text import brief, counted, listed, visible

if TYPE_CHECKING:
    from xplearn.report.comparing import RunComparison
    from xplearn.report.pairing import PairedMethods, PairedRuns, TaskInRun

MOST_CHANGES = 10
MOST_TASKS = 3
MOST_ANSWERS = 2


def compare(
    a: Annotated[str, Argument(metavar="A", help="The first run: its id, its folder, or its campaign's name.")],
    b: Annotated[str, Argument(metavar="B", help="The second run, which is judged against the first.")],
    fail_if_worse: Annotated[
        bool, switch("--fail-if-worse", "Exit with 1 if B is shown to be worse, and with 2 if that cannot be judged.")
    ] = False,
    pair: Annotated[
        list[str] | None,
        takes("NAME=NAME", "Compare only this method of A with that of B. One name stands for both. Can be repeated."),
    ] = None,
    measure: Annotated[
        str | None, takes("COLUMN", "The column of your rows to compare, in which more is better. By default score.")
    ] = None,
    code: options.Code = None,
    root: options.Root = Path(),
    as_json: options.Json = False,
) -> int:
    """Compare two runs task by task, and show whether the second is better or worse.

    It then shows how they differ in their settings, figures, steps and calls.
    """
    from xplearn.cli.screen import progress_only
    from xplearn.record.folder import find_run
    from xplearn.report import comparing

    try:
        first, second = (find_run(name, root, or_shipped=True) for name in (a, b))
        found = comparing.compare(first, second, progress_only(), pair or (), measure)
    except Mismatch as error:
        if fail_if_worse:  # exit code 1 then means only that B is worse
            raise BadInput(f"--fail-if-worse cannot judge these runs, since a check failed: {error}") from None
        raise
    if as_json:
        say_json(found.plain())
    else:
        say(f"A: {found.a}", f"B: {found.b}", *_paired_lines(found.paired), *_difference_lines(found))
    return _judge(found.paired) if fail_if_worse else 0


def _judge(paired: "PairedRuns") -> int:
    if paired.problems:
        raise BadInput(f"--fail-if-worse cannot judge these runs: {listed(paired.problems, 3, '. Also, ')}")
    if paired.worse:
        note("", f"FAILED: {_verdict(paired)}")
        return 1
    lows = [one.comparison.low for one in paired.methods]
    largest_loss = 0.0 if None in lows else -min(low or 0.0 for low in lows)
    unseen = f" A loss of up to {_number(largest_loss)} is not ruled out." if largest_loss > 0 else ""
    note("", f"PASSED: {_verdict(paired)}{unseen}")
    return 0


def _name(methods: "PairedMethods") -> str:
    from xplearn.report.pairing import label

    return label((methods.a, methods.b))


def _verdict(paired: "PairedRuns") -> str:
    from xplearn.report.pairing import the_methods

    worse = [_name(one) for one in paired.methods if one.worse]
    better = [_name(one) for one in paired.methods if one.comparison.shown and not one.worse]
    sentences = [f"B is shown to be worse with {the_methods(worse)}."] if worse else []
    if better:
        sentences.append(f"B is shown to be better with {the_methods(better)}.")
    return " ".join(sentences) or "B is not shown to be worse, or better."


def _paired_lines(paired: "PairedRuns") -> Iterator[str]:
    from xplearn.campaign.blocks import what_shown_means
    from xplearn.report.pairing import the_methods

    if paired.methods:
        header = ["Method", "Paired on", "A", "B", "B minus A", "95% interval", "p", "Shown"]
        yield from ("", _verdict(paired), "", *table([header, *map(_row, paired.methods)]), "")
        yield what_shown_means(len(paired.methods))
        details = dict.fromkeys(one.comparison.detail for one in paired.methods if one.comparison.p is not None)
        yield from (f"Note: {detail}." for detail in details if detail)
        for side, names in (("A", paired.only_in_a), ("B", paired.only_in_b)):
            if names:
                yield f"Not compared: {the_methods(names)} of {side}."
    if paired.problems:
        yield from ("", "What these runs cannot show", *(f"  {problem}" for problem in paired.problems))
    for one in paired.methods:
        if lines := [*_remarks(one, len(paired.methods)), *_changed_tasks(one)]:
            yield from ("", f"Method {_name(one)}", *(f"  {line}" for line in lines))


def _number(value: float, sign: str = "") -> str:
    return f"{value:{sign},.3f}" if abs(value) < 10 else f"{value:{sign},.1f}"


def _row(methods: "PairedMethods") -> list[str]:
    found = methods.comparison
    interval, shown = "none", "no"
    if found.low is not None and found.high is not None:
        interval = f"{_number(found.low, '+')} to {_number(found.high, '+')}"
    if found.shown:
        shown = "worse" if methods.worse else "better"
    means = [_number(methods.mean_a), _number(methods.mean_b), _number(found.difference, "+")]
    p = "-" if found.p is None else f"{found.p:.2g}"
    return [visible(_name(methods)), counted(found.units, found.unit), *means, interval, p, shown]


def _remarks(methods: "PairedMethods", comparisons: int) -> Iterator[str]:
    from xplearn.stats.paired import fewest_pairs

    if methods.only_in_a or methods.only_in_b:
        in_a = counted(len(methods.only_in_a), methods.comparison.unit)
        yield f"Left out: {in_a} that only A has, and {len(methods.only_in_b):,} that only B has."
    if reworded := methods.changed_question:
        yield f"Paired by id, although the question or its file differs: {counted(len(reworded), 'task')}."
    if methods.changed_expected:
        yield f"The expected answer differs in {counted(len(methods.changed_expected), 'task')}:"
        for task in methods.changed_expected[:MOST_TASKS]:
            yield f"  {brief(task.a.id, 40)}: {brief(task.a.expected, 40)} in A, {brief(task.b.expected, 40)} in B"
    could_fall = methods.above_zero_in_a
    if could_fall is not None and could_fall < fewest_pairs(comparisons) <= methods.comparison.units:
        yield f"A's score is above 0 on {counted(could_fall, 'task')}, which is too few for any loss to be shown."


def _changed_tasks(methods: "PairedMethods") -> Iterator[str]:
    if not methods.changed:
        return
    worse = sum(task.difference < 0 for task in methods.changed)
    yield f"{counted(worse, 'task')} got worse, and {len(methods.changed) - worse:,} got better."
    for task in methods.changed[:MOST_TASKS]:
        name = brief(task.a.id, 40) + ("" if task.a.id == task.b.id else f" ({brief(task.b.id, 40)} in B)")
        question = f": {brief(task.b.question)}" if task.b.question else ""
        expected = "" if task.b.expected is None else f"; expected {brief(task.b.expected, 40)}"
        yield f"Task {name}{question}{expected}"
        yield from (f"  A: {_attempts(task.a)}", f"  B: {_attempts(task.b)}")
    if len(methods.changed) > MOST_TASKS:
        yield f"and {len(methods.changed) - MOST_TASKS:,} more, which --json lists"


def _attempts(task: "TaskInRun") -> str:
    answers = [
        ("no answer" if answer is None else brief(answer, 60)) + (f" ({times} times)" if times > 1 else "")
        for answer, times in Counter(task.answers).most_common()
    ]
    parts = [f"score {task.score:g}", listed(answers, MOST_ANSWERS), listed(sorted(set(task.causes)))]
    return "; ".join(filter(None, parts))


def _difference_lines(found: "RunComparison") -> Iterator[str]:
    from xplearn.report.comparing import Divergence

    no_divergence = (
        "no difference" if found.shared_units else "not compared, since no cassette of one name has any in both"
    )
    same_steps = no_divergence if found.trajectories_compared else "not compared, since a run was not replayed"
    same_figures = (
        "no difference in those that both releases store alike" if found.differences_in_form else "no difference"
    )
    for title, changes, if_none in (
        ("Settings", found.definition, "no difference"),
        ("Figures, apart from timings", found.figures, same_figures),
        ("Steps, at their first difference", found.trajectories, same_steps),
        ("Calls, at their first difference", found.calls, no_divergence),
    ):
        yield from ("", title if changes else f"{title}: {if_none}")
        for change in changes[:MOST_CHANGES]:
            place = f"{change.unit}, " if isinstance(change, Divergence) else ""
            yield f"  {place}{change.field}: {change.a} in A, {change.b} in B"
        if len(changes) > MOST_CHANGES:
            yield f"  and {len(changes) - MOST_CHANGES:,} more, which --json lists"
    if found.differences_in_form:
        yield ""
        yield f"Left out: {counted(found.differences_in_form, 'field')} that the two releases store differently."
