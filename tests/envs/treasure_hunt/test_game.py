import copy
import math
from collections import deque

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.runs import lines
from tests.support.server import SHORTEST_WIN
from xplearn import TreasureHuntGame
from xplearn.envs.treasure_hunt.naming import load_world
from xplearn.envs.treasure_hunt.world import Rewards

WORLDS = {name: load_world(name) for name in ("book", "citadel")}

TO_THE_CRYPT = [
    *["take strength potion", "go north", "go west", "take rusty sword", "take healing potion", "go east"],
    *["go east", "attack with rusty sword", "take red key", "go west", "go north", "go west"],
    *["take magic crystal", "take blue key", "try crafting", "go east", "go down", "attack with silver sword"],
]
TO_THE_TOWER = [*TO_THE_CRYPT, "use healing potion", "go north", "take golden key", "go south", "go up", "go up"]


def after(actions, world="book"):
    game = TreasureHuntGame(WORLDS[world])
    for action in actions:
        game.execute_action(action)
    return game


def test_every_walk_of_the_books_program_is_matched_exactly(reference):
    walks = lines(reference / "treasure-hunt" / "walks.jsonl")
    assert len(walks) == 82
    for walk in walks:
        game = TreasureHuntGame(stochastic=walk["stochastic"], seed=walk["seed"])
        for step in walk["steps"]:
            assert game.get_available_actions() == step["available"]
            assert game.execute_action(step["action"])[1:] == (step["reward"], step["done"])
        assert game.victory == walk["victory"]


def test_the_shortest_win_takes_11_moves_for_243_and_a_half():
    game = after(SHORTEST_WIN)
    assert (game.victory, game.done, game.moves, game.score) == (True, True, 11, 243.5)


@pytest.mark.parametrize(
    ("played", "action", "reward"),
    [
        (0, "go up", -1.5),
        (0, "dance", -1.5),
        (0, "", -1.5),
        (0, "  TAKE  Rusty Sword ", 2.5),
        (0, "take red key", -1.0),
        (0, "drop red key", -0.5),
        (1, "use rusty sword", -1.0),
        (1, "attack with rusty sword", -1.5),
        (1, "try crafting", -1.0),
        (3, "use red key", -0.5),
        (4, "try crafting", 9.5),
        (7, "go north", 4.5),
        (8, "go south", -1.5),
        (8, "attack with red key", -1.5),
        (8, "attack with silver sword", 19.5),
        (10, "take dragon’s treasure", 199.5),
    ],
)
def test_rewards(played, action, reward):
    assert after(SHORTEST_WIN[:played]).execute_action(action).reward == reward


def test_the_last_move_costs_ten_more_and_then_nothing_happens():
    game = after(["look around"] * 49)
    assert game.forfeit_move()[1:] == (-10.5, True)
    assert game.execute_action("go north")[1:] == (0.0, True)
    assert (game.moves, game.room.name) == (50, "entrance")


def test_a_world_can_set_its_own_rewards():
    game = TreasureHuntGame(WORLDS["book"].model_copy(update={"rewards": Rewards(take_weapon=0)}))
    assert game.execute_action("take rusty sword").reward == -0.5


def test_a_key_opens_only_its_own_colour():
    game = after(TO_THE_CRYPT[:11], "citadel")
    assert "red key" in game.inventory
    assert game.execute_action("go down")[:2] == ("The way down is shut by a blue lock.", -1.0)


def test_a_potion_pays_five_and_is_used_up():
    game = after(["take strength potion"], "citadel")
    assert game.execute_action("use strength potion").reward == 4.5
    assert game.inventory == []
    assert "strength, for 10 more moves" in game.get_state_description()
    assert game.get_observation().endswith("effects: strength")


@pytest.mark.parametrize(("idle", "reward"), [(9, 19.5), (10, -2.5)])
def test_strength_holds_for_exactly_ten_moves(idle, reward):
    game = after([*TO_THE_TOWER, "use strength potion", *["look around"] * idle], "citadel")
    assert game.execute_action("attack with silver sword").reward == reward


def can_win(world, banned=lambda action, game: False):
    """A search of every state. Dropping never helps to win, so it is left out."""
    start = TreasureHuntGame(world)
    start._random = None
    shared = [world, start._rooms, start._items, start._pay, *world.rooms]
    queue, seen = deque([start]), set()
    while queue:
        game = queue.popleft()
        for action in game.get_available_actions():
            if action.startswith(("drop", "check")) or "candle" in action or banned(action, game):
                continue
            ahead = copy.deepcopy(game, {id(part): part for part in shared})
            if ahead.execute_action(action).reward < 0:
                continue
            if ahead.victory:
                return True
            state = (ahead.get_observation(), str(ahead._active_effects()), frozenset(ahead._beaten))
            state += (frozenset(ahead._unlocked), frozenset(ahead._effects))
            if state not in seen:
                seen.add(state)
                queue.append(ahead)
    return False


@pytest.mark.slow
def test_the_citadel_can_be_won():
    ending = ["use strength potion", "attack with silver sword", "go north", "take ancient crown"]
    assert after(TO_THE_TOWER + ending, "citadel").victory
    assert can_win(WORLDS["citadel"])


@pytest.mark.parametrize(
    "needed",
    [
        *["take red key", "take blue key", "take golden key", "try crafting", "attack with rusty sword"],
        *["attack with silver sword", "use strength potion", "use healing potion"],
    ],
)
@pytest.mark.slow
def test_the_citadel_needs_every_mechanic(needed):
    assert not can_win(WORLDS["citadel"], lambda action, game: action == needed)


def test_the_citadel_is_lost_by_drinking_too_early():
    assert not can_win(WORLDS["citadel"], lambda action, game: action == "use strength potion" and game.moves > 5)


plays = st.tuples(
    st.sampled_from(sorted(WORLDS)),
    st.booleans(),
    st.integers(min_value=0),
    st.lists(st.integers(0, 30) | st.text(max_size=12), min_size=20, max_size=90),
)


def walk(game, choices):
    for choice in choices:
        actions = game.get_available_actions()
        yield game.execute_action(choice if isinstance(choice, str) else actions[choice % len(actions)])


@given(plays)
@pytest.mark.slow
def test_a_seed_and_the_actions_decide_the_whole_game_also_after_a_reset(play):
    world, stochastic, seed, choices = play
    game = TreasureHuntGame(WORLDS[world], stochastic=stochastic, seed=seed)
    first_state, first = game.get_state_description(), list(walk(game, choices))
    assert game.reset(seed) == first_state
    assert list(walk(game, choices)) == first


@given(plays)
def test_invariants_hold_after_any_move(play):
    world, stochastic, seed, choices = play
    game, total = TreasureHuntGame(WORLDS[world], stochastic=stochastic, seed=seed), 0.0
    for step in walk(game, choices):
        total += step.reward
        actions = game.get_available_actions()
        items = game.inventory + [item for floor in game._floors.values() for item in floor]
        assert math.isclose(total, game.score, abs_tol=1e-9)
        assert len(set(actions)) == len(actions)
        assert len(set(items)) == len(items)
        assert step.done == (game.victory or game.moves == game.world.max_moves)
        assert game.moves <= game.world.max_moves


@given(plays)
def test_no_listed_action_is_unknown(play):
    world, _, _, choices = play
    steps = walk(TreasureHuntGame(WORLDS[world]), [choice for choice in choices if isinstance(choice, int)])
    assert not [step for step in steps if "not a command" in step.feedback or "no such" in step.feedback]
