"""A GAIA arm in words."""

from collections.abc import Callable

from xplearn.arms.gaia.arm import GaiaArm
from xplearn.arms.gaia.figures import Comparison, GaiaResult, Outcomes
from xplearn.report.blocks import Block, count, dollars, share, tenths

_AGAINST = {"baseline": "without", "unrelated": "with unrelated experience"}
MOST_IDS = 12


def plan_notes(arm: GaiaArm, every_task: bool) -> list[str]:
    inputs = arm.given
    lines = [f"Data: {inputs.label}; the {inputs.split} split"]
    times = f", {arm.repeats} times" if arm.repeats > 1 else ""
    for tasks, what in (
        (inputs.learn, "to learn from"),
        (inputs.evaluate, f"to run as {', '.join(arm.conditions)}{times}"),
    ):
        if tasks:
            lines.append(f"Tasks {what}: {len(tasks)}")
            lines += [f"  {task.id}" for task in tasks if every_task]
    lines += [f"Missing attachment: {name}" for name in inputs.missing]
    if arm.retrieves:
        lines.append(_store(len(inputs.store), sum(e.run is None for e in inputs.store), inputs.not_preloaded))
    return lines + _tools([tool.name for tool in inputs.kit.tools], inputs.kit.sandbox, inputs.kit.withheld)


def blocks(result: GaiaResult) -> list[Block]:
    conditions, store = result.conditions, result.store
    rows: dict[str, Callable[[Outcomes], str]] = {
        "Trials that ran": lambda of: f"{of.ran:,} of {of.trials:,}",
        "Correct": lambda of: f"{of.correct:,} of {of.scored:,}" if of.scored else "none scored",
        "Accuracy": lambda of: share(of.accuracy),
    }
    for level in sorted({level for of in conditions.values() for level, score in of.levels.items() if score.scored}):
        rows[f"  level {level}"] = lambda of, level=level: _level(of, level)  # type: ignore[misc]
    rows |= {
        "No answer within the limits": lambda of: count(of.unanswered),
        "Provider failures, left out in pairs": lambda of: count(of.provider_failures),
        "Tasks given any experience": lambda of: f"{of.tasks_with_experience:,} of {of.tasks:,}",
        "Mean steps": lambda of: tenths(of.mean_steps),
        "Tokens": lambda of: count(of.tokens),
        "Cost": lambda of: dollars(of.cost_usd),
    }
    table = [["", *conditions], *([label, *map(show, conditions.values())] for label, show in rows.items())]
    found: list[Block] = [f"Data: {result.label}", table, *findings(result)]
    for against, comparison in result.comparisons.items():
        found.append(f"Against {against}, helped: {_ids(comparison.helped)}; hurt: {_ids(comparison.hurt)}")
    if store.at_start or store.not_preloaded:
        found.append(_store(store.at_start, store.preloaded, store.not_preloaded))
    if result.learning or store.learned or store.not_learned:
        found.append(f"Experiences learned: {store.learned:,}; correct, but not learned: {store.not_learned:,}")
    return [*found, *_tools(result.tools, result.sandbox, result.withheld_tools)]


def findings(result: GaiaResult) -> list[str]:
    """What was found, in a sentence or two."""
    if result.split == "test":
        return ["The test split is never scored. `xplearn export RUN --leaderboard` writes the file to submit."]
    lines = [line for against, found in result.comparisons.items() for line in _comparison(found, _AGAINST[against])]
    if lines and (of := result.experience):
        same = ", so the conditions were the same, and any difference is chance" * (not of.tasks_with_experience)
        lines.append(f"Of {of.tasks:,} tasks, {of.tasks_with_experience:,} received any experience{same}.")
    given = {(t.task, t.repeat): len(t.experiences) for t in result.trials if t.condition == "experience"}
    unrelated = [t for t in result.trials if t.condition == "unrelated" and t.ran]
    if short := {t.task for t in unrelated if len(t.experiences) < given.get((t.task, t.repeat), 0)}:
        lines.append(
            f"Left out of the comparison with unrelated experience, for want of enough of it: {_ids(sorted(short))}."
        )
    if len({trial.filter for trial in result.trials if trial.filter}) > 1:
        lines.append("The author's filter was changed during the run.")
    return lines or [
        f"{name.capitalize()}: {of.correct:,} of {of.scored:,} correct." for name, of in result.conditions.items()
    ]


def _comparison(found: Comparison, against: str) -> list[str]:
    measured = (
        f"On {found.tasks:,} tasks, accuracy was {share(found.accuracy)} with experience and"
        f" {share(found.accuracy_against)} {against}: {100 * found.difference:+.1f} points"
        f" (95% interval {100 * found.low:+.1f} to {100 * found.high:+.1f}; exact p = {found.p:.3g})."
    )
    if found.shows_a_difference:
        return [measured, f"That shows a {'gain' if found.difference > 0 else 'loss'}, at the 5% level."]
    needs = ", and ".join(f"about {need.tasks:,} tasks for {100 * need.difference:.1f} points" for need in found.needed)
    return [measured, f"These data cannot show a difference. An 80% chance to show one would take {needs}."]


def _level(outcomes: Outcomes, level: str) -> str:
    score = outcomes.levels.get(level)
    return f"{score.correct:,} of {score.scored:,}" if score else "-"


def _ids(ids: list[str]) -> str:
    return f"{len(ids)} ({', '.join(ids[:MOST_IDS])}{', ...' * (len(ids) > MOST_IDS)})" if ids else "0"


def _store(size: int, preloaded: int, left_out: list[str]) -> str:
    line = f"Experiences at the start: {size:,}"
    if preloaded or left_out:
        line += (
            f", of which preloaded: {preloaded:,}; left out of preloading, since they are evaluated: {_ids(left_out)}"
        )
    return line


def _tools(names: list[str], sandbox: str | None, withheld: list[str]) -> list[str]:
    offered = f"Tools: {', '.join(names)}" + (f"; Python runs in {sandbox}" if sandbox else "")
    return [offered, *(f"Withheld, {reason}" for reason in withheld)]
