"""The steps of an episode are built from the calls that a user's agent made, and from nothing else."""

from collections.abc import Mapping, Sequence

from xplearn.agents.own.outcome import MadeCall, Outcome
from xplearn.campaign.episodes import EpisodeStep, Note, filled
from xplearn.providers.formats.base import Turn, parsed

LONGEST_TEXT = 4000
LONGEST_OPENING = 1000


def turns_of(call: MadeCall) -> list[Turn]:
    request = parsed(call.body)
    return call.exchange.form.turns(request) if isinstance(request, dict) else []


def opening_of(turns: Sequence[Turn]) -> str:
    """Return the task in an agent's first call. A long message has its examples first, and the task at its end."""
    text = next((turn.text for turn in reversed(turns) if turn.role == "user" and turn.text.strip()), "").strip()
    if len(text) <= LONGEST_OPENING:
        return text
    end = text[-LONGEST_OPENING:]
    return end.partition("\n")[2].strip() or end


def own_calls(outcome: Outcome, calls: Mapping[int, MadeCall]) -> list[int]:
    """Return the numbers of the calls in the agent's conversations."""
    return [one for one in outcome.calls if one not in outcome.others and calls[one].exchange.form.is_completion]


def steps_of(outcome: Outcome, calls: Mapping[int, MadeCall]) -> list[EpisodeStep]:
    """Return a step for each reply to the agent, and at least one. Any other call is counted in a step beside it."""
    answered = {number for number in own_calls(outcome, calls) if calls[number].exchange.reply}
    steps: list[EpisodeStep] = []
    waiting: list[int] = []
    earlier: list[Turn] = []
    for number in outcome.calls:
        waiting.append(number)
        if number in answered:
            turns = [turn for turn in turns_of(calls[number]) if turn.role != "system"]
            if steps:
                steps[-1].result = _cut(_what_followed(steps[-1], earlier, turns))
            steps.append(_step(calls[number], waiting))
            earlier, waiting = turns, []
    steps = steps or [EpisodeStep("", None, "", 0.0)]
    steps[-1].calls += waiting
    return steps


def _step(call: MadeCall, numbers: list[int]) -> EpisodeStep:
    reply = call.exchange.reply
    assert reply is not None
    text, notes = reply.content.strip(), filled(Note("Thinking", reply.reasoning))
    if not reply.tool_calls:
        return EpisodeStep("", _cut(text), "", 0.0, numbers, notes=notes)
    action = "\n".join(f"{one.name} {one.arguments}" for one in reply.tool_calls)
    return EpisodeStep("", _cut(action), "", 0.0, numbers, reasoning=_cut(text), notes=notes)


def _what_followed(step: EpisodeStep, before: Sequence[Turn], after: Sequence[Turn]) -> str:
    """Return what the next request adds after the reply: the results of tools, or a user's next message."""
    replies = [at for at, turn in enumerate(after) if turn.role == "assistant"]
    if replies or any(turn.role == "tool" for turn in after):
        return "\n".join(turn.text for turn in after[max(replies, default=-1) + 1 :]).strip()
    old, new = ("\n".join(turn.text for turn in turns) for turns in (before, after))
    return new.removeprefix(old).replace(step.action or "", "", 1).strip() if new.startswith(old) else ""


def _cut(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]} [...]"
