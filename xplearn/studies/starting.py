"""`--start-from` gives a method a memory that was exported. The run holds a copy, so that it replays."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from xplearn.core.data import brief, parse, pretty
from xplearn.core.errors import BadInput
from xplearn.memories.file import MemoryFile, read_memory
from xplearn.methods.catalog import find_method, spelling
from xplearn.studies.inputs import StartingMemory
from xplearn.studies.settings import StudySettings


def starting_memories(study: StudySettings, paths: Sequence[str]) -> dict[str, StartingMemory]:
    """Return the memories in these files, by the study's names for their methods."""
    found: dict[str, StartingMemory] = {}
    for path in paths:
        memory = read_memory(Path(path).expanduser())
        method = memory.method.name
        name = next((name for name in study.methods if spelling(name) == spelling(method)), None)
        if name is None:
            raise BadInput(f"{path} is a memory of {method}; add that to --methods")
        if name in found:
            raise BadInput(f"--start-from names two memories of {name}; compare them in two studies")
        if memory.context.is_game != study.is_game:
            raise BadInput(
                f"{path} was learned {'in a game' if memory.context.is_game else 'on tasks'}, unlike this study"
            )
        if memory.method.version > find_method(name).version:
            raise BadInput(f"{path}: holds version {memory.method.version} of {name}, which is newer than this one")
        rest = memory.model_copy(update={"state": {}, "seen": sorted(memory.seen_hashes())})
        found[name] = StartingMemory(file=rest, state=pretty(memory.state).decode())
    return found


def with_their_settings(study: StudySettings, memories: Mapping[str, StartingMemory]) -> dict[str, dict[str, Any]]:
    """Return the study's settings, with each memory's numbers as defaults. A text might name a file or a host."""
    settings: dict[str, dict[str, Any]] = dict(study.settings)
    for name, memory in memories.items():
        kind = find_method(name)
        key = next((key for key in settings if spelling(key) == spelling(name)), name)
        taken = set(kind.Settings.model_fields) - set(kind.for_small_models if study.small_model else ())
        saved = memory.file.method.settings.items()
        numbers = {setting: value for setting, value in saved if setting in taken and isinstance(value, int | float)}
        settings[key] = numbers | settings.get(key, {})
    return settings


def whole_file(memory: StartingMemory) -> MemoryFile:
    try:
        return memory.file.model_copy(update={"state": dict(parse(memory.state))})
    except (ValueError, TypeError):
        raise BadInput("the memory with which the run began is not a JSON object") from None


def describe_start(name: str, memory: StartingMemory) -> str:
    source = memory.file.source
    model = f" with {brief(source.model)}" if source.model else ""
    later = f", and then from {source.learned_since:,} more attempts" if source.learned_since else ""
    return (
        f"{name} starts from a memory that says it was learned on {brief(source.tasks)}{model} in {source.run}{later}."
    )
