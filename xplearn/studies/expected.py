"""A study's calls and tokens are estimated from its tasks and settings, and from replies of a typical length."""

from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

from xplearn.campaign.arm import ExpectedCalls
from xplearn.core.files import validate
from xplearn.methods.catalog import find_method, learns
from xplearn.methods.forecast import SUCCESS_RATE, WORDING, Situation
from xplearn.methods.room import tokens_in
from xplearn.studies.inputs import MethodPlan
from xplearn.studies.monitor import trials_of
from xplearn.studies.planning_methods import model_to_call
from xplearn.studies.settings import StudySettings

SAMPLE = 1000
POINTS = 10
"""A memory that grows is looked at so many times along its tasks."""
BARE_ANSWER, SHORT_REPLY, FREE_REPLY = 10, 60, 200
MOST_STEPS_WITH_TOOLS = 8
TOOL, SHORT_RESULT, LONG_RESULT = 60, 100, 800
"""A tool's description has about so many tokens, and so has its result for a small model, or for any other."""
OBSERVATION, EARLIER_MOVE, MOST_EARLIER_MOVES = 100, 25, 30
JUDGES_WORDING = 300


class _Attempt(NamedTuple):
    """An attempt makes so many calls, whose prompts, without any advice, and replies have so many tokens each."""

    calls: float
    prompt: float
    reply: float
    episode: float


def expected_calls(study: StudySettings, most_reply_tokens: int) -> Iterator[ExpectedCalls]:
    attempt = _in_a_game(study) if study.is_game else _at_a_task(study)
    attempt = attempt._replace(reply=min(attempt.reply, most_reply_tokens))
    for plan in study.prepared.methods:
        learning, scored = (len(study.all_seeds) * count for count in trials_of(study, plan))
        learned_first, episodes = study.prepared.learn, study.prepared.episodes
        for point in range(POINTS):
            progress = (point + 0.5) / POINTS
            yield from _trials(study, plan, attempt, learning / POINTS, progress * learned_first, is_scored=False)
            learned_since = progress * (episodes - learned_first) if study.learns_while_scored else 0
            yield from _trials(study, plan, attempt, scored / POINTS, learned_first + learned_since, is_scored=True)


def _trials(
    study: StudySettings, plan: MethodPlan, attempt: _Attempt, trials: float, learned: float, *, is_scored: bool
) -> Iterator[ExpectedCalls]:
    """Yield the calls of so many trials, given how many tasks the method has learned from before them."""
    inputs, kind = study.prepared, find_method(plan.name)
    if (started := inputs.start_from.get(plan.follows or plan.name)) is not None:
        learned += len(started.file.seen)
    situation = Situation(attempt.episode, learned, study.feedback, study.small_model)
    forecast = kind.forecast(validate(kind.Settings, plan.settings, f"settings.{plan.name}"), situation)
    is_learned = not is_scored or study.learns_while_scored
    attempts = trials * sum((1 - SUCCESS_RATE) ** earlier for earlier in range(plan.attempts if is_learned else 1))
    model, advice = model_to_call(study, plan), forecast.advice if is_scored or not study.unaided else 0
    if plan.calls_a_step:
        takes_notes = study.is_game and plan.has_own_agent
        yield ExpectedCalls(model, attempts * attempt.calls * (1 + takes_notes), attempt.prompt + advice, attempt.reply)
    if is_learned and learns(plan.name):
        prompt = forecast.prompt + tokens_in(inputs.instructions)
        yield ExpectedCalls(study.learner_model or model, attempts * forecast.calls, prompt, forecast.reply)
    if inputs.judge:
        yield ExpectedCalls(study.judge_model, attempts, JUDGES_WORDING + attempt.episode, SHORT_REPLY)


def _at_a_task(study: StudySettings) -> _Attempt:
    inputs, equipment = study.prepared, study.prepared.equipment
    assert inputs.solver is not None
    question = fmean(tokens_in(task.question) for task in inputs.tasks[:SAMPLE])
    prompt = tokens_in(inputs.solver.prompt.system + inputs.instructions + ", ".join(inputs.choices)) + question
    is_short = inputs.dialect == "schema"
    if not (equipment and equipment.kit.tools):
        reply = FREE_REPLY if not is_short else BARE_ANSWER if inputs.choices else SHORT_REPLY
        return _Attempt(1, prompt + WORDING / 2, reply, episode=question + 2 * BARE_ANSWER)
    steps, reply = min(inputs.max_steps, MOST_STEPS_WITH_TOOLS), SHORT_REPLY if is_short else FREE_REPLY
    step = reply + (SHORT_RESULT if is_short else LONG_RESULT)
    prompt += WORDING + TOOL * len(equipment.kit.tools) + step * (steps - 1) / 2
    return _Attempt(steps, prompt, reply, episode=question + SHORT_RESULT * steps)


def _in_a_game(study: StudySettings) -> _Attempt:
    """An episode is taken to last until its limit of steps."""
    steps = study.prepared.max_steps
    prompt = WORDING + OBSERVATION + EARLIER_MOVE * min(steps / 2, MOST_EARLIER_MOVES)
    return _Attempt(steps, prompt, SHORT_REPLY if study.small_model else FREE_REPLY / 2, EARLIER_MOVE * steps)
