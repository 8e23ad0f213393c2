"""The Q-learner is trained again, and every episode is compared with the book's record."""

from itertools import pairwise
from typing import Any

from xplearn.agents.q_learner import QLearner
from xplearn.audit.book.record import EVIDENCE, EXECUTION, RESULTS, BookRecord, Learner
from xplearn.book.q_learning import QLearningArm
from xplearn.campaign.episodes import EpisodeTotals
from xplearn.core.errors import Mismatch
from xplearn.core.events import Listener, Progress
from xplearn.envs.treasure_hunt.naming import load_world

USUAL_SEED = 42
USUAL_EVALUATIONS = 100


def stated_seed(record: BookRecord) -> int:
    stated = [content.get("seed") for content in record.stored.values()]
    command = record.stored.get(EXECUTION, {}).get("command")
    words = " ".join(map(str, command)).replace("=", " ").split() if isinstance(command, list) else []
    stated += [int(word) for flag, word in pairwise(words) if flag == "--seed" and word.isdecimal() and len(word) < 100]
    return next((seed for seed in stated if type(seed) is int), USUAL_SEED)


def evaluation_episodes(record: BookRecord, stored: Learner) -> int:
    """Return the number of evaluation episodes. The results file gives only the victories and their rate."""
    summary = record.stored.get(EVIDENCE, {}).get("q_learning")
    count = summary.get("evaluation_episodes") if isinstance(summary, dict) else None
    if count is None and stored.eval_victory_rate >= 1e-6:
        count = round(stored.eval_victories / stored.eval_victory_rate)
    return count if type(count) is int and 0 <= count <= 1_000_000 else USUAL_EVALUATIONS


def check_learner(record: BookRecord, stored: Learner, seed: int, emit: Listener) -> str:
    evaluations = evaluation_episodes(record, stored)
    results = record.stored[RESULTS]["rl"]
    for key in ("episode_rewards", "episode_lengths"):
        if not isinstance(results.get(key), list) or len(results[key]) != stored.training_episodes:
            raise Mismatch(f"{record.folder / RESULTS}: rl.{key}: does not list {stored.training_episodes:,} episodes")
    interval = stored.learning_curve[0].episode if stored.learning_curve else stored.training_episodes + 1
    figures = retrain(seed, stored.training_episodes, interval or 1, evaluations, emit)
    try:
        record.expect(RESULTS, "rl", results, figures, f"seed {seed} gives")
    except Mismatch as error:
        early = any(results[key][:5] != figures[key][:5] for key in ("episode_rewards", "episode_lengths"))
        raise Mismatch(f"{error}; if another seed was used, give --seed" if early else str(error)) from None
    return f"seed {seed} gives all {stored.training_episodes:,} episodes, the curve and {evaluations:,} evaluations"


def retrain(seed: int, episodes: int, interval: int, evaluations: int, emit: Listener) -> dict[str, Any]:
    """Train and evaluate a Q-learner, and return its figures under the book's field names."""
    arm = QLearningArm(world=load_world("book"), episodes=episodes, eval_episodes=evaluations)
    learner = QLearner(seed=seed)
    log = arm.learn_uncompiled(learner, lambda *progress: emit(Progress("q_learning", *progress)))
    ended, curve = log.totals(), []
    for since in range(0, episodes, interval):
        until = min(since + interval, episodes)
        point = {"episode": until, "victory_rate": mean([episode.victory for episode in ended[since:until]])}
        curve.append(point | {"q_table_size": int(log.states[until - 1]), "epsilon": float(log.epsilons[until - 1])})
    learned = {"q_table_size": len(learner.values), "learning_curve": curve if episodes >= interval else []}
    return episode_figures(ended[:episodes], ended[episodes:]) | learned


def episode_figures(training: list[EpisodeTotals], evaluation: list[EpisodeTotals]) -> dict[str, Any]:
    """Return the figures that the book reports for either arm."""
    return {
        "episode_rewards": [episode.reward for episode in training],
        "episode_lengths": [episode.steps for episode in training],
        "training_episodes": len(training),
        "training_victories": sum(episode.victory for episode in training),
        "training_victory_rate": mean([episode.victory for episode in training]),
        "eval_victories": sum(episode.victory for episode in evaluation),
        "eval_victory_rate": mean([episode.victory for episode in evaluation]),
        "eval_avg_reward": mean([episode.reward for episode in evaluation]),
        "eval_avg_steps": mean([episode.steps for episode in evaluation]),
    }


def mean(values: list[float]) -> float:
    return sum(values) / len(values) if values else 0.0
