import pytest

from xplearn.envs.scoring.exact import contains, exact, may_differ_in_form
from xplearn.envs.scoring.reading import without_remarks
from xplearn.envs.task import QuestionTask
from xplearn.envs.task_file.labels import keys_are_letters, with_a_clear_key
from xplearn.envs.task_file.task import Entry

CASE = "Field?\n(A) q/l^2\n(B) q/L^2"
LINES = "Steps?\n(A) Heat it.\nThen add the zinc.\n(B) Heat it.\nThen add the salt."
INNER = "Densest?\na) Mars\nb) Moon\nc) Earth\nChoices:\n(A) b\n(B) c\n(C) a"


@pytest.mark.parametrize(
    ("question", "keys", "right", "wrong"),
    [
        (CASE, ["B", "q/L^2"], ["B", "q/L^2", "(B) q/L^2", "It is q/L^2"], ["A", "q/l^2", "(B) q/l^2", "Q/L^2"]),
        (LINES, ["A", "Heat it.\nThen add the zinc."], ["A", "Heat it.\nThen add the zinc."], ["B", "Heat it."]),
        (LINES, ["B"], ["(B) Heat it.\nThen add the salt.\n\nI hope that helps."], ["Heat it.\nThen add the zinc."]),
        (INNER, ["B", "(B) c"], ["B", "(B) c", "c"], ["A", "C", "b", "a", "(C) a"]),
    ],
)
def test_a_reply_is_right_if_it_names_the_option_of_the_key(question, keys, right, wrong):
    for key in keys:
        task = QuestionTask(question, key, reader=without_remarks)
        read = {reply: task.read_answer(f"FINAL ANSWER: {reply}", False)[1] for reply in right + wrong}
        assert [reply for reply, answer in read.items() if exact(answer, key, question)] == right


def test_contains_does_not_take_another_option_for_the_key():
    assert not contains("q/l^2", "q/L^2", CASE)


@pytest.mark.parametrize(("other_key", "right"), [("q/L^2", ["B"]), ("b", ["C"]), ("none", [])])
def test_other_rows_show_whether_a_key_is_a_letter_or_a_text(other_key, right):
    tasks = [Entry("1", INNER, "c"), Entry("2", CASE, other_key)]
    key = with_a_clear_key(tasks[0], {}, keys_are_letters(tasks)).answer
    assert [letter for letter in "ABC" if exact(letter, key, INNER)] == right


def test_only_what_may_mean_the_right_option_is_a_near_miss():
    assert [may_differ_in_form(one, "c", INNER) for one in "ABC"] == [False, True, True]
    assert [may_differ_in_form(one, "q/L^2", CASE) for one in ("q/l^2", "Q/L^2")] == [False, True]


@pytest.mark.parametrize(("answer", "key"), [("~0.39", "~0.32"), ("~ 37.5", "~ 33.5"), ("33.6", "33.5")])
def test_another_number_is_no_near_miss(answer, key):
    assert not may_differ_in_form(answer, key, "Ratio?")


@pytest.mark.parametrize(
    ("key", "right", "wrong"),
    [("1980年", "1980", "1981"), ("《红楼梦》", "红楼梦", "红楼"), ("马克·吐温（Mark Twain）", "马克·吐温", "马克")],
)
def test_a_chinese_key_may_carry_more_than_the_answer_needs(key, right, wrong):
    assert exact(right, key, "哪一年？")
    assert not exact(wrong, key, "哪一年？")
