"""A loaded memory advises, learns and saves in a user's program, and trusts nothing in its file."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import xplearn
from tests.support.gaia import reply
from tests.support.runs import read, write
from tests.support.server import error
from tests.support.study import teacher
from xplearn import BadInput, load_memory
from xplearn.memories.file import question_hash, read_memory
from xplearn.methods.catalog import METHODS
from xplearn.methods.summaries.method import SummariesSettings

EMPTY = {
    "examples": {"examples": []},
    "history": {"episodes": []},
    "ace": {"playbook": []},
    "summaries": {"experiences": []},
    "copy-nearest": {"answers": []},
}


def edit(path, place, value):
    data = read(path)
    *steps, last = [int(step) if step.isdigit() else step for step in place.split(".")]
    table = data
    for step in steps:
        table = table[step]
    table[last] = value
    write(path, data)
    return path


def emptied(path, method):
    settings = SummariesSettings.model_validate({}, context={"folder": Path()}).plain() if method == "summaries" else {}
    edit(path, "method", {"name": method, "version": METHODS[method].version, "settings": settings})
    return edit(path, "state", EMPTY[method])


def test_version_1_opens(sample):
    advice = load_memory(sample).advice("Case n99 about bees")
    assert "Right answer: desk-bees" in advice
    assert "1. Use desk-" in advice
    assert question_hash("case N2, about bees?") in read_memory(sample).seen


def test_the_older_name_still_means_the_players_memory():
    assert xplearn.Memory(experiences=[]).experiences == []


def test_what_is_learned_is_advised_saved_and_known_as_seen(sample):
    memory = load_memory(emptied(sample, "examples"))
    assert memory.advice("Where is my card?") == ""
    assert memory.choose("Where is my card?", answer="top_up") == "top_up"
    memory.learn("Where is my card?", answer="top_up", expected="card_arrival")
    memory.learn("Write a card", answer="Dear Sir", score=0.5, feedback="Too formal.")
    memory.save("later.json")

    advice = load_memory("later.json").advice("My card?")
    assert advice == memory.advice("My card?")
    assert "Outcome: failure\nRight answer: card_arrival" in advice
    assert "0.5 of 1\nFeedback: Too formal." in advice
    later = read_memory(Path("later.json"))
    assert set(later.seen) == {*read(sample)["seen"], question_hash("where is my card"), question_hash("Write a card")}
    assert later.source.learned_since == 2


def test_a_public_memory_becomes_private_when_it_learns(sample):
    memory = load_memory(emptied(sample, "history"))
    memory.save(sample)
    assert not Path(".gitignore").exists()
    memory.learn("My secret", "So.")
    memory.save(sample)
    assert "/memory.json" in Path(".gitignore").read_text().split()


def test_entries_that_a_person_adds_are_advised_and_count_as_seen(sample):
    edit(sample, "state.rules.0", {"text": "Be brief."})
    edit(sample, "state.examples.0", {"question": "Who keeps llamas?", "episode": ["Ask the farm."]})
    advice = load_memory(sample).advice("llamas")
    assert "Ask the farm." in advice
    assert "1. Be brief." in advice
    assert question_hash("Who keeps llamas?") in read_memory(sample).seen_hashes()


def test_a_new_bullet_gets_the_next_number_and_none_is_lost(sample):
    edit(emptied(sample, "ace"), "state.playbook", [{"text": "New."}, {"number": 4, "text": "Old."}])
    playbook = load_memory(sample).advice("Why?").partition("\n\n")[0]
    assert playbook.splitlines()[2:] == ["[4] Old. (helpful 0, harmful 0)", "[5] New. (helpful 0, harmful 0)"]
    with pytest.raises(BadInput, match="number"):
        load_memory(edit(sample, "state.playbook.0.number", 4))


@pytest.mark.parametrize(
    ("method", "given", "cause"),
    [
        ("history", {"score": 2}, "score"),
        ("history", {"score": float("nan")}, "score"),
        ("history", {"score": "1"}, "score"),
        ("history", {"expected": 4}, "expected"),
        ("copy-nearest", {"score": 1}, "expected"),
        ("summaries", {}, "score"),
        ("ace", {"score": 1}, "model"),
    ],
)
def test_what_cannot_be_learned_changes_nothing(sample, env, method, given, cause):
    env(OPENAI_API_KEY="sk-set-for-something-else")
    memory = load_memory(emptied(sample, method))
    with pytest.raises(BadInput, match=cause):
        memory.learn("Why?", "So.", **given)
    memory.save("after.json")
    assert read(Path("after.json"))["seen"] == read(sample)["seen"]
    assert not read_memory(Path("after.json")).entries()


def test_learning_can_be_repeated_after_the_model_failed(sample, serve, clock):
    answers = [lambda request: error(401), teacher]
    server = serve(lambda request: answers.pop(0)(request))
    memory = load_memory(edit(sample, "method.settings.batch", 1), model="m", base_url=server.url)
    with pytest.raises(xplearn.Stopped):
        memory.learn("Llamas?", "desk-farm", score=1)
    assert "desk-farm" not in memory.advice("Llamas?")
    memory.learn("Llamas?", "desk-farm", score=1)
    assert memory.advice("Llamas?").count("Answer given: desk-farm") == 1
    assert "Use desk-farm." in memory.advice("Llamas?")


def test_a_reply_that_teaches_nothing_is_reported(sample, serve):
    server = serve(lambda request: reply(request, "No JSON."))
    (problem,) = load_memory(emptied(sample, "summaries"), model="m", base_url=server.url).learn("Why?", "So.", score=1)
    assert "JSON" in problem


def test_advice_is_given_while_learning_waits_for_the_model(sample, serve):
    def slow_teacher(request):
        given.append(pool.submit(memory.advice, "Another task").result(timeout=30))
        return teacher(request)

    given = []
    memory = load_memory(emptied(sample, "ace"), model="m", base_url=serve(slow_teacher).url)
    with ThreadPoolExecutor(1) as pool:
        memory.learn("Why?", "So.", expected="desk-bees")
    assert given == ["", ""]
    assert "desk-bees" in memory.advice("Another task")


def test_threads_lose_nothing_and_always_find_a_whole_file(sample):
    memories = [load_memory(emptied(sample, "examples")), load_memory(sample)]
    start = threading.Barrier(4)

    def work(worker):
        start.wait()
        for number in range(8):
            memories[0].learn(f"w{worker}n{number}", "So.", score=1)
            assert f"w{worker}n{number}" in memories[0].advice(f"w{worker}n{number}")
            memories[worker % 2].save(sample)
            read_memory(sample)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    memories[0].save(sample)
    assert len(read_memory(sample).entries()) == 32


def test_a_failed_save_leaves_the_old_file_and_a_good_one_its_mode(sample, monkeypatch):
    memory, before = load_memory(emptied(sample, "history")), sample.read_bytes()
    memory.learn("Why? \ud800", "So.")
    sample.chmod(0o600)
    with monkeypatch.context() as patch, pytest.raises(BadInput, match="limit"):
        patch.setattr("xplearn.core.files.JSON_LIMIT", 100)
        memory.save(sample)
    assert sample.read_bytes() == before
    memory.save(sample)
    assert sample.stat().st_mode & 0o777 == 0o600
    assert sorted(path.name for path in Path().iterdir()) == [".gitignore", "memory.json"]


def test_the_file_chooses_no_model(sample, serve):
    server = serve(teacher)
    edit(emptied(sample, "summaries"), "method.settings.summary.model", "costly")
    load_memory(edit(sample, "source.model", "costly"), model="m", base_url=server.url).learn("Why?", "So.", score=1)
    assert [request["model"] for request in server.requests] == ["m"]


@pytest.mark.parametrize("prompt", ["prompt.toml", {"like": "prompt.toml"}])
def test_the_file_names_no_path(sample, prompt):
    Path("prompt.toml").write_text('system = "Say so."\ntrajectory = "$question"')
    with pytest.raises(BadInput, match="prompt"):
        load_memory(edit(emptied(sample, "summaries"), "method.settings.summary.prompt", prompt))


def test_only_the_caller_chooses_an_embedding_model(sample, cli, monkeypatch):
    def load(name, threads):
        raise LookupError(name)

    monkeypatch.setattr("xplearn.methods.retrieval.embeddings._load", load)
    edit(sample, "context.retrieval", {"mode": "semantic", "embedding_model": "stranger/model"})
    with pytest.raises(BadInput, match="embedding_model"):
        load_memory(sample)
    assert "--embedding-model" in cli("kb", "search", "bees", "--memory", sample).refusal()
    with pytest.raises(LookupError, match="my/model"):
        load_memory(sample, embedding_model="my/model")


def test_the_name_of_a_method_imports_nothing(sample, monkeypatch):
    monkeypatch.setattr("xplearn.core.plugins._load_installed", lambda: pytest.fail("plugins were imported"))
    Path("Mine.py").write_text("raise SystemExit")
    with pytest.raises(BadInput, match="own method"):
        load_memory(edit(sample, "method.name", "Mine"))


@pytest.mark.parametrize("saved", [{"$store": 1}, {"$os.system": "x"}, {"$set": [[]]}, {"$Task": {}}, {"$dict": [1]}])
def test_a_users_state_that_was_edited_badly_is_refused(sample, saved):
    @xplearn.method
    class Mine(xplearn.Method):
        pass

    edit(sample, "method", {"name": "Mine", "version": 1, "settings": {}})
    with pytest.raises(BadInput, match="state"):
        load_memory(edit(sample, "state", {"notes": saved}))


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        ("schema_version", 2, "newer"),
        ("schema_version", "1", "schema_version"),
        ("method.version", 99, "newer"),
        ("method.name", "none", "no memory"),
        ("method.settings.count", -1, "count"),
        ("context.base_url", "http://127.0.0.1:1/v1", "unknown key"),
        ("state.rules.0", "Be brief.", r"rules\[0\]"),
        ("state.examples.1.questoin", "Why?", "did you mean"),
        ("seen.0", "Why?", "seen"),
    ],
)
def test_a_bad_edit_is_named(sample, place, value, cause):
    with pytest.raises(BadInput, match=cause):
        load_memory(edit(sample, place, value))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "JSON"),
        (b'{"schema_version": 1, "source": {', "JSON"),
        (b"[" * 100_000, "JSON"),
        (b"\xff\xfe{\x00}\x00", "UTF-8"),
        (b"[]", "not a method's memory"),
        (b'{"schema_version": 1, "experiences": []}', "not a method's memory"),
    ],
    ids=["empty", "truncated", "deep", "UTF-16", "list", "another format"],
)
def test_a_damaged_file_is_refused(sample, cli, content, cause):
    sample.write_bytes(content)
    assert cause in cli("kb", "list", "--memory", sample).refusal()


def test_a_huge_file_is_refused_unread(sample):
    with sample.open("ab") as file:
        file.truncate(300 << 20)
    with pytest.raises(BadInput, match="limit"):
        load_memory(sample)


def test_a_file_from_a_windows_editor_means_the_same(sample):
    advice = load_memory(sample).advice("bees")
    sample.write_text(json.dumps(read(sample), indent=4, sort_keys=True), encoding="utf-8-sig", newline="\r\n")
    assert load_memory(sample).advice("bees") == advice


def test_kb_lists_shows_and_finds_the_entries(sample, cli):
    state, named = read(sample)["state"], ["--memory", sample]
    listed = cli("kb", "list", *named, "--json").json
    assert [one["entry"] for one in listed] == state["rules"] + state["examples"]
    assert state["rules"][0]["text"] in cli("kb", "show", "rules.1", *named).out
    (found,) = cli("kb", "search", "n2 bees", *named, "--top-k", 1, "--json").json
    assert found["entry"]["question"] == "Case n2 about bees"
    assert "no entry" in cli("kb", "show", "rules.99", *named).refusal()
    assert "--level" in cli("kb", "search", "bees", *named, "--level", 1).refusal()


def test_kb_prints_no_control_code(sample, cli):
    edit(edit(sample, "state.rules.0.text", "\x1b[2J"), "source.tasks", "\x1b[2J")
    for done in (cli("kb", "list", "--memory", sample), cli("kb", "show", "rules.1", "--memory", sample)):
        assert "[2J" in done.out
        assert "\x1b" not in done.out + done.err


def test_kb_browses_a_method_of_a_run(study, cli):
    run = study("history", "--episodes", 3).run
    assert len(cli("kb", "list", "--run", run, "--memory", "history", "--json").json) == 3


def test_kb_browses_the_file_that_adventures_keep(cli):
    flags = ["--episodes", 2, "-n", 2, "--memory", "m.jsonl"]
    assert cli("adventure", "--memory-only", *flags).code == 0
    assert len(cli("kb", "list", "--memory", "m.jsonl", "--json").json) == 2
