"""The JitRL agent takes notes, proposes actions, weighs them by its memory, and learns after each episode."""

import random
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

from pydantic import Field

from xplearn.agents.agent import Agent
from xplearn.agents.jitrl import rule
from xplearn.agents.jitrl.memory import ExactMemory, NeighbourSettings, Observation, SimilarMemory
from xplearn.agents.jitrl.prompt import ModelSettings, UnusableReply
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
MEMORY_ONLY: dict[str, Any] = {"priors": "flat", "rewards": "game", "neighbours": {"match": "exact"}}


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


def describe_agent(settings: JitrlSettings) -> str:
    if settings.priors == "flat":
        guided = ", guided by a memory of what past moves earned" if settings.memory else ""
        return f"No model is asked. The moves are random{guided}."
    if settings.memory:
        return "JitRL: a memory of what past moves earned corrects the model's choices."
    return "The model chooses each move, with no memory of earlier episodes."


class Choice(NamedTuple):
    notes: Notes
    proposal: Proposal | None
    weighed: rule.Weighed | None
    action: str | None
    """The action is None if no usable candidate came, and the move is then lost. There is no default action."""
    failed_notes: UnusableReply | None = None
    failed_proposals: Sequence[UnusableReply] = ()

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

    def problems(self) -> list[Note]:
        failed = [*filter(None, [self.failed_notes]), *self.failed_proposals]
        return [Note(f"Call {reply.call} could not be used", reply.problem) for reply in failed]

    def explanation(self, rewards: str) -> list[Note]:
        """Return in words, and as a table of the candidates, what the model and the memory each said.

        `rewards` says whose numbers the memory adds up: the model's or the game's.
        """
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
        told = f'{preferred} {_what_the_memory_knew(weighed, rewards)} The agent drew "{self.action}".'
        return [Note("Choice", told), Note("Candidates", rows)]


def _what_the_memory_knew(weighed: rule.Weighed, rewards: str) -> str:
    if weighed.value is None:
        return "The memory knew no similar step."
    steps = counted(weighed.neighbours, "similar step")
    source = "the model's own scores of those episodes" if rewards == "model" else "the game's rewards"
    known = f"The memory knew {steps}. Their mean return was {weighed.value:+.2f}, by {source}."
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
        client: Client | None = None,
        recorder: Recorder | None = None,
    ) -> None:
        self._settings = settings
        self.memory: ExactMemory | SimilarMemory = ExactMemory()
        if settings.searches:
            assert recorder is not None
            self.memory = SimilarMemory(settings.neighbours, partial(recorder.value, "shortlist"))
        self._client = client
        # With two random streams, a memory of zero weight leaves each choice as it would have been with no memory.
        self._choosing, self._exploring = random.Random(f"{seed}/choice"), random.Random(f"{seed}/bonus")

    def begin(self, game: Adventure) -> None:
        self.seen: list[Observation] = []
        self.played: list[EpisodeStep] = []
        self.state = game.state()
        self._notes = Notes()

    def choose(self, game: Adventure) -> str | None:
        self.choice = self._decide(self.state)
        return self.choice.action

    def _decide(self, state: State) -> Choice:
        settings = self._settings
        proposal = failed_notes = None
        failed_proposals: list[UnusableReply] = []
        if settings.priors == "flat":
            priors = dict.fromkeys(state.actions, 0.0)
        else:
            failed_notes = self._take_notes(state) if self.played else None
            proposal, failed_proposals = self._propose(state)
            priors = proposal.priors if proposal else {}
        history = f"{self._notes.progress}\n{self._notes.location}".strip()
        self._now = Observation(state.description, state.inventory, state.observation, history)
        if not priors:
            return Choice(self._notes, None, None, None, failed_notes, failed_proposals)
        tallies = self.memory.neighbours(self._now)
        weighed = rule.weigh(priors, tallies, state.actions, settings, self._exploring)
        action = rule.choose(weighed.options, self._choosing)
        return Choice(self._notes, proposal, weighed, action, failed_notes, failed_proposals)

    def observe(self, action: str | None, step: Step, game: Adventure) -> None:
        self.state = game.state()
        self.seen.append(self._now)
        self.played.append(EpisodeStep("", action, step.feedback, step.reward))

    def describe(self, action: str | None, step: Step) -> EpisodeStep:
        choice = self.choice
        goal = self.state.goal if len(self.played) == 1 else ""
        is_lost = action is None and choice.failed_proposals
        candidates = choice.proposal.candidates if choice.proposal else []
        return EpisodeStep(
            f"{self._now.description}\n{self._now.inventory}".strip(),
            action,
            step.feedback,
            step.reward,
            cause=choice.failed_proposals[-1].cause if is_lost else None,
            reasoning="\n".join(f"{candidate.action}: {candidate.reasoning}" for candidate in candidates),
            changed_by_memory=choice.is_turned,
            notes=filled(
                Note("Goal", goal),
                Note("Notes", str(choice.notes)),
                *choice.explanation(self._settings.rewards),
                *choice.problems(),
            ),
        )

    def learn(self) -> list[float] | UnusableReply | None:
        """Remember the episode, and return the model's scores. Without usable ones, the game's rewards serve."""
        scores = None
        if self._settings.rewards == "model":
            assert self._client is not None
            scores = score_steps(self.played, self.state, self._settings, self._client)
        rewards = scores if isinstance(scores, list) else [step.reward or 0.0 for step in self.played]
        self.remember(self.seen, [step.action for step in self.played], rewards)
        return scores

    def remember(self, seen: Sequence[Observation], actions: Sequence[str | None], rewards: Sequence[float]) -> None:
        for situation, action, gain in zip(seen, actions, rule.returns(rewards, self._settings.gamma), strict=True):
            if action is not None:
                self.memory.add(situation, action, gain)

    def _take_notes(self, state: State) -> UnusableReply | None:
        """Bring the notes up to date. If the reply is of no use, return it, and keep the notes from before."""
        assert self._client is not None
        notes = summarise(state.goal, self._notes, self.played, self._settings, self._client)
        if isinstance(notes, UnusableReply):
            return notes
        self._notes = notes
        return None

    def _propose(self, state: State) -> tuple[Proposal | None, list[UnusableReply]]:
        """Return the model's candidates, if it gives any, and the replies before them that were of no use."""
        settings, client = self._settings, self._client
        assert client is not None
        failed: list[UnusableReply] = []
        for _ in range(ASKS_PER_MOVE):
            last = failed[-1] if failed else None
            proposal = propose(state, str(self._notes), last, settings, settings.priors == "logprobs", client)
            if isinstance(proposal, Proposal):
                return proposal, failed
            failed.append(proposal)
        return None, failed
