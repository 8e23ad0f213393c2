"""Each known provider is listed here with its hosts, variables and quirks."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal
from urllib.parse import urlsplit

from xplearn.core.data import brief
from xplearn.core.errors import BadInput
from xplearn.core.files import suggest


@dataclass(frozen=True, eq=False)
class Provider:
    name: str
    urls: dict[str, str]
    """Each of the provider's names stands for one base URL."""
    hosts: str = "(?!)"
    """This pattern matches the provider's own hosts. Recorded runs are judged by it, so it may only grow."""
    key_variable: str = "LLM_API_KEY"
    model_variable: str | None = None
    sdk_prefixes: tuple[str, ...] = ()
    """Other programs read the provider's base URL from variables that begin with these, such as OPENAI_BASE_URL."""
    default_model: str | None = None
    model_names: str = "(?!)"
    """This pattern matches the beginning of the names of the provider's models."""
    limit_parameter: str = "max_completion_tokens"
    unique_ids: bool = True
    fixed_seed: bool = False
    """If true, equal prompts would get equal replies unless we send a seed."""
    throttles_as_quota: bool = False
    """If true, the provider's `insufficient_quota` error means a rate limit."""
    nonce_header: str | None = None
    price_list: str | None = None
    """The provider has this name in genai-prices."""
    openrouter_vendor: str | None = None
    transcriber: str | None = None
    """This model serves /audio/transcriptions."""
    speaks_messages: bool = False
    """If true, chats go through Anthropic's Messages API."""

    def api_at(self, url: str) -> str:
        """Return the base URL of our calls. Anthropic's SDK leaves /v1 out of its own, so a user may too."""
        return f"{url.removesuffix('/messages').removesuffix('/v1')}/v1" if self.speaks_messages else url


MOONSHOT = Provider(
    "moonshot",
    urls={
        "moonshot": "https://api.moonshot.ai/v1",
        "kimi": "https://api.moonshot.ai/v1",
        "moonshot-cn": "https://api.moonshot.cn/v1",
    },
    hosts=r"api\.moonshot\.(ai|cn)",
    key_variable="MOONSHOT_API_KEY",
    model_variable="MOONSHOT_MODEL",
    sdk_prefixes=("MOONSHOT", "KIMI"),
    default_model="kimi-k3",
    model_names="kimi-|moonshot-",
    nonce_header="x-msh-request-nonce",
    price_list="moonshotai",
    openrouter_vendor="moonshotai",
)
DASHSCOPE = Provider(
    "dashscope",
    urls=dict.fromkeys(["dashscope", "qwen", "bailian"], "https://dashscope.aliyuncs.com/compatible-mode/v1")
    | {"dashscope-intl": "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"},
    hosts=r"(dashscope(-intl|-us)?|cn-hongkong\.dashscope|[a-z0-9-]+\."
    r"(cn-beijing|ap-southeast-1|ap-northeast-1|eu-central-1|us-east-1|cn-hongkong)\.maas)\.aliyuncs\.com",
    key_variable="DASHSCOPE_API_KEY",
    model_variable="DASHSCOPE_MODEL",
    sdk_prefixes=("DASHSCOPE", "DASHSCOPE_HTTP"),
    default_model="qwen3.7-plus",
    model_names="qwen",
    fixed_seed=True,
    throttles_as_quota=True,
    openrouter_vendor="qwen",
)
OPENAI = Provider(
    "openai",
    urls={"openai": "https://api.openai.com/v1"},
    hosts=r"api\.openai\.com",
    key_variable="OPENAI_API_KEY",
    sdk_prefixes=("OPENAI", "AZURE_OPENAI"),
    default_model="gpt-5.6-luna",
    model_names=r"gpt-\d|o\d",
    price_list="openai",
    openrouter_vendor="openai",
    transcriber="gpt-transcribe",
)
OPENROUTER = Provider(
    "openrouter",
    urls={"openrouter": "https://openrouter.ai/api/v1"},
    hosts=r"openrouter\.ai",
    key_variable="OPENROUTER_API_KEY",
    model_variable="OPENROUTER_MODEL",
    sdk_prefixes=("OPENROUTER",),
    default_model="openai/gpt-5.6-luna",
    model_names=r"[\w.-]+/",
    limit_parameter="max_tokens",  # few of its hosts list the other name, and a request with that gets 404
    price_list="openrouter",
)
ANTHROPIC = Provider(
    "anthropic",
    urls={"anthropic": "https://api.anthropic.com"},
    hosts=r"api\.anthropic\.com",
    key_variable="ANTHROPIC_API_KEY",
    sdk_prefixes=("ANTHROPIC",),
    default_model="claude-haiku-5-5",
    model_names="claude-",
    limit_parameter="max_tokens",
    price_list="anthropic",
    openrouter_vendor="anthropic",
    speaks_messages=True,  # its endpoint for chat completions silently ignores schemas
)
GEMINI_CHAT = Provider(
    "gemini",
    urls={"gemini": "https://generativelanguage.googleapis.com/v1beta/openai"},
    hosts=r"generativelanguage\.googleapis\.com",
    key_variable="GEMINI_API_KEY",
    sdk_prefixes=("GEMINI", "GOOGLE_GEMINI"),
    default_model="gemini-3.8-flash",
    model_names="gemini-",
    limit_parameter="max_tokens",
    unique_ids=False,
    price_list="google",
    openrouter_vendor="google",
)
# This stands for any other URL. Ollama ignores max_completion_tokens, and its ids have three digits.
COMPATIBLE = Provider("compatible", urls={}, limit_parameter="max_tokens", unique_ids=False)

NEWER = (ANTHROPIC, GEMINI_CHAT)
"""Before release 0.3.0, a run took the hosts of these for any other server, and their keys chose no provider."""
PROVIDERS = {provider.name: provider for provider in (OPENROUTER, MOONSHOT, DASHSCOPE, OPENAI, *NEWER, COMPATIBLE)}
# Only a recorded program calls Gemini's own API, with Google's SDK, so a campaign cannot name it.
GOOGLE = Provider(
    "google",
    urls={"google": "https://generativelanguage.googleapis.com"},
    hosts=GEMINI_CHAT.hosts,
    key_variable=GEMINI_CHAT.key_variable,
    price_list=GEMINI_CHAT.price_list,
)
KEY_VARIABLES = [provider.key_variable for provider in PROVIDERS.values()]

# These refuse any temperature but their own, whoever serves them.
_FIXED_TEMPERATURE = re.compile(r"(.*/)?(kimi-k(2\.[5-9]|[3-9])|gpt-[5-9]|o\d)", re.IGNORECASE)
# The version comes before or after the family's name, and a date may follow it.
_CLAUDE_VERSION = re.compile(r"claude-(?:[a-z]+-)?(\d{1,2})(?:[.-](\d{1,2}))?(?![\db])")
_RECENT_CLAUDE = re.compile(r"claude-(fable|mythos|[a-z]+-latest)")
_SAMPLING = ("temperature", "top_p", "top_k")
_SEES = re.compile(
    r"(.*/)?(gpt-(4o|4\.1|[5-9])|o[34]|kimi-k(2\.[5-9]|[3-9])|claude|gemini|qwen3\.[7-9]-plus)|.*(-vl|vision|llava)",
    re.I,
)


def sees_images(model: str) -> bool:
    """Return whether the model takes images, as far as its name shows."""
    return _SEES.match(model) is not None


def claude_version(model: str) -> tuple[int, int] | None:
    found = _CLAUDE_VERSION.search(model.lower())
    return (int(found[1]), int(found[2] or 0)) if found else None


def refuses_sampling(model: str) -> bool:
    """Return whether the model is Claude 4.7 or later, which takes no `temperature`, `top_p` or `top_k`."""
    if version := claude_version(model):
        return version >= (4, 7)
    return _RECENT_CLAUDE.search(model.lower()) is not None


def taken_by(model: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """Return the parameters without those that the model refuses in any request."""
    refused = _SAMPLING if refuses_sampling(model) else ()
    return {key: value for key, value in parameters.items() if key not in refused}


def needs_responses(provider: str, model: str) -> bool:
    """Return whether tools need the Responses API. OpenAI's models refuse them in a chat unless reasoning is off."""
    return provider == OPENAI.name and re.match(r"gpt-[5-9]|o\d", model) is not None


def provider_named(name: str, source: str) -> Provider:
    names = {alias: provider for provider in PROVIDERS.values() for alias in (provider.name, *provider.urls)}
    if name.lower() not in names:
        # A key pasted into the wrong variable must not be echoed.
        shown = f" {brief(name)}" if re.fullmatch(r"[A-Za-z -]{1,20}", name) else ""
        hint = (
            suggest(name.lower(), sorted(names))
            or f"; choose from {', '.join(sorted(names))}, or give any other server's address with --base-url"
        )
        raise BadInput(f"{source}: unknown provider{shown}{hint}")
    return names[name.lower()]


@lru_cache
def provider_at(url: str, *further: Provider) -> Provider:
    """Return the provider that owns the URL's host, or COMPATIBLE. Only HTTPS on its usual port proves ownership."""
    found = re.match(r"https://([^/?#]*?)(:443)?(/|$)", url.lower())
    own = (one for one in (*further, *PROVIDERS.values()) if found and re.fullmatch(one.hosts, found[1]))
    return next(own, COMPATIBLE)


def owner_in_a_run(url: str, provider: str) -> Provider:
    """Return the provider that owns the URL of a run's own call. To a run of another provider, a newer one is none."""
    owner = provider_at(url)
    return COMPATIBLE if owner in NEWER and owner.name != provider else owner


def provider_of_a_program(url: str) -> Provider:
    """Return the provider that a program's call or base URL goes to.

    Google's host also has routes in OpenAI's format. Runs have always named their provider as any other server.
    """
    owner = provider_at(url, GOOGLE)
    return COMPATIBLE if owner is GOOGLE and "/openai/" in f"{url}/" else owner


@lru_cache
def server_at(base_url: str) -> str:
    """Return a hosted provider's name, or else the base URL in its one spelling."""
    if (provider := provider_of_a_program(base_url)) is not COMPATIBLE:
        return provider.name
    scheme, _, rest = base_url.rstrip("/").partition("://")
    host, slash, path = rest.partition("/")
    scheme, host = scheme.lower(), re.sub(r"^localhost(?=:|$)", "127.0.0.1", host.lower())
    return f"{scheme}://{host.removesuffix(':443' if scheme == 'https' else ':80')}{slash}{path}"


def endpoint_at(origin: str) -> str:
    """Return the name of an endpoint that no variable holds, such as `https:api.groq.com`. It has no slash."""
    return origin.replace("://", ":", 1)


def url_named_by(route: str) -> str | None:
    """Return the URL of a route or an endpoint, or None if it begins with the name of a variable."""
    return route.replace(":", "://", 1) if route.startswith(("http:", "https:")) else None


def provider_of_model(model: str) -> Provider | None:
    return next((provider for provider in PROVIDERS.values() if re.match(provider.model_names, model)), None)


def is_hosted(url: str) -> bool:
    """Return whether a URL is a provider's, and not that of a server of one's own, which takes few calls at once."""
    return provider_at(url) is not COMPATIBLE


def host_of(url: str) -> str:
    """Return the URL's host and port, without any credentials."""
    try:
        return urlsplit(url).netloc.rpartition("@")[2]
    except ValueError:
        return "an unreadable URL"


def parameters_for(
    provider: Provider, model: str, temperature: float | Literal[False], max_tokens: int
) -> dict[str, Any]:
    parameters: dict[str, Any] = {provider.limit_parameter: max_tokens}
    if temperature is not False and not _FIXED_TEMPERATURE.match(model):
        parameters["temperature"] = temperature
    if provider is OPENROUTER:  # by default it silently moves to other hosts and drops parameters
        only = {"only": ["openai"]} if model.startswith("openai/") and "gpt-oss" not in model else {}
        parameters["provider"] = {"allow_fallbacks": False, "require_parameters": True, **only}
    return taken_by(model, parameters)
