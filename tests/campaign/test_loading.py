from pathlib import Path

import pytest

from xplearn.campaign.loading import CAMPAIGNS, load_campaign

LOCAL = (CAMPAIGNS / "7-2-local.toml").read_text()


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("seed = 42", "sead = 42", 'sead: unknown key; did you mean "seed"?'),
        ("seed = 42", "seed = -1", "seed: should be greater than or equal to 0, not -1"),
        ("seed = 42", "seed = true", "seed: should be a valid integer, not true"),
        ("episodes = 10_000", "epsiodes = 5", 'arms.q_learning.epsiodes: unknown key; did you mean "episodes"?'),
        ("episodes = 10_000", 'episodes = "5"', 'arms.q_learning.episodes: should be a valid integer, not "5"'),
        ("episodes = 10_000", "discount = 1.5", "arms.q_learning.discount: should be less than or equal to 1, not 1.5"),
        ("episodes = 10_000", "discount = nan", "arms.q_learning.discount: should be"),
        ("episodes = 10_000", "protocol = 9", "protocol is 9, but this xplearn runs protocol 1"),
        ('kind = "q_learning"', 'kind = "sarsa"', 'arms.q_learning: "sarsa" is not one of '),
        ('kind = "q_learning"', "", "arms.q_learning: missing the key 'kind'"),
        ('world = "book"', 'world = "gone.toml"', 'arms.q_learning.world: no world "gone.toml": no such file'),
        ("episodes = 1\n", 'start_memory = "gone.json"\n', "gone.json: No such file"),
        ('"same_world"', '"same_wrold"', 'gates[8]: "same_wrold" is not one of'),
        ('"same_world"', '"episode_counts"', "episode_counts is listed twice"),
        ('"same_world"', '"official_provider"', "gates[8].provider: missing"),
        ("first_attempt.victory", "first_attempt.victroy", 'no figure "victroy"; did you mean "victory"?'),
        ("first_attempt.victory", "first_attempt", "is not a number, nor true or false"),
        ("first_attempt.victory", "attempts.steps", 'no figure "steps"'),
        ("equals = true", "", "a claim needs one of"),
        ('name = "7-2-local"', 'name = "../out"', "name: "),
        ("[arms.llm]", "[arms.journal]", "the run's own file"),
        ("[arms.llm]", '[arms."../x"]', "arms.../x: "),
        ("max_tokens = 512", "parameters = { stream = true }", "stream is set by xplearn itself"),
        ('provider = "compatible"', 'provider = "moonshoot"', 'unknown provider "moonshoot"; did you mean "moonshot"?'),
        ("calls = 60", "usd = 1", "no price is known"),
        ("[budget]", "[budget", "not valid TOML"),
    ],
)
def test_a_mistake_gets_one_line_and_exit_2(cli, old, new, complaint):
    assert old in LOCAL
    Path("mine.toml").write_text(LOCAL.replace(old, new, 1))
    assert complaint in cli("run", "mine.toml", "--dry-run").refusal()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["7-3"], "the shipped ones are 7-1, 7-1-seeds, 7-2, 7-2-any"),
        (["."], ".: not a file"),
        (["x" * 5000], "no campaign"),
        (["7-1", "--set", "seed"], "--set takes KEY=VALUE"),
        (["7-1", "--set", "seed.x=1"], "seed is not a table"),
        (["7-1", "--set", "arms.q_lerning.episodes=1"], 'no arm "q_lerning"; did you mean "q_learning"?'),
        (["7-1", "--set", 'gates=["same_world"]'], "has nothing to judge"),
        (["7-1", "--set", 'gates=["no_api_error"]'], "has nothing to judge"),
        (["7-1", "--set", "gates=[]"], "gates: List should have at least 1 item"),
        (["7-1", "--sett", "seed=1"], "No such option"),
        (["7-1", "--jobs", "0"], "--jobs"),
        ([], "Missing argument"),
    ],
)
def test_bad_arguments_get_one_line_and_exit_2(cli, arguments, complaint):
    assert complaint in cli("run", *arguments).refusal()


def test_a_root_that_is_a_file_is_refused(cli):
    Path("file").touch()
    assert "cannot write to" in cli("run", "7-1", "--root", "file").refusal()


def test_a_campaign_saved_on_windows_is_the_same_campaign():
    Path("mine.toml").write_bytes(b"\xef\xbb\xbf" + LOCAL.replace("\n", "\r\n").encode())
    assert load_campaign("mine.toml") == load_campaign("7-2-local")


def test_7_2_any_is_7_2_without_the_official_provider():
    official, anywhere = load_campaign("7-2"), load_campaign("7-2-any")
    assert (official.gates[0].name, official.gates[1:]) == ("official_provider", anywhere.gates)
    assert (official.arms, official.claims, official.seed) == (anywhere.arms, anywhere.claims, anywhere.seed)


def test_the_evidence_says_what_set_changed(cli):
    evidence = cli("run", "7-1", "--set", "arms.q_learning.episodes=3", "--json").json
    assert evidence["overrides"] == ["arms.q_learning.episodes"]


def test_a_suggestion_comes_from_the_same_table(cli):
    assert cli("run", "7-2", "--set", "model.api_key=x").refusal().endswith("model.api_key: unknown key")
    assert cli("run", "7-2", "--set", "model.baseurl=x").refusal().endswith('"base_url"?')
