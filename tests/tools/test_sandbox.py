import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import xplearn
from xplearn.core.errors import Stopped, Unavailable
from xplearn.tools import child, isolation
from xplearn.tools import sandbox as sandbox_module
from xplearn.tools.failure import ToolError
from xplearn.tools.sandbox import CodeResult, Sandbox, find_sandbox

linux = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")


@pytest.fixture(scope="module")
def run():
    try:
        sandbox = find_sandbox()
    except ToolError as error:
        pytest.skip(str(error))

    def run(code, files=None, **limits):
        return sandbox.run(code, files or {}, **{"seconds": 30, "memory_mb": 2048, "output_chars": 4000} | limits)

    return run


def readable(run, paths, files=None):
    code = f"import os\n[path for path in {list(map(str, paths))} if os.access(path, os.R_OK)]"
    return run(code, files).output.strip()


@pytest.mark.parametrize(
    ("code", "output", "ok"),
    [
        ("import sys\nprint('好')\nprint('b', file=sys.stderr)\n'c' * 2", "好\nb\n'cc'\n", True),
        ("print(1)", "1\n", True),
        ("", "", True),
        ("exit(3)", "[exit status 3]", False),
        ("import os; os.abort()", "[killed by signal 6]", False),
        ("import multiprocessing as m\ndef f(x): return -x\nm.get_context('fork').Pool(2).map(f, [1])", "[-1]\n", True),
    ],
)
def test_output_is_what_a_notebook_would_show(run, code, output, ok):
    assert run(code) == CodeResult(output, ok)


def test_a_syntax_error_is_the_codes_failure(run):
    ran = run("x = (")
    assert not ran.ok
    assert ran.output.startswith('  File "<code>", line 1') and "SyntaxError" in ran.output


def test_pandas_works_and_its_tracebacks_show_no_path_of_this_machine(run):
    ran = run(
        "import pandas as pd\npd.DataFrame({'a': [1, 2]}).to_excel('t.xlsx')\n"
        "print(pd.read_excel('t.xlsx').a.sum())\npd.read_csv('none.csv')"
    )
    assert ran.output.startswith('3\nTraceback (most recent call last):\n  File "<code>", line 4')
    assert "pd.read_csv('none.csv')" in ran.output and '"<site-packages>/pandas' in ran.output
    assert 'File "/' not in ran.output and not ran.ok


def test_each_call_gets_fresh_copies_of_only_its_files(run, tmp_path):
    (tmp_path / "blob").write_text("old")
    (tmp_path / "link").symlink_to("blob")
    files = {"a b.txt": tmp_path / "link"}
    code = "import os\nprint(os.listdir(), open('a b.txt').read())\nfor n in 'a b.txt', 'c': open(n, 'w').write('new')"
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(lambda _: run(code, files), range(6))) == {CodeResult("['a b.txt'] old\n", True)}
    assert (tmp_path / "blob").read_text() == "old"


def test_a_file_that_cannot_be_handed_in_is_named(run, tmp_path):
    with pytest.raises(ToolError, match="plain file name"):
        run("1", {"../a": tmp_path / "none"})
    with pytest.raises(Unavailable, match=r"a\.csv is missing"):
        run("1", {"a.csv": tmp_path / "none"})


def test_code_that_kills_itself_every_time_does_not_hold_up_the_run(trial, sandbox_works):
    use = trial(sandbox=find_sandbox())
    shown = use("python", code="import os; print('so far'); os.kill(os.getpid(), 15)")
    assert (shown, len(use.recorded())) == ("Error: so far\n[killed by signal 15]", 1)


@pytest.mark.parametrize("number", [2, 9, 15])
def test_code_that_a_signal_ends_once_is_run_again(trial, sandbox_works, monkeypatch, number):
    sandbox, real = find_sandbox(), sandbox_module._start
    # A test run in the background inherits an ignored SIGINT.
    signals = [f"import os, signal; signal.signal(2, signal.SIG_DFL); os.kill(os.getpid(), {number})"]
    monkeypatch.setattr(
        sandbox_module,
        "_start",
        lambda room, code, *rest, **keep: real(room, signals.pop() if signals else code, *rest, **keep),
    )
    assert trial(sandbox=sandbox)("python", code="6 * 7") == "42"


@linux
def test_a_sandbox_that_is_killed_from_outside_is_unavailable_and_not_missing(tmp_path, env):
    env(PATH=str(tmp_path))
    (tmp_path / "bwrap").write_text("#!/bin/sh\nkill -s TERM $$")
    (tmp_path / "bwrap").chmod(0o755)
    with pytest.raises(Unavailable, match="killed from outside, by signal 15"):
        find_sandbox()


def test_the_code_sees_no_keys_answers_or_xplearn(run, tmp_path, env):
    env(OPENAI_API_KEY="sk-secret")
    for name in (".env", "metadata.jsonl", "a.txt"):
        (tmp_path / name).write_text("x")
    private = [tmp_path / ".env", tmp_path / "metadata.jsonl", xplearn.__file__, __file__]
    assert readable(run, private, {"a.txt": tmp_path / "a.txt"}) == "[]"
    assert "No module named 'xplearn'" in run("import xplearn").output
    ran = run("import os; dict(os.environ)")
    assert ran.ok and "sk-secret" not in ran.output


def test_private_folders_stay_hidden_inside_the_shown_ones(run, tmp_path, monkeypatch, env):
    site = tmp_path.resolve() / "site"
    files = [site / name / "x" for name in ("xplearn", "home", "project", "data", "home/packages", "other")]
    for file in files:
        file.parent.mkdir(parents=True)
        file.write_text("x")
    monkeypatch.setattr(isolation, "packages", lambda: [site, site / "home/packages"])
    monkeypatch.chdir(site / "project")
    env(HOME=str(site / "home"))
    assert readable(run, files, {"x": site / "data/x"}) == "['<site-packages>/x', '<site-packages>/other/x']"


def test_the_code_cannot_reach_a_server_on_this_machine(run):
    with socket.create_server(("127.0.0.1", 0)) as server:
        ran = run(f"import socket; socket.create_connection({server.getsockname()}, 5)")
    assert "ConnectionRefusedError" in ran.output or "PermissionError" in ran.output


@linux
def test_only_bounded_folders_are_writable(run, monkeypatch):
    folders = ["/", "/dev", "/usr/lib", str(isolation.packages()[0]), "/scratch", "/tmp", "/dev/shm"]
    assert run(f"import os; [f for f in {folders} if os.access(f, os.W_OK)]").output == f"{folders[-3:]}\n"
    monkeypatch.setattr(isolation, "DISK_LIMIT", 1 << 20)
    assert "No space left" in run("for n in 'abc': open(n, 'wb').write(bytes(600_000))").output


def test_time_runs_out_and_what_was_printed_is_kept(run):
    ran = run("import time; print('so far'); time.sleep(60)", seconds=1)
    assert ran == CodeResult("so far\n[stopped at the time limit of 1 s]", False)


@linux
def test_too_much_memory_at_once_is_a_memory_error(run):
    assert run("bytearray(300 << 20)", memory_mb=200).output.endswith("MemoryError\n")


def test_memory_is_counted_over_all_processes(run):
    ran = run("import os, time\nos.fork(); os.fork()\nx = b'x' * (40 << 20)\ntime.sleep(20)", memory_mb=120)
    assert ran == CodeResult("[stopped at the memory limit of 120 MB]", False)


def test_processes_are_counted(run, monkeypatch):
    monkeypatch.setattr(child, "PROCESS_LIMIT", 8)
    ran = run("import subprocess\nfor p in [subprocess.Popen(['sleep', '20']) for _ in range(9)]: p.wait()")
    assert ran == CodeResult("[stopped at the limit of 8 processes]", False)


def test_long_output_keeps_its_start_and_its_end(run):
    ran = run("print('start', '好' * 3_000_000, 'end')", output_chars=90)
    assert ran.ok and ran.output.startswith("start 好") and ran.output.endswith("好 end\n")
    assert "limit of 90 characters" in ran.output and len(ran.output) < 170


def test_a_flood_of_output_is_not_held_in_memory():
    ended = child.run_child(["head", "-c", "5000000", "/dev/zero"], env={}, seconds=30, memory_mb=100, keep=10)
    assert ended == child.ChildResult(bytes(20), 0, None)


def test_a_child_has_its_own_session_and_dies_with_its_parent():
    code = (
        "from xplearn.tools.child import run_child\n"
        "run_child(['sleep', '30'], env={}, seconds=30, memory_mb=100, keep=10)"
    )

    def until(condition):
        for _ in range(1000):
            with suppress(psutil.NoSuchProcess):
                if found := condition():
                    return found
            time.sleep(0.02)
        pytest.fail("it never happened")

    with subprocess.Popen([sys.executable, "-c", code]) as parent:
        (sleeper,) = until(lambda: [one for one in psutil.Process(parent.pid).children() if one.name() == "sleep"])
        assert os.getsid(sleeper.pid) == sleeper.pid
        parent.kill()
    assert until(lambda: not sleeper.is_running() or sleeper.status() == psutil.STATUS_ZOMBIE)


@linux
def test_a_missing_or_broken_sandbox_is_not_the_codes_failure(tmp_path, env):
    env(PATH=str(tmp_path))
    with pytest.raises(ToolError, match="install the package bubblewrap"):
        find_sandbox()
    program = tmp_path / "bwrap"
    program.write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1")
    program.chmod(0o755)
    with pytest.raises(ToolError, match="No permissions; it needs unprivileged user namespaces"):
        find_sandbox()
    with pytest.raises(Stopped, match="did not start: bwrap: No permissions"):
        Sandbox(isolation.Bubblewrap(str(program))).run("1", {}, seconds=30, memory_mb=100, output_chars=100)


def test_the_macos_profile_denies_by_default_and_hides_after_it_shows():
    rules = isolation.profile([(Path('/a "b"'), True), (Path('/a "b"/xplearn'), False)], Path("/w")).splitlines()
    assert rules[1] == "(deny default)" and not any("network" in rule for rule in rules)
    assert rules[-3:] == [
        r'(allow file-read* file-map-executable (subpath "/a \"b\""))',
        r'(deny file-read* file-map-executable (subpath "/a \"b\"/xplearn"))',
        '(allow file-read* file-write* (subpath "/w"))',
    ]
