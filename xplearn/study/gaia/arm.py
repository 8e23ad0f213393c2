import itertools
import threading
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, Literal, Self

from xplearn.campaign.arm import Arm, Context, Outcome, Preparation, Requirements
from xplearn.campaign.resources import LocalResources
from xplearn.core.data import Data
from xplearn.core.events import Progress
from xplearn.envs.gaia.task import GaiaTask
from xplearn.envs.near_duplicates import Overlap, overlaps
from xplearn.methods.summaries.experience import Experiences
from xplearn.providers.model import Model
from xplearn.providers.structured import FORMS_OF_JSON
from xplearn.study.gaia.failures import by_phase, phase_problem, summary_problem
from xplearn.study.gaia.figures import GaiaResult, Gain, Outcomes, StoreFigures, Trial
from xplearn.study.gaia.preparing import check_reach, gather
from xplearn.study.gaia.session import GaiaSession, open_dataset
from xplearn.study.gaia.settings import GAIA_RESOURCES, Condition, GaiaSettings
from xplearn.study.gaia.trials import RunStore, TrialOutcome, TrialPlan


class RetrievalCheck(Data):
    """A check records whether the store, tried on every evaluated task, reaches any."""

    unreached: Condition | None


class GaiaArm(Arm, GaiaSettings):
    result_type = GaiaResult

    kind: Literal["gaia"] = "gaia"
    protocol: int = 2

    def requirements(self) -> Requirements:
        resources = set(GAIA_RESOURCES)
        resources |= {"kb_path", "experience_db"} if self.retrieves or self.learns else set()
        resources |= {"filter"} if self.retrieves else set()
        resources |= {"validation_file"} if self.preload != "no" else set()
        if (inputs := self.inputs) is None:
            return Requirements(calls_a_model=True, resources=resources, lacks_inputs=True)
        jobs = self._trials()
        steps, summaries = len(jobs) * self.solver.max_steps, sum(job.learns for job in jobs)
        attached = [job.task.attachment.kind for job in jobs if job.task.attachment]
        audio = attached.count("audio") if inputs.kit.transcriber else 0
        # Where a server refuses a schema, each trial's client finds out which other form of JSON it accepts.
        fallbacks = (FORMS_OF_JSON - 1) * (summaries + (len(jobs) if inputs.dialect == "schema" else 0))
        return Requirements(
            calls_a_model=True,
            other_models=list(filter(None, [self.summary.model if self.learns else None, inputs.kit.transcriber])),
            resources=resources,
            units=[job.name for job in jobs],
            private=inputs.data == "gaia" or any(experience.private for experience in inputs.store),
            most_steps=steps,
            most_calls=steps + summaries + fallbacks + audio,
        )

    def prepare(self, preparation: Preparation) -> Self:
        assert preparation.model is not None
        inputs, done = gather(self, preparation.resources, preparation.model), self.already_done
        if done and inputs.data == "practice":  # this run is public, and the earlier ones may be private
            done = sorted(set(done).intersection(open_dataset(preparation.resources, self.split).all_ids))
        return self.model_copy(update={"inputs": inputs, "already_done": done})

    def connect(self, resources: LocalResources, *, is_new: bool) -> AbstractContextManager[Any]:
        session = GaiaSession(self, resources, is_new=is_new)
        if is_new:
            check_reach(self, session)
        return nullcontext(session)

    def _trials(self) -> list[TrialPlan]:
        """Return the trials in order. The conditions take turns to go first, so that no drift or cache helps one."""
        jobs = [TrialPlan(task, "learning", 1, learns=True) for task in self.given.learn]
        for turn, (task, repeat) in enumerate(itertools.product(self.given.evaluate, range(1, self.repeats + 1))):
            first = turn % len(self.conditions)
            for condition in self.conditions[first:] + self.conditions[:first]:
                jobs.append(TrialPlan(task, condition, repeat, learns=self.keep_learning and condition == "experience"))
        return jobs

    def overlaps(self, learned: Iterable[GaiaTask]) -> list[Overlap]:
        """Return the evaluated tasks that the store would give away, if it had learned from the given tasks."""
        inputs = self.given
        order = {task.id: number for number, task in enumerate(inputs.evaluate)}
        before = [(experience.task, experience.question) for experience in inputs.store]
        ids = {task.id for task in learned}
        before += [(task.id, task.question) for task in inputs.learn if task.id in ids]
        meanwhile = [(task.id, task.question) for task in inputs.evaluate if self.keep_learning and task.id in ids]
        later = [found for found in overlaps(inputs.evaluate, meanwhile) if order[found.source] < order[found.task]]
        return [*overlaps(inputs.evaluate, before), *later] if self.retrieves else []

    def plans(self, name: str) -> dict[str, TrialPlan]:
        """Return the plans of the trials by unit, given the arm's name."""
        return {job.unit(name): job for job in self._trials()}

    def run(self, context: Context) -> Outcome:
        run_store = RunStore(self.given.store)
        at_start, planned = len(run_store.experiences), self._trials()
        learning, evaluation = planned[: len(self.given.learn)], planned[len(self.given.learn) :]
        ended: list[TrialOutcome] = []
        so_far: list[Trial] = []
        plans, count, lock = self.plans(context.unit), itertools.count(1), threading.Lock()

        def work(job: TrialPlan, unit: Context) -> TrialOutcome:
            done = job.run(self, run_store, unit)
            with lock:
                so_far.append(done.trial)
                _report_broken_gates(plans, so_far, context)
            if unit.stopped:
                context.stopped = True
            else:
                context.emit(Progress(context.unit, job.condition, next(count), len(plans), "trials"))
            return done

        def run_trials(jobs: list[TrialPlan]) -> None:
            """Run the trials. Once all are done, store what they learned in planned order, whichever ended first."""
            if context.stopped:
                return
            for done in context.worker_pool.run({job.unit(context.unit): partial(work, job) for job in jobs}).values():
                ended.append(done)
                if done.experience:
                    run_store.add(done.experience)

        run_trials(learning)
        frozen, unreached = run_store.digest, self._halt_if_unreached(run_store, context)
        if self.keep_learning:  # each task must see what the earlier ones taught
            for _, of_task in itertools.groupby(evaluation, lambda job: job.task.position):
                run_trials(list(of_task))
        else:
            run_trials(evaluation)

        assert context.client is not None
        result = self._result([done.trial for done in ended], context.client.model, at_start, frozen, unreached)
        learned = [done.experience for done in ended if done.experience]
        return Outcome(result, {"learned": Experiences(experiences=learned)} if self.learns else {})

    def _halt_if_unreached(self, run_store: RunStore, context: Context) -> Condition | None:
        """End the run before its evaluation if a condition would give no task any experience, and return that one."""
        if context.stopped or self.keep_learning or not self.retrieves:
            return None

        def search() -> RetrievalCheck:
            return RetrievalCheck(unreached=context.live.unreached(run_store.experiences.values(), context.started_at))

        unreached = None
        with context.until_stopped():
            unreached = context.recorder.model(RetrievalCheck, "reach", run_store.digest, search).unreached
        if unreached:
            context.broken("experience_reaches_tasks")
            context.stopped = True
        return unreached

    def _result(
        self, trials: list[Trial], model: Model, at_start: int, frozen: str, unreached: Condition | None
    ) -> GaiaResult:
        inputs, planned = self.given, Counter(job.condition for job in self._trials())
        taught = {trial.task for trial in trials if trial.learned}
        complete = sum(trial.ended for trial in trials) == planned.total()
        return GaiaResult(
            protocol=self.protocol,
            aliases=model.aliases,
            data=inputs.data,
            label=inputs.label,
            split=inputs.split,
            tools=[tool.name for tool in inputs.kit.tools],
            sandbox=inputs.kit.sandbox,
            withheld_tools=inputs.kit.withheld,
            store=StoreFigures(
                at_start=at_start,
                preloaded=sum(experience.run is None for experience in inputs.store),
                not_preloaded=inputs.not_preloaded,
                learned=len(taught),
                not_learned=sum(trial.not_learned is not None for trial in trials),
                frozen=frozen,
                overlaps=list(map(str, self.overlaps(t for t in inputs.learn + inputs.evaluate if t.id in taught))),
            ),
            unreached=unreached,
            learning=Outcomes.of(trials, "learning", planned["learning"]),
            baseline=Outcomes.of(trials, "baseline", planned["baseline"]),
            experience=Outcomes.of(trials, "experience", planned["experience"]),
            unrelated=Outcomes.of(trials, "unrelated", planned["unrelated"]),
            gain=Gain.of(trials, "baseline") if complete else None,
            gain_over_unrelated=Gain.of(trials, "unrelated") if complete else None,
            trials=trials,
        )


def _report_broken_gates(plans: Mapping[str, TrialPlan], trials: list[Trial], context: Context) -> None:
    """Tell the runner of each gate that can no longer pass, now that the last of these trials has ended."""
    trial = trials[-1]
    if any(not quote.withheld for quote in trial.quotes):
        context.broken("no_question_from_web")
    gate = context.gates.get("trials_ran")
    if gate and trial.cause and any(phase_problem(*phase, gate.at_least) for phase in by_phase(plans, trials).items()):
        context.broken(gate.name)
    gate = context.gates.get("summaries_usable")
    if gate and plans[trial.unit].learns and summary_problem(plans, trials, gate.failures_in_a_row):
        context.broken(gate.name)
