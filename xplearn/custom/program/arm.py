"""The program arm stands for a recorded program, and its gate checks that the program made a call.

The program's rows are recorded, so the evidence can be rebuilt without it. Only a replay with its command shows that
those rows follow from the calls.
"""

import secrets
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal, Self

from pydantic import Field, JsonValue

from xplearn.campaign.arm import Arm, ArmGate, Context, Outcome, Pinned, Preparation, Requirements
from xplearn.campaign.outline import Outline
from xplearn.campaign.resources import LocalResources
from xplearn.campaign.reusing import open_source
from xplearn.campaign.run_record import RunRecord
from xplearn.core.data import Data, canonical, digest, field_of, parse, unless_empty
from xplearn.core.errors import BadInput, Mismatch, Stopped
from xplearn.core.processes import check_command
from xplearn.core.tables import Row
from xplearn.custom.program.ending import DID_NOT_REPLAY, ENDED, STARTED, Execution, Output, ProgramEnd, ProgramStart
from xplearn.custom.program.outputs import Form
from xplearn.custom.program.redacting import secrets_in_command
from xplearn.custom.program.results import claimed
from xplearn.custom.program.settings import FILES, NO_CALL, WEB, Launch, ProgramSettings, ResultFiles
from xplearn.custom.program.stored import StoredProgram, ending_in, starts_in
from xplearn.custom.program.tapes import tapes_of
from xplearn.custom.rows import ResultTable, WithRows, checked_rows
from xplearn.gates.verdict import Verdict
from xplearn.providers.variables import Variables
from xplearn.proxy.program import sources
from xplearn.proxy.program.environment import BUILT_IN, find_redirects, secrets_in
from xplearn.proxy.program.launching import surroundings
from xplearn.record.cassette import ValueRecord

MOST_LISTED = 20


class VerifiedOutput(Data):
    name: str
    form: Form
    verified: int
    unverified: int
    first_unverified: list[str]
    """These are the numbers of lines, or the paths of fields."""
    masked: int = unless_empty(0)
    """So many of the verified parts have a duration, which is not verified."""
    varying: int = unless_empty(0)
    """So many figures in the verified lines do not repeat."""

    @classmethod
    def of(cls, output: Output) -> Self:
        figures = set(output.varying_figures)
        whole = [place for place in output.unverified if place not in figures]
        counts = {
            "verified": output.verified,
            "unverified": len(whole),
            "masked": output.masked,
            "varying": len(figures),
        }
        return cls(name=output.recorded.name, form=output.form, first_unverified=whole[:MOST_LISTED], **counts)


class ProgramResult(WithRows):
    kind: Literal["program"] = "program"
    has_calls: bool
    refused_routes: list[str] = Field(default=[])
    """The program asked for these, and got an error, since they cannot be recorded."""
    failed_replays: int = 0
    """An earlier start of this run counts if it came to its end, but did not reproduce."""
    not_replayed: str | None = None
    """If the run was sealed without an isolated replay, this says why."""
    execution: Execution | None = unless_empty(None)
    outputs: list[VerifiedOutput] = unless_empty([])
    earlier_rows: list[str] = unless_empty([])
    """These files held rows before the run, which are left out."""
    rows_named_later: int = unless_empty(0)
    """`finalize` named the rows so many times, after the author could see the outputs."""


class ProgramArm(Arm):
    result_type = ProgramResult

    kind: Literal["program"] = "program"
    protocol: int = 1
    program: ProgramSettings

    def requirements(self) -> Requirements:
        private = self.program.public is False
        units = [FILES, WEB] if self.program.keeps_outputs else []
        resources = ("command", "redirect", "include")
        return Requirements(calls_a_model=True, most_calls=None, resources=resources, private=private, units=units)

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
        keys = [*secrets_in(variables), *secrets_in_command(resources.command)]
        with claimed(self.program.results):
            source = open_source(resources.reuse, resources.root) if resources.reuse else None
            reused = source.folder.id if source else None
            yield Launch(resources.command, pinned, keys, resources.include, _seed_for(source), reused)

    def pinned(self, session: Any) -> Pinned:
        launch: Launch = session
        return launch.pinned

    def run(self, context: Context) -> Outcome:
        cassette = context.recorder.cassette
        if not (context.client and context.client.model.chosen_by_program):
            raise Mismatch(f"{cassette.path}: the manifest's model is not that of a program")
        values = list(context.recorder.remaining_values())
        units = context.worker_pool.contexts
        for name in self.requirements().units:
            deque(units[f"{context.unit}-{name}"].recorder.remaining_values(), maxlen=0)

        def note(name: str, value: JsonValue = None) -> None:
            record = ValueRecord(name=name, inputs=digest(None), value=parse(canonical(value)))  # as it is read back
            cassette.add(record)
            values.append(record)

        with context.until_stopped():
            if context.live:
                from xplearn.custom.program import live  # it loads the HTTP server

                tapes = tapes_of(context.unit, {name: unit.recorder.cassette for name, unit in units.items()})
                starts = starts_in(values, cassette.path)
                start = ProgramStart(seed=starts[0].seed if starts else context.live.seed, surroundings=surroundings())
                note(STARTED, start.plain() if self.program.keeps_outputs else None)
                try:
                    note(ENDED, live.record_and_replay(self.program, context, tapes, starts, start).plain())
                except live.DoesNotReplay:
                    note(DID_NOT_REPLAY)
                    raise
                live.tidy_up(context)
            elif ending_in(values, cassette.path) is None:
                raise Stopped(f"{cassette.path}: the program did not come to its end")
        failed_replays = sum(value.name == DID_NOT_REPLAY for value in values)
        result = ProgramResult(has_calls=cassette.overlaps, failed_replays=failed_replays)
        if context.stopped or (ending := ending_in(values, cassette.path)) is None:
            return Outcome(result)
        found = {
            "results": self._table(ending, str(cassette.path)),
            "refused_routes": ending.refused_routes,
            "not_replayed": ending.not_replayed,
            "execution": ending.execution,
            "earlier_rows": ending.earlier_rows,
            "outputs": sorted(map(VerifiedOutput.of, ending.outputs), key=lambda output: output.name),
            "rows_named_later": sum(bool(field_of(value.value, "named_later")) for value in values),
        }
        return Outcome(result.model_copy(update=found))

    def _table(self, ending: ProgramEnd, source: str) -> ResultTable | None:
        if ending.rows is None:
            return None
        try:
            rows = checked_rows(Row(f"{source}, row {number}", row) for number, row in enumerate(ending.rows, 1))
        except BadInput as error:
            raise Mismatch(str(error)) from None
        files: ResultFiles | ProgramSettings = ending.named_later or self.program
        return ResultTable.of(rows, files.against, files.may_differ)


def _seed_for(source: RunRecord | None) -> int:
    """Draw a new seed. With another than that of a reused run, few of the requests might be the same."""
    starts = StoredProgram.of(source).starts if source and source.is_of_a_program else []
    return starts[0].seed if starts else secrets.randbelow(2**32)


class CallsRecorded(ArmGate[ProgramArm, ProgramResult]):
    """The program made a call through the proxy. Otherwise nothing shows where its rows came from."""

    judges = ProgramArm
    required_from_protocol = 1
    name: Literal["calls_recorded"] = "calls_recorded"

    def judge(self, arms: Mapping[str, ProgramArm], results: Mapping[str, ProgramResult]) -> Verdict:
        if all(result.has_calls for result in results.values()):
            return self.verdict(True, "the program's calls went through the proxy")
        return self.verdict(False, NO_CALL)
