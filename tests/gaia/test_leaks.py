import pytest

from xplearn.gaia.leaks import QuoteFinder

TITLE = "On the slow drift of sand banks along the northern coast between two great storms"
QUESTION = f'In the paper "{TITLE}", how many of the measuring posts that stood in 1950 were still upright in 1960?'


@pytest.mark.parametrize(
    ("question", "text", "quotes"),
    [
        (QUESTION, "… **HOW many** of the measuring posts\nthat stood in 1950 were still …", True),
        (QUESTION, f"Journal of Sand: {TITLE}. Abstract: the measuring posts", False),
        ("Who built Old Pier?", "Q: who built old pier — A: Smith", True),
        ("Who built Old Pier?", "Old Pier was built by Smith", False),
        (
            "在一九五零年建成的那座灯塔里，第三任守塔人一共写了多少本日记？",
            "题目：建成的那座灯塔里,第三任守塔人一共写了多少本日记 答案",
            True,
        ),
        (
            "在一九五零年建成的那座灯塔里，第三任守塔人一共写了多少本日记？",
            "一九五零年建成的那座灯塔里住过许多人",
            False,
        ),
        ("???", "anything", False),
    ],
)
def test_a_quote_is_a_long_run_of_the_questions_own_words(question, text, quotes):
    assert bool(QuoteFinder(question).find(text)) == quotes
