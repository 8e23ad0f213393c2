"""These classes hold the state of the web app, apart from its layout. Nothing here trusts what the browser sent."""

import threading
from collections.abc import Callable, Mapping

from xplearn.core.errors import BadInput
from xplearn.envs.adventure.identity import Found
from xplearn.envs.adventure.protocol import State
from xplearn.record.folder import RunFolder
from xplearn.serve.by_hand import HUNT_HELP, STORY_HELP, asks_for_help, hunt_action
from xplearn.serve.runs import ShownEpisode
from xplearn.serve.seats import ResumableGame, Seats
from xplearn.serve.watching import PAGE_CLOSED, STOP_PRESSED, Allowance, WatchedRun, WatchSettings

MOST_GAMES, MOST_RUNS, MOST_VISITS = 32, 8, 200
LONGEST_COMMAND, LONGEST_STORY = 200, 200


class Host:
    """A host holds what all visitors share, and a visit for each page that is in use."""

    def __init__(
        self,
        games: Mapping[str, Found],
        runs: list[RunFolder],
        allowance: Allowance | None,
        tell_host: Callable[[str], None],
    ) -> None:
        self.games = games
        self.runs = {folder.id: folder for folder in runs}
        self.allowance = allowance
        self._tell_host = tell_host
        self.seats = Seats(MOST_GAMES)
        self._visits: dict[str, Visit] = {}  # the longest idle comes first
        self._running: list[WatchedRun] = []
        self._lock = threading.Lock()

    def visit(self, page: str) -> "Visit":
        with self._lock:
            visit = self._visits[page] = self._visits.pop(page) if page in self._visits else Visit(self)
            forgotten = self._visits.pop(next(iter(self._visits))) if len(self._visits) > MOST_VISITS else None
        if forgotten:
            forgotten.leave()
        return visit

    def leave(self, page: str) -> None:
        if visit := self._visits.get(page):
            visit.leave()

    def game(self, name: str) -> Found:
        if name not in self.games:
            raise BadInput("Choose one of the listed games.")
        return self.games[name]

    def run(self, name: str) -> RunFolder:
        if name not in self.runs:
            raise BadInput("Choose one of the listed runs.")
        return self.runs[name]

    def start_run(self, settings: WatchSettings, with_model: bool) -> WatchedRun:
        if with_model and self.allowance is None:
            raise BadInput("This app allows its visitors no model calls.")
        with self._lock:
            self._running = [run for run in self._running if not run.has_ended]
            if len(self._running) >= MOST_RUNS:
                raise BadInput(f"The agent is playing for {MOST_RUNS} visitors already. Try again in two minutes.")
            self._running.append(WatchedRun(settings, self.allowance if with_model else None, self._tell_host))
            return self._running[-1]


class Visit:
    """A visit holds one page's game, the run that it watches, and the recorded episodes that it steps through."""

    def __init__(self, host: Host) -> None:
        self.player: Player | None = None
        self.watched: WatchedRun | None = None
        self.recorded: list[ShownEpisode] = []
        self._host = host
        self._lock = threading.Lock()
        self._started_at = self._stopped_at = float("-inf")

    def new_game(self, name: str) -> "Player":
        player = Player(ResumableGame(self._host.game(name), self._host.seats))
        before, self.player = self.player, player
        if before:
            before.game.free_seat()
        return player

    def watch(self, settings: WatchSettings, with_model: bool, pressed_at: float) -> None:
        """Start a run in place of the last one. `pressed_at` is by the page's clock, since Stop may arrive first."""
        with self._lock:
            if self.watched:
                self.watched.stop(STOP_PRESSED)
            self.watched, self._started_at = self._host.start_run(settings, with_model), pressed_at
            if pressed_at <= self._stopped_at:
                self.watched.stop(STOP_PRESSED)

    def stop(self, pressed_at: float) -> None:
        with self._lock:
            self._stopped_at = max(self._stopped_at, pressed_at)
            if self.watched and self._started_at <= pressed_at:
                self.watched.stop(STOP_PRESSED)

    def leave(self) -> None:
        """Stop the run and free the seat. The game is kept, since a page that only lost its connection comes back."""
        with self._lock:
            if self.watched:
                self.watched.stop(PAGE_CLOSED)
            self.watched = None
        if self.player:
            self.player.game.free_seat()


class Player:
    """A player holds a game that is played by hand, and its story so far."""

    def __init__(self, game: ResumableGame) -> None:
        self.game = game
        self.state: State = game.state()
        self.story = [*filter(None, (self.state.goal, self.state.observation.strip()))]
        self._lock = threading.Lock()

    def play(self, typed: str) -> None:
        command, is_hunt = typed.strip()[:LONGEST_COMMAND], self.game.found.id.kind == "treasure_hunt"
        with self._lock:
            if asks_for_help(command):
                reply = HUNT_HELP if is_hunt else STORY_HELP
            else:
                command = hunt_action(command, self.state.actions) if is_hunt else command
                self.state = self.game.play(command)
                is_looking = is_hunt and command == "look around"  # the game itself says only that nothing is new
                reply = (self.state.description if is_looking else self.state.observation).strip()
            self.story = [*self.story, f"> {command}\n{reply}"][-LONGEST_STORY:]
