"""What a visitor of the web app can do, apart from how it looks. Nothing here trusts what the browser sent."""

import queue
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from xplearn.campaign import runner
from xplearn.campaign.loading import plan
from xplearn.campaign.resources import LocalResources
from xplearn.core.errors import BadInput, Stopped
from xplearn.core.events import Event
from xplearn.envs.adventure.catalog import open_game
from xplearn.envs.adventure.identity import Found
from xplearn.envs.adventure.protocol import Adventure, State
from xplearn.providers.resolve import Flags
from xplearn.record.folder import RunFolder
from xplearn.report.scenes import scene_of
from xplearn.report.scenes.scene import Scene
from xplearn.study.adventure.exploring import MEMORY_ONLY, SMALL_MODEL, adventure_campaign

MOST_GAMES = 32
MOST_EPISODES, MOST_STEPS = 50, 60


@dataclass(frozen=True)
class Sponsor:
    """The host lets visitors make this many model calls in all. Their runs are recorded under `root`."""

    calls: int
    flags: Flags
    small_model: bool
    root: Path


class Host:
    def __init__(self, games: Mapping[str, Found], runs: list[RunFolder], sponsor: Sponsor | None) -> None:
        self.games = games
        self.runs = {folder.id: folder for folder in runs}
        self.sponsor = sponsor
        self.calls_left = sponsor.calls if sponsor else 0
        self._purse = threading.Lock()
        self._seats = threading.BoundedSemaphore(MOST_GAMES)

    def open(self, name: str) -> Adventure:
        """Give it back with `close`."""
        found = self._game(name)
        if not self._seats.acquire(blocking=False):
            raise BadInput("too many games are open here; try again later")
        try:
            return open_game(found)
        except BaseException:
            self._seats.release()
            raise

    def close(self, game: Adventure) -> None:
        game.close()
        self._seats.release()

    def recorded(self, run: str) -> tuple[list[Scene], str]:
        if run not in self.runs:
            raise BadInput("choose one of the listed runs")
        return _replayed(self.runs[run])

    def watch(self, game: str, with_model: bool, episodes: int, steps: int, seed: int) -> Iterator[Scene]:
        """A real run, scene by scene. It stops when nobody reads on."""
        found = self._game(game)
        if not (1 <= episodes <= MOST_EPISODES and 1 <= steps <= MOST_STEPS and seed >= 0):
            raise BadInput(f"choose 1 to {MOST_EPISODES} episodes of 1 to {MOST_STEPS} steps, and a seed from 0 up")
        arm: dict[str, Any] = {"game": found.asked_as, "episodes": episodes, "max_steps": steps}
        if with_model:
            with self._allowance(most=episodes * steps * 3) as (sponsor, purse):
                arm |= SMALL_MODEL if sponsor.small_model else {}
                yield from _run(arm, seed, sponsor.flags, sponsor.root, purse)
        else:
            with tempfile.TemporaryDirectory(prefix="xplearn-") as root:
                yield from _run(arm | MEMORY_ONLY, seed, Flags(), Path(root), None)

    @contextmanager
    def _allowance(self, most: int) -> Iterator[tuple[Sponsor, "_Purse"]]:
        """Calls are set aside before the run, so that visitors side by side cannot overdraw."""
        with self._purse:
            if self.sponsor is None or self.calls_left <= 0:
                raise BadInput("the host has not allowed visitors any more model calls")
            purse = _Purse(min(most, self.calls_left))
            self.calls_left -= purse.calls
        try:
            yield self.sponsor, purse
        finally:
            with self._purse:
                self.calls_left += purse.calls

    def _game(self, name: str) -> Found:
        if name not in self.games:
            raise BadInput("choose one of the listed games")
        return self.games[name]


@dataclass
class _Purse:
    calls: int
    """Those that are known to be unspent."""


def _run(arm: dict[str, Any], seed: int, flags: Flags, root: Path, purse: _Purse | None) -> Iterator[Scene]:
    allowed = purse.calls if purse else 0
    settings = [f"budget.calls={allowed}"] if purse else []
    planned = plan(adventure_campaign(arm, False, seed, settings), flags, [], LocalResources(root=root), fallback=True)
    folder, live = runner.create(planned.definition, root), runner.Live(planned.access, resources=planned.resources)
    scenes: queue.SimpleQueue[Scene | Exception | None] = queue.SimpleQueue()

    def hear(event: Event) -> None:
        if scene := scene_of(event):
            scenes.put(scene)

    def work() -> None:
        try:
            derived = runner.advance(folder, lambda _: live, hear)
            if purse:
                usage, failed = derived.evidence.usage, derived.evidence.failed_tries
                billable = sum(one.outcome == "lost" or one.status == 200 for one in failed)
                purse.calls = allowed - usage.calls - usage.probes - billable
            # The reason may quote the provider's error, which is the host's business.
            scenes.put(Stopped("the run stopped early; the host has the reason") if derived.stop_reason else None)
        except Exception as error:
            scenes.put(error)

    if purse:
        purse.calls = 0
    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    try:
        while (scene := scenes.get()) is not None:
            if isinstance(scene, Exception):
                raise scene
            yield scene
    finally:
        live.stop_signal.request("the visitor left")
        worker.join()


@cache
def _replayed(folder: RunFolder) -> tuple[list[Scene], str]:
    events: list[Event] = []
    evidence = runner.replay(folder, events.append)
    told = (
        f"{evidence.title}. Replayed just now: the evidence follows from the record, and the run is {evidence.verdict}."
    )
    return [scene for event in events if (scene := scene_of(event))], told


class Player:
    """One visitor's own game."""

    def __init__(self, host: Host, name: str) -> None:
        self._host = host
        self._game: Adventure | None = host.open(name)
        self._lock = threading.Lock()
        self.lines: list[str] = []

    def act(self, command: str | None) -> State:
        """None only looks."""
        with self._lock:
            if self._game is None:
                raise BadInput("this game was closed; start a new one")
            if command is not None:
                self._game.execute_action(command[:200])
            state = self._game.state()
            said = [state.goal] if command is None else [f"> {command[:200]}"]
            self.lines = [*self.lines, *said, state.observation][-200:]
            return state

    def close(self) -> None:
        with self._lock:
            if self._game:
                self._host.close(self._game)
            self._game = None
