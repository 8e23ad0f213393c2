"""Two servers may serve different models under one name. Their answers are mixed only on the user's word."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from xplearn.core.errors import BadInput
from xplearn.providers.exchange import Exchange
from xplearn.providers.model import Model
from xplearn.providers.table import COMPATIBLE, provider_of_a_program
from xplearn.record.journal import Journal


@lru_cache
def server_at(base_url: str) -> str:
    """Return a hosted provider's name, or else the base URL in its one spelling."""
    if (provider := provider_of_a_program(base_url)) is not COMPATIBLE:
        return provider.name
    scheme, _, rest = base_url.rstrip("/").partition("://")
    host, slash, path = rest.partition("/")
    scheme, host = scheme.lower(), re.sub(r"^localhost(?=:|$)", "127.0.0.1", host.lower())
    return f"{scheme}://{host.removesuffix(':443' if scheme == 'https' else ':80')}{slash}{path}"


def servers_declared(
    answers: Iterable[Exchange],
    model: Model,
    base_url: str,
    endpoints: Mapping[str, str],
    journal: Journal | None,
    *,
    same_model: bool,
) -> list[str]:
    """Return the servers that `--same-model` declares to be alike. Without it, raise BadInput if there are any.

    `answers` are those that the run has or may copy. Its calls now go to `base_url`, or a program's to `endpoints`.
    """
    pairs = set()
    for answer in answers:
        variable, _, path = answer.route.partition("/")
        if variable:
            url = endpoints.get(variable)
        else:
            url = base_url if answer.asked in (model.name, *model.others) and not model.chosen_by_program else None
        if url:
            pairs.add((server_at(answer.url.removesuffix(f"/{path or answer.form.path}")), server_at(url)))
    before = [set(start.same_model) for start in journal.starts] if journal else []
    moved = sorted((then, now) for then, now in pairs if then != now and not any({then, now} <= one for one in before))
    if moved and not same_model:
        then, now = moved[0]
        raise BadInput(
            f"the recorded answers came from {then}, and {now} may serve another model under the same name;"
            " if it is the same model, give --same-model, and the evidence will say that you did"
        )
    return sorted({server for pair in moved for server in pair})
