"""A judge on a second server, whose base URL is the first argument, scores the answers. Its verdicts are kept."""

import json
import sys
from pathlib import Path

from openai import OpenAI


def ask(client, prompt):
    reply = client.chat.completions.create(model="m", messages=[{"role": "user", "content": prompt}])
    return reply.choices[0].message.content


solver, judge, kept = OpenAI(), OpenAI(base_url=sys.argv[1]), Path("verdicts.json")
verdicts = json.loads(kept.read_text()) if kept.exists() else {}
with open("rows.jsonl", "w") as rows:
    for n in range(4):
        question = f"Is {ask(solver, f'Double {n}')} twice {n}? Say yes or no."
        if question not in verdicts:
            verdicts[question] = ask(judge, question)
        print(json.dumps({"task": n, "score": verdicts[question] == "yes"}), file=rows)
kept.write_text(json.dumps(verdicts))
