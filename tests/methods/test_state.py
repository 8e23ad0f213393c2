"""A method saves all that it has learned as JSON, and has a version of its own."""

import json
import random
from collections import Counter, defaultdict, deque
from dataclasses import dataclass

import pytest

from tests.released.test_requests import model
from tests.support.runs import only_run, statuses
from tests.support.study import rows, write_tasks
from xplearn.campaign.episodes import Task
from xplearn.core.data import canonical
from xplearn.core.errors import BadInput
from xplearn.methods.catalog import METHODS, learns
from xplearn.methods.method import Method
from xplearn.studies.learner import Learner

ONLY_IN_GAMES = ["jitrl", "jitrl-static", "q-learning"]
ON_TASKS = [name for name in METHODS if learns(name) and name not in (*ONLY_IN_GAMES, "gepa")]  # it takes no stream


@pytest.fixture
def study(cli, serve):
    def run(*flags):
        server = serve(model)
        done = cli("study", *flags, "--base-url", server.url, "--model", "m", "--retrieval", "keyword", "--json")
        assert done.code == 0, done.err
        done.requests = server.requests
        return done

    write_tasks(rows(10))
    return run


def keep_the_luck(old, new):
    """A random stream is nothing that a method learned, so it is not saved."""
    for name, value in vars(old).items():
        if isinstance(value, random.Random):
            setattr(new, name, value)
        elif name in ("player", "learner"):
            keep_the_luck(value, getattr(new, name))


def restore_after_each_task(monkeypatch):
    learn = Learner.learn

    def learn_and_restore(learner, trial):
        learn(learner, trial)
        old = learner.method
        learner.method = type(old).create(old.context, old.settings)
        learner.method.restore_state(json.loads(canonical(old.save_state())))
        keep_the_luck(old, learner.method)

    monkeypatch.setattr(Learner, "learn", learn_and_restore)


@pytest.mark.parametrize(
    "flags",
    [
        ["tasks.csv", "--methods", ",".join(["none", *ON_TASKS])],
        ["book", "--methods", ",".join(["history", *ONLY_IN_GAMES]), "--episodes", 4, "--max-steps", 4],
    ],
    ids=["tasks", "game"],
)
@pytest.mark.slow
def test_a_restored_method_goes_on_as_the_saved_one_would(study, monkeypatch, flags):
    undisturbed = study(*flags)
    restore_after_each_task(monkeypatch)
    restored = study(*flags)
    assert restored.requests == undisturbed.requests
    for name, figures in restored.json["arms"]["study"]["methods"].items():
        expected = undisturbed.json["arms"]["study"]["methods"][name]
        assert figures["curve"] == expected["curve"], name
        assert figures["memory"] == expected["memory"], name


@dataclass
class Lesson:
    text: str


class Mine(Method):
    saved_types = (Lesson,)

    def __init__(self):
        self.by_topic = defaultdict(list)
        self.nested = defaultdict(lambda: defaultdict(int))


def test_the_state_of_a_users_method_is_its_attributes():
    saved = Mine()
    saved.by_topic["b"].append(Lesson("Look twice."))
    saved.by_topic["a"].append(Task("t1", "Why?"))
    saved.counts, saved.latest, saved.seen = Counter({(1, 2): 3}), deque([0.5], maxlen=2), {"y", "x"}
    saved.least, saved.prices = float("inf"), {"$set": [1]}
    saved.nested["a"]["b"] += 1
    restored = Mine()
    restored.restore_state(json.loads(json.dumps(saved.save_state(), allow_nan=False)))
    assert vars(restored) == vars(saved)
    assert list(restored.by_topic) == ["b", "a"]
    assert restored.by_topic["new"] == []
    assert restored.nested["a"]["new"] == 0
    assert restored.latest.maxlen == 2


def test_a_users_dict_is_saved_as_an_object():
    method = Mine()
    method.by_topic["bees"].append(Lesson("Look twice."))
    assert method.save_state()["by_topic"] == {"bees": [{"$Lesson": {"text": "Look twice."}}]}


@pytest.mark.parametrize("name", ["context", "advice", "__class__", "__dict__"])
def test_a_state_replaces_nothing_but_what_is_learned(name):
    with pytest.raises(BadInput, match=name):
        Mine().restore_state({name: {}})


def test_an_attribute_that_json_cannot_hold_is_named():
    method = Mine()
    method.handle = object()
    with pytest.raises(BadInput, match=r"self\.handle"):
        method.save_state()


@pytest.mark.parametrize(("changed", "replay"), [("examples", "not checked"), ("ace", "passed")])
def test_a_new_version_of_a_method_affects_only_the_runs_that_used_it(study, cli, monkeypatch, changed, replay):
    study("tasks.csv", "--methods", "none,examples")
    monkeypatch.setattr(METHODS[changed], "version", 99)
    found = statuses(cli("audit", only_run(), "--json"))
    assert found["replay"] == replay
    assert "failed" not in found.values()
