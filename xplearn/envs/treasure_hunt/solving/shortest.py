"""The search for the shortest win works even in worlds that are far too large to list."""

from collections.abc import Callable
from functools import lru_cache

from xplearn.envs.treasure_hunt.solving.graph import Edge, Graph, TooLarge
from xplearn.envs.treasure_hunt.world import World

QUICK_LIMIT = 5000


def _useful_action_filter(world: World) -> Callable[[str], bool]:
    """Return a test for the actions that can be part of a shortest win.

    Dropping a thing can shorten a win only by keeping it out of a recipe that comes before another.
    """
    kept_out = {f"drop {name}" for recipe in world.recipes[:-1] for name in recipe.ingredients}
    return lambda action: not action.startswith(("drop ", "look ", "check ")) or action in kept_out


def shortest_win(graph: Graph, world: World) -> list[Edge] | None:
    """Return the moves of a shortest win, or None if no number of moves wins. This may raise TooLarge."""
    for edge in graph.explore(_useful_action_filter(world)):
        if graph.won[edge.target]:
            return graph.way_to(edge.target)
    return None


def shortest_length(world: World) -> int | None:
    """Return the shortest win's length for evidence, or None if a quick search finds none within the move limit."""
    return _shortest_length(world.model_dump_json())


@lru_cache(maxsize=64)
def _shortest_length(rules: str) -> int | None:
    world = World.model_validate_json(rules)
    try:
        way = shortest_win(Graph(world, QUICK_LIMIT), world)
    except TooLarge:
        return None
    return len(way) if way and len(way) <= world.max_moves else None
