import pytest

from tests.support.provider import chat, event_stream, messages, responses
from xplearn.providers.formats import CHAT
from xplearn.providers.held_stream import HeldStream


def passed_on(content):
    """Gives what is passed on of a stream that arrives byte by byte."""
    chunks = []
    held = HeldStream(chunks.append, CHAT)
    for at in range(len(content)):
        held.add(content[at : at + 1])
    return b"".join(chunks)


@pytest.mark.parametrize("write", [chat, responses, messages])
def test_a_stream_is_passed_on_whole_from_its_first_text(write):
    _, events, first = write("Héllo", "m", "1")
    for content in (event_stream(events[:first]), b": wait\r\n\r\n" + event_stream(events)):
        assert passed_on(content) == content


def block(**fields):
    return {"type": "content_block_start", "index": 0, "content_block": fields}


def test_the_start_of_a_tool_call_is_output():
    assert passed_on(event_stream([block(type="tool_use", id="1", name="search", input={})]))


@pytest.mark.parametrize(
    "opening",
    [
        [],
        [{"type": "ping"}, block(type="thinking", thinking="", signature="")],
        [{"type": "response.output_item.added", "item": {"type": "message", "id": "1", "role": "assistant"}}],
        [{"type": "response.content_part.added", "item_id": "1", "part": {"type": "output_text", "text": ""}}],
        *(write(text, "m", "1")[1][:-1] for write in (chat, responses, messages) for text in ("", "\n")),
    ],
)
def test_an_error_before_any_output_is_never_passed_on(opening):
    assert passed_on(event_stream([*opening, {"type": "error", "error": {"type": "overloaded_error"}}])) == b""
