import pytest

from xplearn.envs.scoring.exact import exact, same_items
from xplearn.envs.scoring.lists import is_list_of

KEYS = ["Pat Sajak", "Susan Stafford", "Trinidad and Tobago", "Eaton, Ohio"]


@pytest.mark.parametrize(
    ("answer", "is_right"),
    [
        ("Pat Sajak and Susan Stafford.", True),
        ("Susan Stafford, Pat Sajak", True),
        ("Pat Sajak & Trinidad and Tobago, and Eaton, Ohio", True),
        ("Pat Sajak or Susan Stafford", False),
        ("Pat Sajak and Vanna White", False),
        ("Vanna White and Pat Sajak", False),
        ("Pat Sajak and not Susan Stafford", False),
        ("Trinidad and Pat Sajak", False),
        ("", False),
    ],
)
def test_a_list_may_name_several_right_answers_and_nothing_else(answer, is_right):
    assert is_list_of(answer, lambda item: any(exact(item, key) for key in KEYS)) is is_right


WHICH_TWO = "2つ選べ。\n(A) 手術\n(B) 安静\n(C) 挿入\n(D) 投薬"


@pytest.mark.parametrize(
    ("answer", "is_right"),
    [
        ("(A) 手術、(C) 挿入", True),
        ("C、A", True),
        ("A，C", True),
        ("(A)(C)", True),
        ("AC", True),
        ("AとC。", True),
        ("A、Cです。", True),
        ("A、B", False),
        ("A、C、D", False),
        ("(A)(B)", False),
        ("A或C", False),
        ("(A) 手術、(C) 投薬", False),
    ],
)
def test_a_set_of_options_may_be_listed_as_chinese_and_japanese_do(answer, is_right):
    assert same_items(answer, "a, c", WHICH_TWO) is is_right


def test_a_wide_comma_within_a_number_separates_nothing():
    assert same_items("2、1，000", "1000, 2", "")


@pytest.mark.parametrize(
    ("answer", "key", "is_right"),
    [
        ("Canada's Wonderland", "Canada 's Wonderland", True),
        ("St. Patrick 's Day", "St. Patrick's Day", True),
        ("Canada Wonderland", "Canada 's Wonderland", False),
        ("東京です。", "東京", True),
        ("東京ではないです", "東京", False),
    ],
)
def test_an_ending_may_stand_apart_or_be_polite(answer, key, is_right):
    assert exact(answer, key) is is_right
