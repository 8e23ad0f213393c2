"""This module describes definitions and evidence in words, for the terminal."""

from xplearn.campaign.definition import Definition
from xplearn.campaign.estimate import estimate_cost
from xplearn.campaign.evidence import Evidence
from xplearn.cli.terminal import table
from xplearn.core.data import brief
from xplearn.providers.table import host_of
from xplearn.report import circumstances, gaia, study
from xplearn.report.blocks import dollars
from xplearn.report.figures import blocks
from xplearn.study.compare.arm import StudyArm
from xplearn.study.gaia.arm import GaiaArm
from xplearn.study.reach import Reach

MOST_FAILED_TRIES = 10


def describe_plan(definition: Definition, every_task: bool = False) -> list[str]:
    if definition.model and definition.model.chosen_by_program:
        limits = [f"{name} {limit:,}" for name, limit in definition.budget if limit is not None]
        return [
            f"Limits: {', '.join(limits)}" if limits else "No limit is set on spending; --set budget.usd=N sets one"
        ]
    lines = [f"{definition.title or definition.name}; seed {definition.seed}"]
    for arm in definition.arms.values():
        lines += gaia.plan_notes(arm, every_task) if isinstance(arm, GaiaArm) else []
        lines += study.plan_notes(arm) if isinstance(arm, StudyArm) else []
    if definition.private:
        lines.append("This run holds text that may not be passed on: git will ignore it, and `pack` will refuse it")
    if model := definition.model:
        most = estimate_cost(definition)
        lines.append(f"Model: {model.name} at {host_of(model.base_url)} ({model.provider})")
        lines += circumstances.fallback(model.fallback_from)
        calls = "no limit on calls" if most.calls is None else f"{most.calls:,} calls"
        tokens = "no limit on tokens" if most.tokens is None else f"{most.tokens:,} tokens"
        unknown = "no limit on the cost" if model.price else "no price is known"
        cost = unknown if most.cost_usd is None else dollars(most.cost_usd)
        lines.append(f"It can spend at most: {calls}; {tokens}; {cost}")
    return lines


def describe_reach(reach: Reach) -> list[str]:
    """Return how many tasks retrieval could reach at each threshold, and pairs from which to judge the similarities."""
    way = {"keyword": "words", "semantic": "meaning", "both": "meaning or words"}[reach.mode]
    in_use = f"{reach.threshold:g}" if reach.threshold is not None else None
    header = ["Threshold", *(least + " (in use)" * (least == in_use) for least in reach.reached)]
    lines = ["", f"Of {len(reach.tasks):,} tasks, retrieval by {way} could reach at most:"]
    lines += table([header, ["Tasks", *(f"{count:,}" for count in reach.reached.values())]])
    ranked = sorted((one for one in reach.tasks if one.nearest), key=lambda one: -one.similarity)
    lines += ["Some tasks with their nearest source, from the most similar to the least:"] * bool(ranked)
    for one in (ranked[at] for at in sorted({(len(ranked) - 1) * quarter // 4 for quarter in range(5)}) if ranked):
        lines += [f"  {one.similarity:.2f}  {brief(one.question, 100)}", f"        {brief(one.nearest_question, 100)}"]
    return lines


def describe_figures(evidence: Evidence) -> list[str]:
    lines: list[str] = []
    after_text = False
    for block in blocks(evidence):
        is_text = isinstance(block, str)
        lines += [""] * (not (is_text and after_text)) + ([block] if isinstance(block, str) else table(block))
        after_text = is_text
    return lines


def describe_claims(evidence: Evidence) -> list[str]:
    lines = [f"  {'held' if claim.passed else 'not held':8}  {claim.name}: {claim.detail}" for claim in evidence.claims]
    return ["", "Claims, which do not decide acceptance", *lines] if lines else []


def describe_evidence(evidence: Evidence) -> list[str]:
    lines = [*describe_figures(evidence), "", "Gates"]
    lines += [f"  {'passed' if gate.passed else 'FAILED'}  {gate.name}: {gate.detail}" for gate in evidence.gates]
    lines += describe_claims(evidence)
    if tries := evidence.failed_tries:
        lines += ["", "Failed tries"]
        lines += [f"  {t.unit} call {t.call}, {circumstances.failed_try(t)}" for t in tries[:MOST_FAILED_TRIES]]
        if len(tries) > MOST_FAILED_TRIES:
            lines.append(f"  and {len(tries) - MOST_FAILED_TRIES} more, in the evidence")
    return [*lines, "", *circumstances.lines(evidence)]
