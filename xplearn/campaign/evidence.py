"""The evidence is all that follows from a run's record. It depends on no local time or path."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal, Self, TypeVar

from pydantic import Field

from xplearn.campaign.definition import Definition
from xplearn.campaign.kinds import StoredResult
from xplearn.campaign.run_record import RunRecord
from xplearn.core.data import Data, Sha256, Slug, unless_empty
from xplearn.gates.calls import CallGate
from xplearn.gates.verdict import Verdict
from xplearn.providers.budget import Budget
from xplearn.providers.exchange import Exchange
from xplearn.providers.model import Model
from xplearn.providers.prices import Price
from xplearn.providers.table import COMPATIBLE, Provider, host_of, owner_in_a_run, provider_of_a_program
from xplearn.providers.usage import TotalUsage
from xplearn.record.cassette import Cause
from xplearn.record.journal import Journal, SourceRun
from xplearn.record.manifest import EarlierAttempt, Software
from xplearn.stats.choosing import Recommendation
from xplearn.stats.comparison import Comparison, corrected
from xplearn.stats.estimates import Difference

SCHEMA_VERSION = 3

R = TypeVar("R")
Status = Literal["complete", "halted", "unfinished"]


def _owner(exchange: Exchange, model: Model) -> Provider:
    if exchange.route:
        return provider_of_a_program(exchange.url)
    return owner_in_a_run(exchange.url, (model.server_for(exchange.url, exchange.asked) or model).provider)


def _answered_as(exchanges: Sequence[Exchange]) -> list[str]:
    return sorted({exchange.completion.model for exchange in exchanges if exchange.completion})


class CalledModel(Data):
    """A run called this model. One name at two servers is two models."""

    name: str
    """The model was asked for under this name."""
    provider: str
    hosts: list[str]
    answered_as: list[str]
    price: Price | None
    usage: TotalUsage

    @classmethod
    def all_of(cls, model: Model, exchanges: Sequence[Exchange]) -> list[Self]:
        """Return each model that was called, the run's own first, or nothing if it has no others."""
        if not any(other.name for other in model.others.values()):  # an earlier release's have no name
            return []
        by_model: defaultdict[tuple[bool, str, str, str], list[Exchange]] = defaultdict(list)
        for one in exchanges:
            server = None if one.route else model.server_for(one.url, one.asked)
            provider = _owner(one, model).name if one.route else (server or model).provider
            place = server.base_url if server else one.route.partition("/")[0]
            by_model[bool(place) or one.asked != model.name, one.asked, provider, place].append(one)
        return [
            cls(
                name=name,
                provider=provider,
                hosts=sorted({host_of(one.url) for one in tries}),
                answered_as=_answered_as(tries),
                price=tries[0].demand.price or model.price_for(tries[0].url, name),
                usage=TotalUsage.of(tries, model),
            )
            for (_, name, provider, _), tries in sorted(by_model.items())
        ]


class ModelUsed(Data):
    provider: str
    name: str
    """For a program, this and `provider` list all that it asked for, with commas."""
    hosts: list[str]
    """Requests were really sent to these hosts."""
    official_hosts: bool
    answered_as: list[str]
    fallback_from: str | None
    """If OpenRouter stood in for a provider that had no key, this names that provider."""
    price: Price | None
    plain_json_calls: int = 0
    """This many answered calls asked for plain JSON, because the server refused a schema."""
    same_model: list[str] = unless_empty([])
    """The author declared with `--same-model` that these servers serve the same model. Nothing has checked that."""
    called: list[CalledModel] = unless_empty([])
    """A run with several models lists each that it called. `hosts`, `official_hosts` and `answered_as` cover all."""

    @classmethod
    def of(cls, model: Model, exchanges: Sequence[Exchange], journal: Journal) -> Self:
        urls = {exchange.url for exchange in exchanges}
        provider, name = model.provider, model.name
        is_chosen = any(exchange.route for exchange in exchanges)
        owners = {_owner(exchange, model) for exchange in exchanges}
        if is_chosen:
            provider = ", ".join(sorted(owner.name for owner in owners))
            name = ", ".join(sorted({exchange.asked for exchange in exchanges}))
        return cls(
            provider=provider,
            name=name,
            hosts=sorted({host_of(url) for url in urls}),
            official_hosts=bool(urls) and COMPATIBLE not in owners,
            answered_as=_answered_as(exchanges),
            fallback_from=model.fallback_from,
            price=model.price,
            plain_json_calls=sum(exchange.plain_json for exchange in exchanges if exchange.reply),
            same_model=sorted({server for start in journal.starts for server in start.same_model}),
            called=CalledModel.all_of(model, exchanges),
        )


class Reuse(SourceRun):
    """A run with `--reuse` divides its `usage` into what it copied from another run and what it paid for."""

    reused: TotalUsage
    paid: TotalUsage

    @classmethod
    def of(cls, source: SourceRun | None, exchanges: Sequence[Exchange], model: Model | None) -> Self | None:
        if source is None:
            return None
        reused = TotalUsage.of([exchange for exchange in exchanges if exchange.reused], model)
        paid = TotalUsage.of([exchange for exchange in exchanges if not exchange.reused], model)
        return cls(**dict(source), reused=reused, paid=paid)


class FailedTry(Data):
    unit: str
    call: int
    outcome: Literal["error", "lost", "unsent", "set_aside"]
    status: int | None
    problem: str
    cause: Cause | None = None
    """The cause says why the call failed for good with this try. Without one, it was resent or the run stopped."""


def _failed_tries(exchanges: Sequence[Exchange]) -> list[FailedTry]:
    return [
        FailedTry(unit=e.unit, call=e.call, outcome=e.outcome, status=e.status, problem=e.problem, cause=e.cause)
        for e in exchanges
        if e.outcome != "answered" and e.outcome != "probe"
    ]


class Hashes(Data):
    manifest: Sha256
    journal: Sha256
    cassettes: dict[Slug, Sha256]
    files: dict[str, Sha256]
    """What the agents learned is saved beside the evidence. Each file's hash is that of its canonical JSON."""


class Evidence(Data):
    schema_version: Literal[1, 2, 3] = 3
    release: str = "0.1.0"
    """This release wrote the file, and can replay it. `software` names the release that began the run."""
    run: str
    campaign: str
    title: str
    accepted: bool
    status: Status
    """A `halted` run ended early, because a gate could no longer pass. An `unfinished` run can be resumed."""
    started_at: str
    software: Software
    seed: int
    overrides: list[str]
    earlier_attempts: list[EarlierAttempt]
    model: ModelUsed | None
    gates: list[Verdict]
    claims: list[Verdict]
    usage: TotalUsage
    reuse: Reuse | None = unless_empty(None)
    budget: Budget
    failed_tries: list[FailedTry]
    arms: dict[Slug, StoredResult]
    comparisons: list[Comparison] = Field(default=[])
    """Every paired comparison of the run is listed. Release 0.1.0 wrote none."""
    recommendation: Recommendation | None = unless_empty(None)
    """If just one arm recommends a method, this repeats its recommendation."""
    differences: dict[Slug, Difference] = unless_empty({})
    """Each arm that names another with `against` has its paired difference here."""
    labels: dict[Slug, str] = unless_empty({})
    """Each label states the settings that a grid gave one of its arms."""
    code: list[dict[str, Sha256]] = unless_empty([])
    """The author's own code has one entry of hashes, and another for each change to it between starts."""
    hashes: Hashes

    @property
    def verdict(self) -> Literal["accepted", "rejected", "unfinished"]:
        if self.status == "unfinished":
            return "unfinished"
        return "accepted" if self.accepted else "rejected"

    def in_current_form(self) -> Self:
        """Return the evidence with each result as this release would state it."""
        return self.model_copy(update={"arms": {name: result.in_current_form() for name, result in self.arms.items()}})

    def changed_code(self) -> list[str]:
        """Return the keys of the author's code that changed between two starts."""
        return sorted({key for old, new in pairwise(self.code) for key in old if new.get(key, old[key]) != old[key]})

    def results(self, kind: type[R]) -> dict[str, R]:
        return {name: result for name, result in self.arms.items() if isinstance(result, kind)}

    def game_names(self) -> dict[str, str]:
        """Return the name of each arm's game. Arms whose games have the same name have scores on the same scale."""
        games = {name: game for name, result in self.arms.items() if (game := result.game())}
        names = {}
        for arm, game in games.items():
            original = game.name.partition(" scrambled ")[0]  # scrambling changes no reward
            namesakes = {other.sha256 for other in games.values() if other.name == game.name and other.sha256}
            names[arm] = f"{original} ({game.sha256[:6]})" if len(namesakes) > 1 else original
        return names


def from_the_record(record: RunRecord, exchanges: Sequence[Exchange], file_hashes: dict[str, str]) -> dict[str, Any]:
    """Return the fields of the evidence that follow from the record without executing any arm."""
    manifest, definition, model = record.manifest, record.definition, record.definition.model
    return {
        "run": manifest.run,
        "campaign": definition.name,
        "title": definition.title,
        "started_at": manifest.started_at,
        "software": manifest.software,
        "seed": definition.seed,
        "overrides": definition.overrides,
        "earlier_attempts": manifest.earlier_attempts,
        "model": ModelUsed.of(model, exchanges, record.journal) if model else None,
        "usage": TotalUsage.of(exchanges, model),
        "reuse": Reuse.of(record.journal.reuses, exchanges, model),
        "budget": record.budget,
        "failed_tries": _failed_tries(exchanges),
        "hashes": Hashes(
            manifest=record.manifest_hash, journal=record.journal.head, cassettes=record.heads(), files=file_hashes
        ),
    }


def paired_differences(definition: Definition, results: dict[str, Any]) -> dict[str, Difference]:
    found = {name: results[name].difference_from(results[other], other) for name, other in definition.pairs.items()}
    return {name: difference for name, difference in found.items() if difference}


def all_comparisons(definition: Definition, results: dict[str, Any]) -> list[Comparison]:
    """Return the comparisons between arms, corrected for their number, and then those within each arm."""
    between = [results[a].comparison_with(results[b], (a, b)) for a, b in definition.pairs.items()]
    within = [comparison for result in results.values() for comparison in result.comparisons()]
    return corrected([comparison for comparison in between if comparison]) + within


def only_recommendation(results: dict[str, Any]) -> Recommendation | None:
    found = [one for result in results.values() if (one := result.recommended())]
    return found[0] if len(found) == 1 else None


def judge_claims(definition: Definition, results: dict[str, Any]) -> list[Verdict]:
    """Judge each claim on only the arm that it names, since all the arms of a long run take much memory as JSON."""
    arms = [claim.figure.partition(".")[0] for claim in definition.claims]
    return [claim.judge({arm: results[arm].plain()}) for claim, arm in zip(definition.claims, arms, strict=True)]


def judge_gates(definition: Definition, results: dict[str, Any], exchanges: Sequence[Exchange]) -> list[Verdict]:
    verdicts = []
    everyone = results | {name: member for result in results.values() for name, member in result.members().items()}
    for gate in definition.gates:
        if isinstance(gate, CallGate):
            assert definition.model is not None
            verdicts.append(gate.judge(exchanges, definition.model))
        else:
            arms = definition.judged_by(gate)
            verdicts.append(gate.judge(arms, {name: everyone[name] for name in arms}))
    return verdicts
