"""`audit --dataset` compares a run's tasks and games with the reviewer's own copy of them."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from xplearn.audit.findings import NotChecked
from xplearn.campaign.definition import Definition
from xplearn.core.data import Data, brief, differences
from xplearn.core.errors import Mismatch
from xplearn.core.events import Event
from xplearn.core.text import listed
from xplearn.envs.adventure.catalog import identify, open_game
from xplearn.envs.adventure.identity import Found, GameId
from xplearn.envs.adventure.protocol import Adventure, GameFault
from xplearn.envs.gaia.dataset import load_dataset
from xplearn.envs.protocol import act
from xplearn.study.adventure.recorded_game import GameTurn, RecordedTurn
from xplearn.study.compare.arm import StudyArm
from xplearn.study.compare.choosing_tasks import from_file
from xplearn.study.copied_in import gaia_settings_of, games_of
from xplearn.study.gaia.preload import preloaded
from xplearn.study.gaia.preparing import tasks_of_slice


def has_data(definition: Definition) -> bool:
    return bool(gaia_settings_of(definition) or games_of(definition) or _studies_of_files(definition))


def _studies_of_files(definition: Definition) -> list[StudyArm]:
    return [arm for arm in definition.arms.values() if isinstance(arm, StudyArm) and arm.given.kind == "tasks"]


def check_tasks(definition: Definition, path: Path) -> str:
    """Raise Mismatch unless the run's settings, applied to this data, choose just the recorded tasks."""
    count = 0
    for arm in gaia_settings_of(definition):
        dataset, dropped = load_dataset(path, arm.given.split), set(arm.dropped)
        for chosen, recorded in ((arm.learn, arm.given.learn), (arm.evaluate, arm.given.evaluate)):
            if absent := [task.id for task in recorded if task.id not in dataset.all_ids]:
                raise Mismatch(f"{path} has no task {brief(absent[0])}; it lacks {len(absent):,} of the run's tasks")
            count += _require_same(recorded, tasks_of_slice(dataset, chosen, dropped), path)
    for study in _studies_of_files(definition):
        given = study.given
        if given.reading is None:
            raise NotChecked("release 0.2.0 chose a file's tasks by other rules, so compare them with that release")
        own = from_file(study, path)
        if study.shuffle and study.episodes and given.reading.rows != (rows := own["reading"].rows):
            raise Mismatch(f"the run drew its tasks from {given.reading.rows:,} rows, but {path} has {rows:,}")
        count += _require_same(given.tasks, own["tasks"], path)
        if (given.tasks, given.choices) != (own["tasks"], own["choices"]):
            raise Mismatch(f"the run has another order of tasks, or other labels, than its settings give from {path}")
    return f"the run's {count:,} tasks, with their answers, are those that its settings choose from {path}"


def _require_same(recorded: Sequence[Data], own: Sequence[Data], path: Path) -> int:
    ours, theirs = ({task["id"]: task for task in map(Data.plain, side)} for side in (recorded, own))
    if lacking := [task for task in theirs if task not in ours]:
        raise Mismatch(f"the run lacks tasks that its settings choose from {path}: {listed(lacking)}")
    if first := next(differences(ours, theirs), None):
        place, in_the_run, in_the_copy = first
        raise Mismatch(f"task {place}: the run has {in_the_run}, but {path} has {in_the_copy}")
    return len(ours)


def preloadable(definition: Definition, path: Path | None) -> list[Data]:
    """Return the experiences that preloading makes of this data, or of the practice set."""
    if not any(arm.preload != "no" for arm in gaia_settings_of(definition)):
        return []
    data = load_dataset(path, None)
    return [preloaded(task, data.annotations[task.id], data.kind) for task in data.tasks if task.id in data.annotations]


class GameCheck:
    """This listener plays each recorded command on the reviewer's own game, as the run is replayed."""

    def __init__(self, definition: Definition, path: Path) -> None:
        self._games: dict[str, Found] = {}
        self._open: tuple[Found, Adventure] | None = None
        self._turns = 0
        self._problem = ""
        for arm, inputs in games_of(definition).items():
            found = _own_game(inputs.game, path)
            self._games |= {unit: found for unit, name in definition.units.items() if name == arm}
            if found.id != inputs.game:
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
