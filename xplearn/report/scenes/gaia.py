from collections.abc import Sequence

from xplearn.methods.summaries.experience import Experience
from xplearn.methods.summaries.library import Hit
from xplearn.report.scenes.scene import Part, Scene, filled
from xplearn.study.gaia.figures import Trial
from xplearn.study.gaia.trials import StepTaken, TrialBegan, TrialEnded


def began(event: TrialBegan) -> Scene:
    parts = [Part("Question", event.task.question)]
    for hit, experience in event.given:
        label = f"Retrieved {experience.id}, from task {experience.task} ({describe_hit(hit)})"
        parts.append(Part(label, experience.general_strategy or experience.approach))
    if not event.given and event.condition in ("experience", "unrelated"):
        parts.append(Part("Retrieved nothing"))
    return Scene(event.unit, "", f"task {event.task.id}", parts)


def stepped(event: StepTaken) -> Scene:
    step = event.step
    parts = filled(Part("Thinking", step.thinking), Part("Reasoning", step.text), Part("Unusable", step.problem))
    for use in step.uses:
        parts += [Part(f"Calls {use.call.name}", use.call.arguments), Part("Result", use.text)]
    tools = ", ".join(dict.fromkeys(use.call.name[:40] for use in step.uses))
    return Scene(event.unit, "", f"call {step.call}: {tools or ('unusable' if step.problem else 'answers')}", parts)


def ended(event: TrialEnded) -> Scene:
    return Scene(event.unit, "", outcome(event.trial), parts_of(event.experience) if event.experience else [])


def outcome(trial: Trial) -> str:
    if not trial.ended:
        return f"not scored: {trial.problem or 'unfinished'}"
    answer = f"no answer, {trial.ending.replace('_', ' ')}" if trial.answer is None else f"answer: {trial.answer[:200]}"
    if trial.cause:
        answer = f"no answer, {trial.cause}: {trial.problem}"
    mark = {True: "correct", False: "wrong", None: "not scored"}[trial.correct]
    learned = "; learned" if trial.learned else f"; not learned: {trial.not_learned}" if trial.not_learned else ""
    return f"{answer} ({mark}{learned})"


def describe_hit(hit: Hit) -> str:
    scores = {"by meaning": hit.semantic, "by words": hit.keyword}
    return ", ".join(f"{score:.2f} {way}" for way, score in scores.items() if score is not None) or "unrelated"


def parts_of(experience: Experience) -> list[Part]:
    source = f"learned in {experience.run}" if experience.run else "preloaded"
    return [
        Part(f"Experience {experience.id}, from task {experience.task} ({experience.data}), {source}"),
        *filled(
            Part("Question", experience.question),
            Part("Approach", experience.approach),
            Part("Key insights", "\n".join(f"- {insight}" for insight in experience.key_insights)),
            Part("General strategy", experience.general_strategy),
        ),
        Part(f"Tools: {', '.join(experience.tools) or 'none'}; steps: {experience.steps}"),
    ]


def chapters(trials: Sequence[Trial]) -> dict[str, str]:
    """Return the units for a demo to show, by title.

    They are the first trial that retrieved anything, whatever came of it, the source of that, and its baseline.
    """
    advised = [trial for trial in trials if trial.experiences and trial.condition == "experience"][:1]
    source = [trial for trial in trials if trial.learned and all(trial.learned == t.experiences[0].id for t in advised)]
    found = {
        "Solving a task, and summarising what worked": source,
        "Retrieving that for another task": advised,
        "The same task without it": [
            t for t in trials for a in advised if (t.task, t.condition) == (a.task, "baseline")
        ],
    }
    shown = {title: of[0].unit for title, of in found.items() if of}
    return shown or ({"Solving a task": trials[0].unit} if trials else {})
