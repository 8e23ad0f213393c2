"""A provider's API key is sent only to its own hosts, and `LLM_API_KEY` only to a URL that the user chose."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from xplearn.core.errors import BadInput
from xplearn.providers.model import Server
from xplearn.providers.table import COMPATIBLE, host_of, is_hosted, provider_at, provider_named, server_at
from xplearn.providers.variables import Origin, Setting, Variables

ALLOW = "--allow-server"


@dataclass(frozen=True)
class Access:
    base_url: str
    key: str | None = field(repr=False)
    secrets: list[str] = field(repr=False)
    """The secrets are all the keys in the environment and in `.env`, which must be kept out of the record."""
    others: Mapping[Server, "Access"] = field(default_factory=dict)
    """The servers of the run's other models are reached through these."""
    key_variable: str = ""
    """The key is read from this variable, where that is not the usual one for the URL."""

    @property
    def is_hosted(self) -> bool:
        """Return whether every server is a provider's, and so takes many calls at once."""
        return all(is_hosted(one.base_url) for one in (self, *self.others.values()))

    @property
    def flags_for_others(self) -> list[str]:
        """Return the flags with which `resume` may call the other servers again."""
        addresses = dict.fromkeys(server.address for server in self.others)
        return [word for address in addresses for word in (ALLOW, address)]

    @property
    def lacks_key(self) -> bool:
        """Return whether a needed key is missing. Only the hosted providers are known to need one."""
        return self.key is None and provider_at(self.base_url) is not COMPATIBLE

    def require_key(self, otherwise: str = "") -> None:
        if self.lacks_key:
            provider = provider_at(self.base_url)
            where = f"set {provider.key_variable} in the environment or in .env"
            raise BadInput(f"no key for {provider.name}: {where}{otherwise}")


def access_to(url: str, named_by: Origin, variables: Variables) -> Access:
    return _access_with(url, _key_for(url, named_by, variables), variables)


def access_to_another(url: str, own: Access, variables: Variables) -> Access:
    """Return the access to a further server that the user has named. `LLM_API_KEY` is for the run's own alone."""
    if own.key and server_at(url) == server_at(own.base_url) and not is_hosted(url):  # another API of the same server
        return Access(url, own.key, own.secrets, key_variable=own.key_variable)
    name = key_variable_of(url)
    return replace(_access_with(url, variables.get(name), variables), key_variable=name)


def key_variable_of(url: str) -> str:
    """Return the variable that holds the key of this server alone, such as LLM_LOCALHOST_8000_API_KEY."""
    if is_hosted(url):
        return provider_at(url).key_variable
    return f"LLM_{'_'.join(re.findall(r'[A-Z0-9]+', host_of(url).upper()))}_API_KEY"


def _access_with(url: str, key: Setting | None, variables: Variables) -> Access:
    if key and not re.fullmatch(r"[!-~]+", key.value):
        raise BadInput(f"{key} holds a space or a character that no key has; copy the key again")
    return Access(url, key.value if key else None, variables.secrets())


def _key_for(url: str, named_by: Origin, variables: Variables) -> Setting | None:
    owner = provider_at(url)
    if owner is not COMPATIBLE:
        if own := variables.get(owner.key_variable):
            return own
        named = variables.get("LLM_PROVIDER")
        if named and provider_named(named.value, str(named)) is owner:
            return variables.get("LLM_API_KEY")
    match named_by:
        case "flag" | "environment":
            return variables.get(key_variable_of(url)) or variables.get("LLM_API_KEY")
        case ".env":
            return variables.from_file("LLM_API_KEY")
    return None  # a campaign or a run may come from a stranger
