"""The method `jitrl` brings its own agent, whose choices a memory of returns corrects."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

from pydantic import JsonValue, model_validator

from xplearn.agents.jitrl.agent import ASKS_PER_MOVE, SMALL_MODEL, JitrlAgent, JitrlSettings
from xplearn.agents.jitrl.episodes import Points, RememberedEpisode, RememberedStep
from xplearn.agents.jitrl.memory import Observation
from xplearn.agents.jitrl.prompt import UnusableReply
from xplearn.campaign.episodes import Episode, Note
from xplearn.core.data import Data
from xplearn.core.files import validate
from xplearn.methods.forecast import WORDING, Forecast, Situation
from xplearn.methods.method import ActingMethod, Needs

_FIGURES = (
    "steps_at_start",
    "steps_with_neighbours",
    "steps_changed_by_memory",
    "dropped_candidates",
    "priors_from_logprobs",
    "priors_without_logprobs",
)


class _Played(NamedTuple):
    """A remembered episode. It is lighter than a `RememberedEpisode`, since the memory alone plays very many."""

    seen: list[Observation]
    actions: list[str | None]
    rewards: list[float]
    scores: list[float] | None

    @classmethod
    def of(cls, steps: Sequence[RememberedStep], scores: list[float] | None) -> Self:
        seen = [Observation(step.description, step.inventory, step.observation, step.history) for step in steps]
        return cls(seen, [step.action for step in steps], [step.reward for step in steps], scores)

    def steps(self) -> list[RememberedStep]:
        return [
            RememberedStep(**seen._asdict(), action=action, reward=reward)
            for seen, action, reward in zip(self.seen, self.actions, self.rewards, strict=True)
        ]


class SavedPlay(Data):
    steps: list[RememberedStep]
    scores: list[Points] | None = None
    """A model gave the steps these scores."""

    @model_validator(mode="after")
    def _has_a_score_for_each_step(self) -> Self:
        if self.scores is not None and len(self.scores) != len(self.steps):
            raise ValueError("an episode should have one score for each of its steps")
        return self


class JitrlState(Data):
    episodes: list[SavedPlay]


class Jitrl(ActingMethod):
    Settings = JitrlSettings
    Entry = RememberedEpisode
    for_small_models = SMALL_MODEL
    baseline_method: ClassVar[str | None] = "jitrl-static"

    @classmethod
    def needs(cls, settings: Any) -> Needs:
        model_scores_episodes = settings.memory and settings.rewards == "model"
        return Needs(
            calls_a_step=0 if settings.priors == "flat" else ASKS_PER_MOVE + 1,  # one more call takes the notes
            own_calls=1 if model_scores_episodes else 0,
            searches=settings.searches,
            keeps_entries=settings.memory,
        )

    @classmethod
    def forecast(cls, settings: Any, now: Situation) -> Forecast:
        return Forecast(0, cls.needs(settings).own_calls or 0, WORDING + now.episode, now.episode / 2)

    def __init__(self) -> None:
        context = self.context
        prompt = self.settings.prompt.followed_by(context.instructions)
        settings = self.settings.model_copy(update={"prompt": prompt})
        self.player = JitrlAgent(settings, context.seed, context.client, context.recorder)
        self.episodes: list[_Played] = []
        self.counts = dict.fromkeys(_FIGURES, 0)

    def agent(self, is_learning: bool) -> JitrlAgent:
        return self.player

    def after_step(self) -> None:
        choice, counts = self.player.choice, self.counts
        took_notes = self.settings.priors != "flat" and len(self.player.played) > 1
        if took_notes:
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
        reply = self.player.learn()
        if reply is not None:
            self._note_scoring(reply, episode)
        played = _Played(
            seen=self.player.seen,
            actions=[step.action for step in self.player.played],
            rewards=[step.reward or 0.0 for step in self.player.played],
            scores=reply if isinstance(reply, list) else None,
        )
        self.episodes.append(played)
        if self.context.save:
            self.context.save(self._as_entry(played, episode))

    def _note_scoring(self, reply: list[float] | UnusableReply, episode: Episode) -> None:
        if isinstance(reply, UnusableReply):
            self.context.count("replies", str(reply))
            scores = f"The reply could not be used ({reply}), so the memory kept the game's rewards."
        else:
            self.context.count("replies", "")
            scores = ", ".join(f"{score:+g}" for score in reply)
        episode.learned.append(Note("The model's scores of the steps", scores))

    def _as_entry(self, played: _Played, episode: Episode) -> RememberedEpisode:
        origin = self.context.origin
        steps = played.steps()
        source = f"{origin.run} {origin.started_at} {episode.unit} {self.context.seed} {episode.number}"
        return RememberedEpisode(
            game=origin.game, restricted=origin.is_private, source=source, steps=steps, scores=played.scores
        )

    def start_from(self, entries: Sequence[Any]) -> None:
        for entry in entries:
            self._remember(_Played.of(entry.steps, entry.scores))
            self.counts["steps_at_start"] += len(entry.steps)

    def _remember(self, played: _Played) -> None:
        self.episodes.append(played)
        self.player.remember(played.seen, played.actions, self._rewards_of(played))

    def _rewards_of(self, played: _Played) -> list[float]:
        return played.scores if played.scores and self.settings.rewards == "model" else played.rewards

    def save_state(self) -> dict[str, JsonValue]:
        return JitrlState(episodes=[SavedPlay(steps=one.steps(), scores=one.scores) for one in self.episodes]).plain()

    def restore_state(self, state: dict[str, Any]) -> None:
        for one in validate(JitrlState, state, "state").episodes:
            self._remember(_Played.of(one.steps, one.scores))

    def memory(self) -> list[str]:
        entries = []
        for played in self.episodes:
            steps = zip(played.actions, self._rewards_of(played), strict=True)
            source = "the game's reward" if self._rewards_of(played) is played.rewards else "the model's score"
            entries += [f"{action} ({source}: {reward:+g})" for action, reward in steps if action is not None]
        return entries

    def own_figures(self) -> dict[str, int]:
        return dict(self.counts)


class JitrlStatic(Jitrl):
    """JitRL's agent differs from the plain one in more than its memory. So its baseline is itself, with that off."""

    baseline_method = None

    @classmethod
    def needs(cls, settings: Any) -> Needs:
        return super().needs(settings.model_copy(update={"memory": False}))

    def __init__(self) -> None:
        self.settings = self.settings.model_copy(update={"memory": False})
        super().__init__()
