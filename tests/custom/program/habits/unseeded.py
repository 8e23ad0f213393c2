"""An unseeded shuffle orders the examples in a prompt, or (with the argument `uuid`) a fresh id names the episode."""

import json
import random
import sys
import uuid

from openai import OpenAI

client = OpenAI()
examples = [f"{n} gives {2 * n}" for n in range(10, 20)]
with open("rows.jsonl", "w") as rows:
    for n in range(4):
        random.shuffle(examples)
        context = f"Episode {uuid.uuid4()}" if "uuid" in sys.argv else ", ".join(examples)
        reply = client.chat.completions.create(
            model="m", messages=[{"role": "user", "content": f"Double {n}\n{context}"}]
        )
        print(json.dumps({"task": n, "score": reply.choices[0].message.content == str(2 * n)}), file=rows)
