"""Whether two names mean the same model."""

import re

_DATE = re.compile(r"[-@](20\d\d-\d\d-\d\d|20\d{6}|(0[1-9]|1[0-2])[0-3]\d|2[4-9](0[1-9]|1[0-2]))$")
_ROUTE = re.compile(r":(latest|free|nitro|floor)$")  # says how a model is reached, not which it is


def same_model(asked: str, answered: str) -> bool:
    """True also for a dated snapshot of it, and for OpenRouter's habit of reordering the words."""
    asked, answered = (_ROUTE.sub("", name.lower()) for name in (asked, answered))
    return bool(asked) and _parts(asked) in (_parts(answered), _parts(_DATE.sub("", answered)))


def _parts(name: str) -> tuple[str, list[str], list[str]]:
    vendor, _, model = name.rpartition("/")
    words = model.split("-")
    # Numbers keep their order: 4-5 is not 5-4.
    return vendor, sorted(word for word in words if word.isalpha()), [w for w in words if not w.isalpha()]
