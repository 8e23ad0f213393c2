import pytest

from xplearn.envs.scoring.exact import exact, may_differ_in_form
from xplearn.envs.task_file.numbers import GIVE_THE_VALUE, with_clear_numbers
from xplearn.envs.task_file.task import Entry


def keys_of(*keys):
    tasks = [Entry(key, "What was the percentage change?", key) for key in keys]
    tasks.append(Entry("ratio", "What was the ratio?", "0.25"))
    return [task.answer for task in with_clear_numbers(tasks, tasks)]


def test_a_file_that_gives_percentages_as_fractions_gets_percent_signs():
    keys = keys_of("0.14464", "-0.02", "0.5", "0.069", "0.31", "0.8", "1.5", "56.7")
    assert keys == ["14.464%", "-2%", "50%", "6.9%", "31%", "80%", "150%", "56.7", "0.25"]


@pytest.mark.parametrize(
    "keys",
    [["14.4", "-2", "0.55", "6.9", "31", "150"], ["0.2", "0.4", "0.1", "0.3", "0.7"], ["0.25", "0.75"]],
)
def test_other_files_keep_their_keys(keys):
    assert keys_of(*keys) == [*keys, "0.25"]


@pytest.mark.parametrize("key", ["45.0", "-3"])
def test_a_question_that_offers_a_variable_asks_for_the_value_whichever_option_is_right(key):
    tasks = [
        Entry("1", "Let i = 45. Let z = 2. Which is it?  (a) z  (b) i  (c) -3", key),
        Entry("2", "Which is it?  (a) 45  (b) -3", key),
    ]
    told, other = with_clear_numbers(tasks, tasks)
    assert told.question.endswith(GIVE_THE_VALUE)
    assert other == tasks[1]
    assert exact(key, key, told.question)
    assert exact("(c)", key, told.question) == (key == "-3")
    assert may_differ_in_form("(b)", key, told.question) == (key == "45.0")
