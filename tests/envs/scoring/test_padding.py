"""Extra words are forgiven only where they are known to be harmless. The cases are model-labelled."""

import pytest

from xplearn.envs.scoring.exact import exact, may_differ_in_form, same_items

CHANGE = "Sales saw a decrease, and a loss. What was the change in sales?"
EITHER_WAY = "What was the increase / (decrease) in sales?"
FALLS = ["A decrease of 74", "Decreased by 74", "74 decrease", "A loss of 74", "Down 74", "74% (decrease)", "(74)"]
UNKNOWN = ["It shrank by 74", "74 lower", "74 (adverse)", "74. This is a dip.", "74, because it shrank", "74 each"]
EGGS = "Her ducks lay 16 eggs a day. How much in dollars does she make every day?"
PASSAGE = 'Nothing passes without the Commission and Council, "not of the few."'
SCALES = "Shares are in thousands.\nSales | 140.8\n"


@pytest.mark.parametrize(
    ("question", "key", "right", "wrong"),
    [
        (CHANGE, "74", ["An increase of 74", "The change was 74"], [*FALLS, *UNKNOWN, "Sales fell by **74**"]),
        (CHANGE, "-74", [*FALLS, "-74 (a decrease)"], ["An increase of 74", "74", "A decrease of -74"]),
        (EITHER_WAY, "74", ["The increase was 74"], [*FALLS, "The decrease in sales was 74"]),
        ("What was the change in net loss?", "74", ["The change in net loss was 74"], ["A net loss of 74"]),
        ("What was the decrease in sales?", "74", FALLS[:3], ["An increase of 74"]),
        ("What was the net income?", "74", ["The net income was $74"], ["A loss of 74", "74 - deficit"]),
        ("What was the cost?", "(2,085)", ["-2,085", "$(2,085)", "-$2085"], ["2,085", "2085"]),
        ("What was the cost?", "2085", ["2,085"], ["(2,085)", "$(2,085)", "The cost was (2,085)"]),
        ("Tax | (7)\nWhat was the tax?", "(7)", ["-7"], ["7"]),
        ("Tax | 740\nWhat was the tax?", "740", ["740"], ["(740)"]),
        ("What is it?", 'a type of "blood poisoning"', ["a type of blood poisoning"], ["a type of blood"]),
        ("What follows you all day?", "shadow", ["Your shadow"], ["Your shadows lengthen"]),
        ("What has links and no sausage?", "chain", ["A chain"], ["A chair"]),
        ("Which part of insulin is shorter?", "A chain", ["the A chain"], ["chain"]),
        ("How many CDs were sold?", "125", ["125 CDs"], ["125 cd", "125k CDs"]),
        ("What is the car's mileage?", "36", ["36 mpg"], ["63 mpg"]),
        ("What fish is it?", "farm - raised catfish", ["farm-raised catfish"], ["farm catfish"]),
        ("What is the profit?", "revenue - cost", ["revenue-cost"], ["revenue cost", "cost-revenue"]),
        ("Who played her?", "Eleanore `` Cammie '' King", ['Eleanore "Cammie" King'], ["Eleanore Queen"]),
        ("What is it called?", "Amazonia,", ["Amazonia"], ["Amazon"]),
        ("How tall is it?", "5' 11\"", [], ["5 11"]),
        (f"{PASSAGE}\nWho proposes?", "the Commission", ["Commission"], ["the Commission and Council"]),
        (f"{PASSAGE} Who proposes?", "the Commission", [], ["the Commission and Council"]),
        (f"{SCALES}What were sales?", "140.8", ["$140.8"], ["$140.8 thousand", "140.8 (in thousands)"]),
        (f"{SCALES}What were sales? Answer in millions.", "140.8", ["$140.8 million"], ["$140.8 thousand"]),
        ("The margin was 5%.\nWhat is the ratio?", "0.5", ["1/2"], ["0.5%"]),
        ("It has an 1855 colonial charter.\nWhat is its basis?", "1855 colonial charter", [], ["1855"]),
        (EGGS, "18", ["18 dollars", "18 eggs", "She makes $18 every day", "18 (dollars)"], ["$18 a week", "18 tens"]),
        ("There are 9 girls. How many boys are there?", "18", ["18 boys", "There are 18 boys"], ["18 girls"]),
        ("Where?", "Oslo", ["Oslo, because it is"], ["Oslo (Rome)", "Oslo. Rome is one too.", "Oslo since 1990"]),
        ("Can penguins fly?", "no", ["No, penguins cannot fly"], ["No, only some can"]),
        ("Which?\n(A) 25\n(B) 125", "B", ["B（125）"], ["B（25）", "(B) 125 (25)"]),
    ],
)
def test_extra_words_need_evidence_that_they_are_harmless(question, key, right, wrong):
    assert [answer for answer in right + wrong if exact(answer, key, question)] == right


@pytest.mark.parametrize(
    ("answer", "key", "is_near"),
    [
        ("Mr. Ward (the owner)", "Mr. Ward", True),
        ("Bo (the elder)", "Bo", True),
        ("She sells 18 pies", "18", True),
        ("$140.8 million", "140.8", True),
        ("A decrease of 74", "-74", True),
        ("$55 billion", "$55 million", False),
        ("2019 and 2018", "2019", False),
    ],
)
def test_a_padded_key_is_a_near_miss_and_another_amount_is_not(answer, key, is_near):
    question = "All is in millions.\nWhat did Bo say?"
    assert not exact(answer, key, question)
    assert may_differ_in_form(answer, key, question) == is_near


def test_and_separates_the_items_of_a_set():
    assert same_items("2018 and 2019", "2019, 2018", "Which years?")
    assert not same_items("2017 and 2019", "2019, 2018", "Which years?")


@pytest.mark.parametrize(
    ("question", "right", "wrong"),
    [
        ("Calculate a p-value for the hypothesis.", ["p-value = 0.5"], ["t-value = 0.5", "p-value = -0.5"]),
        ("Estimate the effect on the treated (ATT).", ["ATT = 0.5", "ATT ≈ 0.5"], ["ATE = 0.5", "ATT = 0.5 + x"]),
        ("What is the molecular weight of it?", ["0.5 amu", "0.5 Da"], ["0.5 kDa", "5 amu"]),
    ],
)
def test_a_number_may_have_its_name_or_unit_from_science(question, right, wrong):
    assert [answer for answer in right + wrong if exact(answer, "0.5", question)] == right


def test_a_chemical_formula_may_be_set_in_latex():
    assert exact(r"\ce{C4H10N2S}", "C4H10N2S")
    assert not exact(r"\ce{C4H10N2O}", "C4H10N2S")


@pytest.mark.parametrize("form", ["选项{}", "{}选项", "選項 {}", "Alternativa {}", "Opción {}"])
def test_the_word_for_an_option_may_be_in_the_questions_language(form):
    question = "Qual?\n(A) um\n(B) dois\n(C) três\n(D) quatro"
    assert [exact(form.format(letter), "D", question) for letter in "DC"] == [True, False]


def test_a_letter_within_chinese_words_is_a_near_miss():
    assert [may_differ_in_form(f"我认为{letter}最合适", "D", "哪个？") for letter in "DC"] == [True, False]


def test_an_option_may_be_named_by_its_number_in_brackets_and_its_text():
    question = "It is like ice.\n(0) The burrito is hot\n(1) The burrito is cold"
    answers = ["(1) The burrito is cold", "(0) The burrito is hot", "(1) The burrito is hot"]
    assert [exact(answer, "1", question) for answer in answers] == [True, False, False]
