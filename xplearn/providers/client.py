"""Each unit has a client, which answers calls from the cassette and sends those that the cassette lacks."""

import copy
import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from xplearn.core.data import brief, canonical, parse
from xplearn.core.errors import BadInput, Mismatch
from xplearn.providers.connection import LiveConnection
from xplearn.providers.exchange import Exchange, demand_of, read_try
from xplearn.providers.formats import CHAT, MESSAGES, RESPONSES, TRANSCRIPTIONS
from xplearn.providers.formats.as_messages import as_messages
from xplearn.providers.formats.base import WireFormat
from xplearn.providers.formats.claude_schemas import can_be_enforced, with_claude_schema
from xplearn.providers.json_forms import json_form_of
from xplearn.providers.model import Model, Server
from xplearn.providers.sending import Call, Sender
from xplearn.providers.structured import AS_SCHEMA, asking_for_json
from xplearn.providers.table import PROVIDERS, Provider
from xplearn.record.recorder import Recorder


@dataclass
class _Stopwatch:
    seconds: float = 0.0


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
        self.model = model
        self.connection = connection
        """This is the connection to the run's own server, whichever model the client calls."""
        self._unit = unit
        self._seed = seed
        self._seeds = random.Random(f"{seed}/{unit}/{recorder.tag}" if recorder.tag else f"{seed}/{unit}")
        self._recorder = recorder
        self._stopwatch = _Stopwatch()
        self._server: Server | None = None
        self._senders: dict[Server | None, Sender] = {}

    @property
    def seconds(self) -> float:
        """Return the time spent in answered calls, without waits or restarts."""
        return self._stopwatch.seconds

    @property
    def speaks_messages(self) -> bool:
        return self._provider.speaks_messages

    @property
    def is_claude(self) -> bool:
        """Return whether Messages will enforce a schema for this model. Ollama's Messages silently ignore any."""
        return "claude" in self.model.name.lower()

    @property
    def _provider(self) -> Provider:
        return PROVIDERS[self.model.provider]

    @property
    def _live(self) -> LiveConnection | None:
        return self.connection.others[self._server] if self.connection and self._server else self.connection

    def beside(self, recorder: Recorder) -> "Client":
        """Return a client for work that goes on beside this one's, with a tagged recorder. They share `tries`."""
        other = Client(self._unit, self.model, self._seed, recorder, self.connection)
        other.tries, other._server = self.tries, self._server
        return other

    def using(self, name: str | None) -> "Client":
        """Return a client for the run's own model or one of its `other_models`, or this client for None.

        Its calls are this client's: they share the recorder, `numbers`, `answered`, `tries` and `seconds`.
        """
        if name is None:
            return self
        if not self._knows(name):
            raise BadInput(f"the model {brief(name)} is not among those that this run has planned to call")
        other = copy.copy(self)
        other.model, other._server = self.model.named(name), self.model.server_of(name)
        return other

    def _knows(self, name: str | None) -> bool:
        return name == self.model.of_the_run.name or name in self.model.others

    def chat(
        self, messages: list[Any], *, model: str | None = None, temperature: float | None = None, **fields: Any
    ) -> Exchange:
        """Ask for a chat completion. Where the server refuses a JSON schema, ask again for plain JSON.

        `model` is one of the run's other models. `temperature` is passed over where the model allows none, and so is
        a wish for logprobs at Anthropic.
        """
        if self._knows(model):
            return self.using(model).chat(messages, temperature=temperature, **fields)
        usual = self.usual(CHAT)
        if temperature is not None and "temperature" in usual:
            usual["temperature"] = temperature
        request = {"model": self.model.name, "messages": messages} | usual | fields
        if self.speaks_messages:
            request = with_claude_schema({key: value for key, value in request.items() if "logprobs" not in key})
        if "json_schema" not in fields.get("response_format", {}):
            return self._make(self._chat_call(request))
        while True:
            asked = asking_for_json(request, self._json_level(request))
            exchange = self._make(self._chat_call(asked, with_schema=request))
            if exchange.cause != "schema_refused":
                return exchange

    def _chat_call(self, request: dict[str, Any], with_schema: dict[str, Any] | None = None) -> Call:
        form, sent = (MESSAGES, as_messages(request)) if self.speaks_messages else (CHAT, request)
        return Call(self._next_number(), form, sent, with_schema=with_schema)

    def _json_level(self, request: dict[str, Any]) -> int:
        """Return how to ask for this request's schema. Other units have a say in that, so the record comes first."""
        if recorded := self._recorder.next_request():
            form = demand_of(recorded).json_form
            return form.level if form else AS_SCHEMA
        form, connection = json_form_of(request), self._live
        if not (connection and form):
            return AS_SCHEMA
        schema = request["response_format"]["json_schema"]["schema"]
        if self.speaks_messages and not (self.is_claude and can_be_enforced(schema)):
            connection.json_forms.note_refusal(form, has_json_mode=False)
        return connection.json_forms.level_for(form)

    def respond(self, items: list[Any], **fields: Any) -> Exchange:
        """Ask through the Responses API. Nothing is kept there unless the user asks, so reasoning travels encrypted."""
        kept = {"store": False, "include": ["reasoning.encrypted_content"]}
        request = {"model": self.model.name, "input": items} | kept | self.usual(RESPONSES) | fields
        return self.post(RESPONSES, request)

    def usual(self, form: WireFormat) -> dict[str, Any]:
        """Return what the next request holds besides its model and messages, in an order that never changes."""
        seed = {"seed": self._seeds.randrange(2**31)} if form is CHAT and self._provider.fixed_seed else {}
        return seed | form.parameters(parse(canonical(self.model.parameters)))

    def transcribe(self, model: str, file: dict[str, Any], read: Callable[[], bytes]) -> Exchange:
        """Ask for a transcript. `file` has the audio's `name`, `bytes` and `sha256`, and is recorded in its place."""
        client = self.using(model) if self._knows(model) else self
        name = client.model.name if self._knows(model) else model
        return client.post(TRANSCRIPTIONS, {"model": name, "file": file}, read)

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
            if self.model.server_for(exchange.url, exchange.asked) != self._server:
                place = f"{self._recorder.cassette.path}, call {call.number}"
                raise Mismatch(f"{place}: request.uri: is not at the server of the model that this call is for")
            self._note(exchange)
            if exchange.reply or exchange.gave_up:
                return exchange
        self._recorder.may_go_on()
        connection = self._live
        assert connection is not None, "an offline recorder has stopped by now"
        if self._server not in self._senders:
            self._senders[self._server] = Sender(self._unit, self._provider, self._recorder, connection, self._note)
        return self._senders[self._server].send(call)

    def _note(self, exchange: Exchange) -> None:
        exchange = exchange.without_text()
        self.tries.append(exchange)
        if self.numbers[-1:] != [exchange.call]:
            self.numbers.append(exchange.call)
        if exchange.reply:
            self.answered.append(exchange)
            self._stopwatch.seconds += exchange.seconds
