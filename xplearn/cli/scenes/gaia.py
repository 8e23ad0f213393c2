from collections import defaultdict
from collections.abc import Sequence

from xplearn.arms.gaia.figures import Trial
from xplearn.arms.gaia.trials import Began, Ended, Stepped
from xplearn.cli.terminal import quoted
from xplearn.events import Event
from xplearn.gaia.experience import Experience
from xplearn.gaia.library import Hit

MOST_OF_A_RESULT = 600


def describe(event: Began | Stepped | Ended) -> list[str]:
    if isinstance(event, Began):
        lines = ["", f"{event.unit}: task {event.task.id}, {event.condition}", *quoted(event.task.question)]
        for hit, experience in event.given:
            lines.append(f"  Retrieved {experience.id}, from task {experience.task} ({describe_hit(hit)})")
            lines += quoted(experience.general_strategy or experience.approach)
        return lines + ["  Retrieved nothing"] * (not event.given and event.condition in ("experience", "unrelated"))
    if isinstance(event, Ended):
        return [f"  {outcome(event.trial)}", *(describe_experience(event.experience, "  ") if event.experience else [])]
    step = event.step
    lines = [f"  {event.unit} call {step.call}", *quoted(step.thinking), *quoted(step.text)]
    for use in step.uses:
        result = use.text[:MOST_OF_A_RESULT] + " [...]" * (len(use.text) > MOST_OF_A_RESULT)
        lines += [f"  Calls {use.call.name}", *quoted(use.call.arguments), "  Result", *quoted(result)]
    return lines + [f"  Unusable: {step.problem}"] * bool(step.problem)


def outcome(trial: Trial) -> str:
    if not trial.ran:
        return f"Not scored: {trial.problem}"
    said = f"No answer, {trial.ending.replace('_', ' ')}" if trial.answer is None else f"Answer: {trial.answer[:200]}"
    mark = {True: "correct", False: "wrong", None: "not scored"}[trial.correct]
    learned = "; learned" if trial.learned else f"; not learned: {trial.not_learned}" if trial.not_learned else ""
    return f"{said} ({mark}{learned})"


def describe_hit(hit: Hit) -> str:
    scores = {"by meaning": hit.semantic, "by words": hit.keyword}
    return ", ".join(f"{score:.2f} {way}" for way, score in scores.items() if score is not None) or "unrelated"


def describe_experience(experience: Experience, indent: str = "") -> list[str]:
    source = f"learned in {experience.run}" if experience.run else "preloaded"
    parts = {
        "Question": experience.question,
        "Approach": experience.approach,
        "Key insights": "\n".join(f"- {insight}" for insight in experience.key_insights),
        "General strategy": experience.general_strategy,
    }
    lines = [f"{indent}Experience {experience.id}, from task {experience.task} ({experience.data}), {source}"]
    lines += [line for label, text in parts.items() if text for line in (f"  {label}", *quoted(text))]
    return [*lines, f"  Tools: {', '.join(experience.tools) or 'none'}; steps: {experience.steps}"]


def walk_through(events: Sequence[Event]) -> list[str]:
    """The first task that retrieved anything, and the task that taught it. They are not picked for their outcome."""
    by_unit = defaultdict(list)
    for event in events:
        if isinstance(event, Began | Stepped | Ended):
            by_unit[event.unit].append(event)
    trials = [event.trial for event in events if isinstance(event, Ended)]
    helped = next((trial for trial in trials if trial.experiences and trial.condition == "experience"), None)
    taught = [trial for trial in trials if trial.learned and (not helped or trial.learned == helped.experiences[0].id)]
    chapters = {
        "Solving a task, and summarising what worked": taught[:1],
        "Retrieving it for another task": [helped] if helped else [],
        "The same task without it": [
            t for t in trials if helped and (t.task, t.condition) == (helped.task, "baseline")
        ][:1],
    }
    if not any(chapters.values()):
        chapters = {"Solving a task": trials[:1]}
    lines = []
    for title, (trial,) in ((title, shown) for title, shown in chapters.items() if shown):
        lines += ["", f"== {title}", *(line for event in by_unit[trial.unit] for line in describe(event))]
    return lines
