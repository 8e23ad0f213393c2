"""A memory in use belongs to no run. Its method calls a model through the usual client, but nothing is recorded."""

import os
import random
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import Any

from xplearn.core.errors import BadInput
from xplearn.providers.budget import Budget, Meter
from xplearn.providers.client import Client
from xplearn.providers.connection import LiveConnection, ModelVersions
from xplearn.providers.exchange import Exchange
from xplearn.providers.json_forms import JsonForms
from xplearn.providers.model import ModelChoice
from xplearn.providers.resolve import Flags, resolve
from xplearn.providers.throttle import Throttle
from xplearn.providers.variables import Variables
from xplearn.record.cassette import Cassette, CassetteRecord
from xplearn.record.recorder import Recorder
from xplearn.record.stop_signal import StopSignal

NO_MODEL = "this memory's method calls a model; give load_memory a model, and its base_url or provider"


class _BlankCassette(Cassette):
    def __init__(self) -> None:
        super().__init__(Path(os.devnull, "memory"), "")

    def add(self, record: CassetteRecord, *, sync: bool = True) -> None:
        """Keep nothing."""


def blank_recorder() -> Recorder:
    return Recorder(_BlankCassette(), StopSignal())


class UnrecordedClient:
    """Each call has its own connection, so that a program which runs for months keeps nothing of earlier ones."""

    def __init__(self, flags: Flags, while_waiting: Callable[[], AbstractContextManager[Any]]) -> None:
        """Only flags choose a model. A key that happens to be set is no consent to send tasks to its provider."""
        self.has_model = flags != Flags()
        self._while_waiting = while_waiting
        self._json_forms = JsonForms(())
        self._seeds = random.Random()
        if self.has_model:
            self._model, self._access = resolve(ModelChoice(), flags, Variables.load(), own_tasks=True)
            self._access.require_key()

    def using(self, name: str | None) -> "UnrecordedClient":
        """Return this client, since only the caller names a model. A memory's file may come from a stranger."""
        return self

    def chat(self, messages: list[Any], **fields: Any) -> Exchange:
        """Ask as `Client.chat` does. Any other model that a method's settings name is passed over."""
        from xplearn.providers.transport import Transport

        if not self.has_model:
            raise BadInput(NO_MODEL)
        with self._while_waiting(), closing(Transport(self._access, self._model.timeout)) as transport:
            connection = LiveConnection(
                transport=transport,
                meter=Meter(Budget(), self._model, ()),
                throttle=Throttle(StopSignal(), None),
                versions=ModelVersions((), ()),
                json_forms=self._json_forms,
                observe=lambda exchange: None,
                would_reject=lambda exchange: False,
                is_strict=False,
                required_fields=frozenset(),
                has_answers=False,
            )
            client = Client("memory", self._model, self._seeds.randrange(2**31), blank_recorder(), connection)
            return client.chat(messages, **fields)
