"""Two things may leave a private study: a summary without questions or answers, and a leaderboard's file."""

from collections.abc import Sequence
from typing import Any

from xplearn.campaign.episodes import Episode
from xplearn.campaign.output import RunOutput
from xplearn.core.data import canonical
from xplearn.core.errors import BadInput

# Only listed fields are shared, since a provider's error, a gate's detail or a page's URL can quote a question.
_OF_THE_RUN = {
    *("run", "campaign", "accepted", "status", "started_at", "software", "seed", "overrides", "model"),
    *("earlier_attempts", "claims", "usage", "hashes"),
}
_OF_AN_EPISODE = (
    "method",
    "phase",
    "repeat",
    "attempt",
    "ending",
    "cause",
    "seconds",
    "tokens",
    "cost_usd",
    "retrieved",
)


def summary(output: RunOutput) -> dict[str, Any]:
    evidence, arm_of = output.evidence, output.record.definition.units
    arms = {name: shared for name, result in evidence.arms.items() if (shared := result.shareable())}
    if not arms:
        raise BadInput(f"{evidence.run} has no study of tasks; --summary is for runs whose tasks may not be shared")
    for name, shared in arms.items():
        if "trials" not in shared:  # an archived result lists its own
            shared["trials"] = [_trial(episode) for episode in output.episodes() if arm_of.get(episode.unit) == name]
    gates = {gate.name: gate.passed for gate in evidence.gates}
    of_the_run = evidence.model_dump(mode="json", include=_OF_THE_RUN)
    return {"summary_version": 2} | of_the_run | {"gates": gates, "arms": arms}


def _trial(episode: Episode) -> dict[str, Any]:
    task = {"task": episode.task.id, "level": episode.task.level} if episode.task else {}
    outcome = {"correct": episode.victory, "steps": episode.moves}
    return task | outcome | {key: getattr(episode, key) for key in _OF_AN_EPISODE}


def leaderboard(runs: Sequence[RunOutput]) -> tuple[bytes, int]:
    """Return the leaderboard's file, which must have a row for every test id, and the number of unanswered rows."""
    answers: dict[str, str] = {}
    for run in runs:
        definition = run.record.definition
        tested = {name: one.ids_to_submit for name, one in definition.outlines().items() if one.ids_to_submit}
        if len(tested) != 1:
            raise BadInput(
                f"{run.evidence.run}: not one pass over the test split, as `xplearn gaia --split test` makes"
            )
        ((arm, all_ids),) = tested.items()
        arm_of = definition.units
        for episode in run.settled_episodes():
            if episode.task and arm_of.get(episode.unit) == arm:
                if episode.task.id in answers:
                    raise BadInput(
                        f"task {episode.task.id} is in two of these runs; name only one run that answered it"
                    )
                answers[episode.task.id] = episode.answer or ""
    rows = [{"task_id": task, "model_answer": answers.get(task, "")} for task in all_ids]
    return b"".join(canonical(row) + b"\n" for row in rows), sum(not row["model_answer"] for row in rows)
