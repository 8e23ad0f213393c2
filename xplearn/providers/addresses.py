"""A model's name may also say where the model is: `PROVIDER:NAME`, `NAME@URL` or `PROVIDER:NAME@URL`."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from xplearn.core.data import digest
from xplearn.core.errors import BadInput
from xplearn.providers.model import clean_url
from xplearn.providers.table import COMPATIBLE, PROVIDERS, Provider, host_of, provider_at, provider_named

LONGEST_NAME, LONGEST_LABEL, LONGEST_SLUG = 200, 40, 20
# Aliases such as `qwen` are left out, since Ollama has models of those names.
_PREFIXES = {*PROVIDERS, *(name for one in PROVIDERS.values() for name in one.urls if name.startswith(one.name))}
_OLLAMA_TAG = re.compile(r"latest|\d[\w.-]*")
_BEFORE_A_URL = re.compile(r"@(?=\w+://|localhost\b|[\w.-]+:\d+(?:/|$))")


class Address(NamedTuple):
    name: str
    """The server knows the model by this name."""
    prefix: str | None = None
    url: str | None = None

    @property
    def provider(self) -> Provider | None:
        """Return the provider whose API the model is asked through, or None if the name is a plain one."""
        if self.prefix:
            return provider_named(self.prefix, "the model's name")
        return provider_at(self.url) if self.url else None

    @property
    def base_url(self) -> str | None:
        provider = self.provider
        url = self.url or (provider.urls.get(str(self.prefix)) if provider else None)
        return provider.api_at(url) if provider and url else None


def address_of(spelling: str) -> Address:
    """Read a model's name, or raise BadInput. No error repeats a URL, which may hold a key."""
    name, *urls = _BEFORE_A_URL.split(spelling, maxsplit=1)
    try:
        url = clean_url(urls[0]) if urls else None
    except ValueError as error:
        raise BadInput(f"the URL after the @ in a model's name: {str(error).partition(';')[0]}") from None
    prefix, colon, rest = name.partition(":")
    has_prefix = bool(colon) and prefix in _PREFIXES and not _OLLAMA_TAG.fullmatch(rest)
    address = Address(rest, prefix, url) if has_prefix else Address(name, None, url)
    if not address.name.strip() or "://" in address.name:
        raise BadInput("name a model as NAME, PROVIDER:NAME or NAME@URL, such as llama3@http://localhost:8000/v1")
    if len(spelling) > LONGEST_NAME:
        raise BadInput(f"a model's name, with its URL, may have at most {LONGEST_NAME} characters")
    if url and provider_at(url) not in (address.provider, COMPATIBLE):
        raise BadInput(f"{host_of(url)} is a host of {provider_at(url).name}, but the model's name says {prefix}")
    return address


def model_labels(spellings: Iterable[str]) -> dict[str, str]:
    """Return a short label for each model, all different. A label says where its model is only if it must."""
    addresses = {spelling: address_of(spelling) for spelling in spellings}
    namesakes = Counter(address.name for address in addresses.values())
    labels = {}
    for spelling, address in addresses.items():
        place = host_of(address.url) if address.url else address.prefix
        label = f"{address.name}@{place}" if place and namesakes[address.name] > 1 else address.name
        labels[spelling] = re.sub(r"[^\w.:/@+-]+|^[@+-]+", "_", label)  # a spreadsheet would run a leading sign
    return _told_apart(labels, LONGEST_LABEL)


def model_slugs(spellings: Iterable[str]) -> dict[str, str]:
    """Return a word for each model that can be a part of a unit's name, all different."""
    words = {one: re.findall(r"[a-z0-9]+", label.lower()) for one, label in model_labels(spellings).items()}
    return _told_apart({spelling: "_".join(its) or "model" for spelling, its in words.items()}, LONGEST_SLUG)


def _told_apart(texts: dict[str, str], longest: int) -> dict[str, str]:
    """Return the texts, with a hash at the end of each that is too long or not the only one of its kind."""
    counts = Counter(texts.values())
    return {
        spelling: text
        if counts[text] == 1 and len(text) <= longest
        else f"{text[: longest - 7]}_{digest(spelling)[:6]}"
        for spelling, text in texts.items()
    }
