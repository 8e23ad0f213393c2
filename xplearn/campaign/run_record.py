"""A run's record is its manifest, journal and cassettes. Opening it checks every schema, hash and seal."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from xplearn.campaign.definition import Definition
from xplearn.core.data import brief, digest
from xplearn.core.errors import Mismatch, OtherRelease
from xplearn.providers.budget import Budget, charge
from xplearn.providers.exchange import Exchange, demand_of, read_try
from xplearn.providers.formats.base import LIMIT_PARAMETERS
from xplearn.providers.others import misnamed
from xplearn.providers.table import PROVIDERS, owner_in_a_run, url_named_by
from xplearn.record.cassette import Cassette, RequestAttempt
from xplearn.record.folder import JOURNAL, RunFolder
from xplearn.record.journal import End, Journal, NewBudget, Reopened, Stop
from xplearn.record.manifest import Manifest
from xplearn.record.schema import load, load_checked

RunManifest = Manifest[Definition]


@dataclass(frozen=True)
class RunRecord:
    folder: RunFolder
    manifest: RunManifest
    manifest_hash: str
    journal: Journal
    cassettes: dict[str, Cassette]

    @classmethod
    def open(cls, folder: RunFolder) -> Self:
        stored = folder.read_manifest()
        manifest, manifest_hash = load_checked(RunManifest, stored, folder.manifest), digest(stored)
        if manifest.run != folder.id:
            raise Mismatch(f"{folder.manifest}: run: is {manifest.run}, but the folder is named {folder.id}")
        units = manifest.definition.units
        for path in folder.record.glob("[!.]*.jsonl"):
            if path.stem not in (JOURNAL, *units):
                raise Mismatch(f"{path}: this cassette does not belong to the run")
        journal = Journal(folder.journal, manifest_hash)
        seals = [entry.cassettes for entry in journal.records if isinstance(entry, Stop | End)]
        vouched = {head for seal in seals for head in seal.values()}
        cassettes = {unit: Cassette(folder.cassette(unit), manifest_hash, vouched) for unit in units}
        record = cls(folder, manifest, manifest_hash, journal, cassettes)
        record._check_journal()
        return record

    @property
    def definition(self) -> Definition:
        return self.manifest.definition

    @property
    def release(self) -> str:
        """Return the version of xplearn that began the run."""
        return self.manifest.software.package_version

    @property
    def budgets(self) -> list[Budget]:
        """Return the manifest's budget, and then each budget that `resume` set."""
        changes = [record for record in self.journal.records if isinstance(record, NewBudget)]
        return [self.definition.budget, *(load(Budget, change.limits, self.journal.path) for change in changes)]

    @property
    def budget(self) -> Budget:
        """Return the budget that holds now."""
        return self.budgets[-1]

    @property
    def base_urls(self) -> list[str]:
        """Return the base URLs that the run declared, the latest last."""
        first = [self.definition.model.base_url] if self.definition.model else []
        starts = self.journal.starts
        return first + [url for start in starts for url in (*start.endpoints.values(), start.base_url) if url]

    @property
    def is_of_a_program(self) -> bool:
        definition = self.definition
        return bool(definition.model and definition.model.chosen_by_program and not definition.runs_an_agent)

    @property
    def overlaps(self) -> bool:
        """Return whether calls of one unit overlap, so that only the cassette says in which order they ended."""
        return any(cassette.overlaps for cassette in self.cassettes.values())

    def heads(self) -> dict[str, str]:
        return {unit: cassette.head for unit, cassette in self.cassettes.items()}

    def tries(self) -> Iterator[tuple[RequestAttempt, Exchange]]:
        """Return every try, as recorded and as read, in an order that does not depend on which unit ran first."""
        model = self.definition.model
        if model is None:
            return
        has_an_agent, has_other_servers = self.definition.runs_an_agent, bool(model.servers)
        declared = tuple({f"{url}/" for url in self.base_urls})
        for unit, cassette in self.cassettes.items():
            for attempt in cassette.tries():
                request, server = attempt.intent.request, None
                if has_other_servers and not attempt.intent.route:
                    server = model.server_for(request.uri, demand_of(request).model)
                exchange = read_try(unit, attempt, PROVIDERS[(server or model).provider])
                problem = None
                if server and not exchange.reused:
                    is_at_its_server = exchange.url.startswith(f"{server.base_url}/")
                    problem = None if is_at_its_server else "request.uri: not under the URL of its model's server"
                elif (
                    not server
                    and bool(exchange.route) != model.chosen_by_program
                    and not (exchange.route and has_an_agent)
                ):
                    problem = "route: only the calls of a program have one, and they all do"
                elif exchange.reused and self.journal.reuses is None:
                    problem = "reused: the journal names no run that was reused"
                elif named := url_named_by(exchange.route):
                    problem = None if exchange.url == named else "request.uri: not the URL that the program asked for"
                elif not (exchange.reused or exchange.url.startswith(declared)):
                    problem = "request.uri: not under a URL that the run declared"
                if problem:
                    raise Mismatch(f"{cassette.path}, call {exchange.call}: {problem}")
                yield attempt, exchange

    def exchanges(self) -> list[Exchange]:
        """Return every try without its text."""
        return [exchange.without_text() for _, exchange in self.tries()]

    def check_declared(self, exchanges: list[Exchange]) -> None:
        """Raise Mismatch if the record shows what no live run can do, such as change provider or exceed its budget."""
        model, place = self.definition.model, self.folder.manifest
        if model is None:
            return
        own_urls = [model.base_url, *(start.base_url for start in self.journal.starts if start.base_url)]
        if len({owner_in_a_run(url, model.provider).name for url in own_urls}) > 1 and not model.chosen_by_program:
            raise Mismatch(f"{place}: model.base_url: belongs to another provider than the URL in the journal")
        if name := misnamed(model):
            raise Mismatch(f"{place}: model.others: {brief(name)} is another model, or elsewhere, than its name says")
        if model.max_tokens not in [model.parameters.get(key) for key in LIMIT_PARAMETERS]:
            raise Mismatch(f"{place}: model.max_tokens: is not what the requests ask for")
        last = {exchange.unit: exchange for exchange in exchanges}  # a provider may overshoot with one of these
        charges = [(charge(exchange, model), last[exchange.unit] is exchange) for exchange in exchanges]
        spent = {
            "calls": sum(spend.calls for spend, _ in charges),
            "tokens": sum(spend.tokens for spend, is_last in charges if not is_last),
            "usd": sum(spend.usd for spend, is_last in charges if not is_last) - 1e-9,
        }
        if self.overlaps:  # any of the calls in flight may overshoot, and a program's may state no limit
            spent = {"calls": spent["calls"]}
        for name, amount in spent.items():
            limits = [getattr(budget, name) for budget in self.budgets]
            if None not in limits and amount > max(limits):
                raise Mismatch(f"{place}: budget.{name}: the record holds more than any of the run's budgets allowed")

    def check_replayable(self) -> None:
        """Raise OtherRelease if this release would not do what the run's own release did."""
        reasons = self.definition.other_versions()
        if not reasons and self.has_understated_cost():
            reasons.append("its cost leaves out what OpenRouter's upstream billed to the author's own key")
        if reasons:
            raise OtherRelease(f"{self.folder.id}: {reasons[0]}; xplearn {self.release} can replay it")

    def has_understated_cost(self) -> bool:
        """Return whether 0.1.0 ran it last with the author's own key at OpenRouter, and so counted only the fee."""
        by_first_release = all(start.package_version == "0.1.0" for start in self.journal.starts)
        return by_first_release and any(one.usage and one.usage.upstream for _, one in self.tries())

    def _check_journal(self) -> None:
        journal, end = self.journal, self.journal.end
        if not journal.starts and any(cassette.count for cassette in self.cassettes.values()):
            raise Mismatch(f"{journal.path}: missing or without a start, though the cassettes hold records")
        for line, record in enumerate(journal.records, 1):
            if isinstance(record, End) and record is not end and not isinstance(journal.records[line], Reopened):
                raise Mismatch(f"{journal.path}, line {line + 1}: follows the end of the run")
            if isinstance(record, Stop | End):
                for unit, cassette in self.cassettes.items():
                    if record.cassettes.get(unit) not in cassette.lines_up_to:
                        raise Mismatch(f"{cassette.path}: lacks records that line {line} of the journal vouches for")
        if end:
            for unit, cassette in self.cassettes.items():
                if cassette.head != end.cassettes[unit] or cassette.torn:
                    line = cassette.lines_up_to[end.cassettes[unit]] + 1
                    raise Mismatch(f"{cassette.path}, line {line}: added after the run was sealed")
            if journal.torn:
                raise Mismatch(f"{journal.path}, line {len(journal.records) + 1}: follows the end of the run")
