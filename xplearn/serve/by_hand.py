"""People who play by hand get help and short commands. An agent's commands never pass through here."""

from collections.abc import Sequence

from xplearn.core.text import tidy

HUNT_HELP = """\
Find the treasure and take it before your moves run out. Each command costs a move, but help is free.
  go north, or n, s, e, w: walk through an exit
  take ITEM, drop ITEM, use ITEM: one word of the item's name is enough
  attack with WEAPON: fight a guard
  try crafting, or craft: combine items that you hold
  check inventory, or i: list what you hold
  look around, or l: look at the room"""
STORY_HELP = """\
Type one short command at a time, such as "open mailbox" or "take lamp", or choose one of the suggested commands.
  n, s, e, w, u, d: walk north, south, east, west, up or down
  l: look at the room
  x THING: examine a thing
  i: list what you hold
Saving, restoring and undoing are turned off."""

_DIRECTIONS = {name[0]: name for name in ("north", "south", "east", "west", "up", "down")}
_VERBS = {"get": "take", "grab": "take", "drink": "use", "fight": "attack", "kill": "attack"}
_SHORT_COMMANDS = {
    **{word: f"go {name}" for letter, name in _DIRECTIONS.items() for word in (letter, name, f"go {letter}")},
    **dict.fromkeys(("i", "inv", "inventory"), "check inventory"),
    **dict.fromkeys(("l", "look"), "look around"),
    "craft": "try crafting",
}


def asks_for_help(typed: str) -> bool:
    return tidy(typed) in ("help", "h", "?")


def hunt_action(typed: str, actions: Sequence[str]) -> str:
    """Return the treasure hunt's action for a short command, or the text itself if it does not name just one."""
    command = tidy(typed)
    if command in _SHORT_COMMANDS:
        return _SHORT_COMMANDS[command]
    if command in actions or not command:
        return typed
    verb, *words = command.split()
    named = set(words) - {"the"}
    meant = {action for action in actions if action.split()[0] == _VERBS.get(verb, verb) and named <= {*action.split()}}
    return meant.pop() if len(meant) == 1 else typed
