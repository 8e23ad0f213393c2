"""A server keeps a limited number of games open, yet it turns nobody away and loses no game.

A server cannot always tell that a player has left. When it is full, it closes the game that has been idle longest. A
game depends only on its seed and its commands, so it is played back to its position if its player returns.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from xplearn.envs.adventure.catalog import open_game
from xplearn.envs.adventure.identity import Found
from xplearn.envs.adventure.protocol import Adventure, GameFault, State, check_seed
from xplearn.envs.protocol import act

IDLE_SECONDS = 3600.0


class Seats:
    """Each open game holds one of a fixed number of seats."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._idle_since: dict[ResumableGame, float] = {}  # the longest idle comes first
        self._in_use = 0
        self._changed = threading.Condition()

    @property
    def taken(self) -> int:
        return self._in_use + len(self._idle_since)

    @contextmanager
    def held_by(self, game: "ResumableGame") -> Iterator[None]:
        """Hold a seat for the game during one command. If every seat is in the middle of a command, wait."""
        with self._changed:
            self._changed.wait_for(lambda: self._in_use < self._count)
            self._idle_since.pop(game, None)
            self._in_use += 1
            for other, since in list(self._idle_since.items()):
                if self.taken > self._count or monotonic() - since > IDLE_SECONDS:
                    self.free(other)
        try:
            yield
        finally:
            with self._changed:
                self._in_use -= 1
                self._idle_since[game] = monotonic()
                self._changed.notify()

    def free(self, game: "ResumableGame") -> None:
        with self._changed:
            if self._idle_since.pop(game, None) is not None and game.opened:
                opened, game.opened = game.opened, None
                opened.close()


class ResumableGame:
    """One player's game. It is open only while it has a seat, and it keeps the commands that led to its position."""

    def __init__(self, found: Found, seats: Seats, *, lists_actions: bool = True) -> None:
        self.found = found
        self._lists_actions = lists_actions
        self.opened: Adventure | None = None
        self._seats = seats
        self._lock = threading.Lock()
        self._seed: int | None = None
        self._commands: list[str | None] = []
        self._fault: str | None = None

    def reset(self, seed: int | None = None) -> State:
        check_seed(seed)
        with self._lock:
            self._seed, self._commands, self._fault = seed, [], None
            with self._open() as game:
                game.reset(seed)
                return game.state()

    def play(self, command: str | None) -> State:
        with self._lock, self._open() as game:
            was_over = game.done
            act(game, command)
            if not was_over:
                self._commands.append(command)
            return game.state()

    def state_at(self, other: "ResumableGame") -> State:
        """Catch up with another game that began alike, and return the state there."""
        with self._lock, self._open() as game:
            for command in other._commands[len(self._commands) :]:
                act(game, command)
                self._commands.append(command)
            return game.state()

    def state(self) -> State:
        with self._lock, self._open() as game:
            return game.state()

    def free_seat(self) -> None:
        """Close the game, unless it is in the middle of a command."""
        self._seats.free(self)

    @contextmanager
    def _open(self) -> Iterator[Adventure]:
        if self._fault is not None:
            raise GameFault(self._fault)
        with self._seats.held_by(self):
            try:
                self.opened = self.opened or self._played_back()
                yield self.opened
            except GameFault as fault:
                self._fault = str(fault)
                raise

    def _played_back(self) -> Adventure:
        game = open_game(self.found, lists_actions=self._lists_actions)
        try:
            if self._seed is not None:
                game.reset(self._seed)
            for command in self._commands:
                act(game, command)
        except BaseException:
            game.close()
            raise
        return game
