"""`resume --count-as-failed` ends the call or the crash that stopped a run, so that neither can hold it up for ever."""

from collections import deque
from collections.abc import Callable
from functools import partial

from xplearn.campaign.run_record import RunRecord
from xplearn.core.data import digest
from xplearn.core.errors import BadInput, Mismatch
from xplearn.providers.exchange import read_try
from xplearn.providers.table import COMPATIBLE
from xplearn.record.cassette import NoResponseRecord, RequestAttempt, ValueRecord
from xplearn.record.chain import now
from xplearn.record.recorder import Recorder

CRASH_COUNTED = "crash counted"
"""A value of this name follows a crash of the user's agent, and says whether it counts as the trial's failure."""


def prepare_to_count(record: RunRecord) -> Callable[[], None]:
    """Return what counts the call or the crash that stopped the run as failed. Raise BadInput if neither did."""
    stuck = record.journal.stuck
    if stuck is None:
        raise BadInput(
            "--count-as-failed: this run did not stop at a request or a crash that may be counted. A bad key, an empty"
            " account, a limit or an interruption is no trial's failure, and the 7-2 campaigns count none;"
            " resume without it"
        )
    if stuck.crash is not None and stuck.unit in record.cassettes:
        verdict = ValueRecord(name=CRASH_COUNTED, inputs=digest(None), value=True, tag=stuck.crash)
        return partial(record.cassettes[stuck.unit].add, verdict)
    tries = record.cassettes[stuck.unit].tries() if stuck.unit in record.cassettes else ()
    last = deque((one for one in tries if one.intent.call == stuck.call and not one.intent.probe), maxlen=1)
    if not last:
        raise Mismatch(f"{record.journal.path}: stuck: names a call that no cassette holds")
    return partial(_end_the_call, record, stuck.unit, last[0])


def _end_the_call(record: RunRecord, unit: str, failed: RequestAttempt) -> None:
    """End the call with one more try, which is not sent."""
    problem = read_try(unit, failed, COMPATIBLE).problem
    ending = NoResponseRecord(
        call=failed.intent.call,
        seconds=0.0,
        sent=False,
        reason=f"the user counted it as failed, after: {problem}",
        gave_up="counted_as_failed",
    )
    recorder = Recorder(record.cassettes[unit], None).tagged(failed.intent.tag)
    recorder.record_copy(ending.call, RequestAttempt(failed.intent, ending), at=now())
