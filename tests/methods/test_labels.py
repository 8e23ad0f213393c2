"""The classifier learns whom to trust. Its texts are invented, and are searched by keyword."""

import random

import pytest

from xplearn.core.errors import BadInput
from xplearn.methods.labels.classifier import Classifier, Labelled
from xplearn.methods.retrieval.search import SearchSettings
from xplearn.methods.store import Store

TOPICS = {"amber": "invoice", "blue": "password", "green": "parcel", "red": "refund"}


def classifier(labels=tuple(TOPICS)):
    return Classifier(labels, lambda: Store(None, SearchSettings(mode="keyword").open))


def accuracy(text_of, answer_to, tasks=150):
    """Return the share of right choices on a stream, given the text and the model's answer for each label."""
    chance, learner, right = random.Random(0), classifier(), 0
    for number in range(tasks):
        label = chance.choice(list(TOPICS))
        question, answered = f"{text_of(label, chance)} n{number}", answer_to(label, chance)
        right += learner.classify(question, answered) == label
        learner.learn(Labelled(question=question, label=label, answered=answered))
    return right / tasks


def telling(label, chance):
    return TOPICS[label]


def misleading(label, chance):
    return chance.choice(list(TOPICS.values()))


def knows(label, chance):
    return label


def guesses(label, chance):
    return chance.choice(list(TOPICS))


def confuses(label, chance):
    return {"amber": "blue", "blue": "amber"}.get(label, label)


@pytest.mark.parametrize(("text_of", "answer_to"), [(telling, guesses), (misleading, knows), (telling, knows)])
def test_the_blend_is_about_as_good_as_the_better_of_its_parts(text_of, answer_to):
    assert accuracy(text_of, answer_to) >= 0.95


def test_nothing_is_known_where_neither_part_knows_anything():
    assert accuracy(misleading, guesses) < 0.35


def test_a_models_steady_confusion_of_two_labels_is_mended():
    assert accuracy(misleading, confuses) > 0.8


@pytest.mark.parametrize("label", ["card_arrival", "card-arrival", "CardArrival"])
def test_a_labels_name_is_its_first_example(label):
    assert classifier(["top_up", label]).classify("When is the arrival?") == label


@pytest.mark.parametrize(
    ("answer", "label"),
    [("Blue.", "blue"), ("**blue**", "blue"), ("Send it to blue, please", "blue"), ("blue or red", None), ("?", None)],
)
def test_an_answer_is_read_as_the_one_label_that_it_names(answer, label):
    assert classifier().label_in(answer, "Where to?") == label


def test_a_study_never_gets_a_label_that_only_an_old_memory_has():
    learner = classifier(["blue", "green"])
    learner.restore(["amber", "blue"], [Labelled(question="invoice", label="amber")], None)
    assert learner.classify("invoice") in ("blue", "green")


def test_a_memory_in_use_learns_a_new_label():
    learner = classifier(())
    learner.restore(["blue"], [], None)
    learner.learn(Labelled(question="invoice", label=learner.right_label("amber", "invoice")))
    assert learner.classify("my invoice") == "amber"


@pytest.mark.parametrize("change", [{"precision": [[0.0] * 8] * 8}, {"precision": [[1.0]]}, {"values": {}}])
def test_spoiled_weights_are_refused(change):
    with pytest.raises(BadInput, match="weights"):
        classifier().restore([], [], classifier().weights.saved().model_copy(update=change))
