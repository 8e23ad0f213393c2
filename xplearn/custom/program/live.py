"""A live start records the program, and accepts it only after a replay."""

import shlex
import time
from collections.abc import Sequence

from xplearn.campaign.arm import Context
from xplearn.core.errors import BadInput, Mismatch, NotReplayable, Stopped
from xplearn.core.events import Notice
from xplearn.custom.program import isolation
from xplearn.custom.program.closing import Closing
from xplearn.custom.program.columns import suggested_flags
from xplearn.custom.program.earlier_files import EarlierFiles
from xplearn.custom.program.ending import ProgramEnd, ProgramStart
from xplearn.custom.program.recording import Recording, record
from xplearn.custom.program.results import check_names
from xplearn.custom.program.settings import ProgramSettings
from xplearn.custom.program.tapes import Tapes
from xplearn.proxy.tolerance import Tolerance


class DoesNotReplay(Stopped):
    pass


def record_and_replay(
    settings: ProgramSettings, context: Context, tapes: Tapes, earlier: Sequence[ProgramStart], start: ProgramStart
) -> ProgramEnd:
    """Return the program's end, or raise Stopped."""
    tolerance = Tolerance([one.surroundings for one in earlier], time.time(), start.surroundings)
    recording = record(settings, context.live, context, tapes, tolerance, start.seed)
    if not tapes.calls.overlaps:  # it made no call
        return ProgramEnd(rows=None, refused_routes=recording.refused_routes, not_replayed=None)
    if recording.rows:
        try:
            check_names(recording.rows, settings.result_files)
        except BadInput as error:
            raise Stopped(f"{error}; record a new run with --reuse {context.run}") from None
    reason = isolation.why_not_isolated()
    how = "in a copy of this folder" if reason else "in another folder and with no network"
    context.emit(Notice(context.unit, f"The program has ended. It now runs again from the record, {how}."))
    closing = Closing(settings, context.live, context, tapes, recording)
    try:
        ending = closing.replay(tolerance, start.seed, reason and f"a replay must cut the network, and {reason}")
    except NotReplayable as error:
        raise Stopped(f"the program could not be replayed, so the run is not accepted: {error}") from None
    except Mismatch as error:
        raise DoesNotReplay(_why_not(error, recording.doubt, context.run)) from None
    for unit in context.worker_pool.contexts.values():  # the end must not reach the disk before what it names
        unit.recorder.cassette.sync()
    if settings.results is None:
        _suggest_rows(recording, ending, context)
    return ending


def _why_not(error: Mismatch, doubt: str | None, run: str) -> str:
    if doubt:
        return (
            f"{doubt}, and no replay shows that the results are the same with every answer whole: {error}."
            " Resume, and the program gets each recorded answer at once"
        )
    return (
        f"the run does not replay, so it is not accepted: {error}. Mend the program and resume. If that changes its"
        f" requests, or you add a flag, record a new run with --reuse {run}"
    )


def _suggest_rows(recording: Recording, ending: ProgramEnd, context: Context) -> None:
    kept = {output.recorded.name for output in ending.outputs if output.replayed}
    names = [name for name in recording.written.files if name in kept]
    if flags := suggested_flags(recording.written.folder, names):
        command = shlex.join(["xplearn", "finalize", context.run, *flags])
        context.emit(Notice(context.unit, f"An output looks like rows. To get means and intervals from it: {command}"))


def tidy_up(context: Context) -> None:
    EarlierFiles(context.run).forget()
