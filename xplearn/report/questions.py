"""A report opens with the question that its run asks, and with the terms that a newcomer needs for the answer."""

import math
from collections.abc import Callable

from xplearn.campaign.evidence import Evidence
from xplearn.core.text import counted, listed
from xplearn.custom.rows import WithRows
from xplearn.report.figures import arms_of
from xplearn.study.adventure.figures import JitrlResult
from xplearn.study.compare.figures import StudyResult
from xplearn.study.figures import EpisodeResult
from xplearn.study.gaia.figures import GaiaResult
from xplearn.study.in_context import InContextResult
from xplearn.study.seeds import SeededResult

WHO_WINS_SOONER = "Which wins a game sooner: a language model, or Q-learning by trial and error?"


def question(evidence: Evidence) -> str:
    if evidence.title.endswith("?"):
        return evidence.title
    gaia = arms_of(evidence, GaiaResult).values()
    gates = [gate.name for gate in evidence.gates]
    controls = sorted({difference.against for difference in evidence.differences.values()})
    questions = {
        "Which way of learning from experience does best, and at what cost?": arms_of(evidence, StudyResult),
        "Does a model solve more tasks when it is given what it learned on others?": any(of.gain for of in gaia),
        "How many of the tasks does the model solve?": gaia,
        "How well does an agent play with a memory of what its past moves earned?": arms_of(evidence, JitrlResult),
        "Does what an agent learns carry over to worlds that it has not seen?": "unseen_worlds" in gates,
        WHO_WINS_SOONER: _rivals(evidence),
        f"How does the score change from {listed(controls)} to {listed(list(evidence.differences))}?": controls,
        "How quickly and how reliably does each agent learn to win?": arms_of(evidence, SeededResult),
        "How well does each agent learn to play?": arms_of(evidence, EpisodeResult),
        "What does the author's own experiment find?": arms_of(evidence, WithRows),
    }
    return next((asked for asked, applies in questions.items() if applies), "What did this run find?")


def how_sure(evidence: Evidence) -> str:
    if len(arms_of(evidence, EpisodeResult)) == len(evidence.arms):
        return (
            "An episode is one play of the game. Each arm, or agent, ran under one seed, which fixes all chance."
            " Another seed may end differently."
        )
    return (
        "A 95% interval is the range in which the true value plausibly lies. An arm is one agent or setting under"
        " test, and a seed fixes all chance in one repeat of it. An episode is one play of a game, or one task."
    )


def who_won_sooner(evidence: Evidence) -> list[str]:
    """Return the answer to that question, if the run asks it."""
    if question(evidence) != WHO_WINS_SOONER or not (rivals := _rivals(evidence)):
        return []
    learner, model = (of.first_victory.episodes if of.first_victory else math.inf for of in rivals)
    # An agent that never won might still have won sooner than the other, had it played as long.
    played = rivals[1 if model > learner else 0].training.episodes
    if min(learner, model) > played:
        return ["This run cannot say, since an agent that never won played too few episodes."]
    if learner == model:
        return [f"Both first won in episode {model:,}."]
    return [f"{'The model' if model < learner else 'Q-learning'} won sooner, in episode {min(learner, model):,}."]


def key_findings(evidence: Evidence) -> dict[str, str]:
    """Return how the Q-learner and the language model compare, if the run has one of each."""
    if not (rivals := _rivals(evidence)):
        return {}
    arms = dict(zip(("Q-learning", "The model"), rivals, strict=True))

    def experience(of: EpisodeResult) -> str:
        if first := of.first_victory:
            return f"first won in episode {first.episodes:,}, after {first.steps:,} moves in all"
        return f"won none of its {counted(of.training.episodes, 'training episode')}"

    def in_the_end(of: EpisodeResult) -> str:
        played, phase = (of.evaluation, "evaluation") if of.evaluation.episodes else (of.training, "training")
        return f"won {played.victories:,} of {played.episodes:,} in {phase}"

    facts: dict[str, Callable[[EpisodeResult], str]] = {
        "Experience needed": experience,
        "Episodes won": in_the_end,
        "Time and calls": lambda of: f"took {of.seconds:,.2f} seconds and {of.calls:,} calls to a model",
        "Memory": lambda of: f"holds {counted(of.memory.entries, 'entry', 'entries')}, in {of.memory.bytes:,} bytes",
    }
    return {label: " ".join(f"{name} {say(of)}." for name, of in arms.items()) for label, say in facts.items()}


def _rivals(evidence: Evidence) -> tuple[EpisodeResult, EpisodeResult] | None:
    results = arms_of(evidence, EpisodeResult).values()
    learners = [of for of in results if of.kind == "q_learning" and of.training.episodes]
    models = [of for of in results if isinstance(of, InContextResult) and of.training.episodes]
    is_a_pair = len(learners) == len(models) == 1 and learners[0].world == models[0].world
    return (learners[0], models[0]) if is_a_pair else None
