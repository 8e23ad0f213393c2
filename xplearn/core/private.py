"""Private files are kept out of git. They hold a user's tasks or prompts, GAIA's tasks, or a commercial game."""

import re
from pathlib import Path

from xplearn.core.files import appendable


def ignore_folder(folder: Path) -> None:
    _ignore(folder, "*")


def ignore_file(path: Path) -> None:
    for name in (path.name, f".{path.name}.part"):  # a crash leaves the draft that `write_whole` makes
        _ignore(path.parent, "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", name))


def _ignore(folder: Path, pattern: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rules, line = folder / ".gitignore", pattern.encode()
    if rules.is_symlink():
        raise OSError(0, "xplearn does not write through a symbolic link", str(rules))
    before = rules.read_bytes() if rules.exists() else b""
    if line not in before.splitlines():
        with rules.open("ab") as file:
            file.write(appendable(line, after=before))
