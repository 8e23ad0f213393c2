"""A search tool is called over HTTP, at the URL in the first argument, and its result enters the prompt."""

import json
import sys

import httpx
from openai import OpenAI

client = OpenAI()
with open("rows.jsonl", "w") as rows:
    for n in range(4):
        found = httpx.get(sys.argv[1], params={"q": f"twice {n}"}).text
        messages = [{"role": "user", "content": f"Double {n}\nSearch results: {found}"}]
        reply = client.chat.completions.create(model="m", messages=messages)
        print(json.dumps({"task": n, "score": reply.choices[0].message.content == str(2 * n)}), file=rows)
