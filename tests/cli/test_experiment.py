import re
from pathlib import Path

import pytest

from tests.support.runs import evidence_path, only_run, read
from tests.support.server import SHORTEST_WIN, script, wanderer

FEW = ["--rl-episodes", 5, "--eval-episodes", 1]


def test_it_first_prints_the_books_curve(cli):
    done = cli("experiment", "--mode", "rl", "--seed", 42, "--rl-episodes", 3000)
    assert [line.strip() for line in done.out.splitlines()[1:4]] == [
        "1000  0.3%  123  0.606",
        "2000  0.0%  123  0.368",
        "3000  0.1%  126  0.223",
    ]


def test_the_last_checkpoint_may_be_a_short_one(cli):
    done = cli("experiment", "--skip-llm", *FEW, "--checkpoint-interval", 2, "--json")
    assert [point["episodes"] for point in done.json["arms"]["q_learning"]["curve"]] == [2, 4, 5]


def test_the_defaults_are_the_books(cli):
    arms = cli("experiment", "--dry-run", "--json").json["definition"]["arms"]
    expected = {"episodes": 10_000, "eval_episodes": 100, "checkpoint_interval": 1000, "learning_rate": 0.2}
    expected |= {"discount": 0.99, "epsilon_decay": 0.9995, "epsilon_min": 0.1, "stochastic": False}
    assert arms["q_learning"].items() >= expected.items()
    assert (arms["llm"]["episodes"], arms["llm"]["eval_episodes"]) == (20, 10)


def test_the_flags_reach_the_learner(cli):
    flags = ["--learning-rate", 0.5, "--discount", 0.9, "--epsilon-decay", 0.999, "--epsilon-min", 0.4, "--seed", 7]
    done = cli("experiment", "--skip-llm", *flags, "--rl-episodes", 1000, "--checkpoint-interval", 500, "--json")
    curve = done.json["arms"]["q_learning"]["curve"]
    assert [point["epsilon"] for point in curve] == [round(0.999**500, 6), 0.4]
    settings = read(evidence_path(only_run()).with_name("q_learning.table.json"))["settings"]
    assert settings == {"learning_rate": 0.5, "discount": 0.9, "epsilon_decay": 0.999, "epsilon_min": 0.4}


def test_it_evaluates_and_compares_both_agents(cli, serve):
    server = serve(script(*SHORTEST_WIN * 3))
    done = cli("experiment", *FEW, "--seed", 1, "--llm-episodes", 2, "--base-url", server.url, "--model", "m")
    rows = {row[0]: row[1:] for row in (re.split(r"\s{2,}", line) for line in done.out.splitlines())}
    assert done.code == 0
    assert rows["Moves to first victory"] == ["not reached", "11"]
    assert rows["Evaluation victories"] == ["0.0%", "100.0%"]
    assert rows["Evaluation mean reward"][1] == "243.5"
    assert rows["Model calls"] == ["0", "33"]


def test_a_stochastic_run_of_both_agents_replays(cli, serve):
    endpoint = ["--base-url", serve(wanderer).url, "--model", "m", "--small-model"]
    done = cli(
        "experiment", *FEW, "--llm-episodes", 1, "--eval-episodes", 0, "--stochastic", "--seed", 3, *endpoint, "--json"
    )
    assert done.json["arms"]["llm"]["world"]["stochastic"]
    assert done.json["arms"]["llm"]["first_attempt"]["reward"] % 0.5
    assert cli("replay").code == 0


def test_a_drawn_seed_is_recorded_and_repeats_the_run(cli):
    first, second = (cli("experiment", "--skip-llm", *FEW, "--json").json for _ in range(2))
    again = cli("experiment", "--skip-llm", *FEW, "--seed", first["seed"], "--json").json
    assert first["seed"] != second["seed"]
    assert again["arms"]["q_learning"]["trend"] == first["arms"]["q_learning"]["trend"]


@pytest.mark.parametrize("seed", [0, 2**32, 10**40])
def test_any_non_negative_integer_is_a_seed(cli, seed):
    assert (
        cli("experiment", "--mode", "qlearning", *FEW, "--seed", seed, "--output", "out", "--json").json["seed"] == seed
    )
    assert cli("replay", "--root", "out").code == 0


@pytest.mark.parametrize("episodes", [0, 1])
def test_zero_or_one_episode_works_and_an_unmeasured_mean_is_null(cli, episodes):
    done = cli("experiment", "--rl-episodes", episodes, "--eval-episodes", 0, "--llm-episodes", 0, "--json")
    arm = done.json["arms"]["q_learning"]
    assert (done.code, len(arm["curve"]), arm["evaluation"]["victory_rate"]) == (0, episodes, None)


def test_a_saved_table_can_be_evaluated_without_training(cli):
    tuned = ["--learning-rate", 0.5, "--discount", 0.9, "--epsilon-decay", 0.999, "--seed", 7]
    cli("experiment", "--skip-llm", *tuned, "--rl-episodes", 1500)
    table = evidence_path(only_run()).with_name("q_learning.table.json")
    done = cli("experiment", "--skip-llm", "--rl-episodes", 0, "--load-table", table, "--json")
    assert done.json["arms"]["q_learning"]["evaluation"]["victory_rate"] == 1


def test_the_fallback_to_openrouter_is_said_on_screen_and_in_the_evidence(cli, hosted, env):
    env(OPENROUTER_API_KEY="k")
    hosted(script(*SHORTEST_WIN))
    done = cli("experiment", "--mode", "llm", "--llm-episodes", 1, "--eval-episodes", 0)
    model = read(evidence_path(only_run()))["model"]
    assert "no key for moonshot, so OpenRouter stands in" in done.err
    assert "OpenRouter stands in" in done.out
    assert (model["fallback_from"], model["hosts"]) == ("moonshot", ["openrouter.ai"])


def test_long_work_shows_progress_also_in_a_log(cli, monkeypatch):
    monkeypatch.setattr("xplearn.cli.screen.LOG_SECONDS", 0)
    assert "q_learning: 100 of 200 episodes done" in cli("experiment", "--skip-llm", "--rl-episodes", 200).err


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ([], "--skip-llm"),
        (["--mode", "llm", "--skip-llm"], "nothing to run"),
        (["--mode", "deep"], "--mode"),
        (["--seed", "-1"], "--seed"),
        (["--rl-episodes", "-1"], "--rl-episodes"),
        (["--rl-episodes", "9" * 12], "less than or equal to 1000000"),
        (["--checkpoint-interval", "0"], "--checkpoint-interval"),
        (["--discount", "2"], "--discount"),
        (["--discount", "nan"], "discount"),
        (["--world", "gone.toml"], 'no world "gone.toml"'),
        (["--skip-llm", "--load-memory", "m.json"], "--load-memory"),
    ],
)
def test_bad_flags_are_refused_before_any_work(cli, flags, complaint):
    assert complaint in cli("experiment", *flags).refusal()
    assert not list(Path().iterdir())
