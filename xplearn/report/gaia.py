"""These functions describe a GAIA arm in sentences and tables."""

from collections.abc import Callable, Sequence
from functools import partial

from xplearn.agents.solver.agent import TrialCause
from xplearn.core.text import listed
from xplearn.report.blocks import Block, count, dollars, share, tenths
from xplearn.report.circumstances import uncounted
from xplearn.study.gaia.arm import GaiaArm
from xplearn.study.gaia.failures import count_causes
from xplearn.study.gaia.figures import OWN_QUESTION, GaiaResult, Gain, Outcomes, Trial

_AGAINST = {"baseline": "without", "unrelated": "with unrelated experience"}
_FLAGS = {
    "retrieval.mode": "--retrieval",
    "retrieval.embedding_model": "--embedding-model",
    "retrieval.top_k": "--top-k",
    "retrieval.threshold": "--threshold",
}


def chapters(trials: Sequence[Trial]) -> dict[str, str]:
    """Return the units for a demo to show, by title.

    They are the first trial that retrieved anything, whatever came of it, the source of that, and its baseline.
    """
    advised = [trial for trial in trials if trial.experiences and trial.condition == "experience"][:1]
    source = [trial for trial in trials if trial.learned and all(trial.learned == t.experiences[0].id for t in advised)]
    unaided = [t for t in trials for a in advised if (t.task, t.condition) == (a.task, "baseline")]
    found = {
        "Solving a task, and summarising what worked": source,
        "Retrieving that for another task" if source else "Solving a task with retrieved experience": advised,
        "The same task without it": unaided,
    }
    shown = {title: of[0].unit for title, of in found.items() if of}
    return shown or ({"Solving a task": trials[0].unit} if trials else {})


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
    if arm.retrieves and not (inputs.store or arm.learns):  # only a dry run gets this far
        lines.append("The store is empty or missing, so a real run would be refused.")
    lines += _tools([tool.name for tool in inputs.kit.tools], inputs.kit.sandbox, inputs.kit.withheld)
    return lines + _settings_without_effect(arm)


def _settings_without_effect(arm: GaiaArm) -> list[str]:
    """Return a note for each setting that was changed in vain. Users often give several commands the same flags."""
    idle: dict[str, str] = {}
    if not arm.retrieves:
        idle |= dict.fromkeys((f"retrieval.{key}" for key in type(arm.retrieval).model_fields), "nothing is retrieved")
    elif arm.retrieval.mode == "keyword":
        idle["retrieval.embedding_model"] = "retrieval is by keyword"
    if not arm.tools.python:
        idle["tools.memory_mb"] = "the Python tool is off"
    if not arm.given.kit.transcriber:
        idle["tools.transcriber"] = "no task has audio"
    lines = []
    for key, reason in idle.items():
        table_name, name = key.split(".")
        table = getattr(arm, table_name)
        if getattr(table, name) != type(table).model_fields[name].default:
            flag = f" ({_FLAGS[key]})" if key in _FLAGS else ""
            lines.append(f"{key}{flag} has no effect, since {reason}")
    return lines


def blocks(result: GaiaResult) -> list[Block]:
    conditions, store = result.conditions, result.store
    rows: dict[str, Callable[[Outcomes], str]] = {
        "Trials that ended": lambda of: f"{_ended(of, result):,} of {of.trials:,}",
        "Correct": lambda of: f"{of.correct:,} of {of.scored:,}{_so_far(of)}" if of.scored else "none scored",
        "Accuracy": lambda of: share(of.accuracy),
    }
    for level in sorted({level for of in conditions.values() for level, score in of.levels.items() if score.scored}):
        rows[f"  level {level}"] = partial(_level, level)
    if result.protocol == 1:
        rows["Failed calls, left out in pairs"] = lambda of: count(of.provider_failures)
    else:
        rows["Failed calls, counted as wrong"] = lambda of: count(_ended(of, result) - of.ran)
    for cause in sorted({cause for of in conditions.values() for cause in of.causes} - {"unusable_replies"}):
        rows[f"  {cause}"] = partial(_with_cause, cause)
    rows["No answer within the limits"] = lambda of: count(of.unanswered)
    if any("unusable_replies" in of.causes for of in conditions.values()):
        rows["  unusable_replies"] = partial(_with_cause, "unusable_replies")
    rows |= {
        "Tasks given any experience": lambda of: f"{of.tasks_with_experience:,} of {of.tasks:,}{_so_far(of)}",
        "Mean steps": lambda of: tenths(of.mean_steps),
        "Tokens": lambda of: count(of.tokens) + uncounted(of.tokens, of.calls_without_usage),
        "Cost": lambda of: dollars(of.cost_usd) + uncounted(of.cost_usd, of.calls_without_cost),
    }
    table = [["", *conditions], *([label, *map(show, conditions.values())] for label, show in rows.items())]
    found: list[Block] = [f"Data: {result.label}", table, *findings(result)]
    for against, comparison in result.gains.items():
        found.append(f"Against {against}, helped: {_ids(comparison.helped)}; hurt: {_ids(comparison.hurt)}")
    if store.at_start or store.not_preloaded:
        found.append(_store(store.at_start, store.preloaded, store.not_preloaded))
    if result.learning or store.learned or store.not_learned:
        found.append(f"Experiences learned: {store.learned:,}; correct, but not learned: {store.not_learned:,}")
    return [*found, *_tools(result.tools, result.sandbox, result.withheld_tools)]


def findings(result: GaiaResult) -> list[str]:
    """Return what was found, in a few sentences."""
    if result.split == "test" and [trial.task for trial in result.trials] == [OWN_QUESTION]:
        return ["The answer is not scored, since the right one is not known."]
    if result.split == "test":
        return ["The test split is never scored. `xplearn export RUN --leaderboard` writes the file to submit."]
    lines = [f"{_measured(gain, against)} {_meaning(gain, result.protocol)}" for against, gain in result.gains.items()]
    if lines and (of := result.experience):
        same = "" if of.tasks_with_experience else ", so the conditions were the same, and any difference is chance"
        lines.append(f"Of {of.tasks:,} tasks, {of.tasks_with_experience:,} received any experience{same}.")
    lines = lines or [_score(name, of) for name, of in result.conditions.items()]
    return lines + _caveats(result)


def _score(name: str, of: Outcomes) -> str:
    if of.unfinished:
        return f"{name.capitalize()}: no score, since {of.unfinished:,} of {of.trials:,} trials did not end."
    return f"{name.capitalize()}: {of.correct:,} of {of.scored:,} correct."


def _measured(found: Gain, against: str) -> str:
    return (
        f"On {found.tasks:,} tasks, accuracy was {share(found.accuracy)} with experience and"
        f" {share(found.accuracy_against)} {_AGAINST[against]}: {100 * found.difference:+.1f} points"
        f" (95% interval {100 * found.low:+.1f} to {100 * found.high:+.1f}; exact p = {found.p:.3g})."
    )


def _meaning(found: Gain, protocol: int) -> str:
    if found.shows_a_difference and found.low <= 0 <= found.high:
        return "These tasks differ at the 5% level, but are too few for the interval of the mean to exclude 0."
    if found.shows_a_difference:
        return f"That shows a {'gain' if found.difference > 0 else 'loss'}, at the 5% level."
    if protocol == 1:  # its estimate of the tasks needed could be several times too low
        return "These data cannot show a difference."
    if found.detectable_difference is None:
        return "These data cannot show a difference, and so few tasks could not have shown any."
    return (
        "These data cannot show a difference. The smallest difference that this run could have shown reliably, with a"
        f" chance of 80% or more, is about {100 * found.detectable_difference:.0f} points."
    )


def _caveats(result: GaiaResult) -> list[str]:
    lines = []
    if failures := [trial for trial in result.trials if trial.cause]:
        lines.append(f"Trials that failed, and count as wrong: {count_causes(failures)}.")
    if left_out := sum(trial.ending == "provider_failure" for trial in result.trials):
        lines.append(
            f"Release 0.1.0 left trials with a failed call ({left_out:,} here) out of these figures, along with their"
            " partners. That can inflate an accuracy or a gain; today such trials count as wrong."
        )
    if result.protocol == 1 and any(trial.ending == "unfinished" for trial in result.trials):
        lines.append("The run did not finish, and these figures cover only the trials that ended.")
    given = {(t.task, t.repeat): len(t.experiences) for t in result.trials if t.condition == "experience"}
    unrelated = [t for t in result.trials if t.condition == "unrelated" and t.ended]
    if short := sorted({t.task for t in unrelated if len(t.experiences) < given.get((t.task, t.repeat), 0)}):
        effect = (
            "Release 0.1.0 left them out of that comparison."
            if result.protocol == 1
            else "They are compared all the same, so a longer prompt may explain a difference on them."
        )
        lines.append(f"Tasks given fewer unrelated experiences than related ones: {_ids(short)}. {effect}")
    if len({trial.filter for trial in result.trials if trial.filter}) > 1:
        lines.append("The author's filter was changed during the run.")
    return lines


def _ended(outcomes: Outcomes, result: GaiaResult) -> int:
    return outcomes.ran + outcomes.provider_failures if result.protocol == 1 else outcomes.trials - outcomes.unfinished


def _so_far(outcomes: Outcomes) -> str:
    return " so far" if outcomes.unfinished else ""


def _with_cause(cause: TrialCause, outcomes: Outcomes) -> str:
    return count(outcomes.causes.get(cause, 0))


def _level(level: str, outcomes: Outcomes) -> str:
    score = outcomes.levels.get(level)
    return f"{score.correct:,} of {score.scored:,}" if score and not outcomes.unfinished else "-"


def _ids(ids: list[str]) -> str:
    return f"{len(ids)} ({listed(ids)})" if ids else "0"


def _store(size: int, preloaded: int, left_out: list[str]) -> str:
    more = f", of which preloaded: {preloaded:,}; left out of preloading, since they are evaluated: {_ids(left_out)}"
    return f"Experiences at the start: {size:,}{more if preloaded or left_out else ''}"


def _tools(names: list[str], sandbox: str | None, withheld: list[str]) -> list[str]:
    offered = f"Tools: {', '.join(names)}" + (f"; Python runs in {sandbox}" if sandbox else "")
    return [offered, *(f"Withheld, {reason}" for reason in withheld)]
