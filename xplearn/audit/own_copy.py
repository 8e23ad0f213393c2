"""`audit --dataset` compares a run's tasks and games with the reviewer's own copy of them."""

from contextlib import suppress
from pathlib import Path

from xplearn.campaign.definition import Definition
from xplearn.core.data import Data, brief, differences
from xplearn.core.errors import Mismatch
from xplearn.core.events import Event
from xplearn.envs.adventure.catalog import identify, open_game
from xplearn.envs.adventure.identity import Found, GameId
from xplearn.envs.adventure.protocol import Adventure, GameFault
from xplearn.envs.protocol import act
from xplearn.studies.adventure.recorded_game import GameTurn, RecordedTurn


def games_of(definition: Definition) -> dict[str, GameId]:
    """Return the games whose replies are recorded, by the name of their arm."""
    return {name: outline.recorded_game for name, outline in definition.outlines().items() if outline.recorded_game}


def has_data(definition: Definition) -> bool:
    return any(outline.recorded_game or outline.compare_tasks for outline in definition.outlines().values())


def check_tasks(definition: Definition, path: Path) -> str:
    """Raise Mismatch unless the run's settings, applied to this data, choose just the recorded tasks."""
    count = sum(outline.compare_tasks(path) for outline in definition.outlines().values() if outline.compare_tasks)
    return f"the run's {count:,} tasks, with their answers, are those that its settings choose from {path}"


def entries_made_from(definition: Definition, path: Path | None) -> list[Data]:
    """Return the entries of a memory that the run would make from this data, or from the practice set."""
    return [entry for one in definition.outlines().values() if one.entries_from for entry in one.entries_from(path)]


class GameCheck:
    """This listener plays each recorded command on the reviewer's own game, as the run is replayed."""

    def __init__(self, definition: Definition, path: Path) -> None:
        self._games: dict[str, Found] = {}
        self._open: tuple[Found, Adventure] | None = None
        self._turns = 0
        self._problem = ""
        for arm, game in games_of(definition).items():
            found = _own_game(game, path)
            self._games |= {unit: found for unit, name in definition.units.items() if name == arm}
            if found.id != game:
                self._problem = f"{found.path} is not the story file that the run names"

    def __call__(self, event: Event) -> None:
        if not isinstance(event, GameTurn) or self._problem:
            return
        self._turns += 1
        if first := next(differences(event.turn.plain(), self._play(event).plain()), None):
            place, recorded, own = first
            command = brief(event.actions[-1]) if event.actions else "the start"
            where = f"{event.unit}, after {command} at move {len(event.actions)}"
            self._problem = f"{where}: {place}: the run has {recorded}, but your game gives {own}"

    def _play(self, event: GameTurn) -> RecordedTurn:
        found = self._games[event.unit]
        if self._open is None or self._open[0] != found:
            self.close()
            self._open = found, open_game(found)
        game = self._open[1]
        try:
            if event.actions:
                act(game, event.actions[-1])
            else:
                game.reset(event.seed)
            return RecordedTurn(state=game.state())
        except GameFault as fault:
            return RecordedTurn(fault=event.turn.fault or str(fault))

    def conclude(self) -> str:
        if self._problem:
            raise Mismatch(self._problem)
        return f"your own copy of the game gives all {self._turns:,} recorded replies"

    def close(self) -> None:
        if self._open:
            with suppress(GameFault):
                self._open[1].close()
        self._open = None


def _own_game(game: GameId, path: Path) -> Found:
    """Find the game in a story file or a folder of them. A world or a generated game is made anew."""
    if not game.sha256:
        return Found(game)
    return identify(str(path)) if path.is_file() else identify(Path(game.name).name, path)
