"""A replay runs a program against its record, with dummy keys and a later clock, and says how it differs."""

import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from xplearn.core.errors import BadInput, Mismatch
from xplearn.core.events import Listener, Notice, Progress
from xplearn.core.later_clock import LATER
from xplearn.core.processes import check_command, ending, wait
from xplearn.custom.program import isolation, sources
from xplearn.custom.program.environment import DUMMY_KEY, behind_the_proxy, with_dummy_keys
from xplearn.custom.program.results import Rows, first_difference, read_results
from xplearn.custom.program.settings import ProgramSettings
from xplearn.providers.variables import Variables
from xplearn.proxy.recorded_calls import RecordedCalls
from xplearn.proxy.server import TAG_HEADER, Proxy
from xplearn.record.cassette import Cassette
from xplearn.record.stop_signal import StopSignal

MOST_LINES = 15
MOST_HOSTS = 3
_VARIES = (
    "The program needs the same arguments, and its requests may hold nothing that varies, such as the date, a random"
    " number or the order of a set"
)


@dataclass(frozen=True)
class Expected:
    """A replay must give these calls and rows again, from this code."""

    settings: ProgramSettings
    cassette: Cassette
    code: Mapping[str, str]
    rows: Rows | None


def replay(recorded: Expected, command: Sequence[str], emit: Listener, stop_signal: StopSignal | None = None) -> None:
    """Raise Mismatch unless the program makes just the recorded calls, and writes the recorded rows."""
    check_command(command)
    settings, recorded_calls, unit = recorded.settings, RecordedCalls(recorded.cassette), recorded.cassette.path.stem
    total = len(recorded_calls.unused())
    proxy = Proxy(
        recorded_calls,
        settings.endpoints,
        [DUMMY_KEY],
        on_call=lambda n: emit(Progress(unit, "replay", n, total, "calls")),
    )
    results = Path(settings.results) if settings.results else None

    def check() -> None:
        if stop_signal:
            stop_signal.check()
        if isinstance(proxy.error, Mismatch):
            raise Mismatch(f"{proxy.error}. {_VARIES}")
        if proxy.error:
            raise proxy.error

    with (
        tempfile.TemporaryDirectory(prefix="xplearn-", ignore_cleanup_errors=True) as made,
        tempfile.TemporaryFile() as log,
    ):
        scratch = Path(made).resolve()
        hidden = [*sources.unpinned(recorded.code), *filter(None, [results])]
        job = isolation.Job(command, partial(_environment, settings, proxy, scratch), hidden, results, scratch, log)
        run = isolation.in_a_copy if isolation.why_not_isolated() else isolation.in_namespaces
        with run(job) as running:
            port = running.listener.getsockname()[1]
            try:
                with proxy.serving(running.listener):
                    status = wait(running.process, check)
                if status:
                    log.seek(max(log.seek(0, os.SEEK_END) - 100_000, 0))
                    for line in log.read().decode(errors="replace").splitlines()[-MOST_LINES:]:
                        emit(Notice(unit, f"  | {line[:500]}"))
                    raise Mismatch(f"in a replay, the program {ending(status)}")
                _compare(recorded, recorded_calls, running.results)
            except Mismatch as error:
                if not (tried := _around_the_proxy(scratch, port)):
                    raise
                raise Mismatch(
                    f"{error}. It connects to {tried} around the proxy, and a replay has no network; take a model's"
                    " base URL from a variable, and keep any other data in files"
                ) from None
            if tried := _around_the_proxy(scratch, port):
                emit(Notice(unit, f"The program also connects to {tried}, unrecorded. It replays all the same."))


def _compare(recorded: Expected, recorded_calls: RecordedCalls, results: Path | None) -> None:
    if unused := recorded_calls.unused():
        raise Mismatch(
            f"in a replay, the program does not make {len(unused):,} of the recorded calls, such as call {unused[0]}."
            " It needs the same arguments, and must not take answers from a cache or a checkpoint of its own"
        )
    if results is None or recorded.rows is None:
        return
    try:
        rows = read_results(results, str(recorded.settings.results), [DUMMY_KEY])
    except BadInput as error:
        raise Mismatch(f"in a replay, {error}") from None
    if found := first_difference(recorded.rows, rows, recorded.settings.may_differ):
        problem, column = found
        causes = (
            [f"If that column is a timing or the like, record a new run with --may-differ {column}"] if column else []
        )
        if recorded_calls.has_equal_requests:
            causes.append(
                f"Equal requests that are in flight together can swap answers, unless {TAG_HEADER} tells them apart"
            )
        raise Mismatch(". ".join([f"{recorded.settings.results}: {problem}", *causes]))


def _environment(settings: ProgramSettings, proxy: Proxy, scratch: Path, port: int) -> dict[str, str]:
    environment = behind_the_proxy(settings.variables, proxy.url(port), scratch)
    environment = with_dummy_keys(environment, settings.keys, Variables.load())
    preload = f"--require {json.dumps(str(isolation.IN_REPLAY / 'preload.cjs'), ensure_ascii=False)}"
    # Python and Node get a later clock. For any other program, a far time zone at least changes the local date.
    is_same_day = (datetime.now(UTC) + timedelta(hours=14)).date() == datetime.now().astimezone().date()
    return environment | {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(isolation.IN_REPLAY), environment.get("PYTHONPATH")])),
        "NODE_OPTIONS": f"{preload} {environment.get('NODE_OPTIONS', '')}".strip(),
        "TZ": "Etc/GMT+12" if is_same_day else "Etc/GMT-14",
        "XPLEARN_SECONDS_LATER": str(LATER),
        "XPLEARN_CONNECTIONS": str(scratch / "connections"),
    }


def _around_the_proxy(scratch: Path, port: int) -> str:
    """Return the other addresses that a Python or Node program tried to reach, as a list in words."""
    noted = scratch / "connections"
    tried = noted.read_text(errors="replace").split() if noted.exists() else []
    others = dict.fromkeys(address[:100] for address in tried if address != f"127.0.0.1:{port}")
    return ", ".join(list(others)[:MOST_HOSTS])
