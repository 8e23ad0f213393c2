"""A recorded program is summarised by what a replay verifies of its outputs, and by what a reviewer needs."""

import re
import shlex

from xplearn.campaign.blocks import Block
from xplearn.campaign.summary import Summary
from xplearn.core.data import brief
from xplearn.core.text import counted, listed
from xplearn.custom.program.arm import ProgramResult, VerifiedOutput
from xplearn.custom.program.ending import Execution
from xplearn.custom.rows import TASK

MOST_OUTPUTS = 15
MOST_PACKAGES = 12
_LIKE_A_FIGURE = re.compile(r"\d%|(?<![\w.])\d+\.\d+(?![\w.])|\d ?/ ?\d+(?![\w/])")
NOTHING_VERIFIED = (
    "No result is verified. A replay repeats the program's calls, but no number that the program prints or writes."
)


def summarise_program(result: ProgramResult) -> Summary:
    summary = Summary()
    if reason := result.not_replayed:
        summary.details.append(f"Not checked: that the program replays in isolation; {reason}")
        summary.unchecked.append("that the program replays with no network")
    if result.failed_replays:
        summary.details.append(f"Earlier starts of this run that did not replay: {result.failed_replays:,}")
    if routes := listed(result.refused_routes):
        summary.details.append(f"The program got an error for what cannot be recorded: {routes}")
        summary.notes["refused_routes"] = (
            f"The proxy refused {routes}, and the program went on. If it scores that error as a wrong answer, its"
            " figures are wrong."
        )
    if result.rows_named_later:
        summary.notes["rows_named_later"] = (
            "The author said which fields are the rows after the run had ended, and could see the outputs by then."
            f" Times that rows were named: {result.rows_named_later:,}."
        )
    if files := listed(result.earlier_rows, 5):
        said = (
            f"The table leaves out the rows that were in {files} before this run, so it may differ from what the"
            " program prints. To have all tasks, move that away, and record again with --reuse."
        )
        summary.answer.append(said)
        summary.blocks.append(said)
        summary.notes["earlier_rows"] = said
    if result.execution is None:
        return summary
    parts = [summary, _of_the_outputs(result.execution, result.outputs), _of_the_needs(result.execution)]
    return Summary.joined([*parts, result.execution.traffic.summary()])


def what_is_verified(result: ProgramResult) -> list[str]:
    """Return sentences on the rows and the outputs, to follow the figures of the rows."""
    assert result.results is not None
    tasks = counted(len({str(row[TASK]) for row in result.results.rows}), "task")
    said = [f"That comes from {counted(len(result.results.rows), 'row')} on {tasks}, which a replay must repeat."]
    if whole := listed([output.name for output in result.outputs if not _has_unverified_parts(output)], 5):
        said.append(f"These outputs are verified in full: {whole}.")
    return said + _partly_verified(result.outputs)


def _partly_verified(outputs: list[VerifiedOutput]) -> list[str]:
    names = listed([output.name for output in outputs if _has_unverified_parts(output)], 5)
    return [f"Parts of these outputs are not verified: {names}."] if names else []


def _of_the_outputs(execution: Execution, outputs: list[VerifiedOutput]) -> Summary:
    summary = Summary(blocks=_table(outputs))
    summary.details.append(f"Command, with exit code {execution.exit_code}: {shlex.join(execution.command)}")
    if versions := [f"{name} {version}" for name, version in execution.packages.items()]:
        summary.details.append(f"Packages: {listed(versions, MOST_PACKAGES)}")
    if execution.last_lines:
        figures = [line for line in execution.last_lines if _LIKE_A_FIGURE.search(line)] or execution.last_lines
        quoted = listed([brief(line.strip(), 300) for line in figures[-3:]])
        summary.answer = [f"A replay repeats these lines, among those that the program printed: {quoted}."]
        summary.blocks += ["These are the last printed lines that hold a number and that a replay repeats:"]
        summary.blocks += [f"  | {line}" for line in execution.last_lines]
    elif execution.has_a_verified_number:
        summary.answer = ["A replay repeats the program's files, as far as the table of outputs says."]
    else:
        summary.answer = [NOTHING_VERIFIED]
        summary.unchecked.append("the program's result, since a replay repeats no number in its outputs")
        summary.notes["no_verified_output"] = NOTHING_VERIFIED
    if figure := execution.unverified_figure:
        said = f"A figure that may be a result is not verified, in: {brief(figure, 300)}"
        summary.answer.insert(0, f"{said}.")
        summary.unchecked.append("a figure that may be a result")
        summary.notes["unverified_figure"] = f"{said}."
    if files := listed(execution.unverified_files):
        said = f"The result may be in these files, of which nothing is verified: {files}. Print it to have it verified."
        summary.answer.insert(0, said)
        summary.unchecked.append("files that may hold the result")
        summary.notes["unverified_files"] = said
    if outside := listed(execution.written_outside, 5):
        said = f"These files are neither kept nor verified, since the program wrote them outside its folder: {outside}."
        summary.answer.insert(0, said)
        summary.unchecked.append("the files that the program wrote outside its folder")
        summary.notes["written_outside"] = said
    summary.answer += _partly_verified(outputs)
    if execution.inexact:
        summary.details.append("Not exact: the author's replay differed from the record in times or paths")
    return summary


def _table(outputs: list[VerifiedOutput]) -> list[Block]:
    if not outputs:
        return []
    shown = sorted(outputs, key=lambda output: not output.verified)[:MOST_OUTPUTS]
    table: Block = [["Output", "Verified", "Not verified"], *map(_row, shown)]
    more = len(outputs) - len(shown)
    return [table, f"The evidence lists {counted(more, 'more output')}."] if more else [table]


def _has_unverified_parts(output: VerifiedOutput) -> bool:
    return output.form == "bytes" or bool(output.unverified or output.varying or output.masked)


def _row(output: VerifiedOutput) -> list[str]:
    if output.form == "bytes":
        return [output.name, "nothing", "all of it"]
    part, unverified = output.form.removesuffix("s"), []
    if output.unverified:
        first = ", ".join(place[:40] for place in output.first_unverified[:3])
        unverified.append(f"{counted(output.unverified, part)} ({first}{', ...' if output.unverified > 3 else ''})")
    if output.varying:
        unverified.append(f"{counted(output.varying, 'figure')} in other lines")
    if output.masked:
        unverified.append(f"the durations in {counted(output.masked, part)}")
    return [output.name, counted(output.verified, part), "; ".join(unverified) or "-"]


def _of_the_needs(execution: Execution) -> Summary:
    summary = Summary()
    needed = [f"{need.name} (SHA-256 {need.sha256[:12]})" for need in execution.needs if not need.is_included]
    if needed := [*needed, *execution.private_files]:
        summary.details.append(f"A reviewer also needs: {listed(needed, 5)}")
        summary.notes["needed_files"] = f"The program needs files that the run does not hold: {listed(needed, 50)}."
    if variables := listed(execution.variables, 20):
        summary.details.append(f"A reviewer must set these variables as the author did: {variables}")
        summary.notes["needed_variables"] = (
            f"The program reads these, and the run does not hold their values: {variables}."
        )
    if included := [need.name for need in execution.needs if need.is_included]:
        summary.notes["included_files"] = f"A replay takes these from the record: {listed(included, 50)}."
    return summary
