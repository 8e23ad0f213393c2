import pytest

from xplearn.envs.gaia.task import GaiaTask
from xplearn.envs.near_duplicates import overlaps
from xplearn.tools.quotes import QuoteFinder

TITLE = "On the slow drift of sand banks along the northern coast between two great storms"
QUESTION = f'In the paper "{TITLE}", how many of the measuring posts that stood in 1950 were still upright in 1960?'


@pytest.mark.parametrize(
    ("question", "text", "quotes"),
    [
        (QUESTION, "… **HOW many** of the measuring posts\nthat stood in 1950 were still …", True),
        (QUESTION, f"Journal of Sand: {TITLE}. Abstract: the measuring posts", False),
        (QUESTION, "how many of the [measuring](/wiki/Measure) posts that stood in <b>1950</b>[3] were still", True),
        (QUESTION, '{"q": "how many of the measuring\\nposts that stood in 1950\\u00a0were still"}', True),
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


def task(question):
    return GaiaTask(id="t", question=question, level=1, answer="x", file_name=None)


def test_a_question_with_more_added_is_near_identical_but_a_short_one_within_another_is_not():
    longer = [("s", f"{QUESTION} Give only the number, with no units or commas, and check it twice before you reply.")]
    assert [
        len(list(overlaps([task(question)], longer))) for question in (QUESTION, "How many of the measuring posts?")
    ] == [1, 0]
