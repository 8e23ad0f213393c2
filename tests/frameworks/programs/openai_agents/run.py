import asyncio
import csv
import json
from pathlib import Path

from agents import Agent, Runner, function_tool


@function_tool
def add(first: int, second: int) -> int:
    """Adds two numbers."""
    return first + second


async def grade(task):
    result = await Runner.run(Agent(name="Adder", model="gpt-4o-mini", tools=[add]), task["question"])
    return task["id"], result.final_output, "pass" if result.final_output == task["answer"] else "fail"


async def main():
    rows = await asyncio.gather(*map(grade, map(json.loads, Path("sums.jsonl").read_text().splitlines())))
    with Path("grades.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "output", "grade"), *rows])


asyncio.run(main())
