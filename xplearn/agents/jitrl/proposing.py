"""The model is asked for candidate actions, and its confidence in them becomes the priors."""

import math
from typing import Any, Literal, NamedTuple

from xplearn.agents.actions import match_action
from xplearn.agents.jitrl.prompt import ModelSettings, UnusableReply, failure_of
from xplearn.agents.jitrl.rule import centred
from xplearn.core.templates import fill
from xplearn.envs.adventure.protocol import State
from xplearn.providers.client import Client
from xplearn.providers.structured import json_object, list_of, strict_object, text_of

TOP_LOGPROBS = 10
LEAST_LOGPROB = -100.0
MOST_ENUM_VALUES = 100


class Candidate(NamedTuple):
    action: str
    reasoning: str
    confidence: float
    place: int


class Proposal(NamedTuple):
    call: int
    candidates: list[Candidate]
    priors: dict[str, float]
    source: Literal["confidence", "logprobs"]
    dropped: int
    """This many candidates named no valid action, or no confidence."""


def propose(
    state: State, history: str, after: UnusableReply | None, settings: ModelSettings, logprobs: bool, client: Client
) -> Proposal | UnusableReply:
    prompt, count = settings.prompt, min(settings.candidates, len(state.actions))
    shown = {key: getattr(state, key) for key in ("goal", "observation", "description", "inventory")}
    user = fill(prompt.propose, **shown, history=history, actions="\n".join(f"- {a}" for a in state.actions))
    if after:
        user += f"\n\n{fill(prompt.again, problem=after.problem)}"
    wanted = {"logprobs": True, "top_logprobs": TOP_LOGPROBS} if logprobs else {}
    schema = ("candidates", _schema(state.actions, count, settings.text_limit))
    exchange = settings.ask(client, fill(prompt.propose_system, count=settings.candidates), user, schema, **wanted)
    if failure := failure_of(exchange):
        return failure
    assert exchange.reply is not None
    listed = (json_object(exchange.reply.content) or {}).get("candidates")
    if not isinstance(listed, list):
        return UnusableReply(exchange.call, 'it is not JSON with a list of "candidates"')
    read = [_candidate(entry, place, state.actions) for place, entry in enumerate(listed[: settings.candidates], 1)]
    usable = [candidate for candidate in read if candidate]
    if not usable:
        return UnusableReply(exchange.call, "no candidate has a valid action and a confidence")
    stated = [candidate.confidence for candidate in usable]
    # A model that answers in shares writes 0.7 for 70. Whole numbers are taken at their word.
    scale = 100.0 if max(stated) <= 1 and float in map(type, stated) else 1.0
    usable = [candidate._replace(confidence=round(candidate.confidence * scale, 6)) for candidate in usable]

    by_token = _option_logprobs(exchange.reply.logprobs, len(read)) if logprobs else None
    logits: dict[str, float] = {}
    for candidate in usable:  # an action that is proposed twice counts once, at its best
        logit = by_token[candidate.place] if by_token else math.log(max(candidate.confidence, 1))
        logits[candidate.action] = max(logit, logits.get(candidate.action, logit))
    return Proposal(exchange.call, usable, centred(logits), "logprobs" if by_token else "confidence", read.count(None))


def _candidate(entry: Any, place: int, valid: list[str]) -> Candidate | None:
    if not isinstance(entry, dict):
        return None
    action = match_action(str(entry.get("action")), valid)
    confidence: Any = entry.get("confidence")
    if action is None or type(confidence) not in (int, float) or not 0 <= confidence <= 100:
        return None
    return Candidate(action, str(entry.get("reasoning", "")), confidence, place)


def _option_logprobs(tokens: Any, count: int) -> dict[int, float] | None:
    """Return each option's log-probability at the number that follows "best", or None if the reply does not tell."""
    try:
        text = ""
        for token in tokens:
            if token["token"].strip(" :").isdecimal() and text.rstrip(' :"\n').endswith('"best'):
                return _among(token["top_logprobs"], count)
            text = text[-20:] + token["token"]
    except (TypeError, LookupError, ValueError, AttributeError, OverflowError):
        pass  # the provider gives none, or not in this shape
    return None


def _among(likeliest: Any, count: int) -> dict[int, float] | None:
    """Return each option's log-probability. An option missing from the likeliest tokens gets the least of theirs."""
    places = {str(place): place for place in range(1, count + 1)}
    found: dict[int, float] = {}
    least = 0.0
    for top in likeliest:
        place, logprob = places.get(top["token"].strip(" :")), top.get("logprob")
        if type(logprob) in (int, float) and logprob < math.inf:  # neither null nor NaN
            logprob = max(float(logprob), LEAST_LOGPROB)
            least = min(least, logprob)
            if place:
                found[place] = max(logprob, found.get(place, logprob))
        elif place:
            return None  # this option may have been the favourite
    return {place: found.get(place, least) for place in places.values()} if found else None


def _schema(valid: list[str], count: int, limit: int | None) -> dict[str, Any]:
    """Return the schema of a proposal, with only such enums as servers accept.

    They refuse an enum of integers, a very long one, and one with a quote or a line break in a value.
    """
    can_list = len(valid) <= MOST_ENUM_VALUES and all(action.isprintable() and '"' not in action for action in valid)
    candidate = {
        "reasoning": text_of(limit),
        "action": {"type": "string"} | ({"enum": valid} if can_list else {}),
        "confidence": {"type": "integer", "minimum": 0, "maximum": 100},
    }
    best = {"type": "integer", "minimum": 1, "maximum": count}
    return strict_object({"candidates": list_of(strict_object(candidate), count), "best": best})
