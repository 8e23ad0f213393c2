"""A run lists others on the same environment or tasks, so that the best of many cannot pass for the only one."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from xplearn.campaign.attempts import outcome_of, stored_definitions
from xplearn.campaign.definition import Definition
from xplearn.campaign.episodes import read_episodes, stored_lines
from xplearn.campaign.evidence import Evidence
from xplearn.campaign.output import stored_evidence
from xplearn.campaign.run_record import RunRecord
from xplearn.campaign.summarising import summary_of
from xplearn.core import shipped
from xplearn.core.data import field_of
from xplearn.core.errors import BadInput, Mismatch
from xplearn.core.text import counted, listed
from xplearn.custom.rows import ARM, TASK
from xplearn.record.folder import RunFolder
from xplearn.record.manifest import RelatedRun, Relation
from xplearn.report import step_views
from xplearn.report.changes import between_runs

MOST_DIFFERENCES, MOST_TASKS, LONGEST_TASK, LONGEST_HEADLINE = 6, 500, 200, 600
_NOT_OF_THE_PROTOCOL = {"name", "title", "budget", "claims", "overrides", "labels"}


class Relatives(NamedTuple):
    described: Sequence[RelatedRun] = ()
    private: int = 0
    """A public run only counts the private ones."""


def relate_to(ours: Definition, root: Path) -> Callable[[RunFolder, Definition], Relation]:
    """Return a function that describes a run if it shares an environment or a task with ours, and is not shipped."""
    subjects, shipped_runs = _subjects(ours), shipped.runs_under(root)

    def relate(folder: RunFolder, theirs: Definition) -> Relation:
        if folder.id in shipped_runs or subjects.isdisjoint(_subjects(theirs)):
            return None
        return "private" if _privacy(theirs) > _privacy(ours) else _describe(folder, theirs, ours)

    return relate


def _privacy(definition: Definition) -> int:
    """Return 2 for a private run, 1 for a program whose author was never asked, and 0 for a public run."""
    if definition.private:
        return 2
    return int(any(outline.may_be_private for outline in definition.outlines().values()))


def later_runs(record: RunRecord) -> Relatives:
    """Return the related runs beside this one that its manifest neither lists nor counts."""
    ours, known = record.folder, [other.run for other in record.manifest.related_runs]
    if ours.id in shipped.runs_under(ours.root):
        return Relatives()
    relate = relate_to(record.definition, ours.root)
    described, private = [], 0
    for folder, theirs in stored_definitions(ours.root, [ours.id, *known]):
        relation = relate(folder, theirs)
        if isinstance(relation, RelatedRun):
            described.append(relation)
        elif relation and str(field_of(folder.read_manifest(), "started_at")) >= record.manifest.started_at:
            private += 1
    return Relatives(described, private)


def names_a_private_run(record: RunRecord) -> bool:
    """Return whether the record names a private run beside it, as a public run of release 0.2.0 may."""
    named = {other.run for other in (*record.manifest.related_runs, record.journal.reuses) if other}
    beside = stored_definitions(record.folder.root) if named else ()
    return any(folder.id in named and theirs.private for folder, theirs in beside)


def _subjects(definition: Definition) -> set[tuple[str, str]]:
    """Return what the run is scored on."""
    found = {subject for outline in definition.outlines().values() for subject in outline.subjects}
    return found | {("question", question) for question in _questions(definition)}


def _questions(definition: Definition) -> set[str]:
    return {task.question for outline in definition.outlines().values() for task in outline.tasks}


def _describe(folder: RunFolder, theirs: Definition, ours: Definition) -> RelatedRun:
    headline, left_out, of_rows = "It has no evidence that can be read.", dict[str, str](), dict[str, str]()
    with suppress(BadInput, Mismatch):
        evidence = stored_evidence(folder)
        headline = "".join(f"Its report says: {line}" for line in summary_of(evidence).answer[:1])[:LONGEST_HEADLINE]
        left_out, of_rows = _scores_left_out(folder, theirs, ours), scores_in_rows(evidence)
    found, changes = list(between_runs(_protocol(theirs), _protocol(ours))), []
    if theirs.arms.keys().isdisjoint(ours.arms):
        changes.append(f"it was another experiment, with the arms {listed(theirs.order)}")
        found = [one for one in found if not one[0].startswith(("arms.", "gates."))]
    elif any(place.endswith((".kind", ".protocol")) for place, _ in found):  # nearly every key has moved then
        changes.append("its arms were of another kind or version, whose settings cannot be compared")
        found = [one for one in found if not one[0].startswith(("arms.", "gates."))]
    changes += [clause for _, clause in found]
    if len(changes) > MOST_DIFFERENCES:
        changes[MOST_DIFFERENCES:] = [counted(len(changes) - MOST_DIFFERENCES, "more setting")]
    return RelatedRun(
        run=folder.id,
        outcome=outcome_of(folder),
        differences=changes,
        headline=headline,
        had_other_claims=bool(ours.claims) and ours.claims != theirs.claims,
        tasks_not_here=len(left_out),
        their_scores=dict(islice((left_out or of_rows).items(), MOST_TASKS)),
    )


def scores_in_rows(evidence: Evidence) -> dict[str, str]:
    """Return each task in the rows of a user's own experiment, with its score in each arm."""
    scores: defaultdict[str, dict[str, object]] = defaultdict(dict)
    for result in evidence.arms.values():
        for row in result.table():
            scores[row[TASK][:LONGEST_TASK]].setdefault(row.get(ARM, "score"), row.get("score", "ran"))
    return {task: ", ".join(f"{arm} {score}" for arm, score in of.items()) for task, of in scores.items()}


def _protocol(definition: Definition) -> dict[str, Any]:
    """Return what can change a figure. The tasks and memories that a run copies in are given by their number."""
    data = definition.model_dump(mode="json", exclude=_NOT_OF_THE_PROTOCOL)
    data["model"] = data["model"] and {key: data["model"][key] for key in ("name", "parameters")}
    data["gates"] = {gate["name"]: gate for gate in data["gates"]}
    for arm in data["arms"].values():
        copied = arm.pop("inputs", None) or {}
        arm |= {
            f"entries at the start of {name}": len(saved["start"]) for name, saved in copied.get("memories", {}).items()
        }
        copied.pop("methods", None)  # the arm names them
        arm |= {f"size of {key}": len(part) for key, part in copied.items() if isinstance(part, list)}
        arm |= {key: ", ".join(arm[key]) for key in ("methods", "conditions", "leave_out") if key in arm}
        if isinstance(seeds := arm.get("seeds"), dict):
            arm["seeds"] = f"{seeds['start']} to {seeds['end'] - 1}"
    return data


def _scores_left_out(folder: RunFolder, theirs: Definition, ours: Definition) -> dict[str, str]:
    """Return how the other run did on each of its tasks that we lack, if we run a part of its tasks or drop some."""
    questions = _questions(ours)
    dropped = {task for outline in ours.outlines().values() for task in outline.left_out}
    scored_there = {task.id for outline in theirs.outlines().values() for task in outline.tasks}
    marks: defaultdict[str, dict[str, str]] = defaultdict(dict)
    shares_a_task = False
    for episode in read_episodes(stored_lines(folder.episodes), folder.episodes) if questions else ():
        if episode.task and episode.task.id in scored_there:
            if episode.task.question in questions and episode.task.id not in dropped:
                shares_a_task = True
            else:
                marks[episode.task.id].setdefault(episode.method, step_views.mark(episode))
    return {
        task: ", ".join(f"{method} {mark}" for method, mark in sorted(of_task.items()))
        for task, of_task in marks.items()
        if shares_a_task or task in dropped
    }
