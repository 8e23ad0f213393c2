"""`unique_replies` on a server whose IDs are short."""

import random
from datetime import UTC, datetime

import pytest

from tests.support.faults import exchange
from tests.support.server import completion
from xplearn.audit.vcr.gates import undeclared_model
from xplearn.gates.calls import UniqueReplies

START = 1_800_000_000


def call(number, id, seconds, created=None, text="Yes.", **more):
    body = completion(text, id=f"chatcmpl-{id}", created=int(START + seconds) if created is None else created)
    return exchange(body, call=number, at=datetime.fromtimestamp(START + seconds, UTC).isoformat(), **more)


def passes(calls):
    return UniqueReplies().judge(calls, undeclared_model([])).passed


def honest(count, a_second, seed=0, **more):
    draw = random.Random(seed)
    return [call(number + 1, draw.randrange(999), number / a_second, **more) for number in range(count)]


@pytest.mark.parametrize(("count", "a_second"), [(600, 30), (400, 200), (2000, 2000)])
def test_a_fast_server_repeats_whole_replies_by_chance(count, a_second):
    calls = honest(count, a_second)
    assert len({one.body for one in calls}) < count
    assert passes(calls)


def test_so_does_one_that_gives_no_true_date():
    assert passes(honest(300, 30, created=1))


def test_one_repeat_within_a_second_may_be_chance():
    assert passes([call(1, 417, 0.1), call(2, 417, 0.5)])


def test_a_long_id_never_repeats_by_chance():
    assert not passes([call(1, "8f3a9c01d2", 0.1), call(2, "8f3a9c01d2", 0.5)])
    assert not passes([call(1, 1234567890, 0.1), call(2, 1234567890, 0.5)])


@pytest.mark.parametrize("place", [0, 200])
def test_one_reply_that_comes_again_later_is_a_copy_even_among_chance_repeats(place):
    calls = honest(200, 50)
    original = calls[0].reply
    calls.insert(place, call(201, original.id.removeprefix("chatcmpl-"), 9, created=START))
    assert not passes(calls)


def test_a_cache_is_caught_within_one_second():
    assert not passes([call(number, 417, 0.1) for number in range(1, 5)])
    draw = random.Random(0)
    twice = [(draw.randrange(999), f"Answer {number}.") for number in range(4)]
    assert not passes([call(1, id, 0.1, text=text) for id, text in twice for _ in range(2)])


def test_with_no_true_date_a_repeat_among_few_replies_is_a_copy():
    assert not passes([call(1, 417, 0.1, created=1), call(2, 417, 0.5, created=1)])


def test_a_run_that_an_earlier_release_rejected_stays_rejected():
    assert not passes([call(1, 417, 0.1, version=2), call(2, 417, 0.5, version=2)])
