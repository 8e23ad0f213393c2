"""A replay runs the pinned code with no network and no key, changes nothing, and says why it differs."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.support.programs import KEY, TASKS, command, write_program
from tests.support.runs import evidence_path, failures, lines, mend_hashes, only_run, read, statuses, write, write_lines
from xplearn.custom.program import isolation


@pytest.fixture(params=["overlay", "copy", "no bubblewrap"])
def platform(request, monkeypatch):
    if request.param == "no bubblewrap":
        request.getfixturevalue("no_bubblewrap")
    else:
        request.getfixturevalue("isolated")
    if request.param == "copy":
        monkeypatch.setattr(isolation, "_overlay", lambda folder: [])
    return request.param


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.slow
def test_a_replay_changes_no_file_and_has_no_key(record, cli, platform, provider):
    Path(".tools").mkdir()
    Path(".tools/data.txt").write_text("Data")
    Path(".env").write_text("GROQ_API_KEY=a-key-in-a-file\n")
    body = f"""
    import tempfile
    if os.path.exists("replaying"):
        assert not any({KEY[:12]!r} + {KEY[12:]!r} in value for value in os.environ.values())
        assert "dummy" in os.environ["GROQ_API_KEY"] and not os.path.exists("added.py")
        os.remove("exp.py")
    tempfile.TemporaryFile()
    open("log.txt", "a").write("Once more")
    row(1, reply=ask(open(".tools/data.txt").read()))
    """
    done = record(body)
    assert (done.code, Path("log.txt").read_text()) == (0, "Once more"), done.err
    assert bool(done.json["arms"]["program"]["not_replayed"]) == (platform == "no bubblewrap")
    Path("replaying").touch()
    Path("added.py").touch()
    before = snapshot()
    audited = cli("audit", "mine", "--json", *command())
    assert (audited.code, snapshot() == before, len(provider.requests)) == (0, True, 1), audited.err
    assert statuses(audited)["isolation"] == ("not checked" if platform == "no bubblewrap" else "passed")


def test_files_outside_the_folder_stay_as_they_are(record, isolated, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "log.txt"
    done = record(f"row(1, reply=ask('Hi'))\ntry: open({str(outside)!r}, 'a').write('Once')\nexcept OSError: pass")
    assert (done.code, outside.read_text()) == (0, "Once")


def test_a_timing_fails_the_replay_until_it_is_named(record, provider, isolated):
    done = record("row('a', reply=ask('Hi'), score=1, seconds=time.perf_counter())")
    assert (done.code, 'in the row for task "a", seconds is' in done.err) == (3, True)
    assert "--may-differ seconds" in done.err
    again = record(name="again", flags=["--reuse", "mine", "--may-differ", "seconds"])
    assert (again.code, len(provider.requests)) == (0, 1)


def test_a_programs_own_cache_is_empty_again_in_a_replay(record):
    body = "if not os.path.exists('cache'): open('cache', 'w').write(ask('Hi'))\nrow(1, reply=open('cache').read())"
    assert record(body).code == 0


def test_a_failed_replay_stays_on_the_record(record, cli):
    assert record("row(1, reply=ask('Hi'), luck=os.urandom(8).hex())").code == 3
    write_program("row(1, reply=ask('Hi'))")
    done = cli("resume", "mine", "--json", *command())
    assert done.code == 0
    assert done.json["arms"]["program"]["failed_replays"] == 1


@pytest.mark.slow
def test_a_miss_never_calls_out(record, cli, provider, platform):
    record(TASKS, 2)
    assert 'recorded "0", but now "2"' in failures(cli("audit", "mine", "--json", *command(3)))["replay"]
    assert "does not make 1 of the recorded" in failures(cli("audit", "mine", "--json", *command(1)))["replay"]
    assert len(provider.requests) == 2


@pytest.mark.slow
def test_changed_code_fails_the_audit_and_is_named(record, cli):
    for name in ("lib/scoring.py", "gone.js", "venv/pyvenv.cfg", "venv/lib.py", "node_modules/a.js", "notes.txt"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("first\nsecond\n")
    assert list(record(TASKS, 1).json["code"][0]) == ["file exp.py", "file gone.js", "file lib/scoring.py"]
    Path("lib/scoring.py").write_bytes(b"first\r\nsecond\r\n")
    assert cli("audit", "mine", *command(1)).code == 0
    Path("lib/scoring.py").write_text("changed")
    Path("gone.js").unlink()
    shutil.copy("exp.py", "other.py")
    audited = cli("audit", "mine", "--json", "--", sys.executable, "other.py", "1")
    named = "gone.js is missing; lib/scoring.py has changed; other.py was no part of it"
    assert (audited.code, named in failures(audited)["code"], statuses(audited)["replay"]) == (1, True, "not checked")


def test_forged_rows_fail_with_mended_hashes(record, cli):
    record(TASKS, 2)
    run = only_run()
    evidence = read(evidence_path(run))
    evidence["arms"]["program"]["results"]["means"][0]["mean"] = 1.0
    write(evidence_path(run), evidence)
    assert "means[0].mean" in failures(cli("audit", "mine", "--json"))["evidence"]

    records = lines(run / "program.jsonl")
    records[-1]["value"]["rows"][0]["score"] = 1
    write_lines(run / "program.jsonl", records)
    mend_hashes(run)
    assert cli("finalize", "mine").code == 0
    assert "score is 1, but the replay gives 0" in failures(cli("audit", "mine", "--json", *command(2)))["replay"]


@pytest.mark.parametrize("change", [{"results": "../../x.csv"}, {"variables": {"PATH": "A_URL"}}, {"keys": ["PATH"]}])
@pytest.mark.slow
def test_a_strangers_run_can_name_no_other_path_or_variable(record, cli, change):
    record(TASKS, 1)
    manifest = read(only_run() / "manifest.json")
    manifest["definition"]["arms"]["program"]["program"] |= change
    write(only_run() / "manifest.json", manifest)
    mend_hashes(only_run())
    assert list(failures(cli("audit", "mine", "--json", *command(1)))) == ["record"]
