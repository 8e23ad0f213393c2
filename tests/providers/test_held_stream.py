import pytest

from tests.support.provider import chat, event_stream, messages, responses
from xplearn.providers.held_stream import HeldStream


def passed_on(content):
    """Gives what is passed on of a stream that arrives byte by byte."""
    chunks = []
    held = HeldStream(chunks.append)
    for at in range(len(content)):
        held.add(content[at : at + 1])
    return b"".join(chunks)


@pytest.mark.parametrize("write", [chat, responses, messages])
def test_a_stream_is_passed_on_whole_from_its_first_text(write):
    _, events, first = write("Héllo", "m", "1")
    for content in (event_stream(events[:first]), b": wait\r\n\r\n" + event_stream(events)):
        assert passed_on(content) == content


@pytest.mark.parametrize(
    "opening",
    [[], [{"type": "ping"}], messages("", "m", "1")[1][:1], responses("", "m", "1")[1][:1], chat("", "m", "1")[1][:1]],
)
def test_an_error_before_any_output_is_never_passed_on(opening):
    assert passed_on(event_stream([*opening, {"type": "error", "error": {"type": "overloaded_error"}}])) == b""
