import asyncio
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai

model, client = sys.argv[1], openai.OpenAI()


def chat(text):
    return {"model": model, "messages": [{"role": "user", "content": text}], "max_tokens": 8}


async def gathered():
    async with openai.AsyncOpenAI() as other:
        replies = await asyncio.gather(*(other.chat.completions.create(**chat(f"Count to {n}.")) for n in (2, 3)))
    return [reply.choices[0].message.content for reply in replies]


chunks = client.chat.completions.create(**chat("Name a fruit."), stream=True)
found = {"chat stream": "".join(chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices)}
found["responses"] = client.responses.create(model=model, input="Name a river.", max_output_tokens=16).output_text
events = client.responses.create(model=model, input="Name a town.", max_output_tokens=16, stream=True)
found["responses stream"] = "".join(event.delta for event in events if event.type == "response.output_text.delta")
replies = ThreadPoolExecutor().map(lambda text: client.chat.completions.create(**chat(text)), ["Say hi.", "Say no."])
found["threads"] = [reply.choices[0].message.content for reply in replies]
found["async"] = asyncio.run(gathered())
if "--embeddings" in sys.argv:
    found["embeddings"] = client.embeddings.create(model=model, input="A word").data[0].embedding
Path("rows.jsonl").write_text("".join(json.dumps({"task": task, "reply": found[task]}) + "\n" for task in found))
