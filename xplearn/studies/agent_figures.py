"""A study of a user's agent says what it could not see or check of that agent."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Self

from xplearn.agents.own.agent import OwnAgent
from xplearn.agents.own.outcome import CRASH
from xplearn.campaign.summary import Summary
from xplearn.core.data import Data, brief, unless_empty
from xplearn.core.text import counted, listed

MOST_LISTED = 20
Fact = tuple[str, str]
"""A fact of an attempt has the name of a field of `AgentFigures`, and perhaps a key within that."""
SCORED_ITSELF: Fact = ("scored_itself", "")


def facts_of(agent: OwnAgent) -> Iterator[Fact]:
    outcome = agent.outcome
    assert outcome is not None
    if agent.has_scored_itself:
        yield SCORED_ITSELF
    if agent.has_left_its_advice_out:
        yield "advice_not_sent", ""
    if not agent.was_reached:
        yield "without_calls", ""
    if outcome.was_kept_waiting:
        yield "kept_waiting", ""
    if outcome.result.cause == CRASH:
        yield "crashes", outcome.result.problem
    yield from (("other_calls", "") for _ in outcome.others)
    yield from (("failed_requests", route) for route in outcome.failed_requests)
    yield from (("agent_prompts", text) for text in outcome.agent_prompts)


class AgentFigures(Data):
    """The counts are of attempts, under all methods and seeds."""

    label: str
    scored_itself: int = unless_empty(0)
    without_calls: int = unless_empty(0)
    advice_not_sent: int = unless_empty(0)
    kept_waiting: int = unless_empty(0)
    other_calls: int = unless_empty(0)
    """So many calls were those of a simulated user or a judge."""
    agent_prompts: dict[str, int] = unless_empty({})
    crashes: dict[str, int] = unless_empty({})
    """The user had these kinds of crash counted as failures."""
    failed_requests: dict[str, int] = unless_empty({})
    problem: str = unless_empty("")
    """If the agent was not the same under every method, this says what shows that, and the study has no verdict."""

    @classmethod
    def of(cls, label: str, counts: Iterable[Counter[Fact]]) -> Self:
        facts = sorted(sum(counts, Counter[Fact]()).items())
        fields: dict[str, object] = {name: count for (name, _), count in facts}
        for name in ("agent_prompts", "crashes", "failed_requests"):
            fields[name] = dict([(key, count) for (kind, key), count in facts if kind == name][:MOST_LISTED])
        return cls.model_validate(fields | {"label": label})

    def summary(self) -> Summary:
        what = "answers and its own scores" if self.scored_itself else "answers"
        summary = Summary(details=[f"Agent: {self.label}"])
        summary.notes["answers_as_recorded"] = (
            f"The agent is the author's own, {self.label}. A replay takes its {what} as recorded. Nothing shows what it"
            " read from disk, or sent round the proxy."
        )
        if self.problem:
            summary.notes["another_agent"] = self.problem
            summary.unchecked.append("that any difference is the methods', since the agent was not the same")
        if self.scored_itself:
            summary.blocks.append(f"The agent scored itself in {counted(self.scored_itself, 'attempt')}.")
        if self.without_calls:
            attempts = counted(self.without_calls, "attempt")
            summary.blocks.append(f"In {attempts} the proxy saw no call of the agent's, so no advice could reach it.")
        if self.advice_not_sent:
            summary.answer.append(
                f"In {counted(self.advice_not_sent, 'attempt')} the agent's function was given advice, and none of its"
                " calls held any of it. These count as attempts without advice: put it into the agent's prompt."
            )
        if self.kept_waiting:
            summary.details.append(
                f"In {counted(self.kept_waiting, 'attempt')} the proxy waited out a provider's failure or limit. If the"
                " agent has a deadline of its own, that may have changed what it did."
            )
        if self.agent_prompts and self.other_calls:
            summary.blocks.append(
                f"The agent's conversations were chosen by {listed(list(map(brief, self.agent_prompts)))}. The other"
                f" {counted(self.other_calls, 'call')} got no advice, but are in the calls and tokens above."
            )
        if self.crashes:
            summary.notes["crashes_counted"] = (
                f"The author had these crashes counted as failures: {_with_counts(self.crashes)}."
            )
        if self.failed_requests:
            summary.unchecked.append("that no result depends on the requests that failed")
            said = f"These requests failed, and the agent went on: {_with_counts(self.failed_requests)}."
            summary.details.append(said)
            summary.notes["failed_requests"] = said
        return summary


def _with_counts(counts: dict[str, int]) -> str:
    return listed([f"{key} in {counted(count, 'attempt')}" for key, count in counts.items()], MOST_LISTED)
