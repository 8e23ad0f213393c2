"""A price is looked up once and recorded, so that a run's cost never changes afterwards."""

from typing import Annotated, Any, Self

from pydantic import Field

from xplearn.core.data import Count, Data, unless_empty
from xplearn.providers.reply import Usage
from xplearn.providers.table import GOOGLE, host_of, provider_at

PerMillion = Annotated[float, Field(ge=0, le=1e6)]
_AUDIO_TOKENS_AN_HOUR = 50 * 3600  # the rate by which a request's size is estimated
# Where a price does not state these, they are Anthropic's, whose replies count them.
_CACHE_WRITE_5M_FACTOR, _CACHE_WRITE_1H_FACTOR, _THOUSAND_SEARCHES = 1.25, 2.0, 10.0
_RATES_OF_MEDIA = ("output_image_mtok", "output_audio_mtok")
_SERVICE_TIERS = {
    "flex": {"service_tier": "flex"},
    "priority": {"service_tier": "priority"},
    "ultrafast": {"service_tier": "ultrafast"},
    "fast": {"speed": "fast"},
}
"""genai-prices finds each service tier's rates by these words."""


def _unless_none() -> Any:
    """Return a field that is left out of the JSON while it is None, so that a stored price keeps its hash."""
    return Field(default=None, exclude_if=lambda value: value is None)


def _stated_or(rate: float | None, default: float) -> float:
    return default if rate is None else rate


class Rates(Data):
    """Rates are in US dollars per million tokens. Cached input costs the same as other input, unless stated."""

    input: PerMillion
    output: PerMillion
    cache_read: PerMillion | None = None
    cache_write: PerMillion | None = None
    """Anthropic's five-minute cache costs 1.25 times the input, unless this is stated."""
    cache_write_1h: PerMillion | None = _unless_none()
    """Anthropic's one-hour cache costs twice the input, unless this is stated."""

    def of_tokens(self, usage: Usage) -> float:
        uncached = max(usage.prompt - usage.cache_read - usage.cache_write, 0)
        other_writes = max(usage.cache_write - usage.cache_write_5m - usage.cache_write_1h, 0)
        for_5m, for_1h = self._anthropics_writes()
        cached = (
            usage.cache_read * _stated_or(self.cache_read, self.input)
            + other_writes * _stated_or(self.cache_write, self.input)
            + usage.cache_write_5m * for_5m
            + usage.cache_write_1h * for_1h
        )
        return (uncached * self.input + cached + usage.completion * self.output) / 1e6

    def dearest_input(self, writes_to_cache: bool) -> float:
        on_request = self._anthropics_writes() if writes_to_cache else ()
        return max(self.input, self.cache_read or 0, self.cache_write or 0, *on_request)

    def _anthropics_writes(self) -> tuple[float, float]:
        return (
            _stated_or(self.cache_write, self.input * _CACHE_WRITE_5M_FACTOR),
            _stated_or(self.cache_write_1h, self.input * _CACHE_WRITE_1H_FACTOR),
        )


class Tier(Rates):
    above: Count
    """These rates hold for the whole call if its prompt has more tokens than this."""


class TieredRates(Rates):
    tiers: list[Tier] = Field(default=[], max_length=20)

    def reached(self, prompt: int) -> list[Rates]:
        return [self, *sorted((tier for tier in self.tiers if prompt > tier.above), key=lambda t: t.above)]


class Price(TieredRates):
    audio_hour: PerMillion | None = None
    """Transcribing an hour of audio costs this many US dollars."""
    web_searches: PerMillion | None = _unless_none()
    """A thousand of the provider's own web searches cost this many US dollars, or else 10."""
    service_tiers: dict[str, TieredRates] = unless_empty({})
    """A call that is served in another tier than the standard one, such as `flex` or `priority`, has these rates."""

    def of(self, usage: Usage) -> float | None:
        if usage.audio_seconds is not None and self.audio_hour is not None:
            return usage.audio_seconds / 3600 * self.audio_hour
        if usage.audio_seconds is not None or self.audio_hour is not None:
            return None  # billed by another measure than the price's
        rates = self.service_tiers.get(usage.service_tier) if usage.service_tier else self
        if rates is None or usage.has_other_models:
            return None
        return rates.reached(usage.prompt)[-1].of_tokens(usage) + self._of_searches(usage.web_searches)

    def ceiling_in(self, service_tier: str) -> Self | None:
        """Return the price that bounds a call which asks for this tier, or None if none is known."""
        if service_tier in ("", "flex"):  # flex is cheaper, but a provider may serve the call in the standard tier
            return self
        rates = self.service_tiers.get(service_tier)
        return self.model_copy(update=dict(rates)) if rates else None

    def at_most(self, prompt: int, completion: int, *, writes_to_cache: bool = False, web_searches: int = 0) -> float:
        costs = [prompt * r.dearest_input(writes_to_cache) + completion * r.output for r in self.reached(prompt)]
        audio = prompt / _AUDIO_TOKENS_AN_HOUR * (self.audio_hour or 0)
        return max(costs) / 1e6 + audio + self._of_searches(web_searches)

    def _of_searches(self, count: int) -> float:
        return count * _stated_or(self.web_searches, _THOUSAND_SEARCHES) / 1000


def look_up(base_url: str, model: str) -> Price | None:
    """Return a model's price from genai-prices' offline list, or None. It holds only at the provider's own host."""
    price_list = provider_at(base_url).price_list
    if price_list is None or host_of(base_url).endswith(".cn"):  # billed in yuan
        return None
    import genai_prices

    def listed(context: dict[str, str]) -> Any:
        usage = genai_prices.Usage(input_tokens=1)
        return genai_prices.calc_price(usage, model, provider_id=price_list, price_context=context).model_price

    try:
        standard = listed({})
    except LookupError:
        return None
    if price_list == GOOGLE.price_list and any(getattr(standard, rate, None) for rate in _RATES_OF_MEDIA):
        return None  # its pictures or sound cost many times what its text does, and a price has one rate for output
    if hourly := getattr(standard, "input_audio_hours", None):
        return Price(input=0, output=0, audio_hour=float(hourly))
    if (rates := _rates_in(standard, model)) is None:
        return None
    searches = getattr(standard, "web_searches_kcount", None)
    in_tiers = {name: _rates_in(listed(context), model) for name, context in _SERVICE_TIERS.items()}
    return Price(
        **dict(rates),
        web_searches=None if searches is None else float(searches),
        # For a tier that it does not know, the list gives the standard rates.
        service_tiers={name: own for name, own in in_tiers.items() if own and own != rates},
    )


def _rates_in(listed: Any, model: str) -> TieredRates | None:
    rates = {field: getattr(listed, f"{field}_mtok", None) for field in Rates.model_fields}
    if "transcribe" in model:  # all of its input is audio
        rates["input"] = getattr(listed, "input_audio_mtok", None)
    if "embed" in model:  # it writes no tokens
        rates["output"] = 0
    if rates["input"] is None or rates["output"] is None:
        return None
    starts = sorted({tier.start for rate in rates.values() for tier in getattr(rate, "tiers", [])})

    def above(start: int) -> dict[str, Any]:
        return {field: _rate_above(rate, start) for field, rate in rates.items() if rate is not None}

    return TieredRates(**above(-1), tiers=[Tier(above=start, **above(start)) for start in starts])


def _rate_above(rate: Any, start: int) -> float:
    tiers = [tier.price for tier in getattr(rate, "tiers", []) if tier.start <= start]
    return float(tiers[-1] if tiers else getattr(rate, "base", rate))
