"""The units of a live run share one connection to each server, which is opened here with the run's budget and gates."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from xplearn.campaign.run_record import RunRecord
from xplearn.gates.calls import NoApiError, RequestedModel, WholeReplies
from xplearn.gates.monitor import GateMonitor
from xplearn.providers.access import Access
from xplearn.providers.budget import Meter
from xplearn.providers.connection import LiveConnection, ModelVersions
from xplearn.providers.exchange import Exchange
from xplearn.providers.json_forms import JsonForms
from xplearn.providers.model import Server
from xplearn.providers.reuse import ReusableAnswers
from xplearn.providers.throttle import Throttle
from xplearn.record.journal import StuckCall
from xplearn.record.stop_signal import StopSignal


@contextmanager
def open_connection(
    record: RunRecord,
    access: Access,
    earlier: Sequence[Exchange],
    monitor: GateMonitor,
    stop_signal: StopSignal,
    reusable: ReusableAnswers | None,
) -> Iterator[LiveConnection]:
    """Open the connection. `earlier` holds the recorded tries, from which the budget and model version carry on."""
    from xplearn.providers.transport import Transport

    model, gates = record.definition.model, record.definition.call_gates
    assert model is not None
    model_checks = [gate.checker(model) for gate in gates if isinstance(gate, RequestedModel)]
    fields = {RequestedModel: "model", WholeReplies: "id"}
    meter = Meter(record.budget, model, earlier)
    stuck: dict[str, StuckCall] = {}

    def connect(server: Server | None, its_access: Access) -> LiveConnection:
        its_tries = [one for one in earlier if (None if one.route else model.server_for(one.url, one.asked)) == server]
        return LiveConnection(
            transport=stack.enter_context(closing(Transport(its_access, model.timeout))),
            meter=meter,
            throttle=Throttle(stop_signal, model.requests_per_minute),
            versions=ModelVersions(model.aliases, its_tries),
            json_forms=JsonForms(exchange.demand.json_form for exchange in its_tries if exchange.reply),
            observe=monitor.observe,
            would_reject=lambda exchange: any(check(exchange) for check in model_checks),
            is_strict=any(isinstance(gate, NoApiError) and not gate.retry for gate in gates),
            required_fields=frozenset(name for kind, name in fields.items() if kind in map(type, gates)),
            has_answers=any(exchange.reply and not exchange.reused for exchange in its_tries),
            reusable=reusable,
            stuck=stuck,
            server=server,
        )

    with ExitStack() as stack:
        connection = connect(None, access)
        connection.others = {server: connect(server, further) for server, further in access.others.items()}
        yield connection
