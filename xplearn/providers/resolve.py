"""Flags, variables and a campaign's `[model]` are resolved, in that order, to one model at one URL."""

from dataclasses import dataclass, replace

from xplearn.core.errors import BadInput
from xplearn.core.files import validate
from xplearn.providers import prices
from xplearn.providers.access import Access, access_to
from xplearn.providers.addresses import address_of
from xplearn.providers.formats.as_messages import as_messages
from xplearn.providers.model import ANY_MODEL, Model, ModelChoice, OtherModel, clean_url
from xplearn.providers.own_tasks import check_not_redirected, infer_provider
from xplearn.providers.table import (
    COMPATIBLE,
    MOONSHOT,
    NEWER,
    OPENROUTER,
    PROVIDERS,
    Provider,
    host_of,
    owner_in_a_run,
    parameters_for,
    provider_at,
    provider_named,
    provider_of_model,
    taken_by,
)
from xplearn.providers.variables import Setting, Variables


@dataclass(frozen=True)
class Flags:
    provider: str | None = None
    base_url: str | None = None
    model: str | None = None

    def spelled_out(self) -> "Flags":
        """Return the flags that these stand for, where the model's name also says where the model is."""
        address = address_of(self.model) if self.model else None
        if address is None or address.name == self.model:
            return self
        is_stated_twice = self.base_url and (address.url or address.prefix != COMPATIBLE.name)
        if is_stated_twice or (self.provider and address.prefix not in (None, self.provider)):
            flag = "--base-url" if is_stated_twice else "--provider"
            raise BadInput(
                f"the model's name says where the model is, so leave out {flag}; for a provider's API at another URL,"
                " write PROVIDER:NAME@URL, and if the whole name is the server's own, compatible:NAME"
            )
        return Flags(address.prefix or self.provider, address.url or self.base_url, address.name)


@dataclass(frozen=True)
class _EndpointSettings:
    """Each source of settings may name a provider and a URL."""

    name: Setting | None
    url: Setting | None

    @property
    def provider(self) -> Provider | None:
        if self.name:
            return provider_named(self.name.value, str(self.name))
        return provider_at(self.url.value) if self.url else None

    @property
    def base_url(self) -> Setting | None:
        """Return the URL, stated or implied by a name like `moonshot-cn`. A plain name leaves the region open."""
        provider = self.provider
        if self.url or not self.name or not provider:
            return self.url
        url = provider.urls.get(self.name.value.lower())
        return Setting(url, "campaign", self.name.name) if url and url != provider.urls[provider.name] else None


def resolve(
    choice: ModelChoice, flags: Flags, variables: Variables, *, fallback: bool = False, own_tasks: bool = False
) -> tuple[Model, Access]:
    """Return the model that a run will use, and the URL and key by which to reach it.

    With `fallback`, OpenRouter stands in for a provider that has no key, unless a flag named that provider.
    With `own_tasks`, nothing stands in, and any doubt about the host that the user means raises BadInput.
    """
    is_at_its_provider = _names_only_a_provider(flags.model)
    flags = flags.spelled_out()
    by_flag = _EndpointSettings(_flag("--provider", flags.provider), _url(_flag("--base-url", flags.base_url)))
    by_variable = _EndpointSettings(variables.get("LLM_PROVIDER"), _url(variables.get("LLM_BASE_URL")))
    by_campaign = _EndpointSettings(
        _in_campaign("provider", choice.provider), _in_campaign("base_url", choice.base_url)
    )
    named = by_flag.provider or _unless_in_conflict(by_campaign, by_variable)

    # A URL or a model that was meant for another provider does not carry over.
    def meant(source: _EndpointSettings) -> bool:
        return named is None or source.provider in (None, named)

    general = variables.get("LLM_MODEL_NAME") if meant(by_variable) else None
    maker = by_campaign.provider or provider_of_model(choice.name or "")
    is_a_gateway = maker in NEWER and not by_campaign.provider and bool(by_flag.url or by_variable.url)
    stated = choice.name if named in (None, COMPATIBLE, maker or named) or is_a_gateway else None
    name = general.value if general else stated
    if own_tasks:
        provider = named or infer_provider(flags.model or name, variables)
    else:
        provider = named or provider_of_model(flags.model or name or "") or MOONSHOT
    own = variables.get(provider.model_variable)
    name = flags.model or (own.value if own else name) or provider.default_model
    sources = (by_flag,) if is_at_its_provider else (by_flag, by_variable, by_campaign)
    url = next((source.base_url for source in sources if meant(source) and source.base_url), None)
    if url is None and provider is COMPATIBLE:
        raise BadInput("a compatible provider needs its URL: give --base-url or set LLM_BASE_URL")
    if name is None:
        raise BadInput("name the model that this server should run: give --model or set LLM_MODEL_NAME")
    url = url or _default_url(provider)
    owner = owner_in_a_run(url.value, provider.name) if provider is COMPATIBLE else provider_at(url.value)
    if owner not in (provider, COMPATIBLE):
        raise BadInput(f"{url} is a host of {owner.name}, but the provider is {provider.name}")
    if own_tasks and not by_flag.provider and not any(meant(source) and source.url for source in sources):
        check_not_redirected(provider, url.value, variables)

    access, wanted = access_to(provider.api_at(url.value), url.origin, variables), None
    may_fall_back = fallback and not own_tasks and not by_flag.provider
    if may_fall_back and access.lacks_key and variables.get(OPENROUTER.key_variable):
        name = _on_openrouter(flags.model, provider, variables)
        wanted, provider = provider.name, OPENROUTER
        access = access_to(_default_url(provider).value, "campaign", variables)
    usual = parameters_for(provider, name, choice.temperature, choice.max_tokens)
    fields = choice.plain() | {
        "provider": provider.name,
        "base_url": access.base_url,
        "name": name,
        "parameters": usual | taken_by(name, choice.parameters),
        "price": choice.price or prices.look_up(access.base_url, name),
        "keyed": access.key is not None,
        "fallback_from": wanted,
    }
    del fields["temperature"], fields["other_prices"]
    model = validate(Model, fields, "the model")
    if provider.speaks_messages:  # parameters that Messages cannot take should leave no run behind
        as_messages({"model": name} | model.parameters)
    return model, access


def _names_only_a_provider(model: str | None) -> bool:
    """Return whether the name is `PROVIDER:NAME`, which means the provider's own host wherever it is written."""
    address = address_of(model) if model else None
    return bool(address and address.base_url and not address.url)


def chosen_by_a_program(choice: ModelChoice, url: str) -> Model:
    """Return the model of a run whose calls are all a program's. It holds only limits, aliases and prices."""
    return Model(
        **{key: getattr(choice, key) for key in ("aliases", "max_tokens", "timeout", "requests_per_minute", "price")},
        others={name: OtherModel(parameters={}, price=price) for name, price in choice.other_prices.items()},
        provider=COMPATIBLE.name,
        base_url=url,
        name=ANY_MODEL,
        parameters={"max_tokens": choice.max_tokens},
        keyed=False,
        chosen_by_program=True,
    )


def reconnect(model: Model, last_url: str, flag: str | None, variables: Variables) -> Access:
    """Return the access for `resume`. The run's URL gets a key only if it is the provider's or the user repeats it."""
    if model.chosen_by_program:
        return Access(model.base_url, None, variables.secrets())
    url = _url(_flag("--base-url", flag) or Setting(last_url, "campaign", "the run's URL"))
    assert url is not None
    provider, again = PROVIDERS[model.provider], variables.get("LLM_BASE_URL")
    if flag is None and again and provider.api_at(again.value.rstrip("/")) == last_url:
        url = replace(url, origin=again.origin)
    if owner_in_a_run(url.value, model.provider) is not owner_in_a_run(model.base_url, model.provider):
        raise BadInput(f"this run began at {host_of(model.base_url)}, and cannot go on with another provider")
    access = access_to(provider.api_at(url.value), url.origin, variables)
    access.require_key()
    if access.key is None and model.keyed:
        raise BadInput(f"this run sent a key; to send one again, set LLM_API_KEY and give --base-url {last_url}")
    return access


def url_from_flag(value: str | None) -> str | None:
    url = _url(_flag("--base-url", value))
    return url.value if url else None


def _unless_in_conflict(campaign: _EndpointSettings, variables: _EndpointSettings) -> Provider | None:
    """Return the provider that the campaign or else the variables name.

    Variables never move a local campaign to a paid provider. If they conflict with a paid one, raise BadInput.
    """
    if campaign.provider is None or campaign.provider is COMPATIBLE:
        return campaign.provider or variables.provider
    if variables.provider not in (None, campaign.provider):
        wanted = campaign.provider.name
        raise BadInput(
            f"this campaign runs on {wanted}, but {variables.name or variables.url} names another provider;"
            f" unset it, or give --provider {wanted}"
        )
    return campaign.provider


def _on_openrouter(asked: str | None, wanted: Provider, variables: Variables) -> str:
    if asked:
        return asked if "/" in asked else f"{wanted.openrouter_vendor}/{asked}"
    own = variables.get(OPENROUTER.model_variable)
    return own.value if own else str(OPENROUTER.default_model)


def _default_url(provider: Provider) -> Setting:
    return Setting(provider.urls[provider.name], "campaign", "the default URL")


def _flag(name: str, value: str | None) -> Setting | None:
    return None if value is None else Setting(value, "flag", name)


def _in_campaign(key: str, value: str | None) -> Setting | None:
    return None if value is None else Setting(value, "campaign", f"model.{key}")


def _url(setting: Setting | None) -> Setting | None:
    try:
        return setting and replace(setting, value=clean_url(setting.value))
    except ValueError as error:
        raise BadInput(f"{setting}: {error}") from None
