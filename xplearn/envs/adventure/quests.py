"""The child process generates small TextWorld games, which pay a point for each step of their quest."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import textworld
from filelock import FileLock
from textworld.generator import QuestGenerationError, compile_game, make_game
from textworld.generator.game import Event, GameProgression
from textworld.generator.game import Quest as Milestone

from xplearn.core.errors import BadInput
from xplearn.core.files import write_whole
from xplearn.envs.adventure.identity import Quest
from xplearn.envs.adventure.textworld_engine import changes_state

RECIPE = 1  # part of the cache's names: raise it with any change to the games that come out
_DRAWS = 100


def generated(quest: Quest, cache: Path) -> Path:
    """Return the path of the quest's story file, generating it if it is not cached. Its rules lie beside it."""
    story = cache / f"{textworld.__version__}-{RECIPE}" / f"quest-{quest.length}-{quest.seed}.z8"
    try:
        if not story.exists():
            with FileLock(story.with_suffix(".lock")):
                if not story.exists():
                    _compile(_design(quest), story)
    except OSError as error:
        raise BadInput(f"cannot generate a game in {cache}: {error.strerror}; set XDG_CACHE_HOME elsewhere") from None
    return story


def _compile(game: Any, story: Path) -> None:
    options = textworld.GameOptions()
    options.path = str(Path("made.z8").absolute())
    made = Path(compile_game(game, options))
    write_whole(story.with_suffix(".json"), made.with_suffix(".json").read_bytes())
    write_whole(story, made.read_bytes())  # written last, so that if it exists, both files do


def _design(quest: Quest) -> Any:
    """Draw a game for the quest. One whose quest has a short cut or undoes a step is drawn again."""
    seeds = random.Random(quest.seed)
    for _ in range(_DRAWS):
        options = textworld.GameOptions()
        options.seeds = int(seeds.random() * 2**32)
        options.nb_rooms = 1 + (quest.length + 1) // 2
        options.nb_objects = quest.length + 2
        options.quest_length = quest.length
        options.quest_breadth = 1
        try:
            game = make_game(options)
        except QuestGenerationError:
            continue
        steps, commands = GameProgression(game).winning_policy or (), game.walkthrough or ()
        if len(steps) == quest.length and all(map(changes_state, commands)) and _each_is_new(game.world.state, steps):
            # The milestones are optional, so that another way to the end still wins.
            on_the_way = [Milestone([Event(steps[:n])], reward=1, optional=True) for n in range(1, len(steps))]
            game.quests = (*on_the_way, *game.quests)
            game.objective = f"To win: {', then '.join(commands)}."
            return game
    raise BadInput(f"TextWorld found no quest of {quest.length} steps from the seed {quest.seed}; try another seed")


def _each_is_new(start: Any, steps: Sequence[Any]) -> bool:
    """Return whether each step has a new outcome. A step whose outcome held earlier would have been paid then."""
    states = [start]
    for step in steps:
        if any(state.are_facts(step.postconditions) for state in states):
            return False
        states.append(states[-1].copy())
        states[-1].apply(step)
    return True
