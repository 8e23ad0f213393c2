"""Two things may leave a GAIA run: a summary without questions or answers, and the leaderboard's file."""

from collections.abc import Sequence
from typing import Any

from xplearn.campaign.definition import Definition
from xplearn.campaign.evidence import Evidence
from xplearn.core.data import canonical
from xplearn.core.errors import BadInput
from xplearn.study.gaia.arm import GaiaArm
from xplearn.study.gaia.figures import GaiaResult, Trial

# Only listed fields are shared, since a provider's error, a gate's detail or a page's URL can quote a question.
_OF_A_TRIAL = {
    "task",
    "level",
    "condition",
    "repeat",
    "ending",
    "cause",
    "correct",
    "steps",
    "seconds",
    "tokens",
    "cost_usd",
    "calls_without_usage",
    "calls_without_cost",
    "experiences",
}
_OF_AN_ARM = {
    "kind",
    "protocol",
    "unreached",
    "data",
    "label",
    "split",
    "sandbox",
    "store",
    "gain",
    "gain_over_unrelated",
}
_OF_THE_RUN = {"run", "campaign", "accepted", "status", "started_at", "software", "seed", "overrides", "model"}


def summary(evidence: Evidence) -> dict[str, Any]:
    arms = {
        name: result.model_dump(mode="json", include=_OF_AN_ARM | set(result.conditions))
        | {"trials": [trial.model_dump(include=_OF_A_TRIAL) for trial in result.trials]}
        for name, result in evidence.arms.items()
        if isinstance(result, GaiaResult)
    }
    if not arms:
        raise BadInput(f"{evidence.run} has no GAIA arm; --summary is for runs whose tasks may not be shared")
    kept = _OF_THE_RUN | {"earlier_attempts", "claims", "usage", "hashes"}
    gates = {gate.name: gate.passed for gate in evidence.gates}
    return {"summary_version": 1} | evidence.model_dump(mode="json", include=kept) | {"gates": gates, "arms": arms}


def settled_trials(result: GaiaResult, evidence: Evidence) -> list[Trial]:
    """Return the trials whose outcome stands, so that their tasks are not to be run again.

    A failed trial stands, or tasks would be tried until they pass. In a rejected run, a failure that is not plainly
    the task's own may be the set-up's.
    """
    standing = (None, "context_length", "content_filter")
    return [one for one in result.trials if one.ended and (one.cause in standing or evidence.verdict != "rejected")]


def leaderboard(runs: Sequence[tuple[Definition, Evidence]]) -> tuple[bytes, int]:
    """Return the leaderboard's file, which must have a row for every test id, and the number of unanswered rows."""
    answers: dict[str, str] = {}
    for definition, evidence in runs:
        arms = [(arm, evidence.arms[name]) for name, arm in definition.arms.items() if isinstance(arm, GaiaArm)]
        tested = [(arm, result) for arm, result in arms if isinstance(result, GaiaResult) and result.split == "test"]
        if len(tested) != 1 or tested[0][0].repeats > 1:
            raise BadInput(f"{evidence.run}: not one pass over the test split, as `xplearn gaia --split test` makes")
        ((arm, result),) = tested
        for trial in settled_trials(result, evidence):
            if trial.task in answers:
                raise BadInput(f"task {trial.task} is in two of these runs; name only one run that answered it")
            answers[trial.task] = trial.answer or ""
    rows = [{"task_id": task, "model_answer": answers.get(task, "")} for task in arm.given.all_ids]
    return b"".join(canonical(row) + b"\n" for row in rows), sum(not row["model_answer"] for row in rows)
