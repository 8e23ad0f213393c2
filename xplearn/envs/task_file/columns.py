"""The columns of a file of tasks are known by their usual names."""

import re
import shlex
import string
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache, partial
from itertools import chain, count, islice, product

from xplearn.core.data import brief
from xplearn.core.errors import BadInput
from xplearn.core.tables import Row
from xplearn.envs.task_file.cells import as_list, is_a_pointer
from xplearn.envs.task_file.task import Columns


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(","))


# Of several, the first is the question.
QUESTIONS = _names(
    "question, questions, question text, question stem, problem, instruction, prompt, query, input, inputs, input text,"
    " text, sentence, utterance, message, review, tweet, content, body, q, frage, pregunta, 问题, 题目,"
    " claim, statement, assertion"
)
ALTERNATIVES = _names(
    "answers, answers text, aliases, answer aliases, alternatives, targets, references, gold answers, golden answers,"
    " correct answers, accepted answers, acceptable answers, possible answers"
)
LABELS = _names("label, label text, label name, labels, gold label, category, class, intent, sentiment, 标签")
# The first group that a file has a column of gives the answer. Two columns of one group are ambiguous.
_ANSWERS = (
    _names(
        "answer, answer value, answer key, final answer, correct answer, right answer, reference answer, gold answer,"
        " target, gold, ground truth, groundtruth, gt, expected, expected answer, expected output, ideal, antwort,"
        " respuesta, 答案"
    ),
    ALTERNATIVES,
    _names("label text, label name, gold label"),
    (*LABELS, *_names("output, response, completion, solution, reference, correct")),
)
SURE_ANSWERS = (*_ANSWERS[0], *ALTERNATIVES)
_IDS = _names("id, task id, question id, qid, uid, unique id, idx")
_NAMES_THE_RIGHT_ONE = re.compile(r"\b(?:answer|solution|correct|right|label|key|gold|target)\b")
_TASK_NUMBER = re.compile(r"(?:task|game|episode) (?:index|idx|id|number|file)")
_OPTIONS = re.compile(r"(?:.* )?(?:choice|option|ending|candidate)s?(?: list)?")
_OPTION = "(?:answer )?(?:choice|option|opt|op|ending|candidate|sol|answers?|ans|alternatives?|output|response)"
_ONE_OPTION = re.compile(rf"(?:{_OPTION} ?)?([a-j])|{_OPTION} (\d)")
_ONE_OF_SEVERAL = re.compile(r"(.+) [a-e0-5]")
_CONTEXT = re.compile(
    r"\b(?:context|ctx|passage|paragraph|document|doc|article|story|table|premise|hypothesis|conclusion|evidence"
    r"|background|knowledge|abstract|dialog|dialogue|conversation|transcript|schema|fact|instruction"
    r"|given info|given information|system prompt|task prefix|kontext|上下文|背景|选项)s?\b"
    r"|^code$|^units?$|^(?:sentence|question|text) \d$"
)
_ABOUT_THE_CONTEXT = re.compile(r".* (?:ids?|idx|index|url|length|len|count|tokens|type|name|source|number)")
_TAG = re.compile(r"[A-Za-z][\w-]{0,30}", re.ASCII)
_DATA = re.compile(r"\b(?:table|code|unit)s?\b|^(?:sentence|question|text) \d$|选项")
_FOR_EVERY_TASK = re.compile(
    r"\b(?:(?<!choice )prefix|suffix|preamble|prompt|template|definition|direction|guideline|rule)s?\b"
    r"|^(?:system(?: message)?|task(?: description)?)$"
)
_AFTER_THE_QUESTION = re.compile(r"\b(?:suffix|output prefix)$")
NO_HEADER = "; if the file has no header, number the columns, as in --question-column 1 --answer-column 2"
MOST_NESTED = 12
MOST_BESIDE = 30
MOST_VERDICTS = 5
MOST = 0.8


@cache
def spelled(name: str) -> str:
    """Return a column's name as words in lower case, so that answerKey, answer_key and "Answer key" are one."""
    return " ".join(re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def holds_options(column: str) -> bool:
    return _OPTIONS.fullmatch(spelled(column)) is not None


def is_header(cells: list[str], settings: Columns) -> bool:
    """Return whether a row names a column of answers, and one that can be the question."""
    names = [spelled(cell) for cell in cells if 0 < len(cell) < 100]
    answers = [spelled(settings.answer)] if settings.answer else list(chain(*_ANSWERS))
    questions = [spelled(settings.question)] if settings.question else QUESTIONS
    has_question = settings.question_template is not None or any(name in questions for name in names)
    return len(names) > 1 and has_question and any(name in answers for name in names)


def is_header_without_answers(cells: list[str], settings: Columns) -> bool:
    """Return whether a row is the header of a file that need have no answers, nor even questions."""
    names = list(map(spelled, cells))
    has_numbers = any(name in _IDS or _TASK_NUMBER.fullmatch(name) for name in names)
    return has_numbers or any(name in QUESTIONS for name in names[:1]) or is_header(cells, settings)


class Table:
    """A table holds a file's rows. The fields of a nested object become columns, such as `answers.text`.

    A text beside the rows becomes a column too, if it is named like a part of the question or the user asked for it.
    """

    def __init__(self, rows: list[Row], asked_for: Collection[str] = ()) -> None:
        self.rows = rows
        first = rows[0]
        self.place = first.header.place if first.header else first.place
        self.nested: list[str] = []
        for column, value in list(first.fields.items()):
            if isinstance(value, dict) and not holds_options(column) and self._has_fixed_fields(column):
                self._unnest(column)
        self.columns: list[str] = list(first.fields if first.header else self._all_columns())
        self.beside: list[str] = []
        self.ignored_beside: list[str] = []
        for name, text in (first.beside or {}).items():
            column = f"top.{name}" if name in self.columns else name
            if column in asked_for or _is_for_every_task(name, text):
                self._add_to_every_row(column, text)
            else:
                self.ignored_beside.append(column)

    def _add_to_every_row(self, column: str, text: str | list[str]) -> None:
        if len(self.beside) == MOST_BESIDE:
            problem = f"over {MOST_BESIDE} texts beside the rows are named like a part of the question"
            raise BadInput(f"{self.place}: {problem}, such as {brief(column)}; delete those that are none")
        self.beside.append(column)
        self.columns.append(column)
        for row in self.rows:
            row.fields[column] = text

    def _all_columns(self) -> dict[str, None]:
        """Return the columns of all rows. One that a later row spells in another way is renamed there."""
        columns = dict.fromkeys(self.rows[0].fields)
        for row in self.rows:
            for column in [column for column in row.fields if column not in columns]:
                twins = (known for known in columns if known not in row.fields and spelled(known) == spelled(column))
                if twin := next(twins, None):
                    row.fields[twin] = row.fields.pop(column)
                elif len(columns) < 1000:
                    columns[column] = None
        return columns

    def _has_fixed_fields(self, column: str) -> bool:
        """Return whether the objects have the same few keys, though a row may leave some out. Other keys are data."""
        objects = [value for row in self.rows if isinstance(value := row.fields.get(column), dict)]
        fullest = max(objects, key=len)
        return len(fullest) <= MOST_NESTED and all(one.keys() <= fullest.keys() for one in objects)

    def _unnest(self, column: str) -> None:
        self.nested.append(column)
        for row in self.rows:
            if isinstance(row.fields.get(column), dict):
                row.fields |= {f"{column}.{name}": value for name, value in row.fields.pop(column).items()}

    def named(self, names: Sequence[str]) -> list[str]:
        """Return the columns that have one of these usual names, in the order of the names."""
        own = [column for column in self.columns if column not in self.beside]
        return [column for name in names for column in own if spelled(column) == name]

    def chosen(self, name: str, flag: str) -> str:
        """Return the column that the user named with this flag."""
        words = name.replace("\\n", " ").casefold().split()  # a message shows a header of two lines so
        alike = [column for column in self.columns if column.replace("\\n", " ").casefold().split() == words]
        if name in self.columns or len(alike) == 1:
            return name if name in self.columns else alike[0]
        raise self.bad(f"no column is named {brief(name)}", f"correct {flag}")

    def first_values(self, column: str) -> list[object]:
        """Return the first hundred values of the column that are not empty."""
        values = (row.fields.get(column) for row in self.rows)
        return list(islice((value for value in values if value not in (None, "", [], {})), 100))

    def is_filled(self, column: str) -> bool:
        return bool(self.first_values(column))

    def bad(self, problem: str, advice: str) -> BadInput:
        return BadInput(f"{self.place}: {problem}; the columns are {brief(self.columns, 400)}; {advice}")


def _is_for_every_task(name: str, text: str | list[str]) -> bool:
    """Return whether a text beside the rows is named like a part of the question, and is more than a mark like "Q:"."""
    words, whole = spelled(name.rpartition(".")[2]), " ".join(text) if isinstance(text, list) else text
    if _ABOUT_THE_CONTEXT.fullmatch(words) or not re.search(r"\w\w", whole):
        return False
    if _CONTEXT.search(words) or words in QUESTIONS or _OPTIONS.fullmatch(words):
        return True
    return bool(_FOR_EVERY_TASK.search(words)) and not _TAG.fullmatch(whole)


def has_answers(table: Table, chosen: str | None) -> bool:
    """Return whether the file has a column of answers, and the user has not set it aside with the name `none`."""
    if chosen is not None:
        return chosen != "none" or chosen in table.columns
    return any(map(table.is_filled, table.named(list(chain(*_ANSWERS)))))


def answer_columns(table: Table, chosen: str | None) -> list[str]:
    """Return the column of the answers, and then any that hold alternatives to them."""
    if chosen is not None:
        column = table.chosen(chosen, "--answer-column")
        if column.isdigit() and spelled(str(table.rows[0].fields.get(column))) in chain(*_ANSWERS):
            raise table.rows[0].bad("this row looks like a header; give the columns' names in place of their numbers")
        return [column]
    advice = "name the one that holds the right answer with --answer-column"
    for names in _ANSWERS:
        found = list(filter(table.is_filled, table.named(names)))
        if found and names is _ANSWERS[-1]:  # beside "Best answer", a column "category" is hardly the answer
            others = [column for column in table.columns if column not in option_columns(table, found[0])]
            others = [column for column in others if column not in table.beside]
            found += [column for column in others if "answer" in spelled(column).split() and table.is_filled(column)]
        if names is not ALTERNATIVES and not all(are_equal(table, found[0], other) for other in found[1:]):
            raise table.bad(f"each of {brief(found)} could hold the right answer", advice)
        if found:
            further = table.named([*ALTERNATIVES, *_further_answers(table, found[0])])
            taken = list(dict.fromkeys([found[0], *filter(table.is_filled, further)]))
            _refuse_options_as_alternatives(table, taken)
            return taken
    if empty := table.named(list(chain(*_ANSWERS))):
        return empty[:1]  # its first row is refused
    if nested := next(filter(partial(_holds_tasks, table), table.columns), None):
        raise table.bad(
            f"the tasks are nested in the lists under {brief(nested)}",
            "save them as JSONL, one question a line, each with its answer and any passage or table that it needs",
        )
    no_header = NO_HEADER if table.rows[0].header else ""
    without = "; with no answers, give --scorer judge with a --rubric, or your own scorer"
    raise table.bad("no column has one of the usual names for an answer", advice + no_header + without)


def _refuse_options_as_alternatives(table: Table, taken: list[str]) -> None:
    """Raise BadInput if a list of answers holds the wrong ones too. Any of them would be scored as right."""
    keys = [column for column in table.columns if _NAMES_THE_RIGHT_ONE.search(spelled(column))]
    for column, key in product(set(taken).intersection(table.named(ALTERNATIVES)), keys):
        if key != column and _picks_among(table.rows[:100], key, column):
            raise table.bad(
                f"{brief(column)} may hold the options, of which {brief(key)} names the right one",
                f'if so, rename {brief(column)} to "options", and otherwise name one with --answer-column',
            )


def _picks_among(rows: list[Row], key: str, column: str) -> bool:
    """Return whether the key names one item of each list, by its letter, its position or its text."""
    lists = [list(map(str, as_list(row.fields.get(column)) or [])) for row in rows]
    pairs = [(str(row.fields.get(key)), items) for row, items in zip(rows, lists, strict=True)]
    pairs = [(mark, items) for mark, items in pairs if 1 < len(items) == len(set(items))]
    if len(pairs) < MOST * len(rows):
        return False
    if len(named := [(mark, items) for mark, items in pairs if mark in items]) >= MOST * len(pairs):
        # Aliases vary in number, or have the usual name first.
        return len({len(items) for _, items in named}) == 1 and len({items.index(mark) for mark, items in named}) > 1
    return are_most(
        mark.strip("()").upper() in [*string.ascii_uppercase[: len(items)], *map(str, range(len(items) + 1))]
        for mark, items in pairs
    )


def are_most(facts: Iterable[bool]) -> bool:
    """Return whether something holds of the rows. A file often has a few odd ones, such as an annulled task."""
    found = list(facts)
    return sum(found) >= MOST * len(found)


def _further_answers(table: Table, column: str) -> list[str]:
    """Return such names as "answer 2" beside "answer". With an "answer 1", they would be options to choose from."""
    if spelled(column) != "answer" or table.named(["answer 0", "answer 1"]):
        return []
    return [f"answer {number}" for number in range(2, 10)]


def _holds_tasks(table: Table, column: str) -> bool:
    """Return whether the column has lists of objects, with a question and an answer somewhere inside."""
    value = table.rows[0].fields.get(column)
    names = set(map(spelled, re.findall(r"'(\w+)': ", str(value)))) if isinstance(value, list) else set()
    return not names.isdisjoint(QUESTIONS) and not names.isdisjoint(chain(*_ANSWERS))


def are_equal(table: Table, column: str, other: str) -> bool:
    return all(row.fields.get(column) == row.fields.get(other) for row in table.rows)


def question_column(table: Table, chosen: str | None, answers: list[str], may_suggest: Callable[[str], bool]) -> str:
    if chosen is not None:
        if (column := table.chosen(chosen, "--question-column")) in answers:
            raise BadInput(f"{table.place}: --question-column and --answer-column both name the column {brief(column)}")
        return column
    found = [column for column in table.named(QUESTIONS) if column not in answers]
    if len(found) > 1 and spelled(found[0]) == spelled(found[1]):
        raise table.bad(f"each of {brief(found[:2])} could hold the question", "name one with --question-column")
    if found:
        return found[0]
    advice = "name the one that holds it with --question-column"
    answer = answers[0] if answers else ""
    others = [column for column in table.columns if column not in answers and may_suggest(column)]
    if parts := like_context(table, others, answer):
        main = _main_text(table, [column for column in others if column not in parts])
        is_a_pair = any(re.fullmatch(r"hypothesis|conclusion|(?:sentence|question|text) 2", spelled(p)) for p in parts)
        question = f"{{{main}}}" if main and not is_a_pair else ""
        advice += f", or build it with {template_flag(question, parts, first_number(table, answer))}"
    raise table.bad("no column has one of the usual names for a question", advice)


def _main_text(table: Table, columns: list[str]) -> str | None:
    """Return the column with the most questions in it, or else with the most text."""

    def weight(column: str) -> tuple[int, int]:
        texts = [one for one in table.first_values(column) if isinstance(one, str) and not is_a_pointer(one)]
        texts = [text for text in texts if " " in text or not text.isascii()]
        return sum(text.endswith(("?", "？")) for text in texts), sum(map(len, texts))

    return max((column for column in columns if any(weight(column))), key=weight, default=None)


def is_named_like_context(column: str) -> bool:
    return bool(_CONTEXT.search(spelled(column))) and not _ABOUT_THE_CONTEXT.fullmatch(spelled(column))


def only_points_to_context(table: Table, column: str) -> bool:
    """Return whether a column is named like a passage, but holds ids. Which rows have one may give a label away."""
    if not _CONTEXT.search(spelled(column)) or _DATA.search(spelled(column)):
        return False
    values = table.first_values(column)
    return sum(map(is_a_pointer, values)) >= 0.9 * len(values)


def id_column(table: Table, chosen: str | None) -> str | None:
    """Return the column of the ids. One that the user did not name is taken only if it tells all rows apart."""
    if chosen is not None:
        column, taken = table.chosen(chosen, "--id-column"), dict[str, Row]()
        for row in table.rows:
            row.claim_id(column, taken)
        return column
    for column in table.named(_IDS):
        ids = (row.fields.get(column) for row in table.rows)
        if len({str(one).strip() for one in ids if type(one) in (str, int, float)} - {""}) == len(table.rows):
            return column
    return None


def option_columns(table: Table, answer_column: str) -> list[str]:
    """Return the columns that hold one option each. Beside an answer in words, answer1 and answer2 are right too."""
    answers = (str(row.fields.get(answer_column)).strip("() ") for row in table.rows[:100])
    are_marks = are_most(len(answer) == 1 for answer in answers)
    options = [column for column in table.columns if _ONE_OPTION.fullmatch(spelled(column))]
    options = [
        column for column in options if are_marks or not re.fullmatch(r"(?:answer|alternative)s? \d", spelled(column))
    ]
    return options if len(options) > 1 else []


def like_context(table: Table, columns: list[str], answer_column: str) -> list[str]:
    """Return those of the columns whose names say that a model needs them in order to answer."""

    def is_needed(column: str) -> bool:
        name, values = spelled(column), [row.fields.get(column) for row in table.rows[:100]]
        # A column such as context_condition holds a word about the context, which may even give the answer away.
        is_a_tag = " " in name and all(isinstance(value, str) and _TAG.fullmatch(value) for value in values)
        is_context = is_named_like_context(column) and not is_a_tag and not only_points_to_context(table, column)
        return bool(is_context or name in QUESTIONS or _OPTIONS.fullmatch(name))

    options = [column for column in option_columns(table, answer_column) if column in columns]
    parts = [*(options if len(options) > 1 else ()), *_texts_to_compare(table, columns, answer_column)]
    needed = [column for column in columns if is_needed(column) or column in parts]
    beside = sorted(set(table.beside).intersection(columns), key=lambda column: ("input" in column, column))
    return list(dict.fromkeys([*beside, *filter(table.is_filled, needed)]))


def _texts_to_compare(table: Table, columns: list[str], answer_column: str) -> list[str]:
    """Return such columns as summary_a and summary_b, if the answers are a few verdicts."""
    if not answer_column or len(set(map(str, table.first_values(answer_column)))) > MOST_VERDICTS:
        return []
    stems = {column: found[1] for column in columns if (found := _ONE_OF_SEVERAL.fullmatch(spelled(column)))}
    texts = [column for column in stems if are_most(str(one).count(" ") > 1 for one in table.first_values(column))]
    return [column for column in texts if sum(stems[other] == stems[column] for other in texts) > 1]


def first_number(table: Table, answer_column: str) -> int | None:
    """Return the number from which the answers count the options, if they are such numbers."""
    answers = {str(row.fields.get(answer_column)) for row in table.rows}
    has_several = len(answers) > 1 and answers <= set(string.digits)
    return int(min(answers)) if has_several and min(answers) in "01" else None


def template_flag(question: str, others: list[str], first: int | None = None) -> str:
    """Return the flag that puts these columns into the question, ready to be pasted into a shell.

    `question` is the template so far, if there is one. With `first`, the options are numbered from that.
    """
    before, after, numbers = [], [], count(first or 0)
    for column in others:
        name = spelled(column)
        if option := _ONE_OPTION.fullmatch(name):
            mark = (option[1] or option[2]).upper() if first is None else next(numbers)
            after.append(f"({mark}) {{{column}}}")
        elif holds_options(column) or spelled(question) == "instruction" or _AFTER_THE_QUESTION.search(name):
            after.append(f"{{{column}}}")
        else:
            before.append(f"{{{column}}}" if question else f"{column}: {{{column}}}")
    lines = [*before, *filter(None, [question]), *after]
    return "--question-template " + shlex.quote("\\n".join(lines))
