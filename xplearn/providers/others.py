"""A run's other models may be at its own server or at others. Each is fixed here, and each server gets its key."""

import shlex
from collections.abc import Collection, Iterable
from dataclasses import replace

from xplearn.core.data import brief
from xplearn.core.errors import BadInput
from xplearn.providers import prices
from xplearn.providers.access import ALLOW, Access, access_to_another, key_variable_of
from xplearn.providers.addresses import Address, address_of
from xplearn.providers.model import Model, ModelChoice, OtherModel, Server
from xplearn.providers.own_tasks import check_not_redirected, hosted_maker
from xplearn.providers.table import (
    COMPATIBLE,
    OPENAI,
    OPENROUTER,
    PROVIDERS,
    Provider,
    is_hosted,
    parameters_for,
    provider_at,
    provider_of_model,
    server_at,
)
from xplearn.providers.variables import Variables


def with_others(
    model: Model, access: Access, choice: ModelChoice, names: Iterable[str], variables: Variables
) -> tuple[Model, Access]:
    """Return the model with the run's other models added, and the access with that to each further server."""
    others = dict(model.others)  # a program's model already holds the stated prices
    accesses: dict[Server, Access] = {}
    for spelling in sorted(set(names) - {model.name}):
        address, server = _placed(address_of(spelling), model, variables), None
        if address.provider and address.base_url and not _is_the_runs_server(address, model):
            server = next((one for one in accesses if _is_at(address, one)), None)
            if server is None:
                further = access_to_another(address.base_url, access, variables)
                server = Server(provider=address.provider.name, base_url=further.base_url, keyed=bool(further.key))
                accesses[server] = further
        others[spelling] = _other_model(spelling, address.name, server, model, choice)
    return model.model_copy(update={"others": others}), replace(access, others=accesses)


def _other_model(spelling: str, name: str, server: Server | None, model: Model, choice: ModelChoice) -> OtherModel:
    if server is None and name == model.name:
        return OtherModel(name=name, parameters=model.parameters, price=model.price)
    place = server or model
    parameters = parameters_for(PROVIDERS[place.provider], name, choice.temperature, choice.max_tokens)
    if "store" in choice.parameters and (server is None or server.provider == OPENAI.name):
        parameters["store"] = choice.parameters["store"]
    price = choice.other_prices.get(spelling) or prices.look_up(place.base_url, name)
    return OtherModel(name=name, server=server, parameters=parameters, price=price)


def _placed(address: Address, model: Model, variables: Variables) -> Address:
    """Return the address, with a provider if the run has no server of its own. Raise BadInput if it is in doubt."""
    name = address.name
    if address.base_url:
        return address
    if model.chosen_by_program:
        if (maker := hosted_maker(name)) is None:
            raise BadInput(f"the name {brief(name)} does not show who serves it; write PROVIDER:NAME or NAME@URL")
        check_not_redirected(maker, maker.urls[maker.name], variables, f"write {maker.name}:{name} or {name}@URL")
        return Address(name, maker.name)
    provider, maker = PROVIDERS[model.provider], provider_of_model(name)
    if provider is not COMPATIBLE and is_hosted(model.base_url) and maker and maker is not provider:
        raise BadInput(
            f"{brief(name)} is no model of {provider.name}, so say where it is: {_ways(name, maker, provider)}"
        )
    return address


def _ways(name: str, maker: Provider, provider: Provider) -> str:
    ways = [f"{maker.name}:{name}"] if hosted_maker(name) else []
    if ways and provider is OPENROUTER:
        ways.insert(0, f"{maker.openrouter_vendor}/{name}")
    return f"write {' or '.join([*ways, f'{name}@URL'])}"


def _is_the_runs_server(address: Address, model: Model) -> bool:
    return not model.chosen_by_program and _is_at(address, model)


def _is_at(address: Address, place: Server | Model) -> bool:
    """Return whether the address names this server and its API. A provider's plain name leaves the region open."""
    provider, url = address.provider, address.base_url
    assert provider and url
    if provider.speaks_messages != PROVIDERS[place.provider].speaks_messages:
        return False
    if not is_hosted(url):
        return server_at(url) == server_at(place.base_url)
    leaves_the_region_open = address.prefix == provider.name and not address.url
    return provider_at(place.base_url) is provider if leaves_the_region_open else url == place.base_url


def misnamed(model: Model) -> str | None:
    """Return the name of an other model that is not what its name says, as only a forged manifest can have."""
    for spelling, other in model.others.items():
        if not (other.name or other.server):  # an earlier release read no address in a name
            continue
        try:
            address = address_of(spelling)
        except BadInput:
            return spelling
        if not address.base_url and other.server:
            maker = hosted_maker(address.name) if model.chosen_by_program else None
            if maker is None:
                return spelling
            address = Address(address.name, maker.name)
        if address.name != other.name or (address.base_url and not _is_at(address, other.server or model)):
            return spelling
    return None


def require_allowed(servers: Iterable[Server], allowed: Collection[str], source: str) -> None:
    """Raise BadInput unless the user has named each server. A run or a campaign may come from a stranger."""
    named = {name.strip().rstrip("/") for name in allowed}
    if missing := sorted({server.address for server in servers} - named):
        flags = " ".join(f"{ALLOW} {shlex.quote(address)}" for address in missing)
        raise BadInput(f"{source} also sends its prompts to {', '.join(missing)}; if you agree, add {flags}")


def refuse_idle_permissions(model: Model | None, allowed: Collection[str]) -> None:
    addresses = {server.address for server in model.servers} if model else set()
    if {name.strip().rstrip("/") for name in allowed} - addresses:
        others = f"its other models are at {', '.join(sorted(addresses))}" if addresses else "it has no other server"
        raise BadInput(f"{ALLOW} names a server that this run does not call: {others}")


def reconnect_others(model: Model, access: Access, allowed: Collection[str], variables: Variables) -> Access:
    """Return the access for `resume`, with that to each further server, which the user must name again."""
    require_allowed(model.servers, allowed, "this run")
    accesses = {server: access_to_another(server.base_url, access, variables) for server in model.servers}
    for server, further in accesses.items():
        further.require_key()
        if server.keyed and further.key is None:
            raise BadInput(f"this run sent a key to {server.address}; set {key_variable_of(server.base_url)} again")
    if access.base_url != model.base_url and not model.chosen_by_program:
        taken = [server.base_url for server in model.servers]
        taken += [url for other in model.others.values() if other.name == model.name for url in other.copied_from]
        if server_at(access.base_url) in map(server_at, taken):
            raise BadInput("--base-url: that server has another of this run's models, so their answers would be mixed")
    return replace(access, others=accesses)
