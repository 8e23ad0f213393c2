"""A price is looked up once and recorded, so that a run's cost never changes afterwards."""

from typing import Annotated, Any

from pydantic import Field

from xplearn.core.data import Count, Data
from xplearn.providers.reply import Usage
from xplearn.providers.table import Provider, host_of, provider_at

PerMillion = Annotated[float, Field(ge=0, le=1e6)]
_AUDIO_TOKENS_AN_HOUR = 50 * 3600  # the rate by which a request's size is estimated


class Rates(Data):
    """Rates are in US dollars per million tokens. Cached input costs the same as other input, unless stated."""

    input: PerMillion
    output: PerMillion
    cache_read: PerMillion | None = None
    cache_write: PerMillion | None = None

    def input_rates(self) -> tuple[float, float, float]:
        read, write = (self.input if rate is None else rate for rate in (self.cache_read, self.cache_write))
        return self.input, read, write


class Tier(Rates):
    above: Count
    """These rates hold for the whole call if its prompt has more tokens than this."""


class Price(Rates):
    tiers: list[Tier] = Field(default=[], max_length=20)
    audio_hour: PerMillion | None = None
    """Transcribing an hour of audio costs this many US dollars."""

    def of(self, usage: Usage) -> float | None:
        if usage.audio_seconds is not None and self.audio_hour is not None:
            return usage.audio_seconds / 3600 * self.audio_hour
        if usage.audio_seconds is not None or self.audio_hour is not None:
            return None  # billed by another measure than the price's
        rates = self._reached(usage.prompt)[-1]
        fresh, read, write = rates.input_rates()
        uncached = max(usage.prompt - usage.cache_read - usage.cache_write, 0)
        cached = usage.cache_read * read + usage.cache_write * write
        return (uncached * fresh + cached + usage.completion * rates.output) / 1e6

    def at_most(self, prompt: int, completion: int) -> float:
        tokens = max(prompt * max(r.input_rates()) + completion * r.output for r in self._reached(prompt)) / 1e6
        return tokens + prompt / _AUDIO_TOKENS_AN_HOUR * (self.audio_hour or 0)

    def _reached(self, prompt: int) -> list[Rates]:
        return [self, *sorted((tier for tier in self.tiers if prompt > tier.above), key=lambda t: t.above)]


def look_up(base_url: str, model: str, *further: Provider) -> Price | None:
    """Return a model's price from genai-prices' offline list, or None. It holds only at the provider's own host."""
    price_list = provider_at(base_url, *further).price_list
    if price_list is None or host_of(base_url).endswith(".cn"):  # billed in yuan
        return None
    import genai_prices

    try:
        listed = genai_prices.calc_price(genai_prices.Usage(input_tokens=1), model, provider_id=price_list)
    except LookupError:
        return None
    rates = {field: getattr(listed.model_price, f"{field}_mtok", None) for field in Rates.model_fields}
    if hourly := getattr(listed.model_price, "input_audio_hours", None):
        return Price(input=0, output=0, audio_hour=float(hourly))
    if "transcribe" in model:  # all of its input is audio
        rates["input"] = getattr(listed.model_price, "input_audio_mtok", None)
    if rates["input"] is None or rates["output"] is None:
        return None
    starts = sorted({tier.start for rate in rates.values() for tier in getattr(rate, "tiers", [])})

    def above(start: int) -> dict[str, Any]:
        return {field: _rate_above(rate, start) for field, rate in rates.items() if rate is not None}

    return Price(**above(-1), tiers=[Tier(above=start, **above(start)) for start in starts])


def _rate_above(rate: Any, start: int) -> float:
    tiers = [tier.price for tier in getattr(rate, "tiers", []) if tier.start <= start]
    return float(tiers[-1] if tiers else getattr(rate, "base", rate))
