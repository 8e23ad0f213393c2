"""Unusual replies, from the provider through the proxy to the evidence."""

import random
import time

from tests.support.faults import handed_over, response, streamed
from tests.support.runs import failed_gates
from tests.support.server import Response, completion


def test_a_stream_that_another_model_ends_rejects_the_run(record, provider):
    provider.answer = lambda request: streamed(handed_over("m", "other"))
    done = record('post(chat(1, stream=True), "/v1/messages", "ANTHROPIC_BASE_URL").read()', results=None)
    assert done.code == 1
    assert '"other" answered' in failed_gates(done.json)["requested_model"]


def test_a_filtered_reply_reaches_the_program_and_is_not_sent_again(record, provider):
    choice = {"index": 0, "finish_reason": "content_filter: SAFETY"}
    provider.answer = lambda request: Response(completion("") | {"choices": [choice]})
    done = record('assert "SAFETY" in post(chat(1)).read().decode()', results=None)
    assert (done.code, len(provider.requests)) == (0, 1)


def test_a_chain_of_responses_stays_within_the_budget(record, provider):
    def answer(request):
        number = len(provider.requests)
        return Response(response(f"resp_{number}", tokens=10_000 * number))

    provider.answer = answer
    program = """
        last = None
        for _ in range(9):
            asked = {"model": "m", "input": "x" * 10_000, "max_output_tokens": 10, "previous_response_id": last}
            last = json.load(post(asked, "/responses"))["id"]
    """
    done = record(program, results=None, flags=["--set", "budget.tokens=90000"])
    assert (done.code, done.json["usage"]["total_tokens"]) == (3, 60_030)


def test_a_fast_server_with_short_ids_is_accepted(record, provider):
    draw = random.Random(0)
    provider.answer = lambda request: Response(
        completion("Yes.", id=f"chatcmpl-{draw.randrange(20)}", created=int(time.time()))
    )
    assert record("for task in range(60): ask(task)", results=None).code == 0
