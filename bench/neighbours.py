"""What JitRL's default similarity threshold finds and learns, against the paper's threshold."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from bench.measuring import Figure, whole_process
from xplearn.agents.jitrl.memory import NeighbourSettings, Observation, SimilarMemory

PAPER = NeighbourSettings(threshold=0.95)
# The default was chosen on seeds 1 to 20.
PLAY = ("adventure", "--memory-only", "--episodes=50", "--seed=100", "--seeds=20")


def threshold() -> Iterator[Figure]:
    """Let the memory alone play the treasure hunt. With no model the notes are empty, so they always agree."""
    paper, default = _play(PAPER), _play(NeighbourSettings())
    for what, least in (("steps with neighbours", 90), ("true neighbours", 50), ("late wins", 60)):
        yield Figure(f"{what}, {paper[what]:.0%} at the paper's threshold", default[what] * 100, "%", at_least=least)


def _play(settings: NeighbourSettings) -> dict[str, float]:
    root = Path(str(settings.threshold))
    root.mkdir()
    saved = root / "memory.jsonl"
    keys = [f"--set=arms.agent.neighbours.{key}={value}" for key, value in settings.plain().items()]
    whole_process(*PLAY, *keys, "--memory", saved, "--root", root, repeats=1)
    seeds: defaultdict[str, list[list[Observation]]] = defaultdict(list)
    for episode in map(json.loads, saved.read_text().splitlines()):
        steps = [Observation(*(step[field] for field in Observation._fields)) for step in episode["steps"]]
        seeds[episode["source"].split()[-2]].append(steps)
    counts = sum((_count_neighbours(episodes, settings) for episodes in seeds.values()), Counter[str]())
    evidence = json.loads(min(root.glob("evidence/*/evidence.json")).read_text())
    return {
        "steps with neighbours": counts["reached"] / counts["steps"],
        "true neighbours": counts["true"] / counts["neighbours"],
        "late wins": evidence["arms"]["agent"]["across"]["late_victory_rate"]["mean"],
    }


def _count_neighbours(episodes: list[list[Observation]], settings: NeighbourSettings) -> Counter[str]:
    """Search again from each step after the first episode. A true neighbour has the same place and inventory."""
    memory = SimilarMemory(settings, lambda inputs, search: search())
    past: list[Observation] = []
    counts: Counter[str] = Counter()
    for episode in episodes:
        for seen in episode if past else ():
            found = [past[int(number)] for number in memory.neighbours(seen)]
            true = sum((one.description, one.inventory) == (seen.description, seen.inventory) for one in found)
            counts.update(steps=1, reached=bool(found), neighbours=len(found), true=true)
        for seen in episode:
            memory.add(seen, str(len(past)), 0)  # the step's number stands in for its action, to trace neighbours
            past.append(seen)
    return counts
