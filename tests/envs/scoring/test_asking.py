"""What a question asks for settles what its key and an answer mean. The cases are model-labelled."""

import pytest

from xplearn.envs.scoring.exact import contains, exact, may_differ_in_form

RETURN = "What is the expected return if beta is 0.65, the risk-free rate is 3% and the market returns 9%?"
WEIGHTS = "Compute the deviation, if the percentage weight of X is 30%, and that of Y is 70%."
MARGINS = "Margin | 23.5% | 24.0%\nWhat is the change in the margin?"
ONE_VARIABLE = "Let r be 3/16. Which is the closest to 2/7?  (a) -3/8  (b) 0.4  (c) r"
TWO_VARIABLES = "Let i = 45. Let z = -1/3. Which is the biggest value?  (a) z  (b) i  (c) -3"
NAMED_AS_AN_OPTION = "Let b = 9. Which is the biggest value?  (a) b  (b) 3"
SOLVE = "Solve 2*m + d = -7, d - m = 8 for m."


@pytest.mark.parametrize(
    ("question", "key", "right", "wrong"),
    [
        (RETURN, "0.069", ["6.9%", "0.069", "6.9 percent"], ["0.069%", "6.9", "69%"]),
        (RETURN, "6.9", ["6.9%"], ["690%", "0.069%"]),
        (WEIGHTS, "0.138", ["13.8%"], ["0.138%"]),
        ("The swap is at 1.00%, and the bond yields 0.63%. What is the spread?", "0.37", ["0.37%"], ["37%"]),
        ("2% are faulty. What is the probability that none of 17 is?", "0.71", ["71%"], ["0.71%"]),
        ("What is the probability?", "1", ["100%"], ["1%"]),
        ("Of 20% of them, what share (in %) is left?", "0.5", ["0.5%"], ["50%"]),
        (MARGINS, "0.5", ["0.5"], ["50%", "0.5%"]),
        (ONE_VARIABLE, "0.1875", ["(c)", "C", "r", "(c) r", "3/16", "(c) r = 3/16"], ["(b)", "(b) r", "r = 2", "-r"]),
        (ONE_VARIABLE, "0.4", ["(b)"], ["(c)", "r"]),
        ("Let r be 9. Which is the closest to 1?  (a) 2/3  (b) r", "0.667", [], ["(b)", "r"]),
        (TWO_VARIABLES, "45.0", ["45", "i = 45"], ["(a)", "(b)", "(c)"]),
        (NAMED_AS_AN_OPTION, "9", ["(a)", "(a) b", "b = 9"], ["b", "(b)"]),
        ("Let v = -9. Which is smaller: -8 or v?", "-9", ["v", "-9"], ["-8", "w"]),
        ("Let n = 7. What is the smallest value in 2, n, -4?", "-4", ["-4"], ["n"]),
        ("Let i(x) = 20*x + 28. What is i(63)?", "1288", ["i(63) = 1288"], ["i(62) = 1288", "x = 1288", "i(63) = 1"]),
        ("If $xy = 6$, find $x + y$.", "5", ["x+y = 5", "$x + y = 5$"], ["x = 5", "x - y = 5"]),
        ("Find f(x).", "2x+1", ["f(x) = 2x+1", "y = 2x+1"], ["g(x) = 2x+1"]),
        (SOLVE, "-5", ["m = -5", "The answer is m = -5"], ["d = -5", "x = -5", "The answer is d = -5"]),
        ("Solve for y: x = 2, y = x + 1", "3", ["y = 3"], ["x = 3"]),
        ("List the prime factors of 73.", "[73]", ["73", "[73]"], ["7, 3", "-73", "73, 1"]),
        ("What is the integer part?", "[x+1]", [], ["x+1"]),
        ("How large?", "310 square kilometers", ["310 km²", "310 sq km"], ["310 km", "310 km³", "310 square miles"]),
        ("What is its area in square meters?", "18", ["18 m²", "18 square metres"], ["18 square feet"]),
        ("When?", "1045 BC", ["1045 BCE", "1045 B.C."], ["1045 AD", "1045 CE", "1045"]),
        ("When?", "AD 79", ["79 CE", "79 A.D."], ["79 BC"]),
        (
            "It is in what countries?",
            "India and Nepal",
            ["Nepal and India", "Nepal, India"],
            ["India", "Nepal or India"],
        ),
        ("Which play is it?", "Romeo and Juliet", [], ["Juliet and Romeo"]),
        ("Who were the winner and the loser?", "Ann and Bo", [], ["Bo and Ann"]),
        ("What is the cost?", "122000", ["₤122,000"], ["₤122"]),
        ("What is the spread? Answer in basis points.", "37", ["37 basis points", "37 bps", "0.37%"], ["37%"]),
        ("What is the spread, in percent?", "37", ["37%"], ["37 basis points", "37 bps"]),
        ("Where is it held?", "in Leith", ["Leith"], ["near Leith", "on Leith"]),
        ("When was it?", "on May 3, 2001", ["3 May 2001"], ["before May 3, 2001"]),
        ("Which film?", "In Bruges", [], ["Bruges"]),
        ("Which shop?", "Marks & Spencer", ["Marks and Spencer"], ["Marks or Spencer"]),
        ("Which image?\n(A) (b)\n(B) (a)", "(b)", [], ["B"]),
        ("When?", "22-Apr-1994", ["April 22, 1994", "22nd of April 1994"], ["April 22, 1894"]),
        ("When?", "1994-09-22 00:00:00", ["Sept. 22, 1994"], ["Sept. 23, 1994"]),
    ],
)
def test_the_question_settles_what_is_meant(question, key, right, wrong):
    assert [answer for answer in right + wrong if exact(answer, key, question)] == right


@pytest.mark.parametrize(
    ("question", "key", "near", "far"),
    [
        (MARGINS, "0.5", ["50%", "0.5%"], ["5%"]),
        (RETURN, "0.06912", ["6.91%"], ["7.5%"]),
        (TWO_VARIABLES, "45.0", ["(a)", "(b)", "i"], ["(c)"]),
        (NAMED_AS_AN_OPTION, "9", ["b"], ["(b)"]),
        (SOLVE, "-5", [], ["d = -5"]),
        ("When?", "22-Apr-94", ["April 22, 1994"], ["April 22, 1995"]),
        ("Who?", "Wilhelm Conrad Röntgen", ["Wilhelm Röntgen", "Wilhelm Conrad Rontgen"], ["Otto Röntgen"]),
        ("Which organ?", "kidneys", ["kidney"], ["liver"]),
        ("Sort these: Elm Ash Birch", "Ash Birch Elm", [], ["Ash Elm"]),
        ("Which?\n(A) up\n(B) down", "A", [], ["N/A"]),
        ("When?", "4/22/94", ["April 22, 1994"], ["April 23, 1994"]),
        ("Sales ($m) | 40\nWhat is it worth?", "51.503", ["$51.503 million"], ["$51.503 billion"]),
    ],
)
def test_what_the_question_leaves_open_is_a_near_miss(question, key, near, far):
    assert not any(exact(answer, key, question) for answer in near + far)
    assert [answer for answer in near + far if may_differ_in_form(answer, key, question)] == near


def test_the_value_of_another_variable_does_not_contain_the_key():
    assert not contains("d = -5", "-5", SOLVE)
