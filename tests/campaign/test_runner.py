import os
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from tests.support.runs import QUICK, evidence_path, lines, mend_hashes, only_run, read, write
from tests.support.server import DROP, GONE, SHORTEST_WIN, completion, error
from xplearn.audit.schemas import schema_files
from xplearn.campaign.loading import CAMPAIGNS
from xplearn.core import shipped
from xplearn.core.files import read_toml
from xplearn.envs.treasure_hunt.world import WORLDS

SCHEMAS = shipped.ROOT / "schemas"
RUNS = {
    "accepted": (0, [error(429), *SHORTEST_WIN]),
    "rejected": (1, ["go north", completion("No.")]),
    "unfinished": (3, ["go north", DROP]),
}


@pytest.mark.parametrize("kind", RUNS)
def test_finalize_rebuilds_the_evidence_byte_for_byte_with_sockets_blocked(strict, cli, monkeypatch, kind):
    code, steps = RUNS[kind]
    assert strict(*steps)[0].code == code
    before = {path: path.read_bytes() for path in Path().rglob("*.json*")}
    shutil.rmtree("evidence")
    monkeypatch.setattr("socket.socket", lambda *arguments: pytest.fail("a socket was opened"))
    assert cli("finalize", only_run()).code == code
    assert {path: path.read_bytes() for path in Path().rglob("*.json*")} == before


@pytest.mark.slow
def test_another_folder_hash_seed_zone_and_line_end_give_the_same_bytes(won):
    shutil.copytree("cassettes", "elsewhere/cassettes")
    for path in Path("elsewhere").rglob("*.json*"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    environment = os.environ | {"PYTHONHASHSEED": "7", "TZ": "Asia/Tokyo", "LC_ALL": "C", "PYTHONUTF8": "0"}
    command = [sys.executable, "-m", "xplearn", "finalize", won.name, "--root", "elsewhere"]
    subprocess.run(command, env=environment, check=True, capture_output=True)
    assert ("elsewhere" / evidence_path(won)).read_bytes() == evidence_path(won).read_bytes()


def test_a_run_does_not_depend_on_the_files_that_defined_it(cli):
    Path("plans").mkdir()
    shutil.copy(WORLDS / "citadel.toml", "plans/mine.toml")
    Path("plans/c.toml").write_text((CAMPAIGNS / "7-1.toml").read_text().replace('"book"', '"mine.toml"'))
    assert cli("run", "plans/c.toml", *QUICK, "--json").json["arms"]["q_learning"]["world"]["name"] == "citadel"
    shutil.rmtree("plans")
    assert cli("replay").code == 0


def test_a_manifest_cannot_make_us_open_a_file(won, cli):
    manifest = read(won / "manifest.json")
    manifest["definition"]["arms"]["llm"]["world"] = str(WORLDS / "book.toml")
    write(won / "manifest.json", manifest)
    mend_hashes(won)
    assert "world: should be a table of keys" in cli("replay").out


def test_replay_writes_nothing(won, cli):
    before = {path: path.stat().st_mtime_ns for path in Path().rglob("*")}
    assert cli("replay", "--json").json == [{"run": won.name, "verified": True, "detail": "accepted"}]
    assert {path: path.stat().st_mtime_ns for path in Path().rglob("*")} == before


@pytest.mark.parametrize(
    ("file", "old", "new", "place"),
    [
        ("evidence.json", '"reward": 243.5', '"reward": 343.5', "arms.llm.first_attempt.reward: stored 343.5"),
        ("llm.memory.json", '"reward": 2.5', '"reward": 3.5', "experiences[0].reward: stored 3.5"),
        ("evidence.json", '"accepted": true', '"accepted": 1', "breaks its schema at $.accepted"),
    ],
)
def test_replay_names_the_figure_that_does_not_follow(won, cli, file, old, new, place):
    path = evidence_path(won).with_name(file)
    path.write_text(path.read_text().replace(old, new, 1))
    done = cli("replay")
    assert done.code == 1
    assert f"{path}: {place}" in done.out


def test_bare_replay_checks_every_run_and_fails_on_evidence_without_cassettes(won, cli):
    cli("run", "7-1", *QUICK)
    shutil.rmtree(won)
    done = cli("replay", "--json")
    assert (done.code, [run["verified"] for run in done.json]) == (1, [True, False])


def test_replay_without_evidence_says_how_to_rebuild_it(won, cli):
    shutil.rmtree("evidence")
    done = cli("replay")
    assert done.code == 2
    assert f"xplearn finalize {won.name}" in done.out


def test_a_run_of_another_protocol_names_the_release_that_can_replay_it(won, cli):
    manifest = read(won / "manifest.json")
    manifest["definition"]["arms"]["llm"]["protocol"] = 0
    manifest["software"]["package_version"] = "0.0.9"
    write(won / "manifest.json", manifest)
    mend_hashes(won)
    done = cli("replay")
    assert done.code == 2
    assert "xplearn 0.0.9 can replay it" in done.out


def test_the_evidence_lists_earlier_attempts_at_the_same_definition_and_keeps_them(strict, cli):
    earlier = {strict(*steps)[0].json["run"]: kind for kind, (_, steps) in RUNS.items()}
    strict(*SHORTEST_WIN, flags=["--set", "seed=1"])
    last = strict(*SHORTEST_WIN, flags=["--set", "name=renamed", "--set", "budget.calls=70"])[0].json
    assert {attempt["run"]: attempt["outcome"] for attempt in last["earlier_attempts"]} == earlier
    for run in earlier:
        shutil.rmtree(Path("cassettes", run))
    assert cli("replay", last["run"]).code == 0


def test_the_published_schemas_are_those_of_the_models():
    assert {path.name: path.read_bytes() for path in SCHEMAS.iterdir()} == schema_files(), "run: make schemas"


def test_every_file_passes_its_published_schema(strict, cli):
    strict("go north", *GONE, "go south", *SHORTEST_WIN)
    run = only_run()
    assert cli("resume", run, "--set", "budget.calls=99").code == 0
    files = {
        "manifest": [read(run / "manifest.json")],
        "cassette": lines(run / "llm.jsonl") + lines(run / "q_learning.jsonl"),
        "journal": lines(run / "journal.jsonl"),
        "evidence": [read(evidence_path(run))],
        "q-table": [read(evidence_path(run).with_name("q_learning.table.json"))],
        "memory": [read(evidence_path(run).with_name("llm.memory.json"))],
        "campaign": [read_toml(path) for path in CAMPAIGNS.glob("*.toml")],
        "world": [read_toml(path) for path in WORLDS.iterdir()],
    }
    for name, instances in files.items():
        validator = jsonschema.Draft202012Validator(read(SCHEMAS / f"{name}.schema.json"))
        assert all(validator.is_valid(instance) for instance in instances), name
        assert not validator.is_valid(instances[0] | {"stray": 1}), name
