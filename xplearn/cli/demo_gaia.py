"""`xplearn demo gaia` shows the store, the summariser and the agent, and answers the user's own questions."""

import sys
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from xplearn.campaign.episodes import Episode
from xplearn.campaign.output import RunOutput
from xplearn.cli.execute import RunOptions, start
from xplearn.cli.kb import learned_in, read_stores
from xplearn.cli.screen import describe, describe_notes
from xplearn.cli.terminal import note, quoted, say
from xplearn.core.text import counted
from xplearn.methods.summaries.experience import Experience
from xplearn.report.step_views import views_of
from xplearn.studies.own_question import QuestionSettings, check_model, plan_question

WORDS_TO_LEAVE = ("", "quit", "exit", "q")


def trials_of(output: RunOutput) -> list[Episode]:
    """Return the attempts at tasks that have levels, as GAIA's do."""
    return [episode for episode in output.episodes() if episode.task and episode.task.level]


def describe_parts(output: RunOutput, parts: Collection[str]) -> Iterator[str]:
    """Yield the lines of the parts that are named, or of the summariser's and the agent's if none is."""
    trials = trials_of(output)
    if "kb" in parts:
        yield from _describe_store(output, trials)
    chapters = _chapters(trials)
    summarised = [title for title, trial in chapters.items() if trial.taught]
    evaluated = [title for title, trial in chapters.items() if trial.phase == "evaluation"] or list(chapters)
    if "summarize" in parts and not summarised:
        yield from ["", "This run has no solved task with its summary to show."]
    shown_by = {"summarize": summarised, "agent": evaluated}
    wanted = [title for part in parts for title in shown_by.get(part, [])] if parts else list(chapters)
    for title, trial in chapters.items():
        if title in wanted:
            yield from ["", f"== {title}", *(line for view in views_of(trial) for line in describe(view))]


def _chapters(trials: Sequence[Episode]) -> dict[str, Episode]:
    """Return the first trial that retrieved anything, whatever came of it, the source of that, and its baseline."""
    advised = next((trial for trial in trials if trial.retrieved and trial.method == "summaries"), None)
    if advised:
        source = next((trial for trial in trials if trial.taught == advised.retrieved[0]), None)
        unaided = next((trial for trial in trials if trial.task == advised.task and trial.method == "none"), None)
    else:
        source = next((trial for trial in trials if trial.taught), None)
        unaided = None
    found = {
        "Solving a task, and summarising what worked": source,
        "Retrieving that for another task" if source else "Solving a task with retrieved experience": advised,
        "The same task without it": unaided,
    }
    return {title: trial for title, trial in found.items() if trial} or {"Solving a task": trials[0]}


def _describe_store(output: RunOutput, trials: Sequence[Episode]) -> Iterator[str]:
    stored = _store_of(output)
    yield from ["", f"== Experiences in the store: {len(stored):,}"]
    for experience in stored:
        yield from ["", *describe_notes(experience.notes())]
    searches = [trial for trial in trials if trial.method == "summaries" and trial.repeat == 1 and trial.advice_notes]
    if searches:
        yield from ["", "== What each task retrieved, and how similar the questions were"]
    for trial in searches:
        assert trial.task is not None
        yield from ["", f"task {trial.task.id}", *quoted(trial.task.question), *describe_notes(trial.advice_notes)]


def _store_of(output: RunOutput) -> list[Experience]:
    """Return the experiences that a run learned, and those that it began with."""
    starts = (outline.start.get("experiences", ()) for outline in output.record.definition.outlines().values())
    at_start = [entry for entries in starts for entry in entries if isinstance(entry, Experience)]
    return list({experience.id: experience for experience in learned_in(output.record.folder) + at_start}.values())


def store_for_questions(output: RunOutput, file: Path | None, root: Path) -> list[Experience]:
    stored = read_stores(root, None, file) if file else _store_of(output)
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
        planned, has_experience = plan_question(question, stored, asking)
        if not has_experience:
            say("No experience is similar enough to this question, so the agent works without one.")
        code = start(planned, RunOptions(verbose=True, brief=True))  # with no known answer, there are no scores to show
    return code
