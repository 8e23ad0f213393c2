"""The agent reads its memory from a file at the start, and appends to that file after each task."""

import json
from pathlib import Path

from openai import OpenAI

client, path = OpenAI(), Path("memory.txt")
memory = path.read_text().splitlines() if path.exists() else []
with open("rows.jsonl", "w") as rows, path.open("a") as kept:
    for n in range(4):
        messages = [{"role": "user", "content": f"Double {n}\nYou remember: {memory}"}]
        answer = client.chat.completions.create(model="m", messages=messages).choices[0].message.content
        memory.append(f"{n} gave {answer}")
        print(memory[-1], file=kept)
        print(json.dumps({"task": n, "score": answer == str(2 * n)}), file=rows)
