"""The runs in `cassettes/` are real, and every later version must still open and reproduce them."""

import re
import tomllib
from pathlib import Path

import pytest
import urllib3  # noqa: F401 (its import opens a socket, to see whether there is IPv6)

from tests.support.runs import read, statuses
from xplearn.audit.modified import check_as_shipped
from xplearn.campaign.attempts import stored_definitions
from xplearn.campaign.output import stored_evidence
from xplearn.campaign.run_record import RunRecord
from xplearn.cli.demo import SHOWN
from xplearn.cli.summary import describe_evidence
from xplearn.core import shipped
from xplearn.record.folder import RunFolder
from xplearn.report.related import relate_to

FINDINGS = (shipped.ROOT / "docs" / "findings.md").read_text(encoding="utf-8")
LINK = r"\]\(\.\./evidence/([^/]+)/evidence.json\)"
RUNS = re.findall(LINK, FINDINGS)
LONG = ("7-1-seeds", "why-slow", "jitrl-memory-only")  # `make replay` covers these


@pytest.mark.parametrize("run", [run for run in RUNS if not run.startswith(LONG)])
def test_it_replays_with_no_network_and_its_report_is_up_to_date(cli, monkeypatch, run):
    monkeypatch.setattr("socket.socket", lambda *arguments: pytest.fail("a socket was opened"))
    found = statuses(cli("audit", shipped.ROOT / "cassettes" / run, "--json"))
    assert (found["replay"], found["evidence"], found["report"] == "failed") == ("passed", "passed", False)


@pytest.mark.parametrize("run", RUNS)
def test_it_comes_from_a_clean_commit_and_the_campaign_that_ships(run):
    folder = RunFolder(shipped.ROOT, run)
    record = RunRecord.open(folder)
    assert check_as_shipped(record.definition, record.release)
    assert not read(folder.evidence)["software"]["source_commit"].endswith("-dirty")
    assert (folder.derived / "report.html").exists()


def test_the_runs_that_ship_are_listed_and_are_not_taken_for_a_users_earlier_attempts():
    assert sorted(RUNS) == shipped.runs_under(shipped.ROOT)
    definition = RunRecord.open(RunFolder(shipped.ROOT, RUNS[0])).definition
    relate = relate_to(definition, shipped.ROOT)
    assert not {folder.id for folder, theirs in stored_definitions(shipped.ROOT) if relate(folder, theirs)} & set(RUNS)


def test_each_figure_of_the_findings_is_one_that_its_evidence_gives():
    def numbers(text):
        return set(re.findall(r"(?<![\w.-])[-+]?\d+(?:[,.]\d+)*%?", re.sub(r"\]\(.*?\)|`.*?`", "", text)))

    _, *parts = re.split(LINK, FINDINGS)
    for run, text in zip(parts[::2], parts[1::2], strict=True):
        printed = "\n".join(describe_evidence(stored_evidence(RunFolder(shipped.ROOT, run))))
        stored = (shipped.ROOT / "evidence" / run / "evidence.json").read_text(encoding="utf-8")
        missing = numbers(text) - numbers(printed + printed.replace(".0", "")) - {"70%"}
        assert [number for number in missing if f": {number.replace(',', '')}," not in stored] == [], run


def test_the_wheel_takes_the_runs_that_demo_shows():
    built = tomllib.loads((shipped.ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    shown = [run for run in RUNS if run.startswith(tuple(SHOWN.values()))]
    assert {f"{side}/{run}" for run in shown for side in ("cassettes", "evidence")} <= set(built["only-include"])
    assert len(shown) == len(SHOWN)


def test_with_no_key_the_demo_shows_a_shipped_run(cli):
    done = cli("demo")
    assert (done.code, done.out.count("  Reasoning\n"), "shipped recording" in done.err) == (0, 50, True)
    assert not list(Path().iterdir())


def test_the_gaia_demo_walks_through_solving_summarising_and_retrieving(cli):
    out = cli("demo", "gaia").out
    marks = [
        "== Solving",
        "(correct)",
        "General strategy",
        "== Retrieving",
        "from task practice-002 (0.",
        "not GAIA",
    ]
    assert sorted(marks, key=out.index) == marks
