"""A story file or a TextWorld game, played on an emulator in a child process."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any

from xplearn.envs.adventure.catalog import Found
from xplearn.envs.adventure.child import Child
from xplearn.envs.adventure.commands import objection, tidy
from xplearn.envs.adventure.engine import Turn
from xplearn.envs.adventure.state import GAME_OVER, GameFault, State, check_seed, paragraphs
from xplearn.envs.protocol import Step
from xplearn.errors import BadInput

# Seconds. They are there to end a hang, and leave room for a busy machine.
OPEN_DEADLINE = 600.0
COMMAND_DEADLINE = 30.0
SEARCH_DEADLINE = 300.0

CACHED_STATES = 10_000
# The search finds nothing while a story waits for an answer, or for time to pass.
LAST_RESORTS = ["no", "wait", "yes"]


class EmulatedGame:
    def __init__(self, found: Found) -> None:
        if os.name != "posix":
            raise BadInput("Jericho and TextWorld run only on Linux and macOS; on Windows, use WSL")
        self._found = found
        self._child: Child | None = None
        # The child answers for the state that it is in, of which the key is the name.
        self._look = lru_cache(CACHED_STATES)(lambda key: self._ask(COMMAND_DEADLINE, "look"))
        self._search = lru_cache(CACHED_STATES)(lambda key: self._ask(SEARCH_DEADLINE, "actions"))
        self.reset()

    def reset(self, seed: int | None = None) -> str:
        """Without a seed, a story file gets the one with which Jericho's walkthrough wins."""
        check_seed(seed)
        self._fault = "the game is closed"
        self.moves, self.score, self.victory = 0, 0.0, False
        if self._child is None or not self._child.is_alive():
            self.close()
            self._child = Child()
            path = self._found.path and str(self._found.path.absolute())
            self._goal, self._max_score = self._ask(OPEN_DEADLINE, "open", self._found.id.plain(), path, _cache())
        # Jericho takes 0 for the walkthrough's seed and -1 for the clock, and keeps a seed in a C int.
        self._take(self._ask(COMMAND_DEADLINE, "reset", None if seed is None else (seed - 1) % (2**31 - 1) + 1))
        self._last = Step(self._turn.text, 0.0, self.done)
        return self.get_state_description()

    def execute_action(self, action: str) -> Step:
        """Any text is a move. Text that is not one command within the story is answered without the emulator."""
        if reason := objection(action, self._found.id.kind == "textworld"):
            return self._pass(reason)
        if self._is_over():
            return self._pass("")
        before = self.score
        self._take(self._ask(COMMAND_DEADLINE, "step", tidy(action)))
        self.moves += 1
        self._last = Step(self._turn.text, self.score - before, self.done)
        return self._last

    def forfeit_move(self) -> Step:
        """No time passes in the story."""
        return self._pass("The move is lost.")

    def get_available_actions(self) -> list[str]:
        return [] if self._is_over() else list(self._search(self._turn.key) or LAST_RESORTS)

    def get_observation(self) -> str:
        return paragraphs(*self._view())

    def get_state_description(self) -> str:
        return paragraphs(self._goal, *self._view())

    def state(self) -> State:
        description, inventory = self._view()
        return State(
            observation=self._last.feedback,
            goal=self._goal,
            description=description,
            inventory=inventory,
            actions=self.get_available_actions(),
            reward=self._last.reward,
            score=self.score,
            max_score=self._max_score,
            moves=self.moves,
            done=self.done,
            victory=self.victory,
        )

    def close(self) -> None:
        if self._child:
            self._child.close()
        self._child, self.done = None, True

    def _view(self) -> list[str]:
        """A story that has ended answers `look` with an offer to start again."""
        return ["", ""] if self._is_over() else list(self._look(self._turn.key))

    def _pass(self, feedback: str) -> Step:
        if self._is_over():
            self._last = GAME_OVER
        else:
            self.moves += 1
            self._last = Step(feedback, 0.0, False)
        return self._last

    def _take(self, answer: list[Any]) -> None:
        self._turn = Turn(*answer)
        self.score, self.done, self.victory = float(self._turn.score), self._turn.done, self._turn.victory

    def _is_over(self) -> bool:
        self._living_child()
        return self.done

    def _living_child(self) -> Child:
        if self._child is None:
            raise GameFault(self._fault)
        return self._child

    def _ask(self, seconds: float, method: str, *arguments: object) -> Any:
        child = self._living_child()
        try:
            return child.ask(seconds, method, *arguments)
        except BaseException as error:
            self._fault = str(error) or "the game was interrupted"
            self.close()
            raise


def _cache() -> str:
    return str(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "xplearn", "textworld").absolute())
