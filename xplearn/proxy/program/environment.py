"""Variables lead a program's calls to the proxy, and a replay replaces their keys with dummies."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field

from xplearn.core.data import brief
from xplearn.core.errors import BadInput
from xplearn.providers.model import clean_url
from xplearn.providers.table import ANTHROPIC, GOOGLE, OPENAI, OPENROUTER, Provider, provider_at
from xplearn.providers.variables import Setting, Variables

DUMMY_KEY = "dummy-key-for-an-xplearn-replay"
# A run may come from a stranger, and must not be able to set a variable such as PATH.
_URL_NAME = r"^[A-Za-z0-9_]{0,60}(URL|URI|BASE|ENDPOINT|HOST|SERVER|url)[A-Za-z0-9_]{0,60}$"
_KEY_NAME = r"^[A-Za-z0-9_]{0,100}(API_KEY|AUTH_TOKEN)$"
_SECRET_NAME = re.compile(r"(^|_)(KEY|APIKEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_ANY_SECRETS_NAME = _KEY_NAME + r"|^([A-Za-z0-9_]{0,100}_)?(?i:KEY|APIKEY|TOKEN|SECRET|PASSWORD)$"
_SECRET_VALUE = re.compile(r"(?![/~.])(?=.*(\d|[a-z][A-Z]))[!-~]{12,}")  # no path, and no plain word

UrlVariable = Annotated[str, Field(pattern=_URL_NAME)]
KeyVariable = Annotated[str, Field(pattern=_KEY_NAME)]
SecretVariable = Annotated[str, Field(pattern=_ANY_SECRETS_NAME)]
MOST_SECRET_VARIABLES = 1000
_OF_THE_MACHINE = re.compile(
    r"HOME|USER|LOGNAME|SHELL|PWD|LANG(UAGE)?|TERM|TZ|TE?MP(DIR)?|COLUMNS|VIRTUAL_ENV|.*(PATH|_HOME|_ROOT|_PROXY)"
    r"|(LC|XDG|LD|DYLD|NODE|NVM|NPM|UV|CONDA|MAMBA|PYENV|ASDF|NIX|CUDA|NVIDIA|ROCM|OMP|MKL|R|JULIA|COVERAGE)_.*"
    r"|PYTHON.*|GO(ROOT|CACHE|MODCACHE|FLAGS)|LITELLM_LOCAL_MODEL_COST_MAP|HF_HUB_DISABLE_XET",
    re.IGNORECASE,
)


class _Sdk(NamedTuple):
    provider: Provider
    variable: str
    """The provider's own SDK reads this variable, and frameworks fall back on it."""
    others: tuple[str, ...] = ()
    """Only frameworks read these."""
    is_set_by_default: bool = True


_SDKS = (
    _Sdk(OPENAI, "OPENAI_BASE_URL", ("OPENAI_API_BASE",)),
    _Sdk(ANTHROPIC, "ANTHROPIC_BASE_URL", ("ANTHROPIC_API_BASE", "ANTHROPIC_API_URL")),
    _Sdk(OPENROUTER, "OPENROUTER_API_BASE"),
    _Sdk(GOOGLE, "GOOGLE_GEMINI_BASE_URL", is_set_by_default=False),  # a run of release 0.2.0 resumes without it
)
_OTHER_KEYS = {GOOGLE: ("GOOGLE_API_KEY",)}
_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")
_TRUST_VARIABLES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "PIP_CERT"),
    *("AWS_CA_BUNDLE", "HTTPLIB2_CA_CERTS", "NIX_SSL_CERT_FILE", "DENO_CERT", "XPLEARN_AUTHORITY"),
)
BUILT_IN = {name for sdk in _SDKS for name in (sdk.variable, *sdk.others)}


@dataclass
class Redirects:
    """An endpoint is a base URL that the program would have called. It is named after the variable that holds it."""

    variables: dict[str, str] = field(default_factory=dict)
    """Each redirected variable maps to the name of its endpoint."""
    endpoints: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, variable: str, url: str) -> None:
        self.variables[variable], self.endpoints[variable] = variable, url


def find_redirects(flags: Sequence[str], variables: Variables) -> Redirects:
    """Return where the program would send its calls. `flags` are the values of --redirect."""
    stated = dict(map(_from_flag, flags))
    found = Redirects()
    for sdk in _SDKS:
        names = (sdk.variable, *sdk.others)
        settings = {name: stated.pop(name, None) or variables.get(name) for name in names}
        urls = {name: _url(setting, variables, sdk.provider) for name, setting in settings.items() if setting}
        if not (urls or sdk.is_set_by_default):
            continue
        if not urls:
            urls[sdk.variable] = sdk.provider.urls[sdk.provider.name]
        elif sdk.variable not in urls:  # some frameworks would prefer it, so to set it would change where they call
            found.notes.append(
                f"{sdk.variable} is left unset, since only {min(urls)} is set. The provider's own SDK ignores that one,"
                f" and would go around the proxy; if the program uses it, set {sdk.variable} too."
            )
        for name in names:
            if name in urls and (name == sdk.variable or urls[name] != urls.get(sdk.variable)):
                found.add(name, urls[name])
            elif sdk.variable in urls:
                found.variables[name] = sdk.variable
    for name, given in stated.items():
        if not (setting := given or variables.get(name)):
            raise BadInput(f"--redirect {name}: that variable is not set; give its URL, as in --redirect {name}=URL")
        found.add(name, _url(setting, variables))
    return found


def _from_flag(flag: str) -> tuple[str, Setting | None]:
    name, _, url = flag.partition("=")
    if not re.fullmatch(_URL_NAME, name):
        shown = f" {brief(name)}" if re.fullmatch(r"[A-Z_]{1,40}", name) else ""  # anything else may hold a key
        raise BadInput(
            f"--redirect{shown}: takes a variable whose name has URL, URI, BASE, ENDPOINT, HOST or SERVER in it,"
            " as in --redirect GROQ_BASE_URL=https://api.groq.com"
        )
    return name, Setting(url, "flag", f"--redirect {name}") if url else None


def _url(setting: Setting, variables: Variables, provider: Provider | None = None) -> str:
    try:
        url = clean_url(setting.value).removesuffix("/v1/messages")
    except ValueError as error:
        raise BadInput(f"{setting}: {str(error).partition(';')[0]}") from None
    if provider and setting.origin == ".env" and provider_at(url, ANTHROPIC, GOOGLE) is not provider:
        for name in (provider.key_variable, *_OTHER_KEYS.get(provider, ())):
            key, beside_it = variables.get(name), variables.from_file(name)
            if key and key.value != (beside_it and beside_it.value):  # the program may not read .env at all
                raise BadInput(
                    f"{setting} would get the {name} of your environment; if the program is meant to call"
                    f" that URL, give --redirect {setting.name}=URL, or set the variable in the environment too"
                )
    return url


def _secret_variables(variables: Variables) -> Iterator[tuple[str, str]]:
    """Yield the keys of providers, and any other variable whose name and value both look like a secret's."""
    for source in (variables.environment, variables.dotenv):
        for name, value in ((name, value.strip()) for name, value in source.items() if value and value.strip()):
            if re.fullmatch(_KEY_NAME, name) or (_SECRET_NAME.search(name) and _SECRET_VALUE.fullmatch(value)):
                yield name, value


def secrets_in(variables: Variables) -> list[str]:
    return sorted({value for _, value in _secret_variables(variables)}, key=len, reverse=True)


def key_variables(variables: Variables) -> list[str]:
    """Return the names of the providers' keys that are set, so that a replay can set the same ones."""
    names = {*variables.environment, *variables.dotenv}
    return sorted(name for name in names if re.fullmatch(_KEY_NAME, name) and variables.get(name))


def secret_variables(variables: Variables) -> list[str]:
    """Return the names of all the variables that hold secrets, as far as a run may store them."""
    names = {name for name, _ in _secret_variables(variables) if re.fullmatch(_ANY_SECRETS_NAME, name)}
    return sorted(names)[:MOST_SECRET_VARIABLES]


def personal_variables() -> list[str]:
    """Return the names in this process's environment that a reviewer's lacks. The others make a machine's tools run."""
    if os.name == "nt":  # its programs need dozens
        return []
    return sorted(name for name in os.environ if not _OF_THE_MACHINE.fullmatch(name))


def behind_the_proxy(
    redirected: Mapping[str, str], port: int, password: str, authority: bytes, scratch: Path
) -> dict[str, str]:
    """Return this process's environment, changed so that the program sends all to the proxy, and trusts it."""
    (certificate := scratch / "authority.pem").write_bytes(authority)
    base_url = f"http://127.0.0.1:{port}/{password}"
    return {
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",  # else LiteLLM downloads the defaults of all models at each start
        "HF_HUB_DISABLE_XET": "1",  # its downloads differ each time, in their parts and their URLs
        **os.environ,
        **{variable: f"{base_url}/{endpoint}" for variable, endpoint in redirected.items()},
        **dict.fromkeys((*_PROXY_VARIABLES, "XPLEARN_PROXY"), f"http://xplearn:{password}@127.0.0.1:{port}"),
        **dict.fromkeys(("NO_PROXY", "no_proxy"), ""),
        **dict.fromkeys(_TRUST_VARIABLES, str(certificate)),
        "DSPY_CACHEDIR": str(scratch / "dspy"),  # what its cache answers would never reach the record
    }


def users_certificates() -> list[Path]:
    """Return the files of authorities that the program would have trusted, which the proxy then trusts for it."""
    return sorted({Path(name) for variable in _TRUST_VARIABLES if (name := os.environ.get(variable))})


def with_dummy_keys(environment: Mapping[str, str], keys: Collection[str], variables: Variables) -> dict[str, str]:
    """Return the environment with just these keys of providers, and with a dummy for them and for any other secret.

    A name in `.env` gets a dummy too, since programs let the environment overrule that file.
    """
    kept = {name: value for name, value in environment.items() if not re.fullmatch(_KEY_NAME, name)}
    secret = [name for name, _ in _secret_variables(variables) if name in kept or name in variables.dotenv]
    return kept | dict.fromkeys([*secret, *keys], DUMMY_KEY)
