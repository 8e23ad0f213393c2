"""A file's columns become tasks. What would drop a part of the question in silence is refused."""

import string
from collections.abc import Sequence
from functools import partial
from itertools import islice, takewhile, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from xplearn.core.data import brief
from xplearn.core.errors import BadInput
from xplearn.core.files import MB
from xplearn.core.tables import Row, read_rows
from xplearn.core.tables.row import IsHeader
from xplearn.core.text import listed
from xplearn.envs.scoring.options import options_in
from xplearn.envs.task_file import columns
from xplearn.envs.task_file.answers import SAMPLE, read_answers
from xplearn.envs.task_file.attachments import (
    FIXED_QUESTION,
    AttachedFile,
    file_column,
    files_of,
    has_a_file_column,
    parts_of,
    refuse_arrays,
    refuse_unsent_files,
)
from xplearn.envs.task_file.cells import as_conversation, text_of
from xplearn.envs.task_file.columns import Table
from xplearn.envs.task_file.leaks import Leaks, is_named_like_an_answer
from xplearn.envs.task_file.other_columns import as_a_question, values_of, withheld_columns
from xplearn.envs.task_file.questions import LETTERS, Template, as_letters, names_in, options_of
from xplearn.envs.task_file.spreadsheets import refuse_spoiled_rows
from xplearn.envs.task_file.task import Columns, Entry, FileReading

FILE_LIMIT = 2048 * MB
ROW_LIMIT = 2_000_000
FEW_CONFLICTS = 0.01
MANY_CONFLICTS = 0.25
_FIRST_LETTERS = frozenset(LETTERS[:10])


class TaskFile(NamedTuple):
    tasks: list[Entry]
    """The tasks are in the file's order. If the file has no ids, they are numbered from 1."""
    reading: FileReading
    table: Table | None = None
    """The table is kept for a template, and for a user's agent or scorer."""
    files: Sequence[AttachedFile | None] = ()
    """If a column has files, each task has an entry here."""

    def given_columns(self, position: int) -> dict[str, Any]:
        table = self.table
        return values_of(table.rows[position], self.reading.given, table.nested) if table else {}

    def whole_row(self, position: int) -> dict[str, Any]:
        """Return every column but that of the task's file."""
        assert self.table is not None
        of_the_file = parts_of(self.table, self.reading.file)
        kept = [column for column in self.table.columns if column not in of_the_file]
        return values_of(self.table.rows[position], kept, self.table.nested)

    def besides_the_question(self, for_an_agent: bool) -> dict[str, object]:
        """Return, by a task's id, what else must be the same in a task that repeats it."""
        files: dict[str, object] = {task.id: file for task, file in zip(self.tasks, self.files, strict=False)}
        if not (for_an_agent and (table := self.table)):
            return files
        if not (self.reading.answer and self.reading.question):  # two games of a benchmark may have one instruction
            return {task.id: task.id for task in self.tasks}
        parts = columns.like_context(table, self.reading.given, self.reading.answer[0])
        return {
            task.id: (task.answer, files.get(task.id), *(str(row.fields.get(part)) for part in parts))
            for task, row in zip(self.tasks, table.rows, strict=True)
        }


def read_tasks(
    path: Path, settings: Columns, most: int = ROW_LIMIT, *, for_an_agent: bool = False, needs_answers: bool = True
) -> TaskFile:
    """Return the tasks of the file. Raise BadInput as soon as it has more rows than `most`.

    A user's agent gets the other columns too, and may need neither a question nor an answer. `needs_answers` is false
    for a scorer that can do without them.
    """
    is_header = columns.is_header if needs_answers and not for_an_agent else columns.is_header_without_answers
    rows = _rows(path, settings, most, partial(is_header, settings=settings))
    table = Table(rows, [*names_in(settings.question_template or ""), *settings.given])
    has_answers = (needs_answers and not for_an_agent) or columns.has_answers(table, settings.answer)
    of_answers = columns.answer_columns(table, settings.answer) if has_answers else []
    if not for_an_agent and settings.file != "none":
        refuse_arrays(table, [*names_in(settings.question_template or ""), *of_answers])
    has_files = has_a_file_column(table, settings.file, of_answers)
    template = _template(table, settings, of_answers, has_files)
    leaks = Leaks(table, of_answers[0]) if of_answers else None
    if template:
        of_questions = template.columns
        if leaks:
            leaks.refuse(of_questions)
    elif settings.question is None and not table.named(columns.QUESTIONS) and (for_an_agent or has_files):
        if not for_an_agent:
            advice = f"name it with --question-column, or if there is none, ask the same of all, as in {FIXED_QUESTION}"
            raise table.bad("the tasks have files, but no column has one of the usual names for a question", advice)
        of_questions = []
    else:
        may_suggest = leaks.may_suggest if leaks else lambda column: not is_named_like_an_answer(column)
        of_questions = [columns.question_column(table, settings.question, of_answers, may_suggest)]
    if of_answers:
        refuse_spoiled_rows(rows, of_questions, of_answers[0])
    of_ids = columns.id_column(table, settings.id)
    used = [*of_questions, *of_answers, *filter(None, [of_ids])]
    of_files = file_column(table, settings.file, used)
    files = files_of(table, of_files, path) if of_files else []
    ignored = [column for column in table.columns if column not in (*used, *parts_of(table, of_files))]
    if of_files in of_questions:
        problem = f"the question would show the names under {brief(of_files)}, which may give the answers away"
        raise BadInput(f"{table.place}: {problem}; leave that column out of the question, as in {FIXED_QUESTION}")
    if not (for_an_agent or of_files or settings.file):
        refuse_unsent_files(table, of_questions, ignored, path)
    given: list[str] = []
    if for_an_agent:
        ignored = withheld_columns(table, ignored, leaks, settings.given, has_a_scorer=not needs_answers)
        left_out = {*ignored, *of_answers, *([] if template else of_questions), *parts_of(table, of_files), "id"}
        given = [column for column in table.columns if column not in left_out]
    elif leaks and not template:
        _refuse_unused_parts(table, of_questions[0], ignored, of_answers[0], leaks)
    elif not template:
        _refuse_parts_without_answers(table, of_questions[0], ignored)

    ids = [row.text(of_ids).strip() for row in rows] if of_ids else list(map(str, range(1, len(rows) + 1)))
    if template:
        questions = list(map(template.fill, rows))
    elif of_questions:
        questions = [_question(row, of_questions[0]) for row in rows]
    else:
        questions = [as_a_question(row, given) or f"Task {id}" for id, row in zip(ids, rows, strict=True)]
    no_answers: list[tuple[str, ...]] = [("",)] * len(rows)
    answers, rule = read_answers(rows, of_answers, settings) if of_answers else (no_answers, "")
    options = template.options if template and of_answers else None
    if options and (letters := as_letters([one[0] for one in answers], rows, options)):
        answers, rule = [(letter,) for letter in letters], "the letter of the option that it points to"
    conflicts = [] if for_an_agent else _conflicts(list(zip_longest(questions, files)), answers)
    if leaks and not for_an_agent:
        if not template:
            _refuse_unseen_options(table, of_questions[0], list(filter(leaks.may_suggest, ignored)), answers)
        elif settings.question_template:
            _refuse_left_out_options(table, settings.question_template, questions, answers, ignored, leaks)
        _check_conflicts(table, conflicts, settings.question_template, of_questions, ignored, leaks)

    tasks = [Entry(id, asked, right[0], right[1:]) for id, asked, right in zip(ids, questions, answers, strict=True)]
    encoding = rows[0].header.encoding if rows[0].header else ""
    reading = FileReading(
        rows=len(rows),
        question=[of_files] if template and of_files and not of_questions else of_questions,
        answer=of_answers,
        id=of_ids,
        file=of_files,
        ignored=[*ignored, *table.ignored_beside],
        given=given,
        answer_rule=rule,
        conflicts=len(conflicts),
        encoding="" if encoding.lower().startswith(("utf", "ascii")) else encoding,
    )
    return TaskFile(tasks, reading, table if for_an_agent or template or not needs_answers else None, files)


def _check_conflicts(
    table: Table,
    conflicts: list[tuple[int, int]],
    template: str | None,
    of_questions: list[str],
    ignored: list[str],
    leaks: Leaks,
) -> None:
    # A user who gave a template has chosen the columns, and a few conflicts may be mistakes in the labels.
    if template and (len(of_questions) == 1 or len(conflicts) <= FEW_CONFLICTS * len(table.rows)):
        return
    suspects = [column for column in ignored if conflicts and leaks.may_suggest(column)]
    suspects = [column for column in suspects if not leaks.follows_from_the_label(column)]
    if len(conflicts) < MANY_CONFLICTS * len(table.rows):  # with more, those numbers are what the question is about
        suspects = [column for column in suspects if not columns.only_points_to_context(table, column)]
    question = template or f"{{{of_questions[0]}}}"
    _refuse_what_tells_repeats_apart(table, conflicts, question, suspects, has_template=template is not None)


def _rows(path: Path, settings: Columns, most: int, is_header: IsHeader) -> list[Row]:
    rows = list(islice(read_rows(path, limit=FILE_LIMIT, is_header=is_header, sheet=settings.sheet), most + 1))
    if not rows:
        raise BadInput(f"{path}: holds no tasks; it needs rows with a question and an answer, below a header if CSV")
    if len(rows) > most:
        advice = "use a part of the file" if most == ROW_LIMIT else "take a sample with --episodes N"
        raise rows[-1].bad(f"more tasks than the limit of {most:,}; {advice}")
    return rows


def _template(table: Table, settings: Columns, answers: list[str], has_files: bool) -> Template | None:
    if settings.question_template is None:
        return None
    if settings.question not in (None, *names_in(settings.question_template)):
        raise BadInput("give either --question-column or --question-template")
    return Template(settings.question_template, table, answers, tasks_have_files=has_files)


def _question(row: Row, column: str) -> str:
    value = row.fields.get(column)
    return text_of(as_conversation(value) or value, row, column) or row.required(column)


def _refuse_unused_parts(table: Table, asked: str, ignored: list[str], answer: str, leaks: Leaks) -> None:
    """Raise BadInput if an ignored column is named like a part of the question. A second answer key is no such part."""
    parts = [one for one in columns.like_context(table, ignored, answer) if not columns.are_equal(table, one, asked)]
    question = f"{{{asked}}}"
    leave_it = f"to leave it out, {columns.template_flag(question, [])}"
    if needed := list(filter(leaks.may_suggest, parts)):
        use_it = columns.template_flag(question, needed, columns.first_number(table, answer))
        kind = "text beside the rows under" if needed[0] in table.beside else "column"
        problem = f"the {kind} {brief(needed[0])} is named like a part of the question"
        if program := next((column for column in needed if leaks.may_solve(column, asked)), None):
            others = columns.template_flag(question, [column for column in needed if column != program])
            raise BadInput(
                f"{table.place}: the column {brief(program)} may hold the solution, which would give the answer away;"
                f" to leave it out, give {others}, and only if it is a part of the question, {use_it}"
            )
        if len(needed) > 1:
            raise BadInput(
                f"{table.place}: {problem}, like {listed([brief(one) for one in needed[1:]])}; to use"
                f" them, give {use_it}, and to leave one out, delete it there"
            )
        raise BadInput(f"{table.place}: {problem}; to use it, give {use_it}, and {leave_it}")
    if passage := next(filter(leaks.is_passage, parts), None):
        problem = f"the column {brief(passage)} is named like a part of the question, but may give the answer away"
        raise BadInput(f"{table.place}: {problem}; {leave_it}")


def _refuse_parts_without_answers(table: Table, asked: str, ignored: list[str]) -> None:
    """With no answers, nothing shows whether such a column as `code` is a part of the question or its solution."""
    parts = [one for one in columns.like_context(table, ignored, "") if not columns.are_equal(table, one, asked)]
    if parts := [part for part in parts if not is_named_like_an_answer(part)]:
        question = f"{{{asked}}}"
        raise BadInput(
            f"{table.place}: the column {brief(parts[0])} is named like a part of the question; to leave it out, give"
            f" {columns.template_flag(question, [])}, and if it gives no answer away, put it into that template"
        )


def _refuse_unseen_options(table: Table, question: str, ignored: list[str], answers: list[tuple[str, ...]]) -> None:
    """Raise BadInput if the answers are letters, and other columns may hold the options that they stand for."""
    marks = [answer[0].strip("()").upper() for answer in answers]
    letters = _FIRST_LETTERS.intersection(marks)
    are_letters = columns.are_most(mark in letters for mark in marks) and (question.isdigit() or {"A", "B"} <= letters)
    if not are_letters or _show_options([_question(row, question) for row in table.rows[:100]]):
        return
    filled = list(filter(table.is_filled, ignored))
    problem = f"{table.place}: the answers are letters, but the model would see no options"
    otherwise = f"and otherwise {columns.template_flag(f'{{{question}}}', [])}"
    for column in filled:
        if len(options_of(table.rows[0], column)) > 1:
            raise BadInput(f'{problem}; if {brief(column)} holds them, rename it to "options", and otherwise delete it')
    others = _by_letter(filled)
    if len(others) > 1 and letters <= others.keys():
        asked = "\\n".join([f"{{{question}}}", *(f"({letter}) {{{column}}}" for letter, column in others.items())])
        instead = "in place of --question-column, " if question.isdigit() else ""
        raise BadInput(
            f"{problem}; {instead}give {columns.template_flag(asked, [])} if those columns hold them, {otherwise}"
        )


def _refuse_left_out_options(
    table: Table, template: str, questions: list[str], answers: list[tuple[str, ...]], ignored: list[str], leaks: Leaks
) -> None:
    """Raise BadInput if the answers only point to options, which the template leaves out."""
    rows, asked = table.rows[:100], questions[:100]
    marks = [answer[0].strip("()").upper() for answer in answers[:100]]
    are_letters = columns.are_most(mark in _FIRST_LETTERS for mark in marks)
    if not (are_letters or columns.are_most(mark in set(string.digits) for mark in marks)) or _show_options(asked):
        return

    def are_unseen(options: list[list[str]]) -> bool:
        is_unseen = [
            len(texts) > 1 and mark not in texts and not all(text in question for text in texts)
            for texts, mark, question in zip(options, marks, asked, strict=True)
        ]
        return 2 * sum(is_unseen) > len(rows)

    problem = f"{table.place}: the answers point to options, but the model would see none"
    one_each = [column for column in columns.option_columns(table, leaks.answer_column) if column in ignored]
    if are_unseen([[str(row.fields.get(column)) for column in one_each] for row in rows]):
        flag = columns.template_flag(template, one_each, columns.first_number(table, leaks.answer_column))
        raise BadInput(f"{problem}; give {flag}")
    for column in filter(leaks.may_suggest, ignored):
        is_named_so = columns.holds_options(column)
        if (is_named_so or are_letters) and are_unseen([[one.text for one in options_of(row, column)] for row in rows]):
            if is_named_so:
                raise BadInput(f"{problem}; give {columns.template_flag(template, [column])}")
            raise BadInput(
                f'{problem}; if {brief(column)} holds them, rename it to "options", and otherwise delete that column'
            )
    for column in filter(table.columns.__contains__, names_in(template)) if are_letters else ():
        is_a_list = columns.are_most(len(options_of(row, column)) > 1 for row in rows)
        if is_a_list and not columns.holds_options(column):
            raise BadInput(
                f"{table.place}: the answers are letters, but the model would see no letter before the items of"
                f' {brief(column)}; if those are the options, rename that column to "options"'
            )


def _show_options(questions: list[str]) -> bool:
    """Return whether the questions list their options. A few may list other things by letter."""
    return 4 * sum(len(options_in(question)) > 1 for question in questions) >= len(questions)


def _by_letter(names: list[str]) -> dict[str, str]:
    """Return the columns by the letters in which their names end, if several do, or else by their order."""
    last_words = {columns.spelled(name).rpartition(" ")[2].upper(): name for name in names}
    lettered = {letter: last_words[letter] for letter in takewhile(last_words.__contains__, LETTERS)}
    return lettered if len(lettered) > 1 else dict(zip(LETTERS, names, strict=False))


def _conflicts(questions: Sequence[object], answers: list[tuple[str, ...]]) -> list[tuple[int, int]]:
    """Return the position of each row that repeats a question with another answer, and that of the first to ask it."""
    first: dict[object, int] = {}
    pairs = ((position, first.setdefault(question, position)) for position, question in enumerate(questions))
    return [(later, earlier) for later, earlier in pairs if answers[later] != answers[earlier]]


def _refuse_what_tells_repeats_apart(
    table: Table, conflicts: list[tuple[int, int]], question: str, ignored: list[str], *, has_template: bool
) -> None:
    """Raise BadInput if an ignored column differs between rows that have one question and different answers."""
    pairs = [(table.rows[later], table.rows[earlier]) for later, earlier in conflicts[:SAMPLE]]
    differing = {
        column: [one for one, other in pairs if one.fields.get(column) != other.fields.get(column)]
        for column in ignored
    }
    if not any(differing.values()):
        return

    def likeness_to_context(name: str) -> tuple[bool, int]:
        """Text is likelier to be the context than an object is, and so is the column with the most to read."""
        values = [row.fields.get(name) for row in differing[name]]
        return any(not isinstance(value, dict) for value in values), sum(len(str(value)) for value in values)

    column = max(differing, key=likeness_to_context)
    or_leave_it = "" if has_template else f", and to leave it out, {columns.template_flag(question, [])}"
    raise differing[column][0].bad(
        f"this row repeats an earlier question with another answer, and the column {brief(column)} tells the two"
        f" apart; to use it, give {columns.template_flag(question, [column])}{or_leave_it}"
    )
