"""Local resources are what a live run may read, write and start.

They all come from this command's flags, never from a campaign or a run.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

_ONLY_FOR_PLANNING = ("dry_run", "validation_file", "from_run", "same_model", "start_from")


@dataclass(frozen=True)
class LocalResources:
    root: Path = Path()
    dry_run: bool = False
    dataset: Path | None = None
    download: bool = False
    validation_file: Path | None = None
    kb_path: Path | None = None
    experience_db: Path | None = None
    filter: str | None = None
    """The filter is given as `FILE.py:FUNCTION`."""
    searxng: str | None = None
    allow_private_web: bool = False
    mcp: tuple[str, ...] = ()
    games: Path | None = None
    game: str | None = None
    """The game is a story file that is not in the games folder."""
    memory: Path | None = None
    scheduler: str | None = None
    code: tuple[Path, ...] = ()
    """These Python files were loaded."""
    from_run: str | None = None
    start_from: tuple[str, ...] = ()
    """Methods start from the memories in these files."""
    reuse: str | None = None
    same_model: bool = False
    """If true, the user declares that the server serves the same model as those that gave the recorded answers."""
    agent: str | None = None
    """The user's agent is given as `FILE.py:FUNCTION`, or as a command."""
    agent_prompt: tuple[str, ...] = ()
    """A conversation is the agent's if its system prompt holds one of these texts."""
    may_fail: tuple[str, ...] = ()
    """The agent may get an error for a request to one of these routes."""
    redirect: tuple[str, ...] = ()
    """Each is `VARIABLE` or `VARIABLE=URL`, and leads a program's calls to a further provider through the proxy."""
    include: tuple[str, ...] = ()
    """A program's run stores these files and folders from outside its own, for reviewers."""
    command: tuple[str, ...] = ()
    """The command starts the program of a run that `record` made."""

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Return the resources among these values, which are named after the fields. A path may still be text."""
        found: dict[str, Any] = {}
        for field in fields(cls):
            if (value := values.get(field.name)) in (None, False, [], ()):
                continue
            if isinstance(field.default, tuple):
                value = tuple(value) if isinstance(value, list | tuple) else (value,)
            found[field.name] = Path(str(value)) if field.type in (Path, Path | None) else value
        found["code"] = tuple(map(Path, found.get("code", ())))
        return cls(**found)

    def given(self) -> list[str]:
        """Return the names of the resources that differ from their defaults."""
        return [field.name for field in fields(self) if getattr(self, field.name) != field.default]

    def flags(self, taken: Collection[str]) -> list[str]:
        """Return the command-line arguments that give `resume` the same resources, among those named in `taken`."""
        words: list[str] = []
        for name in self.given():
            if name not in taken or name in _ONLY_FOR_PLANNING:
                continue
            value = getattr(self, name)
            if name == "command":  # the last field, so that nothing follows it
                return [*words, "--", *value]
            for one in value if isinstance(value, tuple) else [value]:
                words += [flag_of(name)] if one is True else [flag_of(name), str(one)]
        return words


def flag_of(name: str) -> str:
    return "-- COMMAND" if name == "command" else f"--{name.replace('_', '-')}"
