"""Case counts in codes, and not in words. The cases are model-labelled."""

import pytest

from xplearn.envs.scoring.exact import contains, exact, may_differ_in_form
from xplearn.envs.task_file.labels import usual_spellings

ANY = "What is the product?"
BENZYL, CYCLOHEXYL = "COC(=O)c1ccc(OCc2ccccc2)cc1", "COC(=O)c1ccc(OCC2CCCCC2)cc1"


@pytest.mark.parametrize(
    ("question", "key", "other"),
    [
        (ANY, BENZYL, CYCLOHEXYL),
        (ANY, "c1ccccc1", "C1CCCCC1"),
        (ANY, "C1CCCCC1", "c1ccccc1"),
        (ANY, "CoCl2", "COCl2"),
        (ANY, "COCl2", "CoCl2"),
        (ANY, "Co", "CO"),
        (ANY, "CO2", "Co2"),
        (ANY, "userName", "username"),
        (ANY, "aGVsbG8=", "AGVSBG8="),
        (ANY, "9f86d081", "9F86D081"),
        (ANY, "ACGTTGCA", "ACGttgCA"),
        (ANY, "Aa", "aa"),
        (ANY, "AaBb, aaBb", "aaBb, AaBb"),
        ("Give the identifier of the limit.", "MAX_SIZE", "max_size"),
        ("Give the class name.", "ArrayList", "Arraylist"),
        ("Write this in upper case: good day", "GOOD DAY", "good day"),
    ],
)
def test_case_counts_in_a_code(question, key, other):
    assert exact(f"`{key}`", key, question)
    assert not exact(other, key, question)
    assert not exact(f"The product is {other}.", key, question)
    assert not contains(f"I get {other} here", key, question)


@pytest.mark.parametrize(
    ("question", "key", "answer"),
    [
        (ANY, "iPhone", "iphone"),
        (ANY, "Ronald McDonald", "RONALD MCDONALD"),
        (ANY, "COVID-19", "Covid-19"),
        (ANY, "DVDs", "dvds"),
        (ANY, "World War II", "world war ii"),
        (ANY, "mrna", "mRNA"),
        (ANY, "NaCl solution", "NaCl Solution"),
        (ANY, "NO", "No"),
        ("Is this SMILES toxic or safe?", "toxic", "Toxic"),
    ],
)
def test_case_is_forgiven_in_words(question, key, answer):
    assert exact(answer, key, question)


def test_a_careless_case_is_a_near_miss_but_another_molecule_is_none():
    assert may_differ_in_form("nacl", "NaCl", ANY)
    assert not may_differ_in_form(CYCLOHEXYL, BENZYL, ANY)
    assert not may_differ_in_form(BENZYL + "C", BENZYL, ANY)
    assert not may_differ_in_form(BENZYL.replace("=", ""), BENZYL, ANY)


def test_keys_that_differ_in_the_case_of_a_code_stay_apart():
    keys = ["AA", "Aa", "aa", BENZYL, CYCLOHEXYL]
    assert usual_spellings(keys) == {key: key for key in keys}
