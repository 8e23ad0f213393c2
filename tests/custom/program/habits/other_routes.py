"""One arm uses GET /models and another the legacy /completions, and any exception counts as a wrong answer."""

import json

from openai import OpenAI

client = OpenAI()


def chat(prompt, model="m"):
    reply = client.chat.completions.create(model=model, messages=[{"role": "user", "content": prompt}])
    return reply.choices[0].message.content


arms = {"chat": chat, "listed": lambda prompt: chat(prompt, client.models.list().data[0].id)}
arms["legacy"] = lambda prompt: client.completions.create(model="m", prompt=prompt).choices[0].text
with open("rows.jsonl", "w") as rows:
    for arm, ask in arms.items():
        for n in range(8):
            try:
                answer = ask(f"Double {n}")
            except Exception:
                answer = ""
            print(json.dumps({"task": n, "arm": arm, "score": answer == str(2 * n)}), file=rows)
