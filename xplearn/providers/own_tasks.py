"""A user's own tasks may be private, so they go to a provider only where the settings leave no doubt of it."""

import re
from itertools import product

from xplearn.core.errors import BadInput
from xplearn.providers.table import (
    COMPATIBLE,
    MOONSHOT,
    NEWER,
    OPENROUTER,
    PROVIDERS,
    Provider,
    host_of,
    provider_of_model,
)
from xplearn.providers.variables import Variables

_URL_SUFFIXES = ("BASE_URL", "API_BASE", "API_BASE_URL", "API_URL", "API_HOST", "ENDPOINT")
_DUMMY_KEYS = ("ollama", "empty", "lm-studio", "not-needed", "sk-no-key-required")
"""Local servers tell their users to set these, since an SDK insists on a key."""
_OTHER_SERVER = "--base-url and --model for any other server"


def infer_provider(model: str | None, variables: Variables) -> Provider:
    """Return the provider that the model's name shows or, with no model, the only one that has a key."""
    if model is not None:
        if (maker := hosted_maker(model)) is None:
            raise BadInput(
                f"the model's name does not show who serves it; give --provider for a hosted one, or {_OTHER_SERVER}"
            )
        return maker
    keyed = [provider for provider in PROVIDERS.values() if _has_a_key(provider, variables)]
    # A key that was set for another program must not take the tasks away from where they have always gone.
    keyed = [provider for provider in keyed if provider not in NEWER] or keyed
    if len(keyed) > 1:
        keys = " and ".join(str(variables.get(provider.key_variable)) for provider in keyed)
        flags = " or ".join(f"--provider {provider.name}" for provider in keyed)
        raise BadInput(f"{keys} are set, so say where your tasks should go: give {flags}, or {_OTHER_SERVER}")
    return keyed[0] if keyed else MOONSHOT


def hosted_maker(model: str) -> Provider | None:
    """Return the provider that the model's name shows, or None if it shows none or may be a local model's."""
    maker = provider_of_model(model)
    return None if maker is None or _may_be_local(model, maker) else maker


def check_not_redirected(provider: Provider, url: str, variables: Variables, advice: str = "") -> None:
    """Raise BadInput if the user's other programs reach this provider at another host than the URL's."""
    for prefix, suffix in product(provider.sdk_prefixes, _URL_SUFFIXES):
        setting = variables.get(f"{prefix}_{suffix}")
        if setting and host_of(setting.value).lower().removesuffix(":443") != host_of(url):
            speaks = f"--provider {provider.name}, " if provider.speaks_messages else ""
            advice = advice or (
                f"for that other host, give {speaks}--base-url and --model, and put any key for it in LLM_API_KEY; for"
                f" {host_of(url)}, give --provider {next(name for name, own in provider.urls.items() if own == url)}"
            )
            raise BadInput(
                f"{setting} points to another host than {host_of(url)}, so say where your tasks should go: {advice}"
            )


def _has_a_key(provider: Provider, variables: Variables) -> bool:
    key = variables.get(provider.key_variable)
    return provider is not COMPATIBLE and key is not None and key.value.lower() not in _DUMMY_KEYS


def _may_be_local(model: str, maker: Provider) -> bool:
    """Return whether the name has the form of Hugging Face's or Ollama's, as `Qwen/Qwen3-8B` and `qwen3:8b` do."""
    if maker is OPENROUTER:
        tag = model.partition(":")[2]
        return model != model.lower() or model.count("/") > 1 or re.search(r"\d|latest", tag) is not None
    return re.search(r"[A-Z:/]|^qwen[\d.]*(-coder|-?vl)?$", model) is not None
