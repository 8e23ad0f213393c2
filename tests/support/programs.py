"""Users' programs for `xplearn record`. They use the standard library, since an SDK takes a second to import."""

import os
import sys
import textwrap
import time
from pathlib import Path

from tests.support.provider import unique

KEY = "sk-the-users-own-key-0123456789"
HEAD = """
import http.client, json, os, sys, time
from urllib.parse import urlsplit

def post(body, path="/chat/completions", variable="OPENAI_BASE_URL", method="POST", timeout=None, **headers):
    url = urlsplit(os.environ.get(variable, variable))
    connection = http.client.HTTPConnection(url.netloc, timeout=timeout)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    headers = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "content-type": "application/json"} | headers
    connection.request(method, url.path + path, json.dumps(body), headers)
    return connection.getresponse()

def chat(text, model="m", **fields):
    return {"model": model, "messages": [{"role": "user", "content": str(text)}], **fields}

def ask(text, model="m", **more):
    return json.load(post(chat(text, model), **more))["choices"][0]["message"]["content"]

def row(task, **columns):
    with open("rows.jsonl", "a") as file:
        file.write(json.dumps({"task": task, **columns}) + "\\n")
"""
TASKS = "for task in range(int(sys.argv[1])):\n    row(task, reply=ask(task), score=task % 2)"


def write_program(body):
    Path("exp.py").write_text(HEAD + textwrap.dedent(body) + "\n")


def command(*arguments):
    return ["--", sys.executable, "exp.py", *map(str, arguments)]


def rows(done):
    return done.json["arms"]["program"]["results"]["rows"]


def first_then(*answers, then=unique):
    ahead = list(answers)
    return lambda request: ahead.pop(0) if ahead else then(request)


def wait_for(name):
    """Returns once a program has made this file."""
    deadline = time.monotonic() + 20
    while not Path(name).exists():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def without_providers(environment):
    """So that no call can leave for a provider of the developer's."""
    names = ("OPENAI_", "ANTHROPIC_", "OPENROUTER_", "LLM_")
    return {k: v for k, v in environment.items() if not k.startswith(names) and not k.lower().endswith("_proxy")}


def environment_for(provider):
    keys = {"OPENAI_API_KEY": KEY, "ANTHROPIC_API_KEY": f"{KEY}-anthropic"}
    return without_providers(os.environ) | provider.variables | keys
