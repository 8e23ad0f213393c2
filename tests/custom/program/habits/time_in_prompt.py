"""Each prompt tells the model the time."""

import json
import time

from openai import OpenAI

client = OpenAI()
with open("rows.jsonl", "w") as rows:
    for n in range(4):
        messages = [{"role": "user", "content": f"Double {n}\nIt is now {time.strftime('%Y-%m-%d %H:%M:%S')}"}]
        reply = client.chat.completions.create(model="m", messages=messages)
        print(json.dumps({"task": n, "score": reply.choices[0].message.content == str(2 * n)}), file=rows)
