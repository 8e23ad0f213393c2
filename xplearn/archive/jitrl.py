"""Releases 0.1.0 and 0.2.0 had an arm of the kind `jitrl`, whose evidence listed every step of a model."""

from collections.abc import Iterable, Iterator
from typing import Any

from xplearn.agents.jitrl.agent import JitrlSettings, describe_agent
from xplearn.agents.jitrl.episodes import RememberedEpisode
from xplearn.archive.stored import NO_FIGURES, Reader
from xplearn.campaign.episodes import Episode, EpisodeStep, Note
from xplearn.campaign.failures import FailureCount
from xplearn.campaign.outline import DATA_UNCHECKED, Outline, game_subject
from xplearn.campaign.seeds import Seeds
from xplearn.core.data import digest
from xplearn.envs.adventure.identity import GameId
from xplearn.providers.usage import TotalUsage
from xplearn.stats.seeds import Across
from xplearn.studies.figures import MethodResult, StudyResult
from xplearn.studies.outline import GAME_AS_RECORDED, own_scores

_FIGURES = {
    "steps_with_neighbours": "steps_with_neighbours",
    "steps_turned": "steps_changed_by_memory",
    "starting_steps": "steps_at_start",
    "dropped_candidates": "dropped_candidates",
    "priors_from_logprobs": "priors_from_logprobs",
    "priors_without_logprobs": "priors_without_logprobs",
}


class _Inputs(Reader):
    game: GameId
    through_mcp: bool
    memory: list[RememberedEpisode]


class JitrlArm(Reader):
    memory: bool
    priors: str
    rewards: str
    seeds: Seeds | None
    inputs: _Inputs

    @property
    def is_private(self) -> bool:
        return self.inputs.game.kind == "jericho"

    @property
    def calls_a_model(self) -> bool:
        return self.priors != "flat" or (self.memory and self.rewards == "model")

    def units(self) -> list[str]:
        return list(map(str, self.seeds.all)) if self.seeds else []

    def outline(self) -> Outline:
        game, start = self.inputs.game, self.inputs.memory
        is_unchecked = game.sha256 or self.inputs.through_mcp
        return Outline(
            agent=describe_agent(JitrlSettings.model_construct(priors=self.priors, memory=self.memory)),
            subjects=[game_subject(game.world.name if game.world else game.name)],
            game_hash=digest(game.plain()),
            own_scores=own_scores,
            start={"remembered episodes": start} if start else {},
            additions={"the number of remembered episodes at its start": len(start)} if start else {},
            notes={DATA_UNCHECKED: [GAME_AS_RECORDED.format(game.name)] if is_unchecked else []},
        )


class _Option(Reader):
    action: str
    advantage: float
    probability: float


class _Step(Reader):
    call: int | None
    options: list[_Option]
    action: str | None
    reward: float

    def as_step(self) -> EpisodeStep:
        rows = [[option.action, f"{option.advantage:+.2f}", f"{option.probability:.1%}"] for option in self.options]
        notes = [Note("Candidates", [["Action", "Advantage", "With memory"], *rows])] if rows else []
        return EpisodeStep("", self.action, "", self.reward, calls=[self.call] if self.call else [], notes=notes)


class _Played(Reader):
    unit: str
    episode: int
    score: float
    victory: bool
    steps: list[_Step]


class JitrlResult(Reader):
    game: str
    across: Across | None
    usage: TotalUsage
    episodes: int
    steps: int
    lost_moves: int
    summaries: int
    failed_summaries: int
    failed_scorings: int
    faults: list[Any]
    steps_with_neighbours: int
    steps_turned: int
    starting_steps: int
    dropped_candidates: int
    priors_from_logprobs: int
    priors_without_logprobs: int = 0
    played: list[_Played]

    def as_study(self) -> StudyResult:
        seeds = self.across.seeds if self.across else 1
        at_start = {"steps_at_start": self.starting_steps * seeds}  # a study adds up its seeds
        found = {
            "score": self.across.mean_score if self.across else None,
            "across": self.across,
            "scored": self.episodes,
            "usage": self.usage,
            "causes": {"emulator_fault": len(self.faults)},
            "tries": {"moves": FailureCount(self.steps), "notes": FailureCount(self.summaries, self.failed_summaries)},
            "lost_steps": self.lost_moves,
            "unusable_own_replies": self.failed_scorings,
            "attempts": self.episodes,
            "figures": {name: getattr(self, stored) for stored, name in _FIGURES.items()} | at_start,
        }
        return StudyResult(
            label=self.game,
            is_game=True,
            measure="mean score",
            feedback="score",
            episodes=self.across.episodes if self.across else self.episodes,
            learn=None,
            seeds=seeds,
            duplicates={},
            methods={"jitrl": MethodResult.model_validate(NO_FIGURES | found)},
        )

    def whole_episodes(self, stored: Iterable[Episode]) -> Iterable[Episode]:
        """Return the stored episodes. Release 0.1.0 stored none, but listed a model's in the evidence."""
        return list(stored) or self._listed()

    def _listed(self) -> Iterator[Episode]:
        for one in self.played:
            steps = [step.as_step() for step in one.steps]
            totals: dict[str, Any] = {"moves": len(steps), "score": one.score, "victory": one.victory}
            yield Episode(unit=one.unit, number=one.episode, steps=steps, finished=True, **totals)
