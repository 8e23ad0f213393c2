"""A note tells a reviewer something true about how a run was made, and fails no check. An ordinary run has none.

These follow from the record alone, so the report shows them too. An audit drops those that it can settle.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain, pairwise

from xplearn.campaign.episodes import Episode
from xplearn.campaign.evidence import Evidence
from xplearn.campaign.outline import DATA_UNCHECKED, Outline
from xplearn.campaign.run_record import RunRecord
from xplearn.campaign.summarising import summary_of
from xplearn.core.text import counted, listed
from xplearn.core.words import holds_phrase, is_distinctive
from xplearn.custom.rows import ARM, TASK
from xplearn.providers.exchange import Exchange
from xplearn.record.journal import Start, Stop
from xplearn.record.manifest import RelatedRun
from xplearn.report.related import Relatives, scores_in_rows

UNKNOWN_STORE = "store_of_unknown_origin"
MOST_RUNS = 20
LATE_START = timedelta(minutes=5)


@dataclass(frozen=True)
class ReviewNote:
    kind: str
    detail: str


def notes_on(
    record: RunRecord,
    evidence: Evidence | None,
    episodes: Callable[[], Iterable[Episode]],
    later: Relatives | None = None,
) -> list[ReviewNote]:
    """Return the notes. `later` are the related runs that the manifest does not list."""
    outlines, earlier = record.definition.outlines(), record.manifest.related_runs
    of_results = summary_of(evidence).notes if evidence else {}
    from_arms = [notes for name, outline in outlines.items() for notes in _of_an_arm(record, name, outline, episodes)]

    def of_arms(kind: str) -> Iterable[str]:
        return dict.fromkeys(sentence for notes in from_arms for sentence in notes.get(kind, ()))

    at_the_start = Relatives(earlier, record.manifest.private_runs)
    details: dict[str, Iterable[str]] = {
        "tasks_left_out": chain(of_arms("tasks_left_out"), _left_out(earlier), _rows_left_out(evidence, earlier)),
        "related_runs": chain(_related(at_the_start, "When this run began"), _later_claims(earlier)),
        "later_runs": _related(later or Relatives(), "Later"),
        DATA_UNCHECKED: of_arms(DATA_UNCHECKED),
        "started_from": of_arms("started_from"),
        UNKNOWN_STORE: _starting_memories(outlines),
        "unexplained_restart": _restarts(record),
        "reused_calls": _reused(record, evidence),
        "counted_as_failed": _counted_as_failed(evidence),
        "same_model": _same_model(record),
        "code_changed": _changed_code(evidence),
        **{kind: [detail] for kind, detail in of_results.items()},
        "answers_in_prompt": chain(_answers_in_prompts(outlines), of_arms("answers_in_prompt")),
        "similar_tasks": of_arms("similar_tasks"),
        "chosen_seeds": of_arms("chosen_seeds"),
        "changed_settings": of_arms("changed_settings"),
        "authors_choice": of_arms("authors_choice"),
    }
    return [ReviewNote(kind, detail) for kind, found in details.items() if (detail := "\n".join(found))]


def _of_an_arm(
    record: RunRecord, name: str, outline: Outline, episodes: Callable[[], Iterable[Episode]]
) -> Iterator[Mapping[str, Sequence[str]]]:
    """Yield the arm's ready notes, and those that it finds. Episodes and calls are read only if it asks for them."""

    def own_episodes() -> Iterator[Episode]:
        arm_of = record.definition.units
        yield from (episode for episode in episodes() if arm_of.get(episode.unit) == name)

    def exchanges() -> Iterator[Exchange]:
        yield from (exchange for _, exchange in record.tries())

    yield outline.notes
    if outline.find_notes:
        yield outline.find_notes(own_episodes(), exchanges())


def _left_out(related: Sequence[RelatedRun]) -> Iterator[str]:
    for other in (other for other in related if other.tasks_not_here):
        yield _had_tasks(other.run, other.tasks_not_here, other.their_scores)


def _rows_left_out(evidence: Evidence | None, related: Sequence[RelatedRun]) -> Iterator[str]:
    """The tasks of a user's own experiment are known only from its rows, once it has ended."""
    if not (evidence and (ours := scores_in_rows(evidence))):
        return
    for other in related:
        lacking = {task: marks for task, marks in other.their_scores.items() if task not in ours}
        if 0 < len(lacking) < len(other.their_scores):
            yield _had_tasks(other.run, len(lacking), lacking)
    for result in evidence.arms.values():
        pairs = {(row[TASK], row.get(ARM)) for row in result.table()}
        arms, counts = {arm for _, arm in pairs}, Counter(task for task, _ in pairs)
        if unpaired := sorted(task for task, count in counts.items() if count < len(arms)):
            yield f"Some arm has no row for {counted(len(unpaired), 'task')}: {listed(unpaired)}."


def _had_tasks(run: str, count: int, scores: dict[str, str]) -> str:
    marks = listed([f"{task} ({mark})" for task, mark in scores.items()])
    return f"The run {run} had {counted(count, 'task')} that this one lacks: {marks}."


def _related(relatives: Relatives, when: str) -> Iterator[str]:
    related = relatives.described
    if related:
        others = counted(len(related), "other run")
        yield f"{when}, the author's folder held {others} on the same environment or tasks."
    for other in related[-MOST_RUNS:]:
        differed = f"differed: {'; '.join(other.differences)}" if other.differences else "had the same settings"
        yield f"{other.run} ({other.outcome}) {differed}. {other.headline}"
    if related[:-MOST_RUNS]:
        yield f"The others are {', '.join(other.run for other in related[:-MOST_RUNS])}."
    if relatives.private:
        yield (
            f"{when}, the author's folder held {counted(relatives.private, 'private run')} on the same environment or"
            " tasks. A public run only counts those."
        )


def _later_claims(related: Sequence[RelatedRun]) -> Iterator[str]:
    if before := [other.run for other in related if other.had_other_claims]:
        yield f"This run's claims were written or changed after the start of {listed(before)}."


def _starting_memories(outlines: Mapping[str, Outline]) -> Iterator[str]:
    for name, outline in outlines.items():
        for what, entries in outline.start.items():
            yield f"{name} began with {what} from outside this run, {len(entries):,} in all."
    if any(outline.start for outline in outlines.values()):
        yield "Anyone can write such a memory by hand. An audit traces it, if you have the runs that learned it."


def _restarts(record: RunRecord) -> Iterator[str]:
    """Yield a sentence for each start that follows no recorded stop."""
    steps = [step for step in record.journal.records if isinstance(step, Start | Stop)]
    restarts = [after.at for before, after in pairwise(steps) if isinstance(before, Start) and isinstance(after, Start)]
    if steps and _time(steps[0].at) - _time(record.manifest.started_at) > LATE_START:
        restarts.insert(0, steps[0].at)
    if not restarts:
        return
    tries = [(one.intent.at, unit, one.intent.call) for unit, kept in record.cassettes.items() for one in kept.tries()]
    for at in restarts[:MOST_RUNS]:
        last = {unit: call for sent, unit, call in tries if sent < at}
        goes_on = {unit for sent, unit, _ in tries if sent >= at}
        latest = max(((sent, unit) for sent, unit, _ in tries if sent < at), default=("", ""))[1]
        places = [f"{unit} call {call}" for unit, call in last.items() if unit in goes_on or unit == latest]
        yield f"The run was started again at {at}, with no stop on record, after {listed(places) or 'no call'}."
    yield (
        "A crash or a power cut looks like this. So does cutting off replies that one did not like, and asking again."
    )


def _time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text).replace(tzinfo=None)
    except ValueError:
        return datetime.max  # noqa: DTZ901 (the other times have no zone either)


def _reused(record: RunRecord, evidence: Evidence | None) -> Iterator[str]:
    if source := record.journal.reuses:
        calls = (
            evidence.reuse.reused.calls if evidence and evidence.reuse else sum(e.reused for e in record.exchanges())
        )
        yield (
            f"{counted(calls, 'answer')} of this run came from the run {source.run}, and not from the provider anew."
            " The author could read them before deciding on this run."
        )


def _counted_as_failed(evidence: Evidence | None) -> Iterator[str]:
    tries = evidence.failed_tries if evidence else []
    if calls := [f"{one.unit} call {one.call}" for one in tries if one.cause == "counted_as_failed"]:
        yield f"The author chose to count {counted(len(calls), 'call')} as the agent's failure: {listed(calls)}."


def _same_model(record: RunRecord) -> Iterator[str]:
    if servers := sorted({server for start in record.journal.starts for server in start.same_model}):
        yield f"Only the author's word says that these serve the same model: {listed(servers)}."


def _changed_code(evidence: Evidence | None) -> Iterator[str]:
    if evidence and len(evidence.code) > 1:
        changed = listed(evidence.changed_code())
        yield f"The author's code changed when the first replies could already be read: {changed}."


def _answers_in_prompts(outlines: Mapping[str, Outline]) -> Iterator[str]:
    for name, outline in outlines.items():
        counts = Counter(task.answer for task in outline.tasks)
        if outline.labels or _lists_the_labels(outline.common_text, counts):
            continue  # in a small sample, many a label is the answer of just one task
        own = {task.id: task.answer for task in outline.tasks if task.answer and counts[task.answer] == 1}
        distinctive = {task: answer for task, answer in own.items() if is_distinctive(answer)}
        named = [task for task, answer in distinctive.items() if holds_phrase(outline.common_text, answer)]
        if len(named) >= max(2, len(distinctive) / 10):
            yield f"The text that {name} puts before every task holds the answers of {listed(named)}."


def _lists_the_labels(text: str, counts: Mapping[str | None, int]) -> bool:
    """Return whether several answers repeat, and the text holds them all."""
    repeated = [answer for answer, count in counts.items() if answer and count > 1]
    return len(repeated) > 1 and all(holds_phrase(text, answer) for answer in repeated)
