import pytest

from xplearn.envs.adventure.commands import objection, stops_in

OUTSIDE = [
    "save",
    " SAVE. ",
    "scripting on",
    "restorx",
    "q",
    "restart",
    "undo",
    "look, save",
    "oops save",
    "hint",
    "$ve",
]
CHAINED = ["north. south", "n.s", "north then south", "north\nsouth", "north\rsouth"]
UNREADABLE = ["a\0b", "x" * 101, "prends la clé", "\\S", "\ud800", "\x1b[A", "\u212a"]


@pytest.mark.parametrize("text", OUTSIDE + CHAINED + UNREADABLE, ids=lambda text: ascii(text[:20]))
def test_text_that_is_not_one_command_in_the_story_is_held_back(text):
    assert objection(text)


@pytest.mark.parametrize(
    "text",
    ["north.\n", "", "read script", "robot, go east", "ask mr. smith about help", "take o'clock", "say “a. b”", "g"],
)
def test_ordinary_commands_pass(text):
    assert objection(text) is None


def test_a_mark_ends_a_command_only_where_the_story_lists_it():
    def story(separators):
        return bytes(9) + bytes([10, len(separators)]) + separators + b";"

    assert (stops_in(story(b'.,"')), stops_in(story(b'.,"?;'))) == ("", ";?")
    assert [bool(objection("punch f(); on card", stops=stops)) for stops in ("", ";?")] == [False, True]
    assert all(objection(text, stops="") for text in ("north. south", "look; save", "look! quit"))


@pytest.mark.parametrize("text", ["tw-trace-actions", "again", "g", "actions off", "restrict commands"])
def test_textworlds_tracing_cannot_be_turned_off(text):
    assert objection(text, textworld=True)
