"""The local modules that the user's code imports are hashed with it."""

import py_compile
from pathlib import Path

import pytest

from tests.support.runs import evidence_path, only_run, read
from xplearn.core import plugins

CODE = ["--code", "mine.py"]
SCORING = "SCORE = 0.485\n"


def write_files(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


@pytest.mark.parametrize(
    ("head", "body", "file", "others"),
    [
        ("import scoring", "", "scoring.py", {}),
        ("", "import scoring", "scoring.py", {}),
        ("", "from kit import scoring", "kit/scoring.py", {}),
        ("", "import box as scoring", "box/a/b.py", {"box/__init__.py": "from .a.b import SCORE"}),
        ("", "from first import scoring", "scoring.py", {"first.py": "import scoring"}),
        ("import importlib", "scoring = importlib.import_module('scor' + 'ing')", "scoring.py", {}),
        ("import sys", "sys.path.insert(0, 'lib'); import scoring", "lib/scoring.py", {}),
    ],
)
def test_a_changed_module_fails_finalize_replay_and_audit_by_name(pure, cli, head, body, file, others):
    write_files({file: SCORING} | others)
    assert pure(f"{body}\nreturn {{'score': scoring.SCORE}}", head).code == 0
    assert cli("audit", only_run(), *CODE).code == 0
    Path(file).write_text("SCORE = 1.0\n")
    for command in ("finalize", "replay", "audit"):
        done = cli(command, only_run(), *CODE)
        assert (done.code != 0, f"{Path(file)}: not the version" in done.out + done.err) == (True, True)
    assert read(evidence_path(only_run()))["arms"]["mine"]["figures"] == {"score": 0.485}
    Path(file).write_bytes(b"\xef\xbb\xbf" + SCORING.encode().replace(b"\n", b"\r\n"))
    assert cli("replay", *CODE).code == 0


def test_only_local_modules_are_hashed_and_the_run_holds_no_path(pure):
    write_files({"scoring.py": SCORING, "unrelated.py": ""})
    done = pure("import json, numpy, scoring\nopen(os.path.abspath('absent'))", "import os")
    assert list(done.json["code"][0]) == ["experiment mine", "gate has_figures", "module scoring"]
    stored = [*only_run().glob("*.json*"), evidence_path(only_run())]
    assert [path for path in stored if Path.cwd().name in path.read_text()] == []


@pytest.mark.parametrize(("at_first", "named"), [(True, "cannot be found"), (False, "did not use the module scoring")])
def test_an_optional_module_may_neither_go_nor_come(pure, cli, at_first, named):
    write_files({"scoring.py": SCORING} if at_first else {})
    assert (
        pure("try:\n    from scoring import SCORE\nexcept ImportError:\n    SCORE = 1\nreturn {'x': SCORE}").code == 0
    )
    Path("scoring.py").unlink() if at_first else write_files({"scoring.py": SCORING})
    assert named in cli("finalize", only_run(), *CODE).refusal()


def test_stale_bytecode_is_not_run(pure):
    write_files({"scoring.py": "SCORE = 1\n"})
    py_compile.compile("scoring.py", invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    write_files({"scoring.py": "SCORE = 2\n"})
    assert pure("import scoring\nreturn {'x': scoring.SCORE}").json["arms"]["mine"]["figures"] == {"x": 2}


def test_a_module_that_is_edited_during_the_run_runs_as_it_was_hashed_and_stops_the_seal(pure, checked):
    write_files({"scoring.py": "SCORE = 1\n"})
    done = pure(
        "run.record('edit', lambda: Path('scoring.py').write_text('SCORE = 2'))\nimport scoring\nreturn {'x': scoring.SCORE}",
        "from pathlib import Path",
    )
    assert (done.code, done.json["arms"]["mine"]["figures"], "has changed" in done.err) == (3, {"x": 1}, True)


def test_a_mended_module_is_disclosed(pure, cli):
    write_files({"scoring.py": "SCORE = 1 / 0\n"})
    assert "scoring.py, line 1: ZeroDivisionError" in pure("import scoring\nreturn {'x': scoring.SCORE}").err
    write_files({"scoring.py": SCORING})
    done = cli("resume", only_run(), *CODE)
    assert (done.code, "code changed after the run began" in done.out, cli("replay", *CODE).code) == (0, True, 0)


def test_a_run_replays_in_another_folder(pure, cli):
    write_files({"scoring.py": SCORING})
    assert pure("import scoring\nreturn {'x': scoring.SCORE}").code == 0
    Path("elsewhere").mkdir()
    for name in ("mine.py", "scoring.py"):
        Path(name).rename(Path("elsewhere", name))
    plugins.registered.clear()
    assert cli("replay", "--code", "elsewhere/mine.py").code == 0
