"""A resume and a replay begin from the files as they were before the run, and destroy nothing."""

import os
import sqlite3
import time
from pathlib import Path

import pytest

from tests.support.programs import TASKS, command, rows
from tests.support.provider import unique
from tests.support.runs import failures, lines, mend_hashes, only_run, statuses, write_lines
from xplearn.core.errors import BadInput
from xplearn.custom.program import earlier_files, workspace
from xplearn.custom.program.earlier_files import EarlierFiles

REMEMBERING = """
    import sqlite3
    memory = sqlite3.connect(".memory/notes.db")
    for task in range(3):
        reply = ask([task, memory.execute("select * from notes").fetchall()])
        with memory: memory.execute("insert into notes values (?)", [reply])
        row(task, reply=reply)
    os.remove("todo.txt"); os.mkdir("done"); os.symlink("done", "latest")
"""


def files():
    found = (path for path in Path().rglob("*") if path.is_file() and path.parts[0] != ".xplearn")
    return {str(path): path.read_text() for path in found}


def forge(**changes):
    records = lines(only_run() / "program.jsonl")
    records[-1]["value"] |= changes
    write_lines(only_run() / "program.jsonl", records)
    mend_hashes(only_run())


@pytest.mark.slow
def test_a_database_a_removed_file_and_a_new_folder_are_as_they_were(record, cli, provider):
    Path(".memory").mkdir()
    Path("todo.txt").touch()
    with sqlite3.connect(".memory/notes.db") as memory:
        memory.executescript("create table notes (text); insert into notes values ('old')")
    assert record(REMEMBERING, flags=["--set", "budget.calls=2"]).code == 3
    assert len(rows(cli("resume", "mine", "--set", "budget.calls=9", "--json", *command()))) == 3
    assert len(provider.requests) == 3
    assert cli("audit", "mine", *command()).code == 0
    assert Path("latest").is_dir()


@pytest.fixture
def earlier():
    for name in ("memory.txt", "gone.txt", "code.py"):
        Path(name).write_text("before")
    kept = EarlierFiles("run")
    kept.keep()
    Path("memory.txt").write_text("after the run")
    Path("gone.txt").unlink()
    Path("out").mkdir()
    Path("out/new.txt").write_text("made")
    return kept


def test_a_rewind_keeps_what_it_replaces(earlier):
    earlier.settle()
    list(EarlierFiles("run").rewind())
    assert files() == dict.fromkeys(["memory.txt", "gone.txt", "code.py"], "before")
    assert Path(".xplearn/run/replaced-1/memory.txt").read_text() == "after the run"
    assert Path(".xplearn/run/replaced-1/out/new.txt").read_text() == "made"


def test_a_rewind_leaves_what_the_user_has_done_since(earlier):
    earlier.settle()
    for name in ("code.py", "memory.txt", "out/mine.txt"):
        Path(name).write_text("the user's")
    list(EarlierFiles("run").rewind())
    assert files() == {"gone.txt": "before"} | dict.fromkeys(["code.py", "memory.txt", "out/mine.txt"], "the user's")


def test_after_a_kill_a_later_change_is_the_users(earlier):
    earlier.note_alive()
    Path("code.py").write_text("mended")
    os.utime("code.py", (time.time() + 5, time.time() + 5))
    list(EarlierFiles("run").rewind())
    assert files() == {"memory.txt": "before", "gone.txt": "before", "code.py": "mended"}


def test_what_a_run_beside_it_has_written_is_not_the_programs(earlier, record):
    assert record("row(1, reply=ask('Hi')); open('theirs.txt', 'w').write('Theirs')").code == 0
    earlier.settle()
    list(EarlierFiles("run").rewind())
    assert Path("theirs.txt").exists()
    assert Path("memory.txt").read_text() == "before"


@pytest.mark.slow
def test_a_run_that_reuses_a_stopped_one_begins_where_that_began(record, provider):
    Path("memory.txt").write_text("old")
    assert (
        record("row(1, reply=ask(open('memory.txt').read())); open('memory.txt', 'a').write('new'); exit(1)").code == 3
    )
    assert record(name="again", flags=["--reuse", "mine", "--exit-codes", "1"]).code == 0
    assert len(provider.requests) == 1


def test_a_file_that_was_too_large_to_keep_stops_the_rewind_before_it_begins(monkeypatch):
    monkeypatch.setattr(earlier_files, "KEPT_LIMIT", 10)
    Path("large.db").write_text("x" * 11)
    kept = EarlierFiles("run")
    kept.keep()
    Path("large.db").write_text("changed")
    kept.settle()
    with pytest.raises(BadInput, match=r"large\.db"):
        list(EarlierFiles("run").rewind())
    assert files() == {"large.db": "changed"}


@pytest.mark.parametrize("platform", ["isolated", "no_bubblewrap"])
@pytest.mark.slow
def test_large_files_and_full_folders_are_shared_with_the_replay(record, monkeypatch, request, platform):
    request.getfixturevalue(platform)
    monkeypatch.setattr(workspace, "COPY_LIMIT", 0)
    monkeypatch.setattr(workspace, "MANY_FILES", 0)
    for name in ("data.txt", "data/more.txt", "out/old.txt"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("Data")
    body = "ask(open('data.txt').read() + open('data/more.txt').read()); open('out/new.txt', 'w').write('7')"
    (output,) = record(body, results=None).json["arms"]["program"]["outputs"]
    assert output["verified"] == 1


def saving(provider, name):
    def answer(request):
        Path(name).write_text(Path(name).read_text() + "# private thoughts\n")
        return unique(request)

    provider.answer = answer


@pytest.mark.slow
def test_a_note_that_the_user_saves_meanwhile_is_not_stored(record, cli, provider):
    Path("notes.txt").write_text("my diary\n")
    saving(provider, "notes.txt")
    assert record(TASKS, 1, flags=["--public"]).code == 0
    stored = "".join(path.read_text() for path in only_run().glob("*.jsonl"))
    assert "diary" not in stored
    assert cli("audit", "mine", *command(1)).code == 0


@pytest.mark.slow
def test_code_that_the_user_changes_meanwhile_stops_the_run_and_stays_changed(record, cli, provider):
    saving(provider, "exp.py")
    assert record(TASKS, 1).code == 3
    assert cli("resume", "mine", *command(1)).code == 0
    assert "private thoughts" in Path("exp.py").read_text()
    assert cli("audit", "mine", *command(1)).code == 0


def test_data_beside_the_folder_is_named_with_its_hash(record, monkeypatch):
    Path("data.txt").write_text("Data")
    Path("paper").mkdir()
    monkeypatch.chdir("paper")
    done = record("row(1, reply=ask(open('../data.txt').read()))")
    (need,) = done.json["arms"]["program"]["execution"]["needs"]
    assert (need["name"], need["size"], need["is_included"]) == ("../data.txt", 4, False)


def test_a_program_that_needs_its_dotenv_names_the_variables_but_not_their_values(record):
    Path(".env").write_text("PROMPT_STYLE=terse-and-secret\n")
    done = record("row(1, reply=ask(len(open('.env').read())))")
    assert done.json["arms"]["program"]["execution"]["private_files"] == [".env, with PROMPT_STYLE"]
    assert "terse-and-secret" not in done.out


@pytest.mark.parametrize("name", ["../x", "/etc/x", ".git/hooks/x", "a/../../x"])
@pytest.mark.slow
def test_a_strangers_run_can_name_no_path_outside_the_folder(record, cli, name):
    record(TASKS, 1)
    forge(earlier=[{"name": name, "sha256": "0" * 64}])
    assert "under the program's folder" in failures(cli("audit", "mine", "--json", *command(1)))["replay"]


@pytest.mark.slow
def test_nor_swap_a_file_that_the_program_only_reads(record, cli):
    Path("gold.txt").write_text("1")
    record("print(1, end=''); row(1, reply=ask('Hi'), score=int(open('gold.txt').read()))")
    Path("gold.txt").write_text("0")
    printed = lines(only_run() / "program.jsonl")[-1]["value"]["outputs"][0]["recorded"]["sha256"]
    forge(earlier=[{"name": "gold.txt", "sha256": printed}])
    assert "gold.txt" in failures(cli("audit", "mine", "--json", *command()))["replay"]


def test_without_isolation_no_code_from_the_record_is_run_for_a_reviewer(record, cli, no_bubblewrap):
    Path("skills.py").write_text("# none\n")
    assert record("row(1, reply=ask(open('skills.py').read())); open('skills.py', 'a').write('# one')").code == 0
    assert statuses(cli("audit", "mine", "--json", *command()))["replay"] == "not checked"


def test_without_isolation_a_replay_changes_no_file_elsewhere(record, no_bubblewrap, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "log.txt"
    done = record(f"row(1, reply=ask('Hi'))\ntry: open({str(outside)!r}, 'a').write('Once')\nexcept OSError: pass")
    assert outside.read_text() == "Once"
    assert "Not checked: that the program replays with no network" in done.err


def editing(provider, edits):
    """The user saves these files during the first call."""

    def answer(request):
        for name, text in edits.items() if len(provider.requests) == 1 else ():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(text)
        return unique(request)

    provider.answer = answer


EDITS = {"NOTES.md": "edited", "paper/main.tex": "new", "plot.py": "# edited", "table.csv": "a,b"}


@pytest.mark.slow
@pytest.mark.parametrize("write", ["open('memory.txt', 'a').write('x')", "os.system('printf x >> memory.txt')"])
def test_what_the_user_saves_meanwhile_outlasts_a_resume_and_is_no_output(record, cli, provider, write):
    for name in ("NOTES.md", "plot.py", "memory.txt"):
        Path(name).write_text("#")
    editing(provider, EDITS)
    body = f"for task in range(3): row(task, reply=ask(open('memory.txt').read())); {write}"
    assert record(body, flags=["--set", "budget.calls=1"]).code == 3
    assert cli("resume", "mine", "--set", "budget.calls=2", *command()).code == 3
    assert files().items() >= EDITS.items()
    done = cli("resume", "mine", "--set", "budget.calls=3", "--json", *command())
    assert done.code == 0, done.err
    assert files().items() >= (EDITS | {"memory.txt": "#xxx"}).items()
    assert [output["name"] for output in done.json["arms"]["program"]["outputs"]] == ["memory.txt", "rows.jsonl"]
    assert "main.tex" not in (only_run() / "program.jsonl").read_text()
    assert cli("audit", "mine", *command()).code == 0


@pytest.mark.slow
def test_a_resume_of_a_python_program_never_moves_the_users_texts(record, provider):
    editing(provider, EDITS)
    assert record("ask(1); exit(1)").code == 3
    list(EarlierFiles(only_run().name).rewind())
    assert files().keys() >= {"NOTES.md", "paper/main.tex", "plot.py"}


@pytest.mark.slow
def test_an_edit_to_code_that_the_program_does_not_read_is_pinned_as_it_is_now(record, cli, provider):
    Path("plot.py").write_text("#")
    editing(provider, EDITS)
    assert record(TASKS, 1).code == 0
    assert cli("audit", "mine", *command(1)).code == 0
    Path("plot.py").write_text("#")
    assert "plot.py" in failures(cli("audit", "mine", "--json", *command(1)))["code"]


@pytest.mark.slow
def test_an_edit_to_a_module_that_it_imports_stops_the_run(record, provider):
    Path("plot.py").write_text("#")
    editing(provider, EDITS)
    assert record("import plot\n" + TASKS, 1).code == 3


@pytest.mark.slow
def test_rows_are_read_through_a_link_to_the_latest_run(record, cli):
    Path("old").mkdir()
    Path("old/rows.jsonl").write_text("earlier")
    Path("latest").symlink_to("old")
    body = """
    out = f"run-{time.perf_counter_ns()}"; os.mkdir(out)
    if os.path.lexists("latest"): os.remove("latest")
    os.symlink(out, "latest"); os.chdir(out); row(1, reply=ask("Hi"))
    """
    assert len(rows(record(body, results="latest/rows.jsonl"))) == 1
    assert Path("old/rows.jsonl").read_text() == "earlier"
    assert cli("audit", "mine", *command()).code == 0
