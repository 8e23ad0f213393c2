import math
import weakref
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.adventure import but_for, candidates, episodes_of, jitrl, player, purpose, valid_actions
from tests.support.gaia import reply
from tests.support.runs import failed_gates, lines, only_run, read
from tests.support.server import error
from xplearn.agents.jitrl.agent import JitrlAgent
from xplearn.agents.jitrl.memory import SimilarMemory
from xplearn.agents.jitrl.proposing import _option_logprobs, _schema
from xplearn.agents.jitrl.rule import softmax


@pytest.fixture
def choices(monkeypatch):
    """Each choice with its exact figures. The stored episodes show them rounded."""
    made, choose = [], JitrlAgent.choose

    def noting(agent, game):
        action = choose(agent, game)
        made.append(agent.choice)
        return action

    monkeypatch.setattr(JitrlAgent, "choose", noting)
    return made


def actions(done, arm="agent"):
    return [[step["action"] for step in episode["steps"]] for episode in episodes_of(done, arm)]


def only_step(done):
    (episode,) = episodes_of(done)
    (step,) = episode["steps"]
    return step


def column(step, title):
    header, *rows = dict(step["notes"])["Candidates"]
    return [row[header.index(title)] for row in rows]


def scores_note(episode):
    ((_, said),) = episode["learned"]
    return said


def test_each_step_has_its_notes_and_each_episode_its_scoring(adventure):
    done = adventure("-n", 3, "--episodes", 2)
    requests = adventure.server.requests
    assert [purpose(request) for request in requests] == [
        "candidates",
        "notes",
        "candidates",
        "notes",
        "candidates",
        "scores",
    ] * 2
    shown = requests[2]["messages"][1]["content"]
    assert "[SUMMARY] Walked.\n[PROGRESS] none\n[LOCATION] somewhere" in shown
    assert "You hold:" in shown
    assert "[SUMMARY]" not in requests[6]["messages"][1]["content"]
    assert done.code == 0
    assert requests[0]["temperature"] == 0.8
    assert jitrl(done)["tries"]["replies"]["tries"] == 2
    assert jitrl(done)["usage"]["calls"] == 12


def test_the_episodes_keep_candidates_priors_advantages_and_the_choice(adventure, choices):
    first, second = episodes_of(adventure("-n", 1, "--episodes", 2))
    (before,), (after,) = first["steps"], second["steps"]
    assert column(before, "Confidence") == ["60", "30", "10"]
    assert column(before, "Chance before") == column(before, "With memory") == ["60.0%", "30.0%", "10.0%"]
    assert column(before, "Advantage") == ["+0.00"] * 3
    assert f"{before['action']} (chosen)" in column(before, "Action")
    assert after["calls"] == [3]

    weighed = choices[1].weighed
    assert weighed.neighbours == 1
    assert weighed.value == float(scores_note(first))
    assert f"{weighed.value:+.2f}" in dict(after["notes"])["Choice"]
    weights = [math.exp(option.prior + 5 * option.advantage) for option in weighed.options]
    shares = [weight / sum(weights) for weight in weights]
    assert [option.probability for option in weighed.options] == pytest.approx(shares, abs=1e-5)
    assert column(after, "With memory") == [f"{share:.1%}" for share in shares]
    assert column(after, "Advantage") == [f"{option.advantage:+.2f}" for option in weighed.options]


def test_the_memory_turns_a_model_away_from_what_did_harm(adventure, cli):
    def stubborn(request):
        return candidates(request, ("look around", 90), ("take rusty sword", 10))

    done = adventure("-n", 1, "--episodes", 12, "--compare", "--seeds", 3, model=but_for("candidates", stubborn))
    memory, static = jitrl(done, "memory"), jitrl(done, "static")
    assert memory["across"]["mean_score"]["mean"] > 1.5 > 0.5 > static["across"]["mean_score"]["mean"]
    assert memory["figures"]["steps_changed_by_memory"] > 20
    assert static["figures"]["steps_changed_by_memory"] == 0
    assert static["own_usage"]["calls"] == 0
    assert done.json["differences"]["memory"]["mean_score"]["mean"] > 1
    assert "Fewer than 6 seeds cannot show a difference" in cli("finalize", only_run()).out


def test_with_no_weight_the_memory_changes_no_move(adventure):
    done = adventure("--episodes", 4, "--compare", "--beta", 0)
    assert jitrl(done, "memory")["figures"]["steps_with_neighbours"] > 0
    assert len(actions(done, "memory")) == 4
    assert actions(done, "memory") == actions(done, "static")


def test_only_valid_actions_are_played(adventure):
    proposed = ("fly", 99), ("**Go East.**", 0.5), ("go north", None)
    done = adventure("-n", 1, model=but_for("candidates", lambda request: candidates(request, *proposed)))
    assert actions(done) == [["go east"]]
    assert jitrl(done)["figures"]["dropped_candidates"] == 2


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda request: candidates(request, ("fly", 99)), "unusable_reply"),
        (lambda request: reply(request, "go east"), "unusable_reply"),
        (lambda request: error(400, "context_length_exceeded", "The context length is exceeded."), "context_length"),
    ],
)
def test_no_failure_becomes_a_default_action(adventure, answer, cause):
    done = adventure("-n", 1, "--no-memory", model=but_for("candidates", answer))
    step = only_step(done)
    assert step["action"] is None
    assert step["cause"] == cause
    assert [label.split()[1] for label, _ in step["notes"] if label.startswith("Call ")] == ["1", "2"]
    assert jitrl(done)["lost_steps"] == 1
    assert "moves lost: 1 of 1" in failed_gates(done.json)["few_failures"]
    assert "agent-jitrl-1 call " in failed_gates(done.json)["few_failures"]


@pytest.mark.parametrize("said", ['{"steps": [{"score": 1}]}', '{"steps": [{"score": 11}, {"score": 0}]}', "Good."])
def test_a_failed_scoring_is_counted_and_the_games_rewards_serve(adventure, cli, choices, said):
    strict = "--set=arms.agent.neighbours.threshold=1"  # so that the first step is its own only neighbour
    done = adventure("-n", 2, "--episodes", 2, strict, model=but_for("scores", lambda request: reply(request, said)))
    first, _ = episodes_of(done)
    assert jitrl(done)["unusable_own_replies"] == 2
    assert "game's rewards" in scores_note(first)
    assert choices[2].weighed.value == first["steps"][0]["reward"] + 0.5 * first["steps"][1]["reward"]
    assert "unusable replies to the method: 2" in cli("finalize", only_run()).out


def test_the_games_rewards_can_be_chosen_and_failed_notes_are_counted(adventure):
    model = but_for("notes", lambda request: reply(request, "[SUMMARY] Hm."))
    notes = jitrl(adventure("--rewards", "game", "-n", 2, model=model))["tries"]["notes"]
    assert "scores" not in map(purpose, adventure.server.requests)
    assert notes["failures"] == 1
    assert "[PROGRESS]" in notes["problem"]


def test_log_probabilities_serve_where_the_provider_gives_them(adventure, choices):
    def with_logprobs(request):
        body = candidates(request, *zip(valid_actions(request), (60, 30, 10), strict=False))
        likeliest = [{"token": token, "logprob": math.log(p)} for token, p in ((" 2", 0.6), ("1", 0.2), ("x", 0.1))]
        tokens = [
            {"token": t, "top_logprobs": likeliest[::-1][:1]} for t in ('"confidence":', "1", '}], "', "best", '":')
        ]
        body["choices"][0]["logprobs"] = {"content": [*tokens, {"token": " 2", "top_logprobs": likeliest}]}
        return body

    for model, source, shares in (
        (with_logprobs, "logprobs", [2 / 9, 6 / 9, 1 / 9]),
        (player, "confidence", [0.6, 0.3, 0.1]),
    ):
        done = adventure("-n", 1, "--priors", "logprobs", model=but_for("candidates", model))
        assert jitrl(done)["figures"]["priors_without_logprobs"] == (source == "confidence")
        assert jitrl(done)["figures"]["priors_from_logprobs"] == (source == "logprobs")
        assert adventure.server.requests[0]["logprobs"] is True
        assert [option.probability for option in choices[-1].weighed.options] == pytest.approx(shares, abs=1e-5)
        assert column(only_step(done), "Chance before") == [f"{share:.1%}" for share in shares]


def test_the_memory_persists_per_game_and_a_run_records_what_it_started_from(cli):
    def play(game, episodes):
        flags = ["--memory-only", "--memory", "my memory.jsonl", "--seed", 1, "-n", 5, "--json"]
        return cli("adventure", "--game", game, "--episodes", episodes, *flags)

    assert [jitrl(play(game, 2))["figures"]["steps_at_start"] for game in ("book", "citadel")] == [0, 0]
    done = play("book", 1)
    assert jitrl(done)["figures"]["steps_at_start"] == 10
    assert jitrl(done)["figures"]["steps_with_neighbours"] > 0
    inputs = read(Path("cassettes", done.json["run"], "manifest.json"))["definition"]["arms"]["agent"]["inputs"]
    assert len(inputs["memories"]["jitrl"]["start"]) == 2
    before = Path("my memory.jsonl").read_bytes()
    assert before.count(b"\n") == 5
    assert cli("replay").code == 0
    assert Path("my memory.jsonl").read_bytes() == before
    Path("my memory.jsonl").write_text('{"notes": 1}\n')
    assert "line 1" in play("book", 1).refusal()
    assert cli("replay").code == 0


def test_a_stopped_run_goes_on_to_the_same_end_and_remembers_each_episode_once(adventure, cli):
    whole = adventure("--episodes", 3, "--seeds", 2, "--root", "whole")
    done = adventure("--episodes", 3, "--seeds", 2, "--memory", "m.jsonl", "--set", "budget.calls=11")
    assert done.code == 3
    assert "--memory m.jsonl" in done.err
    assert cli("replay").code == 0
    assert "--memory" in cli("resume", only_run()).err
    done = cli("resume", only_run(), "--memory", "m.jsonl", "--set", "budget.calls=99", "--jobs", 2, "--json")
    assert jitrl(done) == jitrl(whole)
    assert episodes_of(done) == episodes_of(whole, root="whole")
    assert len(adventure.server.requests) == 48
    assert len(lines(Path("m.jsonl"))) == 6


def test_arms_that_differ_beyond_the_memory_are_refused(cli):
    refusal = cli("run", "jitrl-memory-only", "--set", "arms.random.max_steps=10").refusal()
    assert "max_steps is 60 in memory, but 10 in random" in refusal
    assert "cannot be paired" in cli("run", "jitrl-memory-only", "--set", "arms.random.seeds.end=3").refusal()


def test_a_missing_story_file_or_key_says_what_to_do(cli):
    assert "--games" in cli("adventure", "--game", "lostpig", "-v", "-n", 20).refusal()
    assert "--memory-only" in cli("adventure").refusal()
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(("stated", "read"), [((90.0, 9.0, 1.0), [90, 9, 1]), ((1, 0.2, 0), [100, 20, 0])])
def test_confidences_are_shares_only_if_all_of_a_reply_are(adventure, stated, read):
    model = but_for(
        "candidates", lambda request: candidates(request, *zip(valid_actions(request), stated, strict=False))
    )
    step = only_step(adventure("-n", 1, model=model))
    assert list(map(float, column(step, "Confidence"))) == read


@pytest.mark.parametrize(
    ("likeliest", "shares"),
    [
        ([("1", -0.1), ("2", -math.inf), ("3", -0.1)], [0.5, 0, 0.5]),
        ([("x", math.nan), ("y", None), ("1", -1), ("2", -1)], [1 / 3] * 3),
        ([("1", math.nan), ("2", -1)], None),
        ([("2", -1), ("1", None)], None),
        ([("x", -1)], None),
    ],
)
def test_log_probabilities_that_are_no_numbers_never_become_priors(likeliest, shares):
    tops = [{"token": token, "logprob": logprob} for token, logprob in likeliest]
    found = _option_logprobs([{"token": '"best":'}, {"token": "1", "top_logprobs": tops}], 3)
    assert (found and softmax(list(found.values()))) == (shares and pytest.approx(shares, abs=1e-5))


def test_schemas_hold_nothing_that_servers_are_known_to_refuse(adventure):
    adventure("-n", 11)
    first, *_, last = (
        request["response_format"] for request in adventure.server.requests if purpose(request) != "notes"
    )
    assert "enum" not in first["json_schema"]["schema"]["properties"]["best"]
    assert ("go east" in str(first), "minItems" in str(last)) == (True, False)
    for valid in (["north", 'say "hello"'], ["north", "a\nb"], [f"press {number}" for number in range(101)]):
        assert "enum" not in str(_schema(valid, 2, None))


@pytest.mark.parametrize(
    "flags",
    [
        "--beta 5 --no-memory",
        "--rewards game --no-memory",
        "--compare --no-memory",
        "--rewards model --memory-only",
        "--priors confidence --memory-only",
        "--set model.temperature=1 --memory-only",
        "--episodes 2 --set arms.agent.episodes=3",
        "--beta 2 --set arms.agent.settings.jitrl.beta=3",
        "--seed 2 --set seed=3",
    ],
)
def test_a_flag_that_another_would_overrule_is_refused(cli, flags):
    refusal = cli("adventure", *flags.split()).refusal()
    assert (refusal.count("would have no effect"), flags.split()[0] in refusal) == (1, True)


@pytest.mark.parametrize("key", ["beta", "settings.jitrl.beta"])
def test_a_setting_has_a_short_key_and_a_full_one(adventure, key):
    adventure("-n", 1, "--set", f"arms.agent.{key}=3")
    (plan,) = read(only_run() / "manifest.json")["definition"]["arms"]["agent"]["inputs"]["methods"]
    assert plan["settings"]["beta"] == 3


def test_a_harmless_flag_without_effect_is_pointed_out(cli):
    flags = ["adventure", "--memory-only", "--dry-run", "--jobs", 2]
    told = cli(*flags, "--games", ".").err
    assert ("--jobs has no effect" in told, "--games has no effect" in told) == (True, True)
    assert "no effect" not in cli(*flags, "--seeds", 2).err


def test_a_seeds_memory_is_freed_when_the_seed_ends(adventure, monkeypatch):
    memories, alive, make = weakref.WeakSet(), [], SimilarMemory.__init__

    def noting(memory, *arguments):
        alive.append(len(memories))
        memories.add(memory)
        make(memory, *arguments)

    monkeypatch.setattr(SimilarMemory, "__init__", noting)
    adventure("-n", 1, "--seeds", 3)
    assert alive == [0, 0, 0]


def test_runs_of_the_same_name_under_two_roots_both_add_to_a_memory(cli, monkeypatch):
    monkeypatch.setattr(
        "xplearn.record.folder.datetime", SimpleNamespace(now=lambda zone: datetime(2026, 1, 1, tzinfo=zone))
    )
    for root in "ab":
        cli("adventure", "--memory-only", "--episodes", 3, "--memory", "m.jsonl", "--seed", 1, "--root", root)
    assert len(lines(Path("m.jsonl"))) == 6


def test_a_run_starts_from_the_same_memory_whichever_seed_wrote_first(cli):
    cli("adventure", "--memory-only", "--episodes", 2, "--seeds", 2, "--memory", "in-turn.jsonl", "--root", "first")
    written = Path("in-turn.jsonl").read_text().splitlines(keepends=True)
    Path("at-once.jsonl").write_text("".join(written[index] for index in (2, 0, 3, 1)))
    starts = []
    for name in ("in-turn", "at-once"):
        cli("adventure", "--memory-only", "--episodes", 1, "--memory", f"{name}.jsonl", "--root", name)
        arm = read(only_run(Path(name)) / "manifest.json")["definition"]["arms"]["agent"]
        starts.append(arm["inputs"]["memories"]["jitrl"]["start"])
    assert len(starts[0]) == 4
    assert starts[0] == starts[1]


def test_a_comparison_in_which_the_memory_could_change_nothing_is_refused(adventure):
    assert "could change nothing" in adventure("--compare", "--episodes", 1).refusal()


def test_the_results_name_the_game_and_count_the_steps(cli):
    rows = [line.split() for line in cli("adventure", "--memory-only", "-n", 7, "--episodes", 2).out.splitlines()]
    assert ["Game", "treasure-hunt"] in rows
    assert ["Steps", "14"] in rows
