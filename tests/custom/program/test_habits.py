"""Each program in `habits/` has one habit of research code. It is recorded unchanged, and audited by a reviewer."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from tests.support.programs import KEY, without_providers
from tests.support.runs import failures, statuses
from tests.support.server import Response, completion

pytestmark = pytest.mark.slow
HABITS = Path(__file__).with_name("habits")
ROWS = ["--results", "rows.jsonl"]


def doubling(request):
    """Doubles any number but 3, on the routes of a provider."""
    if request is None:
        return {"object": "list", "data": [{"id": "m", "object": "model", "created": 1, "owned_by": "nobody"}]}
    prompt = request.get("prompt") or request["messages"][-1]["content"]
    number = int(re.match(r"Double (\d+)", prompt)[1])
    answer = str(2 * number + (number == 3))
    reply = completion(answer, id=f"chatcmpl-{uuid.uuid4().hex}")
    if "prompt" in request:
        reply |= {"object": "text_completion", "choices": [{"index": 0, "text": answer, "finish_reason": "stop"}]}
    return reply


class Author:
    """The author works in one folder with one home. The reviewer gets a copy of the folder, and no server answers."""

    def __init__(self, cli, serve, monkeypatch):
        self._cli, self._serve, self._patch, self._top = cli, serve, monkeypatch, Path.cwd()
        self._servers = []
        self.model = self.serve(doubling)
        for name in os.environ.keys() - without_providers(os.environ).keys():
            monkeypatch.delenv(name)
        monkeypatch.setenv("OPENAI_BASE_URL", self.model.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        self._move_to("author")

    def _move_to(self, person):
        for name in ("home", "home/paper"):
            (self._top / person / name).mkdir(parents=True, exist_ok=True)
        self._patch.setenv("HOME", str(self._top / person / "home"))
        self._patch.chdir(self._top / person / "home/paper")

    def serve(self, answer):
        self._servers.append(self._serve(answer))
        return self._servers[-1]

    def prepare(self, program, *arguments):
        shutil.copy(HABITS / program, program)
        self.command = ["--", sys.executable, program, *arguments]

    def record(self, program, *arguments, flags=ROWS):
        self.prepare(program, *arguments)
        return self._cli("record", "--name", "trial", "--json", *flags, *self.command)

    def hand_over(self):
        shutil.copytree(".", self._top / "reviewer/home/paper", ignore=shutil.ignore_patterns(".xplearn"))
        self._move_to("reviewer")
        self._patch.delenv("OPENAI_BASE_URL")
        self._patch.delenv("OPENAI_API_KEY")
        for server in self._servers:
            server.answer = lambda request: pytest.fail("the audit called a server")

    def audit(self):
        done = self._cli("audit", "trial", "--json", *self.command)
        done.notes = {note["kind"]: note["detail"] for note in done.json["notes"]}
        return done

    def review(self):
        self.hand_over()
        return self.audit()


@pytest.fixture
def author(cli, serve, monkeypatch, isolated):
    return Author(cli, serve, monkeypatch)


def means(done):
    assert done.code == 0, done.err
    return [one["mean"] for one in done.json["arms"]["program"]["results"]["means"]]


@pytest.mark.parametrize(
    "command",
    [["unseeded.py"], ["unseeded.py", "uuid"], ["temp_path.py"], ["working_folder.py"], ["time_in_prompt.py"]],
    ids=" ".join,
)
def test_chance_time_and_place_repeat(author, command):
    assert means(author.record(*command)) == [0.75]
    assert len(author.model.requests) == 4
    assert author.review().code == 0


def test_shell_output(author):
    assert means(author.record("shell_output.py")) == [0.75]
    audited = author.review()
    assert audited.code == 0
    assert "call 1" in audited.notes["inexact_replay"]


def test_time_in_prompt_after_a_kill(author, cli):
    def answer(request):
        if len(author.model.requests) == 4:
            process.send_signal(signal.SIGKILL)
        return doubling(request)

    author.model.answer = answer
    author.prepare("time_in_prompt.py")
    process = subprocess.Popen([sys.executable, "-m", "xplearn", "record", "--name", "trial", *ROWS, *author.command])
    assert process.wait() == -signal.SIGKILL
    assert means(cli("resume", "trial", "--json", *author.command)) == [0.75]
    assert len(author.model.requests) == 5
    assert author.review().code == 0


def test_url_in_code(author, cli):
    Path("config.json").write_text(json.dumps({"base_url": author.serve(doubling).url}))
    stopped = author.record("url_in_code.py", flags=[*ROWS, "--set", "budget.calls=2"])
    assert stopped.code == 3
    assert stopped.json["usage"]["calls"] == 2
    assert means(cli("resume", "trial", "--set", "budget.calls=4", "--json", *author.command)) == [0.75]
    assert author.review().code == 0


def test_http_tool(author):
    search = author.serve(lambda request: Response(uuid.uuid4().hex.encode(), headers={"content-type": "text/plain"}))
    assert means(author.record("http_tool.py", search.url)) == [0.75]
    assert len(search.requests) == 4
    assert author.review().code == 0


def test_other_routes(author):
    assert means(author.record("other_routes.py")) == [0.875] * 3
    assert author.review().code == 0


def test_second_judge(author, cli):
    judge = author.serve(lambda request: completion("yes", id=f"chatcmpl-{uuid.uuid4().hex}"))
    assert author.record("second_judge.py", judge.url, flags=[*ROWS, "--set", "budget.calls=4"]).code == 3
    assert len(judge.requests) + len(author.model.requests) == 4
    done = cli("resume", "trial", "--set", "budget.calls=8", "--json", *author.command)
    assert done.json["usage"]["calls"] == 8
    assert f"127.0.0.1:{judge.server_port}" in done.json["model"]["hosts"]
    assert author.review().code == 0


def test_home_cache_that_is_empty(author):
    data = author.serve(lambda request: [0, 1, 2, 3])
    done = author.record("home_cache.py", data.url)
    assert means(done) == [0.75]
    assert done.json["arms"]["program"]["execution"]["needs"] == []
    assert author.review().code == 0


def fill_the_cache():
    cached = Path.home() / ".cache/doubling/tasks.json"
    cached.parent.mkdir(parents=True)
    cached.write_text("[0, 1, 2, 3]")
    return cached


def test_home_cache_that_is_full(author):
    fill_the_cache()
    done = author.record("home_cache.py", author.serve(lambda request: [0, 1, 2, 3]).url)
    assert [need["name"] for need in done.json["arms"]["program"]["execution"]["needs"]] == [
        "~/.cache/doubling/tasks.json"
    ]
    without = author.review()
    assert statuses(without)["replay"] == "not checked"
    assert "tasks.json" in without.notes["needed_files"]
    fill_the_cache()
    assert author.audit().code == 0


def test_home_cache_that_the_author_includes(author):
    flags = [*ROWS, "--include", fill_the_cache().parent]
    assert means(author.record("home_cache.py", author.serve(lambda request: [0, 1, 2, 3]).url, flags=flags)) == [0.75]
    assert author.review().code == 0


@pytest.mark.parametrize(("program", "file"), [("edits_own_code.py", "skills.py"), ("memory_file.py", "memory.txt")])
def test_a_resume_and_a_replay_begin_from_the_earlier_files(author, cli, program, file):
    Path(file).write_text("# so far\n")
    assert author.record(program, flags=[*ROWS, "--set", "budget.calls=2"]).code == 3
    assert means(cli("resume", "trial", "--set", "budget.calls=4", "--json", *author.command)) == [0.75]
    assert len(author.model.requests) == 4
    left = Path(file).read_text()
    assert len(left.splitlines()) == 5
    audited = author.review()
    assert audited.code == 0
    assert file in audited.notes["earlier_files"]
    assert Path(file).read_text() == left


def test_own_results(author):
    Path("gold.json").write_text('["0", "2", "4", "6"]')
    done = author.record("own_results.py", flags=[])
    assert done.json["arms"]["program"]["execution"]["last_lines"] == ["Accuracy: 75%"]
    assert statuses(author.review())["outputs"] == "passed"
    Path("gold.json").write_text('["1", "1", "1", "1"]')
    assert "Accuracy: 0%" in failures(author.audit())["replay"]


def test_exit_code(author):
    stopped = author.record("exit_code.py", flags=[*ROWS, "--root", "first"])
    assert stopped.code == 3
    assert "--exit-codes 0,1" in stopped.err
    done = author.record("exit_code.py", flags=[*ROWS, "--exit-codes", "0,1"])
    assert means(done) == [0.75]
    assert done.json["arms"]["program"]["execution"]["exit_code"] == 1
    assert author.review().code == 0
