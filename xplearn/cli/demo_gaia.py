"""`xplearn demo gaia` shows the store, the summariser and the agent, and answers the user's own questions."""

import sys
from collections.abc import Collection, Iterator
from pathlib import Path

from xplearn.campaign.output import RunOutput
from xplearn.cli.execute import RunOptions, start
from xplearn.cli.kb import learned_in, read_stores
from xplearn.cli.screen import describe, describe_notes
from xplearn.cli.terminal import note, quoted, say
from xplearn.core.text import counted
from xplearn.methods.summaries.experience import Experience
from xplearn.report.figures import arms_of
from xplearn.report.gaia import chapters
from xplearn.report.scenes import scenes_of
from xplearn.study.gaia.arm import GaiaArm
from xplearn.study.gaia.figures import GaiaResult, Trial
from xplearn.study.gaia.own_question import QuestionSettings, check_model, plan_question

WORDS_TO_LEAVE = ("", "quit", "exit", "q")


def trials_of(output: RunOutput) -> list[Trial]:
    return [trial for result in arms_of(output.evidence, GaiaResult).values() for trial in result.trials]


def describe_parts(output: RunOutput, parts: Collection[str]) -> Iterator[str]:
    """Yield the lines of the parts that are named, or of the summariser's and the agent's if none is."""
    trials = {trial.unit: trial for trial in trials_of(output)}
    episodes = {episode.unit: episode for episode in output.episodes()}
    if "kb" in parts:
        yield from _describe_store(output, {unit: str(episode.task) for unit, episode in episodes.items()})
    titles = {unit: title for title, unit in chapters(list(trials.values())).items()}
    summarised = [unit for unit in titles if trials[unit].learned]
    evaluated = [unit for unit in titles if trials[unit].condition != "learning"] or list(titles)
    if "summarize" in parts and not summarised:
        yield from ["", "This run has no solved task with its summary to show."]
    shown_by = {"summarize": summarised, "agent": evaluated}
    wanted = [unit for part in parts for unit in shown_by.get(part, [])] if parts else list(titles)
    for unit, title in titles.items():
        if unit in wanted and unit in episodes:
            yield from ["", f"== {title}", *(line for scene in scenes_of(episodes[unit]) for line in describe(scene))]


def _describe_store(output: RunOutput, questions: dict[str, str]) -> Iterator[str]:
    stored = _store_of(output)
    yield from ["", f"== Experiences in the store: {len(stored):,}"]
    for experience in stored.values():
        yield from ["", *describe_notes(experience.notes())]
    searches = [t for t in trials_of(output) if t.condition == "experience" and t.repeat == 1 and t.unit in questions]
    if searches:
        yield from ["", "== What each task retrieved, and how similar the questions were"]
    for trial in searches:
        yield from ["", f"task {trial.task}", *quoted(questions[trial.unit])]
        found = [f"  Retrieved {hit.id}, from task {stored[hit.id].task} ({hit})" for hit in trial.experiences]
        yield from found or ["  Retrieved nothing"]


def _store_of(output: RunOutput) -> dict[str, Experience]:
    """Return the experiences that a run began with and those that it learned, by id."""
    arms = [arm for arm in output.record.definition.arms.values() if isinstance(arm, GaiaArm)]
    at_start = [experience for arm in arms for experience in arm.given.store]
    return {experience.id: experience for experience in learned_in(output.record.folder) + at_start}


def store_for_questions(output: RunOutput, file: Path | None, root: Path) -> list[Experience]:
    stored = read_stores(root, None, file) if file else list(_store_of(output).values())
    note(f"The agent can draw on {counted(len(stored), 'experience')} from {file or output.record.folder.id}.")
    return stored


def answer_questions(asking: QuestionSettings, stored: list[Experience]) -> int:
    """Answer each line of standard input in a run of its own, until the user leaves or a run is not accepted."""
    note(f"Model: {check_model(asking)}. Each question is recorded as a run, and nothing is learned from it.")
    code = 0
    while code == 0:
        note("", "Type a question, or an empty line to leave.")
        if (question := sys.stdin.readline().strip()).lower() in WORDS_TO_LEAVE:
            break
        planned = plan_question(question, stored, asking)
        if not any(isinstance(arm, GaiaArm) and arm.retrieves for arm in planned.definition.arms.values()):
            say("No experience is similar enough to this question, so the agent works without one.")
        code = start(planned, RunOptions(verbose=True, brief=True))  # with no known answer, there are no scores to show
    return code
