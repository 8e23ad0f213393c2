"""A study is summarised as a recommendation, tables of its scores and costs, and charts."""

from collections.abc import Callable, Iterator

from xplearn.campaign import blocks as show
from xplearn.campaign.blocks import Block, count, dollars, estimate, nonzero_counts, tenths, what_shown_means
from xplearn.campaign.evidence import Evidence
from xplearn.campaign.summary import Bar, Bars, Chart, Curves, Intervals, Line, Point, Scatter, Summary
from xplearn.core.data import brief
from xplearn.core.text import counted, listed
from xplearn.record.journal import FILE
from xplearn.stats.comparison import Comparison
from xplearn.stats.paired import FEWEST_PAIRS
from xplearn.stats.seeds import ENOUGH_SEEDS
from xplearn.studies.across_models import describe_across_models, of_each_model
from xplearn.studies.design import CODES, describe_design, describe_duplicates, describe_seen, describe_tools
from xplearn.studies.figures import MethodResult, StudyResult, method_of
from xplearn.studies.log import WrongAnswer
from xplearn.studies.verdict import describe_recommendation, memory_to_use, trade_of

MANY_FAILURES = 0.05
MANY_OF_THE_WRONG = 0.1
ENOUGH_ORDERS = 5
_UNSCORED = {
    "own_question": "The answer is not scored, since the right one is not known.",
    "test_split": "The test split is never scored. `xplearn export RUN --leaderboard` writes the file to submit.",
}
_ALIKE = {"retry": "as many attempts", "jitrl-static": "the same agent"}
_DESIGN = {"label", "is_game", "episodes", "learn", "keeps_learning", "seeds", "repeats", "batch", "feedback"}

Columns = dict[str, Callable[[MethodResult], str]]


def summarise(evidence: Evidence) -> Summary:
    parts = []
    for name, result in evidence.results(StudyResult).items():
        if result.seeded():  # it stands in the table of agents under several seeds
            question = "How well does an agent play with a memory of what its past moves earned?"
            parts.append(Summary(question=question if "jitrl" in result.methods else "", blocks=[*result.remarks]))
            continue
        recommendation = [] if evidence.verdict == "rejected" else describe_recommendation(result)
        in_the_trade = recommendation[1:]  # a report has a table in place of the list of contenders
        answer = [
            *_changed_agent(result, evidence),
            *recommendation,
            *_lost_by_form(result),
            *findings(result),
            *_few_near_misses(result),
            *(result.judge.warnings() if result.judge else ()),
            *result.remarks,
        ]
        heading: list[Block] = [f"Arm {name}"] if len(evidence.arms) > 1 else []
        charts = list(_charts(result))
        parts.append(
            Summary(
                question=_question(result),
                answer=[*(line for line in answer if line not in in_the_trade), _the_data(result)],
                blocks=[*heading, *_blocks(result), *answer],
                charts={f"{name}.methods": charts} if charts else {},
                memories=_memories(result),
                trade=trade_of(result) if recommendation else [],
                memory_to_use=memory_to_use(result) if recommendation else "",
            )
        )
        parts += [result.agent.summary()] if result.agent else []
    return Summary.joined(parts)


def _question(result: StudyResult) -> str:
    if result.models:
        return "Does one model with a memory match another without?"
    if len(result.methods) == 1 and not result.is_game:
        return "How many of the tasks does the model solve?"
    if result.tools and result.learn is not None and len(result.methods) <= 3:
        return "Does a model solve more tasks when it is given what it learned on others?"
    return "Which way of learning from experience does best, and at what cost?"


def _the_data(result: StudyResult) -> str:
    if result.is_game or not result.has_scores:
        return f"The data: {result.label}."
    return f"The data: {result.label}. The study has {counted(result.episodes - (result.learn or 0), 'task')} to score."


def _blocks(result: StudyResult) -> list[Block]:
    found: list[Block] = [describe_design(**{key: getattr(result, key) for key in _DESIGN})]
    for columns in (_score_columns(result), _level_columns(result), _COST_COLUMNS | _memory_column(result)):
        shown = {label: cell for label, cell in columns.items() if {*map(cell, result.methods.values())} != {"-"}}
        rows = [[name, *(cell(of) for cell in shown.values())] for name, of in result.methods.items()]
        found += [[["Method", *shown], *rows]] if shown else []
    found += [result.judge.describe()] if result.judge else []
    if comparisons := result.comparisons():
        found.append(what_shown_means(1 if result.is_uncorrected else len(comparisons)))
    for name, of in result.methods.items():
        found += nonzero_counts(result.counted_over(name), of.events())
        if of.gain and result.tools:
            p = f"; p = {of.comparison.p:.2g}" if of.comparison and of.comparison.p is not None else ""
            found.append(f"{name} helped: {_ids(of.gain.helped)}; hurt: {_ids(of.gain.hurt)}{p}")
    return [
        *found,
        *describe_seen(result.seen_before),
        *describe_duplicates(result.duplicates),
        *describe_tools(result.tools, result.sandbox, result.withheld_tools),
    ]


def _score_columns(result: StudyResult) -> Columns:
    pattern = _pattern(result)
    has_stopped_early = any(of.skipped for of in result.methods.values())

    def shown(of: MethodResult) -> str:
        if of.comparison is None or result.problem:
            return "-"
        return "yes" if of.comparison.shown else "no"

    return {
        f"{result.measure.capitalize()} (95% interval)": lambda of: estimate(of.score, pattern),
        "First attempts": lambda of: estimate(of.first_attempts, pattern),
        "Against": lambda of: of.comparison.against if of.comparison else "-",
        "Difference (95% interval)": lambda of: _difference(of.comparison, result) if of.comparison else "-",
        "On tasks that both had": lambda of: f"{of.comparison.units:,}" if has_stopped_early and of.comparison else "-",
        "Shown": shown,
        "Trials scored": lambda of: f"{of.scored:,} of {of.scored + of.skipped:,}" if has_stopped_early else "-",
        "Trials that ended": lambda of: f"{of.scored:,} of {of.scored + of.unfinished:,}" if of.unfinished else "-",
    }


def _level_columns(result: StudyResult) -> Columns:
    """Return the columns of tasks that have levels and tools, as GAIA's do."""

    def at_level(level: str) -> Callable[[MethodResult], str]:
        return lambda of: f"{of.levels[level].correct:,} of {of.levels[level].ended:,}" if level in of.levels else "-"

    levels = sorted({level for of in result.methods.values() for level in of.levels})
    columns: Columns = {
        "Right while learning": lambda of: f"{of.learning.correct:,} of {of.learning.ended:,}" if of.learning else "-",
        "Right": lambda of: f"{of.correct:,} of {of.scored:,}" if of.score and of.correct is not None else "-",
        **{f"Level {level}": at_level(level) for level in levels},
        "Mean steps": lambda of: tenths(of.mean_steps),
    }
    return columns if result.tools else {}


_COST_COLUMNS: Columns = {
    "Given advice": lambda of: f"{of.advised:,} of {of.scored:,}" if of.advised is not None and of.scored else "-",
    "Calls": lambda of: count(of.usage.calls),
    "Calls to learn": lambda of: count(of.own_usage.calls) if of.own_usage else "-",
    "Tokens": lambda of: show.tokens(of.usage),
    "Cost": lambda of: show.cost(of.usage),
}


def _memory_column(result: StudyResult) -> Columns:
    def size(of: MethodResult) -> str:
        return counted(of.memory_entries, "entry", "entries") if of.memory_entries else "-"

    return {"First seed's memory" if result.seeds > 1 else "Memory": size}


def _baseline(name: str) -> str:
    return "the baseline" if name == "baseline" else f"the baseline, {name}"


def _ids(ids: list[str]) -> str:
    return f"{len(ids):,} ({listed(ids)})" if ids else "0"


def _charts(result: StudyResult) -> Iterator[Chart]:
    scored = {name: of for name, of in result.methods.items() if of.score}
    measure, is_share = result.measure.capitalize(), result.measure == "accuracy"
    lines = [
        Line(name, of.curve_episodes, of.curve, is_dashed=of.advised is None)
        for name, of in scored.items()
        if len(of.curve) > 1
    ]
    if len(lines) > 1 or (lines and any(of.memory_entries for of in scored.values())):
        x_label = f"{'Episodes' if result.is_game else 'Tasks'} so far (a point is the mean since the last)"
        yield Curves(f"{measure} while learning", lines, x_label, is_share)
    costs = [of.usage.cost_usd for of in scored.values()]
    is_priced = None not in costs and any(costs)
    points = [
        (spent, Point(name, of.score.mean, of.score.low, of.score.high))
        for name, of in scored.items()
        if of.score and (spent := of.usage.cost_usd if is_priced else of.usage.total_tokens) is not None
    ]
    if len(points) > 1:
        yield Scatter(
            f"{measure} by cost, with any 95% interval", points, "Dollars" if is_priced else "Tokens", is_share
        )
    if any(of.levels for of in scored.values()):
        yield _levels_chart(result.label, scored)
    if comparisons := result.comparisons():
        yield _differences_chart(comparisons, is_share)


def _levels_chart(label: str, methods: dict[str, MethodResult]) -> Bars:
    groups: dict[str, list[Bar]] = {}
    for name, of in methods.items():
        counts = {f"Right on {label}": (of.correct or 0, of.scored)}
        counts |= {f"At level {level}": (tally.correct, tally.ended) for level, tally in of.levels.items()}
        for title, (correct, ended) in counts.items():
            groups.setdefault(title, []).append(Bar(name, correct / max(ended, 1), f"{correct:,} of {ended:,}"))
    return Bars(dict(groups), is_share=True)


def _differences_chart(comparisons: list[Comparison], in_points: bool) -> Intervals:
    scale, digits = (100, 1) if in_points else (1, 2)
    points = []
    for one in comparisons:
        low, high = (None if bound is None else scale * bound for bound in (one.low, one.high))
        remark = f"{scale * one.difference:+,.{digits}f} over {one.against}, on {counted(one.units, one.unit)}"
        remark += "" if one.p is None else f", p = {one.p:.2g}"
        points.append(Point(one.method, scale * one.difference, low, high, remark=remark))
    unit = "points of accuracy" if in_points else "mean score"
    return Intervals(f"Gain in {unit}, with any 95% interval", points, are_differences=True)


def findings(result: StudyResult) -> list[str]:
    """Return what the comparisons show, and what else a reader must know."""
    methods, comparisons = result.methods, result.comparisons()
    if result.unscored:
        return [_UNSCORED[result.unscored]]
    if not result.has_scores:
        return [_learning(name, of) for name, of in methods.items()]
    if unfinished := [name for name, of in methods.items() if of.score is None]:
        return [f"There is no verdict, since these methods did not finish: {listed(unfinished)}."]
    if unusable := [name for name, of in methods.items() if of.problem]:
        return [f"There is no verdict, since the model's replies could not be used under {listed(unusable)}."]
    if result.agent and result.agent.problem:
        return [f"There is no verdict. {result.agent.problem}"]
    if result.models:
        lines = describe_across_models(result, lambda one: _measured(one, result))
        alone = [(label, findings(part)) for label, part in of_each_model(result).items() if part.comparisons()]
        lines += [line for label, (first, *rest) in alone for line in (f"On {label}: {first}", *rest)]
        return list(dict.fromkeys(lines + _limits_of_the_intervals(result)))
    if not comparisons:
        said = " ".join(f"{name} had {_score(of, result)}." for name, of in methods.items())
        return [f"{said} Name more methods to compare them." + _failures(result) + _form(result)]
    first = next(iter(methods))
    # More attempts are no way of learning, so only methods with as many attempts as the first compete with it.
    of_memories = [one for one in comparisons if method_of(one.method) != "retry"]
    rivals = [one for one in of_memories if one.against == first]
    lines = [_against_the_baseline(result, rivals) + _failures(result) + _form(result)] if rivals else []
    for one in (one for one in of_memories if one not in rivals):
        is_short = methods[one.against].figures.get("tasks_given_fewer_experiences")
        alike = _ALIKE.get(method_of(one.against), "less advice on some tasks" if is_short else "as much advice")
        lines.append(f"{one.method} against {one.against}, with {alike}: {_measured(one, result)}. {_meaning(one)}")
    if worse := [one.method for one in rivals if one.shown and one.difference < 0]:
        lines.append(f"Shown to do worse than the baseline: {listed(worse)}.")
    if silent := [name for name, of in methods.items() if of.advised == 0]:
        lines.append(f"No task got any advice from {listed(silent)}, so any difference there is chance.")
    for name, of in methods.items():
        if len(of.memory) >= FEWEST_PAIRS and len(set(of.memory)) == 1:
            lines.append(f"Every entry of the memory of {name} is the same: {brief(of.memory[0])}.")
    return lines + _limits_of_the_intervals(result)


def _learning(name: str, of: MethodResult) -> str:
    if of.learning is None or of.learning.ended < of.learning.planned:
        return f"{name} has not come to the end of its tasks."
    return f"While {name} learned, {of.learning.correct:,} of {counted(of.learning.ended, 'task')} were right."


def _limits_of_the_intervals(result: StudyResult) -> list[str]:
    if result.is_unaided and not result.keeps_learning:  # nothing then depends on the order
        return []
    enough = ENOUGH_SEEDS if result.is_game else ENOUGH_ORDERS
    advice = f" Run --seeds {enough} or more." if result.seeds < enough else ""
    details = dict.fromkeys(one.detail for one in result.comparisons() if one.detail)
    return [f"Note that {detail.rstrip('.')}.{advice}" for detail in details]


def _memories(result: StudyResult) -> dict[str, list[str]]:
    """Return what each method held at the end, under a title."""
    found = {}
    for name, of in result.methods.items():
        seed = ", under the first seed" if result.seeds > 1 else ""
        part = f", of which the last {len(of.memory)}" if of.memory_entries > len(of.memory) else ""
        if of.memory:
            found[f"{name}{seed}: {counted(of.memory_entries, 'entry', 'entries')}{part}"] = of.memory
    return found


def _against_the_baseline(result: StudyResult, rivals: list[Comparison]) -> str:
    methods, first = result.methods, rivals[0].against
    better = [one for one in rivals if one.shown and one.difference > 0]
    better.sort(key=lambda one: (-one.difference, methods[one.method].usage.total_tokens or 0))
    if not better:
        best = max(rivals, key=lambda one: one.difference)
        verdict = "No method is shown to beat"
        if result.is_game and result.seeds < FEWEST_PAIRS:
            verdict = "There are too few seeds to show that any method beats"
        return (
            f"{verdict} {_baseline(first)}, which had {_score(methods[first], result)}. The"
            f" best of the others, {best.method}, differed by {_measured(best, result)}."
        ) + _detectable(methods[best.method], result)
    best, ours, theirs = better[0], methods[better[0].method], methods[first]
    tokens = ours.usage.total_tokens, theirs.usage.total_tokens
    price = f", for {tokens[0] / tokens[1]:.1f} times the tokens" if tokens[0] and tokens[1] else ""
    if price and result.learn:
        price += ", with those of the learning"
    shared = ""
    if ours.scored != theirs.scored:
        shared, price = f" on the {counted(best.units, 'task')} that both had", ""
    if price and ours.usage.cost_usd:
        price += f" ({dollars(ours.usage.cost_usd)} in all)"
    line = (
        f"{best.method} is shown to beat {_baseline(first)}. It had {_score(ours, result)}, against"
        f" {_mean(theirs, result)}: {_measured(best, result)}{shared}{price}."
    )
    if ours.first_gains and theirs.near_misses < _many_wrong(theirs):
        line += (
            f" On some tasks that it gained, the baseline had answered {_quoted(ours.first_gains)}. If such answers"
            " are wrong only in their form, the method has learned the form."
        )
    if others := [f"{one.method} ({_mean(methods[one.method], result)})" for one in better[1:]]:
        line += f" Also shown to beat the baseline: {listed(others)}."
        line += "" if result.recommendation else " The study does not test these against each other."
    return line


def _detectable(of: MethodResult, result: StudyResult) -> str:
    if of.gain is None or result.seeds > 1 or result.measure != "accuracy" or result.stops_early:
        return ""
    if (smallest := of.gain.detectable_difference) is None:
        return " So few tasks could not have shown any difference."
    return f" The study had an 80% chance to show a true difference of about {100 * smallest:.0f} points or more."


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
            " labels, so a method can gain by learning only to answer with one."
        )
        said += " --choices tells the agent the labels." if result.agent else " --small-model allows no other answer."
    if baseline.near_misses >= _many_wrong(baseline):
        said += (
            f" Of the {baseline.wrong_answers:,} wrong answers of {name}, {baseline.near_misses:,} contain the right"
            f" one or nearly match it, such as {_quoted(baseline.first_near_misses)}. A method can gain there by"
            " learning only the form of the answers. If those should count, describe the form in --instructions, or"
            " give --scorer contains, --scorer math or your own."
        )
    return said


def _lost_by_form(result: StudyResult) -> list[str]:
    """Return a sentence on each method whose answers are more often wrong in their form than the baseline's."""
    baseline = next(iter(result.methods.values()))
    return [
        f"{name} may score too low: of its {of.wrong_answers:,} wrong answers, {of.near_misses:,} contain the right one"
        f" or nearly match it, such as {_quoted(of.first_near_misses)}. If those should count, give --scorer contains,"
        " --scorer math or your own, with --reuse."
        for name, of in result.methods.items()
        if of.near_misses - baseline.near_misses >= _many_wrong(of)
    ]


def _few_near_misses(result: StudyResult) -> list[str]:
    """Return a sentence on near misses that are too few for a warning, since they still lower the scores."""
    missed = {name: of for name, of in result.methods.items() if of.near_misses}
    baseline = next(iter(result.methods.values()))
    if not missed or baseline.near_misses >= _many_wrong(baseline):
        return []
    counts = listed([f"{of.near_misses:,} of {name}" for name, of in missed.items()])
    example = _quoted(next(iter(missed.values())).first_near_misses[:1])
    return [f"Some answers that count as wrong may be wrong only in their form: {counts}, such as {example}."]


def _changed_agent(result: StudyResult, evidence: Evidence) -> list[str]:
    files = [key.removeprefix(FILE) for key in evidence.changed_code() if key.startswith(FILE)]
    if not (result.agent and files):
        return []
    return [
        f"The methods may not have had the same agent, since these files changed before a resume: {listed(files)}. If"
        " that changed the agent's answers, the figures below credit it to the methods; start a new run with --reuse."
    ]


def _many_wrong(of: MethodResult) -> float:
    """Return the number of a method's wrong answers that counts as many."""
    return max(2, MANY_OF_THE_WRONG * of.wrong_answers)


def _quoted(answers: list[WrongAnswer]) -> str:
    return "; ".join(f"{brief(one.answer)} for {brief(one.expected)}" for one in answers)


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
