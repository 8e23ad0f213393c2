"""A provider may answer under another name than the one asked for, and still mean the same model."""

import re

_DATE = re.compile(r"[-@](20\d\d-\d\d-\d\d|20\d{6}|(0[1-9]|1[0-2])[0-3]\d|2[4-9](0[1-9]|1[0-2]))$")
_ROUTE = re.compile(r":(latest|free|nitro|floor)$")  # says how a model is reached, not which it is
_TERM = re.compile(r"\d+(?:\.\d+)?b\b|\d+[a-z]*|[a-z]+")  # a size such as 1.7b is one term
_LATEST_GEMINI = re.compile(r"gemini-(pro|flash|flash-lite)-latest")
_ANSWERS_AS = {
    "gpt-5.6": "gpt-5.6-sol",
    "deepseek-reasoner": "deepseek-v4-flash",
    "claude-sonnet-4-0": "claude-sonnet-4",
    "claude-opus-4-0": "claude-opus-4",
    "compound-beta": "groq/compound",
    "compound-beta-mini": "groq/compound-mini",
}


def same_model(asked: str, answered: str) -> bool:
    """Return whether both names mean one model. A dated snapshot counts, as does OpenRouter's reordering of words."""
    asked, answered = _without_route(asked), _without_route(answered)
    return bool(asked) and _parts(asked) in (_parts(answered), _parts(_DATE.sub("", answered)))


def _without_route(name: str) -> str:
    return _ROUTE.sub("", name.lower())


def _parts(name: str) -> tuple[str, list[str], list[str]]:
    vendor, _, model = name.rpartition("/")
    words = model.split("-")
    # Numbers keep their order: 4-5 is not 5-4.
    return vendor, sorted(word for word in words if word.isalpha()), [w for w in words if not w.isalpha()]


def is_providers_alias(asked: str, answered: str) -> bool:
    """Return whether the provider answers under another name of the same model.

    That is the same terms with other punctuation, a snapshot of a name in `-latest`, or a documented alias.
    """
    asked, answered = _without_route(asked), _without_route(answered)
    vendor, slash, model = asked.rpartition("/")
    names = [asked, asked.removesuffix("-latest"), vendor + slash + _ANSWERS_AS.get(model, model)]
    return bool(asked) and any(_terms(name) in (_terms(answered), _terms(_DATE.sub("", answered))) for name in names)


def is_gemini_version(asked: str, answered: str) -> bool:
    """Return whether a numbered version of the model answered or, for a name in `-latest`, one of its family."""
    if family := _LATEST_GEMINI.fullmatch(asked):
        return re.fullmatch(rf"gemini-[\d.]+-{family[1]}(-preview)?(-\d+)*", answered) is not None
    return re.fullmatch(rf"{re.escape(asked.removesuffix('-latest'))}-\d{{3}}", answered) is not None


def _terms(name: str) -> tuple[str, list[str], list[str]]:
    vendor, _, model = name.rpartition("/")
    return _parts(f"{vendor}/{'-'.join(_TERM.findall(model))}")
