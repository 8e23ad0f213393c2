"""`xplearn export --memory` writes what a method learned, and a loaded memory advises as the study did."""

import shutil
from pathlib import Path

import jsonschema
import pytest

import xplearn
from tests.released.test_requests import model as player_or_pupil
from tests.studies.test_context import CONTEXT, within, wordy_teacher
from tests.support.runs import only_run, read, write
from tests.support.server import error
from tests.support.study import is_attempt, pupil, rows, write_tasks
from tests.test_docs import example
from xplearn.core import shipped
from xplearn.memories.file import question_hash, read_memory, restore
from xplearn.memories.states import STATES
from xplearn.memories.unrecorded import blank_recorder
from xplearn.methods.catalog import METHODS, advises, learns
from xplearn.methods.context import MethodContext

ADVISERS = [name for name in METHODS if advises(name) and learns(name) and name not in ("reflexion", "gepa")]
MINE = """
import xplearn

@xplearn.method
class Notes(xplearn.Method):
    def __init__(self):
        self.store, self.counts = self.new_store(), {}

    def advice(self, task):
        return f"{self.store.nearest(task.question, 2)} {self.counts}"

    def learn(self, episode):
        self.store.add(episode.task.question, (episode.expected, episode.victory))
        self.counts[episode.expected] = self.counts.get(episode.expected, 0) + 1
"""


@pytest.fixture(scope="module")
def schema():
    return read(shipped.ROOT / "schemas" / "method-memory.schema.json")


def setting(*settings):
    return [word for one in settings for word in ("--set", f"arms.study.{one}")]


def episodes_of(method, phase):
    episodes = xplearn.load(only_run()).episodes
    return [one for one in episodes if one["method"] == method and one["phase"] == phase]


def assert_same_advice(memory, scored):
    assert any(one["advice"] for one in scored)
    for one in scored:
        assert memory.advice(one["question"]) == one["advice"]


def test_every_shipped_method_that_learns_has_a_saved_form():
    assert set(STATES) == set(filter(learns, METHODS))


@pytest.mark.parametrize("method", ADVISERS)
@pytest.mark.slow
def test_the_advice_is_that_of_the_study(study, export, method, schema):
    study(method, "--learn", 8, *(setting("settings.expel.batch=3") if method == "expel" else []))
    path = export(method)
    assert_same_advice(xplearn.load_memory(path), episodes_of(method, "evaluation"))
    assert set(read(path)["seen"]) == {question_hash(one["question"]) for one in episodes_of(method, "training")}
    jsonschema.validate(read(path), schema)
    xplearn.load_memory(path).save("again.json")
    assert Path("again.json").read_bytes() == path.read_bytes()


@pytest.mark.parametrize("method", [name for name in ADVISERS if name != "cheatsheet"])  # its sheet stays short here
@pytest.mark.slow
def test_the_advice_is_that_of_the_study_where_the_context_narrowed_it(study, export, method):
    write_tasks([row | {"question": f"{row['question']} {'and so on ' * 25}"} for row in rows(12)])
    more = {"reasoning-bank": ["count=9"], "expel": ["batch=1"], "examples": ["count=9"]}.get(method, [])
    flags = setting(*(f"settings.{method}.{one}" for one in more))
    study(method, "--learn", 10, *flags, model=within(CONTEXT, pupil(knows=bool, teach=wordy_teacher)))
    path = export(method)
    assert read(path)["context"]["room_tokens"] < CONTEXT / 4
    assert_same_advice(xplearn.load_memory(path), episodes_of(method, "evaluation"))


def test_the_advice_is_that_of_the_study_where_a_limit_dropped_entries(study, export):
    """Among the entries that are kept, `apple` is the rarer word. Among all that were learned, `pear` is."""
    questions = ["apple a", "apple b", "apple c", "apple d", "apple e", "pear f", "pear g", "apple pear"]
    write_tasks([{"question": question, "answer": f"desk-{question[-1]}"} for question in questions])
    flags = setting("settings.examples.limit=3", "settings.examples.count=1")
    study("examples", "--learn", 7, "--in-order", *flags, model=pupil())
    assert_same_advice(xplearn.load_memory(export("examples")), episodes_of("examples", "evaluation"))


@pytest.mark.slow
def test_the_advice_is_that_of_the_study_with_the_real_embedding_model(study, export, embeddings):
    study("examples", "--learn", 80, "--retrieval", "semantic", on="routing", model=pupil())
    path, scored = export("examples"), episodes_of("examples", "evaluation")
    assert read(path)["context"]["retrieval"]["mode"] == "semantic"
    for _ in ("embedded", "from the cache"):
        assert_same_advice(xplearn.load_memory(path), scored)


def test_copy_nearest_chooses_the_answers_of_the_study(study, export):
    study("none,copy-nearest", "--learn", 8)
    memory = xplearn.load_memory(export("copy-nearest"))
    for one in episodes_of("copy-nearest", "evaluation"):
        assert memory.choose(one["question"], answer="mine") == one["answer"]
        assert memory.advice(one["question"]) == ""


@pytest.mark.parametrize("method", ADVISERS)
@pytest.mark.slow
def test_learning_in_use_gives_what_learning_in_a_study_gives(study, export, serve, method):
    done = study(method, "--learn", 8, model=pupil(knows=bool))
    path = export(method)
    learned = read(path)["state"]
    empty = {key: [] for key, value in learned.items() if isinstance(value, list)}
    write(Path("empty.json"), read(path) | {"state": empty})

    server = serve(pupil())
    memory = xplearn.load_memory("empty.json", model="m", base_url=server.url)
    for one in episodes_of(method, "training"):
        assert memory.learn(one["question"], one["answer"], expected=one["expected"]) == []
    assert_same_advice(memory, episodes_of(method, "evaluation"))
    own_calls = [request["messages"] for request in done.requests if not is_attempt(request)]
    assert [request["messages"] for request in server.requests] == own_calls


@pytest.mark.parametrize("method", ["reflexion", "jitrl", "q-learning"])
@pytest.mark.slow
def test_the_memory_of_a_game_is_restored_whole(study, export, method, schema):
    study(f"none,{method}", "--episodes", 2, "--max-steps", 2, on="book", model=player_or_pupil)
    path = export(method)
    jsonschema.validate(read(path), schema)
    file, kind = read_memory(path), METHODS[method]
    assert file.entries()
    fresh = kind.create(MethodContext(None, blank_recorder(), 0, episodes=2), kind.Settings(**file.method.settings))
    restore(fresh, file, path)
    assert fresh.save_state() == file.state
    if method == "reflexion":
        assert file.state["plans"][-1] in xplearn.load_memory(path).advice("The game begins.")
    else:
        with pytest.raises(xplearn.BadInput, match="games"):
            xplearn.load_memory(path)


@pytest.mark.slow
def test_a_users_method_needs_its_code(study, export, cli, monkeypatch):
    Path("mine.py").write_text(MINE)
    study("Notes", "--learn", 8, "--code", "mine.py")
    path, scored = export("notes", "--code", "mine.py"), episodes_of("Notes", "evaluation")

    monkeypatch.setattr("xplearn.core.plugins.registered", {})
    assert "--code" in cli("export", only_run(), "--memory", "Notes").refusal()
    assert len(cli("kb", "list", "--memory", path, "--json").json) == 8 + len(read(path)["state"]["counts"])
    with pytest.raises(xplearn.BadInput, match="code="):
        xplearn.load_memory(path)
    assert_same_advice(xplearn.load_memory(path, code="mine.py"), scored)


def test_the_file_names_its_source_and_is_the_first_seeds(study, export, cli):
    done = study("examples", "--seeds", 2, "--episodes", 6)
    first, second = read(export("examples")), read(export("examples", "--seed", 1))
    assert first["source"].items() >= {"run": done.run.name, "tasks": "tasks.csv", "model": "m", "seed": 0}.items()
    assert second["source"]["seed"] == 1
    assert first["state"] != second["state"]
    assert first["seen"] == second["seen"]
    assert "--seed" in cli("export", done.run, "--memory", "examples", "--seed", 2).refusal()


@pytest.mark.parametrize("is_public", [False, True])
def test_the_file_is_private_if_the_tasks_are(study, export, is_public):
    study("history", "--episodes", 3, *["--public"] * is_public)
    path = export("history", "-o", "out/memory.json")
    assert read(path)["private"] is not is_public
    assert Path("out/.gitignore").exists() is not is_public


def test_a_file_that_has_learned_since_is_not_overwritten(study, export, cli):
    done = study("history", "--episodes", 3)
    memory = xplearn.load_memory(export("history", "-o", "memory.json"))
    export("history", "-o", "memory.json")
    memory.learn("Why?", "So.")
    memory.save("memory.json")
    assert "exists" in cli("export", done.run, "--memory", "history", "-o", "memory.json").refusal()
    assert read(Path("memory.json"))["source"]["learned_since"] == 1


def test_a_method_without_a_memory_is_refused(study, cli):
    done = study("none,history,reflexion", "--episodes", 3)
    for name in ("none", "retry", "reflexion", "ace"):
        assert "history" in cli("export", done.run, "--memory", name).refusal()
    assert "--csv" in cli("export", done.run, "--memory", "history", "--csv").refusal()
    assert "--memory" in cli("export", done.run, "--seed", 0).refusal()
    assert not Path("exports").exists()


def test_an_unfinished_run_is_refused(study, cli):
    done = study("history", model=lambda request: error(401), code=3)
    assert "resume" in cli("export", done.run, "--memory", "history").refusal()


def test_a_rejected_run_is_refused(study, cli):
    done = study("history", "--model", "another", code=1, model=lambda request: pupil()(request | {"model": "m"}))
    assert "rejected" in cli("export", done.run, "--memory", "history").refusal()


def test_a_changed_record_gives_no_memory(study, cli):
    done = study("history", "--episodes", 3)
    (cassette,) = done.run.glob("study-history-*.jsonl")
    cassette.write_text(cassette.read_text().replace("FINAL ANSWER: ", "FINAL ANSWER: x"))
    assert cli("export", done.run, "--memory", "history").code == 1
    assert not Path("exports").exists()


def test_a_run_of_0_2_0_is_to_be_run_again_from_its_replies(cli):
    shutil.copytree(Path(__file__).parents[1] / "released" / "0.2.0" / "study", ".", dirs_exist_ok=True)
    assert "--reuse" in cli("export", only_run(), "--memory", "examples").refusal()


@pytest.mark.slow
def test_the_manuals_example_learns(cli, embeddings):
    assert cli("export", "routing", "--memory", "examples", "-o", "memory.json").code == 0
    names = {}
    exec(example("memory.md", "python"), names)
    assert "Right answer:" in names["system_prompt"]
    assert "Task: My parcel is late." in xplearn.load_memory("memory.json").advice("My parcel is late.")
