import asyncio
import json
import sys
from pathlib import Path

import litellm

model, found = sys.argv[1], {}
for provider in ("openai", "anthropic", "openrouter"):
    asking = {"model": f"{provider}/{model}", "messages": [{"role": "user", "content": "Name a fruit."}]}
    found[provider] = litellm.completion(**asking).choices[0].message.content
    found[f"{provider} async"] = asyncio.run(litellm.acompletion(**asking)).choices[0].message.content
    chunks = litellm.completion(**asking, stream=True)
    found[f"{provider} stream"] = "".join(chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices)
found["embeddings"] = litellm.embedding(model=f"openai/{model}", input=["A word"]).data[0]["embedding"]
Path("rows.jsonl").write_text("".join(json.dumps({"task": task, "reply": found[task]}) + "\n" for task in found))
