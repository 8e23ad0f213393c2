"""A program's calls, sent as the proxy sends them."""

from xplearn.providers.access import Access
from xplearn.providers.budget import Budget, Meter
from xplearn.providers.connection import LiveConnection, ModelVersions
from xplearn.providers.exchange import read_try
from xplearn.providers.formats import format_at
from xplearn.providers.json_forms import JsonForms
from xplearn.providers.model import Model
from xplearn.providers.reuse import ReusableAnswers
from xplearn.providers.sending import Call, Sender
from xplearn.providers.table import COMPATIBLE
from xplearn.providers.throttle import Throttle
from xplearn.providers.transport import Transport
from xplearn.record.cassette import Cassette
from xplearn.record.recorder import Recorder
from xplearn.record.stop_signal import StopSignal

MODEL = Model(provider="compatible", base_url="http://127.0.0.1/v1", name="program", parameters={}, keyed=False)


class Program:
    def __init__(self, path, url, reuse=None, **budget):
        stop, self.path, self.tries = StopSignal(), path, []
        path.touch()
        self.cassette = Cassette(path, "0" * 64)
        throttle = Throttle(stop, None)
        throttle.pause = lambda seconds: None
        self.connection = LiveConnection(
            transport=Transport(Access(url, None, []), 30),
            meter=Meter(Budget(**budget), MODEL, []),
            throttle=throttle,
            versions=ModelVersions([], []),
            json_forms=JsonForms([]),
            observe=self.tries.append,
            would_reject=lambda exchange: False,
            is_strict=False,
            required_fields=frozenset({"model", "id"}),
            has_answers=False,
            reusable=reuse and reuse.answers(),
        )
        self._sender = Sender("u", COMPATIBLE, Recorder(self.cassette, stop), self.connection)

    def post(self, path, request, headers=None, **more):
        call = Call(self.cassette.new_call(), format_at(path), request, headers or {}, route=f"URL/{path}", **more)
        return self._sender.send(call)

    def answers(self):
        tries = [(attempt, read_try("u", attempt, COMPATIBLE)) for attempt in self.cassette.tries()]
        return ReusableAnswers({"u": self.cassette}, tries, ["u"], [])
