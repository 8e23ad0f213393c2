"""`xplearn solve` reports the shortest win, the best total, the loops that pay, and the dead ends."""

import numpy as np
from scipy.sparse import csgraph, csr_array

from xplearn import stats
from xplearn.core.data import Data
from xplearn.core.errors import BadInput
from xplearn.envs.treasure_hunt.solving.graph import Edge, Graph, TooLarge
from xplearn.envs.treasure_hunt.solving.shortest import shortest_win
from xplearn.envs.treasure_hunt.world import World

STATE_LIMIT = 50_000


class Play(Data):
    moves: int
    reward: float
    wins: bool
    actions: list[str]


class Loop(Data):
    room: str
    reward: float
    actions: list[str]


class DeadEnd(Data):
    """A dead end is a move after which no win is left. `actions` is the shortest play that ends with it."""

    room: str
    action: str
    actions: list[str]


class Analysis(Data):
    tidy: bool
    """A tidy analysis covers only play in which whatever is dropped is picked up at once."""
    states: int
    """States that differ only in the order of items count as one."""
    best_total: Play
    loops: list[Loop]
    """The shortest loop through each rewarded move is listed if its total is positive, best reward per move first."""
    dead_states: int
    dead_ends: list[DeadEnd]


class Solution(Data):
    world: str
    max_moves: int
    shortest_win: Play | None
    """The shortest win may take more moves than the world allows."""
    analysis: Analysis | None
    refusal: str | None
    """The refusal says why there is no analysis."""


def solve(world: World, tidy: bool = False) -> Solution:
    partial_graph = Graph(world, STATE_LIMIT)
    try:
        way = shortest_win(partial_graph, world)
    except TooLarge:
        size = f"more than {STATE_LIMIT:,} states lie before any win, perhaps {2 ** len(world.items):,} in all"
        raise BadInput(f"the world {world.name} is too large to solve: {size}") from None
    analysis = refusal = None
    estimate = 0 if tidy else _estimate(partial_graph)
    try:
        if estimate > 2 * STATE_LIMIT:
            raise TooLarge
        analysis = _analyse(Graph(world, STATE_LIMIT, tidy=tidy).whole(), world, tidy)
    except TooLarge:
        size = f"roughly {estimate:.0e}" if estimate > STATE_LIMIT else f"more than {STATE_LIMIT:,}"
        advice = "" if tidy else "; try --tidy, which skips the states in which dropped items lie around"
        refusal = f"the world {world.name} has {size} states, and the limit for listing them is {STATE_LIMIT:,}{advice}"
    shortest = _play(way, stats.total(edge.reward for edge in way), wins=True) if way else None
    return Solution(
        world=world.name, max_moves=world.max_moves, shortest_win=shortest, analysis=analysis, refusal=refusal
    )


def _play(way: list[Edge], reward: float, wins: bool) -> Play:
    return Play(moves=len(way), reward=reward, wins=wins, actions=[edge.action for edge in way])


def _estimate(partial_graph: Graph) -> int:
    """Estimate the number of states from the way to the last one found: each item held could lie in any room seen."""
    way = partial_graph.way_to(len(partial_graph.states) - 1)
    rooms = len({partial_graph.room(0), *(partial_graph.room(edge.target) for edge in way)})
    held = max((len(partial_graph.states[edge.source][0].inventory) for edge in way), default=0)
    return int(rooms * (rooms + 1) ** held)


def _analyse(graph: Graph, world: World, tidy: bool) -> Analysis:
    sources, _, targets, _ = zip(*graph.edges, strict=True)
    count = len(graph.states)
    moves = csr_array((np.ones(len(sources)), (sources, targets)), shape=(count, count))
    wins = np.flatnonzero(graph.won)
    alive = np.zeros(count, bool)
    if len(wins):
        alive = np.isfinite(csgraph.dijkstra(moves.T, indices=wins, unweighted=True, min_only=True))
    fatal: dict[tuple[str, str], Edge] = {}
    for edge in graph.edges:
        if alive[edge.source] and not alive[edge.target]:
            fatal.setdefault((graph.room(edge.source), edge.action), edge)
    dead_ends = [
        DeadEnd(room=room, action=action, actions=[step.action for step in (*graph.way_to(edge.source), edge)])
        for (room, action), edge in fatal.items()
    ]
    return Analysis(
        tidy=tidy,
        states=count,
        best_total=_best_total(graph, world),
        loops=_loops(graph, moves),
        dead_states=int(count - alive.sum()),
        dead_ends=dead_ends,
    )


def _best_total(graph: Graph, world: World) -> Play:
    """Return the play with the highest total reward.

    This works backward from the last move, at which a state that is not won is worth the penalty for running out.
    """
    sources, _, targets, rewards = map(np.array, zip(*graph.edges, strict=True))
    open_states, starts = np.unique(sources, return_index=True)
    worth = [np.where(graph.won, 0.0, world.rewards.out_of_moves)]
    for _ in range(world.max_moves):
        worth.append(np.zeros(len(graph.states)))
        worth[-1][open_states] = np.maximum.reduceat(rewards + worth[-2][targets], starts)
    way, state = [], 0
    for after in reversed(worth[:-1]):
        if not graph.won[state]:
            choices = np.flatnonzero(sources == state)
            # In a tie, a win comes before a move that only fills the time.
            best = max(choices, key=lambda at: (round(rewards[at] + after[targets[at]], 9), graph.won[targets[at]]))
            way.append(graph.edges[best])
            state = way[-1].target
    return _play(way, stats.rounded(float(worth[-1][0])), graph.won[state])


def _loops(graph: Graph, moves: csr_array) -> list[Loop]:
    _, component = csgraph.connected_components(moves, connection="strong")
    best_between = {(edge.source, edge.target): edge for edge in sorted(graph.edges, key=lambda edge: edge.reward)}
    paying: dict[tuple[str, float, str], Edge] = {}
    for edge in graph.edges:
        if edge.reward > 0 and component[edge.source] == component[edge.target]:
            # Taking a thing is the same move in any room.
            room = graph.room(edge.source) if edge.action.startswith("go ") else ""
            paying.setdefault((edge.action, edge.reward, room), edge)
    loops: dict[tuple[str, ...], Loop] = {}
    for edge in paying.values():
        _, before = csgraph.breadth_first_order(moves, edge.target)
        back, state = [], edge.source
        while state != edge.target:
            back.append(best_between[before[state], state])
            state = back[-1].source
        loop = [*back[::-1], edge]
        if (reward := stats.total(step.reward for step in loop)) > 0:
            key = tuple(sorted(f"{graph.room(step.source)}: {step.action}" for step in loop))
            actions = [step.action for step in loop]
            loops.setdefault(key, Loop(room=graph.room(edge.target), reward=reward, actions=actions))
    return sorted(loops.values(), key=lambda loop: -loop.reward / len(loop.actions))
