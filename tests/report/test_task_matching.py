from dataclasses import replace

import pytest

from xplearn.campaign.episodes import Episode, Task
from xplearn.campaign.outline import Outline, OwnScore
from xplearn.report.run_scores import MethodScores, TaskScores, _of_episodes
from xplearn.report.task_matching import match_tasks


def method(text, row_numbers=False):
    """Each word is a task, as ID:QUESTION:EXPECTED."""
    return MethodScores([TaskScores(*word.split(":")) for word in text.split()], row_numbers)


def ids(a, b):
    return " ".join(ours.id + theirs.id for ours, theirs in match_tasks(a, b))


@pytest.mark.parametrize(
    ("a", "b", "with_real_ids", "with_row_numbers"),
    [
        pytest.param("1:p:x 2:q:x", "1:q:x 2:p:x", "12 21", "12 21", id="reordered"),
        pytest.param("1:p:x 2:q:x", "1:r:x 2:p:x", "12", "12", id="renumbered, so no id counts"),
        pytest.param("1:p:x 2:q:x", "1:p:x 2:r:x", "11 22", "11", id="reworded or replaced"),
        pytest.param("1:p:x 2:q:y", "1:r:x 2:s:x", "", "", id="another file"),
        pytest.param("1:p:x", "1:p:y", "11", "11", id="a corrected answer"),
        pytest.param("1::x 2::y", "2::z 1::x", "11 22", "", id="no questions"),
        pytest.param("1:p:x 2:p:y", "1:p:x 2:p:y", "11 22", "11 22", id="one question"),
        pytest.param("1:p:x 2:p:x 3:p:y", "1:p:x 2:p:y 3:p:x", "11 22 33", "", id="one question, with moved answers"),
        pytest.param("1:p:x 2:p:x", "3:p:x", "", "", id="a shared question names no task"),
    ],
)
def test_tasks_pair_by_question_and_then_by_id(a, b, with_real_ids, with_row_numbers):
    assert ids(method(a), method(b)) == with_real_ids
    assert ids(method(a, row_numbers=True), method(b)) == with_row_numbers


def test_an_agents_first_messages_do_not_overrule_the_ids_of_a_file_with_no_questions():
    outline = Outline(tasks=[Task("1", ""), Task("2", "")])
    own = OwnScore("none", 1.0, "training", counts_last_attempt=False, seeds=1, has_memory=False, across=None)
    attempt = Episode(unit="u", finished=True, score=1.0)

    def saying(*messages):
        episodes = [replace(attempt, number=n, task=Task(str(n), text)) for n, text in enumerate(messages, 1)]
        return _of_episodes(episodes, own, outline)

    assert ids(saying("Hi", "Hello"), saying("Hello", "Hi")) == "11 22"
