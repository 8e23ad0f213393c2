import random

import pytest

from tests.support.server import SHORTEST_WIN
from xplearn.envs.adventure.catalog import identify, open_game
from xplearn.envs.treasure_hunt.game import TreasureHuntGame


@pytest.mark.parametrize("world", ["book", "citadel"])
def test_states_read_the_same_exactly_when_the_learners_key_is_the_same(world):
    game, plain, chance, pairs = open_game(identify(world)), TreasureHuntGame(world), random.Random(0), set()
    for _ in range(5000):
        if game.done:
            game.reset()
            plain.reset()
        state = game.state()
        pairs.add(((state.description, state.inventory), plain.get_observation()))
        action = chance.choice(state.actions)
        assert game.execute_action(action) == plain.execute_action(action)
    texts, keys = zip(*pairs, strict=True)
    assert len(set(texts)) == len(set(keys)) == len(pairs) > 20


def test_a_won_hunt_has_no_actions_left():
    game = open_game(identify("book"))
    steps = [game.execute_action(action) for action in SHORTEST_WIN]
    state = game.state()
    assert (state.victory, state.done, state.actions) == (True, True, [])
    assert (state.observation, state.reward) == steps[-1][:2]
    assert state.score == sum(step.reward for step in steps)
