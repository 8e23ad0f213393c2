"""A run with user code must replay to be accepted, so it is replayed before it is resumed or sealed.

The replay runs in a new process, as a reviewer's would, so no state passes between it and the live run.
"""

import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from xplearn.campaign.arm import Result
from xplearn.campaign.code_versions import changed_code
from xplearn.campaign.run_record import RunRecord
from xplearn.core import plugins, processes
from xplearn.core.data import Data, differences
from xplearn.core.errors import Mismatch, Stopped
from xplearn.core.files import read_json
from xplearn.gates.verdict import Verdict
from xplearn.record.stop_signal import StopSignal

ADVICE = (
    "Anything that can differ between executions must go through `run`: draw random numbers from run.random, read the"
    " clock or a file inside run.record, and sort a set before you loop over it. A study's method must keep its state"
    " in `self`. Fix the code and resume, or start a new run if the fix changes its requests"
)


class Replayed(Data):
    """The new process reports the figures, or else the reason why it has none."""

    figures: dict[str, Any] | None = None
    problem: str = ""
    kind: Literal["complete", "stopped", "mismatch", "not run"]


class ReplayFailure(NamedTuple):
    reason: str
    does_not_replay: bool = False
    """If true, the code is at fault. Otherwise the check could not be made, and `resume` tries it again."""


def comparable(results: Mapping[str, Result], gates: Sequence[Verdict], files: Mapping[str, str]) -> dict[str, Any]:
    """Return what a replay must give again. `files` holds the hashes of what the agents learned."""
    arms = {name: result.plain() for name, result in results.items()}
    return {"arms": arms, "gates": {gate.name: gate.passed for gate in gates}, "files": dict(files)}


def check_replay(record: RunRecord, figures: dict[str, Any], stop_signal: StopSignal) -> ReplayFailure | None:
    """Return why a replay does not give these figures, or None if it does."""
    try:
        replayed = _replay_in_new_process(record, stop_signal, "recorded")
    except Stopped as stop:
        return ReplayFailure(str(stop))
    if replayed.kind == "not run":
        return ReplayFailure(f"the final check that the run replays could not be made: {replayed.problem}")
    problem = replayed.problem
    if not problem and (first := next(differences(figures, replayed.figures), None)):
        problem = "{} is {}, but a replay gives {}".format(*first)
    if not problem:
        return None
    return ReplayFailure(f"the run does not replay, so it is not accepted: {problem}. {ADVICE}", does_not_replay=True)


def check_record_fits(record: RunRecord, stop_signal: StopSignal) -> None:
    """Raise Mismatch unless the code at hand, which may have been mended, makes the calls that are on the record."""
    replayed = _replay_in_new_process(record, stop_signal, "any")
    if replayed.kind == "mismatch":
        raise Mismatch(replayed.problem)
    if replayed.kind == "not run":
        raise Stopped(f"the record could not be checked: {replayed.problem}")


def refuse_known_failure(record: RunRecord) -> None:
    """Raise Stopped if this very code has failed the check before, since a second try might pass by luck."""
    for version in record.journal.code_versions:
        if version.replay_failure and changed_code(record, version) is None:
            raise Stopped(f"the code has not changed since the last try, and {version.replay_failure}")


def _replay_in_new_process(record: RunRecord, stop_signal: StopSignal, version: Literal["recorded", "any"]) -> Replayed:
    """Run `replay_process.py`. `version` says which version of the code it may use."""
    variables = {
        "PYTHONHASHSEED": str(1 + secrets.randbelow(2**32 - 1)),  # also where the user has fixed this process's
        "PYTHONPATH": os.pathsep.join(folder or os.curdir for folder in sys.path),
    }
    with tempfile.TemporaryDirectory(prefix="xplearn-") as temporary:
        report, folder = Path(temporary, "report.json"), record.folder
        arguments = [report, version, folder.root.absolute(), folder.id, *plugins.loaded_files()]
        command = [sys.executable, "-P", "-m", "xplearn.campaign.replay_process", *map(str, arguments)]
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        with processes.started(command, env=os.environ | variables, **streams) as process:
            status = processes.wait(process, stop_signal.check)
        if not report.exists():
            return Replayed(problem=f"its process {processes.ending(status)}", kind="not run")
        return Replayed.model_validate(read_json(report))
