"""A program that asks two questions, and writes a row for each."""

import json
import os
import urllib.request
from pathlib import Path

rows = []
for number in range(2):
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": f"Question: Case n{number}: alpha"},
    ]
    body = json.dumps({"model": "m", "messages": messages}).encode()
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    with urllib.request.urlopen(urllib.request.Request(url, body, {"content-type": "application/json"})) as reply:
        said = json.load(reply)["choices"][0]["message"]["content"]
    rows.append({"task": f"t{number}", "score": int("secret0" in said)})
Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
