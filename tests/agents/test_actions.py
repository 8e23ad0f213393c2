import pytest

from xplearn.agents.actions import read_json_answer, read_text_answer

LEGAL = ["go north", "go east", "take dragon's treasure", "take old_key"]


@pytest.mark.parametrize(
    "text",
    [
        "ACTION: go north",
        "I think.\r\n\r\naction: Go North.\r\n",
        "**ACTION:** go north",
        "**ACTION: go north**",
        "**Action**: *go north*.",
        "### ACTION: `go north`",
        "- __ACTION__: _go north_",
        'ACTION: "go north"',
        "ACTION: <go north>",
        "ACTION：go north。",
        "ACTION:\n\ngo north",
        "The door is there. ACTION: go north",
        "```\nACTION: go north\n```",
        "ACTION: go east\nNo, wait.\nACTION: go north",
        "ACTION: go north\nMy previous action: go east was a mistake.",
        "<think>ACTION: go east</think>\nACTION: go north",
    ],
)
def test_case_emphasis_and_a_full_stop_are_not_failures(text):
    assert read_text_answer(text, LEGAL).action == "go north"


@pytest.mark.parametrize(
    ("text", "action"),
    [("ACTION: Take Dragon’s Treasure", "take dragon's treasure"), ("ACTION: **take old_key**", "take old_key")],
)
def test_marks_within_names_survive(text, action):
    assert read_text_answer(text, LEGAL).action == action


@pytest.mark.parametrize(
    "text",
    [
        "",
        "go north",
        "I would go north.",
        "ACTION:",
        "ACTION: north",
        "ACTION: go north or go east",
        "ACTION: go northwest",
        "ACTION: go north\nACTION: fly",
        "REACTION: go north",
        "<think>\nACTION: go north\n</think>I cannot decide.",
    ],
)
def test_an_unclear_reply_never_becomes_an_action(text):
    answer = read_text_answer(text, LEGAL)
    assert answer.action is None
    assert answer.problem


def test_a_json_answer_gives_its_action_and_reasoning():
    assert read_json_answer('{"reasoning": "Why not.", "action": "Go East"}', LEGAL) == ("go east", "Why not.", "")


@pytest.mark.parametrize("text", ["ACTION: go north", "[]", '{"action": 1}', '{"action": "fly"}', '{"action": "go n'])
def test_json_without_a_legal_action_is_no_answer(text):
    assert read_json_answer(text, LEGAL).action is None
