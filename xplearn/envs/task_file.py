"""A user's own tasks are read from a CSV or JSONL file."""

import re
from itertools import islice
from pathlib import Path

from pydantic import Field

from xplearn.core.data import Data, brief
from xplearn.core.errors import BadInput
from xplearn.core.files import validate
from xplearn.core.tables import Header, Row, read_rows

TASK_LIMIT = 10_000

# A spreadsheet saves a number as it shows it, which may be with a sign, a currency or a percent sign.
_SHOWN_NUMBER = r"[-+$€£¥\s]*(?:{})[%$€£¥\s]*"
_THOUSANDS_COMMA = re.compile(_SHOWN_NUMBER.format(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?"))
_DECIMAL_COMMA = re.compile(_SHOWN_NUMBER.format(r"\d+(?:[.\s]\d{3})*,\d+(?:[eE][-+]?\d+)?"))
_THOUSANDS_POINT = re.compile(_SHOWN_NUMBER.format(r"[1-9]\d{0,2}(?:\.\d{3})+"))
_SHORTENED = re.compile(r"-?\d\.\d{4,5}E\+1\d")  # Excel shows a number of 12 or more digits like this
_FORMULA_ERROR = re.compile(r"#(?:N/A|NAME\?|(?:REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC|ERROR)!|#{3,})")
_FIGURE = re.compile(_SHOWN_NUMBER.format(r"\d(?:[\d.,]|\s\d)*") + r"(?: \w+)?")  # such as "1,234.5" or "24 tasks"
_TOTALS_LABEL = re.compile(
    r"(?:(?:grand |sub[- ]?)?totals?|sum|count|average|mean|summe|gesamt|ergebnis|合计|总计|小计|汇总) ?[:：]?",
    re.IGNORECASE,
)


class FileTask(Data):
    id: str = Field(min_length=1, max_length=200)
    question: str = Field(min_length=1, max_length=100_000)
    answer: str = Field(min_length=1, max_length=10_000)


class Columns(Data):
    """Each part of a task is in the column named here. None stands for the column that has the part's own name."""

    question: str | None = None
    answer: str | None = None
    id: str | None = None


def read_tasks(path: Path, columns: Columns) -> list[FileTask]:
    """Return the tasks in the file's order. If the file has no ids, the tasks are numbered from 1."""
    rows = list(islice(read_rows(path), TASK_LIMIT + 1))
    if not rows:
        raise BadInput(f"{path}: holds no tasks; it needs rows with a question and an answer, below a header if CSV")
    if len(rows) > TASK_LIMIT:
        raise rows[-1].bad(f"more tasks than the limit of {TASK_LIMIT:,}; use a part of the file")
    has_ids = columns.id is not None or any(row.columns_named("id") for row in rows)
    taken: dict[str, Row] = {}
    tasks = []
    for number, row in enumerate(rows, 1):
        question, answer = _column(row, "question", columns.question), _column(row, "answer", columns.answer)
        if question == answer:
            raise row.bad(f"--question-column and --answer-column both name the column {brief(answer)}")
        _refuse_totals(row, answer)
        _refuse_spoiled_cells(row, question, answer)
        fields = {
            "id": row.claim_id(_column(row, "id", columns.id), taken) if has_ids else str(number),
            "question": row.required(question).strip(),
            "answer": _answer(row, answer),
        }
        tasks.append(validate(FileTask, fields, row.place))
    return tasks


def _column(row: Row, part: str, chosen: str | None) -> str:
    """Return the one column of the row that holds this part of the task."""
    return row.column(part if chosen is None else chosen, f"name the one that holds the {part} with --{part}-column")


def _refuse_totals(row: Row, answer_column: str) -> None:
    """Raise BadInput for a spreadsheet's row of totals, which has a label such as "Total" and otherwise only figures.

    The row is not skipped, since a real task can look the same.
    """
    if row.header is None:
        return
    texts = {column: cell for column, cell in row.fields.items() if cell and not _FIGURE.fullmatch(cell)}
    if texts and answer_column not in texts and all(map(_TOTALS_LABEL.fullmatch, texts.values())):
        raise row.bad(
            f"the row {brief(list(row.fields.values()))} looks like a row of totals; delete it, or, if it is a task,"
            " save the tasks as JSONL"
        )


def _refuse_spoiled_cells(row: Row, question_column: str, answer_column: str) -> None:
    """Raise BadInput where a spreadsheet may have saved something else than the cell's value."""
    if row.header is None:
        return
    answer, or_jsonl = row.text(answer_column), "or, if it is right as it stands, save the tasks as JSONL"
    if error := next(filter(_FORMULA_ERROR.fullmatch, (row.text(question_column), answer)), None):
        raise row.bad(f"{brief(error)} is a spreadsheet's error; mend that cell, {or_jsonl}")
    if _SHORTENED.fullmatch(answer):
        raise row.bad(f"the answer {brief(answer)} may have lost digits; format its cell as text, {or_jsonl}")
    if row.header.delimiter == ";" and _THOUSANDS_POINT.fullmatch(answer):
        raise row.bad(
            f"in a file with semicolons, the point in the answer {brief(answer)} may separate thousands;"
            f" write the number without it, {or_jsonl}"
        )


def _answer(row: Row, column: str) -> str:
    if isinstance(value := row.fields[column], bool):
        return str(value).lower()
    answer = row.required(column).strip()
    if _may_be_number_with_comma(answer, row.header):
        raise row.bad(
            f"the answer {brief(answer)} could be a number or a list, and would be scored as a list; write a number"
            " with no comma, as in 1234.5, and a list with a space after each comma, as in 3, 5"
        )
    return answer


def _may_be_number_with_comma(answer: str, header: Header | None) -> bool:
    """Return whether the comma could separate thousands, or could be a decimal comma from a spreadsheet."""
    has_decimal_commas = header is not None and header.delimiter != ","
    return bool(_THOUSANDS_COMMA.fullmatch(answer) or (has_decimal_commas and _DECIMAL_COMMA.fullmatch(answer)))
