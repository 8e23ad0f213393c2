import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from xplearn import BadInput, TreasureHuntGame
from xplearn.envs.treasure_hunt.naming import load_world
from xplearn.envs.treasure_hunt.solving.graph import Graph
from xplearn.envs.treasure_hunt.solving.shortest import shortest_win


@given(st.integers(1, 5), st.integers(0, 10**9))
@pytest.mark.slow
def test_every_generated_world_is_won_in_a_quarter_of_its_moves(difficulty, seed):
    world = load_world(f"generated:{difficulty}:{seed}")
    game = TreasureHuntGame(world)
    for edge in shortest_win(Graph(world, 5000), world):
        game.execute_action(edge.action)
    assert (game.victory, 4 * game.moves) == (True, world.max_moves)


def test_a_seed_gives_one_world_and_a_higher_difficulty_longer_ones():
    assert load_world("generated:3:1") == load_world("generated:3:1") != load_world("generated:3:2")
    lengths = [sum(load_world(f"generated:{level}:{seed}").max_moves for seed in range(8)) for level in range(1, 6)]
    assert lengths == sorted(set(lengths))


@given(
    st.sampled_from(["book", "citadel", "generated:5:1"]), st.integers(0, 99), st.lists(st.integers(0, 99), max_size=80)
)
def test_a_scrambled_world_plays_alike(name, seed, choices):
    games = [TreasureHuntGame(world, stochastic=True, seed=seed) for world in (name, f"scrambled:{seed}:{name}")]
    for choice in choices:
        listed = [game.get_available_actions() for game in games]
        steps = [game.execute_action(of[choice % len(of)])[1:] for game, of in zip(games, listed, strict=True)]
        assert (len(listed[0]), steps[0]) == (len(listed[1]), steps[1])


def test_a_scrambled_world_keeps_no_word_of_its_own():
    def words(world):
        texts = [text for part in (*world.rooms, *world.items) for text in (part.name, part.description)]
        return set(re.findall(r"\w+", " ".join(texts + [way.direction for room in world.rooms for way in room.exits])))

    assert not words(load_world("citadel")) & words(load_world("scrambled:1:citadel"))


@pytest.mark.parametrize("name", ["generated:6:1", "generated:2", "scrambled:book", "scrambled:1:scrambled:1:book"])
def test_a_malformed_name_says_how_to_write_it(name):
    with pytest.raises(BadInput, match="generated:DIFFICULTY:SEED"):
        load_world(name)
