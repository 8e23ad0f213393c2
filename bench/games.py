"""The emulator's adapter, on a story file from the folder that XPLEARN_GAMES names."""

import os
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from bench.measuring import Figure
from xplearn.envs.adventure.catalog import games_in, identify, open_game

STEPS = 20


def valid_actions() -> Iterator[Figure]:
    folder = os.environ.get("XPLEARN_GAMES")
    names = games_in(Path(folder)) if folder else []
    stories = [identify(name, Path(str(folder))) for name in sorted(names, key=lambda name: name != "zork1")]
    found = next((story for story in stories if story.id.kind == "jericho"), None)
    if found is None:
        print("skip    valid actions: XPLEARN_GAMES does not name a folder with a story file")
        return

    import jericho

    from xplearn.envs.adventure.scout import Scout

    # Without spaCy's model and without a pool of processes, both of which would slow Jericho down.
    jericho.util.extract_objs = Scout(str(found.path)).names_in
    plain = jericho.FrotzEnv(str(found.path))
    plain.reset()
    commands = plain.get_walkthrough()[:STEPS]
    theirs = _median(commands, plain.step, lambda: plain.get_valid_actions(use_parallel=False))
    with closing(open_game(found)) as game:
        _median(commands, game.execute_action, game.get_available_actions)
        game.reset()
        ours = _median(commands, game.execute_action, game.get_available_actions)
    yield Figure(
        f"a step and its valid actions in {found.id.name}, seen before",
        theirs / ours,
        "times Jericho's speed",
        at_least=20,
    )


def _median(commands: list[str], step: Callable[[str], object], search: Callable[[], object]) -> float:
    """The step is timed too, since ours computes the key of the cache."""
    seconds = []
    for command in commands:
        started = time.perf_counter()
        step(command)
        search()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)
