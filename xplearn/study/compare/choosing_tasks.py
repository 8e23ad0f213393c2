"""A study's tasks are drawn from their file, and its labels and its scorer are settled from the whole of that."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from xplearn.core.data import brief
from xplearn.core.errors import BadInput
from xplearn.core.files import MB, read_text, validate
from xplearn.core.shipped import PACKAGE
from xplearn.core.text import paragraphs
from xplearn.envs.scoring.catalog import SCORERS
from xplearn.envs.scoring.lists import items_of
from xplearn.envs.scoring.literals import are_literals
from xplearn.envs.task_file.answers import LIST_ADVICE, SAMPLE, is_prose, may_be_a_list
from xplearn.envs.task_file.labels import labels_of, usual_spellings, with_every_option
from xplearn.envs.task_file.reading import ROW_LIMIT, TaskFile, read_tasks
from xplearn.envs.task_file.sampling import draw
from xplearn.envs.task_file.task import TASK_LIMIT, Entry, FileTask
from xplearn.study.compare.settings import ROUTING, StudySettings

ROUTING_FOLDER = PACKAGE / "envs" / ROUTING
MOST_SENTENCES, MOST_LISTS = 0.2, 0.01
"""With more than these shares of such answers, the default scorer is not taken for granted."""
ROUTING_LABEL = "the routing tasks, which are model-written and were made to reward experience"


def from_file(study: StudySettings, copy: Path | None = None) -> dict[str, Any]:
    """Return the inputs that come from the study's file of tasks, or from a reviewer's copy of it."""
    is_routing = study.environment == ROUTING
    path = copy or (ROUTING_FOLDER / "tasks.csv" if is_routing else Path(study.environment).expanduser())
    if (study.episodes or 0) > TASK_LIMIT:
        raise BadInput(f"--episodes: a study takes at most {TASK_LIMIT:,} tasks")
    file = read_tasks(path, study.columns, ROW_LIMIT if study.episodes else TASK_LIMIT)
    answers = [task.answer for task in file.tasks]
    usual_scorer = "literal" if are_literals(answers[:SAMPLE]) else "exact"
    scorer = None if study.own_scorer else study.scorer or usual_scorer
    instructions = study.instructions
    if is_routing and not instructions:
        instructions = read_text(ROUTING_FOLDER / "instructions.txt", MB).strip()

    choices = [] if study.choices == "none" else study.choices
    spellings = {}
    if study.choices == [] and study.columns.answer_list in ("all", "set"):
        instructions = paragraphs(instructions, _list_of_labels(file))
    elif study.choices == []:
        questions = (task.question for task in file.tasks[:SAMPLE])
        choices = with_every_option(labels_of(answers, file.reading.answer[0]), questions)
        spellings = usual_spellings(answers) if choices and scorer not in (None, "literal") else {}
    if study.scorer is None and scorer == "exact" and not choices:
        _refuse_what_no_reply_would_match(file.tasks[:SAMPLE], path)

    tasks = file.tasks
    if any(spelling != usual for spelling, usual in spellings.items()):
        tasks = [task._replace(answer=spellings[task.answer]) for task in tasks]
    found = chosen_tasks(study, tasks, ROUTING_LABEL if is_routing else f"the file {path.name}", {})
    if scorer and choices and choices == study.choices:
        _refuse_other_answers(found["tasks"], choices, scorer, path)
    if scorer == "gaia":
        if study.columns.answer_list == "set":
            raise BadInput("GAIA's rule takes a list in its order; leave out either --scorer gaia or --answer-list set")
        _refuse_numbers_with_commas(found["tasks"], path)
    settled = {"reading": file.reading, "scorer": scorer, "choices": choices, "instructions": instructions}
    return found | settled | {"private": not (study.public or is_routing)}


def chosen_tasks(
    study: StudySettings, tasks: list[Entry], label: str, attachments: Mapping[str, object]
) -> dict[str, Any]:
    """Return the inputs that say which of these tasks the study takes, and in which order."""
    sample = draw(tasks, study.episodes, study.seeds.start if study.shuffle else None, attachments)
    chosen = [_checked(tasks[position], label) for position in sample.positions]
    if len(chosen) < sample.drawn_from:
        label = f"a random sample from the {sample.drawn_from:,} tasks of {label}"
    elif not study.shuffle and study.episodes and study.episodes < len(tasks):
        label = f"the first {study.episodes:,} of the {len(tasks):,} rows of {label}"
    found = {"tasks": chosen, "episodes": len(chosen), "duplicates": sample.duplicates, "label": label}
    if study.learn and not study.shuffle:  # a repeat among the first rows must not pull a later row in among them
        found["learn"] = sum(position < study.learn for position in sample.positions)
    return found


def _checked(task: Entry, label: str) -> FileTask:
    others = [other for other in dict.fromkeys(task.alternatives) if other != task.answer]
    return validate(FileTask, task._asdict() | {"alternatives": others}, f"{label}, task {task.id[:200]}")


def _list_of_labels(file: TaskFile) -> str:
    """Return the sentence that tells the labels, where each answer is a list of them. Otherwise return no text."""
    labels = labels_of([item for task in file.tasks for item in task.answer.split(", ")], file.reading.answer[0])
    return f"The answer is a list, with commas, of one or more of: {', '.join(labels)}." if labels else ""


def _refuse_what_no_reply_would_match(tasks: list[Entry], path: Path) -> None:
    sentences, lists = list(filter(is_prose, tasks)), list(filter(may_be_a_list, tasks))
    if len(sentences) > MOST_SENTENCES * len(tasks):
        raise BadInput(
            f"{path}: many answers are whole sentences, such as {brief(sentences[0].answer)}, which no reply would"
            " match; take the short answer out of them with --answer-pattern, name another column with"
            " --answer-column, score them with your own scorer from --code, or insist with --scorer exact"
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
