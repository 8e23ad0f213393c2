"""Each task gets a temporary folder, and the prompt names it."""

import json
import tempfile

from openai import OpenAI

client = OpenAI()
with open("rows.jsonl", "w") as rows:
    for n in range(4):
        with tempfile.TemporaryDirectory() as workspace:
            messages = [{"role": "user", "content": f"Double {n}\nYour workspace is {workspace}"}]
            reply = client.chat.completions.create(model="m", messages=messages)
        print(json.dumps({"task": n, "score": reply.choices[0].message.content == str(2 * n)}), file=rows)
