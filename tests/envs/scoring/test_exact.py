import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from xplearn.envs.scoring.exact import contains, exact, may_differ_in_form
from xplearn.envs.scoring.reading import without_remarks

# Each key has answers that say the same, and answers that do not. They are model-labelled.
CASES = {
    "-3/8": (["-0.375", "−3/8", r"-\frac{3}{8}", r"$\dfrac{-3}{8}$", "-6/16", "-3 / 8"], ["3/8", "-38", "-0.38"]),
    "-12 °C": (["−12°C", "-12.0 °C", r"-12^\circ C"], ["12 °C", "-12 °F", "-1.2 °C"]),
    "-$7.50": (["$-7.5", "-7.5", "-7.50 dollars"], ["$7.50", "-$750", "-€7.50", "-7.5 cents"]),
    "1.5 kg": (["1.50kg", "1.5 kilograms", "1½ kg", r"1.5\text{ kg}"], ["15 kg", "1.5 g", "1.5", "1.5 kg/m"]),
    "5 mW": (["5 mw", "5mW"], ["5 MW"]),
    "7.5%": (["7.50 %", "7.5 percent", "7.5", "0.075", r"7.5\%"], ["75%", "0.75", "$7.5"]),
    "0.25": (["25%", ".25", "1/4", "¼", "2.5e-1", "2.5 × 10⁻¹", "0,25"], ["0.25%", "25", "0.250001"]),
    "42": (
        ["42.0", "+42", "$42", "42 km/h", "42%", "(42)", "[42]", "x = 42", "42 cm²", "42个", "42."],
        ["42!", "-42", "4.2", "42 or 43", "42 million", "42k", "42M", "42x", "42π", "42 and a half", "<42", "42万"],
    ),
    "19": (
        ["nineteen", "The answer is 19.", "She earns $19 a day.", "Total: 19", "He has **19** left"],
        ["not 19", "It is not 19", "more than 19", "at least 19", "19 is wrong", "It is minus 19", "COVID 19", "19?"],
    ),
    "23": (
        ["23. Hope this helps!", "23 (twenty-three)", "23 points", "23, because 20 + 3 is that"],
        ["23 (or 24)", "23 (thousand)", "anything but 23", "a multiple of 23", "I doubt it is 23", "23 grand"],
    ),
    "3.75": (
        ["≈ 3.75", r"$\approx 3.75$", "approximately 3.75", "x ≈ 3.75", r"\(x \approx 3.75\ \text{ft}\)"],
        ["almost 3.75", "≈ 3.8", "x ≈ 3.8", "x + 1 ≈ 3.75"],
    ),
    "SELECT id FROM player WHERE name LIKE 'Adam%'": (
        [
            "SELECT id FROM player WHERE name LIKE 'Adam%';",
            "SELECT id\nFROM player WHERE name LIKE 'Adam%'",
            "SELECT id FROM player WHERE name LIKE 'Adam%'\nThis finds every player called Adam (or so).",
            "SELECT id FROM player WHERE name LIKE 'Adam%'\nWould you like me to explain it?",
        ],
        ["SELECT id FROM player WHERE name LIKE 'Adam%'\nORDER BY height DESC LIMIT 1"],
    ),
    "queen ( x _ 1 ) AND grow . theme ( x _ 2 , x _ 1 )": (
        ["queen(x_1) AND grow.theme(x_2, x_1)"],
        ["queen(x_1) AND grow.theme(x_1, x_2)"],
    ),
    "14:55": (["2:55 PM", "02:55 p.m."], ["2:55 AM", "2:55"]),
    "12 am": (["00:00", "12:00 AM"], ["12:00", "12 pm"]),
    "Chile|Peru": (["Chile, Peru"], ["Chile"]),
    "[sunday]": (['["Sunday"]'], ["[monday]"]),
    "aɣʷa": ([], ["aɣwa"]),
    "70000": (["7万美元", "共70000个", "70.000,00 $"], ["70.000", "70000多个", "不是70000", "mehr als 70000"]),
    "4": (["4,00 $", "4 - Sports", "Sci/Tech (4)", "Category 4"], ["4 Millionen", "4 millones", "4 - sqrt", "4,5"]),
    "praise": (["Intent: praise", "The intent is praise."], ["The intent is not praise"]),
    "64 (marbles)": (["64", "64 marbles", "He has 64 marbles left.", "64.0 (marbles)"], ["65", "64 cups"]),
    "276 (dollars)": (["$276", "276"], ["276 cents"]),
    "May 3rd": (["May 3"], ["May 2nd"]),
    "0.6666666666666666": (["2/3"], ["0.67", "0.6666666666666667"]),
    "0.30000000000000004": (["0.3"], ["0.31"]),
    "561161.7000000001": (["561161.7", "561,161.70"], ["561161.70001", "561162"]),
    "-1895420.4999999998": (["-1895420.5"], ["1895420.5", "-1895420.4"]),
    "4795436.7999999998": (["4795436.8"], ["4795436.79"]),
    "9189480": (["9189480.000000002"], ["9189480.00001"]),
    "123456789.1234561": ([], ["123456789.123456"]),
    "4503599627370497": ([], ["4503599627370496"]),
    "P . J . Soles": (["P. J. Soles", "P J Soles."], ["P. K. Soles"]),
    "Maj . Peter of the U.S . Army": (["Maj. Peter of the US Army"], []),
    "cp . backup": ([], ["cp backup"]),
    "2": (["2 - neither", "2 = negative"], ["2 - or three"]),
    "$1,500": (["1,500 US dollars"], ["1,500 euros", "1,500 cents"]),
    "12/6/1938": (["12-06-1938"], ["6/12/1938"]),
    "8:05": (["08:05"], ["8:5", "18:05"]),
    "131": (["131 K", "131 kJ/mol", "131 N"], ["131K", "$131K", "131n"]),
    "01/21/2017": (["January 21, 2017", "2017-01-21"], ["January 12, 2017"]),
    "Mr. Ward": ([], ["Mr. Ward (the owner)", "Mr. Ward (and Ms. Lee)", "Mr. Ward (with Ms. Lee)"]),
    "3.25": (["3.25 mg/dL", "3.25 mm Hg"], ["3.52 mg/dL"]),
    "20": (["twenty"], ["twenty one", "20. But it may be 21."]),
    "five": (
        ["It has five.", "five (5)", "5 (five)", "**Five** (5)."],
        ["It has twenty-five sides", "It has five hundred sides", "five (6)", "six (5)", "It has five or six sides"],
    ),
    "21": (["twenty-one", "Twenty one", "She has twenty-one."], ["twenty-first", "twenty, one", "two one"]),
    "100": (["one hundred", "a hundred", "It has one hundred"], ["one hundred and one", "one hundred thousand"]),
    "2305": (["two thousand three hundred and five"], ["two thousand and three hundred or five"]),
    "1200": (["twelve hundred"], ["one two hundred"]),
    "1": (["It has one", "The answer is one"], ["It is the red one", "It is one of them", "It is one third"]),
    "-4": (["negative four"], ["four"]),
    "1/3": (["1/3 (0.33)", "2/6 (or 1/3)"], ["1/3 (2/3)", "1/3 (or 1/2)"]),
    "ham": (["It is **ham**.", "The message is **ham**"], ["ham (not ham)", "It is not **ham**"]),
    "yes": (["Yes, it is."], ["Yes, but it is not", "Yes, or no"]),
    '"Hamlet"': (["Hamlet", "“Hamlet”"], ["Macbeth"]),
    r"$\frac{\sqrt{3}}{2}$": ([r"\dfrac{\sqrt3}{2}"], [r"\frac{\sqrt2}{3}"]),
    "3 pm": (["3:00 PM", "3 p.m."], ["3 am", "3:30 pm", "3"]),
    "1990": (["1990.", "In 1990"], ["1990s", "1990 BC", "1990-1991", "Victorian era, 1990"]),
    "2,500,000": (["2500000", "2.5 million", "2 500 000", "$2,500,000.00", "2{,}500{,}000"], ["2.5", "2,500"]),
    "21/2": (["10.5", "10 1/2"], [r"2\frac{1}{2}", "2½"]),
    "102": ([], ["10²", "1 0 2", "10,2"]),
    "007": (["007."], ["7"]),
    "9007199254740993": (["9,007,199,254,740,993"], ["9007199254740992"]),
    "nan": (["NaN"], ["inf", "0"]),
    "9:45": (["9：45"], ["945", "9.45", "9/45"]),
    "y-2": (["y − 2", "$y - 2$"], ["y+2", "y2", "2-y", "y, -2"]),
    "x^2": (["x²", "x^{2}"], ["x2", "x_2"]),
    "p <= q": (["p ≤ q", "p<=q"], ["p < q", "p >= q"]),
    "n": (["N."], ["n!", "-n", "n'"]),
    "F#": (["f#", "`F#`"], ["F", "F++"]),
    "A+": (["a+"], ["A", "A-"]),
    ") ] >": ([")]>", "`) ] >`", "), ], >"], ["> ] )", ") ]", "[ ) ] > ]", "< ) ] > >", "( ) ] >"]),
    "> }": (["> }."], ["< > } >", "{ > } }"]),
    "(1, 2)": (["(1,2)", r"\left(1, 2\right)", "1, 2", "(1.0, 2)"], ["[1, 2]", "(1, 2]", "(2, 1)", "12", "(1.2)"]),
    "[[1]]": (["[ [1] ]"], ["[1]", "1"]),
    "1, 2; 3, 4": (["1,2;3,4"], ["1, 2, 3; 4"]),
    "3, 500": (["3,500", "3 and 500"], ["3500", "3.500"]),
    "1,000, 2,000": (["1000, 2000"], ["1000"]),
    "ash birch elm": (
        ["ash, birch, elm", "Ash, birch, and elm.", '["ash", "birch", "elm"]', "1. ash\n2. birch\n3. elm"],
        ["ash elm birch", "ash birch", "ashbirch elm", "ash, birch or elm", "ash birch elm oak"],
    ),
    "New York, Rome": (["new york; rome", "New York and Rome"], ["New, York Rome", "Rome, New York"]),
    "lost_card": (["Lost card", "lost-card", "LOST_CARD.", '"lost_card"', r"lost\_card"], ["lost", "not lost_card"]),
    "payment_undone?": (["payment undone"], ["payment"]),
    "St. Louis, U.S.A.": (["St Louis, USA"], ["St Louis"]),
    "The Hague": (["hague", "The Hague!"], ["The Hague?", "The Hague or Delft"]),
    "résumé": (["re\u0301sume\u0301", "Résumé"], ["resume"]),
    "it's 2001-2004": (["It’s 2001–2004"], ["it's 20012004"]),
    "发票": (["发票。", "「发票」", "发 票"], ["不是发票"]),
    "काम": (["काम"], ["कम"]),
    "true": (["True.", "yes"], ["false", "not true", "true (false)"]),
    "2024-03-05": (["March 5, 2024", "5th Mar 2024"], ["03/05/2024", "May 3, 2024"]),
    "(C)": (
        ["c", "C)", "**(C)**", "Option C", "C. Oslo", "(C) Oslo", "The answer is (C).", "[C]"],
        ["(B)", "C or D", "(C) or (D)", "(C), (D)", "C, D", "not C", "C++", "(C) is wrong", "Cat"],
    ),
}
PAIRS = [(key, answer, not wrong) for key, both in CASES.items() for wrong in (0, 1) for answer in both[wrong]]
CHOICE = "Which is the capital of Norway?\nOptions:\n(A) Bergen\n(B) Oslo\n(C) Both (A) and (B)\n(D) 12"


def is_right(answer, key, question=""):
    return exact(without_remarks(f"So.\nFINAL ANSWER: {answer}", False, key)[1], key, question)


def test_form_is_forgiven_and_meaning_is_not():
    assert [(key, answer) for key, answer, right in PAIRS if is_right(answer, key) != right] == []


def test_each_reference_answer_gets_its_verdict(reference):
    rows = [json.loads(line) for line in (reference / "scoring.jsonl").read_bytes().splitlines()]
    assert rows
    assert [row for row in rows if exact(row["answer"], row["expected"]) != row["right"]] == []
    assert [row for row in rows if is_right(row["answer"], row["expected"]) != row["right"]] == []


@pytest.mark.parametrize(
    ("key", "right", "wrong"),
    [
        ("(B)", ["Oslo", "B: Oslo", "Oslo (B)", "(B) Oslo, of course"], ["Bergen", "(B) Bergen", "(A) Oslo"]),
        ("B", ["**(B)** Oslo", "B, because it is", "选B", "(B) is correct"], ["(B) Oslo or Bergen", "B (Bergen)"]),
        (
            "B",
            ["B (Oslo)", 'Option (B): "Oslo"', "B - Oslo"],
            ["(B) not Oslo", "(B) Berlin", "B. Oslo或Bergen", "(B) Oslo, Bergen"],
        ),
        ("A, D", ["AD", "(A) and (D)"], ["A", "ABD"]),
        ("AC, D", ["AC,D"], ["A, CD", "ACD"]),
        ("C, A", ["C; A"], ["CA"]),
        ("C", ["(C) Both (A) and (B)", "Both (A) and (B)"], ["(A) and (B)"]),
        ("D", ["12.0"], ["-12", "(D) 13"]),
        ("Oslo", ["B", "(B) Oslo"], ["A", "(A) Oslo"]),
        ("(B) Oslo", ["B", "Oslo"], ["A"]),
    ],
)
def test_an_option_may_be_named_by_its_letter_or_its_text(key, right, wrong):
    assert [answer for answer in right + wrong if is_right(answer, key, CHOICE)] == right


def test_an_answer_may_first_repeat_what_it_completes():
    question = "Close the brackets. Input: ( [ ( )"
    answers = ["( [ ( ) ] )", "([()])", "[ ( ) ] )", "( [ ( ) ) ]", "( [ ( )"]
    assert [answer for answer in answers if is_right(answer, "] )", question)] == answers[:2]
    assert is_right("(2 + -3) = -1", "-1", "(2 + -3) =")


def test_an_options_text_may_be_a_letter():
    question = "Which is 1,000?\n(A) L\n(B) M"
    assert [answer for answer in ("M", "B", "(B) M", "A", "L") if is_right(answer, "M", question)] == [
        "M",
        "B",
        "(B) M",
    ]


def test_an_option_may_have_a_number():
    answers = ["1: The girl", "(1) the girl", "The girl", "The boy", "1: The boy", "1 (The boy.)", "0"]
    assert [one for one in answers if is_right(one, "1", "Who?\n(0) The boy\n(1) The girl")] == answers[:3]


def test_a_point_separates_thousands_where_the_question_writes_numbers_so():
    question = "Ein Haus kostet 80.000 Euro. Wie hoch ist der Gewinn?"
    assert is_right("70.000 Euro", "70000", question)
    assert not is_right("70.000 Euro", "70", question)
    assert is_right("1.250", "1.25", "What is 0.625 + 1.625 - 1?")


@pytest.mark.parametrize(
    ("question", "key", "right", "wrong"),
    [
        ("Find the remainder of $2^{10}$.", "024", ["24", "024"], ["240"]),
        ("Find the zip code.", "02134", ["02134"], ["2134"]),
        ("Determine all possible values of $n$.", "$8$,$-4$", ["-4, 8"], ["4, 8", "8"]),
        ("Find all roots, in increasing order.", "1, 2", ["1, 2"], ["2, 1"]),
        ("In increasing order, list all roots.", "1, 2", ["1, 2"], ["2, 1"]),
        ("Find all roots. Sort them.", "1, 2", ["1, 2"], ["2, 1"]),
        ("Find all $n$ such that a sequence has the sides 1 to 9 in some order.", "1, 2", ["2, 1"], ["2", "2, 3"]),
        ("Three numbers stand in increasing order. Determine all possible values of $m$.", "1, 7", ["7, 1"], ["7"]),
        ("Determine the values of $x$ for which $f(x) = g(x)$.", "5, -2", ["-2, 5"], ["2, 5"]),
        ("Determine all real numbers $a, b$ and $c$ for which the graph passes P.", "1, -2, 5", [], ["5, -2, 1"]),
        ("Determine all real solutions to the system of equations", "1, 2, 3", ["1,2,3"], ["3, 2, 1"]),
        ("Find the sum and the product of the roots.", "3, 2", ["3, 2"], ["2, 3"]),
        (
            "Find all ordered pairs $(m, n)$ for which $m^2 = n$.",
            "$(6,3),(9,5)$",
            ["(9, 5), (6, 3)", "(9,5) and (6,3)"],
            ["(5, 9), (6, 3)", "(6, 3)", "(6,5), (9,3)", "(9,5), (6,3), (1,1)"],
        ),
        ("Who?\n(A) Ann sits here.\n(B) Bo sits here.", "A", ["A. That is the answer"], ["A. Bo sits here."]),
        ("Which?\n(A) M, F\n(B) F, M", "A", ["A - M, F"], ["A - F, M", "A - 1"]),
        ("Solve it.", "$k=n+1$", ["n+1", "k = n + 1"], ["m=n+1"]),
        ("Which?\nA) Sets A and B differ B) They agree", "A", ["A) Sets A and B differ"], ["A) They agree"]),
        ("Which?\n(A) 2\n(B) sqrt(2)", "B", ["B) sqrt(2)"], ["B (2)"]),
    ],
)
def test_the_question_shows_what_is_form(question, key, right, wrong):
    assert [answer for answer in right + wrong if is_right(answer, key, question)] == right


YES_OR_NO = "Is it?\n(A) yes\n(B) no"
PLACES = "Where?\n(A) At home.\n(B) At f(x)."
MORE = "Ann has 9 pens. How many more pens does Bo have than Ann?"


@pytest.mark.parametrize(
    ("question", "key", "right", "wrong"),
    [
        (YES_OR_NO, "B", ["B (no)", "no (B)", "B, no", "Option B is correct."], ["B (yes)", "A (no)", "B, yes"]),
        (YES_OR_NO, "no", ["B (no)", "(B) no"], ["A (no)", "no (yes)", "no (A)"]),
        (PLACES, "A", ["A (At home.)", "The correct option is A."], ["A (At f(x).)", "At home. (At f(x).)"]),
        (
            "两地相距多少千米？",
            "104",
            ["104千米", "104公里", "104（千米）", "两地相距104千米。"],
            ["104米", "104多千米"],
        ),
        ("它重多少千克？", "39", ["39千克", "39 kg"], ["39克", "39吨", "39千克多", "39千"]),
        ("它重多少克？", "39", ["39克"], ["39千克"]),
        ("应缴多少万元？", "1350", ["1350万元", "1350万", "13500000元", "应缴1350万元"], ["1350元", "1350亿元"]),
        ("用户是多少亿户？", "2.4", ["2.4亿户", "2.4"], ["2.4万户", "2.4户"]),
        ("赤道长多少万千米？", "4", ["4万千米"], ["4千米"]),
        ("应缴多少元？", "1350", ["1350元"], ["1350万元"]),
        ("应缴多少元？", "4000", ["应缴four thousand元"], ["应缴four thousand one元"]),
        ("How many million people live there?", "5", ["five million", "5 million people"], ["5 billion"]),
        ("snakes have <mask> legs.", "no", ["Snakes have no legs."], ["Snakes have two legs."]),
        (
            "a <mask> door car has four seats.",
            "four",
            ["A 4 door car has four seats"],
            ["A no door car has four seats"],
        ),
        (MORE, "5", ["Bo has 5 more pens than Ann."], ["Ann has 5 more pens than Bo.", "Bo has more than 5 pens."]),
        ("What is half of 40?", "20", ["Half of 40 is 20."], ["half of 20", "40, 20", "Half of 20 is 40."]),
        ("What is 5 - 2?", "3", ["5 - 2 is 3"], ["5 - 3", "3 - 2"]),
        ("What do 5 kids pay in 3 days?", "5", ["5 kids pay 5 dollars in 3 days"], ["5 kids pay 3"]),
        ("Who wrote Emma?", "Austen", ["Austen wrote Emma."], ["Austen never wrote Emma", "Eliot and Austen wrote it"]),
        ("What is the new capital?", "York", ["The new capital is York."], ["The capital is New York"]),
        (
            "Who is older, Ann or Bo?",
            "Bo",
            ["Bo is older."],
            ["Ann is older than Bo", "Bo is older, Ann is older", "Bo (Ann)"],
        ),
    ],
)
def test_an_answer_may_be_put_in_the_words_of_the_question(question, key, right, wrong):
    assert [answer for answer in right + wrong if is_right(answer, key, question)] == right


@pytest.mark.parametrize("key", ["five", "5", "five sides", "5 sides"])
def test_a_number_word_is_within_a_sentence_and_makes_a_near_miss(key):
    assert contains("Five sides, or maybe not", key)
    assert may_differ_in_form("Five sides, or maybe not", key, "Which?")


def test_the_right_options_text_in_a_sentence_is_a_near_miss():
    assert may_differ_in_form("I would go with Oslo here", "B", CHOICE)
    assert not may_differ_in_form("I would go with Bergen here", "B", CHOICE)


def test_a_near_miss_holds_the_key_is_a_part_of_it_or_differs_in_zeros_or_order():
    pairs = [("Oslo, I think", "Oslo"), ("English", "English language"), ("7", "007"), ("b1, a1", "a1, b1")]
    pairs += [
        ("o a r", "oar"),
        ("0.67", "2/3"),
        ("May 6, 2000", "05/06/2000"),
        ("May 6, 1162, 7:00 AM", "7 AM on May 6, 1162"),
    ]
    assert all(may_differ_in_form(*pair, "Which?") for pair in pairs)
    assert not may_differ_in_form("b1, a1", "a1, b1", "Sort these.")
    assert not may_differ_in_form("70", "7", "Which?")


def test_a_date_must_keep_the_format_that_the_question_asks_for():
    assert not exact("2020-08-22", "August 22, 2020", "Use the date format of the question.")


def test_a_unit_may_be_left_out_where_the_question_asks_for_it():
    assert exact("5", "5 hours", "How many hours does it take?")
    assert not exact("5", "5 hours", "How long does it take?")
    assert not exact("2", "2x", "What is x + x?")
    assert exact("0.5%", "0.5", "What percentage is that?")


@pytest.mark.parametrize(
    ("question", "right", "wrong"),
    [
        ("It takes 30 minutes. How many hours is that in all?", ["18 hours", "18 hours a day"], ["18 minutes"]),
        ("How warm is it in degrees Celsius?", ["18°C"], ["18°F"]),
        ("A pen costs $2. How much do nine cost?", ["$18", "18 dollars in all"], ["18 cents"]),
        ("How many more does he have?", ["18 more"], ["18 fewer"]),
        ("What is the profit?", ["a profit of $18"], ["a loss of $18"]),
        ("What is the revenue, in USD millions?", ["$18 million"], ["$18 billion"]),
        ("Step 17: add.\nStep 18: halve.\nWhich is wrong?", ["Step 18"], ["Step 17"]),
        ("How many kg does it weigh?", ["18 kg"], ["18 lbs", "18%"]),
        ("How many rainy days are there?", ["18 days"], ["18 weeks"]),
        ("How long does she run in a week?", ["18 hours"], []),
        ("How many quarters does she have?", ["18 quarters"], ["18 halves"]),
    ],
)
def test_a_unit_must_fit_what_the_question_asks_for(question, right, wrong):
    assert [answer for answer in right + wrong if is_right(answer, "18", question)] == right


@given(st.decimals(-(10**12), 10**12, places=3), st.decimals(-(10**12), 10**12, places=3))
def test_two_numbers_match_only_if_they_are_equal(one, other):
    assert is_right(f"${one:,}0", f"{other:f}") == (one == other)
    assert is_right(f"{one:,} metres", f"{one:f}")
    assert not is_right(f"{one + Decimal('0.001'):f}", f"{one:f}")


@given(*[st.lists(st.sampled_from("()[]{}<>"), min_size=1, max_size=5)] * 2)
def test_brackets_match_only_if_they_are_the_same(one, other):
    assert is_right(" ".join(one), " ".join(other)) == (one == other)


@given(st.text('aAB1,. -/$%()[]{}\\^*`"<>\n²½e', min_size=1, max_size=12).map(str.strip).filter(bool), st.text())
def test_any_key_matches_itself_and_no_answer_raises(key, answer):
    assert exact(key, key)
    assert contains(answer, key) >= exact(answer, key)


@pytest.mark.parametrize(
    ("key", "within", "outside"),
    [
        ("18", ["9 times 2 is $18.00, I think", "17 or 18"], ["180", "-18", "1.18", "18.5", "18,000", "1/18"]),
        ("card_arrival", ["It is about card arrival, surely"], ["card arrivals", "arrival card"]),
        ("A", ["I pick A.", "It is (A)"], ["A cat", "It is a cat", "USA"]),
        ("] )", ["( [ ] )"], [") ]"]),
        ("C++", ["I use C++ daily"], ["I use C daily"]),
    ],
)
def test_contains_finds_whole_words_and_whole_numbers(key, within, outside):
    assert [answer for answer in within + outside if contains(answer, key)] == within


@pytest.mark.parametrize(
    ("one", "other"),
    [("an opera", "opera"), ("A director", "director"), ("a minor basilica", "Minor basilica"), ("a DJ", "DJ")],
)
def test_a_leading_article_is_form(one, other):
    assert is_right(one, other, "What is it?")
    assert is_right(other, one, "What is it?")


@pytest.mark.parametrize(
    ("question", "one", "other"),
    [
        *(
            ("What is it?", f"{letter} {rest}", rest)
            for letter, rests in {
                "A": ["minor", "major chord", "positive", "antigen", "and B"],
                "a": ["+ b", "b c", "sin x", "few", "little water", "third", "priori"],
            }.items()
            for rest in rests
        ),
        ("What is it?", "vitamin A", "vitamin"),
        ("What is it?", "A-level", "level"),
        ("What is it?", "A Star Is Born", "The Star Is Born"),
        ("Which came first, A Prophet or Prophet?", "A Prophet", "Prophet"),
        ("Write it with the correct article: apple", "an apple", "apple"),
        ("Write it with the correct article: sun", "the sun", "sun"),
        ("Put 'a' or 'an' before: pear", "a pear", "pear"),
        ("Sort these: cat a bat", "a bat cat", "bat cat"),
    ],
)
def test_an_a_that_has_a_meaning_counts(question, one, other):
    assert not is_right(one, other, question)
    assert not is_right(other, one, question)


def test_the_a_of_a_title_or_an_option_counts():
    assert not is_right("Quiet Place", "A Quiet Place", "Which film?")
    assert not is_right("A dog", "B", "Which?\n(A) cat\n(B) dog")


@pytest.mark.parametrize("other", ["Robert Z. Leonard", "Mr. Lee", "Roe v. Wade", "J. R. Ewing Jr."])
def test_an_abbreviation_does_not_end_the_question(other):
    question = f"Take plan B. Which director is younger, {other} or Sinclair Hill?"
    assert is_right("Sinclair Hill is younger.", "Sinclair Hill", question)
    assert is_right(f"{other} is younger.", other, question)
    assert not is_right(f"{other} is younger.", "Sinclair Hill", question)
    assert not is_right("Sinclair Hill is plan B.", "Sinclair Hill", question)


def test_a_year_is_no_decade_and_a_population_no_percentage():
    assert not is_right("1952s", "1952", "When?")
    assert not is_right("the late 1962s", "1962", "When?")
    assert not is_right("11,163%", "11,163", "What was its population?")
    assert is_right("1,200%", "1200", "By what percentage did it grow?")


def test_naming_what_the_question_names_is_no_near_miss():
    answer = "The Fray was formed before Goldfinger"
    assert not may_differ_in_form(answer, "Goldfinger", "Which was formed first, The Fray or Goldfinger?")
    assert may_differ_in_form("The band Goldfinger", "Goldfinger", "Goldfinger played there. Who played?")


@pytest.mark.parametrize(
    ("answer", "key", "is_right"),
    [
        ("۲۵", "25", True),
        ("1000", "١٬٠٠٠", True),
        ("2.5", "۲٫۵", True),
        ("25", "۲٫۵", False),
        ("४२।", "42", True),
        ("๕๐%", "50٪", True),
        ("علي", "علی", True),
        ("Петр", "Пётр", True),
        ("۲۶", "25", False),
    ],
)
def test_digits_and_marks_may_be_those_of_any_script(answer, key, is_right):
    assert exact(answer, key) is is_right


@pytest.mark.parametrize(("answer", "is_right"), [("(B) 25", True), ("25", True), ("30", False), ("(B) 30", False)])
def test_an_option_may_be_given_in_other_digits(answer, is_right):
    assert exact(answer, "B", "کدام است؟\n(A) ۳۰\n(B) ۲۵") is is_right
