from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, Self

from xplearn import stats
from xplearn.agents.jitrl.agent import ASKS_PER_MOVE
from xplearn.campaign.arm import Context, Outcome, Preparation, Requirements, Result
from xplearn.campaign.resources import LocalResources
from xplearn.core.errors import BadInput
from xplearn.envs.treasure_hunt.solving.shortest import shortest_length
from xplearn.study import workers
from xplearn.study.adventure.figures import JitrlResult
from xplearn.study.adventure.parallel import collect_seed, submit_seeds
from xplearn.study.adventure.seed_run import Log, SeedRun
from xplearn.study.adventure.session import AdventureSession, gather
from xplearn.study.adventure.settings import AdventureSettings
from xplearn.study.failures import FailureCount, FailureMonitor, Kind
from xplearn.study.playing import as_sweep
from xplearn.study.seeds import Across, SeededArm, SeedResult, SeedUnit, run_seeds, usage_of

MEMORY_ALONE = (
    'the memory alone: priors = "flat", rewards = "game" and exact matches, in a treasure hunt,'
    " with neither --memory nor --mcp"
)


class JitrlArm(SeededArm, AdventureSettings):
    result_type = JitrlResult

    kind: Literal["jitrl"] = "jitrl"
    protocol: int = 2

    @classmethod
    def from_table(cls, table: dict[str, Any]) -> dict[str, Any]:
        """Return the table as it is, since the arm runs its own seeds, or as a sweep's if the arm is to be tuned."""
        return as_sweep(table) if "tune" in table else table

    def requirements(self) -> Requirements:
        episodes = self._all_episodes()
        proposing = self.most_steps() * (ASKS_PER_MOVE + 1) - episodes if self.priors != "flat" else 0
        scoring = episodes if self.memory and self.rewards == "model" else 0
        return Requirements(
            calls_a_model=self.asks_a_model,
            resources=self._resources(),
            units=list(map(str, self.seeds.all)) if self.seeds else [],
            pairing=self.pairing(self.seeds),
            lacks_inputs=self.inputs is None,
            private=self.inputs is not None and self.inputs.game.kind == "jericho",
            most_steps=self.most_steps(),
            most_calls=proposing + scoring,
        )

    def _resources(self) -> list[str]:
        taken = {"games": True, "game": True, "mcp": True, "memory": self.memory, "scheduler": bool(self.seeds)}
        if inputs := self.inputs:  # a resumed run takes only what it began with
            taken["game"] = taken["games"] = bool(inputs.game.sha256) and not inputs.through_mcp
            taken["mcp"], taken["memory"] = inputs.through_mcp, inputs.saves_memory
        return [name for name, is_taken in taken.items() if is_taken]

    def prepare(self, preparation: Preparation) -> Self:
        inputs = gather(self.game, preparation.resources, remembers=self.memory)
        if self.against and self.memory and self.episodes == 1 and not inputs.memory:
            raise BadInput(
                "the memory learns only after an episode, so with one episode it could change nothing in the"
                " comparison; play more episodes, or start from a saved --memory"
            )
        return self.model_copy(update={"inputs": inputs, "game": inputs.game.name})  # a run holds no path

    @contextmanager
    def connect(self, resources: LocalResources, *, is_new: bool) -> Iterator[AdventureSession]:
        if resources.scheduler and not self.is_pure:
            raise BadInput(f"--scheduler can run JitRL only as {MEMORY_ALONE}")
        session = AdventureSession(self.given, resources, is_new=is_new)
        with workers.cluster(resources.scheduler) as session.cluster:
            yield session

    def most_steps(self) -> int:
        return self._all_episodes() * self.max_steps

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
        monitor = FailureMonitor(context, most)

        def play(seed: int, unit: Context) -> Log:
            return collect_seed(futures[seed], unit) if seed in futures else SeedRun(self, seed, unit, monitor).run()

        with submit_seeds(self, context) as futures:
            if self.seeds:
                units = run_seeds(context, self.seeds.all, play)
            else:
                units = [SeedUnit(context.seed, play(context.seed, context), context)]
        logs = [unit.log for unit in units]
        counts = sum((log.counts for log in logs), Counter[str]())
        tries = {kind: FailureCount.total(log.tries[kind] for log in logs) for kind in most}
        whole = [SeedResult.of_totals(seed, log.episodes) for seed, log, unit in units if not unit.stopped]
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
            usage=usage_of(units),
            failures=[failure for log in logs for failure in log.failures],
            faults=[fault for log in logs for fault in log.faults],
            played=[episode for log in logs for episode in log.played],
        )
        return Outcome(result)
