"""A recording ends with a replay, which finds the outputs that repeat and the files that a reviewer needs."""

import os
import re
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from xplearn.campaign.arm import Context
from xplearn.core.errors import Mismatch, Stopped
from xplearn.core.events import Notice
from xplearn.core.files import MB
from xplearn.core.text import listed
from xplearn.custom.program.ending import EarlierFile, Execution, NeededFile, ProgramEnd
from xplearn.custom.program.noted import names_of, sha256_of, with_their_neighbours
from xplearn.custom.program.pinning import last_lines, pinned_outputs, unverified_figure, unverified_files
from xplearn.custom.program.recording import Recording
from xplearn.custom.program.redacting import shown_command, without_keys
from xplearn.custom.program.replaying import Content, Expected, Failed, Replay, private_files, replayed
from xplearn.custom.program.results import files_with_earlier_rows
from xplearn.custom.program.settings import Launch, ProgramSettings
from xplearn.custom.program.tapes import Tapes
from xplearn.custom.program.written import counterparts
from xplearn.providers.variables import Variables
from xplearn.proxy.program import sources
from xplearn.proxy.program.environment import personal_variables, secret_variables
from xplearn.proxy.program.folder import listing_of, may_hold_secrets
from xplearn.proxy.program.launching import SHELL_SCRIPTS, without_hooks
from xplearn.proxy.program.sources import is_source
from xplearn.proxy.tolerance import Tolerance
from xplearn.record.blobs import Blobs
from xplearn.record.journal import FILE

EARLIER_LIMIT = 256 * MB
"""This limits the earlier contents of the files that the program changed, and also the files that are included."""
MOST_DIFFERENCES = 50
_OF_ANY_SHELL = ("HOME", "PATH", "PWD", "TMPDIR", "LANG", "TERM", "COLUMNS", "PYTHONPATH")
_IN_A_SCRIPT = re.compile(r"\$\{?(\w+)")
_IN_OTHER_CODE = re.compile(r"(?i)env(?:\.|\[[\"']|\([\"'])(\w+)")


class Closing:
    def __init__(
        self, settings: ProgramSettings, launch: Launch, context: Context, tapes: Tapes, recording: Recording
    ) -> None:
        self._settings, self._launch, self._context, self._tapes = settings, launch, context, tapes
        self._recording = recording
        self._private_files = private_files(listing_of(Path()))
        # A run of release 0.2.0 has no place for their names.
        self._secret_variables = secret_variables(Variables.load()) if tapes.blobs else []
        self._given = {*settings.variables, *settings.keys, *self._secret_variables, *_OF_ANY_SHELL}
        """A reviewer need not set these."""

    def replay(self, live: Tolerance, seed: int, not_isolated: str | None) -> ProgramEnd:
        """Return the run's end, or raise Mismatch if the program does not replay."""
        recording, earlier = self._recording, self._recording.earlier
        restorable = [name for name in earlier.before if self._earlier_content(name) is not None]
        links = [name for name, stamp in earlier.before.items() if stamp.kind == "link"]
        variables = self._authors_variables()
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
            made=[name for name in earlier.changes if name not in earlier.before or name in links],
            earlier={name: partial(self._restored, name) for name in restorable},
            outside=self._within_reach(self._included()),
            secrets=recording.written.secrets,
            is_the_first=True,
            shuffles=True,
            secret_variables=self._secret_variables,
            withheld=[name for name in personal_variables() if name not in variables],
            had_a_dotenv=".env" in self._private_files,
            has_private_files=False,
        )
        with ExitStack() as stack:
            replay, expected = self._beside_the_users_files(alone, stack)
            replay, expected = self._without_the_users_files(replay, expected, stack)
            edited_code = self._edited_code(expected)
            ending = ProgramEnd(rows=recording.rows, refused_routes=recording.refused_routes, not_replayed=not_isolated)
            if (blobs := self._tapes.blobs) is None:  # a run of release 0.2.0 has no place for more
                return ending
            own = {name: stamp for name, stamp in recording.written.changes.items() if name in earlier.changes}
            pinned = list(pinned_outputs(replace(recording.written, changes=own), replay, blobs))
            if not expected.withheld:
                variables = sorted({*variables, *self._other_variables(expected, alone.withheld)})
            needed_files = self._described(self._private_files) if expected.has_private_files else []
            lost = [f"{name}, which is too large to keep or holds a key" for name in self._lost() if name in own]
            execution = Execution(
                command=shown_command(self._launch.command, recording.written.secrets),
                exit_code=recording.exit_code,
                packages=recording.noted.packages(),
                traffic=recording.traffic,
                needs=self._needs(replay, expected, blobs),
                private_files=[*needed_files, *lost[:MOST_DIFFERENCES]],
                last_lines=last_lines(pinned),
                unverified_figure=unverified_figure(pinned),
                unverified_files=[] if recording.rows else unverified_files(pinned),
                variables=variables,
                has_a_verified_number=bool(recording.rows) or any(one.has_a_number for one in pinned),
                written_outside=self._written_outside(),
                inexact=[*live.differences, *replay.tolerance.differences][:MOST_DIFFERENCES],
            )
            found = {
                "execution": execution,
                "outputs": [one.output for one in pinned],
                "made": expected.made,
                "earlier": self._keep_earlier(list(expected.earlier), blobs),
                "secret_variables": self._secret_variables,
                "had_a_dotenv": expected.had_a_dotenv,
                "edited_code": edited_code,
                "earlier_rows": files_with_earlier_rows(recording.written, alone.result_files),
            }
            return ending.model_copy(update=found)

    def _beside_the_users_files(self, alone: Expected, stack: ExitStack) -> tuple[Replay, Expected]:
        """Replay with the files that are known to be the user's, since the program may have waited for one."""
        if theirs := self._recording.earlier.of_the_user(self._launch.command).intersection(alone.made):
            beside_them = replace(alone, made=[name for name in alone.made if name not in theirs])
            with suppress(Failed):
                return self._replayed(beside_them, stack), beside_them
        return self._first_that_replays(alone, stack)

    def _without_the_users_files(self, replay: Replay, expected: Expected, stack: ExitStack) -> tuple[Replay, Expected]:
        """A change that the replay does not make too was someone else's. A reviewer has that file as it is now."""
        earlier, again = self._recording.earlier, replay.written.changes
        paired, claimed = counterparts(earlier.changes, again), earlier.claimed()
        changed = [name for name in expected.earlier if name not in again]
        made = earlier.changes.keys() - earlier.before.keys() - paired.keys() - claimed
        earlier.disown({*changed, *made})
        if changed:
            self._edited_code(expected := replace(expected, earlier=_without(expected.earlier, changed)))
            stack.close()
            replay, expected = self._first_that_replays(expected, stack)
        if made.intersection(expected.made):
            beside_them = replace(expected, made=[name for name in expected.made if name not in made])
            with suppress(Failed):  # if they are in the program's way, every replay goes without them
                return self._replayed(beside_them, stack), beside_them
        return replay, expected

    def _edited_code(self, expected: Expected) -> dict[str, str | None]:
        """Return the new hash of each source file that the user has edited. Raise Stopped if the program ran one."""
        command = self._launch.command
        now, rewritten = sources.pin(command), {FILE + name for name in expected.earlier}
        edited = {
            key: now.get(key) for key, was in expected.code.items() if now.get(key) != was and key not in rewritten
        }
        ran = {*self._recording.noted.sources(), *map(os.path.relpath, filter(None, command))}
        names = [key.removeprefix(FILE) for key in edited]
        if names and not self._is_python_alone:
            ran.update(name for name in names if not name.endswith(".py"))
        if code := [name for name in names if name in ran or not self._tapes.blobs]:
            raise Stopped(f"while the program ran, {listed(code, 5)} changed; resume to run the code as it is now")
        return edited

    def _replayed(self, expected: Expected, stack: ExitStack) -> Replay:
        context = self._context
        return stack.enter_context(replayed(expected, self._launch.command, context.emit, context.stop_signal))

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
        if alone.withheld:  # the private files come last again, so that they are not asked for in vain
            attempts += [replace(one, withheld=()) for one in attempts if one.outside == outside]
        for expected in attempts:
            try:
                return self._replayed(expected, stack), expected
            except Failed as failure:
                if expected is attempts[-1]:
                    failure.show(context.unit, context.emit)
                    raise Mismatch(f"{failure}{self._what_was_lost()}") from None
                context.emit(
                    Notice(context.unit, "That failed, so it runs again with more of your files or variables.")
                )
        raise AssertionError("the last attempt returns or raises")

    def _lost(self) -> list[str]:
        """Return the files that the program changed, and whose earlier contents could not be kept."""
        files = [name for name, stamp in self._recording.earlier.before.items() if stamp.kind == "file"]
        return [name for name in files if self._earlier_content(name) is None]

    def _what_was_lost(self) -> str:
        if cause := without_hooks(self._launch.command):
            return f". {cause.removesuffix('.')}"
        if lost := self._lost():
            return f". The program changed files that were too large to keep, or hold a key: {listed(lost, 3)}"
        if changed := self._recording.noted.changed_files():
            return f". A replay cannot undo what the program wrote outside its folder: {listed(changed, 3)}"
        return ". If it needs files from outside its folder, name them with --include"

    def _written_outside(self) -> list[str]:
        paths = self._recording.noted.results_outside()[:MOST_DIFFERENCES]
        return [next(iter(names_of(path, Path.cwd(), Path.home())), path.as_posix()) for path in paths]

    def _authors_variables(self) -> list[str]:
        """Return the variables that the program's own code reads, and that a reviewer must therefore set."""
        command = " ".join(self._launch.command)
        named = set(_IN_A_SCRIPT.findall(command))
        for path in (Path(key.removeprefix(FILE)) for key in self._launch.pinned.code):
            is_a_script = path.suffix in SHELL_SCRIPTS
            is_in_use = path.name in command if is_a_script else not self._is_python_alone
            if is_in_use and path.suffix != ".py" and path.is_file():
                named.update(
                    (_IN_A_SCRIPT if is_a_script else _IN_OTHER_CODE).findall(path.read_text(errors="replace"))
                )
        read = {*self._recording.noted.variables(), *named.intersection(personal_variables())}
        return sorted(name for name in read if name in os.environ and name not in self._given)

    @cached_property
    def _is_python_alone(self) -> bool:
        """Only Python notes the code and the variables that it reads."""
        return self._recording.earlier.is_watched and "Node" not in self._recording.noted.packages()

    def _other_variables(self, expected: Expected, withheld: Collection[str]) -> list[str]:
        """Return those of the variables for want of which a replay has failed. Halving finds them."""
        of_libraries = self._recording.noted.variables_of_libraries()
        suspects = [name for name in withheld if name not in self._given]
        groups = [[name for name in suspects if (name in of_libraries) is is_read] for is_read in (True, False)]
        needed: list[str] = []
        while groups:
            if not (group := groups.pop()):
                continue
            without_them = replace(expected, withheld=[*expected.withheld, *group])
            try:
                with ExitStack() as stack:
                    self._replayed(without_them, stack)
                expected = without_them
            except Failed:
                if len(group) == 1:
                    needed += group
                else:
                    groups += [group[::2], group[1::2]]
        return needed

    def _described(self, files: Sequence[str]) -> list[str]:
        """Return the names of the private files, and for `.env` those of the variables that a replay does not set."""
        names = listed([name for name in Variables.load().dotenv if name not in self._given], 30)
        return [f"{name}, with {names}" if name == ".env" and names else name for name in files]

    def _earlier_content(self, name: str) -> bytes | None:
        content = self._recording.earlier.content(name)
        return None if content is None else without_keys(content, self._recording.written.secrets)

    def _restored(self, name: str) -> bytes:
        return self._earlier_content(name) or b""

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


def _without(earlier: Mapping[str, Content], names: Collection[str]) -> dict[str, Content]:
    return {name: content for name, content in earlier.items() if name not in names}
