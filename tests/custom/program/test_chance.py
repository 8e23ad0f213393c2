"""Python and Node repeat their chance, and see the clock of the run's first start."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
import time
import uuid
from pathlib import Path

import pytest

from tests.support.programs import KEY, command, write_program
from tests.support.server import completion
from xplearn.proxy.program.launching import surroundings, with_hooks
from xplearn.proxy.tolerance import Tolerance

BEGAN = 1_700_000_000  # 22:13:20 UTC on 14 November 2023
PYTHON = os.environ.get("XPLEARN_OTHER_PYTHON", sys.executable)
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")


@pytest.fixture(autouse=True)
def own_temporary_folder(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("temporary")))
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)


def execute(*words, seed=7, utc_offset=None, zone=""):
    """Return the lines that the command prints. With an offset, it runs as in a replay."""
    now = surroundings()
    first = now.model_copy(update={"at": BEGAN, "utc_offset": utc_offset, "zone": zone})
    recorded = [] if utc_offset is None else [first]
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        environment = with_hooks(os.environ, seed, Tolerance(recorded, BEGAN + 9, now), Path(scratch).resolve())
        done = subprocess.run(words, env=environment, capture_output=True, text=True, check=False, timeout=120)
    assert done.returncode == 0, done.stderr
    assert "sitecustomize" not in done.stderr
    return done.stdout.splitlines()


def python(source, interpreter=PYTHON, **how):
    Path("main.py").write_text(textwrap.dedent(source))
    return execute(interpreter, "main.py", **how)


def node(source, **how):
    Path("main.mjs").write_text(source)
    return execute("node", "main.mjs", **how)


def check_follows_the_seed(run, count):
    first = run()
    assert len(set(first)) == count
    assert run(utc_offset=0) == first
    assert not set(run(seed=8)) & set(first)


def test_chance_follows_the_seed():
    source = """
        import random, tempfile, uuid
        print(random.random(), random.Random().random(), random.Random().random(), uuid.uuid4(), hash("a"), sep="\\n")
        random.seed()
        print(random.random())
        with tempfile.TemporaryDirectory() as folder, tempfile.NamedTemporaryFile() as file:
            print(folder, file.name, sep="\\n")
    """
    check_follows_the_seed(lambda **how: python(source, **how), 8)


def test_keys_do_not_follow_the_seed():
    source = """
        import os, random, secrets
        print(secrets.token_hex(), secrets.randbits(99), os.urandom(9), random.SystemRandom().random(), sep="\\n")
    """
    assert len({*python(source), *python(source)}) == 8


def test_a_programs_own_seeds_work_as_without_us(monkeypatch):
    source = """
        import os, random, sys
        if "PYTHONHASHSEED" not in os.environ:
            os.environ["PYTHONHASHSEED"] = "3"
            os.execv(sys.executable, [sys.executable, *sys.argv])
        random.seed(1)
        print(random.random(), random.Random("a").random(), random.Random(0).random(), hash("a"))
    """
    assert python(source) == subprocess.check_output([PYTHON, "main.py"], text=True).splitlines()
    monkeypatch.setenv("PYTHONHASHSEED", "0")
    assert python(source) == subprocess.check_output([PYTHON, "main.py"], text=True).splitlines()


def test_what_a_library_draws_does_not_shift_the_program():
    Path("library.py").write_text("import random, uuid\nuuid.uuid4(), random.Random()")
    source = "import random, uuid\nprint(uuid.uuid4(), random.Random().random())"
    assert python(f"import library\n{source}") == python(source)


def test_a_module_of_the_program_may_have_a_standard_name():
    Path("uuid.py").write_text("own = 1")
    assert python("import uuid; print(uuid.own)") == ["1"]


def test_a_taken_temporary_name_shifts_no_other_and_is_masked_alike():
    source = "import tempfile\nprint(tempfile.mkdtemp())\nwith tempfile.TemporaryDirectory() as folder: print(folder)"
    runs = [python(source) for _ in range(3)]
    assert len({left for left, _ in runs}) == 3
    assert len({removed for _, removed in runs}) == 1
    assert len({Tolerance([], 0, surroundings()).masked(left) for left, _ in runs}) == 1


def test_a_name_with_no_file_cannot_be_guessed_in_a_shared_folder():
    Path(os.environ["TMPDIR"]).chmod(0o1777)
    assert python("import tempfile; print(tempfile.mktemp())") != python("import tempfile; print(tempfile.mktemp())")


def test_threads_and_tasks_have_seeds_of_their_own():
    source = """
        import os, random, threading, time, uuid
        from concurrent.futures import ThreadPoolExecutor
        drawn = {}
        def draw(name):
            time.sleep(os.urandom(1)[0] / 20_000)
            drawn[name] = f"{uuid.uuid4()} {random.Random().random()}"
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(draw, range(8)))
        threads = [threading.Thread(target=draw, args=[name]) for name in range(8, 12)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        print(*(drawn[name] for name in range(12)), sep="\\n")
    """
    check_follows_the_seed(lambda **how: python(source, **how), 12)


@pytest.mark.parametrize(
    "method", ["fork", *(pytest.param(m, marks=pytest.mark.slow) for m in ("spawn", "forkserver"))]
)
def test_each_process_has_a_seed_of_its_own(method):
    source = f"""
        import multiprocessing, random, uuid
        def draw(name):
            with open(name, "w") as file:
                print(random.random(), uuid.uuid4(), sep="\\n", file=file)
        if __name__ == "__main__":
            children = [multiprocessing.get_context("{method}").Process(target=draw, args=[name]) for name in "ab"]
            [child.start() for child in children], [child.join() for child in children], draw("c")
            print(*(open(name).read() for name in "abc"), sep="", end="")
    """
    check_follows_the_seed(lambda **how: python(source, **how), 6)


def test_subprocesses_have_seeds_of_their_own():
    source = """
        import os, subprocess, sys
        words = [sys.executable, "-c", "import random; print(random.random(), hash('a'))"]
        children = [subprocess.Popen(words, stdout=-1, text=True, env=env) for env in (None, None, dict(os.environ))]
        print(*(child.communicate()[0] for child in children), sep="", end="")
    """
    check_follows_the_seed(lambda **how: python(source, **how), 3)


def test_processes_of_a_shell_have_seeds_of_their_own():
    Path("main.py").write_text("import random; print(random.random())")
    script = '"$0" main.py a >a & "$0" main.py b $$$$$$ >b & wait; cat a b; "$0" main.py a; true'
    check_follows_the_seed(lambda **how: execute("sh", "-c", script, PYTHON, **how), 3)


@pytest.mark.slow
def test_numpy_follows_the_seed_unless_the_program_has_its_own():
    source = """
        import os, numpy as np
        def in_a_child():
            if os.fork() == 0:
                print(np.random.rand()), os._exit(0)
            os.wait()
        print(np.random.default_rng().random(), np.random.default_rng().random(), np.random.RandomState().rand(), sep="\\n")
        in_a_child(), in_a_child(), print(np.random.rand())
        np.random.seed(1)
        assert np.random.rand() == np.random.RandomState(1).rand()
    """
    check_follows_the_seed(lambda **how: python(source, sys.executable, **how), 6)


@pytest.mark.parametrize(("utc_offset", "local"), [(19_800, "2023-11-15 03:4"), (-28_800, "2023-11-14 14:1")])
def test_the_clock_starts_at_the_first_start_in_the_authors_zone(utc_offset, local):
    source = """
        import asyncio, datetime, logging, pickle, queue, threading, time
        class Timed:
            clock = time.time
        began = Timed().clock()
        print(time.strftime("%Y-%m-%d %H:%M"), datetime.datetime.now(), sep="\\n")
        print(logging.Formatter("%(asctime)s").format(logging.makeLogRecord({})))
        assert time.asctime()[-4:] == str(datetime.date.today().year) == str(datetime.datetime.utcnow().year) == "2023"
        assert pickle.loads(pickle.dumps([time.time, datetime.datetime.now]))[0] is time.time
        assert not threading.Event().wait(0.01)
        asyncio.run(asyncio.wait_for(asyncio.sleep(0.01), 60))
        time.sleep(0.01)
        assert time.time() - began >= 0.029
    """
    assert [line[:15] for line in python(source, utc_offset=utc_offset)] == [local] * 3


@pytest.mark.parametrize(("zone", "shown"), [("MSK", "MSK"), ("+03", "+03"), (":/etc/passwd", "LOCAL")])
def test_the_zone_has_the_authors_name_for_it(zone, shown):
    assert execute("date", "+%Z %z", utc_offset=10_800, zone=zone) == [f"{shown} +0300"]


def test_a_first_recording_has_the_real_clock():
    before = time.time()
    assert before <= float(python("import time; print(time.time())")[0]) <= time.time()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_a_certificate_that_is_newer_than_the_run_is_valid():
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=localhost"
    subprocess.run(["openssl", *make.split()], check=True, capture_output=True)
    source = """
        import socket, ssl, threading
        server, (ours, theirs) = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), socket.socketpair()
        server.load_cert_chain("cert", "key")
        threading.Thread(target=lambda: server.wrap_socket(theirs, server_side=True).sendall(b"hello")).start()
        print(ssl.create_default_context(cafile="cert").wrap_socket(ours, server_hostname="localhost").recv().decode())
    """
    assert python(source, utc_offset=0) == ["hello"]


@needs_node
@pytest.mark.slow
def test_node_follows_the_seed_in_each_process_and_worker():
    source = """
        import { randomUUID } from "node:crypto";
        import { execFile, execFileSync } from "node:child_process";
        import { once } from "node:events";
        import fs from "node:fs";
        import { promisify } from "node:util";
        import { Worker } from "node:worker_threads";
        const folders = [fs.mkdtempSync("a"), await fs.promises.mkdtemp("a"), await promisify(fs.mkdtemp)("a")];
        folders.forEach((folder) => fs.rmdirSync(folder));
        const child = ["node", ["-p", "Math.random()"]];
        const children = await Promise.all([1, 2].map(async () => (await promisify(execFile)(...child)).stdout));
        const worker = new Worker("require('worker_threads').parentPort.postMessage(Math.random())", { eval: true });
        const drawn = [Math.random(), randomUUID(), crypto.randomUUID(), ...(await once(worker, "message"))];
        for (const one of [...drawn, ...folders, ...children, execFileSync(...child)]) console.log(String(one).trim());
    """
    check_follows_the_seed(lambda **how: node(source, **how), 10)


@needs_node
@pytest.mark.parametrize(("utc_offset", "local"), [(19_800, "03:4"), (-28_800, "14:1")])
def test_node_has_the_clock_and_the_chance_but_new_keys(utc_offset, local):
    source = """
        import { randomBytes, randomUUID } from "node:crypto";
        class Own extends Date {}
        const began = Date.now();
        await new Promise((resolve) => setTimeout(resolve, 20));
        console.log(JSON.stringify({
            local: new Date().toTimeString().slice(0, 4),
            years: [new Own().getFullYear(), Number(Date().split(" ")[3]), Number(new Intl.DateTimeFormat("en", { year: "numeric" }).format())],
            works: new Own() instanceof Own && new Date(5).getTime() === 5 && new Date().constructor === Date && Date.now() > began,
            chance: [Math.random(), randomUUID()],
        }));
        console.log(randomBytes(16).toString("hex"), crypto.getRandomValues(new Uint32Array(2)).join());
    """
    (seen, keys), (again, other_keys) = (node(source, utc_offset=utc_offset) for _ in range(2))
    assert json.loads(seen).items() >= {"local": local, "works": True}.items()
    assert json.loads(seen)["years"] == [2023] * 3
    assert json.loads(seen)["chance"] == json.loads(again)["chance"]
    assert not set(keys.split()) & set(other_keys.split())


@pytest.mark.slow
def test_two_recordings_draw_different_numbers(cli, serve, env):
    server = serve(lambda request: completion("4", id=f"chatcmpl-{uuid.uuid4().hex}"))
    env(OPENAI_BASE_URL=server.url, OPENAI_API_KEY=KEY)
    write_program("import random\nask(random.random())")
    for name in ("first", "second"):
        assert cli("record", "--name", name, *command()).code == 0
    first, second = server.requests
    assert first != second


@pytest.mark.slow
def test_a_reviewer_in_another_zone_replays_a_resumed_run_with_shell_output(serve):
    server = serve(lambda request: completion("4", id=f"chatcmpl-{uuid.uuid4().hex}"))
    write_program("""
        import subprocess, tempfile
        for task in range(2):
            script = 'date; mktemp -u; "$0" -m unittest 2>&1; true'
            shell = subprocess.check_output(["sh", "-c", script, sys.executable], text=True)
            row(task, reply=ask([task, tempfile.mkdtemp(), time.strftime("%c %Z"), shell]), score=task)
    """)

    def in_zone(zone, *words):
        variables = os.environ | {"TZ": zone, "OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": KEY}
        return subprocess.run(
            [sys.executable, "-m", "xplearn", *words, *command()], env=variables, check=False
        ).returncode

    assert in_zone("IST-5:30", "record", "--name", "trial", "--results", "rows.jsonl", "--set", "budget.calls=1") == 3
    assert in_zone("IST-5:30", "resume", "trial", "--set", "budget.calls=2") == 0
    assert len(server.requests) == 2
    assert in_zone("PST8", "audit", "trial") == 0


@pytest.mark.slow
def test_a_reviewer_on_another_kernel_sees_the_authors(record, cli, monkeypatch):
    assert record("import platform; row(1, reply=ask(platform.release()))").code == 0
    Path("other").mkdir()
    Path("other/sitecustomize.py").write_text(
        "import os; real = os.uname(); os.uname = lambda: os.uname_result((*real[:2], '2.4', 'old', real[4]))"
    )
    monkeypatch.setenv("PYTHONPATH", str(Path("other").resolve().rename(Path(os.environ["TMPDIR"], "other"))))
    assert cli("replay", "mine", *command()).code == 0


@pytest.mark.slow
@pytest.mark.parametrize(("value", "replays"), [(".", False), (".:$PYTHONPATH", True)])
def test_a_script_that_replaces_pythons_path_is_named_as_the_cause(cli, provider, value, replays):
    write_program("import random\nask(random.random())")
    Path("run.sh").write_text(f"export PYTHONPATH={value}\n{sys.executable} exp.py\n")
    done = cli("record", "--name", "mine", "--", "bash", "run.sh")
    assert (done.code == 0) == replays
    assert ("PYTHONPATH" in done.err) != replays
