"""These functions describe a run's plan, figures and verdict as lines for the terminal."""

from collections.abc import Iterable

from xplearn.campaign.blocks import Block, dollars
from xplearn.campaign.definition import Definition
from xplearn.campaign.estimate import estimate_cost, expected_cost
from xplearn.campaign.evidence import Evidence
from xplearn.campaign.summarising import summary_of
from xplearn.cli.terminal import table
from xplearn.core.text import counted, listed
from xplearn.providers.access import key_variable_of
from xplearn.providers.model import Model
from xplearn.providers.table import host_of, is_hosted
from xplearn.report import run_details

MOST_FAILED_TRIES = 10


def describe_plan(definition: Definition, in_full: bool = False) -> list[str]:
    if definition.model and definition.model.chosen_by_program and not definition.runs_an_agent:
        limits = [f"{name} {limit:,}" for name, limit in definition.budget if limit is not None]
        return [
            f"Limits: {', '.join(limits)}"
            if limits
            else "No limit is set on spending; --set budget.calls=N or budget.usd=N sets one"
        ]
    lines = [f"{definition.title or definition.name}; seed {definition.seed}"]
    said = (tuple(arm.plan_notes(in_full)) for arm in definition.arms.values())
    for notes in dict.fromkeys(said):  # arms that are compared have much the same plan
        lines += notes
    if definition.private:
        lines.append(
            "This run is private, since it holds tasks or a game's text: git ignores it, and `pack` needs --private"
        )
    if model := definition.model:
        most = estimate_cost(definition)
        if definition.needs_its_model:
            line = run_details.model_line(model.name, [host_of(model.base_url)], model.provider)
            lines.append(f"{line}, for xplearn's own calls" if definition.runs_an_agent else line)
        lines += _describe_others(model, in_full)
        lines += run_details.fallback(model.fallback_from)
        calls = "no limit on calls" if most.calls is None else counted(most.calls, "call")
        tokens = "no limit on tokens" if most.tokens is None else f"{most.tokens:,} tokens"
        unpriced = [name for name in model.others if model.named(name).price is None]
        if definition.runs_an_agent or (model.price and not unpriced):
            unknown = "no limit on the cost"
        else:
            unknown = f"no price is known for {listed(unpriced) if model.price else 'this model'}"
        cost = unknown if most.cost_usd is None else dollars(most.cost_usd)
        lines.append(f"It can spend at most: {calls}; {tokens}; {cost}")
        lines += _describe_expected(definition)
    return lines


def _describe_expected(definition: Definition) -> list[str]:
    if (expected := expected_cost(definition)) is None:
        return []
    cost = "" if expected.cost_usd is None else f"; {dollars(expected.cost_usd)}"
    lines = [
        f"It is expected to take about: {counted(expected.calls, 'call')}; {expected.tokens:,} tokens{cost}."
        " A model that thinks at length takes more."
    ]
    if limits := [f"budget.{name}" for name in expected.beyond(definition.budget)]:
        lines.append(
            f"The budget will probably not finish this run, which would then stop and could be resumed. Raise"
            f" {listed(limits, separator=' and ')} with --set."
        )
    return lines


def _describe_others(model: Model, in_full: bool) -> list[str]:
    lines = []
    for listed_as, other in model.others.items():
        one = model.named(listed_as)
        if not other.name or (other.server is None and other.name == model.name):
            continue
        line = run_details.model_line(one.name, [host_of(one.base_url)], one.provider)
        if other.server and in_full:
            variable = key_variable_of(one.base_url)
            if is_hosted(one.base_url):
                line += f", with the key in {variable}" if one.keyed else f"; it needs {variable}, which is not set"
            else:
                line += ", with a key" if one.keyed else f", with no key; if it needs one, set {variable}"
        lines.append(line.replace("Model", "Other model", 1))
    return list(dict.fromkeys(lines))


def describe_figures(evidence: Evidence) -> list[str]:
    return describe_blocks(summary_of(evidence).blocks)


def describe_blocks(blocks: Iterable[Block]) -> list[str]:
    """Return the tables and sentences, with an empty line around each table."""
    lines: list[str] = []
    after_text = False
    for block in blocks:
        if not isinstance(block, str):
            lines += ["", *table(block)]
        else:
            lines += [block] if after_text else ["", block]
        after_text = isinstance(block, str)
    return lines


def describe_claims(evidence: Evidence) -> list[str]:
    lines = [f"  {'held' if claim.passed else 'not held':8}  {claim.name}: {claim.detail}" for claim in evidence.claims]
    return ["", "Claims (outcomes expected beforehand, which do not decide acceptance)", *lines] if lines else []


def describe_evidence(evidence: Evidence) -> list[str]:
    lines = [*describe_figures(evidence), "", "Gates (checks that the run must pass to be accepted)"]
    unmet = "unmet " if evidence.verdict == "unfinished" else "FAILED"  # a gate may be met once the run is resumed
    lines += [f"  {'passed' if gate.passed else unmet}  {gate.name}: {gate.detail}" for gate in evidence.gates]
    lines += describe_claims(evidence)
    if tries := evidence.failed_tries:
        lines += ["", "Failed tries (requests that got an error, or no reply)"]
        lines += [f"  {t.unit} call {t.call}, {run_details.failed_try(t)}" for t in tries[:MOST_FAILED_TRIES]]
        if len(tries) > MOST_FAILED_TRIES:
            lines.append(f"  and {len(tries) - MOST_FAILED_TRIES} more, in the evidence")
    return [*lines, "", *run_details.lines(evidence)]


def describe_verdict(evidence: Evidence, stop_reason: str | None) -> list[str]:
    if evidence.verdict == "accepted":
        unchecked = (f"  Not checked: {what}." for what in summary_of(evidence).unchecked)
        return ["ACCEPTED: the run came to its end, and passed every gate.", *unchecked]
    if evidence.verdict == "unfinished":
        return ["UNFINISHED: the run stopped before its end. All that it has done so far is saved."]
    failed = [f"  {gate.name}: {gate.detail}" for gate in evidence.gates if not gate.passed]
    lines = [f"REJECTED: the run failed {counted(len(failed), 'gate')}, so its figures do not count.", *failed]
    if evidence.status == "halted":
        lines.append(f"The run ended early, since {stop_reason}.")
    return lines
