"""An invented data set in GAIA's format, and scripted models that work on it."""

import itertools
import json
import re
from pathlib import Path

from tests.support.server import completion, error
from xplearn.campaign.episodes import read_episodes, stored_lines
from xplearn.providers.retries import GREETING

TOPICS = {
    "tides": "harbour tide table height metres",
    "chess": "chess opening gambit tournament rounds",
    "bees": "apiary honey harvest hives frames",
    "trains": "railway timetable platform departures delays",
}
_ids = itertools.count(1)


def rows(count=12):
    """Task i has topic i mod 4. Tasks of one topic share half of their words."""
    topics = itertools.cycle(TOPICS.values())
    return [
        {
            "task_id": f"t{number}",
            "Question": f"Case n{number}: {next(topics)} alpha{number} beta{number}?",
            "Level": number % 3 + 1,
            "Final answer": truth(number),
            "file_name": "",
            "Annotator Metadata": {"Steps": f"1. Look it up.\n2. It is {truth(number)}.", "Tools": "1. Browser"},
        }
        for number in range(count)
    ]


def truth(number):
    return f"secret{number}word"


def write_dataset(tasks=None, folder="gaia/2023/validation", files=()):
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    lines = [json.dumps(row, ensure_ascii=False) + "\n" for row in (rows() if tasks is None else tasks)]
    (folder / "metadata.jsonl").write_text("".join(lines), encoding="utf-8")
    for name, content in dict(files).items():
        (folder / name).write_bytes(content)
    return folder


def reply(request, text, *calls, **message):
    body = completion(
        text, id=f"chatcmpl-{next(_ids)}", model=request["model"], finish="tool_calls" if calls else "stop"
    )
    body["choices"][0]["message"] |= message
    if calls:
        body["choices"][0]["message"]["tool_calls"] = [
            {"id": f"c{at}", "type": "function", "function": {"name": name, "arguments": arguments}}
            for at, (name, arguments) in enumerate(calls)
        ]
    return body


def silent(request):
    """The model says nothing, though its server is well, and so answers a probe."""
    return reply(request, "Hello." if request["messages"][-1]["content"] == GREETING else "")


def is_summary(request):
    return request.get("response_format", {}).get("json_schema", {}).get("name") == "lesson"


def lesson(request):
    number = re.search(r"Case n(\d+)", request["messages"][-1]["content"])
    said = {
        "approach": "Looked.",
        "key_insights": ["Look twice."],
        "general_strategy": f"Advice {number and number[1]}.",
    }
    return reply(request, json.dumps(said))


def number_of(request):
    return int(re.search(r"Question: Case n(\d+)", request["messages"][1]["content"])[1])


def is_advised(request):
    return "Notes from other tasks" in request["messages"][0]["content"]


def solver(is_right=lambda number, advised: True):
    """Answers at once."""

    def answer(request):
        if is_summary(request):
            return lesson(request)
        number = number_of(request)
        return reply(request, f"Hm.\nFINAL ANSWER: {truth(number) if is_right(number, is_advised(request)) else 'no'}")

    return answer


def overflow(request=None):
    return error(400, "context_length_exceeded", "This model's maximum context length is 8192 tokens.")


def failing(fails, failure=overflow, otherwise=None):
    """Gives this failure to each solver's request for which `fails(number, advised)` holds."""

    def answer(request):
        if not is_summary(request) and fails(number_of(request), is_advised(request)):
            return failure(request)
        return (otherwise or solver())(request)

    return answer


def user_of(*calls):
    """Makes these tool calls, one a step, and then answers rightly."""

    def answer(request):
        done = sum(message["role"] == "assistant" for message in request["messages"])
        return solver()(request) if is_summary(request) or done == len(calls) else reply(request, "", calls[done])

    return answer


def results_shown(server):
    solving = [request for request in server.requests if request and not is_summary(request) and "messages" in request]
    return [message["content"] for message in solving[-1]["messages"] if message["role"] == "tool"]


def methods_of(done):
    return done.json["arms"]["gaia"]["methods"]


def episodes_of(run):
    """The stored episodes of a run, given its id."""
    path = Path("evidence", run, "episodes.jsonl")
    return list(read_episodes(stored_lines(path), path))


def trials_of(done):
    return episodes_of(done.json["run"])


def tasks_run(done):
    return [trial.task.id for trial in trials_of(done)]
