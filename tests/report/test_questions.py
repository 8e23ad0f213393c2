import pytest

from xplearn.book.figures import Milestone
from xplearn.campaign.output import stored_evidence
from xplearn.campaign.summarising import summary_of
from xplearn.record.folder import shipped_run


@pytest.mark.parametrize(
    ("run", "asked", "answer"),
    [
        ("7-2-local", "Which wins a game sooner", "This run cannot say"),
        ("hybrid", "How does the score change from cold to studied?", "The mean score of studied is higher"),
        ("jitrl-local", "How well does an agent play with a memory", "Fewer than 6 seeds cannot show a difference"),
        ("transfer-local", "Does what an agent learns carry over", "This run does not show that training helps"),
        (
            "why-slow",
            "How quickly",
            "book needs 5,944 episodes until its median seed wins 90 of 100, against 2,029 in the game “book without"
            " take rewards” (no-take-rewards), 149 with tuned settings (tuned), 104 with another method and",
        ),
        ("priors-local", "How does the score change", "This run cannot say which change matters"),
    ],
)
def test_a_report_opens_with_its_own_question_and_the_answer(run, asked, answer):
    summary = summary_of(stored_evidence(shipped_run(run)))
    assert summary.question.startswith(asked)
    assert summary.answer[0].startswith(answer)


@pytest.mark.parametrize(
    ("first_win", "played", "answer"),
    [
        (1, 1, "The model won sooner, in episode 1."),
        (142, 200, "Both first won in episode 142."),
        (143, 200, "Q-learning won sooner, in episode 142."),
        (None, 142, "Q-learning won sooner, in episode 142."),
        (None, 141, "This run cannot say, since an agent that never won played too few episodes."),
    ],
)
def test_an_agent_that_never_won_is_slower_only_if_it_played_long_enough(first_win, played, answer):
    evidence = stored_evidence(shipped_run("7-2-local"))
    model = evidence.arms["llm"]
    changes = {
        "first_victory": first_win and Milestone(episodes=first_win, steps=11),
        "training": model.training.model_copy(update={"episodes": played}),
    }
    changed = evidence.model_copy(update={"arms": evidence.arms | {"llm": model.model_copy(update=changes)}})
    assert summary_of(changed).answer[0] == answer


def test_agents_that_trained_for_different_lengths_are_said_to():
    assert "tuned 10,000, tuned-memory 120." in summary_of(stored_evidence(shipped_run("why-slow"))).answer[1]
