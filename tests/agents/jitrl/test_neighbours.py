import pytest
from hypothesis import given
from hypothesis import strategies as st

from xplearn.agents.jitrl.memory import ExactMemory, NeighbourSettings, Observation, SimilarMemory
from xplearn.agents.jitrl.rule import ActionReturns
from xplearn.campaign.loading import load_campaign
from xplearn.studies.planning_methods import plan_method


def memory(**settings):
    return SimilarMemory(NeighbourSettings(**settings), lambda inputs, search: search())


def seen(description, history="", inventory=""):
    return Observation(description, inventory, "", history)


@pytest.mark.parametrize(("threshold", "found"), [(0.575, True), (0.576, False)])
def test_similarity_is_three_parts_state_and_one_part_history(threshold, found):
    remembered = memory(threshold=threshold)
    remembered.add(seen("A dark, damp cellar.", "lamp lit"), "go up", 2)
    # 3 of 5 words of the state, and 1 of 2 of the history: 0.75 * 0.6 + 0.25 * 0.5.
    assert bool(remembered.neighbours(seen("a DARK cellar, cold", "lamp"))) == found


def test_a_thing_in_the_hand_is_not_a_thing_on_the_floor():
    for remembered in (memory(), ExactMemory()):
        remembered.add(seen("hall key"), "take key", 1)
        assert remembered.neighbours(seen("hall", inventory="key")) == {}
        assert remembered.neighbours(seen("hall key")) == {"take key": ActionReturns(1, 1)}


def test_of_equal_states_the_latest_k_count_but_an_exact_memory_takes_all():
    similar, exact = memory(k=2), ExactMemory()
    for gain in (1, 2, 4):
        similar.add(seen("hall"), "wait", gain)
        exact.add(seen("hall"), "wait", gain)
    assert [found.neighbours(seen("hall"))["wait"] for found in (similar, exact)] == [
        ActionReturns(2, 6),
        ActionReturns(3, 7),
    ]


def test_the_index_shortlists_the_nearest_states():
    remembered = memory(shortlist=1, threshold=0)
    for number in range(300):
        remembered.add(seen(f"room r{number} with thing t{number}"), f"take {number}", 1)
        assert list(remembered.neighbours(seen(f"room r{number // 2} with thing t{number // 2} now"))) == [
            f"take {number // 2}"
        ]


words = st.sets(st.sampled_from("abcde"), min_size=1)


@given(st.lists(st.tuples(words, words), min_size=1, max_size=20), words, words, st.floats(0, 1))
def test_it_finds_what_a_plain_ranking_finds(steps, state, history, threshold):
    remembered = memory(k=4, threshold=threshold)
    for number, step in enumerate(steps):
        remembered.add(seen(*map(" ".join, step)), str(number), 1)
    scores = [0.75 * (len(s & state) / len(s | state)) + 0.25 * (len(h & history) / len(h | history)) for s, h in steps]
    best = sorted(((score, number) for number, score in enumerate(scores) if score >= threshold - 1e-9), reverse=True)[
        :4
    ]
    assert list(remembered.neighbours(seen(" ".join(state), " ".join(history)))) == [str(number) for _, number in best]


def test_by_default_the_same_state_matches_however_the_notes_are_worded():
    remembered = memory()
    remembered.add(seen("A dark, damp cellar.", "No progress yet. Cellar"), "go up", 2)
    assert remembered.neighbours(seen("A dark, damp cellar.", "Lamp lit. Basement")) == {"go up": ActionReturns(1, 2)}
    assert remembered.neighbours(seen("A bright, dry attic.", "No progress yet. Cellar")) == {}


def test_the_campaign_that_follows_the_paper_keeps_its_similarity():
    settings = [plan_method("jitrl", arm).settings["neighbours"] for arm in load_campaign("jitrl").arms.values()]
    assert {of["threshold"] for of in settings} == {0.95}
    assert {of["state_weight"] for of in settings} == {0.75}
