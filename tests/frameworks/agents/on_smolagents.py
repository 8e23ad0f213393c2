import os

import requests
from smolagents import CodeAgent, OpenAIServerModel, tool


@tool
def search(query: str) -> str:
    """Searches the web.

    Args:
        query: What to search for.
    """
    return requests.get(os.environ["SEARCH_URL"], params={"q": query}, timeout=30).json()["snippet"]


agent = CodeAgent(tools=[search], model=OpenAIServerModel("gpt-4o-mini"))


def solve(task):
    return agent.run(task["question"])
