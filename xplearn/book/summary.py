"""The book's arms are summarised side by side. A run with one of each kind asks which of them wins sooner."""

import math
from collections.abc import Callable, Iterator
from itertools import accumulate

from xplearn.book import measures
from xplearn.book.figures import EpisodeResult
from xplearn.book.in_context import InContextResult
from xplearn.campaign.across_seeds import unequal_lengths
from xplearn.campaign.evidence import Evidence
from xplearn.campaign.summary import MOST_COLOURS, Bar, Bars, Chart, Curves, Line, Summary, needs_log_scale
from xplearn.core.text import counted, listed
from xplearn.stats.intervals import share_interval

CARRIES_OVER = "Does what an agent learns carry over to worlds that it has not seen?"
WHO_WINS_SOONER = "Which wins a game sooner: a language model, or Q-learning by trial and error?"
ONE_SEED = (
    "An episode is one play of the game. Each arm, or agent, ran under one seed, which fixes all chance."
    " Another seed may end differently."
)
MEASURES_IN_A_PICTURE = 4

Rivals = tuple[EpisodeResult, EpisodeResult]
"""The Q-learner comes first, and the model second."""


def summarise(evidence: Evidence) -> Summary:
    results = evidence.results(EpisodeResult)
    rivals = _rivals(results)
    summary = Summary(blocks=measures.blocks(results), key_findings=_key_findings(rivals) if rivals else {})
    if any(gate.name == "unseen_worlds" for gate in evidence.gates):
        summary.question = CARRIES_OVER
        summary.answer = _what_carries_over(results)
    elif rivals:
        summary.question = WHO_WINS_SOONER
        summary.answer = [] if evidence.title.endswith("?") else _who_won_sooner(rivals)
    elif results and not any(result.seeded() for result in evidence.arms.values()):
        summary.question = "How well does each agent learn to play?"
    summary.answer += [_victories(name, result) for name, result in results.items()]
    if len(results) == len(evidence.arms):
        summary.terms = ONE_SEED
    if 0 < len(results) <= MOST_COLOURS:
        summary.charts["learning"] = list(_learning(results, evidence.game_names()))
    if 1 < len(results) <= MOST_COLOURS:
        summary.charts["comparison"] = list(_comparison(results))
    return summary


def _victories(name: str, result: EpisodeResult) -> str:
    phases = {"training episode": result.training, "evaluation episode": result.evaluation}
    parts = [f"{of.victories:,} of {counted(of.episodes, noun)}" for noun, of in phases.items() if of.episodes]
    if not parts:
        return f"{name} ended no episode."
    over, shortest = result.moves_over_shortest, result.shortest_win
    distance = ""
    if over == 0:
        distance = f", in the fewest moves possible, {shortest}"
    elif over and shortest:
        distance = f", in {shortest + over:.3g} moves where {shortest} would do"
    return f"{name} won {' and '.join(parts)}{distance}."


def _what_carries_over(results: dict[str, EpisodeResult]) -> list[str]:
    """Hold each trained agent against an untrained one of its kind. A gain is shown if their intervals lie apart."""
    tested = {name: of for name, of in results.items() if of.evaluation.episodes}
    untrained = {of.kind: name for name, of in tested.items() if not of.training.episodes}
    pairs = {name: untrained[of.kind] for name, of in tested.items() if of.training.episodes and of.kind in untrained}
    if not pairs:
        return []
    bounds = {name: share_interval(of.evaluation.victories, of.evaluation.episodes) for name, of in tested.items()}
    gained = [name for name, other in pairs.items() if bounds[name][0] > bounds[other][1]]
    verdict = f"Training helped {listed(gained)}" if gained else "This run does not show that training helps"

    def wins(name: str) -> str:
        return f"{tested[name].evaluation.victories:,} of {tested[name].evaluation.episodes:,}"

    counts = [f"{name} won {wins(name)}, against {wins(other)} with no training" for name, other in pairs.items()]
    lengths = unequal_lengths({name: tested[name].training.episodes for name in pairs})
    return [f"{verdict} in the unseen worlds: {listed(counts, separator='; ')}.", *lengths]


def _learning(results: dict[str, EpisodeResult], games: dict[str, str]) -> Iterator[Chart]:
    titles = {"victory_rate": "Episodes won", "mean_reward": "Mean reward", "mean_steps": "Mean number of moves"}
    if len({games[name] for name in results}) > 1:
        titles["mean_reward"] += ", on each game's own scale"
    has_log_x = needs_log_scale([result.training.episodes for result in results.values() if result.training.episodes])
    for figure, title in titles.items():
        lines = []
        for name, result in results.items():
            episodes = list(accumulate(part.episodes for part in result.trend))
            lines.append(Line(name, episodes, [getattr(part, figure) for part in result.trend]))
        yield Curves(title, lines, "Training episodes", is_share=figure == "victory_rate", has_log_x=has_log_x)


def _comparison(results: dict[str, EpisodeResult]) -> Iterator[Chart]:
    def bars(measure: measures.Measure) -> list[Bar]:
        return [Bar(name, measure.read(result) or 0, measure.show(result)) for name, result in results.items()]

    for start in range(0, len(measures.MEASURES), MEASURES_IN_A_PICTURE):
        in_the_picture = measures.MEASURES[start : start + MEASURES_IN_A_PICTURE]
        yield Bars({measure.label: bars(measure) for measure in in_the_picture})


def _who_won_sooner(rivals: Rivals) -> list[str]:
    learner, model = (of.first_victory.episodes if of.first_victory else math.inf for of in rivals)
    # An agent that never won might still have won sooner than the other, had it played as long.
    played = rivals[1 if model > learner else 0].training.episodes
    if min(learner, model) > played:
        return ["This run cannot say, since an agent that never won played too few episodes."]
    if learner == model:
        return [f"Both first won in episode {model:,}."]
    return [f"{'The model' if model < learner else 'Q-learning'} won sooner, in episode {min(learner, model):,}."]


def _key_findings(rivals: Rivals) -> dict[str, str]:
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


def _rivals(results: dict[str, EpisodeResult]) -> Rivals | None:
    """Return the Q-learner and the model, if the run has one of each in the same world."""
    learners = [of for of in results.values() if of.kind == "q_learning" and of.training.episodes]
    models = [of for of in results.values() if isinstance(of, InContextResult) and of.training.episodes]
    is_a_pair = len(learners) == len(models) == 1 and learners[0].world == models[0].world
    return (learners[0], models[0]) if is_a_pair else None
