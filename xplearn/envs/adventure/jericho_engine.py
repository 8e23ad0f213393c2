import hashlib
from collections.abc import Callable
from pathlib import Path

import jericho

from xplearn.core.data import canonical
from xplearn.envs.adventure.action_search import ActionSearch
from xplearn.envs.adventure.commands import stops_in
from xplearn.envs.adventure.engine import EngineReply, prose
from xplearn.envs.adventure.processes import in_forks
from xplearn.envs.adventure.protocol import GameFault

# The search tries every action with one fixed random state, so that its answer cannot reveal the game's next draws.
_FIXED_RANDOM_STATE = (1, 0, 0)


class JerichoEngine:
    def __init__(self, story: Path) -> None:
        self._story = story
        self._search = ActionSearch(str(story))

    def about(self) -> tuple[str, float | None, str]:
        return "", self._search.get_max_score(), stops_in(self._story.read_bytes())

    def reset(self, seed: int | None) -> EngineReply:
        # Each FrotzEnv loads its own copy of the C library, whose globals outlive a mere reset.
        self._game = jericho.FrotzEnv(str(self._story), seed)
        return self._turn(self._game.reset()[0])

    def step(self, command: str) -> EngineReply:
        return self._turn(self._game.step(command)[0])

    def look(self) -> tuple[str, str]:
        description, inventory = self._in_fork(lambda: [self._search.reply("look"), self._search.reply("inventory")])
        return description, inventory

    def actions(self) -> list[str]:
        return self._in_fork(self._search.search)

    def _turn(self, text: str) -> EngineReply:
        if self._game._emulator_halted():
            raise GameFault("the emulator halted on an error in the story")
        ram, stack, *registers, _random_state, _text = self._game.get_state()
        self._position = (ram, stack, *registers, _FIXED_RANDOM_STATE, b"")
        # Jericho's hash of the world would match more often, but it misses timers and flags that decide what works.
        key = hashlib.sha256(ram.tobytes() + stack.tobytes() + canonical(registers)).hexdigest()
        victory = self._game.victory()
        return EngineReply(prose(text), self._game.get_score(), victory or self._game.game_over(), victory, key)

    def _in_fork(self, work: Callable[[], list[str]]) -> list[str]:
        """Run `work` on a fork of an emulator that has never played, so that the answer depends only on the position.

        Saving and restoring is not enough: it leaves out the screen, the undo history and Jericho's own notes.
        """

        def from_here() -> list[str]:
            self._search.set_state(self._position)
            return work()

        return in_forks([from_here])[0]
