from pathlib import Path

import pytest

from tests.support.runs import evidence_path, only_run
from tests.support.server import SHORTEST_WIN, completion, error, script
from xplearn import Memory
from xplearn.agents.player.prompt import PROMPTS
from xplearn.envs.treasure_hunt.naming import load_world


@pytest.fixture
def explore(cli, serve):
    def run(*steps, episodes=1, flags=("--eval-episodes", 0)):
        server = serve(script(*steps))
        endpoint = ["--base-url", server.url, "--model", "m"]
        done = cli("experiment", "--mode", "llm", "--llm-episodes", episodes, *endpoint, "--json", *flags)
        return done, [request["messages"][-1]["content"] for request in server.requests]

    return run


def test_the_first_prompt_names_no_item_that_the_player_has_not_seen(strict):
    _, server = strict(*SHORTEST_WIN)
    prompt = str(server.requests[0]["messages"])
    assert [item.name for item in load_world("book").items if item.name in prompt] == ["rusty sword"]


def test_a_remembered_move_shows_its_state_action_feedback_and_reward(explore):
    _, prompts = explore(*SHORTEST_WIN)
    remembered = prompts[1].partition("Where you are now")[0]
    for part in ("Room: entrance.", "Action: take rusty sword", "You pick up the rusty sword.", "+2.5"):
        assert part in remembered


def test_memory_is_kept_across_episodes(explore):
    _, prompts = explore(*SHORTEST_WIN * 2, episodes=2)
    assert "You win!" in prompts[11]


def test_each_evaluation_starts_from_the_trained_memory_and_leaves_it_alone(explore):
    done, prompts = explore(*SHORTEST_WIN, "look around", *SHORTEST_WIN * 2, flags=["--eval-episodes", 2])
    arm = done.json["arms"]["llm"]
    assert prompts[11] == prompts[23]
    assert (arm["evaluation"]["victories"], arm["evaluation"]["mean_steps"], arm["memory"]["entries"]) == (2, 11.5, 11)


def test_the_saved_memory_starts_another_run_which_then_needs_the_file_no_more(explore, cli):
    explore(*SHORTEST_WIN)
    saved = evidence_path(only_run()).with_name("llm.memory.json")
    Memory.load(saved).save("mine.json")
    done, prompts = explore(*SHORTEST_WIN, flags=["--eval-episodes", 0, "--load-memory", "mine.json"])
    Path("mine.json").unlink()
    assert "You win!" in prompts[0]
    assert done.json["arms"]["llm"]["starting_experiences"] == 11
    assert cli("replay").code == 0


def test_schema_replies_are_held_to_the_legal_actions(strict):
    replies = [completion(f'{{"reasoning": "So.", "action": "{a}"}}', id=str(n)) for n, a in enumerate(SHORTEST_WIN)]
    done, server = strict(*replies, flags=["--set", "arms.llm.replies=schema"])
    schema = server.requests[0]["response_format"]["json_schema"]["schema"]
    assert done.code == 0
    assert list(schema["properties"]) == ["reasoning", "action"]
    legal = ["go north", "go east", "take rusty sword", "look around", "check inventory"]
    assert schema["properties"]["action"]["enum"] == legal


FAILURES = {
    "no legal action": lambda n: completion("ACTION: fly", id=f"x{n}"),
    "truncated": lambda n: completion("ACTION: go north", id=f"x{n}", finish="length"),
    "failed call": lambda n: error(400, "content_filter"),
}


@pytest.mark.parametrize("failure", FAILURES)
def test_an_exploratory_run_asks_again_once_then_loses_the_move_and_counts_both(explore, failure, cli):
    bad = FAILURES[failure]
    done, prompts = explore(bad(1), bad(2), bad(3) if failure != "failed call" else "look around", *SHORTEST_WIN)
    arm = done.json["arms"]["llm"]
    moves = arm["first_attempt"]["moves"]
    assert done.code == 0
    cause = "content_filter" if failure == "failed call" else "unusable_reply"
    assert moves[0] == {"action": None, "reward": -0.5, "calls": [1, 2], "cause": cause}
    assert [move["action"] for move in moves[-11:]] == SHORTEST_WIN
    counts = [arm[key] for key in ("lost_moves", "asked_again", "unusable_replies", "failed_calls")]
    assert counts == ([1, 1, 0, 2] if failure == "failed call" else [1, 2, 3, 0])
    assert ("could not be used" in prompts[1]) == (failure != "failed call")
    assert cli("replay").code == 0


@pytest.mark.parametrize("failure", FAILURES)
def test_a_strict_run_stops_there_rejected(strict, failure):
    done, server = strict("take rusty sword", FAILURES[failure](1), *SHORTEST_WIN[1:])
    assert (done.code, done.json["status"], len(server.requests)) == (1, "halted", 2)
    assert [move["action"] for move in done.json["arms"]["llm"]["attempts"][0]["moves"]] == ["take rusty sword"]


@pytest.mark.parametrize("placeholder", ["$secret", "$state $state", "5 $"])
def test_a_prompt_may_use_only_its_own_placeholders(cli, placeholder):
    Path("mine.toml").write_text((PROMPTS / "short.toml").read_text().replace("$state", placeholder))
    assert "mine.toml: turn may use" in cli("run", "7-2-local", "--set", "arms.llm.prompt=mine.toml").refusal()


@pytest.mark.parametrize(("takes_schemas", "unusable"), [(False, 0), (True, 4)])
def test_json_within_other_text_is_read_only_where_the_server_refused_the_schema(cli, serve, takes_schemas, unusable):
    replies = [f'Here it is:\n```json\n{{"action": "{action}"}}\n```' for action in SHORTEST_WIN]
    answer = script(*(completion(text, id=str(number)) for number, text in enumerate(replies)))

    def model(request):
        if not takes_schemas and request.get("response_format", {}).get("type") == "json_schema":
            return error(400, "invalid_request_error", "This response_format type is unavailable: json_schema.")
        return answer(request)

    flags = ["--small-model", "--llm-episodes", 1, "--eval-episodes", 0, "--set", "budget.calls=4", "--json"]
    done = cli("experiment", "--mode", "llm", "--base-url", serve(model).url, "--model", "m", *flags)
    arm = done.json["arms"]["llm"]
    assert (arm["unusable_replies"], arm["attempts"][0]["moves"][0]["action"] is None) == (unusable, takes_schemas)
