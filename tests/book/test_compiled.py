import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xplearn import QLearner, QSettings, TreasureHuntGame
from xplearn.book.compiled.tables import Tables, tables_for
from xplearn.core.data import canonical
from xplearn.envs.treasure_hunt.naming import load_world
from xplearn.envs.treasure_hunt.world import Rewards

shares = st.floats(0, 1)
points = st.sampled_from([0, 1, -1, 0.1, -0.3, 7.7])


@settings(max_examples=40)
@given(
    world=st.sampled_from(["book", *(f"generated:{difficulty}:{seed}" for difficulty in (1, 2) for seed in range(10))]),
    rewards=st.builds(Rewards, move=points, go=points, take_key=points, out_of_moves=points),
    max_moves=st.integers(1, 60),
    learning=st.builds(
        QSettings, learning_rate=st.floats(0.01, 1), discount=shares, epsilon_decay=shares, epsilon_min=shares
    ),
    seed=st.integers(0, 2**70),
    head_start=st.sampled_from([0, 0, 5]),
)
@pytest.mark.slow
def test_the_compiled_learner_equals_the_plain_one_bit_for_bit(world, rewards, max_moves, learning, seed, head_start):
    world = load_world(world).model_copy(update={"rewards": rewards, "max_moves": max_moves})
    game, earlier = TreasureHuntGame(world), QLearner(learning, 1)
    for _ in range(head_start):
        earlier.train(game)
    earlier.values["a state of another world"] = {"fly": 1.0}
    plain, compiled = QLearner(learning, seed), QLearner(learning, seed)
    plain.restore(earlier.table())
    compiled.restore(earlier.table())

    episodes, after_each = [], []
    for play in [plain.train] * 120 + [plain.evaluate] * 5:
        play(game)
        episodes.append((game.victory, game.score, game.moves))
        after_each.append((len(plain.values), plain.epsilon))
    course = [column.tolist() for column in Tables(world, 30_000).run(compiled, 120, 5)]
    assert canonical(list(zip(*course[:3], strict=True))) == canonical(episodes)
    assert list(zip(*course[3:], strict=True)) == after_each[:120]
    assert canonical(compiled.table().plain()) == canonical(plain.table().plain())


def test_it_is_chosen_where_it_pays_and_the_world_is_small_enough():
    chosen = [
        tables_for(load_world(world), moves)
        for world, moves in (("book", 500_000), ("book", 1000), ("citadel", 100_000))
    ]
    assert [tables is not None for tables in chosen] == [True, False, False]
