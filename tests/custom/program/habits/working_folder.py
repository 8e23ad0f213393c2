"""The prompt names the current folder, as the prompts of coding agents do."""

import json
import os

from openai import OpenAI

client = OpenAI()
with open("rows.jsonl", "w") as rows:
    for n in range(4):
        messages = [{"role": "user", "content": f"Double {n}\nYou work in {os.getcwd()}"}]
        reply = client.chat.completions.create(model="m", messages=messages)
        print(json.dumps({"task": n, "score": reply.choices[0].message.content == str(2 * n)}), file=rows)
