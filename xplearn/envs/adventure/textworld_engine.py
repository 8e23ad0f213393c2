import re
from pathlib import Path
from typing import Any

import textworld

from xplearn.core.data import digest
from xplearn.envs.adventure.commands import STOPS
from xplearn.envs.adventure.engine import EngineReply, prose

_WANTED = ("description", "inventory", "admissible_commands", "objective", "max_score")
# This matches the offer to start again, and the prompt with the status line that follows it.
_PROMPTS = re.compile(r"^(Would you like to RESTART|>).*", re.MULTILINE)


def changes_state(command: str) -> bool:
    return command.split()[0] not in ("look", "inventory", "examine")


class TextWorldEngine:
    def __init__(self, story: Path, skip_looking: bool) -> None:
        """Open the game. `skip_looking` leaves out the actions that only look, where they add nothing to the State."""
        self._skip_looking = skip_looking
        self._game = textworld.start(str(story), textworld.EnvInfos(**dict.fromkeys(_WANTED, True)))
        self.reset(None)

    def about(self) -> tuple[str, float | None, str]:
        highest = self._seen["max_score"]  # infinite where a quest can be repeated
        return prose(self._seen["objective"]), None if highest == float("inf") else highest, STOPS

    def reset(self, seed: int | None) -> EngineReply:
        self._game.seed(seed or 1)  # TextWorld's default is the clock
        seen = self._game.reset()
        return self._turn(seen, seen["description"])  # the real opening adds only a banner and the goal

    def step(self, command: str) -> EngineReply:
        seen = self._game.step(command)[0]
        return self._turn(seen, _PROMPTS.sub("", seen["feedback"]))

    def look(self) -> tuple[str, str]:
        return prose(self._seen["description"]), prose(self._seen["inventory"])

    def actions(self) -> list[str]:
        commands = self._seen["admissible_commands"]
        return list(filter(changes_state, commands) if self._skip_looking else commands)

    def _turn(self, seen: Any, text: str) -> EngineReply:
        self._seen = seen
        key = digest([self.look(), self.actions()])
        return EngineReply(prose(text), seen["score"], seen["won"] or seen["lost"], seen["won"], key)
