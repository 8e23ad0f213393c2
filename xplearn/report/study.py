"""These functions describe a study in sentences and tables."""

from collections.abc import Callable

from xplearn.core.data import brief
from xplearn.core.text import counted, listed
from xplearn.envs.task_file.task import FileReading
from xplearn.report import circumstances
from xplearn.report.blocks import Block, count, dollars, nonzero_counts, what_shown_means
from xplearn.report.seeds import estimate
from xplearn.stats.comparison import Comparison
from xplearn.stats.paired import FEWEST_PAIRS
from xplearn.study.compare.arm import StudyArm
from xplearn.study.compare.figures import MethodResult, StudyResult
from xplearn.study.compare.plan import WrongAnswer
from xplearn.study.seeds import ENOUGH_SEEDS

MANY_FAILURES = 0.05
MANY_OF_THE_WRONG = 0.1
CODES = "The labels are bare numbers, and nothing tells the model what they stand for"
_FEEDBACK = {
    "none": "no feedback",
    "score": "its score, but not the right answer",
    "answer": "its score and the right answer",
}


def plan_notes(arm: StudyArm) -> list[str]:
    inputs = arm.given
    learn, seeds = arm.learned_from, len(arm.seeds.all)
    lines = [_design(inputs.label, not inputs.tasks, inputs.episodes, learn, seeds, arm.feedback)]
    if inputs.reading:
        lines += _how_it_was_read(inputs.reading)
        first = inputs.tasks[0]
        lines.append(f"Scorer: {arm.own_scorer or inputs.scorer}")
        lines.append(f"The first task is {brief(first.question, 200)}, and its answer is {brief(first.answer)}.")
    if inputs.choices:
        labels = listed([brief(choice, 40) for choice in inputs.choices], 6)
        lines.append(f"The model is told that each answer is one of {labels}. To tell it none, give --choices none.")
    if inputs.has_unexplained_codes:
        lines.append(f"{CODES}. Say that with --instructions.")
    lines.append(f"Methods: {', '.join(plan.name for plan in inputs.methods)}")
    if len(inputs.methods) > len(arm.methods):
        lines.append("The control retry was added, since a method that tries a task again must be compared with it.")
    if inputs.private and inputs.kind == "tasks":
        lines.append("A study keeps your tasks private, unless you start it with --public.")
    return lines + _duplicates(inputs.duplicates)


def blocks(result: StudyResult) -> list[Block]:
    methods, pattern = result.methods, _pattern(result)
    scores: dict[str, Callable[[MethodResult], str]] = {
        f"{result.measure.capitalize()} (95% interval)": lambda of: estimate(of.score, pattern),
        "First attempts": lambda of: estimate(of.first_attempts, pattern),
        "Against": lambda of: of.comparison.against if of.comparison else "-",
        "Difference (95% interval)": lambda of: _difference(of.comparison, result) if of.comparison else "-",
        "Shown": lambda of: ("yes" if of.comparison.shown else "no") if of.comparison else "-",
    }
    costs: dict[str, Callable[[MethodResult], str]] = {
        "Given advice": lambda of: "-" if of.advised is None else f"{of.advised:,} of {of.scored:,}",
        "Calls": lambda of: count(of.usage.calls),
        "Calls to learn": lambda of: count(of.own_usage.calls),
        "Tokens": lambda of: circumstances.tokens(of.usage),
        "Cost": lambda of: circumstances.cost(of.usage),
        "Memory": lambda of: counted(of.memory_entries, "entry", "entries") if of.memory_entries else "-",
    }
    found: list[Block] = [
        _design(result.label, result.is_game, result.episodes, result.learn, result.seeds, result.feedback)
    ]
    for columns in (scores, costs):
        shown = {label: show for label, show in columns.items() if {*map(show, methods.values())} != {"-"}}
        rows = [[name, *(show(of) for show in shown.values())] for name, of in methods.items()]
        found += [[["Method", *shown], *rows]] if shown else []
    if comparisons := result.comparisons():
        found.append(what_shown_means(len(comparisons)))
    for name, of in methods.items():
        failures = {f"ended by {cause}": times for cause, times in of.causes.items()}
        failures |= {
            "steps with no usable reply": of.lost_steps,
            "unusable replies to the method": of.unusable_own_replies,
            "prompts sent again with less memory, to fit the context": of.shortened,
        }
        found += nonzero_counts(name, failures)
    return [*found, *_duplicates(result.duplicates), *findings(result)]


def findings(result: StudyResult) -> list[str]:
    """Return which method to use, how sure that is, and what else a reader must know."""
    methods, comparisons = result.methods, result.comparisons()
    if unfinished := [name for name, of in methods.items() if of.score is None]:
        return [f"There is no verdict, since these methods did not finish: {listed(unfinished)}."]
    if unusable := [name for name, of in methods.items() if of.problem]:
        return [f"There is no verdict, since the model's replies could not be used under {listed(unusable)}."]
    if not comparisons:
        ((name, of),) = methods.items()
        return [f"{name} had {_score(of, result)}. Name more methods to compare them." + _form(result)]
    first = next(iter(methods))
    # More attempts are no way of learning, so only methods with as many attempts as the first compete with it.
    rivals = [one for one in comparisons if one.against == first and (one.method != "retry" or first == "retry")]
    lines = [_recommendation(result, rivals) + _failures(result) + _form(result)] if rivals else []
    for one in (one for one in comparisons if one not in rivals and one.method != "retry"):
        lines.append(f"{one.method} against retry, with as many attempts: {_measured(one, result)}. {_meaning(one)}")
    if worse := [one.method for one in rivals if one.shown and one.difference < 0]:
        lines.append(f"Shown to do worse than the baseline: {listed(worse)}.")
    if silent := [name for name, of in methods.items() if of.advised == 0]:
        lines.append(f"No task got any advice from {listed(silent)}, so any difference there is chance.")
    advice = (
        f" Run --seeds {enough} or more." if result.seeds < (enough := ENOUGH_SEEDS if result.is_game else 5) else ""
    )
    for detail in dict.fromkeys(one.detail for one in comparisons if one.detail):
        lines.append(f"Note that {detail.rstrip('.')}." + advice)
    return lines


def memories(result: StudyResult) -> dict[str, list[str]]:
    """Return what each method held at the end, under a title."""
    found = {}
    for name, of in result.methods.items():
        seed = ", under the first seed" if result.seeds > 1 else ""
        part = f", of which the last {len(of.memory)}" if of.memory_entries > len(of.memory) else ""
        if of.memory:
            found[f"{name}{seed}: {counted(of.memory_entries, 'entry', 'entries')}{part}"] = of.memory
    return found


def _recommendation(result: StudyResult, rivals: list[Comparison]) -> str:
    methods, first = result.methods, rivals[0].against
    better = [one for one in rivals if one.shown and one.difference > 0]
    better.sort(key=lambda one: (-one.difference, methods[one.method].usage.total_tokens or 0))
    if not better:
        best = max(rivals, key=lambda one: one.difference)
        verdict = "No method is shown to beat the baseline"
        if result.is_game and result.seeds < FEWEST_PAIRS:
            verdict = "There are too few seeds to show that any method beats the baseline"
        return (
            f"{verdict}, {first}, which had {_score(methods[first], result)}. The"
            f" best of the others, {best.method}, differed by {_measured(best, result)}."
        )
    best, ours, theirs = better[0], methods[better[0].method], methods[first]
    tokens = ours.usage.total_tokens, theirs.usage.total_tokens
    price = f", for {tokens[0] / tokens[1]:.1f} times the tokens" if tokens[0] and tokens[1] else ""
    if price and ours.usage.cost_usd:
        price += f" ({dollars(ours.usage.cost_usd)} in all)"
    line = (
        f"Use {best.method}. It had {_score(ours, result)}, against {_mean(theirs, result)} for the baseline, {first}:"
        f" {_measured(best, result)}{price}."
    )
    if ours.first_gains and theirs.near_misses < _many_wrong(theirs):
        line += (
            f" On tasks that it gained, {first} had answered {_quoted(ours.first_gains)}. If those are wrong only in"
            " their form, the method has learned only the form."
        )
    if others := [f"{one.method} ({_mean(methods[one.method], result)})" for one in better[1:]]:
        line += f" Also shown to beat the baseline: {listed(others)}. The study does not test these against each other."
    return line


def _failures(result: StudyResult) -> str:
    """Return a sentence on the methods whose score owes much to failures, and not to wrong answers."""
    failed = [
        f"{name} on {count:,} of {of.scored:,}"
        for name, of in result.methods.items()
        if (count := sum(of.causes.values())) >= max(2, MANY_FAILURES * of.scored)
    ]
    cause = f"an unusable reply or another failure ended the attempt for {listed(failed)}"
    return f" Part of any difference may not be learning: {cause}." if failed else ""


def _form(result: StudyResult) -> str:
    """Return sentences on what makes the baseline lose to any method that merely picks up the form of the answers."""
    name, baseline = next(iter(result.methods.items()))
    said = f" {CODES}, so a method can gain by learning only that." if result.has_unexplained_codes else ""
    if baseline.unlisted_answers >= _many_wrong(baseline):
        said += (
            f" Of the {baseline.wrong_answers:,} wrong answers of {name}, {baseline.unlisted_answers:,} are none of the"
            " labels, so a method can gain by learning only to answer with one. --small-model allows no other answer."
        )
    if baseline.near_misses >= _many_wrong(baseline):
        said += (
            f" Of the {baseline.wrong_answers:,} wrong answers of {name}, {baseline.near_misses:,} contain the right"
            f" one or nearly match it, such as {_quoted(baseline.first_near_misses)}. A method can gain there by"
            " learning only the form of the answers. If those should count, describe the form in --instructions, or"
            " give --scorer contains, --scorer math or your own."
        )
    return said


def _many_wrong(of: MethodResult) -> float:
    """Return the number of a method's wrong answers that counts as many."""
    return max(2, MANY_OF_THE_WRONG * of.wrong_answers)


def _quoted(answers: list[WrongAnswer]) -> str:
    return "; ".join(f"{brief(one.answer)} for {brief(one.expected)}" for one in answers)


def _how_it_was_read(reading: FileReading) -> list[str]:
    def names(columns: list[str]) -> str:
        return listed([brief(column) for column in columns])

    rule = f" ({reading.answer_rule})" if reading.answer_rule else ""
    taken = f"Columns: the question is {names(reading.question)}; the answer is {names(reading.answer)}{rule}"
    lines = [f"{taken}; the id is {brief(reading.id)}." if reading.id else f"{taken}."]
    if reading.ignored:
        lines.append(f"Ignored columns, which the model never sees: {listed(list(map(brief, reading.ignored)), 100)}.")
    if reading.conflicts:
        rows = counted(reading.conflicts, "row")
        lines.append(f"The file has {rows} with an earlier row's question and another answer. The first answer counts.")
    if reading.encoding:
        lines.append(f"The file is read as {reading.encoding}. If its accents come out wrong, save it as UTF-8.")
    return lines


def _design(label: str, is_game: bool, episodes: int, learn: int | None, seeds: int, feedback: str) -> str:
    what = "episodes" if is_game else "tasks"
    plan = f"{episodes:,} {what}, each scored before it is learned from"
    plan = f"{learn:,} {what} to learn from, then {episodes - learn:,} with the memory frozen" if learn else plan
    repeats = f"under {counted(seeds, 'seed')}" if is_game else f"in {counted(seeds, 'order')}"
    seen = "its score" if is_game and feedback == "score" else _FEEDBACK[feedback]
    return f"On {label}: {plan}, {repeats}. After each, a method sees {seen}."


def _duplicates(duplicates: dict[str, str]) -> list[str]:
    pairs = [f"{task} (as {earlier})" for task, earlier in duplicates.items()]
    return [f"Tasks left out as duplicates, since each repeats an earlier question: {listed(pairs)}"] if pairs else []


def _pattern(result: StudyResult) -> str:
    return "{:.1%}" if result.measure == "accuracy" else "{:,.2f}"


def _mean(of: MethodResult, result: StudyResult) -> str:
    return _pattern(result).format(of.score.mean) if of.score else "-"


def _score(of: MethodResult, result: StudyResult) -> str:
    return f"{'an' if result.measure == 'accuracy' else 'a'} {result.measure} of {_mean(of, result)}"


def _difference(found: Comparison, result: StudyResult, unit: str = "", interval: str = "") -> str:
    def signed(value: float) -> str:
        return f"{100 * value:+.1f}" if result.measure == "accuracy" else f"{value:+,.2f}"

    bounds = (
        "" if found.low is None or found.high is None else f" ({interval}{signed(found.low)} to {signed(found.high)})"
    )
    return signed(found.difference) + unit + bounds


def _measured(found: Comparison, result: StudyResult) -> str:
    return _difference(found, result, " points" if result.measure == "accuracy" else "", "95% interval ")


def _meaning(found: Comparison) -> str:
    return f"That shows a {'gain' if found.difference > 0 else 'loss'}." if found.shown else "No difference is shown."
