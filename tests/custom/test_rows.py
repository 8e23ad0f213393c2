"""Rows give means with intervals, and paired comparisons."""

import json
import math
import random
from pathlib import Path

import pytest

from xplearn.core.errors import BadInput
from xplearn.core.tables import read_rows
from xplearn.custom.rows import ResultTable, checked_rows
from xplearn.stats.comparison import by_task, mean_by_task

BASE, BETTER = [1] * 10 + [0] * 30, [1] * 25 + [0] * 15


def rows_of(column="score", **arms):
    return [{"task": f"{n:02}", "arm": arm, column: v} for arm, values in arms.items() for n, v in enumerate(values)]


def read(name, text):
    Path(name).write_text(text)
    return checked_rows(read_rows(Path(name)))


def test_csv_and_jsonl_give_the_same_rows():
    rows = [{"task": 7, "seed": 1, "score": 0.5, "right": True, "id": "007", "cost": None, "tokens": 12}]
    from_csv = read("rows.csv", ",Task,seed,score,right,id,cost,tokens\r\n0,7,1,.5,True,007,,12\r\n")
    assert from_csv == read("rows.jsonl", json.dumps(rows[0])) == [rows[0] | {"task": "7", "seed": "1"}]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"task": 1, "arm": "a"}\n{"task": 2}', 'line 2: "arm" must be in every row'),
        ('{"task": null}', '"task" is empty'),
        ('{"task": 1, "score": "1"}', "should be a number"),
    ],
)
def test_bad_rows_are_named(text, problem):
    with pytest.raises(BadInput, match=problem):
        read("rows.jsonl", text)


def test_arms_are_paired_by_task_whatever_the_order_of_the_rows():
    rows = rows_of(base=BASE, better=BETTER)
    random.Random(1).shuffle(rows)
    table = ResultTable.of(rows, against="base")
    expected = by_task("better", "base", "score", [BETTER], [BASE])
    assert table.comparisons == [expected.model_copy(update={"detail": None})]
    assert (expected.difference, expected.shown) == (0.375, True)
    mean, estimate = next(one for one in table.means if one.arm == "base"), mean_by_task([BASE])
    assert (mean.mean, mean.low, mean.high, mean.tasks) == (0.25, estimate.low, estimate.high, 40)


def test_repeats_and_seeds_are_not_counted_as_more_tasks():
    rows = rows_of(base=BASE, better=BETTER)
    once = ResultTable.of(rows)
    assert ResultTable.of(rows * 5).comparisons == once.comparisons
    (seeded,) = ResultTable.of([row | {"seed": str(seed)} for seed in range(5) for row in rows]).comparisons
    assert (seeded.units, seeded.orders, seeded.low <= once.comparisons[0].low) == (40, 5, True)


def test_one_task_is_compared_by_its_seeds():
    rows = [row | {"task": "game", "seed": row["task"]} for row in rows_of(base=BASE, better=BETTER)]
    (found,) = ResultTable.of(rows).comparisons
    assert (found.unit, found.units, found.difference, found.shown) == ("seed", 40, 0.375, True)


def test_other_scales_keep_their_units_and_say_what_they_assume():
    base, better = BASE * 3, BETTER * 3
    shares = ResultTable.of(rows_of(base=base, better=better))
    tokens = ResultTable.of(rows_of("tokens", base=[50 + 100 * v for v in base], better=[50 + 100 * v for v in better]))
    assert tokens.means[0].low == pytest.approx(50 + 100 * shares.means[0].low)
    assert tokens.comparisons[0].high == pytest.approx(100 * shares.comparisons[0].high)
    assert (tokens.comparisons[0].difference, "from 50 to 150" in tokens.comparisons[0].detail) == (37.5, True)


@pytest.mark.parametrize(
    ("base", "better", "reason"),
    [
        ([1, 2, 3], [7, 8, 9], "needs 100 tasks"),
        (BASE, [*BETTER[:25], *[None] * 15], "no value"),
        ([0], [1], "one task"),
    ],
)
def test_an_interval_that_could_mislead_is_not_given(base, better, reason):
    table = ResultTable.of(rows_of(base=base, better=better))
    for found in (table.means[1], table.comparisons[0]):
        assert (found.low, found.high, reason in found.detail) == (None, None, True)
    assert not table.comparisons[0].shown


def test_tasks_that_one_arm_lacks_are_named():
    (found,) = ResultTable.of(rows_of(base=BASE, better=BETTER[:30])).comparisons
    assert (found.units, found.difference, found.detail.endswith("left out: 10")) == (30, 0.5, True)


def test_comparisons_are_corrected_for_their_number():
    lucky = [1] * 17 + [0] * 23
    assert ResultTable.of(rows_of(base=BASE, lucky=lucky)).comparisons[0].shown
    assert not ResultTable.of(rows_of(base=BASE, lucky=lucky, a=BASE, b=BASE, c=BASE)).comparisons[0].shown


def test_a_column_that_may_differ_decides_nothing():
    table = ResultTable.of(rows_of(base=BASE, better=BETTER), unchecked=["score"])
    assert (table.comparisons, table.means[0].low) == ([], None)


@pytest.mark.parametrize("sigma", [1, 1.5])
@pytest.mark.slow
def test_the_interval_of_a_skewed_measure_with_no_bounds_covers_its_mean(sigma):
    chance, truth, covered = random.Random(0), math.exp(sigma**2 / 2), 0
    for _ in range(2000):
        (found,) = ResultTable.of(
            [{"task": str(at), "cost": chance.lognormvariate(0, sigma)} for at in range(100)]
        ).means
        covered += found.low <= truth <= found.high
    assert covered >= 0.93 * 2000


def test_a_function_is_stopped_at_the_row_that_passes_the_limit(pure, monkeypatch):
    monkeypatch.setattr("xplearn.custom.run.JSON_LIMIT", 10_000)
    done = pure("for task in range(100):\n    open('last', 'w').write(str(task)); run.add_row(task, text='x' * 1000)")
    assert (done.code, "limit" in done.err) == (3, True)
    assert Path("last").read_text() == "9"
