"""`resume --count-as-failed` ends the call that stopped a run, so that one request cannot hold a run up for ever."""

from collections import deque

from xplearn.campaign.run_record import RunRecord
from xplearn.core.errors import BadInput, Mismatch
from xplearn.providers.exchange import read_try
from xplearn.providers.table import COMPATIBLE
from xplearn.record.cassette import NoResponseRecord, RequestAttempt
from xplearn.record.chain import now
from xplearn.record.recorder import Recorder


def stuck_try(record: RunRecord) -> tuple[str, RequestAttempt]:
    """Return the unit and the last try of the call that stopped the run. Raise BadInput if no call did."""
    stuck = record.journal.stuck
    if stuck is None:
        raise BadInput(
            "--count-as-failed: this run did not stop at a request that may be counted. A bad key, an empty account,"
            " a limit or an interruption is no trial's failure, and the 7-2 campaigns count none; resume without it"
        )
    tries = record.cassettes[stuck.unit].tries() if stuck.unit in record.cassettes else ()
    last = deque((one for one in tries if one.intent.call == stuck.call and not one.intent.probe), maxlen=1)
    if not last:
        raise Mismatch(f"{record.journal.path}: stuck: names a call that no cassette holds")
    return stuck.unit, last[0]


def count_as_failed(record: RunRecord, unit: str, failed: RequestAttempt) -> None:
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
