"""Text adventures: the emulator's adapter, and the memory that the campaign `jitrl` takes."""

import json
import os
import random
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from bench.measuring import Figure, whole_process
from tests.support.adventure import player, purpose
from tests.support.server import Server
from xplearn.campaign.loading import load_campaign
from xplearn.envs.adventure.catalog import games_in, identify, open_game

STEPS = 20
FULL_EPISODES = 50
# The longest generated quest stands in for the story files, whose searches for valid actions would take hours.
STAND_IN = "textworld:10:1"


def valid_actions() -> Iterator[Figure]:
    """Measure the adapter on a story file from the folder that XPLEARN_GAMES names."""
    folder = os.environ.get("XPLEARN_GAMES")
    names = games_in(Path(folder)) if folder else []
    stories = [identify(name, Path(str(folder))) for name in sorted(names, key=lambda name: name != "zork1")]
    found = next((story for story in stories if story.id.kind == "jericho"), None)
    if found is None:
        print("skip    valid actions: XPLEARN_GAMES does not name a folder with a story file")
        return

    import jericho

    from xplearn.envs.adventure.action_search import ActionSearch

    # Without spaCy's model and without a pool of processes, both of which would slow Jericho down.
    jericho.util.extract_objs = ActionSearch(str(found.path)).names_in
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


def jitrl_memory() -> Iterator[Figure]:
    """Run the campaign `jitrl` with a tenth and a fifth of its episodes, and extend the line to its full size."""
    few, more = FULL_EPISODES // 10, FULL_EPISODES // 5
    peaks = {}
    for episodes in (few, more):
        calls, peaks[episodes] = _jitrl_peak(episodes)
        yield Figure(f"jitrl with {episodes} episodes a seed, {calls:,} calls", peaks[episodes], "MB", at_most=600)
    growth = max(peaks[more] - peaks[few], 0) / (more - few)
    full = peaks[more] + growth * (FULL_EPISODES - more)
    yield Figure(f"jitrl with {FULL_EPISODES} episodes a seed, extrapolated", full, "MB", at_most=600)


def _jitrl_peak(episodes: int) -> tuple[int, float]:
    """Return the calls that the run made, and the peak memory of its process in MB."""
    keys = (f"game={STAND_IN}", f"episodes={episodes}")
    settings = [f"--set=arms.{arm}.{key}" for arm in load_campaign("jitrl").arms for key in keys]
    with closing(Server(_wordy_player)) as server:
        flags = ["--base-url", server.url, "--model", "m", "--root", episodes]
        _, peak = whole_process("run", "jitrl", *flags, *settings, repeats=1)
    return len(server.requests), peak


def _wordy_player(request: dict[str, Any]) -> dict[str, Any]:
    """Play as the tests' model does, but write as much as a real one, in words that differ from call to call."""
    told = request["messages"][1]["content"]
    words, chance = told.split(), random.Random(told)

    def prose(length: int) -> str:
        return " ".join(word for word in chance.choices(words, k=length) if word.isalpha())

    body: dict[str, Any] = player(request)
    message = body["choices"][0]["message"]
    if purpose(request) == "notes":
        message["content"] = f"[SUMMARY] {prose(90)}\n[PROGRESS] {prose(20)}\n[LOCATION] {prose(15)}"
    else:
        answer = json.loads(message["content"])
        for entry in answer.get("candidates") or answer["steps"]:
            entry["reasoning"] = prose(35)
        message["content"] = json.dumps(answer)
    return body
