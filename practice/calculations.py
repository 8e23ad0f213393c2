"""Families that a few lines of Python solve, and that are easy to get wrong without it."""

import contextlib
import io
from collections.abc import Iterator
from datetime import date, timedelta
from random import Random
from string import ascii_lowercase

import numpy

from practice.family import PYTHON, READ, Draft, Family


def days(random: Random) -> Iterator[Draft]:
    for question in (
        "A ship left port on {} and returned on {}. How many days passed between the two dates?",
        "How many days after the date {} is the date {}, when a bridge closed for repairs was reopened?",
        "A cheese was stored on {} and cut on {}. Counting the days between those dates, how many days did it age?",
        "What is the number of days elapsed from {}, the date a lease began, to {}, the date it ended?",
        "一棵树在 {} 种下，在 {} 移栽。这两个日期相差多少天？",
        "A probe was launched on {}. It landed on {}. By how many days do the dates differ?",
    ):
        start = date(2011, 1, 1) + timedelta(random.randrange(3000))
        end = start + timedelta(random.randrange(400, 1500))
        yield Draft(question.format(start, end), (end - start).days)


def base(random: Random) -> Iterator[Draft]:
    for radix, question in (
        (7, "A counter shows the number {} in base {}. What is that number in decimal?"),
        (5, "Convert the serial number {} from base {} to an ordinary decimal number."),
        (8, "An old computer printed {}, a number written in base {}. Give its decimal value."),
        (3, "Which decimal number equals {}, a puzzle's score in base {} notation?"),
        (6, "The digits {} on a dial form a base {} number. What is the same number in base ten?"),
        (9, "Traders on an island write a price as {}, using base {} numbers. Express it in decimal."),
    ):
        digits = numpy.base_repr(random.randrange(3000, 60000), radix)
        yield Draft(question.format(digits, radix), int(digits, radix))


def caesar(random: Random) -> Iterator[Draft]:
    adjectives = random.sample(("amber", "frozen", "hollow", "quiet", "rusty", "velvet", "woven", "dusty"), 6)
    nouns = random.sample(("lantern", "walrus", "compass", "orchard", "trumpet", "glacier", "pebble", "falcon"), 6)
    questions = (
        'The password "{}" was made with a Caesar cipher that shifts each letter {} places forward. Decode it.',
        'A spy sent "{}", using a Caesar cipher with a forward shift of {}. What were the two original words?',
        'Decrypt the boat name "{}". Its letters were shifted {} forward in the alphabet, as in a Caesar cipher.',
        'Which plain text becomes "{}" when a Caesar cipher moves every letter forward by {}?',
        '暗号 "{}" 由凯撒密码加密：每个字母换成字母表中其后第 {} 个字母。解密后的两个英文单词是什么？',
        'A treasure map bears the Caesar cipher text "{}", encoded by shifting letters {} ahead. Recover the message.',
    )
    for question, adjective, noun in zip(questions, adjectives, nouns, strict=True):
        shift = random.randrange(3, 12)
        cipher = _shifted(f"{adjective} {noun}", shift)
        yield Draft(question.format(cipher, shift), _shifted(cipher, -shift))


def _shifted(text: str, shift: int) -> str:
    return text.translate(str.maketrans(ascii_lowercase, ascii_lowercase[shift:] + ascii_lowercase[:shift]))


def script(random: Random) -> Iterator[Draft]:
    for source, question in (
        ("print(sum(n * n % {a} for n in range({b})))",
         "What number does the attached Python script print?"),
        ("print(pow({a}, {b}, 9973))",
         "Run the attached Python code. What is its output?"),
        ("print(sum(map(int, str({a}**{b}))))",
         "Give the value that is printed when the attached Python program is executed."),
        ("x = {a}\nfor _ in range({b}):\n    x = (x * 31 + 7) % 1009\nprint(x)",
         "The attached Python file runs a loop and prints one result. Which result?"),
        ("print(sum(n ^ {a} for n in range({b})))",
         "If you execute the attached Python script, which integer appears as output?"),
        ('print(sum(str(n * {a}).count("7") for n in range({b} * 9)))',
         "运行附件中的 Python 程序，输出的数字是多少？"),
    ):  # fmt: skip
        code = source.format(a=random.randrange(23, 98, 2), b=random.randrange(101, 300)) + "\n"
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, {})
        yield Draft(question, printed.getvalue().strip(), code.encode())


DAYS = Family(
    days,
    level=1,
    extension=None,
    steps=("Make both dates with datetime.date in Python.", "Subtract the earlier one, and print the days attribute."),
    tools=(PYTHON,),
)
BASE = Family(
    base,
    level=1,
    extension=None,
    steps=("Put the digits in a Python string.", "Print int(digits, base)."),
    tools=(PYTHON,),
)
CAESAR = Family(
    caesar,
    level=2,
    extension=None,
    steps=(
        "In Python, move each letter back by the shift, modulo the alphabet's length, and keep the space.",
        "Check that the result reads as English words.",
    ),
    tools=(PYTHON,),
)
SCRIPT = Family(
    script,
    level=1,
    extension="py",
    steps=("Read the attached code.", "Run it unchanged in Python, and do not estimate.", "Give what it prints."),
    tools=(READ, PYTHON),
)
