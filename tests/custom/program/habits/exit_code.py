"""Like a test runner, the program writes all its results, and exits with 1 if any task failed."""

import json
import sys

from openai import OpenAI

client, failed = OpenAI(), 0
with open("rows.jsonl", "w") as rows:
    for n in range(4):
        reply = client.chat.completions.create(model="m", messages=[{"role": "user", "content": f"Double {n}"}])
        right = reply.choices[0].message.content == str(2 * n)
        failed += not right
        print(json.dumps({"task": n, "score": right}), file=rows)
sys.exit(1 if failed else 0)
