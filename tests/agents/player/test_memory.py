from xplearn import Memory
from xplearn.agents.player.memory import Recall, Transition


def remembering(rewards, recall):
    memory = Memory(experiences=[])
    for number, reward in enumerate(rewards):
        memory = memory.remember(Transition(state="s", action=str(number), feedback="f", reward=reward), recall)
    return memory


def shown(rewards, recall):
    return [[int(move.action) for move in moves] for moves in remembering(rewards, recall).recall(recall)]


def test_it_shows_the_latest_ten_rewarded_and_five_unrewarded_moves():
    assert shown([1.0, 0.0] * 20, Recall()) == [list(range(20, 40, 2)), list(range(31, 40, 2))]


def test_it_forgets_what_is_more_than_fifty_moves_old():
    assert shown([1.0, 1.0] + [-1.0] * 49, Recall())[0] == [1]


def test_zero_means_none_and_not_all():
    assert shown([1.0, -1.0], Recall(rewarded=0)) == [[], [1]]
    assert shown([1.0, -1.0], Recall(window=0)) == [[], []]


def test_a_loaded_memory_is_the_saved_one():
    memory = remembering([0.1 + 0.2, -1.0], Recall())
    memory.save("memory.json")
    assert Memory.load("memory.json") == memory
