"""The tasks are downloaded once, from the URL in the first argument, into a cache under the home folder."""

import json
import sys
from pathlib import Path

import httpx
from openai import OpenAI

client, cached = OpenAI(), Path.home() / ".cache" / "doubling" / "tasks.json"
if not cached.exists():
    cached.parent.mkdir(parents=True, exist_ok=True)
    cached.write_text(httpx.get(sys.argv[1]).text)
with open("rows.jsonl", "w") as rows:
    for n in json.loads(cached.read_text()):
        reply = client.chat.completions.create(model="m", messages=[{"role": "user", "content": f"Double {n}"}])
        print(json.dumps({"task": n, "score": reply.choices[0].message.content == str(2 * n)}), file=rows)
