"""An audit or a replay runs a finished program again, and holds what it does against the record."""

import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

from xplearn.campaign.evidence import Evidence
from xplearn.campaign.programs import NoCommand, ProgramCheck, Rerun
from xplearn.campaign.run_record import RunRecord
from xplearn.core.data import brief
from xplearn.core.errors import Mismatch, NotReplayable
from xplearn.core.events import Listener
from xplearn.core.text import counted, listed
from xplearn.custom.program import isolation, outputs
from xplearn.custom.program.additions import additions
from xplearn.custom.program.dependence.earlier_work import skipped_work
from xplearn.custom.program.dependence.notes import findings, not_checked
from xplearn.custom.program.dependence.trials import Trials, outcome_of
from xplearn.custom.program.ending import EarlierFile, NeededFile, Output, ProgramEnd
from xplearn.custom.program.noted import sha256_of
from xplearn.custom.program.replaying import Content, Expected, Failed, Replay, replayed
from xplearn.custom.program.results import claimed, lock_of
from xplearn.custom.program.stored import StoredProgram
from xplearn.custom.program.written import counterparts
from xplearn.proxy.program import sources
from xplearn.proxy.program.environment import DUMMY_KEY
from xplearn.proxy.program.launching import PRINTED
from xplearn.record.blobs import Blobs
from xplearn.record.redaction import REDACTED

MOST_NAMED = 5
REPLAYS_FOR_AN_ORDER = 4
"""Figures that have changed places fail an audit only if they do the same in so many more replays."""
_ISOLATED = "the program had no network and only dummy keys, and whatever it wrote was discarded"
_NOT_ISOLATED = (
    "the program ran in a copy of this folder with dummy keys, but the network was not cut and other files were not"
    " protected"
)


def check_code(record: RunRecord, command: Sequence[str]) -> str:
    if not command:
        raise NoCommand("the program was not run; if you trust it, go to its folder, and end with -- and its command")
    stored = StoredProgram.of(record)
    rewritten = {file.name for file in stored.ending.earlier} if stored.ending else set()
    sources.check_pinned(stored.code, command, rewritten)
    if outside := sources.outside_scripts(command):
        raise NotReplayable(f"{outside[0]} lies outside the current folder, where the run pinned nothing")
    return f"the source files are those that the run pinned: {len(stored.code):,}"


def rerun(
    record: RunRecord, evidence: Evidence, command: Sequence[str], emit: Listener, *, alter_replies: bool = True
) -> Rerun:
    """Replay the program. With `alter_replies`, a few more replays show whether its results come from its calls."""
    stored, reason = StoredProgram.of(record), isolation.why_not_isolated()
    if evidence.status != "complete" or stored.ending is None:
        raise NotReplayable(f"the run is {evidence.status}, so its program did not come to an end that can be replayed")
    ending, results = stored.ending, stored.settings.results
    needs = ending.execution.needs if ending.execution else []
    missing = [need.name for need in needs if not (need.is_included or _is_at_hand(need))]
    expected = expected_of(record, stored, ending)
    if reason:
        _refuse_code_from_the_record(expected, reason)
    # From a mere copy of the folder, a program can still reach the user's own file of rows by its full path.
    may_meet_a_record = reason and results and lock_of(results).exists()
    started = time.monotonic()
    try:
        with claimed(results if may_meet_a_record else None), replayed(expected, command, emit) as replay:
            checks = [_check_outputs(ending, replay, stored.tapes.blobs)] if ending.execution else []
            _check_that_it_changes(expected, replay)
            seconds = time.monotonic() - started
            _check_the_order(ending, replay, expected, command)
            has_results = ending.rows or any(check.was_made for check in checks)
            true = outcome_of(replay, expected, ending) if alter_replies and has_results else None
    except Mismatch as failure:
        if isinstance(failure, Failed):
            failure.show(stored.name, emit)
        if missing:
            lacking = f"the program needs these files, which you lack or have in another version: {listed(missing, 10)}"
            raise NotReplayable(f"{lacking}. With what you have, {failure}") from None
        raise Mismatch(f"{failure}{_likely_cause(ending)}") from None
    checks.append(ProgramCheck("isolation", not reason, f"{_NOT_ISOLATED}; {reason}" if reason else _ISOLATED))
    if true is None:
        return Rerun(checks, _notes(expected, ending, replay))
    if reason:
        found = not_checked(f"a program may execute an altered reply, so it gets one only in isolation, and {reason}")
    else:
        trials = Trials(expected, ending, command, seconds, emit)
        of_replies, of_files = findings(trials, true, ending), skipped_work(trials, expected)
        found = Rerun([*of_replies.checks, *of_files.checks], {**of_replies.notes, **of_files.notes})
    return Rerun([*checks, *found.checks], {**_notes(expected, ending, replay), **found.notes})


def expected_of(record: RunRecord, stored: StoredProgram, ending: ProgramEnd) -> Expected:
    execution, blobs = ending.execution, stored.tapes.blobs
    outside: dict[str, Path | Content] = {}
    for need in execution.needs if execution and blobs else ():
        if blobs and need.is_included:
            outside[need.name] = partial(blobs.get, need.sha256)
        elif not need.name.startswith("/") and _path_of(need).is_file():
            outside[need.name] = _path_of(need)
    return Expected(
        settings=stored.settings,
        tapes=stored.tapes,
        code=stored.code,
        seed=stored.starts[0].seed if stored.starts else 0,
        starts=[start.surroundings for start in stored.starts],
        ended_at=datetime.fromisoformat(record.journal.ended_at).timestamp(),
        exit_code=execution.exit_code if execution else 0,
        result_files=stored.result_files,
        rows=ending.rows,
        made=ending.made,
        earlier={file.name: partial(blobs.get, file.sha256) for file in ending.earlier} if blobs else {},
        outside=outside,
        secret_variables=ending.secret_variables,
        had_a_dotenv=ending.had_a_dotenv,
    )


def _path_of(need: NeededFile) -> Path:
    return Path(need.name).expanduser().resolve()


def _is_at_hand(need: NeededFile) -> bool:
    path = _path_of(need)
    return path.is_file() and path.stat().st_size == need.size and sha256_of(path) == need.sha256


def _refuse_code_from_the_record(expected: Expected, reason: str) -> None:
    """A stranger's record may hold any code, which must not run unread where nothing isolates it."""
    for name, content in expected.earlier.items():
        if sources.is_source(name) and not (Path(name).is_file() and Path(name).read_bytes() == content()):
            raise NotReplayable(
                f"the program rewrites {name}, so a replay must run the earlier version from the record. It does so"
                f" only in isolation, and {reason}"
            )


def _check_that_it_changes(expected: Expected, replay: Replay) -> None:
    """A record may stand in only for files that the program changes, or else it could swap any of its data."""
    if kept := [name for name in expected.earlier if name not in replay.written.changes]:
        raise Mismatch(
            f"the record has its own version of {listed(kept, MOST_NAMED)}, which the program does not change"
        )


def _pinned_outputs(
    ending: ProgramEnd, replay: Replay, blobs: Blobs | None
) -> Iterator[tuple[Output, outputs.Parts, outputs.Parts]]:
    """Yield each output that has verified parts, with those of the record and those of the replay."""
    pairs = counterparts([output.recorded.name for output in ending.outputs], replay.written.names)
    for output in ending.outputs:
        name, sha256 = output.recorded.name, output.recorded.sha256
        if not (output.verified and sha256 and blobs):
            continue
        if (content := replay.written.content(pairs[name]) if name in pairs else None) is None:
            raise Mismatch(f"in a replay, the program does not write {name}")
        mask = replay.tolerance.masked
        yield output, output.parts(blobs.get(sha256), mask), output.parts(content, mask)


def _moved_figures(ending: ProgramEnd, replay: Replay, blobs: Blobs | None) -> list[str]:
    return [
        f"{output.recorded.name}: {moved.problem}"
        for output, recorded, again in _pinned_outputs(ending, replay, blobs)
        for moved in outputs.moved(recorded, output.unverified, again, in_step=replay.in_step)
        if moved.kind not in output.unordered
    ]


def _check_the_order(ending: ProgramEnd, replay: Replay, expected: Expected, command: Sequence[str]) -> None:
    """Threads can swap two lines by luck, but not in the same way each time."""
    problems = _moved_figures(ending, replay, expected.tapes.blobs)
    for _ in range(REPLAYS_FOR_AN_ORDER):
        if problems:
            with replayed(replace(expected, shuffles=True), command, lambda event: None) as again:
                repeated = set(_moved_figures(ending, again, expected.tapes.blobs))
            problems = [problem for problem in problems if problem in repeated]
    if problems:
        raise Mismatch(problems[0])


def _check_outputs(ending: ProgramEnd, replay: Replay, blobs: Blobs | None) -> ProgramCheck:
    verified, quotable = [], set()
    for output, recorded, again in _pinned_outputs(ending, replay, blobs):
        name = output.recorded.name
        if problem := outputs.first_difference(recorded, output.unverified, again):
            raise Mismatch(f"{name}: {problem}")
        if name in PRINTED and recorded.form == "lines":
            quotable.update(outputs.quotable_lines(recorded, output.unverified))
        verified.append(
            f"{counted(output.verified, output.form.removesuffix('s'))} of {name}{_but(output, recorded, again)}"
        )
    for line in ending.execution.last_lines if ending.execution else ():
        if line not in quotable:
            raise Mismatch(f"the evidence quotes the line {brief(line, 200)}, which the replay does not print")
    repeats = f"the replay repeats {listed(verified, MOST_NAMED) or 'only the rows'}"
    if ending.rows is None and not (ending.execution and ending.execution.has_a_verified_number and verified):
        return ProgramCheck(
            "outputs", False, "no number that the program prints or writes repeats, so no result is verified"
        )
    if ending.rows is None and ending.execution and ending.execution.unverified_figure:
        return ProgramCheck("outputs", False, f"a figure that may be a result is not verified, though {repeats}")
    if ending.rows is None and ending.execution and (files := listed(ending.execution.unverified_files)):
        return ProgramCheck("outputs", False, f"a result may be in {files}, which is not verified, though {repeats}")
    if ending.rows is None and ending.execution and ending.execution.written_outside:
        return ProgramCheck("outputs", False, f"a result may be in a file outside the folder, though {repeats}")
    if ending.rows is None and blobs and (added := next(additions(ending.outputs, replay, blobs), None)):
        return ProgramCheck("outputs", False, f"the replay adds {added}, which may be a result, though {repeats}")
    return ProgramCheck("outputs", True, repeats)


def _but(output: Output, recorded: outputs.Parts, again: outputs.Parts) -> str:
    """Name what may differ within the output's verified parts."""
    exceptions = ["durations"] if output.masked else []
    if output.varying_figures:
        exceptions.append("figures that vary")
    in_order = recorded._replace(any_order=False), again._replace(any_order=False)
    if output.lists_in_any_order and outputs.first_difference(in_order[0], output.unverified, in_order[1]):
        exceptions.append("the order within lists")
    return f" but for {' and '.join(exceptions)}" if exceptions else ""


def _likely_cause(ending: ProgramEnd) -> str:
    if ending.execution is None:
        return ""
    if any(REDACTED in word for word in ending.execution.command):
        return f". Where the author's command has {REDACTED}, give {DUMMY_KEY}, which a replay knows for a key"
    unset = listed([name for name in ending.execution.variables if name not in os.environ], 10)
    return f". The author had set {unset}" if unset else ". The evidence lists the versions of the author's packages"


def _notes(expected: Expected, ending: ProgramEnd, replay: Replay) -> dict[str, str]:
    notes = {}
    if found := replay.tolerance.differences:
        notes["inexact_replay"] = "\n".join(["The replay was not exact. These differences were allowed:", *found])
    if expected.earlier:
        notes["earlier_files"] = (
            "The program changes these files, so the replay began with the versions that the record holds, and not with"
            f" yours: {listed(list(expected.earlier), 20)}."
        )
        if changed := listed([file.name for file in ending.earlier if _is_another_version(file, ending)], 20):
            notes["earlier_files"] += (
                f" Your versions of these are neither what the run began with nor what it left, and were not checked:"
                f" {changed}."
            )
    if edited := listed(list(_other_versions_of_outputs(expected, ending)), 20):
        notes["other_outputs"] = (
            f"Your versions of these differ from what the run wrote, and are not what was verified: {edited}."
        )
    return notes


def _other_versions_of_outputs(expected: Expected, ending: ProgramEnd) -> Iterator[str]:
    for output in ending.outputs:
        name, sha256, blobs = output.recorded.name, output.recorded.sha256, expected.tapes.blobs
        is_at_hand = name not in (*PRINTED, *expected.earlier) and Path(name).is_file()
        if not (output.verified and sha256 and blobs and is_at_hand):
            continue
        had_a_key = REDACTED.encode() in blobs.get(sha256)
        if not had_a_key and sha256_of(Path(name)) != sha256:
            yield name


def _is_another_version(file: EarlierFile, ending: ProgramEnd) -> bool:
    left = (output.recorded.sha256 for output in ending.outputs if output.recorded.name == file.name)
    return Path(file.name).is_file() and sha256_of(Path(file.name)) not in (file.sha256, *left)
