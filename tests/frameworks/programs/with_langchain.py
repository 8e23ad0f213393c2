import json
import sys
from pathlib import Path

from langchain_anthropic import ChatAnthropic
from langchain_openai import ChatOpenAI, OpenAIEmbeddings

model, found = sys.argv[1], {}
chats = {
    "openai": ChatOpenAI(model=model),
    "responses": ChatOpenAI(model=model, use_responses_api=True),
    "anthropic": ChatAnthropic(model=model),
}
for name, chat in chats.items():
    found[f"{name} batch"] = [reply.text for reply in chat.batch(["Say hi.", "Say no."])]
    found[f"{name} stream"] = "".join(chunk.text for chunk in chat.stream("Name a fruit."))
found["embeddings"] = OpenAIEmbeddings(model=model, check_embedding_ctx_length=False).embed_query("A word")
Path("rows.jsonl").write_text("".join(json.dumps({"task": task, "reply": found[task]}) + "\n" for task in found))
