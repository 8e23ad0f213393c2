"""Invented tasks, and a scripted model that gets them right only with advice that names the rule."""

import csv
import json
import re
from pathlib import Path

from tests.support.gaia import reply
from tests.support.server import legal_actions

TOPICS = ("tides", "chess", "bees", "trains")


def rows(count=24):
    """The answer of task i is that of its topic, i mod 4."""
    return [
        {"id": f"t{number}", "question": f"Case n{number} about {topic}", "answer": f"desk-{topic}"}
        for number in range(count)
        for topic in [TOPICS[number % len(TOPICS)]]
    ]


def write_tasks(tasks=None, name="tasks.csv"):
    tasks = rows() if tasks is None else tasks
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(tasks[0]))
        writer.writeheader()
        writer.writerows(tasks)
    return name


def system_of(request):
    return next((message["content"] for message in request["messages"] if message["role"] == "system"), "")


def advice_in(request):
    return re.sub("The answer is one of: .*", "", system_of(request))


def told(request):
    return request["messages"][-1]["content"]


def is_attempt(request):
    return system_of(request).startswith(("You answer one question", "You are playing"))


def task_of(request):
    return int(re.search(r"Case n(\d+)", request["messages"][1]["content"])[1])


def teacher(request):
    """Answers a method's own call with any right answer that it was shown."""
    known = re.findall(r"desk-\w+", told(request))
    lesson = f"Use {known[-1]}." if known else "Think again."
    if "response_format" in request and request["response_format"]["json_schema"]["name"] == "lesson":
        return reply(request, json.dumps({"approach": lesson, "key_insights": [], "general_strategy": lesson}))
    return reply(request, f"ADD: {lesson}" if "AGREE n" in told(request) else lesson)


def pupil(knows=lambda request: False, teach=teacher):
    """Answers rightly if `knows(request)`, or if the advice holds the answer. In a game, takes action one."""

    def answer(request):
        if not is_attempt(request):
            return teach(request)
        if system_of(request).startswith("You are playing"):
            return reply(request, f"ACTION: {legal_actions(request)[0]}")
        found = re.search(r"about (\w+)", request["messages"][1]["content"])
        right = f"desk-{found and found[1]}"
        return reply(request, f"FINAL ANSWER: {right if knows(request) or right in advice_in(request) else 'no idea'}")

    return answer
