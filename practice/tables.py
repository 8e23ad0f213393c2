"""Families in which a table must be filtered, converted or joined before it gives the answer."""

from collections.abc import Iterator
from random import Random

from practice.family import PYTHON, READ, TREES, Draft, Family
from practice.formats import as_csv, as_xlsx, as_zip


def voided(random: Random) -> Iterator[Draft]:
    for entry, column, dropped, question in (
        ("sale", "amount", "void",
         "In the attached CSV log of sales, what is the total amount, leaving out rows whose status is void?"),
        ("booking", "nights", "cancelled",
         "Sum the nights in the attached CSV log of bookings. Rows with the status cancelled do not count."),
        ("delivery", "boxes", "returned",
         "The attached CSV logs deliveries. Excluding the rows marked returned, how many boxes are there in total?"),
        ("pledge", "euros", "withdrawn",
         "Drop every withdrawn row from the attached CSV log of pledges. What total do the remaining euros make?"),
        ("shift", "hours", "rejected",
         "附件的 CSV 是工时记录。去掉状态为 rejected 的行之后，hours 一列的总和是多少？"),
        ("catch", "fish", "duplicate",
         "Ignoring rows flagged duplicate, add up the fish column of the attached CSV log and give the total."),
    ):  # fmt: skip
        statuses = random.sample(["ok"] * 5 + [dropped] * 3, 8)
        rows = [(number, random.randrange(12, 98), status) for number, status in enumerate(statuses, 1)]
        total = sum(value for _, value, status in rows if status != dropped)
        yield Draft(question, total, as_csv([(entry, column, "status"), *rows]))


def second_sheet(random: Random) -> Iterator[Draft]:
    for first, second, count, rate, question in (
        ("Orders", "Prices", "quantity", "price",
         "The attached spreadsheet lists orders, and its second sheet has the price of each code. "
         "What is the total cost of all orders?"),
        ("Cargo", "Weights", "crates", "kg each",
         "Look up each code's weight on the second sheet of the attached spreadsheet. "
         "How many kg do the crates on the first sheet weigh in total?"),
        ("Medals", "Points", "medals", "points each",
         "In the attached workbook, one sheet counts medals by code and another gives the points per medal. "
         "Find the total points."),
        ("Jobs", "Rates", "hours", "hourly rate",
         "What total pay is due for the hours in the attached spreadsheet, at the rates by code on its second sheet?"),
        ("Meals", "Energy", "portions", "kcal each",
         "Using the lookup table on its second sheet, total the kcal of every portion in the attached spreadsheet."),
        ("Buses", "Seats", "buses", "seats each",
         "附件表格的第一张工作表列出各代码的巴士数量，第二张给出每辆的座位数。总共有多少个座位？"),
    ):  # fmt: skip
        rates = {f"{letter}{random.randrange(1, 10)}": random.randrange(12, 90) for letter in "KMPT"}
        rows = [(code, random.randrange(2, 10)) for code in random.sample(list(rates), 3)]
        rows.append((rows[0][0], random.randrange(10, 15)))
        book = as_xlsx({first: [("code", count), *rows], second: [("code", rate), *rates.items()]})
        yield Draft(question, sum(number * rates[code] for code, number in rows), book)


def unit(random: Random) -> Iterator[Draft]:
    for header, factor, question in (
        ("Farm | eggs (in dozens)", 12,
         "Mind the unit in the header of the attached text table. How many single eggs do {} and {} have together?"),
        ("Trail | length (in kilometres)", 1000,
         "Convert from the unit in the attached text table's header: how many metres long are {} and {} combined?"),
        ("Studio | time booked (in hours)", 60,
         "The header of the attached text table states a unit. For how many minutes were {} and {} booked together?"),
        ("Village | residents (in hundreds)", 100,
         "How many people live in {} and {} combined? Check which unit the attached text table uses in its header."),
        ("Site | duration (in weeks)", 7,
         "Add the durations of {} and {} from the attached text table, and convert the header's unit into days."),
        ("Tower | height (in feet)", 12,
         "Noting the unit named in the header, give the summed heights of {} and {} in the attached table, in inches."),
    ):  # fmt: skip
        values = dict(zip(random.sample(TREES, 5), random.sample(range(11, 80), 5), strict=True))
        pair = random.sample(list(values), 2)
        text = "".join(f"{line}\n" for line in (header, *(f"{name} | {value}" for name, value in values.items())))
        yield Draft(question.format(*pair), factor * sum(values[name] for name in pair), text.encode())


def updates(random: Random) -> Iterator[Draft]:
    for owner, column, question in (
        ("shop", "stock",
         "The attached zip archive holds starting stock and later changes. After applying the changes, "
         "which three shops have the most stock? List their names, highest first, separated by commas."),
        ("team", "points",
         "Add the changes to the starting points in the attached zip archive. "
         "Name the top three teams as a comma-separated list, from highest to lowest."),
        ("account", "balance",
         "One file in the attached zip has starting balances, the other has changes to them. "
         "Rank the three accounts that end highest, in descending order, with commas between the names."),
        ("tank", "litres",
         "Which three tanks are fullest once all changes in the attached zip archive are added to the starting "
         "litres? Answer with a comma-separated list, fullest first."),
        ("herd", "sheep",
         "Combine both files of the attached zip, starting counts plus changes, and list the three largest herds "
         "by name, comma-separated, beginning with the largest."),
        ("choir", "singers",
         "From the starting sizes and the changes in the attached zip archive, work out each choir's final size. "
         "Give the biggest three in falling order, separated by commas."),
    ):  # fmt: skip
        while True:
            start = {name: random.randrange(60, 99) for name in random.sample(TREES, 6)}
            changes = [
                (name, random.choice((-1, 1)) * random.randrange(5, 25)) for name in random.sample([*start] * 2, 7)
            ]
            final = {name: value + sum(by for who, by in changes if who == name) for name, value in start.items()}
            # No ties, and skipping the changes must give a wrong answer.
            if len(set(final.values())) == len(final) and _top(final) != _top(start):
                break
        members = {
            "start.csv": as_csv([(owner, column), *start.items()]),
            "changes.csv": as_csv([(owner, "change"), *changes]),
        }
        yield Draft(question, ", ".join(_top(final)), as_zip(members))


def _top(values: dict[str, int]) -> list[str]:
    return sorted(values, key=lambda name: -values[name])[:3]


VOIDED = Family(
    voided,
    level=2,
    extension="csv",
    steps=("Read the attached log.", "Drop the rows whose status rules them out.", "Sum the rest in Python."),
    tools=(READ, PYTHON),
)
SECOND_SHEET = Family(
    second_sheet,
    level=2,
    extension="xlsx",
    steps=(
        "Read both sheets of the attached workbook.",
        "Match each row of the first sheet to the second by its code, not by its position.",
        "Multiply each count by its rate, and sum the products in Python.",
    ),
    tools=(READ, PYTHON),
)
UNIT = Family(
    unit,
    level=2,
    extension="txt",
    steps=(
        "Read the attached table, and note the unit in its header.",
        "Add the values of the named rows.",
        "Convert the sum to the unit asked for in Python, and give the bare number.",
    ),
    tools=(READ, PYTHON),
)
UPDATES = Family(
    updates,
    level=3,
    extension="zip",
    steps=(
        "Read both files in the attached archive.",
        "In Python, add every change to its starting value: a name can have several changes, or none.",
        "Sort by the final value, highest first.",
        "Give the leading names, separated by commas.",
    ),
    tools=(READ, PYTHON),
)
