"""A run's scores are read from its episodes or its rows: for each method, by task or, in a game, by seed."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from xplearn.campaign.arm import PlayedGame, Result
from xplearn.campaign.episodes import Episode
from xplearn.campaign.outline import Outline, OwnScore
from xplearn.campaign.output import RunOutput
from xplearn.core.data import brief
from xplearn.custom.rows import ARM, ONLY_ARM, SEED, TASK, is_number
from xplearn.stats.seeds import Across

SCORE = "score"
_ROUNDING = 1.5e-6
"""A run rounds its figures to six places."""


@dataclass(eq=False)
class TaskScores:
    """One method's scored attempts at one task."""

    id: str
    question: str
    """The question is the one in the task's file, and is empty where there is none."""
    expected: str | None
    file_hash: str = ""
    by_seed: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    answers: list[str | None] = field(default_factory=list)
    causes: list[str] = field(default_factory=list)

    @property
    def mean(self) -> float:
        """Return the mean over the seeds, each of which counts with the mean of its repeats."""
        return fmean(map(fmean, self.by_seed.values()))


@dataclass
class MethodScores:
    """A method has tasks, or a game and its seeds, or a problem that keeps it from being paired."""

    tasks: list[TaskScores] = field(default_factory=list)
    ids_are_row_numbers: bool = False
    has_memory: bool = False
    scorer: str = ""
    scorers_hash: str = ""
    scores_answers_alone: bool = False
    rows_without_score: int = 0
    game: PlayedGame | None = None
    across: Across | None = None
    problem: str = ""


def scores_of(output: RunOutput, measure: str = SCORE) -> dict[str, MethodScores]:
    """Return the scores by the name of their method. If two arms share such a name, all are named ARM/METHOD."""
    definition, results = output.record.definition, output.evidence.in_current_form().arms
    arm_of = definition.units
    attempts: defaultdict[str, list[Episode]] = defaultdict(list)
    outlines = definition.outlines()
    if any(outline.tasks for outline in outlines.values()):
        for episode in output.episodes():
            episode.steps.clear()  # they take most of the memory
            attempts[arm_of.get(episode.unit, "")].append(episode)
    found = [
        (arm, name, scores)
        for arm, outline in outlines.items()
        for name, scores in _of_arm(arm, outline, results[arm], attempts[arm], measure).items()
    ]
    code = output.evidence.code[-1] if output.evidence.code else {}
    for arm, _, scores in found:
        scores.scorers_hash = code.get(outlines[arm].scorers_code, "")
    by_name = {name: scores for _, name, scores in found}
    return by_name if len(by_name) == len(found) else {f"{arm}/{name}": scores for arm, name, scores in found}


def _of_arm(
    arm: str, outline: Outline, result: Result, episodes: Sequence[Episode], measure: str
) -> dict[str, MethodScores]:
    if rows := result.table():
        return _of_rows(rows, measure)
    own_scores = outline.own_scores(result) if outline.own_scores else {}
    if not (game := result.game()):
        return {
            own.name: _of_episodes([episode for episode in episodes if episode.method == method], own, outline)
            for method, own in own_scores.items()
        }
    game = game._replace(sha256=game.sha256 or outline.game_hash)
    seeded = result.seeded()
    acrosses = {own.name: own.across for own in own_scores.values()} or {arm: seeded.across if seeded else None}
    no_seeds = "it has no figures by seed, and a game's episodes are not independent tasks"
    return {
        name: MethodScores(game=game, across=across, problem="" if across else no_seeds)
        for name, across in acrosses.items()
    }


def _of_episodes(episodes: Iterable[Episode], own: OwnScore, outline: Outline) -> MethodScores:
    if own.mean is None:
        return MethodScores(problem="it was not scored on all its tasks")
    in_the_file = {task.id: task.question for task in outline.tasks}
    tasks: dict[str, TaskScores] = {}
    scored = [episode for episode in episodes if episode.phase == own.phase]
    for episode in attempts_that_count(scored, {one.method for one in scored if own.counts_last_attempt}):
        if episode.task is None or episode.task.id not in in_the_file or episode.score is None:
            continue
        id = episode.task.id
        if id not in tasks:
            # An agent's first message may stand in for a question. It names a task only where nothing else does.
            stand_in = episode.task.question if outline.ids_are_row_numbers else ""
            tasks[id] = TaskScores(id, in_the_file[id] or stand_in, episode.expected, outline.file_hashes.get(id, ""))
        tasks[id].by_seed[episode.unit if own.seeds > 1 else ""].append(episode.score)
        tasks[id].answers.append(episode.answer)
        if episode.cause:
            tasks[id].causes.append(episode.cause)
    if not tasks:
        return MethodScores(problem="the run has no episodes of it")
    mean = fmean(task.mean for task in tasks.values())
    if not math.isclose(mean, own.mean, abs_tol=_ROUNDING):
        return MethodScores(problem=f"its episodes give a mean of {mean:g}, but the run's own figure is {own.mean:g}")
    return MethodScores(
        tasks=list(tasks.values()),
        ids_are_row_numbers=outline.ids_are_row_numbers,
        has_memory=own.has_memory,
        scorer="the agent itself" if own.scored_itself else outline.scorer,
        scores_answers_alone=outline.scores_answers_alone,
    )


def attempts_that_count(episodes: Iterable[Episode], last_counts: Collection[str]) -> Iterable[Episode]:
    """Return the first attempt of each trial, or the last for these methods. A trial's attempts come in their order."""
    trials: dict[tuple[str, str, int, int], Episode] = {}
    for episode in episodes:
        if episode.finished and (episode.method in last_counts or episode.attempt == 1):
            trials[episode.unit, episode.phase, episode.number, episode.repeat] = episode
    return trials.values()


def methods_scored_on_their_last_attempt(output: RunOutput) -> set[str]:
    results, outlines = output.evidence.in_current_form().arms, output.record.definition.outlines()
    scores = [one.own_scores(results[arm]) for arm, one in outlines.items() if one.own_scores and arm in results]
    return {method for of_arm in scores for method, own in of_arm.items() if own.counts_last_attempt}


def _of_rows(rows: Iterable[Mapping[str, Any]], measure: str) -> dict[str, MethodScores]:
    methods: defaultdict[str, MethodScores] = defaultdict(MethodScores)
    tasks: dict[tuple[str, str], TaskScores] = {}
    for row in rows:
        name, id = row.get(ARM, ONLY_ARM), row[TASK]
        cells = {column.strip().casefold(): value for column, value in row.items()}
        score = row.get(measure, cells.get(measure.casefold()))
        if not is_number(score):
            methods[name].rows_without_score += 1
            continue
        if (name, id) not in tasks:
            tasks[name, id] = TaskScores(id, _text(cells.get("question")) or "", _text(cells.get("expected")))
            methods[name].tasks.append(tasks[name, id])
        tasks[name, id].by_seed[row.get(SEED, "")].append(float(score))
        if "answer" in cells:
            tasks[name, id].answers.append(_text(cells["answer"]))
    for method in methods.values():
        if not method.tasks:
            method.problem = f"its rows have no numbers in a column {brief(measure)}; name the column with --measure"
    return dict(methods)


def _text(cell: object) -> str | None:
    return None if cell is None else str(cell)
