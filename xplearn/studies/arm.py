"""The study arm runs each method under each seed. GAIA's A/B and JitRL's comparison are studies too."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

from xplearn.campaign.arm import (
    Context,
    DryRun,
    ExpectedCalls,
    Outcome,
    Pairing,
    Pinned,
    Preparation,
    Requirements,
    Result,
)
from xplearn.campaign.episodic import EpisodicArm
from xplearn.campaign.outline import Outline
from xplearn.campaign.resources import LocalResources
from xplearn.envs.adventure.catalog import is_a_world
from xplearn.methods.catalog import METHODS, plugin_key, shipped_name
from xplearn.methods.summaries.experience import Experiences
from xplearn.providers.model import Model, ModelChoice
from xplearn.providers.structured import FORMS_OF_JSON
from xplearn.studies import reach
from xplearn.studies.expected import expected_calls
from xplearn.studies.figures import StudyResult
from xplearn.studies.gaia.inputs import GAIA_RESOURCES
from xplearn.studies.gaia.session import open_dataset
from xplearn.studies.inputs import MethodPlan
from xplearn.studies.judge import TRIES, UNIT, judge_of
from xplearn.studies.monitor import StudyMonitor, most_attempts, trials_of
from xplearn.studies.outline import outline_of
from xplearn.studies.own_agent import AGENT_RESOURCES, UNITS, agents_of
from xplearn.studies.parallel import open_lanes
from xplearn.studies.plan_notes import plan_notes
from xplearn.studies.planning_methods import model_to_call, plan_method, plan_methods, with_methods_for_labels
from xplearn.studies.preparing import gather
from xplearn.studies.recommending import race_of
from xplearn.studies.results import result_of
from xplearn.studies.schedule import run_study
from xplearn.studies.session import Session, open_session
from xplearn.studies.settings import ROUTING, StudySettings
from xplearn.studies.shorthands import written_out
from xplearn.studies.starting import starting_memories, with_their_settings

HOSTED_JOBS = 8


class StudyArm(EpisodicArm, StudySettings):
    result_type = StudyResult

    kind: Literal["study"] = "study"
    protocol: Literal[3] = 3

    @classmethod
    def with_full_keys(cls, table: dict[str, Any]) -> dict[str, Any]:
        return written_out(table)

    def requirements(self) -> Requirements:
        inputs, code = self.inputs, self._code()
        shipped = self._shipped_plans()
        has_own_method = not all(map(shipped_name, self.methods))
        learns_with_it = not self.learner_model and (has_own_method or any(plan.own_calls != 0 for plan in shipped))
        judges_with_it = self.has_a_judge and not self.judge_model
        has_a_caller = has_own_method or any(plan.calls_a_model for plan in shipped)
        is_one_agent = self.is_game and len(self.methods) == 1 and not self.models
        needs = Requirements(
            calls_a_model=self.own_agent or self.has_a_judge or has_a_caller,
            runs_an_agent=self.own_agent,
            needs_the_runs_model=learns_with_it or judges_with_it or not self.own_agent,
            code=code,
            resources=self._resources(shipped),
            pairing=Pairing(self.against, self.seeds or self.seed) if is_one_agent else None,
            own_tasks=self.environment_kind in ("tasks", "named"),
            hosted_jobs=1 if code or self.own_agent else HOSTED_JOBS,  # a user's code may not be safe side by side
        )
        if inputs is None:
            return replace(needs, lacks_inputs=True)
        seeds, bounds = len(self.all_seeds), [self._most_calls(plan) for plan in inputs.methods]
        attempts = seeds * sum(most_attempts(self, plan) for plan in inputs.methods)
        transcriber = inputs.equipment.kit.transcriber if inputs.equipment else None
        models = [name for plan in inputs.methods for name in plan.other_models]
        models += filter(None, [transcriber, self.judge_model, self.learner_model])
        models += filter(None, (model_to_call(self, plan) for plan in inputs.methods))
        is_private = inputs.private or any(entry.private for saved in inputs.memories.values() for entry in saved.start)
        is_private |= any(memory.file.private for memory in inputs.start_from.values())
        units = [plan.unit("", seed)[1:] for plan in inputs.methods for seed in self.all_seeds]
        units += [UNIT] if inputs.judge else []
        # Each of the judge's two schemas may be refused in every form but the last.
        of_the_judge = attempts + 2 * (FORMS_OF_JSON - 1) if inputs.judge else 0
        return replace(
            needs,
            other_models=models,
            units=[*units, *(UNITS if self.own_agent else ())],
            private=is_private,
            most_steps=attempts * inputs.max_steps,
            most_calls=None if None in bounds or self.own_agent else seeds * sum(filter(None, bounds)) + of_the_judge,
            most_repeated_calls=(TRIES - 1) * attempts if inputs.judge else 0,
        )

    def _shipped_plans(self) -> list[MethodPlan]:
        if self.inputs:
            return [plan for plan in self.inputs.methods if shipped_name(plan.name)]
        return [plan_method(name, self) for name in self.methods if shipped_name(name)]

    def _code(self) -> list[str]:
        code = [plugin_key(name) for name in self.methods if not shipped_name(name)]
        if self.own_scorer:
            code.append(f"scorer {self.own_scorer}")
        if self.environment_kind == "named" and ":" not in self.environment:
            code.append(f"environment {self.environment}")
        return code

    def _resources(self, plans: list[MethodPlan]) -> list[str]:
        keepers = {plan.name for plan in plans if plan.keeps_entries}
        taken = dict.fromkeys(GAIA_RESOURCES, self.environment_kind == "gaia")
        if self.environment_kind == "tasks":
            has_tools = self.inputs.file_tools is not None if self.inputs else not self.own_agent
            taken |= dict.fromkeys(("mcp", "searxng", "allow_private_web"), has_tools)
            taken["dataset"] = self.inputs is None or self.inputs.has_files
        taken |= dict.fromkeys(AGENT_RESOURCES, self.own_agent) | {"start_from": self.inputs is None}
        if "summaries" in keepers and not self.is_game:
            taken |= {"kb_path": True, "experience_db": True, "filter": self.gives_advice}
            taken["validation_file"] = self.preload != "no"
        if self.environment_kind == "adventure":
            taken |= {"games": True, "game": True, "mcp": True, "memory": "jitrl" in keepers}
            taken["scheduler"] = self.seeds is not None
        if self.inputs and (adventure := self.inputs.adventure):  # a resumed run takes only what it began with
            taken["game"] = taken["games"] = bool(adventure.game.sha256) and not adventure.through_mcp
            taken["mcp"], taken["memory"] = adventure.through_mcp, self.inputs.saves("jitrl")
        return [name for name, is_taken in taken.items() if is_taken]

    def _most_calls(self, plan: MethodPlan) -> int | None:
        if plan.own_calls is None:
            return None
        inputs, attempts = self.prepared, most_attempts(self, plan)
        _, scored = trials_of(self, plan)
        reviewed = attempts if self.learns_while_scored else attempts - scored
        # Where a server refuses a schema, a client finds out which other form of JSON it accepts.
        has_schemas = self.small_model or plan.own_calls or inputs.dialect == "schema"
        fallbacks = 2 * (FORMS_OF_JSON - 1) if plan.calls_a_step and has_schemas else 0
        transcriptions = attempts if inputs.equipment and inputs.equipment.kit.transcriber else 0
        return attempts * inputs.max_steps * plan.calls_a_step + reviewed * plan.own_calls + fallbacks + transcriptions

    def prepare(self, preparation: Preparation) -> Self:
        start_from = starting_memories(self, preparation.resources.start_from)
        study = self.model_copy(update={"settings": with_their_settings(self, start_from)})
        inputs = gather(
            study, preparation._replace(seed=preparation.seed if self.seed is None else self.seed), start_from
        )
        if self.feedback == "answer" and not inputs.has_expected_answers:
            return self.model_copy(update={"feedback": "score"}).prepare(preparation)
        name = inputs.adventure.game.name if inputs.adventure else self.environment
        name = Path(name).name if inputs.kind == "tasks" else name  # a run holds no path
        done = self.already_done
        if done and not inputs.private:  # the earlier runs may be private
            done = sorted(set(done).intersection(open_dataset(preparation.resources, self.split).all_ids))
        settled = {"inputs": inputs, "environment": name, "already_done": done}
        return with_methods_for_labels(self, inputs.choices, inputs.tasks).model_copy(update=settled)

    @contextmanager
    def connect(self, resources: LocalResources, *, is_new: bool) -> Iterator[Session]:
        with open_session(self, resources, is_new=is_new) as session:
            if is_new:
                reach.refuse_if_unreachable(self, session.files)
            yield session

    def pinned(self, session: Session) -> Pinned | None:
        return session.agent.pinned if session.agent else None

    def run(self, context: Context) -> Outcome:
        monitor, judge = StudyMonitor(self, context), judge_of(self, context)
        race = race_of(self) if self.stop_early else None
        with open_lanes(self, context, monitor) as lanes, agents_of(self, context) as agents:
            conditions = run_study(self, context, lanes.run, monitor, agents, judge, race)
        result = result_of(self, conditions, context.client.model if context.client else None, race)
        if judge:
            result = result.model_copy(update={"judge": judge.figures()})
        if not ("summaries" in self.prepared.memories and self.learns):
            return Outcome(result)
        summaries = next(plan.key for plan in self.prepared.methods if plan.name == "summaries")
        learned = [experience for condition in conditions[summaries] for experience in condition.log.experiences]
        return Outcome(result, {"learned": Experiences(experiences=learned)})

    def other_version(self) -> str | None:
        for plan in self.inputs.methods if self.inputs else ():
            if plan.name in METHODS and plan.version != (current := METHODS[plan.name].version):
                return (
                    f"was recorded with version {plan.version} of {plan.name}, and this xplearn has version {current}"
                )
        return None

    def episode_counts(self, result: Result) -> list[tuple[str, int, int]]:
        assert isinstance(result, StudyResult)
        played = sum(of.scored + (of.learning.ended if of.learning else 0) for of in result.methods.values())
        planned = len(self.all_seeds) * sum(sum(trials_of(self, plan)) for plan in self.prepared.methods)
        return [("episodes", played, planned - sum(of.skipped for of in result.methods.values()))]

    def counts_failures(self) -> bool:
        adventure = self.inputs.adventure if self.inputs else None
        has_emulator = adventure.is_recorded if adventure else not is_a_world(self.environment)
        return self.requirements().calls_a_model or (self.environment_kind == "adventure" and has_emulator)

    def outline(self) -> Outline:
        return outline_of(self)

    def plan_notes(self, in_full: bool) -> list[str]:
        return plan_notes(self, in_full)

    def expected_calls(self, model: Model) -> list[ExpectedCalls] | None:
        return None if self.own_agent else list(expected_calls(self, model.max_tokens))

    def dry_run(self) -> DryRun | None:
        return reach.show_reach(self)

    def fixed_inputs(self) -> object:
        if self.environment != ROUTING:
            return [plan.plain() for plan in (self.inputs.methods if self.inputs else plan_methods(self))]
        return (self.inputs or gather(self, Preparation(LocalResources(), ModelChoice(), None, 0), {})).plain()
