"""These gates check that a study's replies could be used, and that its comparison is fair."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from pydantic import Field

from xplearn.campaign.arm import Arm, ArmGate
from xplearn.campaign.failures import FailureCount
from xplearn.core.data import Share, differences
from xplearn.core.text import listed
from xplearn.envs.near_duplicates import Overlap, overlaps
from xplearn.gates.verdict import Verdict
from xplearn.methods.catalog import learns
from xplearn.methods.method import PRACTICE_ATTEMPTS
from xplearn.providers.reply import CUT
from xplearn.studies.arm import StudyArm
from xplearn.studies.figures import MethodResult, StudyResult, method_of
from xplearn.studies.monitor import have_all_failed, have_too_few_run
from xplearn.studies.reach import needs_reach
from xplearn.studies.saved_memories import stored_experiences

Arms = Mapping[str, StudyArm]
Results = Mapping[str, StudyResult]
_KEEPS_LEARNING = "the memories change while they are scored, as in a stream or with keep_learning"
_OF_THE_MEMORY = {"memory", "beta", "gamma", "explore", "bonus", "rewards", "neighbours"}


def _methods(results: Results) -> Iterator[MethodResult]:
    return (method for result in results.values() for method in result.methods.values())


class _StudyGate(ArmGate[StudyArm, StudyResult]):
    judges = StudyArm

    def can_judge(self, arm: Arm) -> bool:
        return isinstance(arm, StudyArm) and self.applies_to(arm)

    def applies_to(self, study: StudyArm) -> bool:
        return not study.is_game


class UsableReplies(_StudyGate):
    """Under each method and seed, the agent got a usable reply among its first ten, and so did the method itself."""

    required_from_protocol = 3
    name: Literal["usable_replies"] = "usable_replies"
    failures_in_a_row: int | None = Field(default=None, ge=1, exclude_if=lambda count: count is None)
    """If this is set, the gate also fails once so many of a method's own replies in a row were of no use."""

    def applies_to(self, study: StudyArm) -> bool:
        return study.requirements().calls_a_model

    def judge(self, arms: Arms, results: Results) -> Verdict:
        for name, result in results.items():
            for method in result.methods.values():
                if problem := method.problem or self._own_problem(method, arms[name]):
                    return self.verdict(False, f"{problem}; {_what_to_try(problem, arms[name])}")
        lost = sum(method.lost_steps for method in _methods(results))
        own = sum(method.unusable_own_replies for method in _methods(results))
        return self.verdict(True, f"steps with no usable reply: {lost:,}; unusable replies to the methods: {own:,}")

    def _own_problem(self, method: MethodResult, study: StudyArm) -> str:
        """Return why the method's own replies were of no use, or an empty text."""
        own, limit = method.tries.get("replies", FailureCount()), self.failures_in_a_row
        if limit is not None and own.most_in_a_row >= limit:
            return f"{own.most_in_a_row:,} of the method's own replies in a row were of no use, such as {own.problem}"
        if _has_learned_all(method, study) and have_all_failed(own, is_strict=limit is not None):
            return f"every one of the method's own replies was of no use, {own.tries:,} in all, such as {own.problem}"
        return ""


def _has_learned_all(method: MethodResult, study: StudyArm) -> bool:
    if study.learns_while_scored:
        return not method.unfinished
    return method.learning is None or method.learning.ended == method.learning.planned


def _what_to_try(problem: str, study: StudyArm) -> str:
    if study.own_agent and "the agent's first" in problem:
        return "mend the agent, or raise --time-limit or --max-steps"
    if CUT in problem:
        return "allow longer replies with --set model.max_tokens=N"
    if problem.endswith("(context_length)"):
        return "shorten the tasks or --instructions, or use a model with a longer context"
    flag = "--learner-model" if study.learner_model and "the method's own" in problem else "--model"
    if study.small_model:
        return f"try a stronger model with {flag}"
    return f"try --small-model, which holds each reply to a JSON schema, or a stronger model with {flag}"


class AdviceReachesTasks(_StudyGate):
    """Some method's advice reached some task. Otherwise the study would compare the plain agent with itself.

    With `placebo`, both it and `summaries` must reach one.
    """

    required_from_protocol = 3
    name: Literal["advice_reaches_tasks"] = "advice_reaches_tasks"

    def applies_to(self, study: StudyArm) -> bool:
        return needs_reach(study)

    def judge(self, arms: Arms, results: Results) -> Verdict:
        reached: dict[str, int] = {}
        for name, result in results.items():
            if result.unreached:
                return self.verdict(False, result.unreached)
            advised = _advised(arms[name], result)
            silent = [method for method, count in advised.items() if count == 0]
            are_all_silent = bool(silent) and len(silent) == len(advised)
            has_a_placebo = "placebo" in map(method_of, advised)
            spoils_a_control = has_a_placebo and any(method_of(one) in ("summaries", "placebo") for one in silent)
            has_ended = not any(method.unfinished for method in result.methods.values())
            if has_ended and (are_all_silent or spoils_a_control):
                return self.verdict(False, f"no task was given any advice by {', '.join(silent)}")
            reached |= advised
        counts = "; ".join(f"{method} {count:,}" for method, count in reached.items())
        return self.verdict(True, f"scored trials with advice: {counts}" if counts else "no advice was due so far")


def _advised(study: StudyArm, result: StudyResult) -> dict[str, int]:
    """Return how many trials each method advised, if it has ended and had a chance to advise."""
    counts = {}
    for plan in study.prepared.methods:
        method = result.methods[plan.key]
        # A method that advises only on a second attempt has nothing to say where every first attempt succeeds.
        had_no_chance = plan.scores_last_attempt and method.attempts <= method.scored
        # A method that tried its advice in practice may have found that it is better to give none.
        gives_none_by_choice = not method.advised and method.figures.get(PRACTICE_ATTEMPTS)
        if method.advised is not None and not (method.unfinished or had_no_chance or gives_none_by_choice):
            counts[plan.key] = method.advised
    return counts


class _Phase(NamedTuple):
    """A phase counts the trials of all methods."""

    name: str
    planned: int
    ended: int
    failed: int


def _phases(result: StudyResult) -> list[_Phase]:
    methods = result.methods.values()
    tallies = [method.learning for method in methods if method.learning]
    learning = _Phase(
        "learning",
        planned=sum(tally.planned for tally in tallies),
        ended=sum(tally.ended for tally in tallies),
        failed=sum(tally.failed_calls for tally in tallies),
    )
    evaluation = _Phase(
        "evaluation",
        planned=sum(method.scored + method.unfinished for method in methods),
        ended=sum(method.scored for method in methods),
        failed=sum(method.failed_calls for method in methods),
    )
    return [phase for phase in (learning, evaluation) if phase.planned]


class TrialsRan(_StudyGate):
    """Enough of the trials to learn from, and of those to be scored, ended without a failed call."""

    name: Literal["trials_ran"] = "trials_ran"
    at_least: Share = 0.8

    def judge(self, arms: Arms, results: Results) -> Verdict:
        problems, counts = [], []
        for result in results.values():
            for phase, planned, ended, failed in _phases(result):
                if have_too_few_run(failed, planned, self.at_least):
                    problems.append(
                        f"{failed:,} of {planned:,} {phase} trials ended in a failed call, and at least"
                        f" {100 * self.at_least:g}% must end without one"
                    )
                so_far = " so far" if ended < planned else ""
                counts.append(f"{ended - failed:,} of {ended:,} {phase} trials{so_far}")
        detail = "; ".join(problems) or f"{' and '.join(counts)} ended without a failed call"
        episodes = FailureCount.total(method.tries.get("episodes", FailureCount()) for method in _methods(results))
        if episodes.problem:
            detail += f"; the first to fail: {episodes.problem}"
        return self.verdict(not problems, detail)


def _scores_a_memory(study: StudyArm) -> bool:
    if study.is_game or study.only_learns:
        return False
    return any(map(learns, study.methods))


class NoTaskInStore(_StudyGate):
    """No scored task, by its id or by a nearly identical question, is one that a memory has learned from before."""

    name: Literal["no_task_in_store"] = "no_task_in_store"
    within_the_run: bool = Field(default=True, exclude_if=bool)
    """If this is false, only the experiences from a store count, and not the study's own earlier tasks."""

    def applies_to(self, study: StudyArm) -> bool:
        return _scores_a_memory(study)

    def foresee(self, arms: Arms) -> str | None:
        return self._breach(arms)

    def judge(self, arms: Arms, results: Results) -> Verdict:
        if breach := self._breach(arms):
            return self.verdict(False, breach)
        tasks = sum(len(study.prepared.scored_tasks) for study in arms.values())
        memory = "a memory" if self.within_the_run else "the store as it was when the run began"
        return self.verdict(True, f"of {tasks:,} scored tasks, none is a source of {memory}")

    def _breach(self, arms: Arms) -> str | None:
        for study in arms.values():
            found = _overlaps_with_the_store(study)
            if self.within_the_run:
                found += _overlaps_within_the_run(study)
            if found:
                more = f" (and {len(found) - 1} more)" if len(found) > 1 else ""
                return f"{found[0]} in the store or to be learned{more}; evaluate other tasks, or use another store"
        return None


def _overlaps_with_the_store(study: StudyArm) -> list[Overlap]:
    inputs = study.prepared
    prefix = "" if inputs.gaia else "the stored task "  # the tasks of two files may have the same ids by chance
    sources = [(prefix + experience.task, experience.question) for experience in stored_experiences(inputs)]
    return list(overlaps(inputs.scored_tasks, sources))


def _overlaps_within_the_run(study: StudyArm) -> list[Overlap]:
    inputs, scored = study.prepared, study.prepared.scored_tasks
    found = list(overlaps(scored, [(task.id, task.question) for task in inputs.tasks[: inputs.learn]]))
    if study.learns_while_scored:
        order = {task.id: number for number, task in enumerate(scored)}
        # The later seeds shuffle the tasks, but of two that are alike, one always comes first.
        among_the_scored = overlaps(scored, [(task.id, task.question) for task in scored])
        found += [overlap for overlap in among_the_scored if order[overlap.source] < order[overlap.task]]
    return found


class StoreUnchanged(_StudyGate):
    """Each method's memory was the same after the scoring as before it."""

    name: Literal["store_unchanged"] = "store_unchanged"

    def applies_to(self, study: StudyArm) -> bool:
        return _scores_a_memory(study)

    def suits(self, arm: StudyArm) -> bool:
        return not arm.learns_while_scored

    def foresee(self, arms: Arms) -> str | None:
        return _KEEPS_LEARNING if any(study.learns_while_scored for study in arms.values()) else None

    def judge(self, arms: Arms, results: Results) -> Verdict:
        if any(study.learns_while_scored for study in arms.values()):
            return self.verdict(False, _KEEPS_LEARNING)
        for result in results.values():
            if changed := [name for name, method in result.methods.items() if method.changed_when_frozen]:
                return self.verdict(False, f"the memory of {listed(changed)} changed while it was frozen")
        trials = sum(method.scored for method in _methods(results))
        return self.verdict(True, f"{trials:,} trials, with the memories as frozen")


class OnlyExperienceDiffers(_StudyGate):
    """Under each method a task had the same prompt and tools, and the same version of the model answered."""

    name: Literal["only_experience_differs"] = "only_experience_differs"

    def applies_to(self, study: StudyArm) -> bool:
        return not (study.is_game or study.only_learns) and len(study.methods) > 1

    def judge(self, arms: Arms, results: Results) -> Verdict:
        found = [result.fairness for result in results.values() if result.fairness]
        if problem := next((one.problem for one in found if one.problem), ""):
            return self.verdict(False, problem)
        count = sum(one.matched for one in found)
        return self.verdict(True, f"{count:,} matched sets of trials, each with one prompt, set of tools and model")


class NoQuestionFromWeb(_StudyGate):
    """The model saw no result from the web or an MCP server that quoted its question."""

    name: Literal["no_question_from_web"] = "no_question_from_web"

    def applies_to(self, study: StudyArm) -> bool:
        return study.environment_kind == "gaia" or bool(study.tools.web)

    def judge(self, arms: Arms, results: Results) -> Verdict:
        quotes = [quote for method in _methods(results) for quote in method.quotes]
        if seen := [quote.where for quote in quotes if not quote.withheld]:
            return self.verdict(False, f"the question was quoted to the model: {listed(seen, separator='; ')}")
        if withheld := [quote.where for quote in quotes]:
            return self.verdict(True, f"withheld, for quoting the question: {listed(withheld, separator='; ')}")
        kits = [study.prepared.equipment.kit for study in arms.values() if study.prepared.equipment]
        has_web = any(tool.from_outside for kit in kits for tool in kit.tools)
        return self.verdict(True, "no result quoted a question" if has_web else "no tool reached the web")


class OnlyMemoryDiffers(_StudyGate):
    """A study of JitRL and the one that it is held against have the same game and settings, but for the memory."""

    needs = 2
    name: Literal["only_memory_differs"] = "only_memory_differs"

    def applies_to(self, study: StudyArm) -> bool:
        return study.methods == ["jitrl"]

    def foresee(self, arms: Arms) -> str | None:
        pairs = [(name, arm.against) for name, arm in arms.items() if arm.against and arm.against in arms]
        for name, other in pairs:
            if first := next(differences(_without_memory(arms[name]), _without_memory(arms[other])), None):
                field, ours, theirs = first
                return f"{field} is {ours} in {name}, but {theirs} in {other}"
        return None if pairs else 'no arm is compared with another; give one of them against = "OTHER_ARM"'

    def judge(self, arms: Arms, results: Results) -> Verdict:
        breach = self.foresee(arms)
        pairs = ", ".join(f"{name} and {arm.against}" for name, arm in arms.items() if arm.against)
        return self.verdict(breach is None, breach or f"{pairs} differ in nothing but the memory")


def _without_memory(study: StudyArm) -> dict[str, Any]:
    inputs = study.prepared
    of_the_agent = {key: value for key, value in inputs.methods[0].settings.items() if key not in _OF_THE_MEMORY}
    of_the_study = study.model_dump(mode="json", exclude={"against", "settings", "inputs", "episodes", "max_steps"})
    settled = inputs.model_dump(mode="json", include={"episodes", "max_steps", "adventure", "named"})
    return of_the_study | settled | of_the_agent
