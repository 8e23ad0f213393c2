"""The program arm stands for a recorded program, and its gate checks that the program made a call.

The program's rows are recorded, so the evidence can be rebuilt without it. Only a replay with its command shows that
those rows follow from the calls.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal, Self

from pydantic import Field, JsonValue

from xplearn.campaign.arm import Arm, ArmGate, Context, Outcome, Pinned, Preparation, Requirements
from xplearn.campaign.outline import Outline
from xplearn.campaign.resources import LocalResources
from xplearn.core.data import brief, digest
from xplearn.core.errors import BadInput, Mismatch, NotReplayable, Stopped
from xplearn.core.events import Notice
from xplearn.core.processes import check_command
from xplearn.core.tables import Row
from xplearn.custom.program import sources
from xplearn.custom.program.environment import BUILT_IN, find_redirects, secrets_in
from xplearn.custom.program.results import claimed
from xplearn.custom.program.settings import NO_CALL, Launch, ProgramEnd, ProgramSettings
from xplearn.custom.rows import ARM, ResultTable, WithRows, checked_rows
from xplearn.gates.verdict import Verdict
from xplearn.providers.variables import Variables
from xplearn.record.cassette import ValueRecord
from xplearn.record.schema import load

STARTED, DID_NOT_REPLAY, ENDED = "started", "did not replay", "ended"


class ProgramResult(WithRows):
    kind: Literal["program"] = "program"
    has_calls: bool
    refused_routes: list[str] = Field(default=[])
    """The program asked for these, and got an error, since they cannot be recorded."""
    failed_replays: int = 0
    """An earlier start of this run counts if it came to its end, but did not reproduce."""
    not_replayed: str | None = None
    """If the run was sealed without a replay, this says why."""


class ProgramArm(Arm):
    result_type = ProgramResult

    kind: Literal["program"] = "program"
    protocol: int = 1
    program: ProgramSettings

    def requirements(self) -> Requirements:
        private = self.program.public is False
        return Requirements(calls_a_model=True, most_calls=None, resources=("command", "redirect"), private=private)

    def outline(self) -> Outline:
        choices = []
        if "score" in map(str.casefold, self.program.may_differ):
            choices = ["The author let the column score differ in a replay, so nothing ties the scores to the replies."]
        was_never_asked = self.program.public is None
        return Outline(
            subjects=[("kind", self.kind)], notes={"authors_choice": choices}, may_be_private=was_never_asked
        )

    def prepare(self, preparation: Preparation) -> Self:
        if not (preparation.model and preparation.model.chosen_by_program):
            raise BadInput("a campaign cannot have an arm of the kind program; use `xplearn record`")
        return self

    @contextmanager
    def connect(self, resources: LocalResources, *, is_new: bool) -> Iterator[Launch]:
        if not resources.command:
            raise BadInput("this run records a program, and holds no command; give it after --, as in -- python exp.py")
        check_command(resources.command)
        variables, names = Variables.load(), self.program.endpoints
        found = find_redirects([*(name for name in names if name not in BUILT_IN), *resources.redirect], variables)
        if found.variables != self.program.variables:
            name = min(dict(found.variables.items() ^ self.program.variables.items()))
            raise BadInput(
                f"{name} is not set or redirected as it was when this run began;"
                " use the same variables and --redirect flags as then"
            )
        pinned = Pinned(sources.pin(resources.command), found.endpoints)
        with claimed(self.program.results):
            yield Launch(resources.command, pinned, secrets_in(variables))

    def pinned(self, session: Any) -> Pinned:
        launch: Launch = session
        return launch.pinned

    def run(self, context: Context) -> Outcome:
        cassette = context.recorder.cassette
        if not (context.client and context.client.model.chosen_by_program):
            raise Mismatch(f"{cassette.path}: the manifest's model is not that of a program")
        values = list(context.recorder.remaining_values())

        def note(name: str, value: JsonValue = None) -> None:
            record = ValueRecord(name=name, inputs=digest(None), value=value)
            cassette.add(record)
            values.append(record)

        with context.until_stopped():
            if context.live:
                note(STARTED)
                try:
                    note(ENDED, self._record_and_replay(context.live, context).plain())
                except _DoesNotReplay:
                    note(DID_NOT_REPLAY)
                    raise
            elif not (values and values[-1].name == ENDED):
                raise Stopped(f"{cassette.path}: the program did not come to its end")
        result = ProgramResult(
            has_calls=cassette.overlaps, failed_replays=sum(v.name == DID_NOT_REPLAY for v in values)
        )
        if context.stopped:
            return Outcome(result)
        ending = load(ProgramEnd, values[-1].value, f"{cassette.path}, the value {brief(ENDED)}")
        table = None if ending.rows is None else self._table(ending.rows, str(cassette.path))
        return Outcome(result.model_copy(update={"results": table, **ending.model_dump(exclude={"rows"})}))

    def _record_and_replay(self, launch: Launch, context: Context) -> ProgramEnd:
        from xplearn.custom.program import isolation, recording, replaying  # these load the HTTP server

        ending, doubt = recording.record(self.program, launch, context)
        if not context.recorder.cassette.overlaps:  # it made no call
            return ending
        self._check_names(ending.rows or [], context.run)
        try:
            sources.check_pinned(launch.pinned.code, launch.command)
        except Mismatch as error:
            raise Stopped(
                f"while the program ran, {str(error).partition(': ')[2]}; resume to run the code as it is now"
            ) from None
        if reason := isolation.why_not_isolated():
            ending = ending.model_copy(update={"not_replayed": f"a replay must cut the network, and {reason}"})
            if not doubt:
                return ending
        how = f"in a copy of this folder, because of this: {doubt}" if reason else "with no network"
        context.emit(Notice(context.unit, f"The program has ended. It now runs again from the record, {how}."))
        recorded = replaying.Expected(self.program, context.recorder.cassette, launch.pinned.code, ending.rows)
        try:
            replaying.replay(recorded, launch.command, context.emit, context.stop_signal)
        except (NotReplayable, Mismatch) as error:
            if doubt:
                stop = _DoesNotReplay if isinstance(error, Mismatch) else Stopped
                raise stop(
                    f"{doubt}, and no replay shows that the results are the same with every answer whole: {error}."
                    " Resume, and the program gets each recorded answer at once"
                ) from None
            if isinstance(error, NotReplayable):
                return ending.model_copy(update={"not_replayed": str(error).partition(":")[0]})
            raise _DoesNotReplay(
                f"the run does not replay, so it is not accepted: {error}. Mend the program and resume. If that changes"
                f" its requests, or you add a flag, record a new run with --reuse {context.run}"
            ) from None
        return ending

    def _check_names(self, rows: list[dict[str, Any]], run: str) -> None:
        settings, advice = self.program, f"record a new run with --reuse {run}"
        for name in settings.may_differ:
            if not any(name in row for row in rows):
                raise Stopped(f"--may-differ {name}: no column of {settings.results} has that name; {advice}")
        if settings.against is not None and all(row.get(ARM) != settings.against for row in rows):
            raise Stopped(f"--against {settings.against}: no arm of {settings.results} has that name; {advice}")

    def _table(self, rows: list[dict[str, Any]], source: str) -> ResultTable:
        try:
            rows = checked_rows(Row(f"{source}, row {number}", row) for number, row in enumerate(rows, 1))
        except BadInput as error:
            raise Mismatch(str(error)) from None
        return ResultTable.of(rows, self.program.against, self.program.may_differ)


class _DoesNotReplay(Stopped):
    pass


class CallsRecorded(ArmGate[ProgramArm, ProgramResult]):
    """The program made a call through the proxy. Otherwise nothing shows where its rows came from."""

    judges = ProgramArm
    required_from_protocol = 1
    name: Literal["calls_recorded"] = "calls_recorded"

    def judge(self, arms: Mapping[str, ProgramArm], results: Mapping[str, ProgramResult]) -> Verdict:
        if all(result.has_calls for result in results.values()):
            return self.verdict(True, "the program's calls went through the proxy")
        return self.verdict(False, NO_CALL)
