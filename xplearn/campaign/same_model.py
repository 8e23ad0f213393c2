"""Two servers may serve different models under one name. Their answers are mixed only on the user's word."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from xplearn.core.errors import BadInput
from xplearn.providers.exchange import Exchange
from xplearn.providers.model import Model, Server
from xplearn.providers.table import PROVIDERS, server_at
from xplearn.record.journal import Journal

Placed = tuple[str, Server | None]
"""A model is a name at a server. None stands for the run's own server."""


def base_url_of(exchange: Exchange) -> str:
    return exchange.url.removesuffix(f"/{exchange.route.partition('/')[2] or exchange.form.path}")


def placed(model: Model, exchange: Exchange) -> Placed:
    return exchange.asked, model.server_for(exchange.url, exchange.asked)


def _models(model: Model, base_url: str) -> dict[Placed, tuple[str, bool]]:
    """Return each model of a run that is now at `base_url`, with where it is and whether it speaks Messages."""
    found: dict[Placed, tuple[str, bool]] = {}
    for listed in (model.name, *model.others):
        one, server = model.named(listed), model.server_of(listed)
        if server or not model.chosen_by_program:
            url = server.base_url if server else base_url
            found[one.name, server] = server_at(url), PROVIDERS[one.provider].speaks_messages
    return found


def counterparts(source: Model, source_url: str, model: Model, base_url: str) -> dict[Placed, Placed]:
    """Return, for a source's models, the model of a new run that each may answer for.

    That is the one of the same name at the same server. Where a name is left over once in each run, its model may have
    moved. Anything else would be a guess, so it is not reused.
    """
    theirs, ours = _models(source, source_url), _models(model, base_url)
    by_place = {(one[0], place): one for one, place in ours.items()}
    pairs = {one: by_place[one[0], place] for one, place in theirs.items() if (one[0], place) in by_place}
    left_over: defaultdict[str, tuple[list[Placed], list[Placed]]] = defaultdict(lambda: ([], []))
    for one in theirs.keys() - pairs.keys():
        left_over[one[0]][0].append(one)
    for one in ours.keys() - set(pairs.values()):
        left_over[one[0]][1].append(one)
    return pairs | {old[0]: new[0] for old, new in left_over.values() if len(old) == len(new) == 1}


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
    pairs, models = set(), _models(model, base_url)
    for answer in answers:
        if answer.route:
            url = endpoints.get(answer.route.partition("/")[0])
            now = url and server_at(url)
        else:
            now, _ = models.get(placed(model, answer), (None, False))
        if now:
            pairs.add((server_at(base_url_of(answer)), now))
    before = [set(start.same_model) for start in journal.starts] if journal else []
    moved = sorted((then, now) for then, now in pairs if then != now and not any({then, now} <= one for one in before))
    if moved and not same_model:
        then, now = moved[0]
        raise BadInput(
            f"the recorded answers came from {then}, and {now} may serve another model under the same name;"
            " if it is the same model, give --same-model, and the evidence will say that you did"
        )
    return sorted({server for pair in moved for server in pair})
