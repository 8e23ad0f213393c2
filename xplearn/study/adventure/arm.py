"""The arm: its seeds, and their sum."""

from collections import Counter
from contextlib import AbstractContextManager, closing
from functools import partial
from typing import Any, Literal, Self

from xplearn import stats
from xplearn.campaign.arm import Context, Outcome, Result
from xplearn.campaign.resources import LocalResources
from xplearn.envs.treasure_hunt.solving.shortest import shortest_length
from xplearn.methods.jitrl.agent import ASKS_PER_MOVE
from xplearn.providers.model import Model
from xplearn.providers.usage import TotalUsage
from xplearn.study.adventure.figures import JitrlResult
from xplearn.study.adventure.parallel import collect_seed, submit_seeds
from xplearn.study.adventure.seed_run import Log, SeedRun
from xplearn.study.adventure.session import AdventureSession, gather
from xplearn.study.adventure.settings import AdventureSettings
from xplearn.study.episodes import EpisodesPlayed
from xplearn.study.failures import FailureCount, FailureMonitor, Kind
from xplearn.study.seeds import Across, SeededArm, SeedResult, Seeds


class JitrlArm(SeededArm, AdventureSettings):
    result_type = JitrlResult

    kind: Literal["jitrl"] = "jitrl"
    protocol: int = 2

    @property
    def calls_a_model(self) -> bool:
        return self.asks_a_model

    @property
    def private(self) -> bool:
        return self.given.game.kind == "jericho"

    @property
    def is_prepared(self) -> bool:
        return self.inputs is not None

    def prepared(self, resources: LocalResources, model: Model | None) -> Self:
        inputs = gather(self, resources)
        arm = self.model_copy(update={"inputs": inputs, "game": inputs.game.name})  # a path is this machine's business
        if not resources.dry_run:
            with closing(AdventureSession(arm, resources)) as session:
                session.try_out()
        return arm

    def connect(self, resources: LocalResources) -> AbstractContextManager[Any]:
        return closing(AdventureSession(self, resources))

    def takes(self) -> set[str]:
        return (
            {"games", "game", "mcp"} | ({"memory"} if self.memory else set()) | ({"scheduler"} if self.seeds else set())
        )

    def seed_range(self) -> Seeds | None:
        return self.seeds

    def units(self, name: str) -> list[str]:
        return [f"{name}-{seed}" for seed in self.seeds.all] if self.seeds else []

    def most_steps(self) -> int:
        return self._all_episodes() * self.max_steps

    def most_calls(self, asks_again: bool) -> int:
        proposing = self.most_steps() * (ASKS_PER_MOVE + 1) - self._all_episodes() if self.priors != "flat" else 0
        return proposing + self._all_episodes() * (self.memory and self.rewards == "model")

    def episode_counts(self, result: Result) -> list[tuple[str, int, int]]:
        assert isinstance(result, JitrlResult)
        return [("episodes", result.episodes, self._all_episodes())]

    def _all_episodes(self) -> int:
        return self.episodes * (len(self.seeds.all) if self.seeds else 1)

    def run(self, context: Context) -> Outcome:
        steps, episodes = self.most_steps(), self._all_episodes()
        most: dict[Kind, int] = {
            "moves": steps,
            "summaries": steps - episodes,
            "scorings": episodes,
            "episodes": episodes,
        }
        watch = FailureMonitor(context, most)

        def play(seed: int, unit: Context) -> tuple[int, Log, Context]:
            log = collect_seed(elsewhere[seed], unit) if seed in elsewhere else SeedRun(self, seed, unit, watch).run()
            unit.emit(EpisodesPlayed(unit.unit, "training", log.episodes))
            return seed, log, unit

        works = {f"{context.unit}-{seed}": partial(play, seed) for seed in (self.seeds.all if self.seeds else ())}
        with submit_seeds(self, context) as elsewhere:
            unit_runs = list(context.worker_pool.run(works).values()) if works else [play(context.seed, context)]
        logs = [log for _, log, _ in unit_runs]
        counts = sum((log.counts for log in logs), Counter[str]())
        tries = {kind: FailureCount.total(log.tries[kind] for log in logs) for kind in most}
        answered = [exchange for _, _, unit in unit_runs if unit.client for exchange in unit.client.answered]
        whole = [
            SeedResult.of(seed, self.episodes, *zip(*log.episodes, strict=True))
            for seed, log, unit in unit_runs
            if not unit.stopped
        ]
        result = JitrlResult(
            across=Across.of(whole, context.seed, shortest_length(world) if (world := self.given.game.world) else None),
            game=self.given.game.name,
            max_score=next((log.max_score for log in logs if log.max_score is not None), None),
            memory=self.memory,
            starting_steps=sum(len(episode.steps) for episode in self.given.memory),
            episodes=sum(len(log.episodes) for log in logs),
            steps=tries["moves"].tries,
            steps_with_neighbours=counts["steps_with_neighbours"],
            steps_turned=counts["steps_turned"],
            lost_moves=tries["moves"].failures,
            dropped_candidates=counts["dropped_candidates"],
            priors_from_logprobs=counts["priors_from_logprobs"],
            priors_without_logprobs=counts["priors_without_logprobs"],
            summaries=tries["summaries"].tries,
            failed_summaries=tries["summaries"].failures,
            scorings=tries["scorings"].tries,
            failed_scorings=tries["scorings"].failures,
            opening_failures={kind: count.in_opening for kind, count in tries.items() if count.in_opening},
            seconds=stats.total(log.seconds for log in logs),
            usage=TotalUsage.of(answered, context.client.model if context.client else None),
            failures=[failure for log in logs for failure in log.failures],
            faults=[fault for log in logs for fault in log.faults],
            played=[episode for log in logs for episode in log.played],
        )
        return Outcome(result)
