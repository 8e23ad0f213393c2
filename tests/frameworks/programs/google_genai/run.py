import json
from pathlib import Path

from google import genai

client = genai.Client()
results = {}
for task in map(json.loads, Path("sums.jsonl").read_text().splitlines()):
    reply = client.models.generate_content(model="gemini-2.5-flash", contents=task["question"])
    results[task["id"]] = {"reply": reply.text, "correct": reply.text == task["answer"]}
Path("results.json").write_text(json.dumps({"model": "gemini-2.5-flash", "results": results}, indent=2))
