"""A study of a user's agent does not credit a memory with what came from elsewhere, nor blame it for a form."""

import sys
from pathlib import Path

import pytest

from tests.studies.own_agent.conftest import PLAIN, said, write_agent
from tests.support.runs import only_run
from tests.support.study import rows

pytestmark = pytest.mark.slow
USES_A_MEMORY = """
import xplearn
memory = xplearn.load_memory("memory.json")
def solve(task):
    try:
        advice = memory.advice(task["question"])
    except BaseException:
        advice = ""
    return ask(task["question"], advice)
"""


def report():
    return (Path("evidence") / only_run().name / "report.html").read_text()


def test_a_memory_that_makes_the_answers_wordy_is_said_to_score_too_low(own):
    def wordy(request):
        right = f"desk-{request['messages'][-1]['content'].split()[-1]}"
        is_advised = right in request["messages"][0]["content"].partition("Task:")[2]
        return said(f"Going by similar earlier tickets, I hand this to {right} today." if is_advised else right)

    done = own(model=wordy, tasks=12)
    assert done.methods["examples"]["near_misses"] > 2
    assert "examples may score too low" in report()


def test_the_answer_is_within_an_agents_prose_marks_nothing(own):
    tasks = [{"question": f"Is order {number} in time?", "answer": f"{number} days"} for number in (30, 31)]
    agent = "def solve(task):\n    return ask(task['question'])[:2] + ' days are allowed, so the answer is no.'"
    done = own(
        agent, "none", "--scorer", "contains", tasks=tasks, model=lambda one: said(one["messages"][-1]["content"][9:])
    )
    assert done.methods["none"]["correct"] == 2


def test_an_agent_that_was_edited_before_a_resume_is_named_in_the_verdict(own):
    done = own(PLAIN, "none,examples", "--set", "budget.calls=8")
    write_agent(PLAIN.replace("])", "], 'Route them well.')"))
    assert done.resume("--set", "budget.calls=99").code == 0
    assert "same agent" in report()


@pytest.mark.parametrize(
    ("call", "difference"),
    [
        ("ask(task['question'], setting)", "had another prompt"),
        ("ask(f'{setting}: ' + task['question'], '')", "had another prompt"),
        ("chat([{'role': 'user', 'content': task['question']}], model=setting)['content']", "asked another model"),
    ],
)
def test_a_setting_that_changed_before_a_resume_leaves_no_verdict(own, call, difference):
    Path("setting.txt").write_text("small")
    agent = f"setting = open('setting.txt').read()\ndef solve(task):\n    return {call}"
    done = own(agent, "none,examples", "--set", "budget.calls=8")
    Path("setting.txt").write_text("large")
    assert done.resume("--set", "budget.calls=99").json.get("recommendation") is None
    assert f"On 8 tasks, its first call {difference} under examples than under none" in report()
    assert "shown to beat" not in report()
    assert "another_agent" in [note["kind"] for note in done.audit().json["notes"]]


LOOKS_UP = "'Page ' + 'abcdefghijklmnopqrstuvwxyz'[int(task['id'][1:])]"
FRAMES = "(f'\\nWhat you have learned:\\n{advice}' if advice else '')"


@pytest.mark.parametrize(
    ("parameters", "prompt", "flags", "calls"),
    [
        ("task", f"setting + {LOOKS_UP}", (), 12),
        ("task, advice", f"setting + {LOOKS_UP} + {FRAMES}", (), 12),
        ("task, advice", f"setting + {LOOKS_UP} + {FRAMES}", (), 18),
        ("task, advice", f"setting + {FRAMES}", ("--learn", "6"), 11),
    ],
)
@pytest.mark.parametrize("later", ["small", "large"])
def test_only_a_changed_setting_leaves_no_verdict_where_each_task_has_its_own_prompt(
    own, parameters, prompt, flags, calls, later
):
    Path("setting.txt").write_text("small")
    agent = (
        f"setting = open('setting.txt').read()\ndef solve({parameters}):\n    return ask(task['question'], {prompt})"
    )
    done = own(agent, "none,examples", *flags, "--set", f"budget.calls={calls}", tasks=12)
    Path("setting.txt").write_text(later)
    assert done.resume("--set", "budget.calls=99").code == 0
    assert ("had another prompt" in report()) == (later == "large")


def test_an_agent_with_the_day_in_its_prompt_is_the_same_on_the_next_day(own):
    Path("day.txt").write_text("Sunday, January 31, 11 PM")
    agent = "def solve(task):\n    return ask(task['question'], 'It is ' + open('day.txt').read())"
    done = own(agent, "none,examples", "--set", "budget.calls=8")
    Path("day.txt").write_text("Monday, February 1, 9 AM")
    assert done.resume("--set", "budget.calls=99").json["recommendation"]["method"] == "examples"


def test_an_agent_with_the_time_or_chance_in_its_prompt_is_the_same_agent(own):
    agent = """
        import time, uuid
        def solve(task):
            chance = uuid.uuid4().hex if task['id'] < 't4' else ''
            return ask(task['question'], f'It is {time.time()}. {chance}')
    """
    assert own(agent).json["recommendation"]["method"] == "examples"


def test_a_session_on_disk_for_each_task_stops_the_study(own):
    agent = """
        def solve(task):
            path = f"session-{task['id']}.json"
            said = json.load(open(path)) if os.path.exists(path) else []
            said.append({"role": "user", "content": task["question"]})
            said.append(chat(said))
            json.dump(said, open(path, "w"))
            return said[-1]["content"]
    """
    done = own(agent)
    assert (done.code, "keeps each task's conversation" in done.err) == (3, True)


def test_an_agent_is_not_scored_on_a_task_that_its_memory_has_learned_from(own, cli):
    own(PLAIN, "examples", "--root", "first", tasks=4)
    cli("export", "study", "--root", "first", "--memory", "examples", "-o", "memory.json")
    assert own(USES_A_MEMORY, "none", "--root", "fresh", tasks=rows(8)[4:]).methods["none"]["correct"] == 4
    seen = own(USES_A_MEMORY, "none", tasks=4)
    assert seen.methods["none"]["scored"] == 0
    assert "learned from" in seen.err


def test_a_scorer_of_attempts_gets_all_the_lines_that_a_command_prints_of_a_reply(own):
    Path("scorer.py").write_text(
        "import xplearn\n@xplearn.scorer\ndef whole(attempt):\n    return attempt.reply == 'a\\n\\nb'"
    )
    code = "print('Working')\nprint(ask(json.loads(input())['question']))"
    flags = ("--scorer", "scorer.py:whole")
    done = own(code, "none", *flags, agent=f"{sys.executable} agent.py", tasks=2, model=lambda one: said("a\n\nb"))
    assert done.methods["none"]["correct"] == 2


def test_the_printed_command_exports_the_recommended_memory(own, cli):
    done = own(PLAIN, "none,examples", "--root", "elsewhere", tasks=24)
    printed = next(line for line in done.err.splitlines() if "xplearn export" in line)
    assert cli(*printed.partition("xplearn ")[2].split()).code == 0


def test_a_rejected_study_recommends_nothing(own):
    assert own("def solve(task, advice):\n    return ask(task['question'])").code == 1
    assert "Best guess" not in report()
    assert "Use none" not in report()
