import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from xplearn import stats
from xplearn.book.figures import WorldId
from xplearn.book.in_context import InContextArm, InContextResult
from xplearn.book.measures import ONE_EPISODE
from xplearn.book.memory_alone import ONLY_THESE_ARE_TUNED, MemoryAloneArm
from xplearn.book.playing import EpisodeArm
from xplearn.book.q_learning import QLearningArm
from xplearn.book.sweep.batches import Batch, run_batch, run_memory_batch
from xplearn.book.sweep.scheduling import run_batches
from xplearn.book.sweep.tuning import Tuning, TuningCandidate
from xplearn.campaign import cores
from xplearn.campaign.arm import Arm, Context, Outcome, Pairing, PlayedGame, Preparation, Requirements, Result, Seeded
from xplearn.campaign.blocks import nonzero_counts
from xplearn.campaign.episodic import EpisodicArm
from xplearn.campaign.outline import Outline
from xplearn.campaign.resources import LocalResources
from xplearn.campaign.seeds import Seeds
from xplearn.core.data import Data, Slug, unless_empty
from xplearn.core.errors import BadInput
from xplearn.core.events import Progress
from xplearn.providers.usage import TotalUsage
from xplearn.stats.seeds import Across, SeedResult

BATCH_MOVES = 5_000_000
SECONDS_A_MOVE = {"compiled": 3e-8, "plain": 7e-6, "memory": 3e-5}


class SweepInputs(Data):
    compiled: bool
    """The estimate of the work depends on whether the learner will run compiled."""


class SweepResult(Result):
    kind: Literal["sweep"] = "sweep"
    across: Across | None
    """The figures across seeds are null until a seed has been played to its end."""
    usage: TotalUsage
    """The usage covers only the answered calls."""
    of: str
    world: WorldId
    episodes: int
    """The count covers training and evaluation, under all the seeds."""
    evaluation_is_one_episode: bool
    """If true, the game is deterministic, so a greedy policy plays all evaluation episodes alike, but for ties."""
    seconds: float
    candidates: list[TuningCandidate]
    tuned: dict[str, float] | None
    tuned_on_edge: list[str] = unless_empty([])
    """The chosen values of these settings lie on the edge of the grid, so better ones may lie outside."""
    runs: dict[str, InContextResult]
    """Where a model played, each seed has its own result."""

    def members(self) -> dict[str, Result]:
        return dict(self.runs)

    def game(self) -> PlayedGame:
        return self.world.played()

    def seeded(self) -> Seeded:
        remarks = [ONE_EPISODE] if self.evaluation_is_one_episode else []
        if self.tuned:
            settings = ", ".join(f"{key} = {value:g}" for key, value in self.tuned.items())
            tried = len(self.candidates)
            remarks.append(f"{{arm}}: tuning on other seeds tried {tried} settings, and chose {settings}.")
        if edge := " and ".join(self.tuned_on_edge):
            advice = "Widen it: a better one may lie outside."
            remarks.append(f"{{arm}}: the choice of {edge} lies on the edge of the grid. {advice}")
        remarks += nonzero_counts("{arm}", {"moves lost": sum(run.lost_moves for run in self.runs.values())})
        return Seeded(self.across, self.usage, remarks, method=self.of, is_tuned=bool(self.tuned))


class _Live(NamedTuple):
    root: Path
    cluster: cores.Workers | None


@dataclass
class _Tally:
    """A sweep's results. They are filled in as it goes, so that a stop keeps the work so far."""

    runs: list[SeedResult] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    played: dict[str, InContextResult] = field(default_factory=dict)
    """Where a model plays, each seed has a unit, whose result is kept here."""
    candidates: list[TuningCandidate] = field(default_factory=list)
    tuned: dict[str, float] | None = None


class SweepArm(EpisodicArm):
    result_type = SweepResult

    kind: Literal["sweep"] = "sweep"
    protocol: int = 2
    against: Slug | None = None
    """The arm is compared with the arm of this name, which must have the same seeds."""
    seeds: Seeds
    of: Annotated[QLearningArm | InContextArm | MemoryAloneArm, Field(discriminator="kind")]
    tune: Tuning | None = None
    inputs: SweepInputs | None = None

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if not self.of.episodes:
            raise ValueError("episodes: a sweep needs at least one")
        if self.tune and self.of.requirements().calls_a_model:
            raise ValueError(ONLY_THESE_ARE_TUNED)
        if isinstance(self.of, MemoryAloneArm) and not self.tune:
            raise ValueError("JitRL is part of a sweep only to be tuned; otherwise it is a method of a study")
        if self.tune and (unknown := [key for key in self.tune.grid if key not in type(self.of).model_fields]):
            raise ValueError(f"tune.grid.{unknown[0]}: is no setting of an arm of the kind {self.of.kind}")
        if self.tune and self.tune.by == "mastery" and self.of.episodes < 100:
            raise ValueError("tune.by: mastery is 90 wins in 100 episodes, so it needs at least 100 episodes")
        if self.tune and max(self.tune.seeds.start, self.seeds.start) < min(self.tune.seeds.end, self.seeds.end):
            raise ValueError("tune.seeds: overlap the seeds that test the result; choose two separate ranges")
        return self

    def requirements(self) -> Requirements:
        inner, seeds = self.of.requirements(), self.seeds.all
        outer = Requirements(
            code=inner.code,
            resources=inner.resources,
            inner=self.of,
            pairing=Pairing(self.against, self.seeds),
            lacks_inputs=self.inputs is None or inner.lacks_inputs,
        )
        if not inner.calls_a_model:
            return replace(outer, resources={*inner.resources, "scheduler"}, core_seconds=self._core_seconds())
        return replace(
            outer,
            calls_a_model=True,
            units=list(map(str, seeds)),
            most_steps=self._moves(),
            most_calls=len(seeds) * (inner.most_calls or 0),
            most_repeated_calls=len(seeds) * inner.most_repeated_calls,
        )

    def prepare(self, preparation: Preparation) -> Self:
        inner = self.of.prepare(preparation)
        if preparation.resources.scheduler and inner.requirements().code:
            raise BadInput("--scheduler cannot run your own environment, since the workers would not have its code")
        return self.model_copy(update={"of": inner, "inputs": SweepInputs(compiled=self._compiles(inner))})

    def outline(self) -> Outline:
        return self.of.outline()

    def _compiles(self, inner: Arm) -> bool:
        return isinstance(inner, QLearningArm) and inner.tables(self._moves()) is not None

    @contextmanager
    def connect(self, resources: LocalResources, *, is_new: bool) -> Iterator[_Live]:
        address = None if self.of.requirements().calls_a_model else resources.scheduler
        with cores.cluster(address) as cluster:
            yield _Live(resources.root, cluster)

    def _core_seconds(self) -> float:
        if isinstance(self.of, MemoryAloneArm):
            return self._moves() * SECONDS_A_MOVE["memory"]
        return self._moves() * SECONDS_A_MOVE["compiled" if self.inputs is None or self.inputs.compiled else "plain"]

    def episode_counts(self, result: Result) -> list[tuple[str, int, int]]:
        assert isinstance(result, SweepResult)
        return [("episodes", result.episodes, len(self.seeds.all) * self._episodes_a_seed())]

    def _episodes_a_seed(self) -> int:
        return self.of.episodes + (0 if isinstance(self.of, MemoryAloneArm) else self.of.eval_episodes)

    def _game(self) -> EpisodeArm:
        """Return an arm that describes the game. The memory plays one world, and has no evaluation."""
        if isinstance(self.of, MemoryAloneArm):
            return QLearningArm.model_validate({"world": self.of.world, "eval_episodes": 0})
        return self.of

    def _moves(self) -> int:
        tuning = len(self.tune.candidates()) * len(self.tune.seeds.all) if self.tune else 0
        return (len(self.seeds.all) + tuning) * self.of.most_steps()

    def run(self, context: Context) -> Outcome:
        inner, game, tally = self.of, self._game(), _Tally()
        if isinstance(inner, InContextArm):
            self._ask(inner, context, tally)
        else:
            with context.until_stopped():
                self._learn(inner, context, tally)
        clients = [context.worker_pool.contexts[unit].client for unit in tally.played]
        answered = [exchange for client in clients if client for exchange in client.answered]
        result = SweepResult(
            across=Across.of(tally.runs, context.seed, game.shortest_win()),
            usage=TotalUsage.of(answered, context.client.model if context.client else None),
            of=inner.kind,
            world=game.world_id(),
            episodes=len(tally.runs) * self._episodes_a_seed(),
            evaluation_is_one_episode=game.evaluation_is_one_episode(),
            seconds=stats.total(tally.seconds),
            candidates=tally.candidates,
            tuned=tally.tuned,
            tuned_on_edge=self.tune.on_edge(tally.tuned) if self.tune and tally.tuned else [],
            runs=tally.played,
        )
        return Outcome(result)

    def _ask(self, inner: InContextArm, context: Context, tally: _Tally) -> None:
        def play(seed: int, unit: Context) -> InContextResult:
            unit.seed = seed
            result = inner.run(unit).result
            assert isinstance(result, InContextResult)
            return result

        seeds = {f"{context.unit}-{seed}": seed for seed in self.seeds.all}
        tally.played = context.worker_pool.run({unit: partial(play, seed) for unit, seed in seeds.items()})
        for unit, result in tally.played.items():
            tally.seconds.append(result.seconds)
            if not context.worker_pool.contexts[unit].stopped:
                totals = [attempt.totals() for attempt in result.attempts]
                tally.runs.append(SeedResult.of_totals(seeds[unit], totals, inner.episodes))

    def _learn(self, inner: QLearningArm | MemoryAloneArm, context: Context, tally: _Tally) -> None:
        live: _Live | None = context.live
        run = run_memory_batch if isinstance(inner, MemoryAloneArm) else run_batch
        compiled = self._compiles(inner)
        if self.inputs and self.inputs.compiled and not compiled:
            raise BadInput(f"{context.unit}: the world is too large to compile, though the run says otherwise")
        keep_in = live.root / "evidence" / context.run if live else None
        size = max(BATCH_MOVES // inner.most_steps(), 1)
        size = min(size, math.ceil(len(self.seeds.all) / 16))  # a small sweep is spread over the cores too

        with ExitStack() as stack:
            apart = not compiled and not inner.requirements().code and self._core_seconds() > 2
            pool = (live and live.cluster) or stack.enter_context(cores.local(processes=apart))

            def sweep(arms: Sequence[Arm], seeds: range, phase: str, runs: list[SeedResult]) -> None:
                parts = [seeds[start : start + size] for start in range(0, len(seeds), size)]
                settings = [arm.model_dump_json() for arm in arms]
                batches = [Batch(rules, part, self._moves()) for rules in settings for part in parts]
                for done, seconds in run_batches(run, batches, pool, context, keep_in):
                    runs += done
                    tally.seconds.append(seconds)
                    context.emit(Progress(context.unit, phase, len(runs), len(arms) * len(seeds), "seeds"))
                if len(runs) < len(arms) * len(seeds):
                    context.recorder.may_go_on()  # offline, the record ends here

            if self.tune:
                grid, count = self.tune.candidates(), len(self.tune.seeds.all)
                tried: list[SeedResult] = []
                sweep([inner.model_copy(update=settings) for settings in grid], self.tune.seeds.all, "tuning", tried)
                tally.candidates = [TuningCandidate.of(one, tried[at * count :][:count]) for at, one in enumerate(grid)]
                tally.tuned = self.tune.best(tally.candidates)
            sweep([inner.model_copy(update=tally.tuned)], self.seeds.all, "learning", tally.runs)
