import os
from functools import lru_cache
from pathlib import Path
from typing import Any

from xplearn.core.errors import BadInput, Stopped, Unavailable
from xplearn.core.text import paragraphs
from xplearn.envs.adventure.child import Child
from xplearn.envs.adventure.commands import as_typed, objection
from xplearn.envs.adventure.engine import EngineReply
from xplearn.envs.adventure.identity import Found
from xplearn.envs.adventure.protocol import GameFault, State, check_seed, state_after
from xplearn.envs.protocol import GAME_OVER, Step

# A process counts as hung after this many seconds of processor time, which a busy machine does not use up.
OPEN_DEADLINE = 120.0
COMMAND_DEADLINE = 10.0
SEARCH_DEADLINE = 60.0
TRIES = 3

CACHED_STATES = 10_000
# The search finds nothing while a story waits for an answer, or for time to pass.
FALLBACK_ACTIONS = ["no", "wait", "yes"]


class EmulatedGame:
    """A story file or a TextWorld game is played on an emulator in a child process.

    If the emulator is lost, a new one is started and brought to the same position. Only a fault that comes again on
    the new emulator is a GameFault. If no emulator lasts, a call raises Unavailable.
    """

    def __init__(self, found: Found, *, lists_actions: bool = True) -> None:
        """Without `lists_actions`, no valid action is searched for, which in a story file takes most of a step."""
        if os.name != "posix":
            raise BadInput("Jericho and TextWorld run only on Linux and macOS; on Windows, use WSL")
        self._found, self._lists_actions = found, lists_actions
        self._child: Child | None = None
        self._history: list[tuple[str, object]] = []  # the reset and the steps that lead to the position
        # The key serves only the cache: it names the state that the child is in, and the child answers for that state.
        self._look = lru_cache(CACHED_STATES)(lambda key: self._ask(COMMAND_DEADLINE, "look"))
        self._search = lru_cache(CACHED_STATES)(lambda key: self._ask(SEARCH_DEADLINE, "actions"))
        self.reset()

    def reset(self, seed: int | None = None) -> str:
        """Start again. Without a seed, a story file gets the seed with which Jericho's walkthrough wins."""
        check_seed(seed)
        self._fault: str | None = None
        self._history.clear()
        self.moves, self.score, self.victory = 0, 0.0, False
        try:
            # Jericho takes 0 for the walkthrough's seed and -1 for the clock, and keeps a seed in a C int.
            self._advance("reset", None if seed is None else (seed - 1) % (2**31 - 1) + 1)
        except Unavailable:
            self.close()
            raise
        self._last = Step(self._turn.text, 0.0, self.done)
        return self.get_state_description()

    def execute_action(self, action: str) -> Step:
        """Play any text as a move. Text that is not one command within the story is answered without the emulator."""
        if reason := objection(action, self._found.id.kind == "textworld", self._stops):
            return self._pass(reason)
        if self._is_over():
            return self._pass("")
        before = self.score
        self._advance("step", as_typed(action))
        self.moves += 1
        self._last = Step(self._turn.text, self.score - before, self.done)
        return self._last

    def forfeit_move(self) -> Step:
        """Spend a move without acting. No time passes in the story."""
        return self._pass("The move is lost.")

    def get_available_actions(self) -> list[str]:
        if self._is_over() or not self._lists_actions:
            return []
        return list(self._search(self._turn.key) or FALLBACK_ACTIONS)

    def get_observation(self) -> str:
        return paragraphs(*self._view())

    def get_state_description(self) -> str:
        return paragraphs(self._goal, *self._view())

    def state(self) -> State:
        description, inventory = self._view()
        return state_after(self._last, self, description, inventory, self._goal, self._max_score)

    def close(self) -> None:
        self._end("the game is closed")

    def _end(self, reason: str) -> None:
        if self._child:
            self._child.close()
        self._child, self._fault, self.done = None, reason, True

    def _view(self) -> list[str]:
        """Return the description and the inventory, or empty texts at the end, when `look` would offer a restart."""
        return ["", ""] if self._is_over() else list(self._look(self._turn.key))

    def _pass(self, feedback: str) -> Step:
        if self._is_over():
            self._last = GAME_OVER
        else:
            self.moves += 1
            self._last = Step(feedback, 0.0, False)
        return self._last

    def _advance(self, method: str, argument: object) -> None:
        self._turn = EngineReply(*self._ask(COMMAND_DEADLINE, method, argument))
        self._history.append((method, argument))
        self.score, self.done, self.victory = float(self._turn.score), self._turn.done, self._turn.victory

    def _is_over(self) -> bool:
        if self._fault is not None:
            raise GameFault(self._fault)
        return self.done

    def _ask(self, seconds: float, method: str, *arguments: object) -> Any:
        problem: GameFault | Unavailable | None = None
        for _ in range(TRIES):
            child, self._child = self._child, None  # a child that fails has ended
            try:
                child = child or self._start()
                answer = child.ask(seconds, method, *arguments)
            except (GameFault, Unavailable) as error:
                if isinstance(error, GameFault) and isinstance(problem, GameFault):
                    self._end(str(error))
                    raise
                problem = error
            else:
                self._child = child
                return answer
        raise Unavailable(str(problem))

    def _start(self) -> Child:
        """Return a new emulator that stands at the game's position."""
        path = self._found.path and str(self._found.path.absolute())
        try:
            child = Child()
            about = child.ask(OPEN_DEADLINE, "open", self._found.id.plain(), path, _cache())
            turns = [EngineReply(*child.ask(COMMAND_DEADLINE, *request)) for request in self._history]
        except (GameFault, OSError) as error:  # no new command is among these, so none can be to blame
            raise Unavailable(f"{self._found.id.name} does not start: {error}") from None
        if turns and turns[-1] != self._turn:
            child.close()
            raise Stopped(f"the emulator of {self._found.id.name} was restarted, and the same moves led elsewhere")
        self._goal, self._max_score, self._stops = about
        return child


def _cache() -> str:
    return str(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "xplearn", "textworld").absolute())
