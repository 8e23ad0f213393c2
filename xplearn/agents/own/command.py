"""`--agent` names a function in a file, or a command."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from xplearn.core.data import brief
from xplearn.core.errors import BadInput
from xplearn.core.processes import check_command
from xplearn.proxy.program.sources import is_source

IN_WORKER = Path(__file__).with_name("in_worker.py")
IN_A_WORKER = "XPLEARN_WORKER"
"""This variable is set for the agent."""
SEEN_TASK = "SeenTaskError"
"""A loaded memory ends the agent with this name, if it has learned from the task."""
_A_CLOCK = re.compile(r"\b(?:monotonic|perf_counter|time|(?:datetime|Date|performance)\.(?:utc)?now)(?:_ns)?\(\)")
_IMPORT = re.compile(r"^\s*(?:from|import) \.?(\w[\w.]*)", re.MULTILINE)
_FUNCTION = re.compile(r"(.+\.py):(\w+)")


class AgentCommand(NamedTuple):
    worker: list[str]
    """These words start a worker."""
    named: list[str]
    """These words may name the agent's source files."""
    label: str
    """The label has no path and no argument, which may hold a key."""

    def may_watch_the_clock(self) -> bool:
        """Return whether the agent's files, or the modules beside them that they import, read a clock."""
        files = [Path(word) for word in self.named if is_source(word) and os.path.isfile(word)]  # noqa: PTH113
        for file in files:
            text = file.read_text(encoding="utf-8", errors="replace")
            if _A_CLOCK.search(text):
                return True
            imported = (file.parent / f"{name.replace('.', '/')}.py" for name in _IMPORT.findall(text))
            files += [one for one in imported if one.is_file() and one not in files]
        return False


def agent_command(given: str) -> AgentCommand:
    """Read `FILE.py:FUNCTION`, which may follow the Python that is to run it, or any other command."""
    whole = _FUNCTION.fullmatch(given)
    words = [given] if whole and os.path.isfile(whole[1]) else _words(given)  # noqa: PTH113 (a name may be too long)
    if function := _FUNCTION.fullmatch(words[-1]):
        file, python = Path(function[1]).expanduser(), words[:-1] or [sys.executable]
        if not file.is_file():
            raise BadInput(f"--agent: no file {brief(function[1])}")
        check_command(python)
        worker = [*python, str(IN_WORKER), "function", f"{file}:{function[2]}"]
        return AgentCommand(worker, [str(file)], f"{file.name}:{function[2]}")
    if words[0].endswith(".py") and not shutil.which(words[0]):
        raise BadInput(
            f"--agent: name the function, as in --agent {Path(words[0]).name}:solve, or give a whole command,"
            f" as in --agent 'python {Path(words[0]).name}'"
        )
    check_command(words)
    scripts = [word for word in words[1:] if os.path.isfile(word)]  # noqa: PTH113
    label = " ".join(Path(word).name for word in [words[0], *scripts[:1]])
    program = shutil.which(words[0]) if os.name == "nt" else words[0]
    return AgentCommand([sys.executable, str(IN_WORKER), "command", str(program), *words[1:]], words, label)


def _words(given: str) -> list[str]:
    try:
        words = shlex.split(given.replace("\\", "\\\\") if os.name == "nt" else given)
    except ValueError as error:
        raise BadInput(f"--agent: {str(error).lower()}") from None
    if not words:
        raise BadInput("--agent is empty; give FILE.py:FUNCTION, or a command")
    if operator := next((word for word in words if word in ("|", "&&", "||", ";", ">", "<", "2>&1")), None):
        raise BadInput(f"--agent: no shell reads the command, so it cannot have {operator}; put it into a script")
    return [os.path.expanduser(word) for word in words]  # noqa: PTH111 (most words are no paths)
