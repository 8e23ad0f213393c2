"""Each experiment summarises the results of its own arms, and the parts are joined into the summary of the run."""

from collections.abc import Callable, Mapping

from xplearn.campaign import across_seeds
from xplearn.campaign.evidence import Evidence
from xplearn.campaign.summary import Summary
from xplearn.core.text import counted, listed

MOST_FINDINGS = 6
OTHER_SCALES = "Rewards and scores cannot be compared between games, since each has its own scale. This run played"
TERMS = (
    "A 95% interval is the range in which the true value plausibly lies. An arm is one agent or setting under"
    " test, and a seed fixes all chance in one repeat of it. An episode is one play of a game, or one task."
)

Summariser = Callable[[Evidence], Summary]
_summarisers: list[Summariser] = []


def summariser(summarise: Summariser) -> Summariser:
    """Register a function that summarises the results which it knows, and passes over the others."""
    _summarisers.append(summarise)
    return summarise


def summary_of(stored: Evidence) -> Summary:
    evidence = stored.in_current_form()
    parts = [summarise(evidence) for summarise in sorted(_summarisers, key=lambda one: one.__module__)]
    whole = Summary.joined([_games(evidence.game_names()), *parts, across_seeds.summarise(evidence)])
    whole.blocks += [f"{name}: {label}" for name, label in sorted(evidence.labels.items())]
    if evidence.title.endswith("?"):
        whole.question = evidence.title
    whole.question = whole.question or "What did this run find?"
    whole.terms = whole.terms or TERMS
    if len(whole.answer) > MOST_FINDINGS:
        whole.answer[MOST_FINDINGS:] = [
            f"The section Figures has {counted(len(whole.answer) - MOST_FINDINGS, 'more result')}."
        ]
    return whole


def _games(game_of: Mapping[str, str]) -> Summary:
    games = sorted(set(game_of.values()))
    return Summary(blocks=[f"{OTHER_SCALES}: {listed(games, separator='; ')}."] if len(games) > 1 else [])
