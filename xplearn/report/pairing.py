"""The methods of two runs are paired, and each pair is compared on the tasks or the seeds that both have."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from statistics import fmean

from xplearn import stats
from xplearn.campaign.output import RunOutput
from xplearn.campaign.runner import PROGRAM_NOT_RUN
from xplearn.core.data import Data, brief
from xplearn.core.errors import BadInput
from xplearn.core.text import counted, listed
from xplearn.custom.rows import ARM, SEED, TASK, ResultTable
from xplearn.report.run_scores import SCORE, MethodScores, TaskScores, scores_of
from xplearn.report.task_matching import TaskPair, expects_another_answer, is_reworded, match_tasks
from xplearn.stats.comparison import Comparison, by_task, corrected
from xplearn.stats.paired import fewest_pairs
from xplearn.stats.seeds import paired_comparison

Names = tuple[str, str]
"""A method of the first run has the first name, and its partner in the second run has the other."""


class TaskInRun(Data):
    id: str
    question: str
    expected: str | None
    score: float
    """The score is the mean over the seeds and repeats."""
    answers: list[str | None]
    """Each scored attempt gave one of these. It is null where an attempt gave none."""
    causes: list[str]


class ChangedTask(Data):
    difference: float
    a: TaskInRun
    b: TaskInRun


class PairedMethods(Data):
    a: str
    b: str
    mean_a: float
    mean_b: float
    """Both means cover only the tasks or seeds that both runs have."""
    comparison: Comparison
    """The comparison is B less A."""
    worse: bool = False
    """If true, B is shown to be worse, after the correction for the number of pairs."""
    only_in_a: list[str]
    only_in_b: list[str]
    """Only one run has the tasks with these ids, or these seeds."""
    changed: list[ChangedTask] = []  # noqa: RUF012 (pydantic copies it)
    """These tasks have another score. The largest loss comes first."""
    changed_expected: list[ChangedTask] = []  # noqa: RUF012
    """These tasks expect another answer in B. They are compared like any others."""
    changed_question: list[str] = []  # noqa: RUF012
    """The tasks with these ids were paired by id, although their questions differ."""
    above_zero_in_a: int | None = None
    """Where scores lie between 0 and 1, only so many tasks could get worse."""


class PairedRuns(Data):
    methods: list[PairedMethods]
    only_in_a: list[str]
    only_in_b: list[str]
    """These methods have no partner."""
    worse: bool
    problems: list[str]
    """For each of these reasons a loss could go unseen, so a gate must not pass."""


class _Unpaired(Exception):
    """Two methods cannot be compared, for this reason."""


def pair_runs(a: RunOutput, b: RunOutput, named: Sequence[str] = (), measure: str | None = None) -> PairedRuns:
    """Compare the methods that `named` pairs as NAME=NAME, or else those that have the same name."""
    if measure and not any(result.table() for run in (a, b) for result in run.evidence.arms.values()):
        raise BadInput("--measure names a column of rows, and neither run has rows")
    ours, theirs = (scores_of(run, measure or SCORE) for run in (a, b))
    pairs = list(dict.fromkeys(_named_pair(text, ours, theirs) for text in named)) or _default_pairs(ours, theirs)
    only_in_a = [name for name in ours if all(name != first for first, _ in pairs)]
    only_in_b = [name for name in theirs if all(name != second for _, second in pairs)]
    problems = [*_problems_of_run("A", a, ours), *_problems_of_run("B", b, theirs)]
    if only_in_a and theirs and not named:
        problems.append(f"B lacks {the_methods(only_in_a)}; name the methods to compare with --pair NAME=NAME")
    methods = []
    for names in pairs:
        try:
            methods.append(_paired(names, ours[names[0]], theirs[names[1]], measure or SCORE))
        except _Unpaired as error:
            problems.append(f"{the_methods([label(names)])} is not compared: {error}")
    methods = _corrected(methods)
    other_scoring = (_how_the_scoring_differs(ours[one.a], theirs[one.b], one) for one in methods)
    if how := next(filter(None, other_scoring), None):
        problems.append(f"{how}, so a difference may be the scorer's; score A again as B is scored, with --reuse")
    for one in methods:
        if reason := _why_no_loss_can_show(one.comparison, len(methods)):
            problems.append(f"no loss can be shown with {the_methods([label((one.a, one.b))])}: {reason}")
    worse = any(one.worse for one in methods)
    return PairedRuns(methods=methods, only_in_a=only_in_a, only_in_b=only_in_b, worse=worse, problems=problems)


def label(names: Names) -> str:
    return names[0] if names[0] == names[1] else f"{names[0]} -> {names[1]}"


def the_methods(names: Sequence[str]) -> str:
    """Return the names for a sentence. They are quoted, since one of them is often "none"."""
    noun = "method" if len(names) == 1 else "methods"
    return f"the {noun} {listed([brief(name) for name in names])}"


def _default_pairs(ours: Collection[str], theirs: Collection[str]) -> list[Names]:
    if len(ours) == len(theirs) == 1:
        return list(zip(ours, theirs, strict=True))
    return [(name, name) for name in ours if name in theirs]


def _named_pair(text: str, ours: Collection[str], theirs: Collection[str]) -> Names:
    """A name may itself hold an equals sign, so the text is tried as each pair that it could stand for."""
    readings = [(text, text), *((text[:at], text[at + 1 :]) for at, letter in enumerate(text) if letter == "=")]
    found = [(first, second) for first, second in readings if first in ours and second in theirs]
    if len(found) != 1:
        names = [the_methods(list(side)) if side else "no scores" for side in (ours, theirs)]
        raise BadInput(
            f"--pair {brief(text)} should name one method of each run; A has {names[0]}, and B has {names[1]}"
        )
    return found[0]


def _problems_of_run(side: str, run: RunOutput, methods: Mapping[str, MethodScores]) -> Iterator[str]:
    if run.evidence.verdict != "accepted":
        yield f"{side} is {run.evidence.verdict}"
    end = run.record.journal.end
    is_as_stored = run.not_replayed not in (None, PROGRAM_NOT_RUN)  # a program's rows come from its record
    if is_as_stored and end and end.results and not run.is_sealed:
        yield f"{side} was not replayed, and its seal does not cover its stored figures"
    if not methods:
        yield f"{side} has no scored tasks, and no rows of results"


def _corrected(methods: Sequence[PairedMethods]) -> list[PairedMethods]:
    comparisons = corrected([one.comparison for one in methods])
    return [
        one.model_copy(update={"comparison": found, "worse": found.shown and found.difference < 0})
        for one, found in zip(methods, comparisons, strict=True)
    ]


def _how_the_scoring_differs(a: MethodScores, b: MethodScores, paired: PairedMethods) -> str | None:
    if a.scorer and b.scorer and a.scorer != b.scorer:
        return f"A is scored by {a.scorer}, and B by {b.scorer}"
    for task in paired.changed if a.scores_answers_alone or b.scores_answers_alone else ():
        answers = {*task.a.answers, *task.b.answers}
        is_the_same_task = task.a.expected == task.b.expected and task.a.question == task.b.question
        if is_the_same_task and len(answers) == 1 and None not in answers and not (task.a.causes or task.b.causes):
            scores = f"{task.a.score:g} in A, and {task.b.score:g} in B"
            return f"the same answer to task {brief(task.a.id, 40)} scores {scores}"
    if a.scorers_hash and b.scorers_hash and a.scorers_hash != b.scorers_hash:
        return f"the file of the scorer {a.scorer} has changed (keep it apart from your agent and your methods)"
    return None


def _why_no_loss_can_show(comparison: Comparison, comparisons: int) -> str | None:
    fewest = fewest_pairs(comparisons)
    if comparison.units < fewest and not comparison.shown:
        return f"the runs have {counted(comparison.units, comparison.unit)} in common, too few; it takes {fewest}"
    return comparison.detail if comparison.p is None else None


def _paired(names: Names, a: MethodScores, b: MethodScores, measure: str) -> PairedMethods:
    for side, method in zip("AB", (a, b), strict=True):
        if method.problem:
            raise _Unpaired(f"in {side}, {method.problem}")
    return _paired_by_seed(names, a, b) if a.game or b.game else _paired_by_task(names, a, b, measure)


def _paired_by_seed(names: Names, a: MethodScores, b: MethodScores) -> PairedMethods:
    if not (a.across and b.across) or a.game != b.game:
        raise _Unpaired("the runs did not play the same game")
    if a.across.episodes != b.across.episodes:
        raise _Unpaired(
            f"a seed's mean covers {counted(a.across.episodes, 'episode')} in A, and {b.across.episodes:,} in B"
        )
    comparison = paired_comparison(b.across, a.across, (names[1], names[0]))
    if comparison is None:
        raise _Unpaired("the runs have no seed in common")
    ours, theirs = (dict(zip(of.each.seed, of.each.mean_score, strict=True)) for of in (a.across, b.across))
    common = [seed for seed in ours if seed in theirs]
    return PairedMethods(
        a=names[0],
        b=names[1],
        mean_a=stats.rounded(fmean(ours[seed] for seed in common)),
        mean_b=stats.rounded(fmean(theirs[seed] for seed in common)),
        comparison=comparison,
        only_in_a=[str(seed) for seed in ours if seed not in theirs],
        only_in_b=[str(seed) for seed in theirs if seed not in ours],
    )


def _paired_by_task(names: Names, a: MethodScores, b: MethodScores, measure: str) -> PairedMethods:
    if not (pairs := match_tasks(a, b)):
        raise _Unpaired("the runs have no task in common; to pair those whose question or file differs, give them ids")
    ours, theirs = [first for first, _ in pairs], [second for _, second in pairs]
    matched = {*ours, *theirs}
    is_share = all(0 <= score <= 1 for task in matched for scores in task.by_seed.values() for score in scores)
    if is_share and len(pairs) > 1:
        comparison = by_task(names[1], names[0], measure, _by_seed(theirs), _by_seed(ours))
        if not (a.has_memory or b.has_memory):  # then no order can teach anything
            comparison = comparison.model_copy(update={"detail": None})
    else:
        comparison = _as_rows(names, pairs, measure)
    if missing := a.rows_without_score + b.rows_without_score:
        detail = f"rows with no score are left out, which may favour a run: {missing:,}"
        no_test = {"low": None, "high": None, "p": None, "shown": False, "detail": detail}
        comparison = comparison.model_copy(update=no_test)
    changed = [_change(pair) for pair in pairs if _difference(pair)]
    return PairedMethods(
        a=names[0],
        b=names[1],
        mean_a=stats.rounded(fmean(task.mean for task in ours)),
        mean_b=stats.rounded(fmean(task.mean for task in theirs)),
        comparison=comparison,
        only_in_a=[task.id for task in a.tasks if task not in matched],
        only_in_b=[task.id for task in b.tasks if task not in matched],
        changed=sorted(changed, key=lambda change: change.difference),
        changed_expected=[_change(pair) for pair in pairs if expects_another_answer(pair)],
        changed_question=[pair[0].id for pair in pairs if is_reworded(pair)],
        above_zero_in_a=sum(task.mean > 0 for task in ours) if is_share and len(pairs) > 1 else None,
    )


def _by_seed(tasks: Sequence[TaskScores]) -> list[list[float]]:
    """Return a row of scores for each seed or, unless all tasks have the same seeds, one row of the tasks' means."""
    seeds = tasks[0].by_seed.keys()
    if any(task.by_seed.keys() != seeds for task in tasks):
        return [[task.mean for task in tasks]]
    return [[fmean(task.by_seed[seed]) for task in tasks] for seed in sorted(seeds)]


def _as_rows(names: Names, pairs: Sequence[TaskPair], measure: str) -> Comparison:
    """Compare as two arms of one run's rows are, which allows for scores on any scale, and for a single task."""
    rows = [
        {TASK: pair[0].id, ARM: side, SEED: seed, SCORE: score}
        for pair in pairs
        for side, task in zip("AB", pair, strict=True)
        for seed, scores in task.by_seed.items()
        for score in scores
    ]
    (comparison,) = ResultTable.of(rows, against="A").comparisons
    return comparison.model_copy(update={"method": names[1], "against": names[0], "measure": measure})


def _difference(pair: TaskPair) -> float:
    return stats.rounded(pair[1].mean - pair[0].mean)


def _change(pair: TaskPair) -> ChangedTask:
    return ChangedTask(difference=_difference(pair), a=_in_run(pair[0]), b=_in_run(pair[1]))


def _in_run(task: TaskScores) -> TaskInRun:
    return TaskInRun(
        id=task.id,
        question=task.question,
        expected=task.expected,
        score=stats.rounded(task.mean),
        answers=task.answers,
        causes=task.causes,
    )
