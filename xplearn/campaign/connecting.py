"""The units of a live run share one connection, which is opened here with the run's budget and gates."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from xplearn.campaign.run_record import RunRecord
from xplearn.gates.calls import NoApiError, RequestedModel, WholeReplies
from xplearn.gates.monitor import GateMonitor
from xplearn.providers.access import Access
from xplearn.providers.budget import Meter
from xplearn.providers.connection import LiveConnection, ModelVersions
from xplearn.providers.exchange import Exchange
from xplearn.providers.json_forms import JsonForms
from xplearn.providers.reuse import ReusableAnswers
from xplearn.providers.throttle import Throttle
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
    with closing(Transport(access, model.timeout)) as transport:
        yield LiveConnection(
            transport=transport,
            meter=Meter(record.budget, model, earlier),
            throttle=Throttle(stop_signal, model.requests_per_minute),
            versions=ModelVersions(model.aliases, earlier),
            json_forms=JsonForms(exchange.demand.json_form for exchange in earlier if exchange.reply),
            observe=monitor.observe,
            would_reject=lambda exchange: any(check(exchange) for check in model_checks),
            is_strict=any(isinstance(gate, NoApiError) and not gate.retry for gate in gates),
            required_fields=frozenset(name for kind, name in fields.items() if kind in map(type, gates)),
            has_answers=any(exchange.reply and not exchange.reused for exchange in earlier),
            reusable=reusable,
        )
