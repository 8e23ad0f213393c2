"""A provider's API key is sent only to its own hosts, and `LLM_API_KEY` only to a URL that the user chose."""

import re
from dataclasses import dataclass, field

from xplearn.core.errors import BadInput
from xplearn.providers.table import COMPATIBLE, provider_at, provider_named
from xplearn.providers.variables import Origin, Setting, Variables


@dataclass(frozen=True)
class Access:
    base_url: str
    key: str | None = field(repr=False)
    secrets: list[str] = field(repr=False)
    """The secrets are all the keys in the environment and in `.env`, which must be kept out of the record."""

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
    key = _key_for(url, named_by, variables)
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
            return variables.get("LLM_API_KEY")
        case ".env":
            return variables.from_file("LLM_API_KEY")
    return None  # a campaign or a run may come from a stranger
