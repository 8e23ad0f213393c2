"""The book's totals and verdicts are worked out again from what the other checks have confirmed."""

import hashlib
import re
from typing import Any

from xplearn.audit.book.learner import episode_figures, evaluation_episodes
from xplearn.audit.book.record import EVIDENCE, EXECUTION, EXPERIENCES, PICKLE, RESULTS, BookExperiences, BookRecord
from xplearn.campaign.episodes import EpisodeTotals
from xplearn.core.errors import Mismatch, NotChecked
from xplearn.core.files import JSON_LIMIT, read_bytes
from xplearn.providers.table import MOONSHOT, provider_at

ARTIFACTS = {
    "experiment_results": RESULTS,
    "raw_llm_calls_and_trajectories": EXPERIENCES,
    "q_learning_checkpoint": PICKLE,
    "execution_manifest": EXECUTION,
}
_FOLLOWS = "the calls and moves give"


def check_hashes(record: BookRecord) -> str:
    if EVIDENCE not in record.stored:
        raise NotChecked(f"there is no {EVIDENCE} to state them")
    stated = record.stored[EVIDENCE].get("artifact_sha256")
    if not isinstance(stated, dict) or not set(stated) <= set(ARTIFACTS.values()):
        raise Mismatch(f"{record.folder / EVIDENCE}: artifact_sha256: should list the files of this format")
    names = [name for name in ARTIFACTS.values() if name in stated or (record.folder / name).exists()]
    for name in names:
        if not (record.folder / name).exists():
            raise Mismatch(f"{record.folder / name}: missing, though {EVIDENCE} has its hash")
        content = read_bytes(record.folder / name, JSON_LIMIT)
        # A checkout on Windows changes the line ends of JSON.
        forms = [content] if name == PICKLE else [content, content.replace(b"\r\n", b"\n")]
        if stated.get(name) not in [hashlib.sha256(form).hexdigest() for form in forms]:
            raise Mismatch(f"{record.folder / name}: its hash is not the one in {EVIDENCE}")
    return f"{', '.join(names)} match {EVIDENCE}"


def check_summary(record: BookRecord, llm: BookExperiences, episodes: dict[str, list[EpisodeTotals]]) -> str:
    training, evaluation = episodes["training"], episodes["evaluation"]
    answers = llm.answers()
    calls = {"api_calls": len(answers), "total_tokens": sum(said.usage.total_tokens for said in answers if said.usage)}
    arm = episode_figures(training, evaluation) | llm.backend.model_dump() | calls
    arm |= {
        "evaluation_episodes": len(evaluation),
        "experiences_collected": len(record.stored[EXPERIENCES]["experiences"]),
        "api_attempts": len(llm.api_records),
        "api_errors": len(llm.api_records) - len(answers),
        "fallback_actions": sum(call.fallback_used for call in llm.api_records),
        "training_trajectories": [e.model_dump() for e in llm.episode_trajectories if e.phase == "training"],
    }
    record.expect(RESULTS, "llm", record.stored[RESULTS]["llm"], arm, _FOLLOWS)
    if not evaluation:  # whether the book's statistics count evaluation is not known
        calls |= {"total_episodes": len(training), "victories": arm["training_victories"]}
    record.expect(EXPERIENCES, "statistics", record.stored[EXPERIENCES].get("statistics"), calls, _FOLLOWS)
    if EVIDENCE not in record.stored:
        return f"the totals in {RESULTS} and {EXPERIENCES} follow; there is no {EVIDENCE}"
    if not training:
        raise Mismatch(f"{record.folder / EXPERIENCES}: episode_trajectories: no first attempt")
    due = _evidence(record, llm, training)
    record.expect(EVIDENCE, "", record.stored[EVIDENCE], due, _FOLLOWS)
    _check_mismatches(record, due)
    return f"every total, gate and verdict in {EVIDENCE} and {RESULTS} follows"


def protocol_gates(record: BookRecord, llm: BookExperiences) -> dict[str, bool]:
    """Return whether each of the book's own twelve gates passes, by name."""
    learner, calls, episodes = record.results.rl, llm.api_records, llm.episode_trajectories
    assert learner is not None
    answers = llm.answers()
    return {
        "same_deterministic_environment": True,  # reached only once both arms were played again in it
        "q_learning_10000_training_episodes": learner.training_episodes == 10_000,
        "q_learning_100_evaluation_episodes": evaluation_episodes(record, learner) == 100,
        "q_learning_reached_full_evaluation_success": learner.eval_victory_rate == 1,
        "one_kimi_first_attempt_recorded": len(episodes) == 1,
        "direct_official_moonshot_kimi_k3": provider_at(llm.backend.base_url) is MOONSHOT
        and llm.backend.model == "kimi-k3",
        "one_real_response_per_first_attempt_action": len(answers) == len(calls) == len(episodes[0].trajectory),
        "provider_response_ids_retained": all(said.id for said in answers),
        "provider_response_content_retained": all(said.content for said in answers),
        "all_provider_responses_finished_normally": all(said.finish_reason == "stop" for said in answers),
        "zero_api_errors": len(answers) == len(calls),
        "zero_fallback_actions": not any(call.fallback_used for call in calls),
    }


def _evidence(record: BookRecord, llm: BookExperiences, training: list[EpisodeTotals]) -> dict[str, Any]:
    rl, arm, first = record.stored[RESULTS]["rl"], record.stored[RESULTS]["llm"], training[0]
    gates = protocol_gates(record, llm)
    summed_up = ["provider", "model", "using_openrouter", "training_time", "api_calls", "api_attempts"]
    summed_up += ["api_errors", "fallback_actions", "total_tokens", "training_victory_rate"]
    hashed = record.stored[EVIDENCE].get("artifact_sha256")
    assert record.results.rl is not None
    due = {
        "experiment_id": "7-2",
        "campaign_started_at": llm.api_records[0].requested_at,
        "backend": llm.backend.model_dump(),
        "provider_response_models": sorted({c.response.model or "" for c in llm.api_records if c.response}),
        "usage": {
            "successful_api_calls": arm["api_calls"],
            "api_attempts": arm["api_attempts"],
            "total_tokens": arm["total_tokens"],
            "provider_cost": None,
        },
        "q_learning": {
            "training_episodes": rl["training_episodes"],
            "training_time_seconds": rl["training_time"],
            "training_victory_rate": rl["training_victory_rate"],
            "evaluation_episodes": evaluation_episodes(record, record.results.rl),
            "evaluation_victory_rate": rl["eval_victory_rate"],
            "evaluation_average_steps": rl["eval_avg_steps"],
            "q_table_states": rl["q_table_size"],
            "learning_curve": rl["learning_curve"],
        },
        "k3_first_attempt": {
            "victory": first.victory,
            "steps": first.steps,
            "reward": first.reward,
            "api_calls": first.steps,
            "actions": [move.action for move in llm.episode_trajectories[0].trajectory],
        },
        "protocol_gates": gates,
        "acceptance_complete": all(gates.values()),
        "manuscript_observation_matches": {
            "first_attempt_victory": first.victory,
            "exactly_18_steps": first.steps == 18,
            "q_learning_11_step_greedy_solution": rl["eval_avg_steps"] == 11,
        },
        "artifacts": {key: name for key, name in ARTIFACTS.items() if isinstance(hashed, dict) and name in hashed},
        "llm_result_summary": {key: arm[key] for key in summed_up},
    }
    return due | ({"execution_manifest": record.stored[EXECUTION]} if EXECUTION in record.stored else {})


def _check_mismatches(record: BookRecord, due: dict[str, Any]) -> None:
    """Check that the prose in `result_mismatches` quotes the figures of the run."""
    said = record.stored[EVIDENCE].get("result_mismatches")
    quoted = [float(number) for number in re.findall(r"(?<![\w.])\d+(?:\.\d+)?", str(said))]
    figures = [(due["k3_first_attempt"]["steps"], 18), (due["q_learning"]["evaluation_average_steps"], 11)]
    expected = [float(number) for found, claimed in figures if found != claimed for number in (found, claimed)]
    if quoted != expected:
        raise Mismatch(f"{record.folder / EVIDENCE}: result_mismatches: does not quote the figures of the run")
