"""The mechanisms of the methods, with a list of replies in place of a model."""

import re
from types import SimpleNamespace

import pytest

from xplearn.campaign.episodes import Episode, EpisodeStep, Task
from xplearn.methods import reasoning_bank
from xplearn.methods.ace import USE as USE_OF_A_PLAYBOOK
from xplearn.methods.catalog import METHODS
from xplearn.methods.context import MethodContext
from xplearn.methods.retrieval.search import SearchSettings
from xplearn.providers.reply import Reply


def made(name, *replies, is_game=False, text_limit=None, **settings):
    recorder = SimpleNamespace(value=lambda name, inputs, compute: compute())
    ahead, prompts = list(replies), []

    def chat(messages, **fields):
        prompts.append(messages[-1]["content"])
        return SimpleNamespace(reply=Reply(content=ahead.pop(0)), overflowed=False)

    client = SimpleNamespace(chat=chat)
    context = MethodContext(
        client, recorder, 0, is_game=is_game, text_limit=text_limit, search=SearchSettings(mode="keyword")
    )
    method = METHODS[name].create(context, METHODS[name].Settings(**settings))
    method.prompts = prompts
    return method


def task(question="tide table"):
    return Task("id", question)


def episode(question="tide table", won=True):
    return Episode(unit="u", task=task(question), answer="a", victory=won, score=None if won is None else float(won))


def test_history_keeps_the_latest_whole_episodes_that_fit():
    history = made("history", tokens=25)
    for question in ("one", "two", "three", "long " * 50):
        history.learn(episode(question))
    assert history.memory() == [f"Task: {word}\nAnswer given: a\nOutcome: success" for word in ("two", "three")]


def test_examples_gives_the_nearest_last_and_forgets_the_oldest():
    examples = made("examples", count=2, limit=3)
    for question in ("tide table height", "tide chart", "chess", "tide table"):
        examples.learn(episode(question))
    advice = examples.advice(task("tide table height"))
    assert [line for line in advice.splitlines() if "Task:" in line] == ["Task: tide chart", "Task: tide table"]


def test_reflexion_keeps_three_plans_and_passes_none_to_another_task():
    for is_game, kept in ((False, []), (True, ["c", "d", "e"])):
        reflexion = made("reflexion", *"abcde", is_game=is_game)
        for _ in range(4):
            reflexion.reflect(episode(won=False))
        assert reflexion.advice(task()).endswith(":\nb\n\nc\n\nd")
        reflexion.learn(episode(won=False))
        assert reflexion.memory() == kept


def votes(expel):
    return [(rule.text, rule.votes) for rule in expel.rules]


def test_expel_counts_votes_with_four_changes_a_call_and_one_a_rule():
    expel = made(
        "expel",
        "ADD: one\nADD: 2 dice beat one\n- **ADD**: three\nADD: one\nADD: a fifth change",
        "AGREE 3\nREMOVE 3\nEDIT 2: better\nREMOVE 1",
        "1. REMOVE 3\nAGREE 99\nNothing more.",
        batch=1,
    )
    expel.learn(episode())
    assert votes(expel) == [("one", 2), ("2 dice beat one", 2), ("three", 2)]
    expel.learn(episode())
    assert votes(expel) == [("better", 3), ("three", 3), ("one", 1)]
    expel.learn(episode())
    assert expel.advice(task("chess")) == "Rules from experience:\n1. better\n2. three"


@pytest.mark.parametrize(("text_limit", "sizes"), [(None, (4, 8, 7)), (160, (4, 6, 5))])
def test_expel_contrasts_a_failure_with_the_success_and_only_a_small_models_cap_is_hard(text_limit, sizes):
    added = ["\n".join(f"ADD: rule {call}.{line}" for line in range(4)) for call in range(2)]
    replies = ("A plan.", added[0], "A plan.", added[1], "A plan.", "REMOVE 1")
    expel = made("expel", *replies, text_limit=text_limit, rules=1)
    for size in sizes:
        expel.reflect(episode(won=False))
        expel.learn(episode())
        assert len(expel.rules) == size
    assert all(part in expel.prompts[-1] for part in ("Outcome: failure", "Outcome: success", "The list is full"))
    assert "A plan." not in expel.advice(task())


def test_expel_writes_its_rules_after_all_training_tasks_from_each_failure_and_then_each_batch():
    expel = made("expel", "A plan.", "A plan.", *(f"ADD: rule {number}" for number in range(4)), batch=2)
    expel.context.learns_before_scoring = True
    expel.learn(episode("one"))
    for failure in ("first try", "second try"):
        expel.reflect(episode(failure, won=False))
    expel.learn(episode("two"))
    expel.learn(episode("three"))
    assert expel.rules == []
    expel.finish_learning()
    shown = [re.findall("Task: (.*)", prompt) for prompt in expel.prompts[2:]]
    assert shown == [["first try", "two"], ["second try", "two"], ["one", "two"], ["three"]]
    assert len(expel.rules) == 4


def citing(reasoning):
    cited = episode()
    cited.steps = [EpisodeStep("", "a", "", 1.0, reasoning=reasoning)]
    return cited


def test_reasoning_bank_recalls_all_lessons_of_the_one_nearest_task():
    bank = made("reasoning-bank", "Lessons:\n1. a\n2. b\n3. c\n4. d", "**Yes**, it did.", "e")
    bank.learn(episode("tide table", won=False))
    bank.learn(episode("tide chess", won=None))
    assert ["attempt failed" in prompt for prompt in bank.prompts] == [True, False, False]
    assert bank.advice(task()).splitlines()[1:] == ["- a", "- b", "- c", "", reasoning_bank.USE]


def test_reasoning_bank_hands_on_its_judges_reason():
    bank = made("reasoning-bank", "NO, the tide was misread.", "a")
    bank.learn(episode(won=None))
    assert "the tide was misread" in bank.prompts[1]


@pytest.mark.parametrize(
    "form",
    [
        "Title: {0}\nWhen: {1}\nAdvice: {2}\n",
        "### Lesson\n1. **Title:** {0}\n- **When:** {1}\n- **Advice:** {2}\n\n",
        "### 1. {0}\n\n**When:** {1}  \n**Advice:**\n{2}\n\nI hope this helps!\n",
        "**Lesson 1: {0}**\nWhen: {1}\nAdvice: {2}\n",
    ],
)
def test_reasoning_bank_keeps_the_parts_of_a_lesson_together(form):
    bank = made("reasoning-bank", "Here they are.\n" + form.format(*"abc") + form.format(*"def"))
    bank.learn(episode())
    assert bank.memory() == ["a | When: b | Advice: c", "d | When: e | Advice: f"]


def test_ace_adds_bullets_counts_their_tags_and_drops_the_least_helpful_past_its_limit():
    replies = ["First.", "a\nb", "Second.\nHELPFUL: 1, 1, 7\n**Harmful**: [2]", "NONE", "Third.", "- a\n- c"]
    ace = made("ace", *replies, limit=2)
    ace.learn(episode())
    ace.learn(citing("By [1] and [2]."))
    assert ace.memory() == ["a (helpful 1, harmful 0)", "b (helpful 0, harmful 1)"]
    assert ace.prompts[-1].endswith("The new lesson: Second.")
    ace.learn(episode())
    playbook = "Your playbook:\nOther:\n[1] a (helpful 1, harmful 0)\n[3] c (helpful 0, harmful 0)"
    assert ace.advice(task()) == f"{playbook}\n\n{USE_OF_A_PLAYBOOK}"


@pytest.mark.parametrize(
    "nothing", ["None.", "none", "**NONE**", "- (None)", "NONE, it has that already", "It has that.\n\nNONE"]
)
def test_ace_reads_both_tags_on_one_line_and_takes_none_for_no_bullet(nothing):
    ace = made("ace", "First.", "a\nb\nNone of the sums may be rounded", "Count.\nHELPFUL: 1, 3 HARMFUL: 2", nothing)
    ace.learn(episode())
    ace.learn(citing("By [1, 2, 3]."))
    assert [(bullet.helpful, bullet.harmful) for bullet in ace.playbook.values()] == [(1, 0), (0, 1), (1, 0)]


def test_aces_reflector_sees_and_tags_only_the_bullets_that_the_agent_named():
    ace = made("ace", "First.", "ebb\nflood", "Second.\nHELPFUL: 1, 2", "NONE")
    ace.learn(episode())
    ace.learn(citing("By [2] and [9]."))
    assert "flood" in ace.prompts[2]
    assert "ebb" not in ace.prompts[2]
    assert [bullet.helpful for bullet in ace.playbook.values()] == [0, 1]


@pytest.mark.parametrize(
    "reply",
    [
        "Clues: a\nStrategies: b\nClues: Other words count",
        "- **Clues**: a\n- **Strategies:** b\n- clues: Other words count",
        "Sure! I would add these.\nClues: a\nStrategies: b\nClues: Other words count\nI hope they help!",
        "## Clues\n- a\nStrategies:\n1. b\nClues:\n- Other words count",
    ],
)
def test_aces_playbook_has_sections_and_asks_the_agent_to_reason(reply):
    ace = made("ace", "First.", reply)
    ace.learn(episode())
    advice = ace.advice(task()).replace(" (helpful 0, harmful 0)", "")
    assert "Strategies:\n[2] b\n\nClues:\n[1] a\n[3] Other words count" in advice
    assert "reason" in advice


@pytest.mark.parametrize("name", ["examples", "copy-nearest"])
def test_a_memory_that_is_searched_forgets_nothing(name):
    method = made(name)
    for number in range(1500):
        method.learn(episode(f"case w{number}x"))
    assert len(method.memory()) == 1500


def test_no_searched_memory_has_a_limit_by_default():
    for name in ("examples", "summaries", "expel", "reasoning-bank"):
        assert METHODS[name].Settings.model_fields["limit"].default is None


def test_a_small_models_playbook_grows_only_at_its_end_and_stays_under_a_thousand_tokens():
    ace = made("ace", *(f"Rule {number}: {'x' * 140}" for number in range(100)), text_limit=160)
    advice = ""
    for _ in range(50):
        ace.learn(episode())
        assert ace.advice(task()).startswith(advice)
        advice = ace.advice(task())
    assert 3600 < len(advice) < 4000
    assert ace.own_figures() == {"tasks_after_the_playbook_was_full": 50 - len(ace.playbook)}
    assert len(ace.prompts) == 2 * len(ace.playbook)
