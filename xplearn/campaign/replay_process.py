"""`replay_check.py` starts this program, which replays an unsealed run as if on a later day."""

import gc
import os
import sys
from pathlib import Path
from typing import Literal

from xplearn.campaign.replay_check import Replayed, comparable
from xplearn.campaign.run_record import RunRecord
from xplearn.campaign.runner import carry_out, execute
from xplearn.core import plugins
from xplearn.core.data import canonical
from xplearn.core.errors import BadInput, Mismatch, NotReplayable, Stopped
from xplearn.core.events import Event
from xplearn.core.files import write_whole
from xplearn.core.later_clock import set_clock_ahead
from xplearn.core.user_code.failures import CodeFailed, Raised
from xplearn.record.folder import RunFolder


def replay(folder: RunFolder, files: list[Path], version: str) -> Replayed:
    failures: list[CodeFailed] = []

    def listen(event: Event) -> None:
        if isinstance(event, Raised):
            failures.append(event.failure)

    def failed(kind: Literal["stopped", "mismatch"], problem: str) -> Replayed:
        problem = f"the code fails in a replay, at {failures[0].summary}" if failures else problem
        return Replayed(kind=kind, problem=problem.replace(f"{folder.root}{os.sep}", ""))  # a record holds no path

    try:
        for path in files:
            plugins.load_file(path)
        run = carry_out if version == "any" else execute
        output = run(RunRecord.open(folder), None, listen)
    except NotReplayable:
        return Replayed(kind="not run", problem="a file of the code has changed since this command started")
    except (BadInput, Mismatch, Stopped) as error:
        failures += [one for one in (error, error.__cause__) if isinstance(one, CodeFailed)]
        return failed("mismatch" if isinstance(error, Mismatch) else "stopped", str(error))
    if output.stop_reason:
        return failed("stopped", output.stop_reason)
    evidence = output.evidence
    return Replayed(kind="complete", figures=comparable(evidence.arms, evidence.gates, evidence.hashes.files))


if __name__ == "__main__":
    report, version, root, run, *code = sys.argv[1:]
    gc.set_threshold(100_000)  # as the command line does, for long records
    set_clock_ahead()
    replayed = replay(RunFolder(Path(root), run), list(map(Path, code)), version)
    write_whole(Path(report), canonical(replayed.plain()))
    os._exit(0)  # a thread that the code has left running must not hold up the run
