"""A `ModelChoice` is the model that a campaign asks for, and a `Model` is the one that a run has fixed."""

import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, JsonValue, field_validator

from xplearn.core.data import Data, unless_empty
from xplearn.providers.prices import Price
from xplearn.providers.table import PROVIDERS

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


class OtherModel(Data):
    """A run may call other models at the same URL."""

    parameters: dict[str, JsonValue]
    price: Price | None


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

    def named(self, name: str | None) -> "Model":
        """Return the other model of this name, or this model itself if there is none."""
        other = self.others.get(name or "")
        return self if other is None else self.model_copy(update={"name": name, **dict(other)})
