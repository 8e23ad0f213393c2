"""All the units of a live run share one connection to each server, and what it has learned about that server."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from xplearn.core.data import brief
from xplearn.providers.budget import Meter
from xplearn.providers.exchange import Exchange
from xplearn.providers.json_forms import JsonForms
from xplearn.providers.model import Server
from xplearn.providers.reuse import ReusableAnswers
from xplearn.providers.throttle import Throttle
from xplearn.record.journal import StuckCall

if TYPE_CHECKING:
    from xplearn.providers.transport import Transport


class ModelVersions:
    """A run is held to the version of each model that answered first, since two versions are not comparable."""

    def __init__(self, aliases: Iterable[str], earlier: Iterable[Exchange]) -> None:
        self._aliases = {alias.lower() for alias in aliases}
        self._first: dict[tuple[str, str], str] = {}
        self._lock = threading.Lock()
        for exchange in earlier:
            self.change_in(exchange)

    def change_in(self, exchange: Exchange) -> str | None:
        """Return what changed, or None if this reply comes from the version that answered first."""
        name = exchange.completion.model if exchange.completion else ""
        if not name or name.lower() in self._aliases:
            return None
        with self._lock:
            first = self._first.setdefault((exchange.route, exchange.asked), name)
        if name == first:
            return None
        return (
            f"the model changed from {brief(first)} to {brief(name)} during the run; resume once the provider serves"
            " the first again, or start a new run that asks for one version by its full name"
        )


@dataclass
class LiveConnection:
    transport: "Transport"
    meter: Meter
    throttle: Throttle
    versions: ModelVersions
    json_forms: JsonForms
    observe: Callable[[Exchange], None]
    """This callback shows each try to the gates."""
    would_reject: Callable[[Exchange], bool]
    """This callback returns whether a gate rejects the model that a reply names."""
    is_strict: bool
    """If this is true, the campaign rejects a bad reply, so none is set aside to be asked for again."""
    required_fields: frozenset[str]
    """The campaign's gates must see these fields of a reply: `model`, `id`, or both."""
    has_answers: bool
    """A call has been answered in some start of the run, so the model and its parameters are right."""
    reusable: ReusableAnswers | None = None
    stuck: dict[str, StuckCall] = field(default_factory=dict)
    """Each call that was sent in vain until it stopped its unit is listed here, by the reason for that stop."""
    server: Server | None = None
    """This is None for the run's own server."""
    others: "dict[Server, LiveConnection]" = field(default_factory=dict)
    """The connections to the run's other servers share this one's budget and gates."""
    was_reached: bool = field(default=False, init=False)
    """A connection has been made since this start of the run, so the URL is right."""
    answered_urls: set[str] = field(default_factory=set, init=False)
    """Each of these has answered a call since this start of the run."""
