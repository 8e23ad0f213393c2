"""These gates check that a GAIA arm's comparison is fair."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Literal

from pydantic import Field

from xplearn.campaign.arm import Arm, ArmGate
from xplearn.core.data import Share
from xplearn.core.text import listed
from xplearn.gates.verdict import Verdict
from xplearn.study.gaia.arm import GaiaArm
from xplearn.study.gaia.failures import by_phase, failed_calls, phase_problem, summary_problem, why_unreached
from xplearn.study.gaia.figures import GaiaResult, Trial

Arms = Mapping[str, GaiaArm]
Results = Mapping[str, GaiaResult]


def _trials(results: Results) -> Iterator[Trial]:
    return (trial for result in results.values() for trial in result.trials)


class TrialsRan(ArmGate[GaiaArm, GaiaResult]):
    """Enough of the learning trials, and of the evaluation trials, ended without a failed call.

    It also fails if the model gives no usable reply to the first tasks of either phase.
    """

    judges = GaiaArm
    name: Literal["trials_ran"] = "trials_ran"
    at_least: Share = 0.8

    def judge(self, arms: Arms, results: Results) -> Verdict:
        problems, counts = [], []
        for name, arm in arms.items():
            for phase, trials in by_phase(arm.plans(name), results[name].trials).items():
                if problem := phase_problem(phase, trials, self.at_least):
                    problems.append(problem)
                ended = sum(trial is not None for trial in trials)
                so_far = " so far" if ended < len(trials) else ""
                counts.append(f"{ended - len(failed_calls(trials)):,} of {ended:,} {phase} trials{so_far}")
        detail = "; ".join(problems) or f"{' and '.join(counts)} ended without a failed call"
        if failed := [f"{t.unit} {t.problem} ({t.cause})" for t in failed_calls(list(_trials(results)))]:
            detail += f"; wrong after a failed call: {listed(failed, separator='; ')}"
        return self.verdict(not problems, detail)


class SummariesUsable(ArmGate[GaiaArm, GaiaResult]):
    """Not every summary failed, and not too many failed in a row. Every campaign that learns has this gate."""

    judges = GaiaArm
    required_from_protocol = 2
    name: Literal["summaries_usable"] = "summaries_usable"
    failures_in_a_row: int = Field(default=5, ge=1)
    """The gate fails once this many summaries have failed with no usable one between them."""

    def can_judge(self, arm: Arm) -> bool:
        return isinstance(arm, GaiaArm) and arm.learns

    def judge(self, arms: Arms, results: Results) -> Verdict:
        for name, arm in arms.items():
            if problem := summary_problem(arm.plans(name), results[name].trials, self.failures_in_a_row):
                return self.verdict(False, problem)
        usable = sum(trial.learned is not None for trial in _trials(results))
        failed = sum(trial.summary_failed for trial in _trials(results))
        return self.verdict(True, f"{usable:,} of {usable + failed:,} summaries were usable")


class ExperienceReachesTasks(ArmGate[GaiaArm, GaiaResult]):
    """Each condition that retrieves gives some task an experience. Every campaign that relies on that has this gate."""

    judges = GaiaArm
    required_from_protocol = 2
    name: Literal["experience_reaches_tasks"] = "experience_reaches_tasks"

    def can_judge(self, arm: Arm) -> bool:
        return isinstance(arm, GaiaArm) and arm.needs_reach

    def judge(self, arms: Arms, results: Results) -> Verdict:
        for name, arm in arms.items():
            result = results[name]
            for condition in arm.retrieving_conditions:
                outcomes = result.conditions.get(condition)
                reached_none = outcomes and not (outcomes.unfinished or outcomes.tasks_with_experience)
                if reached_none or result.unreached == condition:
                    stored = result.store.at_start + result.store.learned
                    return self.verdict(False, why_unreached(condition, stored, arm.retrieval))
        reached = sum(result.experience.tasks_with_experience for result in results.values() if result.experience)
        return self.verdict(True, f"tasks that have been given experience: {reached:,}")


class _OnRetrieval(ArmGate[GaiaArm, GaiaResult]):
    judges = GaiaArm

    def can_judge(self, arm: Arm) -> bool:
        return isinstance(arm, GaiaArm) and arm.retrieves


class NoTaskInStore(_OnRetrieval):
    """No evaluated task, by id or by a near-identical question, is a source of the store."""

    name: Literal["no_task_in_store"] = "no_task_in_store"

    def foresee(self, arms: Arms) -> str | None:
        for arm in arms.values():
            if found := arm.overlaps(arm.given.learn + arm.given.evaluate):
                more = f" (and {len(found) - 1} more)" if len(found) > 1 else ""
                return f"{found[0]} in the store or to be learned{more}; evaluate other tasks, or use another store"
        return None

    def judge(self, arms: Arms, results: Results) -> Verdict:
        if found := [f"{overlap} in the store" for result in results.values() for overlap in result.store.overlaps]:
            return self.verdict(False, listed(found, separator="; "))
        sources = sum(result.store.at_start + result.store.learned for result in results.values())
        tasks = sum(len(arm.given.evaluate) for arm in arms.values())
        return self.verdict(True, f"evaluated tasks: {tasks:,}; sources of the store: {sources:,}; in both: none")


class StoreUnchanged(_OnRetrieval):
    """Every evaluated task retrieved from the same store."""

    name: Literal["store_unchanged"] = "store_unchanged"

    def suits(self, arm: GaiaArm) -> bool:
        return not arm.keep_learning

    def foresee(self, arms: Arms) -> str | None:
        return "keep_learning changes the store" if any(arm.keep_learning for arm in arms.values()) else None

    def judge(self, arms: Arms, results: Results) -> Verdict:
        for result in results.values():
            for trial in result.trials:
                if trial.store not in (None, result.store.frozen):
                    return self.verdict(False, f"{trial.unit} retrieved from a store that had changed")
        count = sum(trial.store is not None for trial in _trials(results))
        return self.verdict(True, f"{count:,} retrievals, all from the store as it was frozen")


class OnlyExperienceDiffers(ArmGate[GaiaArm, GaiaResult]):
    """Under each condition a task had the same prompt and tools, and the same version of the model answered."""

    judges = GaiaArm
    name: Literal["only_experience_differs"] = "only_experience_differs"

    def can_judge(self, arm: Arm) -> bool:
        return isinstance(arm, GaiaArm) and arm.compares

    def judge(self, arms: Arms, results: Results) -> Verdict:
        sides = defaultdict(list)
        for name, result in results.items():
            for trial in result.trials:
                if trial.ended and trial.condition != "learning":
                    sides[name, trial.task, trial.repeat].append(trial)
        for (name, _, _), trials in sides.items():
            for first, other in itertools.combinations(trials, 2):
                if other.setup != first.setup:
                    return self.verdict(False, f"{other.unit} call 1: differs from {first.unit} beyond the experience")
                ours, theirs = (_versions(trial, results[name].aliases) for trial in (first, other))
                if ours and theirs and ours != theirs:  # a trial may fail before any reply
                    models = [f"{trial.unit} by {', '.join(trial.answered_as)}" for trial in (other, first)]
                    return self.verdict(False, f"answered by different models: {', but '.join(models)}")
        count = sum(len(trials) > 1 for trials in sides.values())
        return self.verdict(True, f"{count:,} matched sets of trials, each with one prompt, set of tools and model")


def _versions(trial: Trial, aliases: list[str]) -> set[str]:
    """Return the versions of the model that answered. A declared alias counts as whichever version that is."""
    return {name.lower() for name in trial.answered_as if name} - {alias.lower() for alias in aliases}


class NoQuestionFromWeb(ArmGate[GaiaArm, GaiaResult]):
    """The model saw no result from the web or an MCP server that quoted its question."""

    judges = GaiaArm
    name: Literal["no_question_from_web"] = "no_question_from_web"

    def judge(self, arms: Arms, results: Results) -> Verdict:
        quotes = [(f"{t.unit} {q.tool} {q.source}".strip(), q.withheld) for t in _trials(results) for q in t.quotes]
        if seen := [where for where, withheld in quotes if not withheld]:
            return self.verdict(False, f"the question was quoted to the model: {listed(seen, separator='; ')}")
        if withheld := [where for where, _ in quotes]:
            return self.verdict(True, f"withheld, for quoting the question: {listed(withheld, separator='; ')}")
        outside = any(tool.from_outside for arm in arms.values() for tool in arm.given.kit.tools)
        return self.verdict(True, "no result quoted a question" if outside else "no tool reached the web")
