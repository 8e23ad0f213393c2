import json
import re
import uuid
from pathlib import Path
from textwrap import dedent

import pytest

from tests.support.runs import only_run
from tests.support.server import completion
from tests.support.study import rows, write_tasks

PRELUDE = """\
import json, os, urllib.request


def post(path, body, headers={}):
    headers = {"content-type": "application/json"} | headers
    request = urllib.request.Request(f"{os.environ['OPENAI_BASE_URL']}/{path}", json.dumps(body).encode(), headers)
    return json.load(urllib.request.urlopen(request))


def chat(messages, **fields):
    return post("chat/completions", {"model": "m", "messages": messages, **fields})["choices"][0]["message"]


def ask(question, system="You route cases."):
    opening = [{"role": "system", "content": system}] if system else []
    return chat([*opening, {"role": "user", "content": question}])["content"]


def did(what):
    with open("did.txt", "a") as file:
        file.write(f"{what}\\n")


"""
PLAIN = "def solve(task):\n    return ask(task['question'])\n"


def write_agent(code=PLAIN):
    Path("agent.py").write_text(PRELUDE + dedent(code))


def did():
    return Path("did.txt").read_text().splitlines()


def said(text, model="m"):
    return completion(text, id=uuid.uuid4().hex, model=model)


def router(request):
    """Answers rightly only if the right answer is somewhere before the last message."""
    topic = re.search(r"about (\w+)", request["messages"][-1]["content"])
    right = f"desk-{topic and topic[1]}"
    return said(right if right in json.dumps(request["messages"][:-1]) else "no idea", request["model"])


def episodes(method=None):
    lines = (Path("evidence") / only_run().name / "episodes.jsonl").read_text().splitlines()
    return [one for one in map(json.loads, lines) if method in (None, one["method"])]


@pytest.fixture
def own(cli, serve, env):
    """Studies an agent, on eight tasks by default. The outcome has the server, and can resume or audit the run."""

    def run(code=PLAIN, methods="none,examples", *flags, model=router, tasks=8, agent="agent.py:solve"):
        write_agent(code)
        server = serve(model)
        env(OPENAI_BASE_URL=server.url)
        file = tasks if isinstance(tasks, str) else write_tasks(rows(tasks) if isinstance(tasks, int) else tasks)

        def command(*words):
            done = cli(*words, "--json")
            done.server, done.requests = server, server.requests
            done.study = done.json.get("arms", {}).get("study") if done.out else None
            done.methods = done.study and done.study["methods"]
            done.resume = lambda *more: command("resume", "study", "--agent", agent, *more)
            done.audit = lambda *more: cli("audit", "study", "--json", *more)
            return done

        return command(
            "study", file, "--agent", agent, "--methods", methods, "--retrieval", "keyword", "--in-order", *flags
        )

    return run
