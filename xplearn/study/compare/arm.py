"""The study arm runs each method under each seed."""

import itertools
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

from xplearn.campaign.arm import Arm, ArmGate, Context, Outcome, Preparation, Requirements
from xplearn.campaign.resources import LocalResources
from xplearn.core.events import Progress
from xplearn.envs.scoring import mathematics
from xplearn.gates.verdict import Verdict
from xplearn.methods.catalog import advises, calls_a_model, plugin_key, shipped_name
from xplearn.providers.structured import FORMS_OF_JSON
from xplearn.study.adventure.session import AdventureSession
from xplearn.study.compare.figures import StudyResult
from xplearn.study.compare.plan import MethodRun, SeedLog
from xplearn.study.compare.preparing import gather
from xplearn.study.compare.replies import what_to_try
from xplearn.study.compare.settings import EnvironmentKind, MethodPlan, StudySettings
from xplearn.study.gaia.session import GaiaSession
from xplearn.study.gaia.settings import GAIA_RESOURCES
from xplearn.study.seeds import SeedUnit

_RESOURCES: dict[EnvironmentKind, tuple[str, ...]] = {"gaia": GAIA_RESOURCES, "adventure": ("games", "game")}


class StudyArm(Arm, StudySettings):
    result_type = StudyResult
    takes_seeds = True

    kind: Literal["study"] = "study"
    protocol: int = 2

    def requirements(self) -> Requirements:
        kind, inputs = self.environment_kind, self.inputs
        code = [plugin_key(name) for name in self.methods if not shipped_name(name)]
        if self.own_scorer:
            code.append(f"scorer {self.own_scorer}")
        if kind == "named" and ":" not in self.environment:
            code.append(f"environment {self.environment}")
        needs = Requirements(
            code=code, resources=_RESOURCES.get(kind, ()), calls_a_model=any(map(calls_a_model, self.methods))
        )
        if inputs is None:
            return replace(needs, lacks_inputs=True)
        seeds, bounds = len(self.seeds.all), [self._most_calls(plan) for plan in inputs.methods]
        attempts = sum(self._most_attempts(plan) for plan in inputs.methods)
        transcriber = inputs.gaia.given.kit.transcriber if inputs.gaia else None
        transcriptions = attempts if transcriber else 0
        return replace(
            needs,
            other_models=[transcriber] if transcriber else [],
            units=[_unit(plan, seed) for plan in inputs.methods for seed in self.seeds.all],
            private=inputs.private,
            most_steps=seeds * attempts * inputs.max_steps,
            most_calls=None if None in bounds else seeds * (sum(filter(None, bounds)) + transcriptions),
        )

    def _tasks_run_by(self, plan: MethodPlan) -> int:
        skipped = (self.learned_from or 0) if plan.name == "none" else 0
        return self.given.episodes - skipped

    def _most_attempts(self, plan: MethodPlan) -> int:
        return self._tasks_run_by(plan) + (plan.attempts - 1) * (self.learned_from or self.given.episodes)

    def _most_calls(self, plan: MethodPlan) -> int | None:
        if plan.own_calls is None:
            return None
        # Where a server refuses a schema, a unit's client finds out which other form of JSON it accepts.
        fallbacks = 2 * (FORMS_OF_JSON - 1) if plan.calls_a_step and (self.small_model or plan.own_calls) else 0
        return self._most_attempts(plan) * (self.given.max_steps * plan.calls_a_step + plan.own_calls) + fallbacks

    def prepare(self, preparation: Preparation) -> Self:
        inputs = gather(self, preparation.resources, preparation.model)
        name = inputs.adventure.game.name if inputs.adventure else self.environment
        name = Path(name).name if inputs.kind == "tasks" else name  # a run holds no path
        return self.model_copy(update={"inputs": inputs, "environment": name})

    def connect(self, resources: LocalResources, *, is_new: bool) -> AbstractContextManager[Any]:
        inputs = self.given
        if self.searches:
            self.retrieval.embedder()  # a model that cannot be loaded should show now
        if inputs.scorer == "math":
            mathematics.require_library()
        if inputs.gaia:
            return nullcontext(GaiaSession(inputs.gaia, resources, is_new=is_new))
        return nullcontext(AdventureSession(inputs.adventure, resources, is_new=is_new) if inputs.adventure else None)

    def run(self, context: Context) -> Outcome:
        plans, seeds, count = self.given.methods, self.seeds.all, itertools.count(1)
        total, what = len(seeds) * sum(map(self._tasks_run_by, plans)), "tasks" if self.given.tasks else "episodes"

        def work(plan: MethodPlan, seed: int, unit: Context) -> SeedUnit[SeedLog]:
            def on_task() -> None:
                context.emit(Progress(context.unit, plan.name, next(count), total, what))

            return SeedUnit(seed, MethodRun(self, plan, seed, unit, on_task).run(), unit)

        works = {f"{context.unit}-{_unit(plan, seed)}": partial(work, plan, seed) for seed in seeds for plan in plans}
        # A replay takes the units in reverse, so it fails if a user's code carries anything from one to the next.
        done = context.worker_pool.run(works if context.recorder.is_live else dict(reversed(works.items())))
        runs = {plan.name: [done[f"{context.unit}-{_unit(plan, seed)}"] for seed in seeds] for plan in plans}
        return Outcome(StudyResult.of(self, runs))


def _unit(plan: MethodPlan, seed: int) -> str:
    return f"{plan.name.lower()}-{seed}"


Arms = Mapping[str, StudyArm]
Results = Mapping[str, StudyResult]


class UsableReplies(ArmGate[StudyArm, StudyResult]):
    """Under each method and seed, the agent got a usable reply among its first ten, and so did the method itself."""

    judges = StudyArm
    name: Literal["usable_replies"] = "usable_replies"

    def judge(self, arms: Arms, results: Results) -> Verdict:
        for name, result in results.items():
            for method in result.methods.values():
                if method.problem:
                    return self.verdict(
                        False, f"{method.problem}; {what_to_try(method.problem, arms[name].small_model)}"
                    )
        methods = [method for result in results.values() for method in result.methods.values()]
        lost, own = sum(m.lost_steps for m in methods), sum(m.unusable_own_replies for m in methods)
        return self.verdict(True, f"steps with no usable reply: {lost:,}; unusable replies to the methods: {own:,}")


class AdviceReachesTasks(ArmGate[StudyArm, StudyResult]):
    """Some method's advice reached some task. Otherwise the study would compare the plain agent with itself."""

    judges = StudyArm
    name: Literal["advice_reaches_tasks"] = "advice_reaches_tasks"

    def can_judge(self, arm: Arm) -> bool:
        return isinstance(arm, StudyArm) and any(map(advises, arm.methods))

    def judge(self, arms: Arms, results: Results) -> Verdict:
        reached: dict[str, int] = {}
        for name, result in results.items():
            # A method that advises only on a second attempt has nothing to say where every first attempt succeeds.
            retrying = {plan.name for plan in arms[name].given.methods if plan.scores_last_attempt}
            own = {
                method: of.advised
                for method, of in result.methods.items()
                if of.advised is not None and of.score and (method not in retrying or of.attempts > of.scored)
            }
            if own and not any(own.values()) and all(of.score for of in result.methods.values()):
                return self.verdict(False, f"no task was given any advice by {', '.join(own)}")
            reached |= own
        counts = "; ".join(f"{method} {count:,}" for method, count in reached.items())
        return self.verdict(True, f"tasks that were given advice: {counts}" if counts else "no advice was due so far")
