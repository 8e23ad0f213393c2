"""The method `jitrl` brings its own agent, whose choices a memory of returns corrects."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic import JsonValue

from xplearn.agents.jitrl.agent import ASKS_PER_MOVE, SMALL_MODEL, JitrlAgent, JitrlSettings
from xplearn.agents.jitrl.episodes import RememberedEpisode, RememberedStep
from xplearn.agents.jitrl.memory import Observation
from xplearn.campaign.episodes import Episode, Note
from xplearn.methods.method import ActingMethod, Needs


class _Played(NamedTuple):
    """This is a remembered episode in a form that costs little, since the memory alone plays very many."""

    seen: list[Observation]
    actions: list[str | None]
    rewards: list[float]
    scores: list[float] | None


class Jitrl(ActingMethod):
    Settings = JitrlSettings
    Entry = RememberedEpisode
    for_small_models = SMALL_MODEL
    saved_types = (_Played,)

    @classmethod
    def needs(cls, settings: Any) -> Needs:
        return Needs(
            calls_a_step=0 if settings.priors == "flat" else ASKS_PER_MOVE + 1,
            own_calls=int(settings.memory and settings.rewards == "model"),
            searches=settings.searches,
            keeps_entries=settings.memory,
        )

    def __init__(self) -> None:
        context = self.context
        settings = self.settings.model_copy(update={"prompt": self.settings.prompt.followed_by(context.instructions)})
        self.player = JitrlAgent(settings, context.seed, context.client, context.recorder)
        self.episodes: list[_Played] = []
        self.counts = Counter(steps_with_neighbours=0)

    def agent(self, is_learning: bool) -> JitrlAgent:
        return self.player

    def after_step(self) -> None:
        choice, counts = self.player.choice, self.counts
        if self.settings.priors != "flat" and len(self.player.played) > 1:
            self.context.count("notes", str(choice.failed_notes or ""))
        if proposal := choice.proposal:
            counts["dropped_candidates"] += proposal.dropped
            counts["priors_from_logprobs"] += proposal.source == "logprobs"
            counts["priors_without_logprobs"] += proposal.source != self.settings.priors
        if choice.weighed and choice.weighed.neighbours:
            counts["steps_with_neighbours"] += 1
            counts["steps_changed_by_memory"] += choice.is_turned

    def learn(self, episode: Episode) -> None:
        if not (episode.moves and self.settings.memory):
            return
        context, player = self.context, self.player
        scored = player.learn()
        scores = scored if isinstance(scored, list) else None
        if scored is not None:
            context.count("replies", "" if scores else str(scored))
            said = ", ".join(f"{score:+g}" for score in scores) if scores else f"of no use ({scored})"
            episode.learned.append(Note("The model's scores of the steps", said))
        actions, rewards = [step.action for step in player.played], [step.reward or 0.0 for step in player.played]
        self.episodes.append(_Played(player.seen, actions, rewards, scores))
        if context.save:
            context.save(self._as_entry(self.episodes[-1], episode))

    def _as_entry(self, played: _Played, episode: Episode) -> RememberedEpisode:
        origin = self.context.origin
        steps = [
            RememberedStep(**seen._asdict(), action=action, reward=reward)
            for seen, action, reward in zip(played.seen, played.actions, played.rewards, strict=True)
        ]
        source = f"{origin.run} {origin.started_at} {episode.unit} {self.context.seed} {episode.number}"
        return RememberedEpisode(
            game=origin.game, restricted=origin.is_private, source=source, steps=steps, scores=played.scores
        )

    def start_from(self, entries: Sequence[Any]) -> None:
        for entry in entries:
            steps = entry.steps
            seen = [Observation(step.description, step.inventory, step.observation, step.history) for step in steps]
            self._remember(
                _Played(seen, [step.action for step in steps], [step.reward for step in steps], entry.scores)
            )
            self.counts["steps_at_start"] += len(steps)

    def _remember(self, played: _Played) -> None:
        self.episodes.append(played)
        self.player.remember(played.seen, played.actions, self._rewards_of(played))

    def _rewards_of(self, played: _Played) -> list[float]:
        return played.scores if played.scores and self.settings.rewards == "model" else played.rewards

    def save_state(self) -> dict[str, JsonValue]:
        return {"episodes": self._codec().encode(self.episodes)}

    def restore_state(self, state: dict[str, Any]) -> None:
        for played in self._codec().decode(state["episodes"]):
            self._remember(played)

    def memory(self) -> list[str]:
        steps = (
            step for played in self.episodes for step in zip(played.actions, self._rewards_of(played), strict=True)
        )
        return [f"{action} ({reward:+g})" for action, reward in steps if action is not None]

    def own_figures(self) -> dict[str, int]:
        return dict(self.counts)
