"""The shortest win, which can be found in worlds that are far too large to list."""

from collections.abc import Callable
from functools import lru_cache

from xplearn.envs.treasure_hunt.solving.graph import Edge, Graph, TooLarge
from xplearn.envs.treasure_hunt.world import World

QUICK_LIMIT = 5000


def purposeful(world: World) -> Callable[[str], bool]:
    """Dropping a thing can shorten a win only by keeping it out of a recipe that comes before another."""
    kept_out = {f"drop {name}" for recipe in world.recipes[:-1] for name in recipe.ingredients}
    return lambda action: not action.startswith(("drop ", "look ", "check ")) or action in kept_out


def shortest_win(graph: Graph, world: World) -> list[Edge] | None:
    """None if there is no win, in any number of moves. Raises TooLarge."""
    return next(
        (graph.way_to(edge.target) for edge in graph.explore(purposeful(world)) if graph.won[edge.target]), None
    )


def shortest_length(world: World) -> int | None:
    """For evidence: None also where a quick search does not find it, or the moves do not suffice."""
    return _shortest_length(world.model_dump_json())


@lru_cache(maxsize=64)
def _shortest_length(rules: str) -> int | None:
    world = World.model_validate_json(rules)
    try:
        way = shortest_win(Graph(world, QUICK_LIMIT), world)
    except TooLarge:
        return None
    return len(way) if way and len(way) <= world.max_moves else None
