"""A spreadsheet may save what is no task, or something else than a cell's value. Such a file is refused."""

import re

from xplearn.core.data import brief
from xplearn.core.tables import Row

_OR_JSONL = "or, if it is right as it stands, save the tasks as JSONL"
# A spreadsheet saves a number as it shows it, which may be with a sign, a currency or a percent sign.
_SHOWN_NUMBER = r"[-+$€£¥\s]*(?:{})[%$€£¥\s]*"
_DECIMAL_COMMA = re.compile(_SHOWN_NUMBER.format(r"\d+(?:[.\s]\d{3})*,\d+(?:[eE][-+]?\d+)?"))
_THOUSANDS_COMMA = re.compile(_SHOWN_NUMBER.format(r"[1-9]\d{0,2}(?:,\d{3})+"))
_THOUSANDS_POINT = re.compile(_SHOWN_NUMBER.format(r"[1-9]\d{0,2}(?:\.\d{3})+"))
_AMOUNT = r"[$€£¥]?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?"
_ACCOUNTANTS_NEGATIVE = re.compile(rf"[$€£¥]? ?\({_AMOUNT}\)|{_AMOUNT}-")
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_TAKEN_FOR_A_DATE = re.compile(rf"\d\d?-{_MONTH}|{_MONTH}-\d\d")  # Excel saves 1/2 as 2-Jan
_WITHOUT_A_CENTURY = re.compile(rf"\d\d?-{_MONTH}-\d\d")
_SHORTENED = re.compile(r"-?\d\.\d{4,5}E\+1\d")  # Excel shows a number of 12 or more digits like this
_FORMULA_ERROR = re.compile(r"#(?:N/A|NAME\?|(?:REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC|ERROR)!|#{3,})")
_FIGURE = re.compile(_SHOWN_NUMBER.format(r"\d(?:[\d.,]|\s\d)*") + r"(?: \w+)?")  # such as "1,234.5" or "24 tasks"
_TOTALS_LABEL = re.compile(
    r"(?:(?:grand |sub[- ]?)?totals?|sum|count|average|mean|summe|gesamt|ergebnis|合计|总计|小计|汇总) ?[:：]?",
    re.IGNORECASE,
)


def refuse_spoiled_rows(rows: list[Row], question_columns: list[str], answer_column: str) -> None:
    header = rows[0].header
    if header is None:
        return
    checked: dict[str, Row] = {}
    for row in rows:
        answer = row.fields[answer_column]
        if not answer or _FIGURE.fullmatch(answer):
            _refuse_totals(row, answer_column)
        for column in (*question_columns, answer_column):
            if (cell := row.fields[column]).startswith("#") and _FORMULA_ERROR.fullmatch(cell):
                raise row.bad(f"{brief(cell)} is a spreadsheet's error; fix that cell, {_OR_JSONL}")
        if answer not in checked:
            checked[answer] = row
            _refuse_spoiled_answer(row, answer, header.delimiter)
    _refuse_accountants_negatives(checked)


def _refuse_accountants_negatives(rows_by_answer: dict[str, Row]) -> None:
    """Raise BadInput for (7) or 7- among other numbers. With no others, (7) is an option's number."""
    negative = next(filter(_ACCOUNTANTS_NEGATIVE.fullmatch, rows_by_answer), None)
    if negative and any(map(_FIGURE.fullmatch, rows_by_answer.keys() - {negative})):
        problem = f"the answer {brief(negative)} may be a negative number; write it with the minus first, {_OR_JSONL}"
        raise rows_by_answer[negative].bad(problem)


def _refuse_totals(row: Row, answer_column: str) -> None:
    """Raise BadInput for a spreadsheet's row of totals, which has a label such as "Total" and otherwise only figures.

    The row is not skipped, since a real task can look the same.
    """
    texts = {column: cell for column, cell in row.fields.items() if cell and not _FIGURE.fullmatch(cell)}
    if texts and answer_column not in texts and all(map(_TOTALS_LABEL.fullmatch, texts.values())):
        raise row.bad(
            f"the row {brief(list(row.fields.values()))} looks like a row of totals; delete it, or, if it is a task,"
            " save the tasks as JSONL"
        )


def _refuse_spoiled_answer(row: Row, answer: str, delimiter: str) -> None:
    """Raise BadInput where a spreadsheet may have saved something else than the cell's value."""
    if _TAKEN_FOR_A_DATE.fullmatch(answer):
        raise row.bad(f"a spreadsheet may have turned the answer into the date {brief(answer)}; fix it, {_OR_JSONL}")
    if _WITHOUT_A_CENTURY.fullmatch(answer):
        raise row.bad(f"the date {brief(answer)} has lost its century; write its year in four digits, {_OR_JSONL}")
    if _SHORTENED.fullmatch(answer):
        raise row.bad(f"the answer {brief(answer)} may have lost digits; format its cell as text, {_OR_JSONL}")
    has_thousands = delimiter == "\t" and _THOUSANDS_COMMA.fullmatch(answer)
    if delimiter not in ("", ",") and _DECIMAL_COMMA.fullmatch(answer) and not has_thousands:
        raise row.bad(
            f"the answer {brief(answer)} could be a number or a list; write a number with no comma, as in 1234.5,"
            " and a list with a space after each comma, as in 3, 5"
        )
    if delimiter == ";" and _THOUSANDS_POINT.fullmatch(answer):
        raise row.bad(
            f"in a file with semicolons, the point in the answer {brief(answer)} may separate thousands;"
            f" write the number without it, {_OR_JSONL}"
        )
