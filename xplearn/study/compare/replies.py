"""A study counts the replies that it could not use, and tells the user what was wrong with them."""

from dataclasses import dataclass, field
from typing import Any

from xplearn.agents.agent import AdvisedAgent, Agent
from xplearn.campaign.episodes import EpisodeStep
from xplearn.core.data import brief
from xplearn.providers.reply import CUT
from xplearn.study.failures import OPENING, FailureCount

GATE = "usable_replies"


@dataclass
class Replies:
    """A seed counts two kinds of reply apart: those to the agent, and those to a method's own calls."""

    count: FailureCount = field(default_factory=FailureCount)
    first_problem: str = ""

    def add(self, problem: str) -> None:
        """Count a reply. `problem` says why it could not be used, and is empty if it could."""
        self.count = self.count.after(failed=bool(problem))
        self.first_problem = self.first_problem or problem

    @property
    def opened_badly(self) -> bool:
        """Return whether none of the first ten could be used, which stops the run."""
        return self.count.in_opening == OPENING

    def problem(self, whose: str, fewest: int, has_ended: bool) -> str:
        """Return why the gate fails, or an empty text. Once the seeds have ended, `fewest` replies are enough."""
        tries, failures, _ = self.count
        if self.opened_badly or (has_ended and failures == tries and failures >= fewest):
            return f"none of {whose} first calls gave a usable reply, starting with {self.first_problem}"
        return ""


def why_lost(step: EpisodeStep, agent: Agent[Any, Any]) -> str:
    """Return what was wrong with the last call of a step that has no action."""
    is_answered = step.cause == "unusable_reply"
    if agent.failure and not is_answered:
        return f"{agent.failure.problem} ({step.cause})"
    # A plain agent's last note on a lost step gives the reason.
    reason = step.notes[-1].body if isinstance(agent, AdvisedAgent) and step.notes else "it gave no action"
    if not is_answered:
        return f"call {step.calls[-1]}: {reason} ({step.cause})"
    quoted = f", and reads {brief(step.reasoning)}" if step.reasoning else ""
    return f"call {step.calls[-1]}: {reason}{quoted}"


def what_to_try(problem: str, is_small_model: bool) -> str:
    if CUT in problem:
        return "allow longer replies with --set model.max_tokens=N"
    if problem.endswith("(context_length)"):
        return "shorten the tasks or --instructions, or use a model with a longer context"
    if is_small_model:
        return "try a stronger model with --model"
    return "try --small-model, which holds each reply to a JSON schema, or a stronger model with --model"
