import pytest

from xplearn.envs.scoring.exact import exact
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
