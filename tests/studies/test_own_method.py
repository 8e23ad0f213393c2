import json
from pathlib import Path

import pytest

from tests.support.runs import only_run
from tests.support.study import is_attempt, system_of, told

LAST_LESSON = """
import xplearn


@xplearn.method
class LastLesson(xplearn.Method):
    lesson = ""

    def advice(self, task) -> str:
        return self.lesson

    def learn(self, episode) -> None:
        self.lesson = self.ask(f"What should be done differently next time?\\n{episode}")
"""


def code(text):
    Path("mine.py").write_text(text, encoding="utf-8")
    return ["--code", "mine.py"]


def method(body):
    lines = "".join(f"    {line}\n" for line in body.strip("\n").splitlines())
    return code(f"import xplearn\n@xplearn.method\nclass Mine(xplearn.Method):\n{lines}")


@pytest.mark.parametrize("environment", ["book", "textworld", "gym:FrozenLake-v1", "gaia"])
@pytest.mark.slow
def test_a_method_of_ten_lines_runs_anywhere_with_a_budget_resume_and_replay(study, cli, env, cache_home, environment):
    env(XDG_CACHE_HOME=str(cache_home))
    flags = [*code(LAST_LESSON), "--episodes", 2, "--max-steps", 2]
    stopped = study("none,LastLesson", *flags, "--set", "budget.calls=3", on=environment)
    assert (stopped.code, "--code mine.py" in stopped.err) == (3, True)
    done = cli("resume", only_run(), "--code", "mine.py", "--set", "budget.calls=99", "--json")
    own = done.json["arms"]["study"]["methods"]["LastLesson"]
    assert (done.code, own["advised"], own["own_usage"]["calls"], own["memory"]) == (0, 1, 2, ["lesson: Think again."])
    assert [(one["method"], one["against"]) for one in done.json["comparisons"]] == [("LastLesson", "none")]
    assert system_of(stopped.requests[-2]).endswith("\n\nThink again.")
    assert cli("report", only_run(), "--code", "mine.py").err == ""


SPY = """
seen = []
def advice(self, task):
    return f"{len(self.seen)} so far; {task!r}"
def learn(self, episode):
    self.seen.append(1)
    self.ask(repr(episode))
    episode.steps.clear()
"""


def test_an_episode_holds_only_the_feedback_that_is_allowed_and_each_seed_starts_afresh(study):
    done = study("mine", *method(SPY), "--episodes", 2, "--seeds", 2, "--feedback", "none", "--choices", "none")
    seen = [told(request) for request in done.requests if not is_attempt(request)]
    assert (done.code, len(seen), "desk-" in json.dumps(done.requests)) == (0, 4, False)
    assert all("score=None, victory=None" in text and "reward=None" in text for text in seen)
    counts = [system_of(request).split("\n")[-1][0] for request in done.requests if is_attempt(request)]
    assert counts == list("0101")


RECENT = """
import collections
recent = collections.deque(maxlen=9)
def advice(self, task):
    return " ".join({0}.recent)
def learn(self, episode):
    {0}.recent.append(episode.expected)
"""


@pytest.mark.slow
def test_no_state_passes_from_one_seed_to_the_next(study):
    flags = ["--episodes", 2, "--seeds", 2, "--feedback", "answer"]
    own = study("mine", *method(RECENT.format("self")), *flags)
    assert (own.code, own.methods["mine"]["advised"], own.methods["mine"]["memory_entries"]) == (0, 2, 2)
    shared = study("mine", *method(RECENT.format("Mine")), *flags)
    assert (shared.code, "does not replay" in shared.err) == (3, True)


def test_a_method_cannot_catch_a_stop(study):
    swallows = "def learn(self, episode):\n    try:\n        self.ask('Why?')\n    except Exception:\n        pass"
    done = study("mine", *method(swallows), "--set", "budget.calls=1")
    assert done.code == 3
    assert done.methods["mine"]["scored"] == 1  # the stop came as it learned from this first task


@pytest.mark.slow
def test_a_fault_in_a_method_stops_the_run_and_the_mended_code_pays_for_nothing_twice(study, cli):
    body = "def advice(self, task):\n    return 'Try.'\ndef learn(self, episode):\n    1 / (episode.number - {})"
    stopped = study("none,mine", *method(body.format(2)), "--episodes", 3)
    assert (stopped.code, "mine.py, line 7: ZeroDivisionError" in stopped.err, len(stopped.requests)) == (3, True, 5)
    assert (cli("resume", only_run(), *method(body.format(9))).code, len(stopped.requests)) == (0, 6)


def test_a_method_that_does_not_replay_is_not_accepted(study):
    done = study("mine", *method("def advice(self, task):\n    import random\n    return str(random.random())"))
    assert (done.code, "does not replay" in done.err) == (3, True)


def test_embeddings_and_searches_are_recorded_and_counted(study, embeddings):
    body = """
def __init__(self):
    self.past = self.new_store(2)
def advice(self, task):
    return f"{len(self.embed([task.question])[0])} {self.past.nearest(task.question, 5)}"
def learn(self, episode):
    self.past.add(episode.task.question, episode.task.id)
"""
    done = study("mine", *method(body), "--episodes", 4, "--in-order")
    assert (done.code, done.methods["mine"]["searches"]) == (0, 7)
    assert system_of(done.requests[-1]).endswith("384 ['t1', 't2']")


@pytest.mark.parametrize(("returned", "exit_code"), [("0.25 * (expected == 'desk-bees')", 0), ("2", 3), ("'yes'", 3)])
def test_a_scorer_from_your_code_gives_a_score_from_0_to_1(study, returned, exit_code):
    scorer = code(f"import xplearn\n@xplearn.scorer\ndef lenient(answer, expected):\n    return {returned}\n")
    done = study("none", *scorer, "--episodes", 4, "--in-order")
    assert done.code == exit_code
    if exit_code:
        assert "should return True, False or a number from 0 to 1" in done.err
    else:
        assert (done.methods["none"]["score"]["mean"], done.json["arms"]["study"]["measure"]) == (0.0625, "mean score")


def test_a_class_may_not_take_the_name_of_a_shipped_method(study):
    assert "name of the shipped method ace" in study("ace", *code(LAST_LESSON.replace("LastLesson", "ACE"))).refusal()
