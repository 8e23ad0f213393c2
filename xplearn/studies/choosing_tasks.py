"""A study's tasks are drawn from their file, and its labels and its scorer are settled from the whole of that."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from xplearn.core.data import brief
from xplearn.core.errors import BadInput
from xplearn.core.files import MB, read_text, suggest, validate
from xplearn.core.shipped import PACKAGE
from xplearn.core.text import paragraphs
from xplearn.envs.scoring.catalog import JUDGE, SCORERS
from xplearn.envs.scoring.lists import items_of
from xplearn.envs.scoring.literals import are_literals
from xplearn.envs.task_file.answers import LIST_ADVICE, SAMPLE, is_prose, may_be_a_list
from xplearn.envs.task_file.labels import (
    COMMON_ANSWERS,
    LIST_OF_LABELS,
    common_answers,
    keys_are_letters,
    labels_of,
    usual_spellings,
    with_a_clear_key,
    with_every_option,
)
from xplearn.envs.task_file.numbers import with_clear_numbers
from xplearn.envs.task_file.reading import ROW_LIMIT, TaskFile, read_tasks
from xplearn.envs.task_file.sampling import draw
from xplearn.envs.task_file.task import TASK_LIMIT, Entry, FileTask
from xplearn.methods.catalog import learns
from xplearn.studies.judge_prompt import judge_prompt
from xplearn.studies.own_scorer import takes_an_attempt
from xplearn.studies.settings import ROUTING, StudySettings
from xplearn.studies.slices import Slice
from xplearn.studies.task_marks import TaskMarks
from xplearn.tools.failure import ToolError
from xplearn.tools.images import check_image

ROUTING_FOLDER = PACKAGE / "envs" / ROUTING
MOST_SENTENCES, MOST_LISTS = 0.2, 0.01
"""With more than these shares of such answers, the default scorer is not taken for granted."""
LEARNED_BEFORE_A_RACE = 200
ROUTING_LABEL = "the routing tasks, which are model-written and were made to reward experience"


def scores_the_attempt(study: StudySettings) -> bool:
    if study.inputs:
        return study.inputs.scores_the_attempt
    return study.own_scorer is not None and takes_an_attempt(study.own_scorer)


def read_file_of(study: StudySettings, path: Path) -> TaskFile:
    most = ROW_LIMIT if study.episodes or study.has_slices else TASK_LIMIT
    needs_answers = not (scores_the_attempt(study) or study.rubric)
    columns = study.columns
    if study.inputs and study.inputs.reading and not study.inputs.reading.file:  # the run took no column for files
        columns = columns.model_copy(update={"file": "none"})
    file = read_tasks(path, columns, most, for_an_agent=study.own_agent, needs_answers=needs_answers)
    if study.scorer and needs_answers and not file.reading.answer:
        or_a_rubric = ", or give the judge a --rubric" if study.has_a_judge else ""
        raise BadInput(f"{path}: --scorer needs the right answers; name their column with --answer-column{or_a_rubric}")
    return file


def from_file(study: StudySettings, seed: int, seen: Collection[str], copy: Path | None = None) -> dict[str, Any]:
    """Return the inputs that come from the study's file of tasks, or from a reviewer's copy of it."""
    is_routing = study.environment == ROUTING
    path = copy or (ROUTING_FOLDER / "tasks.csv" if is_routing else Path(study.environment).expanduser())
    if (study.episodes or 0) > TASK_LIMIT:
        raise BadInput(f"--episodes: a study takes at most {TASK_LIMIT:,} tasks")
    file = read_file_of(study, path)
    has_answers, takes_the_row = bool(file.reading.answer), scores_the_attempt(study)
    answers = [task.answer for task in file.tasks]
    usual_scorer = "literal" if are_literals(answers[:SAMPLE]) else "exact"
    scorer = None if study.own_scorer else study.scorer or usual_scorer
    instructions = study.instructions
    if is_routing and not instructions:
        instructions = read_text(ROUTING_FOLDER / "instructions.txt", MB).strip()

    choices = [] if study.choices == "none" else study.choices
    spellings = {}
    finds_labels = study.choices == [] and has_answers
    if finds_labels and study.columns.answer_list in ("all", "set"):
        instructions = paragraphs(instructions, _list_of_labels(file))
    elif finds_labels:
        questions = (task.question for task in file.tasks[:SAMPLE])
        choices = with_every_option(labels_of(answers, file.reading.answer[0]), questions)
        spellings = usual_spellings(answers) if choices else {}
        if not choices and (common := common_answers(answers)):
            instructions = paragraphs(instructions, f"{COMMON_ANSWERS}{', '.join(common)}.")
    if study.scorer is None and scorer == "exact" and not choices:
        _refuse_what_no_reply_would_match(file.tasks[:SAMPLE], path)

    tasks = file.tasks
    besides = file.besides_the_question(study.own_agent)
    marks = TaskMarks(file, has_a_template=study.columns.question_template is not None)
    positions, found = choose(study, tasks, seed, path, [task.id for task in tasks], besides, marks.ids_seen(seen))
    found["label"] = found["label"].format(ROUTING_LABEL if is_routing else f"the file {path.name}")
    chosen = [tasks[position] for position in positions]
    if has_answers and scorer not in (None, "literal"):
        are_letters = None if scorer == "gaia" else keys_are_letters(tasks[:SAMPLE])
        chosen = [with_a_clear_key(task, spellings, are_letters) for task in chosen]
    if has_answers and scorer not in (None, "literal", "gaia") and not choices:
        chosen = with_clear_numbers(chosen, tasks[:SAMPLE])
    found["tasks"] = [
        _checked(task, _other_parts(study, file, position, takes_the_row, marks, path), path)
        for task, position in zip(chosen, positions, strict=True)
    ]
    if has_answers and scorer in SCORERS and choices and choices == study.choices:
        _refuse_other_answers(found["tasks"], choices, scorer, path)
    if scorer == "gaia":
        if study.columns.answer_list == "set":
            raise BadInput("GAIA's rule takes a list in its order; leave out either --scorer gaia or --answer-list set")
        _refuse_numbers_with_commas(found["tasks"], path)
    settled = {"reading": file.reading, "scorer": scorer, "choices": choices, "instructions": instructions}
    found |= {"scores_the_attempt": takes_the_row, "judge": judge_prompt(study.rubric) if scorer == JUDGE else None}
    return found | settled | {"private": not (study.public or is_routing)}


def choose(
    study: StudySettings,
    tasks: list[Entry],
    seed: int,
    source: Path,
    ids: Sequence[str],
    attachments: Mapping[str, object],
    known: set[str],
    *,
    keeps_repeats: bool = False,
) -> tuple[list[int], dict[str, Any]]:
    """Return the positions of the tasks that the study takes, in their order, and the inputs that describe them.

    In their label, `{}` stands for the name of the data. With `keeps_repeats`, slices are taken just as they are.
    The tasks with the ids in `known` are left out, since a memory has seen them.
    """
    if unknown := sorted(set(study.leave_out).difference(ids)):
        raise BadInput(
            f"{len(unknown):,} of the ids to leave out (leave_out, --blacklist_file_path) match no task in"
            f" {source}, such as {brief(unknown[0])}{suggest(unknown[0], ids[:TASK_LIMIT])}"
        )
    if len(known) == len(tasks):
        raise BadInput(f"the memory has seen every task of {source}, so none could be scored; give new tasks")
    dropped = known.union(study.dropped)
    if study.has_slices:
        positions, found = _by_slices(study, tasks, dropped, source, attachments, keeps_repeats)
    else:
        positions, found = _by_sample(study, tasks, dropped, seed, attachments)
    return positions, found | {"seen_before": len(known)}


def _by_sample(
    study: StudySettings, tasks: list[Entry], dropped: set[str], seed: int, attachments: Mapping[str, object]
) -> tuple[list[int], dict[str, Any]]:
    kept = [at for at, task in enumerate(tasks) if task.id not in dropped] if dropped else range(len(tasks))
    if not kept:
        raise BadInput("every task is left out, by leave_out")
    candidates = [tasks[position] for position in kept] if dropped else tasks
    sample = draw(candidates, study.episodes, seed if study.shuffle else None, attachments)
    label, learn = "{}", study.learn if isinstance(study.learn, int) else 0
    if study.stop_early and study.learn is None and any(map(learns, study.methods)):
        learn = min(LEARNED_BEFORE_A_RACE, len(sample.positions) // 2)
    if len(sample.positions) < sample.drawn_from:
        label = f"a random sample from the {sample.drawn_from:,} tasks of {{}}"
    elif not study.shuffle and study.episodes and study.episodes < len(kept):
        label = f"the first {study.episodes:,} of the {len(kept):,} rows of {{}}"
    if not study.shuffle:  # a repeat among the first rows must not pull a later row in among them
        learn = sum(position < learn for position in sample.positions)
    found = {"episodes": len(sample.positions), "learn": learn, "duplicates": sample.duplicates, "label": label}
    return [kept[position] for position in sample.positions], found


def _by_slices(
    study: StudySettings,
    tasks: list[Entry],
    dropped: set[str],
    source: Path,
    attachments: Mapping[str, object],
    keeps_repeats: bool,
) -> tuple[list[int], dict[str, Any]]:
    ids = [task.id for task in tasks]
    learning, scored = (
        chosen.positions_among(ids, dropped, source) if isinstance(chosen, Slice) else []
        for chosen in (study.learn, study.evaluate)
    )
    positions, learn, duplicates = learning + scored, len(learning), {}
    if len(positions) > TASK_LIMIT:
        raise BadInput(f"a study takes at most {TASK_LIMIT:,} tasks, and these slices have {len(positions):,}")
    if not keeps_repeats:
        different = draw([tasks[position] for position in positions], None, None, attachments)
        learn, duplicates = sum(at < learn for at in different.positions), different.duplicates
        positions = [positions[at] for at in different.positions]
    if study.evaluate and learn == len(positions):
        raise BadInput("evaluate: each of its tasks repeats one that is learned from")
    return positions, {"episodes": len(positions), "learn": learn, "duplicates": duplicates, "label": "{}"}


def _other_parts(
    study: StudySettings, file: TaskFile, position: int, takes_the_row: bool, marks: TaskMarks, path: Path
) -> dict[str, Any]:
    attached = file.files[position] if file.files else None
    if attached and attached.attachment.kind == "image" and not study.own_agent:
        try:
            check_image(attached.read())
        except ToolError as error:
            raise BadInput(f"{path}, task {file.tasks[position].id[:200]}: {error}") from None
    return {
        "columns": file.given_columns(position),
        "row": file.whole_row(position) if takes_the_row else {},
        "attachment": attached.attachment if attached else None,
        "marks": marks.besides_the_question(position),
    }


def _checked(task: Entry, other_parts: dict[str, Any], path: Path) -> FileTask:
    others = [other for other in dict.fromkeys(task.alternatives) if other != task.answer]
    fields = task._asdict() | {"alternatives": others} | other_parts
    return validate(FileTask, fields, f"{path}, task {task.id[:200]}")


def _list_of_labels(file: TaskFile) -> str:
    """Return the sentence that tells the labels, where each answer is a list of them. Otherwise return no text."""
    labels = labels_of([item for task in file.tasks for item in task.answer.split(", ")], file.reading.answer[0])
    labels = with_every_option(labels, (task.question for task in file.tasks[:SAMPLE]))
    return f"{LIST_OF_LABELS}{', '.join(labels)}." if labels else ""


def _refuse_what_no_reply_would_match(tasks: list[Entry], path: Path) -> None:
    sentences, lists = list(filter(is_prose, tasks)), list(filter(may_be_a_list, tasks))
    if len(sentences) > MOST_SENTENCES * len(tasks):
        raise BadInput(
            f"{path}: many answers are whole sentences, such as {brief(sentences[0].answer)}, which no reply would"
            " match; let a model score them with --scorer judge, take the short answer out of them with"
            " --answer-pattern, name another column with --answer-column, score them with your own scorer from --code,"
            " or insist with --scorer exact"
        )
    if len(lists) > MOST_LISTS * len(tasks):
        raise BadInput(
            f"{path}: {brief(lists[0].answer)} may be several answers; {LIST_ADVICE}; if it is one, give --scorer exact"
        )


def _refuse_other_answers(tasks: list[FileTask], choices: list[str], scorer: str, path: Path) -> None:
    for answer, task in {task.answer: task for task in tasks}.items():
        right = [answer, *task.alternatives]
        if not any(SCORERS[scorer].is_right(choice, one, task.question) for one in right for choice in choices):
            raise BadInput(f"{path}: the answer of task {task.id}, {brief(answer)}, is none of the --choices")


def _refuse_numbers_with_commas(tasks: list[FileTask], path: Path) -> None:
    for task in tasks:
        if "," in task.answer and len(items_of(task.answer)) == 1:
            raise BadInput(
                f"{path}: GAIA's rule would score the answer of task {task.id}, {brief(task.answer)}, as a list;"
                " write the number with no comma, or use --scorer exact"
            )
