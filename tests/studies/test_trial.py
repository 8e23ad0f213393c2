from xplearn.campaign.episodes import Episode, Task
from xplearn.studies.trial import as_seen


def test_a_method_sees_feedback_as_text_unless_the_study_gives_none():
    episode = Episode(unit="u", task=Task("1", "Why?"), answer="So.", score=0, victory=False, feedback="Too short.")

    assert "Feedback: Too short." in str(as_seen(episode, "score")).splitlines()
    assert "Feedback: Too short." in str(as_seen(episode, "answer")).splitlines()
    assert as_seen(episode, "none").feedback == ""
    assert "Feedback" not in str(as_seen(episode, "none"))
