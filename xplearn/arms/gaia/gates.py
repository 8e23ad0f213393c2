"""The gates of a fair A/B."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Literal

from xplearn.arms.base import Arm, ArmGate
from xplearn.arms.gaia.arm import GaiaArm
from xplearn.arms.gaia.figures import GaiaResult, Trial, matched
from xplearn.data import Share
from xplearn.gates.verdict import Verdict

Arms = Mapping[str, GaiaArm]
Results = Mapping[str, GaiaResult]
MOST_LISTED = 20


def _trials(results: Results) -> Iterator[Trial]:
    return (trial for result in results.values() for trial in result.trials)


def _listed(items: list[str]) -> str:
    return "; ".join(items[:MOST_LISTED]) + (f"; and {len(items) - MOST_LISTED} more" if items[MOST_LISTED:] else "")


class TrialsRan(ArmGate[GaiaArm, GaiaResult]):
    """Few enough trials were lost to the provider's failures for the rest to stand for the slice."""

    judges = GaiaArm
    name: Literal["trials_ran"] = "trials_ran"
    at_least: Share = 0.8

    def judge(self, arms: Arms, results: Results) -> Verdict:
        declared = {name: len(arm.units(name)) for name, arm in arms.items()}
        ran = {name: len(matched(result.trials)) for name, result in results.items()}
        failed = [f"{trial.unit} {trial.problem}" for trial in _trials(results) if trial.ending == "provider_failure"]
        detail = f"{sum(ran.values()):,} of {sum(declared.values()):,} trials ran to their end, as did their partners"
        passed = all(ran[name] >= round(self.at_least * declared[name], 6) for name in arms)
        return self.verdict(
            passed, detail + (f"; left out after a provider's failure: {_listed(failed)}" * bool(failed))
        )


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
                more = f" (and {len(found) - 1} more)" * (len(found) > 1)
                return f"{found[0]} in the store or to be learned{more}; evaluate other tasks, or use another store"
        return None

    def judge(self, arms: Arms, results: Results) -> Verdict:
        if found := [f"{overlap} in the store" for result in results.values() for overlap in result.store.overlaps]:
            return self.verdict(False, _listed(found))
        sources = sum(result.store.at_start + result.store.learned for result in results.values())
        tasks = sum(len(arm.given.evaluate) for arm in arms.values())
        return self.verdict(True, f"evaluated tasks: {tasks:,}; sources of the store: {sources:,}; in both: none")


class StoreUnchanged(_OnRetrieval):
    """Every evaluated task retrieved from the same store."""

    name: Literal["store_unchanged"] = "store_unchanged"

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
                if trial.ran and trial.condition != "learning":
                    sides[name, trial.task, trial.repeat].append(trial)
        for first, *others in sides.values():
            for other in others:
                if other.setup != first.setup:
                    return self.verdict(False, f"{other.unit} call 1: differs from {first.unit} beyond the experience")
                if other.answered_as != first.answered_as:
                    models = [f"{trial.unit} by {', '.join(trial.answered_as)}" for trial in (other, first)]
                    return self.verdict(False, f"answered by different models: {', but '.join(models)}")
        count = sum(len(trials) > 1 for trials in sides.values())
        return self.verdict(True, f"{count:,} matched sets of trials, each with one prompt, set of tools and model")


class NoQuestionFromWeb(ArmGate[GaiaArm, GaiaResult]):
    """The model saw no result from the web or an MCP server that quoted its question."""

    judges = GaiaArm
    name: Literal["no_question_from_web"] = "no_question_from_web"

    def judge(self, arms: Arms, results: Results) -> Verdict:
        quotes = [(f"{t.unit} {q.tool} {q.source}".strip(), q.withheld) for t in _trials(results) for q in t.quotes]
        if seen := [where for where, withheld in quotes if not withheld]:
            return self.verdict(False, f"the question was quoted to the model: {_listed(seen)}")
        if quotes:
            return self.verdict(True, f"withheld, for quoting the question: {_listed([where for where, _ in quotes])}")
        outside = any(tool.from_outside for arm in arms.values() for tool in arm.given.kit.tools)
        return self.verdict(True, "no result quoted a question" if outside else "no tool reached the web")
