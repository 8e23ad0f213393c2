"""A recording ends with a replay, which finds the outputs that repeat and the files that a reviewer needs."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from xplearn.campaign.arm import Context
from xplearn.core.errors import Mismatch, Stopped
from xplearn.core.events import Notice
from xplearn.core.files import MB
from xplearn.core.text import listed
from xplearn.custom.program import outputs
from xplearn.custom.program.ending import EarlierFile, Execution, NeededFile, Output, ProgramEnd, Version
from xplearn.custom.program.noted import names_of, sha256_of, with_their_neighbours
from xplearn.custom.program.recording import Recording
from xplearn.custom.program.redacting import shown_command, without_keys
from xplearn.custom.program.replaying import Expected, Failed, Replay, private_files, replayed
from xplearn.custom.program.settings import Launch, ProgramSettings
from xplearn.custom.program.tapes import Tapes
from xplearn.custom.program.written import Written, counterparts
from xplearn.providers.variables import Variables
from xplearn.proxy.program.folder import listing_of, may_hold_secrets
from xplearn.proxy.program.launching import PRINTED
from xplearn.proxy.program.sources import FILE, is_source
from xplearn.proxy.tolerance import Tolerance
from xplearn.record.blobs import Blobs

OUTPUTS_LIMIT = 256 * MB
"""Outputs are kept up to this size in all, the smallest first."""
EARLIER_LIMIT = 256 * MB
"""This limits the earlier contents of the files that the program changed, and also the files that are included."""
MOST_OUTPUTS = 10_000
MOST_LAST_LINES = 12
MOST_DIFFERENCES = 50
_OF_ANY_SHELL = ("HOME", "PATH", "PWD", "TMPDIR", "LANG", "TERM", "COLUMNS", "PYTHONPATH")


class Closing:
    def __init__(
        self, settings: ProgramSettings, launch: Launch, context: Context, tapes: Tapes, recording: Recording
    ) -> None:
        self._settings, self._launch, self._context, self._tapes = settings, launch, context, tapes
        self._recording = recording
        self._private_files = private_files(listing_of(Path()))

    def replay(self, live: Tolerance, seed: int, not_isolated: str | None) -> ProgramEnd:
        """Return the run's end, or raise Mismatch if the program does not replay."""
        recording, earlier = self._recording, self._recording.earlier
        restorable = [name for name in earlier.before if self._earlier_content(name) is not None]
        alone = Expected(
            settings=self._settings,
            tapes=self._tapes,
            code=self._launch.pinned.code,
            seed=seed,
            starts=[*live.recorded, live.now],
            ended_at=time.time(),
            exit_code=recording.exit_code,
            result_files=self._settings.result_files if self._settings.results else None,
            rows=recording.rows,
            made=[name for name in earlier.changes if name not in earlier.before],
            earlier={name: partial(self._restored, name) for name in restorable},
            outside=self._within_reach(self._included()),
            secrets=recording.written.secrets,
            is_the_first=True,
            has_private_files=False,
        )
        with ExitStack() as stack:
            replay, expected = self._first_that_replays(alone, stack)
            # Someone else changed these while the program ran, so a reviewer will have them as they are now.
            if others := [name for name in restorable if name not in replay.written.changes]:
                expected = self._without(others, expected)
                if any(earlier.before[name].size for name in others):
                    stack.close()
                    replay, expected = self._first_that_replays(expected, stack)
            ending = ProgramEnd(rows=recording.rows, refused_routes=recording.refused_routes, not_replayed=not_isolated)
            if (blobs := self._tapes.blobs) is None:  # a run of release 0.2.0 has no place for more
                return ending
            pinned = list(_outputs(recording.written, replay, blobs))
            execution = Execution(
                command=shown_command(self._launch.command, recording.written.secrets),
                exit_code=recording.exit_code,
                packages=recording.noted.packages(),
                traffic=recording.traffic,
                needs=self._needs(replay, expected, blobs),
                private_files=_described(self._private_files) if expected.has_private_files else [],
                last_lines=_last_lines([output for output, _ in pinned], blobs),
                unverified_figure=_unverified_figure([output for output, _ in pinned], blobs),
                variables=self._authors_variables(),
                has_a_verified_number=bool(recording.rows) or any(has_a_number for _, has_a_number in pinned),
                inexact=[*live.differences, *replay.tolerance.differences][:MOST_DIFFERENCES],
            )
            found = {"execution": execution, "outputs": [output for output, _ in pinned], "made": alone.made}
            return ending.model_copy(update=found | {"earlier": self._keep_earlier(list(expected.earlier), blobs)})

    def _first_that_replays(self, alone: Expected, stack: ExitStack) -> tuple[Replay, Expected]:
        """Replay with the folder alone. If that fails, add what else the program has read on this machine."""
        context = self._context
        read = with_their_neighbours(self._recording.noted.data_files(), Path.home())
        outside = {**self._within_reach(read), **alone.outside}
        attempts = [alone]
        if outside != alone.outside:
            attempts.append(replace(alone, outside=outside))
        if self._private_files and not alone.has_private_files:
            attempts.append(replace(alone, outside=outside, has_private_files=True))
        for expected in attempts:
            try:
                replay = replayed(expected, self._launch.command, context.emit, context.stop_signal)
                return stack.enter_context(replay), expected
            except Failed as failure:
                if expected is attempts[-1]:
                    failure.show(context.unit, context.emit)
                    raise Mismatch(f"{failure}{self._what_was_lost()}") from None
                context.emit(Notice(context.unit, "That failed, so it runs again with more of your files."))
        raise AssertionError("the last attempt returns or raises")

    def _what_was_lost(self) -> str:
        earlier = self._recording.earlier
        files = [name for name, stamp in earlier.before.items() if stamp.kind == "file"]
        lost = [name for name in files if self._earlier_content(name) is None]
        if lost:
            return f". The program changed files that were too large to keep, or hold a key: {listed(lost, 3)}"
        if changed := self._recording.noted.changed_files():
            return f". A replay cannot undo what the program wrote outside its folder: {listed(changed, 3)}"
        return ". If it needs files from outside its folder, name them with --include"

    def _authors_variables(self) -> list[str]:
        given = {*self._settings.variables, *self._settings.keys, *_OF_ANY_SHELL}
        read = self._recording.noted.variables()
        return [name for name in read if name in os.environ and name not in given]

    def _earlier_content(self, name: str) -> bytes | None:
        content = self._recording.earlier.content(name)
        return None if content is None else without_keys(content, self._recording.written.secrets)

    def _restored(self, name: str) -> bytes:
        return self._earlier_content(name) or b""

    def _without(self, others: Sequence[str], expected: Expected) -> Expected:
        """Return what to expect if these files are not the program's. Raise Stopped if any is part of its code."""
        self._recording.earlier.disown(others)
        if code := [name for name in others if FILE + name in expected.code]:
            raise Stopped(f"while the program ran, {listed(code, 5)} changed; resume to run the code as it is now")
        return replace(expected, earlier={name: was for name, was in expected.earlier.items() if name not in others})

    def _keep_earlier(self, changed: Sequence[str], blobs: Blobs) -> list[EarlierFile]:
        if sum(self._recording.earlier.before[name].size for name in changed) > EARLIER_LIMIT:
            raise Stopped(
                f"the program changes files that held more than {EARLIER_LIMIT // MB} MB before it began, which is too"
                f" much to store for a reviewer: {listed(changed, 3)}"
            )
        return [EarlierFile(name=name, sha256=blobs.add(self._restored(name))) for name in changed]

    def _included(self) -> list[Path]:
        """Return the files that the author listed with --include."""
        listed_paths = [Path(name).expanduser().resolve() for name in self._launch.included]
        files = (file for path in listed_paths for file in (path.rglob("*") if path.is_dir() else [path]))
        return sorted(file for file in files if file.is_file() and not may_hold_secrets(file))

    def _within_reach(self, files: Sequence[Path]) -> dict[str, Path]:
        return {name: path for path in files for name in names_of(path, Path.cwd(), Path.home())}

    def _needs(self, replay: Replay, expected: Expected, blobs: Blobs) -> list[NeededFile]:
        workspace, included = replay.workspace, set(self._included())
        read = set(with_their_neighbours(replay.noted.data_files(), workspace.home))
        places = {name: path for name, path in expected.outside.items() if isinstance(path, Path)}
        needed = {name: path for name, path in places.items() if workspace.place_of(name) in read}
        for path in sorted(included - set(needed.values())):
            needed |= self._within_reach([path])
        for path in read:
            is_own_code = path.is_relative_to(workspace.original) and is_source(path.name)  # it may be installed
            if not (path.is_relative_to(workspace.scratch) or is_own_code):
                needed[path.as_posix()] = path
        if sum(path.stat().st_size for path in included) > EARLIER_LIMIT:
            raise Stopped(f"--include: these files hold more than the limit of {EARLIER_LIMIT // MB} MB")
        return [self._needed(name, path, blobs if path in included else None) for name, path in sorted(needed.items())]

    def _needed(self, name: str, path: Path, keep_in: Blobs | None) -> NeededFile:
        content = without_keys(path.read_bytes(), self._recording.written.secrets) if keep_in else None
        if keep_in is None or content is None or name.startswith("/"):
            return NeededFile(name=name, sha256=sha256_of(path), size=path.stat().st_size)
        return NeededFile(name=name, sha256=keep_in.add(content), size=len(content), is_included=True)


def _described(files: Sequence[str]) -> list[str]:
    """Return the names of the private files, and for `.env` those of its variables."""
    names = listed(list(Variables.load().dotenv), 30)
    return [f"{name}, with {names}" if name == ".env" and names else name for name in files]


def _outputs(recorded: Written, replay: Replay, blobs: Blobs) -> Iterator[tuple[Output, bool]]:
    """Yield each output, and whether a verified part of it holds a number.

    A file that the replay does not write too may be someone else's, such as a note that the user saved meanwhile. So
    only its name is kept.
    """
    pairs, room, mask = counterparts(recorded.names, replay.written.names), OUTPUTS_LIMIT, replay.tolerance.masked

    def size(name: str) -> int:
        return stamp.size if (stamp := recorded.changes.get(name)) else 0

    for name in sorted(recorded.names, key=size)[:MOST_OUTPUTS]:
        room -= 2 * size(name)
        content = recorded.content(name) if name in pairs and room >= 0 else None
        again = replay.written.content(pairs[name]) if content is not None else None
        if content is None or again is None:
            version = Version(name=name, sha256=None)
            yield Output(recorded=version, replayed=None, form="bytes", verified=0, unverified=[]), False
        elif content or name not in PRINTED:
            parts = outputs.parts_of(name, content, mask)
            pins = outputs.pins_of(parts, outputs.parts_of(name, again, mask))
            output = Output(
                recorded=Version(name=name, sha256=blobs.add(content)),
                replayed=Version(name=pairs[name], sha256=blobs.add(again)),
                form=parts.form,
                verified=pins.verified,
                unverified=pins.unverified,
            )
            yield output, pins.has_a_number


def _unverified_figure(pinned: Sequence[Output], blobs: Blobs) -> str:
    for output in pinned:
        if output.recorded.name in PRINTED and output.recorded.sha256:
            lines = outputs.lines_of(blobs.get(output.recorded.sha256).decode())
            last_first = reversed(list(enumerate(lines, 1)))
            if last := next(((number, line) for number, line in last_first if outputs.may_be_a_result(line)), None):
                return last[1][:300] if str(last[0]) in output.unverified else ""
    return ""


def _last_lines(pinned: Sequence[Output], blobs: Blobs) -> list[str]:
    """Return the last verified lines with a number, of standard output or else of standard error."""
    for output in pinned:
        if output.recorded.name in PRINTED and output.recorded.sha256:
            lines, unverified = outputs.lines_of(blobs.get(output.recorded.sha256).decode()), set(output.unverified)
            kept = [line for number, line in enumerate(lines, 1) if str(number) not in unverified]
            if with_numbers := [line for line in kept if len(line) <= 300 and any(map(str.isdigit, line))]:
                return with_numbers[-MOST_LAST_LINES:]
    return []
