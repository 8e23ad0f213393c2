"""A user's agent is studied unchanged: as a function or a command, with its own score or ours."""

import json
import sys
from pathlib import Path

import pytest

from tests.studies.own_agent.conftest import PLAIN, did, episodes, router, said, write_agent
from tests.support.runs import failures, lines, mend_hashes, only_run, statuses, write_lines
from tests.support.server import TOO_LONG
from tests.support.study import rows, system_of, write_tasks
from xplearn.agents.own.results import read_message
from xplearn.envs.task_file.reading import read_tasks
from xplearn.envs.task_file.task import Columns

AS_A_COMMAND = """
import sys
task = json.loads(sys.stdin.readline())
print("thinking...")
print(ask(task["question"]))
"""


def test_advice_reaches_the_system_prompt_and_the_run_replays_without_the_agent(own, cli):
    done = own()
    assert done.code == 0, done.err
    assert [done.methods[name]["correct"] for name in ("none", "examples")] == [0, 4]
    assert done.methods["examples"]["usage"]["calls"] == 8
    assert all(system_of(request).startswith("You route cases.") for request in done.requests)
    sent = [
        json.loads(one["request"]["body"]) for one in lines(only_run() / "study-examples-0.jsonl") if "request" in one
    ]
    assert sent == done.requests[8:]
    assert "desk-tides" in system_of(sent[-4])
    assert statuses(done.audit("--agent", "agent.py:solve"))["agent"] == "passed"
    Path("agent.py").unlink()
    audit = done.audit()
    assert (audit.code, statuses(audit)["agent"]) == (0, "not checked")
    assert "as recorded" in cli("replay", "study").out


@pytest.mark.parametrize(
    ("code", "agent"),
    [
        pytest.param(AS_A_COMMAND, f"{sys.executable} agent.py", marks=pytest.mark.slow),
        ("async def solve(task):\n    return {'answer': ask(task['question'])}", "agent.py:solve"),
        pytest.param(PLAIN, f"{sys.executable} -B agent.py:solve", marks=pytest.mark.slow),
    ],
    ids=["command", "async", "named python"],
)
@pytest.mark.slow
def test_each_form_of_agent_gives_the_same_result(own, code, agent):
    done = own(code, agent=agent)
    assert done.methods["examples"]["correct"] == 4
    assert statuses(done.audit("--agent", agent))["agent"] == "passed"


def test_a_function_with_a_parameter_advice_places_it_itself(own):
    done = own("def solve(task, advice):\n    return ask(task['question'], f'<{advice}>')")
    assert done.methods["examples"]["correct"] == 4
    assert all(system_of(request).endswith(">") for request in done.requests)


def test_the_agent_gets_the_other_columns_but_never_the_answer(own):
    tasks = [row | {"context": f"c{at}", "explanation": "why", "copy": row["answer"]} for at, row in enumerate(rows(2))]
    own("def solve(task):\n    did(json.dumps(task))\n    return 'x'", "none", tasks=tasks)
    assert json.loads(did()[0]) == {"id": "t0", "question": "Case n0 about tides", "context": "c0"}


@pytest.mark.parametrize(
    "text", ["task_index\n3\n", "Games of May\ntask_index\n3\n", "# Made: today,by us\ntask_index,\n3,\n"]
)
def test_a_file_of_numbered_tasks_may_have_a_title(text):
    Path("games.csv").write_text(text)
    assert read_tasks(Path("games.csv"), Columns(), for_an_agent=True).given_columns(0) == {"task_index": "3"}


def test_tasks_that_differ_only_in_their_context_are_both_kept(own):
    tasks = [{"question": "Who?", "context": context, "answer": "Ann"} for context in ("a", "b", "b")]
    assert own("def solve(task):\n    return 'Ann'", "none", tasks=tasks).methods["none"]["scored"] == 2


def test_an_episode_has_the_tool_calls_and_their_results(own):
    def model(request):
        if request["messages"][-1]["role"] == "tool":
            return said("desk-tides")
        reply = said("Let me look.")
        call = {"id": "c1", "type": "function", "function": {"name": "look_up", "arguments": '{"key": 1}'}}
        reply["choices"][0]["message"]["tool_calls"] = [call]
        return reply

    code = """
    def solve(task):
        messages = [{"role": "user", "content": task["question"]}]
        messages += [chat(messages), {"role": "tool", "tool_call_id": "c1", "content": "the moon"}]
        return chat(messages)["content"]
    """
    done = own(code, model=model, tasks=2)
    assert 'Step 1: look_up {"key": 1} -> the moon' in done.methods["examples"]["memory"][0]
    assert [len(step["calls"]) for step in episodes()[0]["steps"]] == [1, 1]
    assert episodes()[0]["tools"] == ["look_up"]


@pytest.mark.slow
def test_a_benchmark_with_numbered_tasks_scores_itself_and_gives_feedback(own):
    Path("games.csv").write_text("game\n" + "\n".join(map(str, range(8))))
    code = """
    def solve(task):
        topic = ["tides", "chess"][int(task["game"]) % 2]
        won = ask(f"A game about {topic}") == f"desk-{topic}"
        return {"score": won, "feedback": f"It was desk-{topic}."}
    """
    done = own(code, tasks="games.csv")
    assert done.code == 0, done.err
    assert (done.study["measure"], done.study["feedback"]) == ("mean score", "score")
    assert [done.methods[name]["score"]["mean"] for name in ("none", "examples")] == [0, 0.75]
    assert episodes("examples")[1]["task"]["question"] == "A game about chess"
    assert done.study["agent"]["scored_itself"] == 16
    assert failures(done.audit("--agent", "agent.py:solve")) == {}


@pytest.mark.parametrize(
    ("returned", "cause"),
    [("object()", "class object"), ("{'output': 'x'}", "output"), ("{'score': 7}", "from 0 to 1"), ("None", "None")],
)
def test_what_can_be_no_answer_stops_the_run(own, returned, cause):
    done = own(f"def solve(task):\n    return {returned}", "none")
    assert (done.code, done.methods["none"]["scored"]) == (3, 0)
    assert cause in done.err


def test_an_agent_with_no_score_stops_a_file_with_no_answers(own):
    done = own(PLAIN, "none", tasks=[{"question": "A?"}, {"question": "B?"}])
    assert (done.code, len(done.requests)) == (3, 1)


@pytest.mark.slow
def test_attempts_that_run_at_once_keep_their_own_calls(own):
    code = """
    from concurrent.futures import ThreadPoolExecutor
    def solve(task):
        with ThreadPoolExecutor(3) as pool:
            return list(pool.map(ask, [f"{task['question']} part {part}" for part in range(3)]))[0]
    """
    done = own(code, "none,examples", "--jobs", 4, "--batch", 4, tasks=16)
    assert done.methods["examples"]["correct"] == 12
    for episode in episodes():
        records = lines(only_run() / f"{episode['unit']}.jsonl")
        bodies = {one["call"]: json.loads(one["request"]["body"]) for one in records if "request" in one}
        asked = [bodies[call]["messages"][-1]["content"] for step in episode["steps"] for call in step["calls"]]
        assert sorted(asked) == [f"{episode['task']['question']} part {part}" for part in range(3)]
    assert failures(done.audit("--agent", "agent.py:solve")) == {}


@pytest.mark.slow
def test_advice_that_overflows_the_context_is_shortened(own):
    done = own(model=lambda request: TOO_LONG if len(system_of(request)) > 350 else router(request))
    examples = done.methods["examples"]
    assert (examples["causes"], examples["shortened"] > 0, examples["correct"]) == ({}, True, 4)
    assert failures(done.audit("--agent", "agent.py:solve")) == {}


def test_the_runs_own_server_gets_the_runs_key_and_not_the_agents(cli, serve, env):
    env(OPENAI_API_KEY="sk-the-agents-own-key", LLM_API_KEY="the-key-of-the-server")
    write_agent(
        """
        def solve(task):
            key = {"authorization": "Bearer sk-the-agents-own-key"}
            post("chat/completions", {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}, key)
            return "x"
        """
    )
    server = serve(router)
    done = cli(
        "study", write_tasks(rows(2)), "--agent", "agent.py:solve", "--methods", "none", "--base-url", server.url
    )
    assert done.code == 0, done.err
    assert {headers["authorization"] for headers in server.headers} == {"Bearer the-key-of-the-server"}


def test_an_audit_fails_if_the_agent_now_answers_otherwise(own):
    done = own(PLAIN, "none", tasks=2)
    write_agent("def solve(task):\n    return ask(task['question']) + '!'")
    assert "answer" in failures(done.audit("--agent", "agent.py:solve"))["agent"]
    write_agent("def solve(task):\n    return 'no idea'")
    assert "call 1" in failures(done.audit("--agent", "agent.py:solve"))["agent"]


def test_a_replay_fails_if_a_recorded_call_lacks_its_advice(own):
    done = own(tasks=2)
    cassette = only_run() / "study-examples-0.jsonl"
    records = lines(cassette)
    last = [one for one in records if "request" in one][-1]
    last["request"]["body"] = last["request"]["body"].replace("desk-tides", "desk-chess")
    write_lines(cassette, records)
    mend_hashes(only_run())
    assert "advice" in failures(done.audit())["replay"]


@pytest.mark.parametrize("agent", ["", "missing.py:solve", "agent.py", "no-such-program", "cat | cat", "'unclosed"])
def test_a_bad_agent_leaves_no_run(own, agent):
    assert own(agent=agent).code == 2
    assert not Path("cassettes").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rows_later", "code", "scored"), [("game,env\n1,shop\n2,shop\n3,shop\n", 0, 2), ("level\n1\n2\n", 3, 0)]
)
def test_numbered_tasks_that_a_memory_has_seen_are_never_scored(own, cli, rows_later, code, scored):
    agent = (
        "def solve(task):\n"
        "    ask(f\"Play the game with number {task.get('game') or task['level']}\")\n"
        "    return {'score': 0}"
    )
    Path("first.csv").write_text("game\n0\n1\n")
    Path("later.csv").write_text(rows_later)
    own(agent, "examples", "--root", "first", tasks="first.csv")
    cli("export", "study", "--root", "first", "--memory", "examples", "-o", "memory.json")
    done = own(agent, "examples", "--start-from", "memory.json", tasks="later.csv")
    assert (done.code, done.methods["examples"]["scored"]) == (code, scored)


@pytest.mark.slow
def test_the_same_numbers_in_another_split_are_other_tasks(own, cli):
    agent = "def solve(task):\n    ask(f\"Play game {task['id']} of {task['split']}\")\n    return {'score': 0}"
    Path("train.csv").write_text("id,split\n0,train\n1,train\n")
    Path("test.csv").write_text("id,split\n0,test\n1,test\n2,test\n")
    own(agent, "examples", "--root", "first", tasks="train.csv")
    cli("export", "study", "--root", "first", "--memory", "examples", "-o", "memory.json")
    assert own(agent, "examples", "--start-from", "memory.json", tasks="test.csv").methods["examples"]["scored"] == 3


@pytest.mark.slow
def test_an_agents_own_score_is_no_accuracy(own):
    done = own("def solve(task):\n    return {'answer': ask(task['question']), 'score': 0.9}", "none")
    assert done.json["arms"]["study"]["measure"] == "mean score"
    assert not done.methods["none"].get("near_misses")


@pytest.mark.slow
@pytest.mark.parametrize(("prompt", "is_left_out"), [("task['question']", True), ("advice + task['question']", False)])
def test_a_study_is_rejected_if_a_function_sends_none_of_its_advice(own, prompt, is_left_out):
    done = own(f"def solve(task, advice):\n    return ask({prompt})", "none,history")
    assert ("advice_not_sent" in done.json["arms"]["study"]["agent"]) == is_left_out
    assert (done.code != 0) == is_left_out


@pytest.mark.parametrize("message", [{"returned": "\n    return 1\n"}, {"printed": "Working\n    return 1\n"}])
def test_an_answer_keeps_its_first_indentation(message):
    assert read_message(message).answer == "    return 1"


@pytest.mark.slow
def test_an_agent_that_scores_itself_is_not_gated_against_one_that_is_scored(own, cli):
    lenient = "def solve(task):\n    return {'answer': ask(task['question']), 'score': 1}\n"
    runs = [own(methods="none").json["run"], own(lenient, "none").json["run"]]
    done = cli("compare", *runs, "--fail-if-worse")
    assert done.code == 2
    assert "itself" in done.err


@pytest.mark.slow
def test_blend_chooses_among_the_answers_of_a_users_agent(own):
    done = own(methods="none,blend", tasks=24, model=lambda request: said("It goes to desk-tides."))
    assert done.methods["blend"]["score"]["mean"] > 0.8
    assert done.audit().code == 0
    assert done.audit("--agent", "agent.py:solve").code == 0


@pytest.mark.slow
def test_blend_stops_if_the_agent_has_scored_its_own_answer(own):
    done = own("def solve(task):\n    return {'answer': ask(task['question']), 'score': 1}\n", "blend", tasks=24)
    assert done.code == 3
    assert "--scorer" in done.err


@pytest.mark.slow
def test_gepa_practises_with_a_users_agent(own, serve):
    def model(request):
        is_reflection = "```" in request["messages"][-1]["content"]
        return said("```\ndesk-tides desk-chess desk-bees desk-trains\n```") if is_reflection else router(request)

    done = own(PLAIN, "gepa", "--learn", 6, "--model", "m", "--base-url", serve(model).url, model=model, tasks=10)
    assert done.code == 0, done.err
    assert done.methods["gepa"]["score"]["mean"] == 1
    assert done.audit("--agent", "agent.py:solve").code == 0
