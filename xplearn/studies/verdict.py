"""A recommendation is put into sentences: what to use, how sure that is, and what else may be the best."""

from collections.abc import Callable, Iterator

from xplearn.campaign.blocks import Table, cost, dollars, tokens
from xplearn.core.text import counted, listed
from xplearn.stats.choosing import AS_GOOD, Recommendation
from xplearn.studies.figures import StudyResult, method_of

MOST_CONTENDERS = 12


def describe_recommendation(result: StudyResult) -> list[str]:
    found = result.recommendation
    if result.problem:
        return [f"There is no recommendation. {result.problem} Check the agent and the scorer, or take easier tasks."]
    if found is None:
        return []
    is_accuracy = result.measure == "accuracy"

    def gap(size: float) -> str:
        return f"{100 * size:.1f} points" if is_accuracy else f"{size:.3f}"

    sentences = [_pick(result, found), _why(result, found), _how_sure(result, found, gap)]
    sentences += _against_the_table(result, found)
    if any(of.first_attempts for of in result.methods.values()):
        sentences.append("Only first attempts count here, since a task in use gives no feedback to try again with.")
    if any(of.skipped for of in result.methods.values()):
        sentences.append("The study stopped scoring a method once it was beaten, or the choice was firm.")
    lines = [" ".join(sentences)]
    if len(found.contenders) > 1:
        each = [f"{name} ({_score(result, name)}, {_cost(found, name)})" for name in found.contenders]
        start = "Any of these may be the best"
        if _is_a_stream(result):
            start = "The last third of the tasks does not rule out that any of these ends as the best"
        lines.append(f"{start}: {listed(each, MOST_CONTENDERS)}. The costs leave out the learning.")
    return lines


def trade_of(result: StudyResult) -> Table:
    """Return what each method that competed scored, and what it costs. The highest score comes first."""
    found = result.recommendation
    if found is None:
        return []
    is_priced = found.cost_unit == "dollars"
    unit = found.cost_unit.capitalize()
    in_use, in_all = ("1,000 tasks in use", "The study") if is_priced else (f"{unit} a task in use", "Tokens in all")
    rows = [["Method", result.measure.capitalize(), in_use, in_all, "May be the best"]]
    for name in sorted(found.scores, key=lambda name: -found.scores[name]):
        usage, amount = result.methods[name].usage, found.cost_in_use[name]
        costs = [dollars(1000 * amount), cost(usage)] if is_priced else [f"{amount:,.0f}", tokens(usage)]
        is_contender = "yes" if name in found.contenders else "no"
        rows.append([name, _score(result, name), *(costs if usage.calls else ["no model", "0"]), is_contender])
    return rows


def memory_to_use(result: StudyResult) -> str:
    found = result.recommendation
    return found.method if found and result.methods[found.method].memory_entries else ""


def _pick(result: StudyResult, found: Recommendation) -> str:
    name, methods = found.method, result.methods
    needs_no_model = not methods[name].usage.calls and any(of.usage.calls for of in methods.values())
    beats_a_memory = method_of(name) == "none" and any(of.memory_entries for of in methods.values())
    if not found.firm:
        remark = ", which needs no model" if needs_no_model else ", which has no memory" if beats_a_memory else ""
        return f"Best guess: {name}{remark}."
    if needs_no_model:
        return f"Use {name}: you need no model here."
    return f"Use {name}: no memory helps here." if beats_a_memory else f"Use {name}."


def _why(result: StudyResult, found: Recommendation) -> str:
    name, leader = found.method, found.contenders[0]
    had = f"It scored {_score(result, name)}, and in use it costs {_cost(found, name)}"
    if found.scores[leader] <= found.scores[name]:
        return f"{had}."
    near = f"{100 * AS_GOOD:.0f} points" if result.measure == "accuracy" else f"{AS_GOOD}"
    if _is_a_stream(result):
        return f"{had}. That is the cheapest to be within {near} of the best, both on all tasks and on the last third."
    return f"{had}. That is the cheapest within {near} of the leader, {leader}."


def _how_sure(result: StudyResult, found: Recommendation, gap: Callable[[float], str]) -> str:
    has_memories = any(of.memory_entries for of in result.methods.values())
    scope = " for the memories that this run built" if has_memories and result.seeds == 1 else ""
    if len(found.scores) == 1 and not result.stops_early:
        return "On their first attempts, the other methods are this one again."
    if found.firm and not found.behind_at_most:
        return f"That is firm{scope}: no other method is better."
    if found.firm:
        return f"That is firm{scope}: no other method is more than {gap(found.behind_at_most)} better."
    is_a_stream = _is_a_stream(result)
    at_the_end = "on the last third of the tasks, which shows where the learning ends, " if is_a_stream else ""
    doubt = f"That is not firm: {at_the_end}another method may be up to {gap(found.behind_at_most)} better."
    if found.more_tasks:
        return f"{doubt} About {counted(found.more_tasks, 'more task')} would settle it."
    if is_a_stream and result.seeds == 1:
        return f"{doubt} Another method led towards the end, so run more tasks, or freeze the memories with --learn."
    return f"{doubt} More tasks alone may not settle it, since the result depends on their order."


def _against_the_table(result: StudyResult, found: Recommendation) -> Iterator[str]:
    """Yield a sentence on each thing in the study's other figures that speaks against the pick."""
    name, pick = found.method, result.methods[found.method]
    if not (pick.comparison and pick.score):
        return
    baseline = result.methods[pick.comparison.against]
    if found.firm and not pick.comparison.shown:
        yield f"Firm does not mean that it is shown to beat {pick.comparison.against}, which takes more evidence."
    gain, mended = pick.comparison.difference * pick.scored, baseline.near_misses - pick.near_misses
    if mended > 1 and mended >= gain / 2 > 0:
        yield f"But much of the gain of {name} may be only in the form of its answers, as is said below."


def _is_a_stream(result: StudyResult) -> bool:
    return result.learn is None or result.keeps_learning


def _score(result: StudyResult, name: str) -> str:
    assert result.recommendation is not None
    score = result.recommendation.scores[name]
    return f"{score:.1%}" if result.measure == "accuracy" else f"{score:.2f}"


def _cost(found: Recommendation, name: str) -> str:
    amount = found.cost_in_use[name]
    if found.cost_unit == "dollars":
        return f"{dollars(1000 * amount)} for 1,000 tasks"
    return f"{amount:,.0f} tokens a task" if found.cost_unit == "tokens" else f"{amount:,.1f} calls a task"
