"""An agent that is broken scores alike under every method, which must not pass for "no memory helps"."""

from collections.abc import Mapping, Sequence

from xplearn.core.data import brief
from xplearn.methods.catalog import find_method
from xplearn.methods.method import chooses_answers
from xplearn.studies.log import Log
from xplearn.studies.settings import StudySettings

FEWEST_TASKS = 5


def sign_of_a_broken_agent(study: StudySettings, logs: Mapping[str, Sequence[Log]]) -> str:
    """Return what shows that the agent's answers say nothing about any memory, or an empty text."""
    plans = [plan for plan in study.prepared.methods if not plan.has_own_agent]
    of_the_agent = [log for plan in plans if not chooses_answers(find_method(plan.name)) for log in logs[plan.key]]
    if not of_the_agent or min(len(log.scored) for log in of_the_agent) < FEWEST_TASKS:
        return ""
    answers = {answer for log in of_the_agent for answer in log.some_answers}
    wrong = next((log.first_wrong_answer for log in of_the_agent if log.first_wrong_answer), None)
    if wrong and len(answers) == 1:
        return f"The agent gave the same answer to every task: {brief(wrong.answer)}."
    if any(trial.reward for log in of_the_agent for repeats in log.scored.values() for trial in repeats):
        return ""
    example = f" It gave {brief(wrong.answer)} for {brief(wrong.expected)}." if wrong else ""
    return f"The agent scored 0 on every task, under every method.{example}"
