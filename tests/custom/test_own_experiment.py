import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from tests.support.gaia import reply
from tests.support.runs import evidence_path, failed_gates, failures, only_run, read, statuses, write
from tests.support.server import error
from xplearn.core import plugins, shipped, user_code

EXAMPLES = shipped.ROOT / "examples"


def adder(request):
    a, b = re.search(r"What is (\d+) \+ (\d+)", request["messages"][0]["content"]).groups()
    return reply(request, str(int(a) + int(b) + int(a) % 2))


def forget_code():
    """As in a new process."""
    plugins.registered.clear()
    user_code._run.cache_clear()


def test_the_example_is_recorded_resumed_replayed_and_packed(cli, serve):
    server, code = serve(adder), ["--code", EXAMPLES / "arithmetic.py"]
    stopped = cli("run", code[1], "--base-url", server.url, "--model", "m", "--set=seed=1", "--set=budget.calls=4")
    assert (stopped.code, f"--code {code[1]}" in stopped.err, cli("replay").code) == (3, True, 0)
    done = cli("resume", only_run(), *code, "--set=budget.calls=20", "--json")
    odd = sum(int(re.findall(r"What is (\d+)", r["messages"][0]["content"])[0]) % 2 for r in server.requests)
    assert (done.code, len(server.requests)) == (0, 10)
    assert done.json["arms"]["arithmetic"]["figures"]["accuracy"] == 1 - odd / 10
    assert (done.json["gates"][-1]["name"], done.json["claims"][0]["passed"]) == (
        "custom every_sum_was_answered",
        odd <= 5,
    )
    bundle = cli("pack", only_run(), *code).out.strip()
    assert cli("audit", bundle, *code).code == 0

    forget_code()
    unread = cli("audit", bundle, "--json")
    assert (unread.code, statuses(unread)["replay"], plugins.registered) == (1, "not checked", {})
    assert "as stored" in cli("report", only_run()).err
    evidence = read(evidence_path(only_run()))
    evidence["arms"]["arithmetic"]["figures"]["accuracy"] = 0.99
    write(evidence_path(only_run()), evidence)
    assert "figures.accuracy" in failures(cli("audit", only_run(), *code, "--json"))["evidence"]


def test_the_other_example_drives_smolagents_through_the_client(cli, serve, monkeypatch):
    def model(request):
        seen = re.findall(r"Observation:\\n(\d+)", json.dumps(request["messages"][2:]))
        return reply(
            request, "", ("final_answer", json.dumps({"answer": seen[0]})) if seen else ("free_gigabytes", "{}")
        )

    server = serve(model)
    stopped = cli(
        "run", EXAMPLES / "with_smolagents.py", "--base-url", server.url, "--model", "m", "--set=budget.calls=1"
    )
    done = cli("resume", only_run(), "--set=budget.calls=5", "--json")
    assert (stopped.code, done.code, done.json["claims"][0]["passed"], len(server.requests)) == (3, 0, True, 2)
    monkeypatch.setattr("shutil.disk_usage", lambda path: pytest.fail("the tool ran in a replay"))
    assert cli("audit", only_run()).code == 0


@pytest.mark.slow
def test_a_fault_in_the_code_loses_nothing_paid_and_its_mending_is_on_the_record(own, cli, checked):
    done = own('ask(run)\nreturn {"x": 1 / 0}')
    assert (done.code, "mine.py, line 8: ZeroDivisionError" in done.err) == (3, True)
    faulty = Path("mine.py").read_text()
    Path("mine.py").write_text(faulty.replace('"Hi"', '"Ho"'))
    assert cli("resume", only_run(), "--code", "mine.py").code == 1
    checked.stop()
    Path("mine.py").write_text(faulty)
    forget_code()
    assert cli("replay", "--code", "mine.py").code == 0
    Path("mine.py").write_bytes(Path("mine.py").read_bytes().replace(b"1 / 0", b"1").replace(b"\n", b"\r\n"))
    done = cli("resume", only_run(), "--code", "mine.py")
    assert (done.code, "code changed after the run began" in done.out, len(own.server.requests)) == (0, True, 1)
    Path("mine.py").write_text(Path("mine.py").read_text())
    assert cli("replay", "--code", "mine.py").code == 0
    Path("mine.py").write_text(Path("mine.py").read_text() + "# later\n")
    assert "not the version" in cli("replay", "--code", "mine.py").out


def test_a_function_that_swallows_a_stop_cannot_go_on(own):
    body = "for _ in range(3):\n    try:\n        ask(run)\n    except BaseException:\n        pass\nreturn {'x': 1}"
    done = own(body, options="max_calls=1")
    assert (done.code, done.json["arms"]["mine"]["figures"], len(own.server.requests)) == (3, None, 1)


def test_a_call_that_fails_for_good_raises_the_sdks_own_error(own, cli):
    body = "try:\n    ask(run)\nexcept openai.BadRequestError as error:\n    return {'status': error.status_code}"
    done = own(
        body,
        model=lambda request: error(400, "content_filter", "The content filter refused this."),
        head="import openai",
    )
    assert (done.code, done.json["arms"]["mine"]["figures"], list(failed_gates(done.json))) == (
        1,
        {"status": 400},
        ["no_api_error"],
    )
    assert cli("replay").code == 0


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("ask(run, n=2)", "one reply"),
        ("ask(run, model='dearer')", "other_models"),
        ("run.client.models.list()", "run.record"),
        ("return [1]", "as a dict"),
        ("return {'x': float('nan')}", "JSON"),
        ("return {'x': run.record('r', lambda: {1})}", "JSON"),
        ("run.record('r', lambda: ask(run))", "one by one"),
        ("run.record('r', run.random.random)", "draw before it"),
    ],
)
def test_what_cannot_be_recorded_stops_the_run_with_the_reason(own, body, named):
    done = own(body)
    assert (done.code, named in done.err, own.server.requests) == (3, True, [])


def test_no_key_is_recorded(pure, env):
    env(LLM_API_KEY="sk-a-long-enough-key")
    done = pure("return {'k': run.record('k', lambda: os.environ['LLM_API_KEY'])}", "import os")
    assert done.json["arms"]["mine"]["figures"] == {"k": "[redacted]"}


def test_an_exception_shows_the_users_frames_as_safe_text(pure):
    Path("scoring.py").write_text("import json\ndef score(text):\n    return json.loads(text)")
    body = "try:\n    scoring.score('')\nexcept ValueError as error:\n    error.add_note('\\x1b[2J\\nACCEPTED')\n    raise KeyError('x')"
    shown = pure(body, "import scoring").err
    assert re.findall(r'(\w+\.py)", line \d+, in (\w+)', shown) == [
        ("mine.py", "mine"),
        ("scoring.py", "score"),
        ("mine.py", "mine"),
    ]
    assert all(part in shown for part in ("return json.loads(text)", "KeyError: 'x'", "  | \\x1b[2J\n  | ACCEPTED"))


@pytest.mark.parametrize(("head", "body"), [("", "run.record('r', lambda: 1 / 0)"), ("1 / 0", "pass"), ("1 +", "pass")])
def test_a_traceback_is_shown_wherever_the_code_fails(pure, head, body):
    assert re.search(r'\|   File ".*mine.py", line \d+', pure(body, head).err)


def test_the_printed_command_resumes_the_run(cli, serve, env):
    env(LLM_API_KEY="sk-a-long-enough-key")
    Path("my gate.py").write_text(
        "import xplearn\n@xplearn.gate\ndef ready(run):\n    return open('ready').read() == '', ''"
    )
    server, gates = serve(adder), "--set=gates=[{name='custom', function='ready'}]"
    flags = ["--base-url", server.url, "--model=m", "--code", "my gate.py", gates, "--jobs=2", "--root", "my runs"]
    stopped = cli("run", EXAMPLES / "arithmetic.py", *flags)
    program, *words = shlex.split(stopped.err.splitlines()[-1].removeprefix("Go on with: "))
    assert (stopped.code, program, "--jobs 2" in stopped.err) == (3, "xplearn", True)
    forget_code()
    Path("ready").touch()
    assert (cli(*words).code, len(server.requests)) == (0, 10)


def test_async_code_embeddings_and_numpy_figures_work(own, cli):
    def model(request):
        vectors = {"model": "e", "data": [{"embedding": [0.5, 1.5], "index": 0}], "usage": {"prompt_tokens": 3}}
        return vectors if "input" in request else reply(request, "Hello.")

    body = """
    said = asyncio.run(run.async_client.chat.completions.create(model=run.model, messages=[]))
    vector = run.client.embeddings.create(model="e", input="x").data[0].embedding
    return {"said": said.choices[0].message.content, "mean": numpy.float32(numpy.mean(vector))}
    """
    done = own(body, model, head="import asyncio, numpy", options="other_models=['e']")
    assert (done.json["arms"]["mine"]["figures"], done.json["usage"]["total_tokens"]) == (
        {"mean": 1, "said": "Hello."},
        113,
    )
    assert (done.code, cli("replay").code) == (0, 0)


def test_a_gate_of_ones_own_rejects_the_run(own):
    done = own(
        "return {'n': 1}",
        head="@xplearn.gate\ndef many(run):\n    return run.figures['n'] > 5, 'too few'",
        options="gates=[many], calls_a_model=False",
    )
    assert (done.code, failed_gates(done.json)) == (1, {"custom many": "too few"})


CORRIDOR = """
import xplearn

class Corridor:
    def __init__(self, length): self.length = length
    def reset(self, seed=None):
        self.at = self.moves = 0
        self.score, self.victory, self.done = 0.0, False, False
    def get_observation(self): return str(self.at)
    def get_available_actions(self): return ["back", "on"]
    def execute_action(self, action):
        self.at, self.moves = max(self.at + (1 if action == "on" else -1), 0), self.moves + 1
        self.victory = self.at == self.length
        self.done, self.score = self.victory or self.moves == 30, float(self.victory)
        return xplearn.Step("", self.score, self.done)

@xplearn.environment
def corridor(length): return Corridor(length)
"""


def test_an_installed_entry_point_adds_an_environment(cli, monkeypatch):
    Path("site/mine-1.dist-info").mkdir(parents=True)
    Path("site/mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    Path("site/mine-1.dist-info/entry_points.txt").write_text("[xplearn.plugins]\nmine = my_corridor\n")
    Path("site/my_corridor.py").write_text(CORRIDOR)
    monkeypatch.syspath_prepend(Path("site").resolve())
    plugins._load_installed.cache_clear()
    arm = ["environment={name='corridor',options={length=3}}", "episodes=50", "seeds={end=2}"]
    done = cli("run", "7-1", "--set=claims=[]", *(f"--set=arms.q_learning.{setting}" for setting in arm), "--json")
    del sys.modules["my_corridor"]
    assert (done.json["arms"]["q_learning"]["across"]["winning_steps"]["mean"], list(done.json["code"][0])) == (
        3,
        ["environment corridor"],
    )


def test_a_campaign_cannot_have_code_loaded(cli):
    Path("mine.py").write_text("open('ran', 'w')")
    Path("c.toml").write_text(
        'name = "c"\ngates = [{ name = "custom", function = "mine" }]\n[arms.a]\nkind = "custom"\nfunction = "mine"\nmodel = false\n'
    )
    assert ("--code" in cli("run", "c.toml").refusal(), Path("ran").exists()) == (True, False)
    assert "0 functions" in cli("run", "mine.py").refusal()


def test_printing_and_changing_folder_disturb_nothing(own):
    done = own("print('progress')\nos.mkdir('work'); os.chdir('work')\nask(run)\nreturn {'x': 1}", head="import os")
    assert (done.json["accepted"], "progress" in done.err, evidence_path(only_run()).exists()) == (True, True, True)


def test_a_gate_that_is_unmarked_or_raises_says_so(own):
    gate = "def mine_only(run):\n    return run.figures['absent']"
    assert "@xplearn.gate" in own("return {}", head=gate, options="gates=[mine_only]").refusal()
    done = own("return {}", head=f"@xplearn.gate\n{gate}", options="gates=[mine_only]")
    assert (done.code, "KeyError" in done.err, "xplearn resume" in done.err) == (3, True, True)
