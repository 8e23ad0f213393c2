"""Many threads share one throttle and one transport, and a provider's limits refuse few of their requests."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.provider import Provider
from xplearn.providers.access import Access
from xplearn.providers.backpressure import ConcurrencyLimit
from xplearn.providers.throttle import Throttle
from xplearn.providers.transport import Transport
from xplearn.record.cassette import HttpRequest
from xplearn.record.stop_signal import StopSignal


def fill(limit):
    """Sends as many of 64 calls as are allowed, and gives the number in flight."""
    while limit.has_room and limit.in_flight < 64:
        limit.in_flight += 1
    return limit.in_flight


def end_a_call(limit, outcome):
    outcome()
    limit.in_flight -= 1


def test_a_rate_limit_halves_the_calls_in_flight_and_answers_bring_them_back():
    limit = ConcurrencyLimit()
    assert fill(limit) == 64
    limit.refused()
    limit.in_flight = 0
    assert fill(limit) == 32
    for _ in range(32):
        end_a_call(limit, limit.answered)
    assert fill(limit) == 64


@pytest.mark.parametrize("at_once", [1, 3, 20])
def test_a_provider_that_takes_few_calls_at_once_is_kept_busy_and_seldom_refuses(at_once):
    limit, refusals, busy = ConcurrencyLimit(), 0, 0
    for _ in range(1000):
        fill(limit)
        while limit.in_flight > at_once:
            end_a_call(limit, limit.refused)
            refusals += 1
        busy += limit.in_flight
        end_a_call(limit, limit.answered)
    assert refusals <= 64 + 15
    assert busy >= 0.95 * 1000 * at_once


def send_until_answered(throttle, is_refused):
    """Gives the number of refusals."""
    for refusals in range(1000):
        with throttle.turn():
            if not is_refused():
                throttle.answered()
                return refusals
            throttle.rate_limited()
        throttle.back_off(0, "slow down")
    raise AssertionError("never answered")


@pytest.mark.parametrize(("a_minute", "most_refusals"), [(3, 800), (20, 400), (200, 200)])
def test_a_limit_on_calls_a_minute_refuses_few_and_is_nearly_used_up(clock, a_minute, most_refusals):
    throttle, answered_at = Throttle(StopSignal(), None), []

    def is_refused():
        if len(answered_at) >= a_minute and clock.now - answered_at[-a_minute] < 60:
            return True
        answered_at.append(clock.now)
        return False

    assert sum(send_until_answered(throttle, is_refused) for _ in range(2000)) < most_refusals
    assert clock.now < 1.25 * 60 * 2000 / a_minute


def test_refusals_that_no_pace_can_avoid_space_calls_by_seconds_at_most(clock):
    throttle, every_seventh = Throttle(StopSignal(), None), iter([True, *[False] * 6] * 1000)
    for _ in range(2000):
        send_until_answered(throttle, lambda: next(every_seventh))
    assert clock.now < 6 * 2000


def test_one_long_overload_does_not_set_the_pace(clock):
    throttle = Throttle(StopSignal(), None)
    for _ in range(100):
        send_until_answered(throttle, lambda: clock.now < 600)
    assert clock.now < 700


@pytest.mark.parametrize("keep_alive", [False, True])
def test_the_pool_lets_128_calls_be_in_flight_at_once(keep_alive, monkeypatch):
    monkeypatch.setattr("xplearn.providers.transport.KEEP_ALIVE_SECONDS", 60)
    all_in_flight, connections = threading.Barrier(128, timeout=30), set()

    def answer(request):
        connections.add(threading.current_thread())
        all_in_flight.wait()
        return "Hello"

    with closing(Provider(answer)) as server, ThreadPoolExecutor(128) as threads:
        request = HttpRequest(method="POST", uri=f"{server.url}/chat/completions", headers={}, body='{"model": "m"}')
        with closing(Transport(Access(server.url, None, []), 60, keep_alive=keep_alive)) as transport:
            statuses = [response.status.code for response in threads.map(transport.send, [request] * 256)]
    assert statuses == [200] * 256
    assert len(connections) == (128 if keep_alive else 256)
