"""A shell command's output, which holds a timestamp and a duration, enters the prompt."""

import json
import subprocess

from openai import OpenAI

client = OpenAI()
with open("rows.jsonl", "w") as rows:
    for n in range(4):
        shell = subprocess.run(["bash", "-c", "date +%T.%N; time sleep 0.01"], capture_output=True, text=True)
        messages = [{"role": "user", "content": f"Double {n}\nObservation: {shell.stdout}{shell.stderr}"}]
        reply = client.chat.completions.create(model="m", messages=messages)
        print(json.dumps({"task": n, "score": reply.choices[0].message.content == str(2 * n)}), file=rows)
