import pytest
from hypothesis import given
from hypothesis import strategies as st

from xplearn.envs.gaia.task import Annotation, GaiaTask
from xplearn.studies.gaia.preload import preloaded


def experience(answer, steps, tools=(), question="Which harbour is it?"):
    task = GaiaTask(id="t", question=question, level=1, answer=answer, file_name=None)
    return preloaded(task, Annotation(steps=steps, tools=list(tools)), "gaia")


@pytest.mark.parametrize(
    ("answer", "step", "kept"),
    [
        ("17000", "It is 17,000, 17 000, 17.000, 1.7e4 or 17 thousand.", "It is @, @, @, @ or @ thousand."),
        ("17,000", "It is 17000, not 0 or 17.", "It is @, not 0 or 17."),
        ("17", "About 17,000 hours, or 17.05 thousand, not 170", "About @ hours, or @ thousand, not 170"),
        ("3.5", "So $3.50 or 3,5, not 13.5 or 35", "So $@ or @, not 13.5 or 35"),
        ("1", "1.5 less 0.5 is 1", "1.5 less 0.5 is @"),
        ("0.178", "We get .1777, or 17.8%, not 0.17", "We get @, or @%, not 0.17"),
        ("-4", "It falls to −4.", "It falls to −@."),
        ("102", "Pages 101,102,103 and version 3.102.1", "Pages @ and version @"),
        ("23", "Twenty-three, on the 23rd, not twenty", "@, on the @rd, not twenty"),
        ("three", "I count 3, so Three.", "I count @, so @."),
        ("132,133", "Pages 133 and 132", "Pages @ and @"),
        ("oak, elm, 7", "First elm, then 7 and oak.", "First @, then @ and @."),
        ("St. Ives, Bath", "st ives; Bath, not Bathgate", "@, not Bathgate"),
        ("Ada Quill", 'Ada" -- "Quill, or just Quill', "@, or just @"),
        ("Quill Harbour", "Search each harbour for Quill.", "Search each harbour for @."),
        ("RedKite", "User Red Kite, or red_kite2", "User @, or @2"),
        ("Malmo", "In MALMÖ.", "In @."),
        ("the egret", "Two egrets, no regret", "Two @, no regret"),
        ("herons", "One heron", "One @"),
        ("6:41 PM", "At 6:41pm", "At @"),
        ("→", "The sign is →.", "The sign is @."),
        ("北京", "答案是北京。", "答案是@。"),
    ],
)
def test_the_answer_is_masked_however_it_is_written(answer, step, kept):
    assert experience(answer, [step]).approach == "(1) " + kept.replace("@", "[answer]")


def test_an_answer_that_runs_over_several_steps_is_masked():
    steps = ["Read the rows:", "THE SEA", "IS ICY", "Join them."]
    assert (
        experience("The sea is icy.", steps).approach == "(1) Read the rows: (2) [answer] (3) [answer] (4) Join them."
    )


def test_the_authors_tools_do_not_give_the_answer_away():
    assert experience("Braille", ["Look."], ["Browser", "Braille chart"]).tools == ["Browser", "[answer] chart"]


def test_a_task_without_an_answer_keeps_its_steps():
    assert experience(None, ["Count to 3."]).approach == "(1) Count to 3."


@given(st.text("ab19 ,.-%'é²", min_size=1, max_size=10).filter(lambda text: any(map(str.isalnum, text))))
def test_no_letter_or_digit_of_a_quoted_answer_is_left(answer):
    left = experience(answer, [f"So: {answer} !"]).approach.removeprefix("(1) So:").replace("[answer]", "")
    assert not any(map(str.isalnum, left))
