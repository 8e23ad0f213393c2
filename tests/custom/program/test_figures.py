"""A result cannot pass for a duration or swap its place, while true durations and the order of threads may differ."""

import json
import random
from pathlib import Path

import pytest

from tests.support.programs import command
from tests.support.runs import failures, statuses
from xplearn.custom.program import durations, outputs, verifying
from xplearn.custom.program.written import counterparts

GOLD = "gold = json.load(open('gold.json')); ask('Hi')\n"


def audit_fails(name, recorded, audited, *, in_step=False, closing=None):
    """The closing replay takes a second."""
    first, second = (outputs.parts_of(name, text.encode(), str) for text in (recorded, closing or recorded))
    results = durations.labels_of_results(first.durations, second.durations, 1.0)
    first, third = (outputs.parts_of(name, text.encode(), str, results) for text in (recorded, audited))
    unverified = outputs.pins_of(first, outputs.parts_of(name, (closing or recorded).encode(), str, results)).unverified
    moved = outputs.moved(first, unverified, third, in_step=in_step)
    return bool(outputs.first_difference(first, unverified, third) or moved)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("log", "Mean absolute error: 0.50 min"),
        ("log", "MAE (test): 0.50 ms"),
        ("log", "RMSE=0.50 m/s"),
        ("log", "Mean travel time: 0.50 hours, found in 0.1 s"),
        ("log", "Travel time (min): 10.50"),
        ("a.json", '{"mae": "0.50 s"}'),
        ("a.json", '{"mae_seconds": 0.50}'),
        ("a.csv", "trip,late by\n1,0 min\n2,0.50 min"),
    ],
)
def test_a_result_with_a_unit_of_time_is_pinned(name, text):
    assert audit_fails(name, text, text.replace("0.50", "0.75"))
    assert not audit_fails(name, text, text.replace("0.1 s", "9.9 s"))


@pytest.mark.parametrize(
    "text",
    ["Loaded: 0.0 s", "5 right in 1.00s", "Total 0 min", "task 3 error 0.5s", "MAE in 0.1 s", "cached 5 hours ago"],
)
def test_a_duration_that_repeats_by_luck_may_differ(text):
    figure = outputs.parts_of("log", text.encode(), str).durations[0].text
    assert not audit_fails("log", text, text.replace(figure, "12.5 min"))


def test_a_long_duration_that_the_replay_does_not_repeat_may_differ():
    assert not audit_fails("log", "75%, 12 min", "75%, 1 min", closing="75%, 0 min")


@pytest.mark.parametrize(("name", "text"), [("log", "Gap: 0.5 s"), ("a.json", '{"gap": "0.5 s"}')])
def test_what_is_only_a_masked_figure_is_not_verified(name, text):
    parts = outputs.parts_of(name, text.encode(), str)
    assert outputs.pins_of(parts, parts).verified == 0


@pytest.mark.slow
def test_a_masked_figure_never_reads_as_verified(record, cli, isolated):
    body = "ask('Hi'); print('Evaluated 6 trips in 0.25 s'); print('Mean gap: 0.05 s')"
    execution = record(body, results=None).json["arms"]["program"]["execution"]
    assert execution["last_lines"] == ["Evaluated 6 trips in <duration>"]
    assert execution["unverified_figure"] == "Mean gap: 0.05 s"
    assert statuses(cli("audit", "mine", "--json", *command()))["outputs"] == "not checked"


@pytest.mark.parametrize(
    ("recorded", "replayed", "doubtful"),
    [
        ('{"Duration": 0.75, "Frequency": 0.5}', None, ["Duration: 0.75"]),
        ('{"by_kind": {"Typical Time": 0.5}}', None, ["by_kind.Typical Time: 0.5"]),
        ('{"duration": 1.25}', '{"duration": 0.01}', []),
        ('{"duration": 0.0, "latency_ms": 3, "time_limit": 60}', None, []),
    ],
)
def test_a_field_that_is_named_like_a_time_and_repeats_may_be_a_result(recorded, replayed, doubtful):
    parts = [outputs.parts_of("a.json", text.encode(), str) for text in (recorded, replayed or recorded)]
    assert outputs.results_named_like_times(*parts) == doubtful


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("json.dump({'Duration': 0.75, 'Order': 0.5}, open('by_kind.json', 'w'))", "not checked"),
        ("print('q4 PASS', letters); print('Asked 6 tasks')", "not checked"),
        ("print('q4 PASS', letters); print('Accuracy: 0.75')", "passed"),
    ],
)
def test_a_result_that_is_not_pinned_never_reads_as_verified(record, cli, isolated, body, status):
    start = "import os; ask('Hi'); letters = ''.join(chr(97 + byte % 26) for byte in os.urandom(12))\n"
    assert record(start + body, results=None).code == 0
    assert statuses(cli("audit", "mine", "--json", *command()))["outputs"] == status


@pytest.mark.slow
def test_an_audit_shows_another_result_in_hours(record, cli):
    Path("gold.json").write_text("0.5")
    assert record(GOLD + "print(f'Mean trip: {gold} hours')", results=None).code == 0
    assert statuses(cli("audit", "mine", "--json", *command()))["outputs"] == "passed"
    Path("gold.json").write_text("899.5")
    assert "899.5 hours" in failures(cli("audit", "mine", "--json", *command()))["replay"]


def swapped(text):
    return text.format("0.5", "0.8"), text.format("0.8", "0.5")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("log", "== base ==\naccuracy: {}\n== ours ==\naccuracy: {}"),
        ("log", "Epoch 1\n---\n{}\nEpoch 2\n---\n{}"),
        ("log", "base\ntask 1: {}\ntask 2: 1.0\nours\ntask 1: {}\ntask 2: 1.0"),
        ("log", "seed 1\nbase\nacc {}\nours\nacc {}\nseed 2\nbase\nacc 0.1\nours\nacc 0.2"),
        ("a.jsonl", '{{"arm": "base"}}\n{{"acc": {}}}\n{{"arm": "ours"}}\n{{"acc": {}}}'),
        ("a.csv", "arm,acc\nbase,\n,{}\nours,\n,{}"),
        ("a.csv", "acc,acc,n\n{},0.1,{}"),
        ("a.json", '{{"acc": [{}, {}]}}'),
    ],
)
def test_figures_may_not_swap_headings(name, text):
    assert audit_fails(name, *swapped(text))


def test_grades_may_not_swap_headings():
    assert audit_fails("log", "Task 1\nPASS\nTask 2\nFAIL", "Task 1\nFAIL\nTask 2\nPASS")


def test_a_duration_does_not_hide_the_grade_beside_it():
    assert audit_fails("log", "sums: PASS (0.1 s)", "sums: FAIL (0.1 s)")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("log", "accuracy: {}\naccuracy: {}"),
        ("log", "Starting\nscore {}\ndone\nscore {}\ndone"),
        ("a.json", '[{{"acc": {}}}, {{"acc": {}}}]'),
        ("a.json", '[{{"arm": "base", "epochs": [{{"acc": {}}}, {{"acc": {}}}]}}]'),
        ("a.csv", "acc,n\n{},6\n{},6"),
    ],
)
def test_figures_with_no_heading_keep_their_order_unless_threads_gave_them(name, text):
    assert audit_fails(name, *swapped(text), in_step=True)
    assert not audit_fails(name, *swapped(text))


def test_lines_of_threads_and_whole_blocks_may_come_in_any_order():
    chance = random.Random(0)

    def printed(accuracies):
        lines = []
        for arm, accuracy in zip(("base", "ours"), accuracies, strict=True):
            tasks = [f"task {task}: {'right' if task % 2 else 'wrong'}" for task in range(4)]
            lines += [f"== {arm} ==", *chance.sample(tasks, 4), f"accuracy: {accuracy}"]
        return "\n".join(lines)

    def blocks():
        return "".join(chance.sample([f"file {name}\n---\nscore 0.{n}\n" for n, name in enumerate("abcd")], 4))

    for _ in range(50):
        assert not audit_fails("log", printed([0.5, 0.8]), printed([0.5, 0.8]))
        assert audit_fails("log", printed([0.5, 0.8]), printed([0.8, 0.5]))
        assert not audit_fails("log", blocks(), blocks())


def test_rows_that_name_their_tasks_may_come_in_any_order():
    rows = [{"id": 1, "score": 0.5}, {"id": 2, "score": 0.8}]
    assert not audit_fails("a.json", json.dumps(rows), json.dumps(rows[::-1]), in_step=True)


@pytest.mark.slow
@pytest.mark.parametrize("heading", ["print('Arm', arm)", "pass"])
def test_an_audit_fails_if_two_figures_swap(record, cli, heading):
    Path("gold.json").write_text("[0.5, 0.8]")
    assert record(GOLD + f"for arm in (0, 1): {heading}; print('accuracy', gold[arm])", results=None).code == 0
    Path("gold.json").write_text("[0.8, 0.5]")
    assert "0.8" in failures(cli("audit", "mine", "--json", *command()))["replay"]


@pytest.mark.slow
def test_a_swap_that_does_not_come_again_was_luck(record, cli, monkeypatch):
    Path("gold.json").write_text("[0.5, 0.8]")
    record(GOLD + "for one in gold: print('accuracy', one)", results=None)
    Path("gold.json").write_text("[0.8, 0.5]")
    replayed = verifying.replayed

    def as_at_first(expected, *arguments):
        if expected.shuffles:
            Path("gold.json").write_text("[0.5, 0.8]")
        return replayed(expected, *arguments)

    monkeypatch.setattr(verifying, "replayed", as_at_first)
    assert cli("audit", "mine", "--json", *command()).code == 0


@pytest.mark.parametrize(
    "line", ["WARNING:root:final accuracy: {}", "WARNING:root:mean {}", "Prompt version 2 has an accuracy of {}"]
)
def test_a_result_is_pinned_beside_a_word_of_the_setup(line):
    assert audit_fails("log", line.format("0.6"), line.format("0.0"))


def test_a_librarys_warning_may_differ():
    assert not audit_fails(
        "log", "Warning: the flag passed goes in 3.0\nn 2", "Warning: the flag passed goes in 4.0\nn 2"
    )


def test_a_score_in_a_files_name_may_not_differ():
    assert counterparts(["m_acc0.60_1712.txt"], ["m_acc0.60_1834.txt"])
    assert not counterparts(["m_acc0.60_1712.txt"], ["m_acc0.00_1712.txt"])


@pytest.mark.slow
def test_a_result_that_is_written_outside_the_folder_is_not_checked(record, cli, monkeypatch, isolated):
    Path("program").mkdir()
    monkeypatch.chdir("program")
    body = """
    ask('Hi'); print('Loaded 8 tasks')
    for folder in ('../results', '../cache'):
        os.makedirs(folder, exist_ok=True); json.dump({'solved': 3}, open(folder + '/r.json', 'w'))
    """
    execution = record(body, results=None).json["arms"]["program"]["execution"]
    assert execution["written_outside"] == ["../results/r.json"]
    assert statuses(cli("audit", "mine", "--json", *command()))["outputs"] == "not checked"


def test_the_index_of_a_data_frame_unpins_no_other_column():
    def table(*rows):
        return ",id,correct\n" + "".join(f"{index},{row}\n" for index, row in enumerate(rows))

    recorded, closing = table("a,True", "b,False", "c,True"), table("b,False", "c,True", "a,True")
    assert not audit_fails("r.csv", recorded, table("c,True", "a,True", "b,False"), closing=closing)
    assert audit_fails("r.csv", recorded, table("a,False", "b,False", "c,True"), closing=closing)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("printed", "file", "status"),
    [
        ("Evaluated 12 examples", "run.db", "not checked"),
        ("Unparsed: 0.0%", "results.xlsx", "not checked"),
        ("Final: 66.7%", "results.png", "passed"),
        ("accuracy: 0.667", "results.xlsx", "passed"),
    ],
)
def test_a_result_that_may_be_only_in_a_binary_file_is_not_checked(record, cli, printed, file, status):
    record(f"ask('Hi'); print({printed!r}); open({file!r}, 'wb').write(bytes([0, 200]))", results=None)
    assert statuses(cli("audit", "mine", "--json", *command()))["outputs"] == status


@pytest.mark.slow
def test_a_reviewer_is_told_that_their_version_of_a_rewritten_file_was_not_checked(record, cli):
    def note():
        notes = cli("audit", "mine", "--json", *command()).json["notes"]
        return next(str(one) for one in notes if one["kind"] == "earlier_files")

    Path("gold.json").write_text("[1]")
    record(GOLD + "print('score', gold[0]); json.dump([*gold, 2], open('gold.json', 'w'))", results=None)
    assert "neither" not in note()
    Path("gold.json").write_text("[0]")
    assert "neither" in note()


@pytest.mark.parametrize(
    ("name", "recorded", "audited"),
    [
        ("log", "Loaded 9\nWRONG 3 17", "Loaded 9\nWRONG 3 17\nWRONG 8 2"),
        ("log", "INFO:root:solved sum\nINFO:root:done", "INFO:root:solved sum\nINFO:root:solved sort\nINFO:root:done"),
        ("failed.txt", "gsm8k/3", "gsm8k/1\ngsm8k/3"),
        ("a.json", '{"solved": {"3": "yes"}}', '{"solved": {"3": "yes", "4": "no"}}'),
        ("a.json", '{"3": 17, "elapsed": 0.1}', '{"3": 17, "4": 2, "elapsed": 0.1}'),
        ("a.json", '{"3": {"said": 1, "time": 0.1}}', '{"3": {"said": 1, "time": 0.1}, "4": {"said": 2, "time": 0.1}}'),
        ("a.jsonl", '{"id": 3}\n{"id": 4}', '{"id": 3}\n{"id": 4}\n{"id": 5}'),
        ("a.jsonl", '{"id": 3}\n{"id": 4}', '{"id": 3}\n{"id": 4, "wrong": true}'),
    ],
)
def test_a_list_of_verified_parts_may_not_grow(name, recorded, audited):
    assert audit_fails(name, recorded, audited)


@pytest.mark.parametrize(
    ("name", "recorded", "closing", "audited"),
    [
        ("log", "Score 3", None, "Downloading 2 files\nScore 3"),
        ("log", "INFO:root:score 3", None, "INFO:hub:fetching 2 files\nINFO:root:score 3"),
        ("log", "waiting 1\nwaiting 2\nScore 3", "waiting 1\nScore 3", "waiting 1\nwaiting 2\nwaiting 3\nScore 3"),
        ("a.json", '{"n": 3, "by_id": {"a1": 1}}', '{"n": 3, "by_id": {"b2": 1}}', '{"n": 3, "by_id": {"c3": 1}}'),
        ("a.json", '{"n": 3, "env": {"A": 1}}', None, '{"n": 3, "env": {"A": 1, "B": 2}, "git_commit": "abc"}'),
    ],
)
def test_another_machine_may_add_what_is_no_result(name, recorded, closing, audited):
    assert not audit_fails(name, recorded, audited, closing=closing)


@pytest.mark.parametrize(
    ("body", "before"),
    [
        ("for n in gold: print('WRONG', n)", []),
        ("open('failed.txt', 'w').writelines(f'{n}\\n' for n in gold)", []),
        ("json.dump({n: 0 for n in gold}, open('failed.json', 'w'))", []),
        ("for n in gold: open(f'failed-{n}.txt', 'w').write('17')", [3]),
    ],
    ids=["printed", "text", "json", "files"],
)
@pytest.mark.slow
def test_a_failure_that_only_the_replay_gives_never_reads_as_verified(record, cli, isolated, body, before):
    Path("gold.json").write_text(json.dumps(before))
    record(f"{GOLD}print('Loaded 9 tasks')\n{body}", results=None)
    assert statuses(cli("audit", "mine", "--json", *command()))["outputs"] == "passed"
    Path("gold.json").write_text("[3, 4]")
    assert statuses(cli("audit", "mine", "--json", *command()))["outputs"] == "not checked"


@pytest.mark.parametrize("text", ["accuracy: 0.5\\nby_type:\\n  time: 0.75", "|m|en|ms|\\n|-|-|-|\\n|a|0.5|0.75|"])
@pytest.mark.slow
def test_a_result_that_is_named_like_a_time_is_doubted_in_a_text_file_too(record, text):
    done = record(f"ask('Hi'); open('out.txt', 'w').write('{text}')", results=None)
    assert "0.75" in done.json["arms"]["program"]["execution"]["unverified_figure"]
