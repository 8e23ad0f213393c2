"""Two calls look back: one takes notes on the history at each step, and one scores the steps after an episode."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from xplearn.agents.jitrl.prompt import ModelSettings, UnusableReply, failure_of
from xplearn.campaign.episodes import EpisodeStep
from xplearn.core.data import objects
from xplearn.core.templates import fill
from xplearn.envs.adventure.protocol import State
from xplearn.providers.client import Client
from xplearn.providers.reply import after_thinking
from xplearn.providers.structured import json_object, list_of, strict_object, text_of

LABELS = ("SUMMARY", "PROGRESS", "LOCATION")
_LABEL = re.compile(rf"[*#]*\[({'|'.join(LABELS)})\][*:]*", re.IGNORECASE)
MOST_POINTS = 10
LONGEST_FIXED_LIST = 10


class Notes(NamedTuple):
    summary: str = ""
    progress: str = ""
    location: str = ""

    def __str__(self) -> str:
        return "\n".join(f"[{label}] {text}" for label, text in zip(LABELS, self, strict=True)) if any(self) else ""


def summarise(
    goal: str, notes: Notes, steps: Sequence[EpisodeStep], settings: ModelSettings, client: Client
) -> Notes | UnusableReply:
    shown = settings.format_steps(steps, settings.summary_window)
    user = fill(settings.prompt.summary, goal=goal, history=str(notes) or "none", steps=shown)
    limit = settings.text_limit
    schema = ("notes", strict_object(dict.fromkeys(LABELS, text_of(limit)))) if limit else None
    # At temperature 0 the same history tends to get the same words, which is what the memory matches.
    exchange = settings.ask(client, settings.prompt.summary_system, user, schema, temperature=0)
    if failure := failure_of(exchange):
        return failure
    assert exchange.reply is not None
    _, *parts = _LABEL.split(after_thinking(exchange.reply.content))
    written = json_object(exchange.reply.content) or dict(zip(map(str.upper, parts[::2]), parts[1::2], strict=True))
    if missing := [label for label in LABELS if not isinstance(written.get(label), str)]:
        return UnusableReply(exchange.call, f"the notes have no [{missing[0]}]")
    return Notes(*(" ".join(written[label].split()) for label in LABELS))


def score_steps(
    steps: Sequence[EpisodeStep], end: State, settings: ModelSettings, client: Client
) -> list[float] | UnusableReply:
    outcome = "The game ended without a win" if end.done else "The episode was cut off"
    ending = f"{'The player won' if end.victory else outcome}, with a score of {end.score:g}."
    user = fill(settings.prompt.score, goal=end.goal, steps=settings.format_steps(steps), ending=ending)
    schema = ("scores", _scores_schema(len(steps), settings))
    exchange = settings.ask(client, settings.prompt.score_system, user, schema, temperature=0)
    if failure := failure_of(exchange):
        return failure
    assert exchange.reply is not None
    listed = (json_object(exchange.reply.content) or {}).get("steps")
    scores: list[Any] = [entry.get("score") for entry in objects(listed)]
    if len(scores) != len(steps):
        return UnusableReply(exchange.call, f"it scores {len(scores)} steps of {len(steps)}")
    if not all(type(score) in (int, float) and abs(score) <= MOST_POINTS for score in scores):
        return UnusableReply(exchange.call, f"a score is no number from -{MOST_POINTS} to {MOST_POINTS}")
    return [float(score) for score in scores]


def _scores_schema(count: int, settings: ModelSettings) -> dict[str, Any]:
    """Return the schema of the scores for `count` steps.

    Gemini refuses a long list of a fixed length. Numbered entries help a large model to keep count without one.
    """
    score = {"score": {"type": "integer", "minimum": -MOST_POINTS, "maximum": MOST_POINTS}}
    if settings.text_limit:  # a small model cannot keep count
        return strict_object({"steps": list_of(strict_object(score), count)})
    entry = strict_object({"step": {"type": "integer"}, "reasoning": text_of(None)} | score)
    steps = list_of(entry, count) if count <= LONGEST_FIXED_LIST else {"type": "array", "items": entry}
    return strict_object({"steps": steps})
