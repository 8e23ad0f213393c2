"""A program's calls go on to their providers under the same retries, budget and gates as any other call."""

import ssl
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cache

from xplearn.campaign.arm import Context
from xplearn.core.errors import Stopped
from xplearn.core.text import counted
from xplearn.providers import prices
from xplearn.providers.access import Access
from xplearn.providers.connection import LiveConnection
from xplearn.providers.exchange import Exchange
from xplearn.providers.model import Model
from xplearn.providers.sending import Call, Sender
from xplearn.providers.table import provider_at, url_named_by
from xplearn.providers.throttle import Throttle
from xplearn.providers.transport import Transport
from xplearn.record.cassette import Cassette, ResponseRecord

SYNC_SECONDS = 0.2


class Forwarder:
    def __init__(self, model: Model, connection_to: Callable[[str], LiveConnection]) -> None:
        self._model = model
        self._connection_to = connection_to
        self._look_up = cache(prices.look_up)

    def send(self, context: Context, call: Call, tag: str, failures: int) -> Exchange:
        """Send a call as `Sender.send` does, and record it in this unit. `failures` counts its earlier tries."""
        connection = self._connection_to(call.route.partition("/")[0])
        url = connection.transport.base_url
        if self._model.price_for(f"{url}/{call.route.partition('/')[2]}", call.model) is None:
            call.price = self._look_up(url, call.model)
        recorder = context.recorder.tagged(tag)
        recorder.syncs = False
        sender = Sender(context.unit, provider_at(url), recorder, connection)
        recorder.may_go_on()
        return sender.send(call, failures)


@contextmanager
def forwarder(
    context: Context, endpoints: Mapping[str, str], secrets: list[str], trust: ssl.SSLContext, of_the_run: str = ""
) -> Iterator[Forwarder]:
    """Give each endpoint its own connections and rate limit. All share the run's budget.

    The endpoint named `of_the_run` is the run's own server, and its calls get the run's own key.
    """
    assert context.client is not None and context.client.connection is not None
    model, shared = context.client.model, context.client.connection
    connections = {of_the_run: shared}
    lock = threading.Lock()

    def connection_to(name: str) -> LiveConnection:
        with lock:
            if name not in connections:
                access = Access(url_named_by(name) or endpoints[name], None, secrets)
                transport = stack.enter_context(closing(Transport(access, model.timeout, keep_alive=True, trust=trust)))
                throttle = Throttle(context.stop_signal, model.requests_per_minute)
                connections[name] = replace(shared, transport=transport, throttle=throttle)
            return connections[name]

    with ExitStack() as stack:
        for name in endpoints:  # a bad proxy variable is refused before the program starts
            connection_to(name)
        stack.enter_context(context.recorder.cassette.kept_open())
        stack.enter_context(_syncing(context))
        yield Forwarder(model, connection_to)


def check_schemas_were_dropped(cassette: Cassette) -> None:
    """Raise Stopped if the program did not ask again after its schema was refused, as some frameworks do."""
    responses = (record for _, record in cassette.located() if isinstance(record, ResponseRecord))
    refused = unmended = 0
    for record in responses:
        if record.gave_up == "schema_refused":
            refused, unmended = refused + 1, unmended + 1
        elif unmended and record.response.status.code == 200 and not record.set_aside:
            unmended -= 1
    if unmended:
        raise Stopped(
            f"the server refused the response_format of {counted(refused, 'call')}, and the program did not ask again"
            " without it; that must not enter a score, so mend the program or take another model, and record a new run"
        )


@contextmanager
def _syncing(context: Context) -> Iterator[None]:
    """Sync the cassettes in the background, since two waits for the disk would take longer than the rest of a call."""
    is_done = threading.Event()

    def keep_syncing() -> None:
        try:
            while not is_done.wait(SYNC_SECONDS):
                for unit in context.worker_pool.contexts.values():
                    unit.recorder.cassette.sync()
        except OSError as error:
            context.stop(f"cannot write to the cassette: {error.strerror}")

    thread = threading.Thread(target=keep_syncing, daemon=True)
    thread.start()
    try:
        yield
    finally:
        is_done.set()
        thread.join()
