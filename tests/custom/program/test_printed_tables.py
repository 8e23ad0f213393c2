"""A score is pinned beside a time that varies, and threads may fill a list in any order."""

import itertools
import json
import threading
from pathlib import Path

import pytest

from tests.support.programs import command
from tests.support.provider import unique
from tests.support.runs import failures, statuses
from xplearn.custom.program import outputs


def pins(recorded, closing):
    return outputs.pins_of(*(outputs.parts_of("log", text.encode(), str) for text in (recorded, closing)))


def difference(recorded, closing, audited, *, name="log", any_order=False):
    texts = (recorded, closing, audited)
    first, second, third = (outputs.parts_of(name, text.encode(), str, any_order=any_order) for text in texts)
    return outputs.first_difference(first, outputs.pins_of(first, second).unverified, third)


def by_hand(rows, head="Time (s)"):
    return f"{'Method':<10}{'Acc':>8}{head:>10}\n" + "".join(f"{m:<10}{a:8.3f}{t:10.2f}\n" for m, a, t in rows)


def with_no_known_head(rows):
    return by_hand(rows, "T")


def with_time_first(rows):
    return "Method  Avg latency (ms)  Exact match\n" + "".join(f"{m}  {t} ± {t}  {a}\n" for m, a, t in rows)


def as_pandas(rows):
    width = max(len(str(t)) for _, _, t in rows) + 7
    lines = [f"{index} {m:>9}  {a}{t:>{width}}\n" for index, (m, a, t) in enumerate(rows)]
    return f"     method  acc{'seconds':>{width}}\n" + "".join(lines)


def as_node(rows):
    width = max(len(str(round(t * 1000))) for _, _, t in rows)
    lines = [f"│ {index} │ '{m}' │ {a} │ {round(t * 1000):<{width}} │\n" for index, (m, a, t) in enumerate(rows)]
    border = f"├───┼───┼───┼─{'─' * width}─┤\n"
    return f"│ (index) │ method │ acc │ {'ms':<{width}} │\n{border}{''.join(lines)}{border}"


@pytest.mark.parametrize("table", [by_hand, with_no_known_head, with_time_first, as_pandas, as_node])
def test_each_score_of_a_table_is_pinned_and_no_time(table):
    def printed(times, scores=(0.75, 0.5, 0.25)):
        return table(list(zip(("direct", "few shot", "always-0"), scores, times, strict=True))) + "Total tokens: 360"

    recorded, closing, slow = printed([12.25, 1.5, 0.0]), printed([0.25, 0.1, 0.0]), [100.5, 3.0, 0.5]
    assert difference(recorded, closing, printed(slow)) is None
    for scores in ((0.125, 0.5, 0.25), (0.75, 0.125, 0.25), (0.75, 0.5, 0.125)):
        assert "0.125" in difference(recorded, closing, printed(slow, scores))
    assert "361" in difference(recorded, closing, printed(slow).replace("360", "361"))


def test_a_column_of_times_may_differ_though_all_of_it_repeated():
    assert difference(by_hand([("a", 1, 0)]), by_hand([("a", 1, 0)]), by_hand([("a", 1, 9)])) is None


@pytest.mark.parametrize(
    "text",
    [
        "Method  Acc  Time\na  0.1  1.0\nFinal accuracy 0.75",
        "Method  Time\na  1.0\nAccuracy: 0.75",
        "Measuring inference time\nFinal accuracy 0.75",
        "method  seconds  acc f1\na  1.0  0.75 0.5",
        "Method  Time steps\na  0.75",
        "Method  Solved in time\na  0.75",
    ],
)
def test_a_score_is_not_taken_for_a_cell_of_times(text):
    assert difference(text, text, text.replace("0.75", "0.25"))


def test_only_the_figure_that_varies_is_left_out():
    assert pins("cot 0.75 (1.5) 360", "cot 0.75 ( 0.1) 360").unverified == ["1:2"]


@pytest.mark.parametrize("line", ["[{done}/3] {task} avg={mean}", "{task} [{done}/3] avg={mean}"])
def test_no_figure_of_a_line_of_progress_is_pinned_by_luck(line):
    def printed(order):
        scores = [{"a": 1, "b": 1, "c": 0}[task] for task in order]
        return "\n".join(line.format(done=n, task=task, mean=sum(scores[:n]) / n) for n, task in enumerate(order, 1))

    for order in itertools.permutations("abc"):
        assert difference(printed("abc"), printed("bac"), printed(order)) is None


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("log", "errors: ['q{}', 'q{}'] of 6"),
        ("log", "errors: [ {}, {} ]"),
        ("log", "errors: [{} {}]"),
        ("log", "errors: q{}, q{}"),
        ("log", "[('q{}', 0.5), ('q{}', 0.5)]"),
        ("log", "{{'n': 6, 'errors': [{}, {}]}}"),
        ("log", '[\n "q{}",\n "q{}"\n]'),
        ("a.json", '{{"cot": {{"wrong": ["q{}", "q{}"]}}}}'),
    ],
)
def test_threads_may_reorder_a_list_but_not_change_it(name, text):
    recorded = text.format(1, 0)
    assert difference(recorded, recorded, text.format(0, 1), name=name, any_order=True) is None
    assert difference(recorded, recorded, text.format(0, 2), name=name, any_order=True)
    assert difference(recorded, recorded, text.format(1, 1), name=name, any_order=True)


@pytest.mark.parametrize("text", ["[[{}, {}], [7, 8]]", "range ({}, {})", "{{'a': {}, 'b': {}}}", "[1] a {}, b {}"])
def test_threads_may_not_swap_figures_that_have_their_places(text):
    assert difference(text.format(1, 0), text.format(1, 0), text.format(0, 1), any_order=True)


def test_a_list_keeps_its_order_where_no_calls_overlap():
    assert difference("[1, 0]", "[1, 0]", "[0, 1]")


def test_a_count_may_be_a_result_but_a_counter_of_progress_is_none():
    assert outputs.may_be_a_result("direct 5/6")
    assert not outputs.may_be_a_result("[5/6] direct q5 -> 81")


def test_the_order_of_a_sum_does_not_change_a_printed_mean():
    recorded = "cot 0.3780597042432732"
    assert difference(recorded, recorded, "cot 0.37805970424327323") is None
    assert difference(recorded, recorded, "cot 0.3780597142432732")


def test_a_changed_row_is_shown_by_its_score():
    recorded = "score,task\n0,q1\n1,q0\n1,q2"
    assert "score" in difference(recorded, recorded, "score,task\n0,q1\n0,q0\n0,q2", name="rows.csv")


def test_a_changed_score_is_shown_before_other_changes():
    recorded = "Errors\n[1/2] acc=1.0\ndirect 0.750"
    assert "0.125" in difference(recorded, recorded, "Mistakes\n[1/2] acc=0.0\ndirect 0.125")


@pytest.mark.slow
def test_an_audit_verifies_a_table_with_times(record, cli, isolated):
    Path("gold.json").write_text("0.5")
    body = """
    start = time.perf_counter(); score = json.load(open('gold.json')) + sum(ask('Hi').encode())
    print('Method   Acc   Time (s)'); print('direct ', score, time.perf_counter() - start); print('Cost: $0.25')
    """
    record(body, results=None)
    audited = cli("audit", "mine", "--json", *command())
    assert statuses(audited)["outputs"] == "passed"
    assert "rows_ignore_replies" not in [note["kind"] for note in audited.json["notes"]]
    Path("gold.json").write_text("0.125")
    assert ".125" in failures(cli("audit", "mine", "--json", *command()))["replay"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "body", ["print('cot', 0.5, luck)", "print(f'{luck:.9f}')", "json.dump({'accuracy': luck}, open('out.json', 'w'))"]
)
def test_a_later_line_does_not_hide_an_unverified_figure(record, cli, body):
    record(f"ask('Hi'); luck = int.from_bytes(os.urandom(4), 'big') / 7; {body}; print('Cost: $0.25')", results=None)
    audited = cli("audit", "mine", "--json", *command())
    assert statuses(audited)["outputs"] == "not checked"
    assert "unverified_figure" in [note["kind"] for note in audited.json["notes"]]


@pytest.mark.slow
def test_an_audit_of_threads_allows_another_order_of_a_list(record, provider, cli):
    together = threading.Barrier(8)
    provider.answer = lambda request: (together.wait(20), unique(request))[1]
    Path("gold.json").write_text('["q1", "q0"]')
    body = """
    from concurrent.futures import ThreadPoolExecutor
    list(ThreadPoolExecutor(8).map(ask, "abcdefgh")); print('errors:', json.load(open('gold.json')))
    """
    record(body, results=None)
    for errors, code in ((["q0", "q1"], 0), (["q0", "q2"], 1)):
        Path("gold.json").write_text(json.dumps(errors))
        assert cli("audit", "mine", "--json", *command()).code == code
