"""The arm, and its gates."""

from collections import Counter
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Self

from xplearn import stats
from xplearn.agents.jitrl.agent import ASKS_PER_MOVE
from xplearn.arms.base import Arm, ArmGate, Context, Outcome, Result
from xplearn.arms.episodes import Played
from xplearn.arms.jitrl.figures import JitrlResult
from xplearn.arms.jitrl.live import Arcade, gather
from xplearn.arms.jitrl.settings import AdventureSettings
from xplearn.arms.jitrl.strand import Log, Strand
from xplearn.arms.seeds import Across, SeededArm, SeedRun, Seeds
from xplearn.arms.supplies import Supplies
from xplearn.data import Share, differences
from xplearn.envs.solving.shortest import shortest_length
from xplearn.gates.verdict import Verdict
from xplearn.providers.model import Model
from xplearn.providers.usage import TotalUsage


class JitrlArm(SeededArm, AdventureSettings):
    result_type = JitrlResult

    kind: Literal["jitrl"] = "jitrl"
    protocol: int = 1

    @property
    def calls_a_model(self) -> bool:
        return self.asks_a_model

    @property
    def private(self) -> bool:
        return self.given.game.kind == "jericho"

    @property
    def is_prepared(self) -> bool:
        return self.inputs is not None

    def prepared(self, supplies: Supplies, model: Model | None) -> Self:
        inputs = gather(self, supplies)
        arm = self.model_copy(update={"inputs": inputs, "game": inputs.game.name})  # a path is this machine's business
        if not supplies.dry_run:
            Arcade(arm, replace(supplies, game=supplies.game or self.game)).try_out()
        return arm

    def connect(self, supplies: Supplies) -> AbstractContextManager[Any]:
        return nullcontext(Arcade(self, supplies))

    def takes(self) -> set[str]:
        return {"games", "game", "mcp"} | ({"memory"} if self.memory else set())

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
        under_way: list[Log] = []

        def watch() -> None:
            """Even if all the rest went well, would few_failures fail?"""
            if gate := context.gates.get("few_failures"):
                most = (self.most_steps(), self._all_episodes(), self._all_episodes())
                so_far = map(sum, zip(*(log.mishaps() for log in under_way[:]), strict=True))
                if any(failed > round(gate.at_most * of, 6) for failed, of in zip(so_far, most, strict=True)):
                    context.broken(gate.name)

        def play(seed: int, unit: Context) -> tuple[int, Log, Context]:
            strand = Strand(self, seed, unit, watch)
            under_way.append(strand.log)
            log = strand.run()
            unit.emit(Played(unit.unit, "training", log.episodes))
            return seed, log, unit

        if self.seeds:
            works = {f"{context.unit}-{seed}": partial(play, seed) for seed in self.seeds.all}
            strands = list(context.crew.run(works).values())
        else:
            strands = [play(context.seed, context)]
        logs = [log for _, log, _ in strands]
        counts = sum((log.counts for log in logs), Counter[str]())
        failures = [failure for log in logs for failure in log.failures]
        answered = [exchange for _, _, unit in strands if unit.client for exchange in unit.client.answered]
        whole = [
            SeedRun.of(seed, self.episodes, *zip(*log.episodes, strict=True))
            for seed, log, unit in strands
            if not unit.stopped
        ]
        result = JitrlResult(
            across=Across.of(whole, context.seed, shortest_length(world) if (world := self.given.game.world) else None),
            game=self.given.game.name,
            max_score=next((log.max_score for log in logs if log.max_score is not None), None),
            memory=self.memory,
            starting_steps=sum(len(episode.steps) for episode in self.given.memory),
            episodes=sum(len(log.episodes) for log in logs),
            steps=sum(episode.steps for log in logs for episode in log.episodes),
            steps_with_neighbours=counts["steps_with_neighbours"],
            steps_turned=counts["steps_turned"],
            lost_moves=counts["lost_moves"],
            dropped_candidates=counts["dropped_candidates"],
            priors_from_logprobs=counts["priors_from_logprobs"],
            summaries=counts["summaries"],
            failed_summaries=sum(failure.purpose == "summary" for failure in failures),
            scorings=counts["scorings"],
            failed_scorings=counts["failed_scorings"],
            seconds=stats.total(log.seconds for log in logs),
            usage=TotalUsage.of(answered, context.client.model if context.client else None),
            failures=failures,
            faults=[fault for log in logs for fault in log.faults],
            played=[episode for log in logs for episode in log.played],
        )
        return Outcome(result)


Arms = Mapping[str, JitrlArm]
Results = Mapping[str, JitrlResult]


class FewFailures(ArmGate[JitrlArm, JitrlResult]):
    """In each arm, at most this share of the moves was lost, of the scorings failed, and of the episodes crashed."""

    judges = JitrlArm
    name: Literal["few_failures"] = "few_failures"
    at_most: Share = 0.1

    def can_judge(self, arm: Arm) -> bool:
        return isinstance(arm, JitrlArm) and (arm.calls_a_model or not arm.is_prepared or arm.records_the_game)

    def judge(self, arms: Arms, results: Results) -> Verdict:
        totals: Counter[str] = Counter()
        for name, result in results.items():
            calls = {failure.purpose: f"{failure.unit} call {failure.call}" for failure in reversed(result.failures)}
            for what, failed, of, first in (
                ("moves lost", result.lost_moves, result.steps, calls.get("proposal")),
                ("scorings failed", result.failed_scorings, result.scorings, calls.get("scoring")),
                ("episodes crashed", len(result.faults), result.episodes, result.faults and result.faults[0].unit),
            ):
                if failed > round(self.at_most * of, 6):
                    return self.verdict(False, f"{name}: {what}: {failed:,} of {of:,}, first at {first}")
                totals[what] += failed
        return self.verdict(True, "; ".join(f"{what}: {failed:,}" for what, failed in totals.items()))


class OnlyMemoryDiffers(ArmGate[JitrlArm, JitrlResult]):
    """An arm and the one that it is held against have the same game, seeds and settings, but for the memory."""

    judges = JitrlArm
    needs = 2
    name: Literal["only_memory_differs"] = "only_memory_differs"

    def foresee(self, arms: Arms) -> str | None:
        pairs = [(name, arm.against) for name, arm in arms.items() if arm.against in arms]
        for name, other in pairs:
            left, right = (_but_the_memory(arms[str(side)]) for side in (name, other))
            for field, ours, theirs in differences(left, right):
                return f"{field} is {ours} in {name}, but {theirs} in {other}"
        return None if pairs else "no arm names another with the key against"

    def judge(self, arms: Arms, results: Results) -> Verdict:
        breach = self.foresee(arms)
        pairs = ", ".join(f"{name} and {arm.against}" for name, arm in arms.items() if arm.against)
        return self.verdict(breach is None, breach or f"{pairs} differ in nothing but the memory")


def _but_the_memory(arm: JitrlArm) -> dict[str, Any]:
    of_the_memory = {"memory", "against", "beta", "gamma", "explore", "bonus", "rewards", "neighbours", "inputs"}
    return arm.model_dump(mode="json", exclude=of_the_memory) | {"game": arm.given.game.plain()}
