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

MOST_GAMES, MOST_RUNS, MOST_VISITS, MOST_PAGES = 32, 8, 200, 10_000
LONGEST_COMMAND, LONGEST_STORY, LONGEST_NAME = 200, 200, 100


class Host:
    """A host holds what all visitors share, and a visit for each browser tab that is in use."""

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
        self._tabs: dict[str, str] = {}  # each loading of a page has a name of its own
        self._running: list[WatchedRun] = []
        self._lock = threading.Lock()

    def visit(self, page: str) -> "Visit":
        with self._lock:
            tab = self._tabs.get(page, page)
            visit = self._visits[tab] = self._visits.pop(tab) if tab in self._visits else Visit(self)
            forgotten = self._visits.pop(next(iter(self._visits))) if len(self._visits) > MOST_VISITS else None
        if forgotten:
            forgotten.end()
        return visit

    def arrive(self, page: str, tab: str) -> None:
        """Give a page that has loaded the visit of its browser's tab, which keeps its name through a reload."""
        with self._lock:
            name = self._tabs[page] = f"tab {tab[:LONGEST_NAME]}"
            if page in self._visits:  # the visitor was quicker than the page's loading
                self._visits.setdefault(name, self._visits.pop(page))
            if len(self._tabs) > MOST_PAGES:
                del self._tabs[next(iter(self._tabs))]

    def leave(self, page: str) -> None:
        if visit := self._visits.get(self._tabs.get(page, page)):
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
                self._stop_deserted_runs()
                raise BadInput(f"The agent is playing for {MOST_RUNS} visitors already. Try again in a minute.")
            allowance = self.allowance if with_model else None
            self._running.append(WatchedRun(settings, allowance, self._tell_host, self._stop_deserted_runs))
            return self._running[-1]

    def _stop_deserted_runs(self) -> None:
        """Free the calls and the places of runs whose pages have gone, since another visitor needs them."""
        for run in self._running.copy():
            if run.is_deserted:
                run.stop(PAGE_CLOSED)


class Visit:
    """A visit holds one tab's game, the run that it watches, and the recorded episodes that it steps through."""

    def __init__(self, host: Host) -> None:
        self.player: Player | None = None
        self.watched: WatchedRun | None = None
        self.recorded: list[ShownEpisode] = []
        self._host = host
        self._lock = threading.Lock()
        self._started_at = self._stopped_at = float("-inf")

    def new_game(self, name: str) -> "Player":
        player = Player(self._host.game(name), self._host.seats)
        before, self.player = self.player, player
        if before:
            before.free_seats()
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
        """Pause the run and free the seats. Both are kept, since a page that reloads or was cut off comes back."""
        if self.watched:
            self.watched.pause()
        if self.player:
            self.player.free_seats()

    def end(self) -> None:
        self.leave()
        if self.watched:
            self.watched.stop(PAGE_CLOSED)


class Player:
    """A player holds a game that is played by hand, and its story so far.

    In a story file, the search for suggestions can take half a minute. So a second copy of the game does that.
    """

    def __init__(self, found: Found, seats: Seats) -> None:
        is_slow = found.id.kind == "jericho"
        self.game = ResumableGame(found, seats, lists_actions=not is_slow)
        self._searcher = ResumableGame(found, seats) if is_slow else None
        self.state: State = self.game.state()
        self.story = [*filter(None, (self.state.goal, self.state.observation.strip()))]
        self._lock = threading.Lock()

    @property
    def awaits_suggestions(self) -> bool:
        return not (self.state.actions or self.state.done)

    def find_suggestions(self) -> bool:
        """Add the suggestions to the state. Return False if there was no need, or if the player has moved on."""
        if not (self._searcher and self.awaits_suggestions):
            return False
        found = self._searcher.state_at(self.game)
        with self._lock:
            if is_current := found.moves == self.state.moves:
                self.state = found
        return is_current

    def free_seats(self) -> None:
        for game in filter(None, (self.game, self._searcher)):
            game.free_seat()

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
