"""The states of a world are found by playing the real game, so that no rule is written twice."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from xplearn.envs.treasure_hunt.rules import Snapshot, TreasureHunt
from xplearn.envs.treasure_hunt.world import World


class TooLarge(Exception):
    """The world has more states than the limit."""


class Edge(NamedTuple):
    source: int
    action: str
    target: int
    reward: float
    """The reward includes that for a victory, but not the penalty for running out of moves."""


class Graph:
    """A graph numbers a world's states by their distance from the start, which is 0. A state has no move count.

    With `ordered`, the order of items tells states apart, as it does for a learner that picks the n-th action.
    With `tidy`, what is dropped is picked up at once.
    """

    def __init__(self, world: World, limit: int, *, ordered: bool = False, tidy: bool = False) -> None:
        self.edges: list[Edge] = []
        self.observations: list[str] = []
        self.won: list[bool] = []
        self.reached_by: list[Edge | None] = []
        self.states: list[tuple[Snapshot, str | None]] = []
        self._numbers: dict[tuple[Snapshot, str | None], int] = {}
        self._game = TreasureHunt(world.model_copy(update={"max_moves": 0}))  # no move is ever the last
        self._limit, self._ordered, self._tidy = limit, ordered, tidy
        self._number(None, None)

    def explore(self, allowed: Callable[[str], bool] = bool) -> Iterator[Edge]:
        """Yield the edges breadth first, in the game's order of actions. Raise TooLarge past the limit of states."""
        game = self._game
        for source, (snapshot, owed) in enumerate(self.states):  # the list grows during the loop
            if self.won[source]:
                continue
            game.restore(snapshot)
            for action in filter(allowed, [owed] if owed else game.get_available_actions()):
                game.restore(snapshot)
                edge = Edge(source, action, len(self.states), game.execute_action(action).reward)
                owes = action.replace("drop", "take", 1) if self._tidy and action.startswith("drop ") else None
                self.edges.append(edge._replace(target=self._number(owes, edge)))
                yield self.edges[-1]

    def whole(self) -> "Graph":
        for _ in self.explore():
            pass
        return self

    def way_to(self, state: int) -> list[Edge]:
        way = []
        while edge := self.reached_by[state]:
            way.append(edge)
            state = edge.source
        return way[::-1]

    def room(self, state: int) -> str:
        return self.states[state][0].room

    def _number(self, owes: str | None, edge: Edge | None) -> int:
        state = (self._game.snapshot(self._ordered), owes)
        number = self._numbers.setdefault(state, len(self.states))
        if number == len(self.states):
            if number == self._limit:
                raise TooLarge
            self.states.append(state)
            self.observations.append(self._game.get_observation())
            self.won.append(self._game.victory)
            self.reached_by.append(edge)
        return number
