"""A replay runs a program against its record as a reviewer would: in another folder, with an empty home and no key."""

import os
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from xplearn.core.errors import BadInput, Mismatch
from xplearn.core.events import Listener, Notice
from xplearn.core.processes import check_command, ending, wait
from xplearn.custom.program import isolation
from xplearn.custom.program.network import ReplayNetwork
from xplearn.custom.program.noted import Noted
from xplearn.custom.program.redacting import without_keys
from xplearn.custom.program.results import Rows, first_difference, read_results
from xplearn.custom.program.settings import ProgramSettings, ResultFiles
from xplearn.custom.program.tapes import Tapes
from xplearn.custom.program.workspace import Workspace
from xplearn.custom.program.written import Written
from xplearn.providers.variables import Variables
from xplearn.proxy.program import sources
from xplearn.proxy.program.environment import DUMMY_KEY, secrets_in
from xplearn.proxy.program.folder import Listing, changed_between, listing_of, may_hold_secrets
from xplearn.proxy.program.launching import STDERR, STDOUT, printed_by, surroundings, with_hooks
from xplearn.proxy.server import TAG_HEADER
from xplearn.proxy.tolerance import Surroundings, Tolerance
from xplearn.record.stop_signal import StopSignal

MOST_LINES = 15
_IN_THE_HOME = ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")
_OF_INTERPRETERS = {"PYTHONUSERBASE": ".local", "PYENV_ROOT": ".pyenv", "ASDF_DATA_DIR": ".asdf"}

Content = Callable[[], bytes]


@dataclass(frozen=True, kw_only=True)
class Expected:
    """A replay begins from this code and these files, and must give these calls and rows again."""

    settings: ProgramSettings
    tapes: Tapes
    code: Mapping[str, str]
    seed: int
    starts: Sequence[Surroundings]
    """A run of release 0.2.0 noted none. It is replayed at the current folder's path, and with the real home."""
    ended_at: float
    exit_code: int
    result_files: ResultFiles | None
    rows: Rows | None
    made: Collection[str]
    earlier: Mapping[str, Content]
    outside: Mapping[str, Path | Content] = field(default_factory=dict)
    """The program finds these files under `~` or `..`."""
    secrets: Sequence[str] = ()
    """The recording has seen these keys, so they are taken out of what the replay writes too."""
    is_the_first: bool = False
    shuffles: bool = False
    """If true, answers come after random delays, so that an order of threads is not repeated by luck."""
    answers_any_call: bool = False
    """If true, a call that is not on the record gets the reply of one that is."""
    secret_variables: Collection[str] = ()
    """These hold a dummy, whether or not they are set here."""
    withheld: Collection[str] = ()
    """The program does not get these variables of the environment."""
    had_a_dotenv: bool = False
    has_private_files: bool = True
    """If true, the copy of the folder has files such as `.env`, with dummies for their keys."""


@dataclass(frozen=True)
class Replay:
    written: Written
    noted: Noted
    tolerance: Tolerance
    workspace: Workspace
    seconds: float
    in_step: bool
    """If true, the program made its calls one at a time and in the recorded order."""
    other_calls: int
    """So many calls were not on the record."""


class Failed(Mismatch):
    def __init__(self, problem: str, last_lines: Sequence[str]) -> None:
        super().__init__(problem)
        self.last_lines = last_lines

    def show(self, unit: str, emit: Listener) -> None:
        for line in self.last_lines:
            emit(Notice(unit, f"  | {line[:500]}"))


@contextmanager
def replayed(
    expected: Expected, command: Sequence[str], emit: Listener, stop_signal: StopSignal | None = None
) -> Iterator[Replay]:
    """Raise Mismatch unless the program makes just the recorded calls, and writes the recorded rows.

    What it has written can be read within the block.
    """
    check_command(command)
    with tempfile.TemporaryDirectory(prefix="xplearn-", ignore_cleanup_errors=True) as made:
        workspace = Workspace(Path(made).resolve())
        before = _prepare(workspace, expected)
        as_a_reviewer = bool(expected.starts)
        now = surroundings(workspace.folder, workspace.home, workspace.temporary) if as_a_reviewer else surroundings()
        tolerance = Tolerance(expected.starts, expected.ended_at, now)
        network = ReplayNetwork(expected.settings, expected.tapes, tolerance, emit)
        if expected.shuffles:
            network.shuffle_answers()
        if expected.answers_any_call:
            network.calls.answer_any_call()

        def environment(port: int) -> dict[str, str]:
            variables = network.environment(port, workspace.scratch, expected.secret_variables)
            for name in expected.withheld:
                if variables.get(name) == os.environ[name]:  # else the value is the replay's own
                    del variables[name]
            variables = _with_own_home(variables, workspace) if as_a_reviewer else variables
            return with_hooks(variables, expected.seed, tolerance, workspace.scratch)

        def check() -> None:
            if stop_signal:
                stop_signal.check()
            network.check()

        run = isolation.in_a_copy if isolation.why_not_isolated() else isolation.in_namespaces
        started = time.monotonic()
        try:
            with (
                run(isolation.Job(command, environment, workspace, as_a_reviewer)) as running,
                network.serving(running.listener),
                printed_by(running.process, {}) as printed,
            ):
                status = wait(running.process, check)
            seconds = time.monotonic() - started
            if status != expected.exit_code:
                lines = (printed[STDOUT][-50_000:] + printed[STDERR][-50_000:]).decode(errors="replace").splitlines()
                was = f", and not {expected.exit_code}" if expected.exit_code else ""
                raise Failed(f"in a replay, the program {ending(status)}{was}", lines[-MOST_LINES:])
            network.check_used_up()
            written = _written(workspace, before, printed, expected)
            _compare_rows(expected, written, network.calls.has_equal_requests)
        except Mismatch as error:
            problem = ". ".join(filter(None, [str(error), network.remark()]))
            raise Failed(problem, error.last_lines if isinstance(error, Failed) else []) from None
        if remark := network.remark():
            emit(Notice(expected.tapes.calls.path.stem, f"{remark}. It replays all the same."))
        in_step, other_calls = network.calls.were_in_step(), network.calls.other_calls
        yield Replay(written, Noted(workspace.scratch), tolerance, workspace, seconds, in_step, other_calls)


def _prepare(workspace: Workspace, expected: Expected) -> Listing:
    """Make the folder and the home as they were before the run, and return what the folder then holds."""
    listing = listing_of(Path())
    private = private_files(listing)
    without = {*expected.made, *sources.unpinned(expected.code), *private, *expected.earlier}
    if (files := expected.result_files) and not files.is_a_pattern:
        without.add(files.pattern)
    workspace.copy_the_folder(listing, without - expected.earlier.keys(), writable=expected.earlier)
    for name, content in expected.earlier.items():
        workspace.write(name, content())
    secrets = secrets_in(Variables.load())
    if expected.had_a_dotenv:  # some programs fail without one, though they need nothing in it
        workspace.write(".env", b"")
    for name in private if expected.has_private_files else ():
        workspace.write(name, without_keys(Path(name).read_bytes(), secrets, DUMMY_KEY) or b"")
    for name, source in expected.outside.items():
        if isinstance(source, Path):
            workspace.link(name, source)
        else:
            workspace.write(name, source())
    return listing_of(workspace.folder)


def private_files(listing: Listing) -> list[str]:
    """Return the files under the current folder that a reviewer is not sent, since they may hold keys."""
    return [name for name, stamp in listing.items() if stamp.kind == "file" and may_hold_secrets(name)]


def _with_own_home(environment: Mapping[str, str], workspace: Workspace) -> dict[str, str]:
    installed = {name: str(Path.home() / folder) for name, folder in _OF_INTERPRETERS.items()}
    kept = {name: value for name, value in environment.items() if name not in _IN_THE_HOME}
    own = dict.fromkeys(("HOME", "USERPROFILE"), str(workspace.home))
    own |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(workspace.temporary))
    return installed | kept | own | {"PWD": str(workspace.folder)}


def _written(workspace: Workspace, before: Listing, printed: Mapping[str, bytearray], expected: Expected) -> Written:
    after = listing_of(workspace.folder)
    changes = {name: after.get(name) for name in changed_between(before, after)}
    streams = {name: bytes(content) for name, content in printed.items()}

    def earlier(name: str) -> bytes | None:
        return expected.earlier[name]() if name in expected.earlier else None

    return Written(workspace.folder, changes, streams, [DUMMY_KEY, *expected.secrets], earlier)


def _compare_rows(expected: Expected, written: Written, has_equal_requests: bool) -> None:
    if expected.result_files is None or expected.rows is None:
        return
    try:
        rows = read_results(written, expected.result_files)
    except BadInput as error:
        raise Mismatch(f"in a replay, {error}") from None
    if found := first_difference(expected.rows, rows, expected.result_files.may_differ):
        problem, column = found
        sentences = [f"{expected.result_files.pattern}: {problem}"]
        if column and expected.is_the_first and column.casefold() != "score":
            sentences.append(f"If that column is a timing or the like, record a new run with --may-differ {column}")
        if has_equal_requests:
            sentences.append(
                f"Equal requests that are in flight together can swap answers, unless {TAG_HEADER} tells them apart"
            )
        raise Mismatch(". ".join(sentences))
