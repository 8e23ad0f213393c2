"""A third-party agent library, driven through xplearn's client. It needs `pip install smolagents`.

xplearn run examples/with_smolagents.py --provider openrouter
"""

import shutil

from smolagents import LogLevel, OpenAIModel, ToolCallingAgent, tool

import xplearn


@xplearn.experiment(
    max_calls=6, claims=[xplearn.Claim(name="it reports the tool's figure", figure="right", equals=True)]
)
def disk_agent(run: xplearn.Run) -> dict[str, object]:
    """A smolagents agent reads a figure from a tool"""
    readings: list[int] = []

    @tool
    def free_gigabytes() -> int:
        """The free space on this disk, in whole gigabytes."""
        readings.append(run.record("disk", lambda: shutil.disk_usage(".").free // 10**9))
        return readings[-1]

    model = OpenAIModel(run.model, api_key="unused")
    model.client = run.client
    agent = ToolCallingAgent([free_gigabytes], model, max_steps=4, max_tool_threads=1, verbosity_level=LogLevel.OFF)
    answer = str(agent.run("How many gigabytes are free? Answer with the number alone."))
    return {"answer": answer, "right": answer in map(str, readings), "tool_calls": len(readings)}
