"""A trial puts one task to one method, in one attempt or several."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from xplearn.agents.own.opening import Opening
from xplearn.campaign.arm import Context
from xplearn.campaign.episodes import Episode, Phase
from xplearn.campaign.failures import Kind
from xplearn.methods.context import Feedback
from xplearn.methods.room import Room
from xplearn.providers.usage import TotalUsage
from xplearn.tools.results import Quote


class PlannedTrial(NamedTuple):
    position: int
    """The task stands at this position among the study's. In a game, this counts the episodes."""
    phase: Phase
    number: int
    repeat: int = 1
    is_scored: bool = True
    is_advised: bool = True
    is_learned: bool = False


@dataclass(eq=False)
class Trial:
    plan: PlannedTrial
    context: Context
    """Trials that may run at once each have their own context, whose records carry a tag."""
    room: Room
    """A prompt that is too long narrows only this trial's room, so that no other depends on its timing."""
    attempts: list[Episode] = field(default_factory=list)
    first_calls: list[int] = field(default_factory=list)
    """Each attempt began when the context's client had made so many calls."""
    answered_before: int = 0
    """The trial began when the context's client had had so many calls answered."""
    first_usage: TotalUsage | None = None
    """The first attempt used this, with the calls that prepared its advice."""
    uncounted: list[tuple[Kind, str]] = field(default_factory=list)
    """These tries wait until all earlier trials are counted. Each has its problem, or an empty text."""
    quotes: list[Quote] = field(default_factory=list)
    setup: str | None = None
    """The hash covers what the model was first given, less the advice."""
    answered_as: set[str] = field(default_factory=set)
    of_the_agent: list[tuple[str, str]] = field(default_factory=list)
    """A reader must know these facts of the attempts of a user's agent."""
    opening: Opening | None = None
    """A user's agent began its first attempt in this way."""
    has_ended: bool = False
    has_been_counted: bool = False

    @property
    def saw_its_question(self) -> bool:
        return any(not quote.withheld for quote in self.quotes)

    def __str__(self) -> str:
        task = self.attempts[0].task
        name = f"task {task.id}" if task and task.id else f"episode {self.plan.number}"
        return f"{self.context.unit} {name}"


def as_seen(episode: Episode, feedback: Feedback) -> Episode:
    """Return a copy of the episode that holds only what this feedback allows a method to see."""
    has_score = feedback != "none"
    return replace(
        episode,
        steps=[replace(step, reward=step.reward if has_score else None, calls=[], notes=[]) for step in episode.steps],
        score=episode.score if has_score else None,
        victory=episode.victory if has_score else None,
        expected=episode.expected if feedback == "answer" else None,
        feedback=episode.feedback if has_score else "",
        tools=list(episode.tools),
        seconds=None,  # a memory that held it would differ from run to run
        calls=[],
        advice_notes=[],
        retrieved=list(episode.retrieved),
        learned=[],
    )
