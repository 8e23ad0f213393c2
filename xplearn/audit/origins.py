"""An audit traces the memory with which a run began to the runs that learned it, if the reviewer has them."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from xplearn.agents.jitrl.episodes import RememberedEpisode
from xplearn.book.q_learning import Demonstrations
from xplearn.campaign.definition import Definition
from xplearn.campaign.output import RunOutput, stored_evidence
from xplearn.campaign.run_record import RunRecord
from xplearn.campaign.runner import replay
from xplearn.core.data import Data, digest
from xplearn.core.errors import BadInput, Mismatch
from xplearn.methods.summaries.experience import Experience
from xplearn.record.folder import all_runs
from xplearn.studies.exporting import memory_of
from xplearn.studies.inputs import StartingMemory
from xplearn.studies.starting import whole_file


class Origins:
    """A source counts only if it replays here, and if what it began with can be traced in turn."""

    def __init__(self, roots: Iterable[Path], trusted: Iterable[Data] = ()) -> None:
        self._runs = {folder.id: folder for root in roots for folder in all_runs(root)}
        self._trusted = {digest(entry.plain()) for entry in trusted}
        self._learned_in = cache(self._replay_source)
        self._under_way: set[str] = set()

    def untraced(self, definition: Definition) -> list[Data]:
        entries = (entry for one in definition.outlines().values() for found in one.start.values() for entry in found)
        return [entry for entry in entries if not self._is_traced(entry)]

    def _is_traced(self, entry: Data) -> bool:
        mark = digest(entry.plain())
        match entry:
            case _ if mark in self._trusted:
                return True
            case Experience():
                return mark in self._learned_in(entry.run or "")
            case RememberedEpisode():
                if len(words := entry.source.split(" ")) != 5:
                    return False
                run, _started_at, unit, _seed, number = words
                rewards = round(sum(step.reward for step in entry.steps), 3)
                actions = [step.action for step in entry.steps]
                known = self._learned_in(run)
                return any(digest([unit, number, rewards, steps]) in known for steps in (actions, len(actions)))
            case StartingMemory():
                return self._was_exported(entry)
            case Demonstrations():
                return all(digest(episode) in self._learned_in(entry.run) for episode in entry.episodes)
        return any(mark in self._learned_in(run) for run in self._runs if mark in self._stated_files(run))

    def _was_exported(self, memory: StartingMemory) -> bool:
        source = memory.file.source
        if source.run not in self._runs or source.run in self._under_way:
            return False
        self._under_way.add(source.run)
        try:
            again = memory_of(self._runs[source.run], source.condition or memory.file.method.name, source.seed)
            is_the_same = again.state == whole_file(memory).state and again.seen_hashes() <= set(memory.file.seen)
            return is_the_same and not self.untraced(RunRecord.open(self._runs[source.run]).definition)
        except (BadInput, Mismatch):
            return False
        finally:
            self._under_way.remove(source.run)

    def _stated_files(self, run: str) -> Iterable[str]:
        try:
            return stored_evidence(self._runs[run]).hashes.files.values()
        except (BadInput, Mismatch):
            return ()

    def _replay_source(self, run: str) -> set[str]:
        """Return the hashes of all that this run learned or played, or none if it cannot be vouched for."""
        if run not in self._runs or run in self._under_way:
            return set()
        self._under_way.add(run)
        try:
            output = replay(self._runs[run])
        except (BadInput, Mismatch):
            return set()
        return set() if self.untraced(output.record.definition) else _hashes_of(output)


def _hashes_of(output: RunOutput) -> set[str]:
    found = set(output.evidence.hashes.files.values())
    found.update(digest(entry) for content in output.files.values() for entry in content.get("experiences", ()))
    for episode in output.episodes():
        actions = [step.action for step in episode.steps]
        place = [episode.unit, str(episode.number), round(episode.score or 0.0, 3)]
        found |= {digest(actions), digest([*place, actions or episode.moves])}
    return found
