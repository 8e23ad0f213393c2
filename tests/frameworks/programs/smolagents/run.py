import json
import sys
from pathlib import Path

import requests
from smolagents import CodeAgent, OpenAIServerModel, tool


@tool
def search(query: str) -> str:
    """Searches the web.

    Args:
        query: What to search for.
    """
    return requests.get(sys.argv[1], params={"q": query}, timeout=30).json()["snippet"]


agent = CodeAgent(tools=[search], model=OpenAIServerModel("gpt-4o-mini"), return_full_result=True)
for task in map(json.loads, Path("sums.jsonl").read_text().splitlines()):
    result = agent.run(task["question"])
    row = {"task_id": task["id"], "prediction": result.output, "is_correct": str(result.output) == task["answer"]}
    with Path("answers.jsonl").open("a") as file:
        print(json.dumps(row | {"timing": result.timing.dict()}), file=file)
