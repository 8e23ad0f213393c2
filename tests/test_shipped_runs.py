"""The runs in `cassettes/` are real, and every later version must still open and reproduce them."""

import shutil
from pathlib import Path

import pytest

from tests.support.runs import evidence_path, read
from xplearn import shipped

RUNS = {
    "7-1-20261231T081850Z": 0,
    "7-2-local-20261231T081855Z": 0,
    "7-2-any-20261231T082645Z": 1,
}


@pytest.mark.parametrize("run", RUNS)
def test_its_evidence_is_rebuilt_byte_for_byte_from_its_cassettes_alone(cli, monkeypatch, run):
    original = shipped.ROOT / "cassettes" / run
    copy = shutil.copytree(original, Path("cassettes", run))
    monkeypatch.setattr("socket.socket", lambda *arguments: pytest.fail("a socket was opened"))
    assert cli("finalize", run).code == RUNS[run]
    assert evidence_path(copy).read_bytes() == evidence_path(original).read_bytes().replace(b"\r\n", b"\n")
    assert not read(evidence_path(copy))["software"]["source_commit"].endswith("-dirty")


def test_with_no_key_the_demo_shows_a_shipped_run(cli):
    done = cli("demo")
    assert (done.code, done.out.count("Reasoning (call"), "shipped recording" in done.err) == (0, 50, True)
    assert not list(Path().iterdir())
