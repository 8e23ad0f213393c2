from pathlib import Path

import pytest

from xplearn import TreasureHuntGame
from xplearn.envs.treasure_hunt.naming import load_world
from xplearn.envs.treasure_hunt.solving.graph import Graph
from xplearn.envs.treasure_hunt.solving.solution import solve
from xplearn.envs.treasure_hunt.world import World


def played(world, actions):
    game = TreasureHuntGame(world)
    for action in actions:
        assert action in game.get_available_actions()
        game.execute_action(action)
    return game


def test_the_books_world_has_its_known_size():
    graph = Graph(load_world("book"), 10_000, ordered=True).whole()
    assert (len(graph.states), len(set(graph.observations)), len({edge.action for edge in graph.edges})) == (
        768,
        157,
        22,
    )


def test_the_books_world_is_won_in_11_moves_and_pays_best_for_farming_the_key(cli):
    found = cli("solve", "book", "--json").json
    shortest, analysis = played("book", found["shortest_win"]["actions"]), found["analysis"]
    best = played("book", analysis["best_total"]["actions"])
    assert (shortest.victory, shortest.moves, shortest.score) == (True, 11, 243.5)
    assert (best.victory, best.moves, best.score, analysis["best_total"]["reward"]) == (True, 49, 319.5, 319.5)
    assert (analysis["loops"][0]["actions"], analysis["loops"][0]["reward"]) == (["drop red key", "take red key"], 4)
    assert [(end["room"], end["action"]) for end in analysis["dead_ends"]] == [("hallway", "go north")]
    assert "19 times (drop red key, take red key)" in " ".join(cli("solve").out.split())


def best_by_search(world, actions=()):
    game = played(world, actions)
    return game.score if game.done else max(best_by_search(world, (*actions, a)) for a in game.get_available_actions())


@pytest.mark.parametrize(("seed", "moves"), [(1, 4), (1, 5), (2, 5), (3, 1)])
def test_the_best_total_is_that_of_trying_everything(seed, moves):
    world = load_world(f"generated:1:{seed}").model_copy(update={"max_moves": moves})
    assert solve(world).analysis.best_total.reward == best_by_search(world)


def test_a_win_that_needs_a_drop_is_found():
    tools = [{"name": name, "kind": "tool"} for name in ("a", "b", "c", "junk")]
    world = World.model_validate(
        {
            "name": "w",
            "start": "x",
            "rooms": [
                {"name": "x", "items": ["key", "a"], "exits": [{"direction": "on", "to": "y", "lock": "red"}]},
                {"name": "y", "items": ["b", "c"]},
            ],
            "items": [*tools, {"name": "key", "kind": "key", "colour": "red"}, {"name": "gold", "kind": "treasure"}],
            "recipes": [{"ingredients": ["key", "a"], "makes": "junk"}, {"ingredients": ["a", "b"], "makes": "gold"}],
        }
    )
    assert "drop key" in solve(world).shortest_win.actions


def test_a_world_too_large_to_list_gets_its_shortest_win_an_estimate_and_a_refusal(cli):
    done = cli("solve", "generated:5:3")
    assert (done.code, "Shortest win: 18 moves" in done.out) == (2, True)
    assert ("roughly 2e+05 states" in done.err, "--tidy" in done.err) == (True, True)
    assert cli("solve", "generated:5:3", "--tidy", "--json").json["analysis"]["best_total"]["wins"]


def test_a_made_world_can_be_saved_and_loaded(cli):
    cli("solve", "scrambled:1:generated:2:5", "--save", "mine.toml")
    assert load_world(Path("mine.toml")) == load_world("scrambled:1:generated:2:5")
    assert "left as it is" in cli("solve", "book", "--save", "mine.toml").refusal()
