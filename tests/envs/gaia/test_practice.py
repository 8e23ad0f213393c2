import csv
import io
import json
import re
import subprocess
import sys
import zipfile
from collections import Counter
from datetime import date

import openpyxl
import pytest
from markitdown import MarkItDown

from practice.build import build
from xplearn.envs.gaia.dataset import PRACTICE, load_dataset
from xplearn.envs.near_duplicates import overlaps

DATA = load_dataset(None, None)
ATTACHED = [task for task in DATA.tasks if task.file_name]


@pytest.fixture(scope="module")
def texts():
    reader = MarkItDown()
    return {task.id: reader.convert(DATA.attachment(task)).markdown.replace(str(PRACTICE), "") for task in ATTACHED}


def content(path):
    """Compressed bytes differ between builds of zlib."""
    if not zipfile.is_zipfile(path):
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_the_committed_set_is_a_fresh_build(tmp_path):
    build(tmp_path)
    assert {path.name for path in PRACTICE.glob("practice-*")} == {task.file_name for task in ATTACHED}
    for name in ["metadata.jsonl", *(task.file_name for task in ATTACHED)]:
        if not name.endswith((".xlsx", ".pptx")):  # their XML changes with the version of the library
            assert content(tmp_path / name) == content(PRACTICE / name), name


def test_each_run_of_twelve_has_every_family_and_seven_easy_tasks():
    assert DATA.all_ids == [f"practice-{number:03}" for number in range(1, 73)]
    methods = [tuple(DATA.annotations[task.id].steps) for task in DATA.tasks]
    assert len(set(methods)) == 12
    assert methods == methods[:12] * 6
    assert Counter(task.level for task in DATA.tasks[:12]) == {1: 7, 2: 4, 3: 1}


def test_no_two_questions_are_near_identical():
    for task in DATA.tasks:
        assert list(overlaps([task], [(other.id, other.question) for other in DATA.tasks if other != task])) == []


def test_other_languages_come_only_in_the_last_third():
    foreign = [position for position, task in enumerate(DATA.tasks) if not task.question.isascii()]
    assert len(foreign) == 9
    assert min(foreign) >= 48


def test_neither_the_question_nor_the_steps_give_the_answer():
    for task in DATA.tasks:
        assert task.answer.lower() not in " ".join([task.question, *DATA.annotations[task.id].steps]).lower()


def test_every_attachment_opens_and_all_is_short_enough_for_a_slow_model(texts):
    assert all(20 < len(text) <= 500 for text in texts.values())
    assert max(len(task.question.split()) for task in DATA.tasks) <= 45
    assert sum(path.stat().st_size for path in PRACTICE.iterdir()) < 600_000


def test_archives_carry_no_author_and_no_time():
    for path in filter(zipfile.is_zipfile, map(DATA.attachment, ATTACHED)):
        with zipfile.ZipFile(path) as archive:
            assert {entry.date_time[0] for entry in archive.infolist()} == {1980}
        assert not re.search("docProps|printerSettings/|creator", str(content(path)))


def record(question, path, text):
    (records,) = json.loads(text).values()
    (found,) = [record for record in records if record["name"] in question]
    (value,) = [value for key, value in found.items() if key != "name" and key in question]
    return value


def days(question, path, text):
    start, end = map(date.fromisoformat, re.findall(r"\d{4}-\d\d-\d\d", question))
    return end.toordinal() - start.toordinal()


def voided(question, path, text):
    _, *rows = csv.reader(path.read_text().splitlines())
    return sum(int(value) for _, value, status in rows if not re.search(rf"\b{status}\b", question))


def correction(question, path, text):
    return [number for item, number in re.findall(r"(\w+)(?::| is now) \w+ (\d+)", text) if item in question][-1]


def base(question, path, text):
    digits, radix = re.findall(r"\d+", question)
    return sum(int(digit) * int(radix) ** place for place, digit in enumerate(reversed(digits)))


def second_sheet(question, path, text):
    rows, rates = (list(sheet.values)[1:] for sheet in openpyxl.load_workbook(path))
    return sum(count * dict(rates)[code] for code, count in rows)


def notes(question, path, text):
    slides = re.findall(r"^# (\w+).*?Notes:\D+(\d+)", text, re.DOTALL | re.MULTILINE)
    (count,) = [count for title, count in slides if title in question]
    return count


def caesar(question, path, text):
    cipher, shift = re.search(r'"(.+)"\D+(\d+)', question).groups()
    return re.sub("[a-z]", lambda letter: chr((ord(letter[0]) - 97 - int(shift)) % 26 + 97), cipher)


def minutes(question, path, text):
    (surname,) = [surname for surname, duty in re.findall(r"(\w+) will (.+)\.", text) if duty in question]
    return surname


def unit(question, path, text):
    factors = {"dozens": 12, "kilometres": 1000, "hours": 60, "hundreds": 100, "weeks": 7, "feet": 12}
    total = sum(int(value) for name, value in re.findall(r"(\w+) \| (\d+)", text) if name in question)
    return total * factors[re.search(r"\(in (\w+)\)", text)[1]]


def script(question, path, text):
    return subprocess.check_output([sys.executable, "-IS", path], text=True).strip()


def updates(question, path, text):
    totals = Counter()
    for member in content(path).values():
        for name, value in list(csv.reader(io.StringIO(member.decode())))[1:]:
            totals[name] += int(value)
    assert len(set(totals.values())) == len(totals)
    return ", ".join(name for name, _ in totals.most_common(3))


SOLVERS = [record, days, voided, correction, base, second_sheet, notes, caesar, minutes, unit, script, updates]


@pytest.mark.parametrize("solve", SOLVERS)
def test_every_answer_follows_from_the_question_and_the_committed_file(solve, texts):
    tasks = DATA.tasks[SOLVERS.index(solve) :: 12]
    derived = [str(solve(task.question, DATA.attachment(task), texts.get(task.id))) for task in tasks]
    assert derived == [task.answer for task in tasks]
