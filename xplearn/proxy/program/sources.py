"""A program's source files are pinned by their hashes, whether or not git knows them."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from xplearn.core.errors import BadInput, Mismatch
from xplearn.core.text import listed
from xplearn.core.user_code.modules import sha256_on_disk
from xplearn.proxy.program.folder import ENTRY_LIMIT, is_of_a_tool
from xplearn.record.journal import FILE

SOURCE_LIMIT = 20_000
MOST_NAMED = 5
_SUFFIXES = (
    *(".py", ".pyx", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".sh", ".bash", ".zsh", ".ps1"),
    *(".bat", ".r", ".jl", ".rb", ".pl", ".php", ".lua", ".go", ".rs", ".java", ".kt", ".scala", ".cs", ".swift"),
    *(".c", ".h", ".cc", ".cpp", ".hpp", ".ex", ".exs", ".hs", ".ml", ".clj", ".j2", ".jinja"),
)


def is_installed_or_hidden(folder: Path) -> bool:
    """Return whether the folder holds what tools have put there, and none of the user's own code."""
    return folder.name.startswith(".") or folder.name == "__pycache__" or is_of_a_tool(folder)


def is_source(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES) or name.rpartition("/")[2] == "Makefile"


def source_files() -> Iterator[Path]:
    """Yield the source files under the current folder."""
    entries = sources = 0
    for parent, folders, files in os.walk(os.curdir):
        folders[:] = sorted(name for name in folders if not is_installed_or_hidden(Path(parent, name)))
        named = sorted(name for name in files if is_source(name))
        entries, sources = entries + len(files) + len(folders), sources + len(named)
        if entries > ENTRY_LIMIT or sources > SOURCE_LIMIT:
            raise BadInput(
                f"{Path.cwd()} holds more than {SOURCE_LIMIT:,} source files or {ENTRY_LIMIT:,} files in all;"
                " run this from the program's own folder"
            )
        yield from (path for name in named if (path := Path(parent, name)).is_file())


def _key(path: Path) -> str:
    return FILE + path.as_posix().encode(errors="backslashreplace").decode()


def _named_by(command: Sequence[str]) -> list[Path]:
    """Return the scripts that the command names. Those under the current folder are given relative to it."""
    found = []
    for position, word in enumerate(command):
        if os.path.isfile(word):  # noqa: PTH113 (pathlib raises for names that are too long)
            path = Path(word).parent.resolve() / Path(word).name
            path = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
            is_own = not (path.is_absolute() or any(map(is_installed_or_hidden, path.parents[:-1])))
            if word.lower().endswith((*_SUFFIXES, ".ipynb")) or (position == 0 and is_own and _is_script(path)):
                found.append(path)
    return found


def _is_script(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"#!"


def outside_scripts(command: Sequence[str]) -> list[Path]:
    return [path for path in _named_by(command) if path.is_absolute()]


def pin(command: Sequence[str]) -> dict[str, str]:
    """Return the hash of each source file under the current folder, and of any other script there that is named."""
    paths = {*source_files(), *(path for path in _named_by(command) if not path.is_absolute())}
    return {_key(path): sha256_on_disk(path) for path in sorted(paths)}


def check_pinned(pinned: Mapping[str, str], command: Sequence[str], rewritten: Collection[str] = ()) -> None:
    """Raise Mismatch if a pinned file has changed or is gone, or if the command names a script that is not pinned.

    A replay takes the files that the program has `rewritten` from the record, so those are not looked at.
    """
    at_hand = pin(command)
    problems = [
        f"{key.removeprefix(FILE)} {'has changed' if key in at_hand else 'is missing'}"
        for key, sha256 in pinned.items()
        if at_hand.get(key) != sha256 and key.removeprefix(FILE) not in rewritten
    ]
    problems += [
        f"{path} was no part of it"
        for path in _named_by(command)
        if not path.is_absolute() and _key(path) not in pinned
    ]
    if problems:
        raise Mismatch(f"this is not the code that the run used: {listed(problems, MOST_NAMED, '; ')}")


def unpinned(pinned: Mapping[str, str]) -> list[str]:
    """Return the source files that have been added since. A replay does not see them, so none can stand in."""
    return [path.as_posix() for path in source_files() if _key(path) not in pinned]
