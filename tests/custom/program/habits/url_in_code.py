"""The base URL comes from the program's own settings, and not from the environment."""

import json

from openai import OpenAI

with open("config.json") as file:
    client = OpenAI(base_url=json.load(file)["base_url"])
with open("rows.jsonl", "w") as rows:
    for n in range(4):
        reply = client.chat.completions.create(model="m", messages=[{"role": "user", "content": f"Double {n}"}])
        print(json.dumps({"task": n, "score": reply.choices[0].message.content == str(2 * n)}), file=rows)
