"""What release 0.2.0 wrote still opens whole. It wrote the folders in `0.2.0/` against scripted servers."""

import csv
import json
import re
import shutil
import sys
from pathlib import Path

import pytest

import xplearn
from tests.released.test_requests import model
from tests.support import gaia
from tests.support.runs import evidence_path, failures, lines, only_run, read, statuses, write
from xplearn.agents.jitrl.episodes import RememberedEpisode
from xplearn.core.line_store import LineStore
from xplearn.methods.summaries.files import open_store

FOLDER = Path(__file__).parent / "0.2.0"
EPISODES = {"study": 16, "gaia": 16, "adventure": 8}
GAIA_KEYS = ["learn={end=4}", "evaluate={start=4}", "retrieval.mode=keyword", "tools.python=false"]
SAME_EXPERIMENT = {
    "study": [
        "study",
        "tasks.csv",
        "--methods",
        "none,examples",
        "--feedback",
        "answer",
        "--retrieval",
        "keyword",
        "--choices",
        "none",
    ],
    "gaia": ["run", "gaia-slice", "--dataset", "gaia", *(f"--set=arms.gaia.{key}" for key in GAIA_KEYS)],
    "adventure": ["adventure", "--episodes", "2", "-n", "3", "--seed", "1", "--seeds", "2", "--compare"],
}


def copy_of(case, release=FOLDER):
    shutil.copytree(release / case, ".", dirs_exist_ok=True)
    return only_run()


def table(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8-sig").splitlines()))


@pytest.mark.parametrize("case", EPISODES)
@pytest.mark.slow
def test_it_lists_reports_exports_compares_and_packs(cli, case):
    run = copy_of(case)
    stored = evidence_path(run).read_bytes()
    assert cli("list", "--json").json["runs"][0]["status"] == "accepted"
    for command in (["report", run], ["export", run, "--csv", "-o", "out"], ["compare", run, run]):
        assert cli(*command).code == 0, command
    assert cli("pack", run, "--private").code == 0
    assert len(table("out/episodes.csv")) == EPISODES[case]
    assert "were not checked" in evidence_path(run).with_name("report.html").read_text(encoding="utf-8")
    assert "xplearn 0.2.0" in cli("replay", run).out
    found = statuses(cli("audit", f"{run.name}.zip", "--json"))
    assert found["integrity"] == "passed"
    assert found["figures"] == "not checked"
    assert evidence_path(run).read_bytes() == stored


@pytest.mark.parametrize("case", EPISODES)
def test_python_loads_it_with_the_evidence_as_stored(case):
    run = copy_of(case)
    loaded, stored = xplearn.load(run), read(evidence_path(run))
    assert loaded.evidence["arms"] == stored["arms"]
    assert len(loaded.episodes) == EPISODES[case]
    assert len(loaded.calls) == stored["usage"]["calls"]


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_the_report_of_a_gaia_run_shows_each_task_with_its_outcome(cli, release):
    run = copy_of("gaia", FOLDER.with_name(release))
    trials = read(evidence_path(run))["arms"]["gaia"]["trials"]
    episodes = xplearn.load(run).episodes
    assert [(one["task"], one["victory"]) for one in episodes] == [(one["task"], one["correct"]) for one in trials]
    cli("report", run)
    page = evidence_path(run).with_name("report.html").read_text(encoding="utf-8")
    entries = json.loads(re.search(r'id="data">(.*?)</script>', page)[1])["entries"]
    shown = [(entry["name"], side["outcome"] == "correct") for entry in entries for side in entry["sides"]]
    assert sorted(shown) == sorted((trial["task"], bool(trial["correct"])) for trial in trials)


@pytest.mark.parametrize("case", SAME_EXPERIMENT)
def test_it_serves_its_replies_to_the_same_experiment_as_a_study(cli, serve, case):
    run, server = copy_of(case), serve(model)
    gaia.write_dataset(gaia.rows(8))
    flags = ["--base-url", server.url, "--model", "m", "--reuse", run, "--same-model", "--json"]
    done = cli(*SAME_EXPERIMENT[case], *flags)
    assert done.code == 0
    assert server.requests == []


@pytest.mark.parametrize("seeds", [[], ["--seeds", 2]], ids=["one seed", "two seeds"])
def test_each_arm_of_an_adventure_gets_its_own_replies_again(cli, serve, seeds):
    run, server = copy_of("adventure" if seeds else "adventure-one-seed"), serve(model)
    flags = ["--base-url", server.url, "--model", "m", "--reuse", run, "--same-model", "--jobs", 4]
    assert cli("adventure", "--episodes", 2, "-n", 3, "--seed", 1, "--compare", *seeds, *flags).code == 0
    assert server.requests == []


def test_its_two_comparisons_are_not_said_to_be_corrected(cli):
    run = copy_of("gaia")
    cli("report", run)
    assert "after Holm" not in evidence_path(run).with_name("report.html").read_text(encoding="utf-8")


def test_its_store_and_its_memory_open_whole():
    store, memory = FOLDER / "gaia" / "experiences.jsonl", FOLDER / "adventure" / "memory.jsonl"
    assert [one.plain() for one in open_store(store).lines.values()] == lines(store)
    assert [one.plain() for one in LineStore(memory, RememberedEpisode).lines.values()] == lines(memory)


def test_its_answers_to_the_test_split_are_exported_for_the_leaderboard(cli):
    run = copy_of("gaia-test")
    assert cli("export", run, "--leaderboard", "-o", "out").code == 0
    (answers,) = Path("out").glob("*.jsonl")
    assert [row["model_answer"] for row in lines(answers)] == ["secret0word", "secret1word", ""]


def test_its_recorded_program_replays(cli):
    run = copy_of("program")
    found = statuses(cli("audit", run, "--json", "--", sys.executable, "program.py"))
    assert found["replay"] == found["evidence"] == "passed"


def test_an_edited_figure_of_its_recorded_program_is_caught(cli):
    run = copy_of("program")
    evidence = read(evidence_path(run))
    evidence["arms"]["program"]["results"]["rows"][1]["score"] = 1
    write(evidence_path(run), evidence)
    assert failures(cli("audit", run, "--json"))


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="OpenSSH is not installed")
def test_the_signature_of_its_bundle_holds(cli):
    found = statuses(cli("audit", FOLDER / "bundle/study.zip", "--signers", FOLDER / "bundle/signers", "--json"))
    assert found["signature"] == found["integrity"] == "passed"


@pytest.mark.parametrize(
    "old",
    [
        'kind = "gaia"\nlearn = { end = 4 }\nevaluate = { start = 4 }\nconditions = ["baseline", "experience"]',
        'kind = "jitrl"\ngame = "treasure-hunt"\nepisodes = 2\nneighbours = { k = 2 }',
    ],
    ids=["gaia", "jitrl"],
)
def test_a_campaign_of_a_retired_kind_is_shown_a_form_that_works(cli, old):
    gaia.write_dataset(gaia.rows(8))
    head = 'name = "mine"\ngates = ["requested_model"]\n[arms.mine]\n'
    flags = ["--base-url", "http://127.0.0.1:1/v1", "--model", "m", "--dry-run"]
    flags += ["--dataset", "gaia", "--set", "arms.mine.retrieval.mode=keyword"] if "gaia" in old else []
    Path("mine.toml").write_text(head + old)
    new = cli("run", "mine.toml", *flags).refusal().partition("semicolons divide: ")[2]
    Path("mine.toml").write_text(head + new.replace("; ", "\n"))
    assert cli("run", "mine.toml", *flags).code == 0
