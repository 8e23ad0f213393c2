"""`xplearn finalize` and `xplearn replay` work from a run's record alone, with no key and no network."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context

from xplearn.cli import options
from xplearn.cli.terminal import note, note_next, say, say_json
from xplearn.core.errors import BadInput, Mismatch, OtherRelease


@options.shared(options.for_results)
def finalize(
    context: Context,
    run: options.Run,
    code: options.Code = None,
    root: options.Root = Path(),
    as_json: options.Json = False,
) -> int:
    """Rebuild a run's evidence and report from its record, offline.

    With --results, it reads rows from the files that a recorded program wrote, and adds them to the run.
    """
    from xplearn.campaign import runner
    from xplearn.cli.execute import RunOptions, conclude
    from xplearn.cli.screen import progress_only
    from xplearn.record.folder import find_run

    resources = options.resources(context)
    if flags := options.result_flags(context):
        from xplearn.custom.program.naming_rows import name_rows

        output = runner.amend(find_run(run, root), lambda record: name_rows(record, flags), progress_only())
    else:
        output = runner.finalize(find_run(run, root), progress_only())
    status = conclude(output, RunOptions(as_json=as_json), resources)
    if output.evidence.status == "unfinished":
        note_next("Go on with", "resume", run, *resources.flags(["root", "code"]))
    return status


def replay(
    context: Context,
    runs: Annotated[
        list[str] | None, Argument(metavar="RUN", help="The runs to check. By default every run in --root.")
    ] = None,
    code: options.Code = None,
    root: options.Root = Path(),
    as_json: options.Json = False,
) -> int:
    """Check offline that a run's results follow from its record.

    It runs the experiment again on the recorded replies, and compares every figure and verdict with the stored ones.
    For a run that `xplearn record` made, end with -- and the program's command.
    """
    from xplearn.campaign import runner
    from xplearn.campaign.programs import AS_RECORDED, NoCommand, program_of
    from xplearn.cli.screen import progress_only
    from xplearn.record.folder import all_runs, find_run

    folders = [find_run(name, root, or_shipped=True) for name in runs] if runs else all_runs(root)
    if not folders:
        raise BadInput(f"no run in {root / 'cassettes'}; name a shipped one, as in: xplearn replay 7-2-local")
    command, screen = context.obj.program, progress_only()
    if command and len(folders) > 1:
        raise BadInput(
            "the command after -- can replay only one run; name that run, as in: xplearn replay RUN -- COMMAND"
        )
    results, status = [], 0
    detail: str
    for folder in folders:
        try:
            output = runner.replay(folder, screen)
            if program := program_of(output.record, command):
                program.check_code(output.record, command)
                rerun = program.rerun(output.record, output.evidence, command, screen, alter_replies=False)
                note(*(f"Not checked: {check.detail}" for check in rerun.checks if not check.was_made))
                note(*rerun.notes.values())
            verified, detail = True, output.evidence.verdict
            line = f"verified  {folder.id}: its evidence follows from its record, and the run is {detail}"
            line += f"; {AS_RECORDED}" if output.record.definition.runs_an_agent else ""
        except (Mismatch, BadInput) as error:
            verified, detail = False, str(error)
            status = 1 if isinstance(error, Mismatch) else status or 2
            outcome = "not run  " if isinstance(error, OtherRelease | NoCommand) else "FAILED   "
            line = f"{outcome} {folder.id}: {detail.removeprefix(f'{folder.id}: ')}"
        results.append({"run": folder.id, "verified": verified, "detail": detail})
        (note if as_json else say)(line)
    if as_json:
        say_json(results)
    if status == 0:
        flags = options.resources(context).flags(["root", "code", "command"])
        note_next("For all the checks, and the figures", "audit", runs[-1] if runs else folders[-1].id, *flags)
    return status
