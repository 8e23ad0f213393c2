from agents import Agent, Runner, function_tool


@function_tool
def add(first: int, second: int) -> int:
    """Adds two numbers."""
    return first + second


adder = Agent(name="Adder", instructions="You add numbers.", model="gpt-4o-mini", tools=[add])


async def solve(task):
    return (await Runner.run(adder, task["question"])).final_output
