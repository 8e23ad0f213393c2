import itertools

import pytest

from tests.support.adventure import but_for, episodes_of, player, purpose
from tests.support.gaia import reply
from tests.support.runs import failed_gates
from tests.support.server import error, wanderer
from xplearn.campaign.failures import FailureCount
from xplearn.campaign.loading import CAMPAIGNS, load_campaign


def refusing(request):
    return reply(request, "I would rather not")


def failing_calls(numbers, model, which=None):
    """Return a model that refuses in those calls, counted among the calls of that purpose."""
    counter = itertools.count(1)
    return lambda r: refusing(r) if which in (None, purpose(r)) and next(counter) in numbers else model(r)


def count_of(marks):
    count = FailureCount()
    for mark in marks:
        count.add("it failed" if mark == "x" else "")
    return count


@pytest.mark.parametrize(
    ("marks", "kind", "at_most", "too_many"),
    [
        ("x", "moves", 0.1, True),
        ("x", "replies", 0.1, False),
        ("x.", "moves", 0.1, False),
        ("x" + "." * 99, "moves", 0, True),
        ("xx" + "." * 17, "moves", 0.1, True),
        ("xx" + "." * 18, "moves", 0.1, False),
        ("x." * 4 + "." * 99, "moves", 0.1, False),
        ("x." * 5 + "." * 99, "moves", 0.1, True),
        ("." * 99 + "x" * 10, "moves", 0.1, False),
        ("x" * 99, "moves", 1, False),
    ],
)
def test_the_rule(marks, kind, at_most, too_many):
    assert count_of(marks).is_too_many(kind, at_most) == too_many


def test_a_model_that_refuses_is_rejected_after_five_moves_of_a_long_run(adventure, cli):
    done = adventure("--episodes", 50, "-n", 60, model=refusing)
    assert (done.code, done.json["status"], len(adventure.server.requests)) == (1, "halted", 14)
    assert "moves lost: 5 of 5, with 5 among a seed's first 10" in failed_gates(done.json)["few_failures"]
    assert cli("replay").code == 0


def test_seeds_side_by_side_stop_together_and_replay(adventure, cli):
    done = adventure("--episodes", 50, "-n", 60, "--compare", "--seeds", 4, "--jobs", 3, model=refusing)
    assert (done.json["status"], "few_failures" in failed_gates(done.json), cli("replay").code) == ("halted", True, 0)
    assert len(adventure.server.requests) <= 3 * 17


@pytest.mark.parametrize(("which", "kind"), [("notes", "notes"), ("scores", "replies")])
def test_failed_notes_and_scorings_count_in_their_own_right(adventure, which, kind):
    done = adventure("--episodes", 50, "-n", 2, model=but_for(which, refusing))
    assert done.json["status"] == "halted"
    assert kind in failed_gates(done.json)["few_failures"]
    assert "5 of 5" in failed_gates(done.json)["few_failures"]


def test_a_model_that_turns_bad_later_is_stopped_once_the_share_is_lost(adventure, cli):
    done = adventure("--episodes", 10, model=failing_calls(range(13, 999), player, "candidates"))
    assert "moves lost: 5 of 17;" in failed_gates(done.json)["few_failures"]
    assert (done.json["status"], cli("replay").code) == ("halted", 0)


@pytest.mark.parametrize(("which", "numbers"), [("notes", [1]), ("scores", [1]), ("candidates", [1, 2])])
def test_one_failure_does_not_reject_a_short_run(adventure, which, numbers):
    done = adventure(model=failing_calls(numbers, player, which))
    (episode,) = episodes_of(done)
    notes = [*episode["learned"], *(note for step in episode["steps"] for note in step["notes"])]
    assert done.code == 0
    assert sum("could not be used" in str(note) for note in notes) == len(numbers)


@pytest.mark.parametrize("command", ["experiment --mode llm", "demo", "run priors", "run transfer-local"])
@pytest.mark.slow
def test_an_in_context_agent_that_refuses_is_rejected_after_five_moves(cli, serve, command):
    server = serve(refusing)
    done = cli(*command.split(), "--base-url", server.url, "--model", "m")
    # A run of twelve moves has lost its share after two.
    assert (done.code, len(server.requests) <= 10, "moves lost" in done.out, cli("replay").code) == (1, True, True, 0)


def test_an_in_context_agents_lost_move_has_its_cause(cli, serve):
    counter, filtered = itertools.count(), error(400, "content_filter", "The content filter refused this.")
    server = serve(lambda request: filtered if next(counter) < 2 else wanderer(request))
    flags = ["--llm-episodes", 1, "--llm-eval-episodes", 0, "--base-url", server.url, "--model", "m", "--json"]
    done = cli("experiment", "--mode", "llm", *flags)
    lost, played, *_ = done.json["arms"]["llm"]["attempts"][0]["moves"]
    assert (done.code, lost["action"], lost["cause"], "cause" in played) == (0, None, "content_filter", False)


@pytest.mark.parametrize("name", [path.stem for path in CAMPAIGNS.glob("*.toml") if "in_context" in path.read_text()])
def test_no_shipped_campaign_accepts_a_model_that_loses_its_moves(name):
    assert {gate.name for gate in load_campaign(name).gates} & {"few_failures", "no_parser_fallback"}
