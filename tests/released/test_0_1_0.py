"""What release 0.1.0 wrote still opens whole. It wrote the folders in `0.1.0/` against scripted servers."""

import csv
import shutil
from pathlib import Path

import pytest

from tests.support.runs import evidence_path, failures, lines, only_run, read, statuses, write
from tests.support.server import SHORTEST_WIN, script
from xplearn import __version__
from xplearn.agents.jitrl.episodes import RememberedEpisode
from xplearn.audit import releases
from xplearn.core.line_store import LineStore
from xplearn.methods.summaries.files import open_store

FOLDER = Path(__file__).parent / "0.1.0"
REPLAYED = {
    "lost-call": "accepted",
    "failed-calls": "accepted",
    "flawed-replies": "accepted",
    "stopped": "unfinished",
    "overloaded": "rejected",
    "refused": "rejected",
    "eos": "rejected",
    "alias": "rejected",
    "shipped": "rejected",
}
OF_ANOTHER_PROTOCOL = ["gaia", "adventure", "sweep"]


def copy_of(case):
    shutil.copytree(FOLDER / case, ".", dirs_exist_ok=True)
    return only_run()


@pytest.mark.parametrize("case", REPLAYED)
def test_a_run_of_the_treasure_hunt_replays_to_the_verdict_that_it_had(cli, case):
    copy_of(case)
    assert cli("replay", "--json").json == [{"run": only_run().name, "verified": True, "detail": REPLAYED[case]}]


def test_finalizing_names_the_release_that_can_replay_the_new_evidence(cli):
    run = copy_of("lost-call")
    assert read(evidence_path(run))["usage"]["total_tokens"] is None
    evidence = cli("finalize", run, "--json").json
    assert (evidence["release"], evidence["software"]["package_version"]) == (__version__, "0.1.0")
    assert (evidence["usage"]["total_tokens"], evidence["usage"]["calls_without_usage"]) == (1100, 1)
    assert cli("replay").code == 0


def test_a_stopped_run_is_resumed_and_no_answered_call_is_sent_again(cli, serve):
    run, server = copy_of("stopped"), serve(script(*SHORTEST_WIN[2:]))
    assert (cli("resume", run, "--base-url", server.url, "--same-model").code, len(server.requests)) == (0, 9)
    assert cli("replay").code == 0


@pytest.mark.parametrize("case", [*OF_ANOTHER_PROTOCOL, "own-key"])
@pytest.mark.slow
def test_a_run_that_only_0_1_0_executes_lists_reports_exports_and_packs(cli, case):
    run = copy_of(case)
    stored = evidence_path(run).read_bytes()
    for verb in ("replay", "finalize", "resume"):
        done = cli(verb, run)
        assert (done.code, "xplearn 0.1.0" in done.out + done.err) == (2, True)
    assert cli("list", "--json").json["runs"][0]["status"] == ("rejected" if case == "own-key" else "accepted")
    for command in (["report", run], ["export", run, "--csv"], ["pack", run, "--private"], ["compare", run, run]):
        done = cli(*command)
        assert (done.code, "figures are as stored" in done.err) == (0, True)
    assert "Steps, at their first difference: not compared" in done.out
    assert "were not checked" in evidence_path(run).with_name("report.html").read_text(encoding="utf-8")
    for subject in (run, f"{run.name}.zip"):
        found = statuses(cli("audit", subject, "--json"))
        assert found["record"] == found["integrity"] == "passed"
        assert found["replay"] == found["figures"] == "not checked"
    assert evidence_path(run).read_bytes() == stored


def test_the_exports_of_an_old_gaia_run_are_whole(cli):
    run = copy_of("gaia")
    assert cli("export", run, "--csv", "--summary", "-o", "out").code == 0
    evidence = read(evidence_path(run))
    tasks, calls = (
        list(csv.DictReader(Path(f"out/{name}.csv").read_text(encoding="utf-8-sig").splitlines()))
        for name in ("tasks", "calls")
    )
    assert [task["ending"] for task in tasks] == [trial["ending"] for trial in evidence["arms"]["gaia"]["trials"]]
    assert len(calls) == evidence["usage"]["calls"] + 1
    assert read(Path("out/summary.json"))["arms"]["gaia"]["gain"]["p"] == evidence["arms"]["gaia"]["gain"]["p"]


@pytest.mark.parametrize(
    ("case", "check", "edit"),
    [
        ("lost-call", "evidence", lambda evidence: evidence["arms"]["llm"]["first_attempt"].update(steps=9)),
        ("lost-call", "evidence", lambda evidence: evidence["usage"].update(total_tokens=5)),
        ("failed-calls", "evidence", lambda evidence: evidence["usage"].update(total_tokens=None)),
        ("gaia", "integrity", lambda evidence: evidence["usage"].update(calls=1)),
        ("gaia", "integrity", lambda evidence: evidence["failed_tries"].clear()),
        ("sweep", "integrity", lambda evidence: evidence["hashes"].update(journal="0" * 64)),
    ],
)
def test_an_edit_to_old_evidence_is_still_caught(cli, case, check, edit):
    run = copy_of(case)
    evidence = read(evidence_path(run))
    edit(evidence)
    write(evidence_path(run), evidence)
    assert check in failures(cli("audit", run, "--json"))


def test_its_store_and_its_memory_open_whole():
    store, memory = FOLDER / "gaia" / "experiences.jsonl", FOLDER / "adventure" / "memory.jsonl"
    assert [one.plain() for one in open_store(store).lines.values()] == lines(store)
    assert [one.plain() for one in LineStore(memory, RememberedEpisode).lines.values()] == lines(memory)


def test_a_reworded_sentence_or_an_added_field_is_no_mismatch_and_the_audit_says_so(won, cli):
    evidence = read(evidence_path(won))
    evidence["gates"][0]["detail"] = "In other words."
    del evidence["usage"]["probes"]
    write(evidence_path(won), evidence)
    assert cli("replay").code == 0
    assert "lacks, or words differently, 2 fields" in cli("audit", won).out


def test_a_sentence_cannot_bring_in_a_figure_of_its_own(won, cli):
    evidence = read(evidence_path(won))
    evidence["claims"][0]["detail"] = "the victory rate is 0.97"
    write(evidence_path(won), evidence)
    assert "claims[0].detail" in cli("replay").out


def test_a_run_is_audited_against_the_campaign_that_its_release_shipped(cli, monkeypatch):
    run = copy_of("shipped")
    known = releases.releases()
    known[__version__].campaigns["7-2-any"]["seed"] = 7
    monkeypatch.setattr("xplearn.audit.modified.releases", lambda: known)
    assert statuses(cli("audit", run, "--json"))["campaign"] == "passed"
    del known["0.1.0"]
    assert "knows no release" in failures(cli("audit", run, "--json"))["campaign"]


def test_this_releases_copy_of_the_campaigns_is_up_to_date():
    assert (releases.FOLDER / f"{__version__}.json").read_bytes() == releases.current_release(), "run `make schemas`"
