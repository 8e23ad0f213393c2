"""Only the agent's own conversations get advice and enter a memory, in every wire format."""

import json

import pytest

from tests.studies.own_agent.conftest import router, said
from tests.support.runs import failures
from tests.support.server import TOO_LONG
from tests.support.study import system_of
from xplearn.agents.own.conversations import Conversations, Prompt
from xplearn.providers.formats import CHAT, COMPLETIONS, GEMINI, MESSAGES, RESPONSES
from xplearn.providers.formats.base import Turn

WITH_A_USER_AND_A_JUDGE = """
def solve(task):
    question = ask(task["question"], f"Play a customer. Your secret is s3cret-{task['id']}.")
    answer = ask(question)
    ask(f"Grade this against the rubric: {answer}", None)
    return answer
"""


def model(request):
    if system_of(request).startswith("Play"):
        return said(request["messages"][-1]["content"])
    return router(request) if system_of(request) else said("verdict-of-the-judge")


@pytest.mark.slow
def test_several_conversations_stop_the_first_task_until_the_user_says_which_is_the_agents(own):
    done = own(WITH_A_USER_AND_A_JUDGE, "none,examples", "--jobs", 2, model=model)
    assert (done.code, len(done.requests)) == (3, 3)
    assert "--agent-prompt 'You route cases'" in done.err
    assert done.resume("--agent-prompt", "Nobody says this").code == 3

    done = done.resume("--agent-prompt", "You route cases")
    assert (done.code, done.methods["examples"]["correct"]) == (0, 4)
    assert len(done.requests) <= 48 + 3
    assert all(system_of(one).startswith("You route") for one in done.requests if "Earlier" in json.dumps(one))
    assert not any(word in str(done.methods["examples"]["memory"]) for word in ("s3cret", "verdict", "rubric"))
    assert failures(done.audit("--agent", "agent.py:solve")) == {}


@pytest.mark.parametrize(
    ("texts", "prompts", "are_the_agents"),
    [
        ([], [("It is 10:01.", True), ("It is 10:02.", True)], [True, True]),
        ([], [("Solve this.", False), ("Solve this.\nAction: look", False)], [True, True]),
        ([], [("What is it?", False), ("Grade this answer.", False)], [True, False]),
        ([""], [("You judge.", True), ("What is it?", False)], [False, True]),
        (["You help"], [("You help.", True), ("Grade this: system: You help.", False)], [True, False]),
        (["You help"], [("You help.", True), ("Did it keep to: You help.", True)], [True, False]),
        (["You help."], [("You help.", True), ("You help. Now grade that.", True)], [True, False]),
        ([], [("You help.", True, "small"), ("You help.", True, "large")], [True, False]),
        (["model=small"], [("You help.", True, "large"), ("You help.", True, "small")], [False, True]),
        (["*"], [("You plan.", True), ("You act.", True)], [True, True]),
    ],
)
def test_a_conversation_is_known_by_its_prompt(texts, prompts, are_the_agents):
    conversations = Conversations(texts)
    assert [conversations.is_the_agents(Prompt(*prompt)) for prompt in prompts] == are_the_agents


USER = {"role": "user", "content": "Hi"}
REQUESTS = [
    (CHAT, {"messages": [USER]}, ""),
    (CHAT, {"messages": [{"role": "developer", "content": "Own"}, USER]}, "Own\n\n"),
    (CHAT, {"messages": [{"role": "system", "content": [{"type": "text", "text": "Own"}]}, USER]}, "Own\n\n"),
    (RESPONSES, {"input": "Hi"}, ""),
    (RESPONSES, {"input": "Hi", "prompt": {"id": "stored"}}, ""),
    (RESPONSES, {"instructions": "Own", "input": [USER]}, "Own\n\n"),
    (RESPONSES, {"input": [{"role": "system", "content": [{"type": "input_text", "text": "Own"}]}, USER]}, "Own\n\n"),
    (MESSAGES, {"messages": [USER]}, ""),
    (MESSAGES, {"system": [{"type": "text", "text": "Own", "cache_control": {}}], "messages": [USER]}, "Own\n\n"),
    (GEMINI, {"contents": [{"parts": [{"text": "Hi"}]}]}, ""),
    (GEMINI, {"system_instruction": {"parts": {"text": "Own"}}, "contents": {"parts": [{"text": "Hi"}]}}, "Own\n\n"),
]


@pytest.mark.parametrize(("form", "body", "own_part"), REQUESTS)
def test_advice_ends_the_system_prompt_and_changes_nothing_else(form, body, own_part):
    before = json.dumps(body)
    assert form.turns(form.with_system_text(body, "Advice")) == [
        Turn("system", f"{own_part}Advice"),
        Turn("user", "Hi"),
    ]
    assert json.dumps(body) == before


@pytest.mark.parametrize(("prompt", "sent"), [("Hi", "A\n\nHi"), (["Hi"], ["A\n\nHi"]), ([1, 2], [1, 2])])
def test_advice_comes_before_a_prompt_that_is_to_be_continued(prompt, sent):
    assert COMPLETIONS.with_system_text({"prompt": prompt}, "A") == {"prompt": sent}


@pytest.mark.parametrize(
    ("form", "body"),
    [
        (CHAT, {"messages": [{"role": "tool", "content": "7"}]}),
        (RESPONSES, {"input": [{"type": "function_call_output", "output": "7"}]}),
        (MESSAGES, {"messages": [{"role": "user", "content": [{"type": "tool_result", "content": "7"}]}]}),
        (GEMINI, {"contents": [{"parts": [{"functionResponse": {"name": "f", "response": 7}}]}]}),
    ],
)
def test_a_tools_result_is_read_in_each_format(form, body):
    assert form.turns(body) == [Turn("tool", "7")]


def test_a_simulated_users_failure_that_the_program_swallows_stops_the_run(own):
    code = """
    def solve(task):
        ask("Hello")
        try:
            return ask(task["question"], "Play a customer.")
        except OSError:
            return {"score": 0}
    """

    def refusing(request):
        return TOO_LONG if system_of(request).startswith("Play") else said("Hi")

    done = own(code, "none", "--agent-prompt", "You route", model=refusing, tasks=1)
    assert (done.code, done.methods["none"]["scored"]) == (3, 0)
