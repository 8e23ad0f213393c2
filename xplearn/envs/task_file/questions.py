"""A question comes from one column, or from several through a template. Its options get the letters from A on."""

import json
import re
import string
from typing import NamedTuple

from xplearn.core.data import brief, field_of
from xplearn.core.errors import BadInput
from xplearn.core.tables import Row
from xplearn.envs.scoring.options import options_in
from xplearn.envs.task_file.cells import as_conversation, as_list, text_of
from xplearn.envs.task_file.columns import Table, are_most, holds_options

LETTERS = string.ascii_uppercase
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}\n]+)\}")
_LINE_OF_AN_OPTION = re.compile(r"\(?\w[).] ?\{([^{}]+)\}")
_OWN_LETTER = re.compile(r"\(?([A-Z]|[a-z](?=[).:] ))[).:] ?")


class Option(NamedTuple):
    label: str
    """The file's answers may know the option by this label. It is empty if the file gives none."""
    text: str


def names_in(template: str) -> list[str]:
    return [found[1] for found in _PLACEHOLDER.finditer(template) if found[1]]


class Template:
    def __init__(self, text: str, table: Table, answers: list[str], *, tasks_have_files: bool) -> None:
        text = text.replace("\\n", "\n")  # a shell passes the two characters on
        self._lines = [(line, _LINE_OF_AN_OPTION.fullmatch(line)) for line in text.split("\n")]
        self._columns = {name: table.chosen(name, "--question-template") for name in names_in(text)}
        self.columns = list(dict.fromkeys(self._columns.values()))
        self._own = [column for column in self.columns if column not in table.beside]
        self.options = next(filter(holds_options, self.columns), None)
        if not (self._own or tasks_have_files):
            raise table.bad("--question-template names no column", "put a column's name in braces, as in {question}")
        if given_away := [column for column in self.columns if column in answers]:
            raise BadInput(f"--question-template would put the answer, {brief(given_away[0])}, into the question")

    def fill(self, row: Row) -> str:
        def value(placeholder: re.Match[str]) -> str:
            return _shown(row, self._columns[placeholder[1]]) if placeholder[1] else placeholder[0][0]

        if self._own and all(row.fields.get(column) in (None, "") for column in self._own):
            raise row.bad(f"{brief(self._own[0])} is empty")
        lines = (line for line, option in self._lines if not (option and self._is_empty(option[1], row)))
        return _PLACEHOLDER.sub(value, "\n".join(lines)).strip()

    def _is_empty(self, name: str, row: Row) -> bool:
        return row.fields.get(self._columns[name]) in (None, "")


def _shown(row: Row, column: str) -> str:
    value = as_conversation(row.fields.get(column)) or row.fields.get(column)
    if holds_options(column) and (options := options_of(row, column)):
        if _only_repeats_letters(options, row):
            return ""
        return "\n".join(f"({letter}) {option.text}" for letter, option in zip(LETTERS, options, strict=False))
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "\n".join(text_of(item, row, column) for item in value)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=lambda item: text_of(item, row, column))
    return text_of(value, row, column)


def _only_repeats_letters(options: list[Option], row: Row) -> bool:
    """Return whether the options are the bare letters of those that another cell lists with their texts."""
    letters = [option.text.strip("()").upper() for option in options]
    if letters != list(LETTERS[: len(letters)]):
        return False
    return any(list(options_in(cell)) == letters for cell in row.fields.values() if isinstance(cell, str))


def options_of(row: Row, column: str) -> list[Option]:
    """Return the options in a cell, in any of the forms that data sets publish. Return none if it has another form."""
    value = row.fields.get(column)
    labels, texts = field_of(value, "label"), field_of(value, "text")
    if isinstance(labels, list) and isinstance(texts, list):
        pairs = list(zip(labels, texts, strict=False))
    elif isinstance(value, dict):
        pairs = [(label, text) for label, text in value.items() if text is not None]
    else:
        pairs = list(map(_label_and_text, as_list(value) or []))
    if len(pairs) > len(LETTERS) or any(text is None or isinstance(text, list | dict) for _, text in pairs):
        return []
    options = [Option(text_of(label, row, column), text_of(text, row, column)) for label, text in pairs]
    own = [_OWN_LETTER.match(option.text) for option in options]
    if all(mark and mark[1].upper() == letter for mark, letter in zip(own, LETTERS, strict=False)):
        return [Option(option.label, _OWN_LETTER.sub("", option.text, count=1)) for option in options]
    return options


def _label_and_text(item: object) -> tuple[object, object]:
    """Return the parts of one option. An object of two fields may name them in any way, if its label is a letter."""
    if isinstance(item, list) and len(item) == 1:
        (item,) = item
    if not isinstance(item, dict):
        return "", item
    if "text" not in item and len(item) == 2:
        first, second = item.values()
        for label, text in ((first, second), (second, first)):
            if isinstance(label, str) and len(label) == 1 and label in LETTERS:
                return label, text
    return item.get("label"), item.get("text")


def as_letters(answers: list[str], rows: list[Row], column: str) -> list[str] | None:
    """Return the letters of the options that the answers give by label, text or position, or None if they do not."""
    options = [options_of(row, column) for row in rows]
    pairs = list(zip(answers, options, strict=True))
    if all(answer in [option.label for option in its] for answer, its in pairs):
        return [LETTERS[[option.label for option in its].index(answer)] for answer, its in pairs]
    if all(answer in [option.text for option in its] for answer, its in pairs):
        return [LETTERS[[option.text for option in its].index(answer)] for answer, its in pairs]
    are_positions = [bool(re.fullmatch("[0-9]{1,2}", answer)) and int(answer) <= len(its) for answer, its in pairs]
    if not all(are_positions):
        are_texts = are_most(answer in [option.text for option in its] for answer, its in pairs)
        if are_most(are_positions) and not are_texts:
            odd = are_positions.index(False)
            raise rows[odd].bad(
                f"the other answers are positions in {brief(column)}, but {brief(answers[odd])} is none; mend this row"
                " or delete it"
            )
        return None
    from_zero = any(int(answer) == 0 for answer in answers)
    from_one = any(int(answer) == len(its) for answer, its in pairs)
    if from_zero == from_one:
        raise rows[0].bad(
            f"the answers are positions in {brief(column)}, but do not show whether those count from 0 or from 1;"
            " write them as letters"
        )
    return [LETTERS[int(answer) - from_one] for answer in answers]
