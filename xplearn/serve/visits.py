"""The logic of the web app, apart from its layout. Nothing here trusts what the browser sent."""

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
from xplearn.report.scenes import Scene, scene_of, scenes_of
from xplearn.study.exploring import MEMORY_ONLY, SMALL_JITRL, exploratory_campaign, jitrl_arms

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
        self._calls_lock = threading.Lock()
        self._game_slots = threading.BoundedSemaphore(MOST_GAMES)

    def open(self, name: str) -> Adventure:
        """Open a game, which the caller must give back with `close`."""
        found = self._game(name)
        if not self._game_slots.acquire(blocking=False):
            raise BadInput("too many games are open here; try again later")
        try:
            return open_game(found)
        except BaseException:
            self._game_slots.release()
            raise

    def close(self, game: Adventure) -> None:
        game.close()
        self._game_slots.release()

    def recorded(self, run: str) -> tuple[list[Scene], str]:
        if run not in self.runs:
            raise BadInput("choose one of the listed runs")
        return _replayed(self.runs[run])

    def watch(self, game: str, with_model: bool, episodes: int, steps: int, seed: int) -> Iterator[Scene]:
        """Start a real run and yield its scenes. The run stops when the generator is closed."""
        found = self._game(game)
        if not (1 <= episodes <= MOST_EPISODES and 1 <= steps <= MOST_STEPS and seed >= 0):
            raise BadInput(f"choose 1 to {MOST_EPISODES} episodes of 1 to {MOST_STEPS} steps, and a seed from 0 up")
        arm: dict[str, Any] = {"game": found.asked_as, "episodes": episodes, "max_steps": steps}
        if with_model:
            with self._reserve_calls(most=episodes * steps * 3) as (sponsor, reservation):
                arm |= SMALL_JITRL if sponsor.small_model else {}
                yield from _run(arm, seed, sponsor.flags, sponsor.root, reservation)
        else:
            with tempfile.TemporaryDirectory(prefix="xplearn-") as root:
                yield from _run(arm | MEMORY_ONLY, seed, Flags(), Path(root), None)

    @contextmanager
    def _reserve_calls(self, most: int) -> Iterator[tuple[Sponsor, "_Reservation"]]:
        """Reserve model calls before a run, so that concurrent visitors cannot exceed the host's limit."""
        with self._calls_lock:
            if self.sponsor is None or self.calls_left <= 0:
                raise BadInput("the host has not allowed visitors any more model calls")
            reservation = _Reservation(min(most, self.calls_left))
            self.calls_left -= reservation.calls
        try:
            yield self.sponsor, reservation
        finally:
            with self._calls_lock:
                self.calls_left += reservation.calls

    def _game(self, name: str) -> Found:
        if name not in self.games:
            raise BadInput("choose one of the listed games")
        return self.games[name]


@dataclass
class _Reservation:
    calls: int
    """This counts the reserved calls that are known to be unspent."""


def _run(arm: dict[str, Any], seed: int, flags: Flags, root: Path, reservation: _Reservation | None) -> Iterator[Scene]:
    allowed = reservation.calls if reservation else 0
    settings = [f"budget.calls={allowed}"] if reservation else []
    campaign = exploratory_campaign("adventure", jitrl_arms(arm), seed, settings)
    planned = plan(campaign, flags, [], LocalResources(root=root), fallback=True)
    folder, live = runner.create(planned.definition, root), runner.Live(planned.access, resources=planned.resources)
    scenes: queue.SimpleQueue[Scene | Exception | None] = queue.SimpleQueue()

    def on_event(event: Event) -> None:
        if scene := scene_of(event):
            scenes.put(scene)

    def work() -> None:
        try:
            output = runner.advance(folder, lambda _: live, on_event)
            if reservation:
                usage, failed = output.evidence.usage, output.evidence.failed_tries
                billable = sum(one.outcome == "lost" or one.status == 200 for one in failed)
                reservation.calls = allowed - usage.calls - usage.probes - billable
            # The reason may quote the provider's error, which is the host's business.
            scenes.put(Stopped("the run stopped early; the host has the reason") if output.stop_reason else None)
        except Exception as error:
            scenes.put(error)

    if reservation:
        reservation.calls = 0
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
    output = runner.replay(folder)
    evidence = output.evidence
    summary = (
        f"{evidence.title}. Replayed just now: the evidence follows from the record, and the run is {evidence.verdict}."
    )
    return [scene for episode in output.episodes() if episode.steps for scene in scenes_of(episode)], summary


class Player:
    """A player holds one visitor's own game."""

    def __init__(self, host: Host, name: str) -> None:
        self._host = host
        self._game: Adventure | None = host.open(name)
        self._lock = threading.Lock()
        self.lines: list[str] = []

    def act(self, command: str | None) -> State:
        """Play a command and return the game's state. With None, return the state without playing."""
        with self._lock:
            if self._game is None:
                raise BadInput("this game was closed; start a new one")
            if command is not None:
                self._game.execute_action(command[:200])
            state = self._game.state()
            heading = [state.goal] if command is None else [f"> {command[:200]}"]
            self.lines = [*self.lines, *heading, state.observation][-200:]
            return state

    def close(self) -> None:
        with self._lock:
            if self._game:
                self._host.close(self._game)
            self._game = None
