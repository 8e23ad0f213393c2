import pytest

from tests.support.adventure import player
from tests.support.gaia import reply
from tests.support.runs import failed_gates
from tests.support.study import pupil, system_of

SHORT = ["--episodes", 2, "--max-steps", 2]


def test_every_method_that_fits_a_game_runs_on_one(study, cli):
    def model(request):
        return (
            player(request) if "response_format" in request or "[SUMMARY]" in system_of(request) else pupil()(request)
        )

    methods = "none,retry,history,examples,summaries,reflexion,expel,reasoning-bank,ace,jitrl,q-learning"
    done = study(methods, *SHORT, model=model, on="book")
    assert (done.code, cli("replay").code) == (0, 0)
    advised = {name: of["advised"] for name, of in done.methods.items() if of["advised"]}
    assert advised == {"history": 1, "examples": 1, "reflexion": 2, "reasoning-bank": 1, "ace": 1}
    assert (done.methods["jitrl"]["own_usage"]["calls"], done.methods["q-learning"]["usage"]["calls"]) == (2, 0)
    assert {(one["unit"], one["low"], one["shown"]) for one in done.json["comparisons"]} == {("seed", None, False)}


def test_q_learning_learns_within_the_episodes_that_it_is_given(cli):
    lake = ["gym:FrozenLake-v1", "--set", "arms.study.options.is_slippery=false"]
    done = cli("study", *lake, "--methods", "q-learning", "--episodes", 600, "--learn", 590, "--json")
    learner = done.json["arms"]["study"]["methods"]["q-learning"]
    assert (done.code, done.json["model"], learner["score"]["mean"], learner["scored"]) == (0, None, 1, 10)
    assert learner["curve"][0] < 0.5


def test_the_gate_says_why_a_move_was_lost(study):
    done = study("none", *SHORT, model=lambda request: reply(request, "ACTION: fly"), on="book")
    assert 'call 2: "fly" is not an available action' in failed_gates(done.json)["usable_replies"]


def test_a_method_sees_no_reward_without_feedback(study):
    with_score, without = (study("none,history", *SHORT, "--feedback", it, on="book") for it in ("score", "none"))
    assert ["(reward" in system_of(done.requests[-1]) for done in (with_score, without)] == [True, False]


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["none,history", "--feedback", "answer"], "a game has no right answer"),
        (["none,copy-nearest"], "needs tasks with answers"),
        (["none,history", "--choices", "a"], "choices would have no effect"),
    ],
)
def test_what_does_not_fit_a_game_is_refused(study, arguments, problem):
    assert problem in study(*arguments, on="book").refusal()
