"""The results go to a timestamped file in the program's own format, and the accuracy is printed. There are no rows."""

import json
import time
from pathlib import Path

from openai import OpenAI

client, gold, right = OpenAI(), json.loads(Path("gold.json").read_text()), []
for n, expected in enumerate(gold):
    reply = client.chat.completions.create(model="m", messages=[{"role": "user", "content": f"Double {n}"}])
    right.append(reply.choices[0].message.content == expected)
results = {"accuracy": sum(right) / len(right), "right": right}
Path("out").mkdir(exist_ok=True)
Path("out", time.strftime("results-%Y%m%d-%H%M%S.json")).write_text(json.dumps(results))
print(f"Accuracy: {results['accuracy']:.0%}")
