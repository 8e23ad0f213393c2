import json

import pytest

from xplearn.envs.gaia.scorer import is_correct


def test_every_verdict_is_the_official_scorers(reference):
    cases = [json.loads(line) for line in (reference / "gaia-scorer-cases.jsonl").read_bytes().splitlines()]
    assert cases
    assert [case for case in cases if is_correct(case["answer"], case["truth"]) != case["correct"]] == []


@pytest.mark.parametrize(
    ("truth", "right", "wrong"),
    [
        pytest.param("7300", " $7,300.00 ", "7300 metres", id="numbers lose signs but not units"),
        pytest.param("0.25", "2.5e-1", "0.2500001", id="numbers are exact"),
        pytest.param("64", "64%", "sixty-four", id="numbers are not words"),
        pytest.param("oak, elm", "OAK;elm", "elm, oak", id="lists keep their order"),
        pytest.param("oak; elm", "oak , e l m", "oak, elm,", id="lists keep their length"),
        pytest.param("St. Ives, 4", "st.ives, $4.0", "St Ives, 4", id="lists keep punctuation"),
        pytest.param("8,500", "8, 500", "8500", id="a truth with a comma is a list"),
        pytest.param("Blue Heron", "blue-heron.", "the blue heron", id="text loses punctuation but not articles"),
        pytest.param("Malmö", "MALMÖ", "Malmo", id="accents count"),
        pytest.param("it's", "its", "it’s", id="curly quotes count"),
        pytest.param("长江", "长\u3000江", "长江。", id="wide spaces go and wide stops stay"),
        pytest.param("none", None, "", id="no answer is the word None"),
        pytest.param("inf", "no idea", "3", id="an unreadable number is infinity"),
    ],
)
def test_the_truth_picks_the_rule(truth, right, wrong):
    assert is_correct(right, truth)
    assert not is_correct(wrong, truth)


def test_no_answer_is_not_zero_and_nan_matches_nothing():
    assert not is_correct(None, "0")
    assert not is_correct("nan", "nan")
