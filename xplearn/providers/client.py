"""Each unit has a client, which answers calls from the cassette and sends those that the cassette lacks."""

import random
from collections.abc import Callable, Mapping
from typing import Any

from xplearn.core.data import canonical, parse
from xplearn.providers.connection import LiveConnection
from xplearn.providers.exchange import Exchange, demand_of, read_try
from xplearn.providers.formats import CHAT, RESPONSES, TRANSCRIPTIONS
from xplearn.providers.formats.base import WireFormat
from xplearn.providers.json_forms import json_form_of
from xplearn.providers.model import Model
from xplearn.providers.sending import Call, Sender
from xplearn.providers.structured import AS_SCHEMA, asking_for_json
from xplearn.providers.table import PROVIDERS
from xplearn.record.recorder import Recorder


class Client:
    """Each method returns the try that was answered, or the one with which the call failed through the agent's fault.

    A failure of the provider, the network or the set-up is never returned. It is waited out, or it raises Stopped.
    """

    def __init__(
        self, unit: str, model: Model, seed: int, recorder: Recorder, connection: LiveConnection | None
    ) -> None:
        self.numbers: list[int] = []
        """The calls so far have these numbers in the cassette."""
        self.answered: list[Exchange] = []
        self.tries: list[Exchange] = []
        """Every try of the unit so far is kept here, without its text."""
        self.seconds = 0.0
        """Only the time spent in answered calls is counted, and not waits or restarts."""
        self.model = model
        self.connection = connection
        self._unit = unit
        self._seed = seed
        self._provider = PROVIDERS[model.provider]
        self._seeds = random.Random(f"{seed}/{unit}/{recorder.tag}" if recorder.tag else f"{seed}/{unit}")
        self._recorder = recorder
        self._sender = Sender(unit, self._provider, recorder, connection, self._note) if connection else None

    def beside(self, recorder: Recorder) -> "Client":
        """Return a client for work that goes on beside this one's, with a tagged recorder. They share `tries`."""
        other = Client(self._unit, self.model, self._seed, recorder, self.connection)
        other.tries = self.tries
        return other

    def chat(
        self, messages: list[Any], *, model: str | None = None, temperature: float | None = None, **fields: Any
    ) -> Exchange:
        """Ask for a chat completion. Where the server refuses a JSON schema, ask again for plain JSON.

        `model` is one of the run's other models. `temperature` is passed over where the model allows none.
        """
        usual, name = self.usual(model, CHAT), self.model.named(model).name
        if temperature is not None and "temperature" in usual:
            usual["temperature"] = temperature
        request = {"model": name, "messages": messages} | usual | fields
        if "json_schema" not in fields.get("response_format", {}):
            return self.post(CHAT, request)
        while True:
            asked = asking_for_json(request, self._json_level(request))
            exchange = self._make(Call(self._next_number(), CHAT, asked, with_schema=request))
            if exchange.cause != "schema_refused":
                return exchange

    def _json_level(self, request: dict[str, Any]) -> int:
        """Return how to ask for this request's schema. Other units have a say in that, so the record comes first."""
        if recorded := self._recorder.next_request():
            form = demand_of(recorded).json_form
            return form.level if form else AS_SCHEMA
        form = json_form_of(request)
        return self.connection.json_forms.level_for(form) if self.connection and form else AS_SCHEMA

    def respond(self, items: list[Any], **fields: Any) -> Exchange:
        """Ask through the Responses API. Nothing is kept there unless the user asks, so reasoning travels encrypted."""
        kept = {"store": False, "include": ["reasoning.encrypted_content"]}
        request = {"model": self.model.name, "input": items} | kept | self.usual(None, RESPONSES) | fields
        return self.post(RESPONSES, request)

    def usual(self, model: str | None, form: WireFormat) -> dict[str, Any]:
        """Return what the next request holds besides its model and messages, in an order that never changes."""
        seed = {"seed": self._seeds.randrange(2**31)} if form is CHAT and self._provider.fixed_seed else {}
        return seed | form.parameters(parse(canonical(self.model.named(model).parameters)))

    def transcribe(self, model: str, file: dict[str, Any], read: Callable[[], bytes]) -> Exchange:
        """Ask for a transcript. `file` has the audio's `name`, `bytes` and `sha256`, and is recorded in its place."""
        return self.post(TRANSCRIPTIONS, {"model": model, "file": file}, read)

    def post(
        self,
        form: WireFormat,
        request: dict[str, Any],
        upload: Callable[[], bytes] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Exchange:
        """Send this very request. Of `headers`, only the names are recorded."""
        return self._make(Call(self._next_number(), form, request, headers or {}, upload))

    def _next_number(self) -> int:
        number = self._recorder.number_call(len(self.numbers) + 1)
        if not self._recorder.tag:  # a tagged call has no lasting number until it is on the record
            self.numbers.append(number)
        return number

    def _make(self, call: Call) -> Exchange:
        while recorded := self._recorder.recorded_try(call.number, call.form.path, call.body):
            exchange = read_try(self._unit, recorded, self._provider)
            self._note(exchange)
            if exchange.reply or exchange.gave_up:
                return exchange
        self._recorder.may_go_on()
        assert self._sender is not None, "an offline recorder has stopped by now"
        return self._sender.send(call)

    def _note(self, exchange: Exchange) -> None:
        exchange = exchange.without_text()
        self.tries.append(exchange)
        if self.numbers[-1:] != [exchange.call]:
            self.numbers.append(exchange.call)
        if exchange.reply:
            self.answered.append(exchange)
            self.seconds += exchange.seconds
