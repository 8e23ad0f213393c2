"""The JitRL agent takes notes, proposes actions, weighs them by its memory, and learns after each episode."""

import random
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

from pydantic import Field

from xplearn.agents.actions import FailureCause
from xplearn.agents.agent import Agent
from xplearn.agents.jitrl import rule
from xplearn.agents.jitrl.memory import ExactMemory, NeighbourSettings, Observation, SimilarMemory
from xplearn.agents.jitrl.prompt import ModelSettings, PlayedStep, UnusableReply
from xplearn.agents.jitrl.proposing import Proposal, propose
from xplearn.agents.jitrl.reviewing import Notes, score_steps, summarise
from xplearn.campaign.episodes import EpisodeStep, Note, filled
from xplearn.core.text import counted
from xplearn.envs.adventure.protocol import Adventure, State
from xplearn.envs.protocol import Step
from xplearn.providers.client import Client
from xplearn.record.recorder import Recorder

ASKS_PER_MOVE = 2
SMALL_MODEL: dict[str, Any] = {"prompt": "short", "text_limit": 60, "summary_window": 3, "result_chars": 80}
Purpose = Literal["proposal", "summary", "scoring"]


class JitrlSettings(rule.RuleSettings, ModelSettings):
    memory: bool = True
    priors: Literal["confidence", "logprobs", "flat"] = "confidence"
    """`logprobs` falls back to the model's stated confidence if a reply has none. `flat` asks no model."""
    rewards: Literal["model", "game"] = "model"
    neighbours: NeighbourSettings = Field(default_factory=NeighbourSettings)

    @property
    def asks_a_model(self) -> bool:
        return self.priors != "flat" or (self.memory and self.rewards == "model")

    @property
    def searches(self) -> bool:
        return self.memory and self.neighbours.match == "similar"


class Choice(NamedTuple):
    notes: Notes
    proposal: Proposal | None
    weighed: rule.Weighed | None
    action: str | None
    """The action is None if no usable candidate came, and the move is then lost. There is no default action."""
    notes_failed: bool = False
    cause: FailureCause | None = None
    """A choice has a cause only if the move is lost."""

    def confidences(self) -> dict[str, float]:
        ranked = sorted(self.proposal.candidates, key=lambda one: one.confidence) if self.proposal else []
        return {candidate.action: candidate.confidence for candidate in ranked}

    @property
    def is_turned(self) -> bool:
        """Return whether the memory made an action the likeliest that was none of the model's favourites."""
        if self.proposal is None or self.weighed is None:
            return False
        likeliest = max(self.weighed.options, key=lambda option: option.probability).action
        return self.proposal.priors.get(likeliest) != max(self.proposal.priors.values())

    def explanation(self) -> list[Note]:
        """Return in words, and as a table of the candidates, what the model and the memory each said."""
        if (weighed := self.weighed) is None:
            return []
        rows = [["Action", "Confidence", "Tried before", "Mean return", "Advantage", "Chance before", "With memory"]]
        priors = self.proposal.priors if self.proposal else {option.action: option.prior for option in weighed.options}
        before = dict(zip(priors, rule.softmax(list(priors.values())), strict=True))  # the chances without the memory
        confidences = self.confidences()
        for option in weighed.options:
            rows.append(
                [
                    f"{option.action} (chosen)" if option.action == self.action else option.action,
                    f"{confidences[option.action]:g}" if option.action in confidences else "-",
                    str(option.tries),
                    f"{option.q:+.2f}" if option.tries and option.q is not None else "-",
                    f"{option.advantage:+.2f}",
                    f"{before[option.action]:.1%}" if option.action in before else "-",
                    f"{option.probability:.1%}",
                ]
            )
        favourite = max(before, key=before.__getitem__)
        preferred = f'The model preferred "{favourite}".' if self.proposal else "No model plays."
        told = f'{preferred} {_what_the_memory_knew(weighed)} The agent drew "{self.action}".'
        return [Note("Choice", told), Note("Candidates", rows)]


def _what_the_memory_knew(weighed: rule.Weighed) -> str:
    if weighed.value is None:
        return "The memory knew no similar step."
    steps = counted(weighed.neighbours, "similar step")
    known = f"The memory knew {steps}, whose mean return, or later reward, was {weighed.value:+.2f}."
    best = max(weighed.options, key=lambda option: option.advantage)
    if best.advantage <= 0:
        return known
    untried = "" if best.tries else ", as yet untried"
    return f'{known} It favoured "{best.action}"{untried}.'


class JitrlAgent(Agent[Adventure, str]):
    def __init__(
        self,
        settings: JitrlSettings,
        seed: int,
        client: Client | None,
        recorder: Recorder,
        on_failure: Callable[[Purpose, UnusableReply], None],
    ) -> None:
        self._settings = settings
        self.memory: ExactMemory | SimilarMemory = ExactMemory()
        if settings.searches:
            self.memory = SimilarMemory(settings.neighbours, partial(recorder.value, "shortlist"))
        self._client = client
        self._on_failure = on_failure
        # With two random streams, a memory of zero weight leaves each choice as it would have been with no memory.
        self._choosing, self._exploring = random.Random(f"{seed}/choice"), random.Random(f"{seed}/bonus")

    def begin(self, game: Adventure) -> None:
        self.seen: list[Observation] = []
        self.played: list[PlayedStep] = []
        self.state = game.state()
        self._notes = Notes()

    def choose(self, game: Adventure) -> str | None:
        self.choice = self._decide(self.state)
        return self.choice.action

    def _decide(self, state: State) -> Choice:
        settings, notes_failed = self._settings, False
        proposal: Proposal | UnusableReply | None = None
        if settings.priors == "flat":
            priors = dict.fromkeys(state.actions, 0.0)
        else:
            notes_failed = bool(self.played) and not self._take_notes(state)
            proposal = self._propose(state)
            priors = proposal.priors if isinstance(proposal, Proposal) else {}
        history = f"{self._notes.progress}\n{self._notes.location}".strip()
        self._now = Observation(state.description, state.inventory, state.observation, history)
        if isinstance(proposal, UnusableReply):
            return Choice(self._notes, None, None, None, notes_failed, proposal.cause)
        if not priors:
            return Choice(self._notes, None, None, None)
        tallies = self.memory.neighbours(self._now)
        weighed = rule.weigh(priors, tallies, state.actions, settings, self._exploring)
        return Choice(self._notes, proposal, weighed, rule.choose(weighed.options, self._choosing), notes_failed)

    def observe(self, action: str | None, step: Step, game: Adventure) -> None:
        self.state = game.state()
        self.seen.append(self._now)
        self.played.append(PlayedStep(len(self.played) + 1, action, step.feedback, step.reward))

    def describe(self, action: str | None, step: Step) -> EpisodeStep:
        choice, goal = self.choice, self.state.goal if len(self.played) == 1 else ""
        candidates = choice.proposal.candidates if choice.proposal else []
        return EpisodeStep(
            f"{self._now.description}\n{self._now.inventory}".strip(),
            action,
            step.feedback,
            step.reward,
            cause=choice.cause,
            reasoning="\n".join(f"{candidate.action}: {candidate.reasoning}" for candidate in candidates),
            changed_by_memory=choice.is_turned,
            notes=filled(Note("Goal", goal), Note("Notes", str(choice.notes)), *choice.explanation()),
        )

    def learn(self) -> list[float] | None:
        """Remember the episode. Return the model's scores, or None if there are none and the game's rewards served."""
        scores = None
        if self._settings.rewards == "model":
            assert self._client is not None
            scored = score_steps(self.played, self.state, self._settings, self._client)
            if isinstance(scored, UnusableReply):
                self._on_failure("scoring", scored)
            else:
                scores = scored
        self.remember(self.seen, [step.action for step in self.played], scores or [step.reward for step in self.played])
        return scores

    def remember(self, seen: Sequence[Observation], actions: Sequence[str | None], rewards: Sequence[float]) -> None:
        for situation, action, gain in zip(seen, actions, rule.returns(rewards, self._settings.gamma), strict=True):
            if action is not None:
                self.memory.add(situation, action, gain)

    def _take_notes(self, state: State) -> bool:
        """Return whether the notes were brought up to date. If not, those from before stay."""
        assert self._client is not None
        notes = summarise(state.goal, self._notes, self.played, self._settings, self._client)
        if isinstance(notes, UnusableReply):
            self._on_failure("summary", notes)
            return False
        self._notes = notes
        return True

    def _propose(self, state: State) -> Proposal | UnusableReply:
        settings, client = self._settings, self._client
        assert client is not None
        failure = None
        for _ in range(ASKS_PER_MOVE):
            proposal = propose(state, str(self._notes), failure, settings, settings.priors == "logprobs", client)
            if isinstance(proposal, Proposal):
                break
            failure = proposal
            self._on_failure("proposal", failure)
        return proposal
