import json
import sys
from pathlib import Path

import anthropic

client = anthropic.Anthropic()


def asking(text):
    return {"model": sys.argv[1], "messages": [{"role": "user", "content": text}], "max_tokens": 8}


found = {"plain": client.messages.create(**asking("Name a fruit.")).content[0].text}
found["beta"] = client.beta.messages.create(**asking("Name a town.")).content[0].text
with client.messages.stream(**asking("Name a river.")) as stream:
    found["stream"] = "".join(stream.text_stream)
Path("rows.jsonl").write_text("".join(json.dumps({"task": task, "reply": found[task]}) + "\n" for task in found))
