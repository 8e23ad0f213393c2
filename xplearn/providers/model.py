"""A `ModelChoice` is the model that a campaign asks for, and a `Model` is the one that a run has fixed."""

import re
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, JsonValue, PrivateAttr, field_validator

from xplearn.core.data import Data, unless_empty
from xplearn.providers.prices import Price
from xplearn.providers.table import PROVIDERS

ANY_MODEL = "any"
_PATHS_OF_OPENAI = ("chat/completions", "responses", "embeddings", "audio/transcriptions")
_SET_BY_XPLEARN = {
    "model",
    "messages",
    "input",
    "tools",
    "tool_choice",
    "stream",
    "n",
    "response_format",
    "max_tokens",
    "max_completion_tokens",
}


def clean_url(url: str) -> str:
    """Return a base URL that is safe to record, or raise ValueError. No error repeats the URL, which may hold a key."""
    url = url.strip().rstrip("/").removesuffix("/chat/completions")
    if re.search(r"[@?#]", url):
        raise ValueError("a base URL must not hold credentials or a query; put the key in LLM_API_KEY")
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not re.fullmatch(r"[!-\[\]-~]+", url):
        raise ValueError("not a URL like http://localhost:11434/v1")
    return url


def _known_provider(name: str) -> str:
    if name not in PROVIDERS:
        raise ValueError(f"should be one of {', '.join(sorted(PROVIDERS))}")
    return name


BaseUrl = Annotated[str, Field(max_length=2000), AfterValidator(clean_url)]
ModelName = Annotated[str, Field(min_length=1, max_length=200)]
ProviderName = Annotated[str, AfterValidator(_known_provider)]


class _Common(Data):
    aliases: list[ModelName] = Field(default=[], max_length=100)
    """The model may also answer under these names."""
    max_tokens: int = Field(default=8192, ge=1, le=10_000_000)
    """One reply may have at most this many tokens, reasoning included."""
    timeout: float = Field(default=960.0, gt=0, le=86_400)
    """The client waits this many seconds for one reply. Moonshot itself gives up after 900."""
    requests_per_minute: float | None = Field(default=None, ge=0.01)
    price: Price | None = None


class ModelChoice(_Common):
    """A model choice is a campaign's `[model]` table. Flags and variables fill in what it leaves open."""

    provider: str | None = None
    base_url: BaseUrl | None = None
    name: ModelName | None = None
    temperature: Annotated[float, Field(ge=0, lt=2)] | Literal[False] = Field(default=0.7, union_mode="left_to_right")
    """No temperature is sent if this is false, or if the model is known to refuse one."""
    parameters: dict[str, JsonValue] = Field(default={})
    """These fields are added to every request, such as `reasoning_effort`."""
    other_prices: dict[ModelName, Price] = Field(default={})
    """The run's other models, such as a summariser or a transcriber, have these prices."""

    @field_validator("parameters")
    @classmethod
    def _leaves_ours_alone(cls, parameters: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if taken := sorted(_SET_BY_XPLEARN.intersection(parameters)):
            raise ValueError(f"{taken[0]} is set by xplearn itself")
        return parameters


class Server(Data):
    """A run calls this server besides its own. It has its own key, rate limit, forms of JSON and model versions."""

    provider: ProviderName
    base_url: BaseUrl
    keyed: bool

    @property
    def address(self) -> str:
        """Return what a user calls the server: the provider's name for this URL, or else the URL."""
        provider = PROVIDERS[self.provider]
        return next(
            (name for name, url in provider.urls.items() if provider.api_at(url) == self.base_url), self.base_url
        )


class OtherModel(Data):
    """A run may call other models than its own."""

    parameters: dict[str, JsonValue]
    price: Price | None
    name: str = unless_empty("")
    """Its server knows the model by this name. Without one, that is the name under which the model is listed."""
    server: Server | None = unless_empty(None)
    """Without a server, the model is at the run's own."""
    copied_from: list[BaseUrl] = unless_empty([])
    """The answers that `--reuse` copies for this model came from these other URLs."""

    def answers_at(self, url: str) -> bool:
        """Return whether a request to this URL is one to the model's server, which is not the run's own."""
        if self.server is None:
            return False
        paths = ("messages",) if PROVIDERS[self.server.provider].speaks_messages else _PATHS_OF_OPENAI
        return any(url.removeprefix(f"{base}/") in paths for base in (self.server.base_url, *self.copied_from))


class Model(_Common):
    provider: ProviderName
    base_url: BaseUrl
    name: ModelName
    parameters: dict[str, JsonValue]
    """Each request holds these fields besides the model's name and the messages."""
    keyed: bool
    """If true, an API key is sent."""
    fallback_from: ProviderName | None = None
    """If OpenRouter stands in for a provider that had no key, this names that provider."""
    others: dict[ModelName, OtherModel] = Field(default={})
    chosen_by_program: bool = unless_empty(False)
    """A recorded program chooses its own models and providers. Then only the limits, aliases and prices here apply."""

    _of_the_run: "Model | None" = PrivateAttr(default=None)

    @property
    def of_the_run(self) -> "Model":
        """Return the run's own model. That is this one, unless `named` gave it."""
        return self._of_the_run or self

    @property
    def servers(self) -> list[Server]:
        """Return the servers that the run calls besides its own."""
        return list(dict.fromkeys(other.server for other in self.others.values() if other.server))

    def named(self, name: str | None) -> "Model":
        """Return the run's model that is listed under this name, or this model itself if there is none."""
        own, other = self.of_the_run, self.others.get(name or "")
        if other is None:
            return own if name == own.name else self
        changed: dict[str, Any] = {"name": other.name or name, "parameters": other.parameters, "price": other.price}
        if other.server:
            changed |= dict(other.server) | {"fallback_from": None, "chosen_by_program": False}
        model = own.model_copy(update=changed)
        model._of_the_run = own
        return model

    def server_of(self, name: str | None) -> Server | None:
        """Return the server of the model that is listed under this name, or None for the run's own server."""
        other = self.others.get(name or "")
        return other.server if other else None

    def listed_as(self, url: str, asked: str) -> str:
        """Return the name under which the run lists the model of a request. One name at two servers is two models."""
        here = asked
        for listed, other in self.others.items():
            if other.name == asked and other.answers_at(url):
                return listed
            if other.name == asked != self.of_the_run.name and other.server is None and asked not in self.others:
                here = listed
        return "" if self.server_of(here) else here

    def server_for(self, url: str, asked: str) -> Server | None:
        """Return the server that a request went to, or None for the run's own server and for those of a program."""
        return self.server_of(self.listed_as(url, asked))

    def price_for(self, url: str, asked: str) -> Price | None:
        """Return the price of a request's model. A user's agent may ask for one that the run does not know."""
        own, listed = self.of_the_run, self.listed_as(url, asked)
        if listed in self.others:
            return self.others[listed].price
        return own.price if own.name in (asked, ANY_MODEL) or own.chosen_by_program or not asked else None
