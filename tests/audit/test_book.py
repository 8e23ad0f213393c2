import hashlib
import json
import re
import shutil
from functools import cache
from pathlib import Path

import pytest

from tests.support.runs import failures, read, statuses, write
from xplearn.audit.book import learner
from xplearn.core.events import ignore

BOOK = Path("book")
FILES = ["evidence.json", "experiment_results.json", "llm_experiences.json", "execution_manifest.json"]
retrained = cache(lambda *arguments, retrain=learner.retrain: retrain(*arguments, ignore))


@pytest.fixture
def book(reference, monkeypatch):
    """A copy that may be edited. Each training is done once."""
    monkeypatch.setattr(learner, "retrain", lambda *arguments: retrained(*arguments[:-1]))
    BOOK.mkdir()
    for path in (reference / "book-7-2").iterdir():
        shutil.copyfile(path, BOOK / path.name)
    return BOOK


def mend_hashes():
    evidence = read(BOOK / "evidence.json")
    for name in FILES[1:]:
        if read(BOOK / name) and name in evidence["artifact_sha256"]:
            evidence["artifact_sha256"][name] = hashlib.sha256((BOOK / name).read_bytes()).hexdigest()
    write(BOOK / "evidence.json", evidence)


def replace_everywhere(old, new):
    for name in FILES:
        (BOOK / name).write_text(json.dumps(read(BOOK / name)).replace(old, new), encoding="utf-8")
    mend_hashes()


@pytest.mark.slow
def test_the_real_record_passes_every_check_and_its_pickle_is_never_loaded(reference, cli, monkeypatch):
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.setattr(f"pickle.{name}", lambda *arguments: pytest.fail("the pickle was loaded"))
    done = cli("audit", reference / "book-7-2" / "evidence.json", "--json")
    assert (done.code, set(statuses(done).values())) == (0, {"passed"})
    assert done.json["figures"]["total_tokens"] == 28_242


@pytest.mark.slow
def test_windows_line_ends_change_nothing(book, cli):
    for name in FILES:
        (book / name).write_bytes((book / name).read_bytes().replace(b"\n", b"\r\n"))
    assert cli("audit", book).code == 0


@pytest.mark.slow
def test_another_seed_fails_with_advice_and_a_stated_one_is_used(book, cli):
    assert "give --seed" in failures(cli("audit", book, "--seed", 0, "--json"))["q-learning"]
    replace_everywhere('"run_experiment_7_2.py"]', '"run_experiment_7_2.py", "--seed", "0"]')
    assert "but seed 0 gives" in failures(cli("audit", book, "--json"))["q-learning"]
    assert cli("audit", book, "--seed", 42).code == 0


def leaves(value, path=()):
    """The path of every field, and of one entry in the middle of each list."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, (*path, key))
    elif isinstance(value, list) and value:
        yield from leaves(value[len(value) // 2], (*path, len(value) // 2))
    else:
        yield path


def changed(value):
    if isinstance(value, bool | None):
        return not value
    return value + 1 if isinstance(value, int | float) else "x"


# What nothing else in the record depends on, and so no audit can confirm. Hashes of artifacts are mended here.
FREE = re.compile(
    r"title|interpretation|method|git_revision|runtime\..*|evidence_finalized_at|postprocessor_source_sha256\..*"
    r"|usage\.provider_cost_note|artifact_sha256\..*json"
    r"|api_records\.8\.(elapsed_ms|request\.(temperature|max_tokens)|response\.(id|created|reasoning_content))"
    r"|api_records\.8\.response\.usage\.completion_tokens_details\.reasoning_tokens"
)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.slow
def test_an_edit_to_any_field_fails_even_with_the_hashes_mended(book, cli, name):
    original = {file: (book / file).read_bytes() for file in FILES}
    missed = []
    for path in leaves(read(book / name)):
        label = ".".join(map(str, path))
        if FREE.fullmatch(label.removeprefix("rl.").removeprefix("llm.")):
            continue
        content = place = json.loads(original[name])
        for step in path[:-1]:
            place = place[step]
        place[path[-1]] = changed(place[path[-1]])
        write(book / name, content)
        mend_hashes()
        if cli("audit", book).code == 0:
            missed.append(label)
        for file, saved in original.items():
            (book / file).write_bytes(saved)
    assert missed == []


@pytest.mark.parametrize(
    ("old", "new", "check", "place"),
    [
        ("ACTION: go east", "ACTION: go north", "replies", "api_records[5].parsed_action"),
        ("241.5", "243.5", "game", "episode_trajectories[0].total_reward"),
        ("19.5", "29.5", "game", "trajectory[13].reward"),
        ("28242", "18242", "summary", "llm.total_tokens"),
        ("api.moonshot.cn", "proxy.example", "gate official_provider", "call 1"),
        ("kimi-k3", "kimi-k2", "gate official_provider", "not kimi-k3"),
        ("chatcmpl-6a6a35a100c578d2cbd3d5a2", "chatcmpl-6a6a35935a513bb219e66ee4", "gate unique_replies", "call 2"),
        ('"stop"', '"length"', "gate whole_replies", "call 1"),
        ("Inventory: red key, silver sword", "Inventory: silver sword", "game", "state_before.inventory[0]"),
        ('"eval_avg_steps": 12.0', '"eval_avg_steps": 11.0', "q-learning", "rl.eval_avg_steps"),
    ],
)
@pytest.mark.slow
def test_an_edit_that_is_made_in_every_file_alike_still_fails(book, cli, old, new, check, place):
    replace_everywhere(old, new)
    assert place in failures(cli("audit", book, "--json"))[check]


@pytest.mark.parametrize("key", ["api_records", "experiences"])
@pytest.mark.parametrize("edit", [list.pop, list.reverse, lambda entries: entries.append(entries[-1]), list.clear])
def test_dropped_reordered_or_added_entries_fail(book, cli, key, edit):
    content = read(book / "llm_experiences.json")
    edit(content[key])
    write(book / "llm_experiences.json", content)
    mend_hashes()
    assert cli("audit", book).code == 1


@pytest.mark.parametrize("name", [*FILES[1:], "rl_agent.pkl"])
def test_a_changed_or_missing_file_is_named(book, cli, name):
    (book / name).write_bytes((book / name).read_bytes() + b" ")
    assert name in failures(cli("audit", book, "--json"))["hashes"]
    (book / name).unlink()
    assert name in next(iter(failures(cli("audit", book, "--json")).values()))


def test_a_record_of_the_learner_alone_is_checked_as_far_as_it_goes(book, cli):
    results = read(book / "experiment_results.json")
    for name in FILES:
        (book / name).unlink()
    write(book / "experiment_results.json", {"rl": results["rl"]})
    done = cli("audit", book, "--json")
    assert (done.code, statuses(done)["q-learning"], statuses(done)["hashes"]) == (0, "passed", "not checked")


@pytest.mark.parametrize(
    ("old", "new", "field"),
    [
        ("17 rather than the historical 18", "18 rather than the historical 17", "result_mismatches"),
        ("VICTORY", "You died", "feedback"),
    ],
)
def test_prose_that_contradicts_the_game_fails(book, cli, old, new, field):
    replace_everywhere(old, new)
    assert field in str(failures(cli("audit", book, "--json")))
