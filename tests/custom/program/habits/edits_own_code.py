"""The agent adds what it learns to skills.py, a source file that lies in its own folder before the run."""

import json
from pathlib import Path

from openai import OpenAI

client, skills = OpenAI(), Path("skills.py")
with open("rows.jsonl", "w") as rows:
    for n in range(4):
        messages = [{"role": "user", "content": f"Double {n}\nYour skills:\n{skills.read_text()}"}]
        answer = client.chat.completions.create(model="m", messages=messages).choices[0].message.content
        skills.write_text(f"{skills.read_text()}DOUBLE_{n} = {answer!r}\n")
        print(json.dumps({"task": n, "score": answer == str(2 * n)}), file=rows)
