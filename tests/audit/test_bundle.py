import hashlib
import json
import os
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.runs import evidence_path, failures, mend_hashes, statuses
from xplearn.audit import bundle

needs_ssh = pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="ssh-keygen is not installed")


@pytest.fixture
def packed(won, cli):
    assert cli("pack", won, "-o", "run.zip").code == 0
    return Path("run.zip")


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repack(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)


def new_key(name):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", name, "-f", name], check=True)
    Path(f"{name}.signers").write_text(f"{name} {Path(f'{name}.pub').read_text()}")
    return name


def test_a_bundle_is_audited_on_its_own_and_leaves_nothing_behind(packed, cli, monkeypatch):
    shutil.rmtree("cassettes")
    shutil.rmtree("evidence")
    Path("scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(Path("scratch").resolve()))
    monkeypatch.setattr("socket.socket.connect", lambda *arguments: pytest.fail("a connection was opened"))
    done = cli("audit", packed, "--json")
    assert (done.code, statuses(done)["signature"], statuses(done)["replay"]) == (0, "not checked", "passed")
    assert "scratch" not in done.out
    assert sorted(path.name for path in Path().rglob("*")) == ["run.zip", "scratch"]


def test_the_same_run_packs_to_the_same_bytes_whatever_its_dates_and_line_ends(won, packed, cli):
    for path in Path().rglob("*.json*"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
        os.utime(path, (10**9, 10**9))
    evidence_path(won).with_name("learning.png").write_bytes(b"another machine's")
    cli("pack", won)
    assert Path(f"{won.name}.zip").read_bytes() == packed.read_bytes()


def test_the_in_toto_statement_lists_every_file(packed):
    files = contents(packed)
    statement = json.loads(files.pop("statement.json"))
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    assert {subject["name"]: subject["digest"]["sha256"] for subject in statement["subject"]} == {
        name: hashlib.sha256(content).hexdigest() for name, content in files.items()
    }


@needs_ssh
def test_a_signature_names_its_signer_and_can_be_checked_without_xplearn(won, cli):
    assert cli("pack", won, "--sign", new_key("author"), "-o", "run.zip").code == 0
    done = cli("audit", "run.zip", "--signers", "author.signers")
    assert (done.code, "signature: sealed by author" in done.out) == (0, True)
    assert statuses(cli("audit", "run.zip", "--json"))["signature"] == "not checked"
    files = contents("run.zip")
    Path("sig").write_bytes(files["statement.json.sig"])
    command = ["ssh-keygen", "-Y", "verify", "-f", "author.signers", "-I", "author", "-n", "xplearn", "-s", "sig"]
    assert subprocess.run(command, input=files["statement.json"], capture_output=True).returncode == 0


@needs_ssh
def test_a_signers_file_from_windows_works_and_a_bare_key_is_explained(won, cli):
    cli("pack", won, "--sign", new_key("author"), "-o", "run.zip")
    Path("signers").write_bytes(b"\xef\xbb\xbf" + Path("author.signers").read_bytes().replace(b"\n", b"\r\n"))
    assert "sealed by author," in cli("audit", "run.zip", "--signers", "signers").out
    assert "line 1: should be a signer's name" in cli("audit", "run.zip", "--signers", "author.pub").refusal()
    assert "does not apply" in cli("audit", won, "--signers", "signers").refusal()


@needs_ssh
def test_another_signer_no_signature_or_an_old_signature_fails(won, cli):
    def audited():
        return failures(cli("audit", "run.zip", "--signers", "author.signers", "--json"))

    cli("pack", won, "--sign", new_key("author"), "-o", "run.zip")
    signature = contents("run.zip")["statement.json.sig"]
    cli("pack", won, "--sign", new_key("forger"), "-o", "run.zip")
    assert "not that of an allowed signer" in audited()["signature"]

    # An edit that agrees with all else, which only a signature can show.
    (won / "llm.jsonl").write_text((won / "llm.jsonl").read_text().replace("Because.", "I knew it."))
    mend_hashes(won)
    cli("finalize", won)
    Path("run.zip").unlink()
    cli("pack", won, "-o", "run.zip")
    assert audited() == {"signature": "the bundle is not signed"}
    repack("run.zip", contents("run.zip") | {"statement.json.sig": signature})
    assert "not a signature of this statement" in audited()["signature"]
    assert cli("audit", "run.zip").code == 1


@needs_ssh
def test_a_key_that_cannot_sign_writes_no_bundle(won, cli):
    Path("key").write_text("no key")
    assert "cannot sign" in cli("pack", won, "--sign", "key").refusal()
    assert not list(Path().glob("*.zip"))


def test_pack_refuses_a_run_that_does_not_replay_and_a_file_that_is_not_its_own(won, cli):
    Path("thesis.zip").write_text("precious")
    assert "left as it is" in cli("pack", won, "-o", "thesis.zip").refusal()
    evidence_path(won).write_text(evidence_path(won).read_text().replace("243.5", "343.5"))
    assert cli("pack", won).code == 1
    assert [path.read_text() for path in Path().glob("*.zip")] == ["precious"]


@pytest.mark.parametrize("change", ["edited", "dropped", "added", "statement"])
def test_a_changed_bundle_fails(won, packed, cli, change):
    files, cassette = contents(packed), f"cassettes/{won.name}/llm.jsonl"
    if change == "dropped":
        del files[cassette]
    elif change == "statement":
        files["statement.json"] = files["statement.json"].replace(b'"campaign": "mine"', b'"campaign": "7-2"')
    else:
        files[cassette if change == "edited" else cassette.replace("llm", "more")] = files[cassette] + b" "
    repack(packed, files)
    ((name, detail),) = failures(cli("audit", packed, "--json")).items()
    assert name == ("statement" if change == "statement" else "bundle")
    assert detail.startswith("run.zip/")


@pytest.mark.parametrize(
    "name", ["../out.json", "{here}/out.json", "cassettes/../../out.json", "..\\out.json", "conftest.py", "a\x1b[2J"]
)
def test_a_bundle_cannot_write_outside_its_folder(packed, cli, monkeypatch, name):
    Path("scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(Path("scratch").resolve()))
    repack(packed, contents(packed) | {name.format(here=Path.cwd()): b"{}"})
    done = cli("audit", packed)
    assert (done.code, "no file of a run" in done.out, "\x1b" in done.out) == (1, True, False)
    assert not list(Path().rglob("*out.json"))


def test_a_bundle_past_the_size_limit_is_refused_before_it_is_unpacked(won, packed, cli, monkeypatch):
    monkeypatch.setattr(bundle, "SIZE_LIMIT", 1 << 20)
    monkeypatch.setattr(shutil, "copyfileobj", lambda *arguments: pytest.fail("it was unpacked"))
    repack(packed, contents(packed) | {f"cassettes/{won.name}/zeros.jsonl": bytes(2 << 20)})
    assert "past the limit" in cli("audit", packed).refusal()


def test_a_damaged_zip_is_named_and_never_a_traceback(packed, cli):
    repack(packed, contents(packed))
    whole = packed.read_bytes()

    @given(
        st.integers(0, len(whole) - 1) | st.integers(len(whole) - 900, len(whole) - 1),
        st.integers(0, 255),
        st.booleans(),
    )
    def check(position, byte, cut):
        packed.write_bytes(whole[:position] + (b"" if cut else bytes([byte]) + whole[position + 1 :]))
        done = cli("audit", packed)
        assert "run.zip" in done.out + done.err
        assert done.code or not cut

    check()


def test_packing_again_does_not_drop_a_signature(won, cli):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "again"], check=True)
    assert cli("pack", won, "--sign", "again").code == 0
    assert "is signed" in cli("pack", won).refusal()
