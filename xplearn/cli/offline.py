"""This module holds the commands `xplearn finalize` and `xplearn replay`, which need no key and no network."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context

from xplearn.cli import options
from xplearn.cli.terminal import note, say, say_json
from xplearn.core.errors import BadInput, Mismatch, OtherRelease


def finalize(
    run: options.Run, code: options.Code = None, root: options.Root = Path(), as_json: options.Json = False
) -> int:
    """Rebuild a run's evidence from its record, offline."""
    from xplearn.campaign import runner
    from xplearn.cli.execute import Output, conclude
    from xplearn.cli.screen import Screen
    from xplearn.record.folder import find_run

    return conclude(runner.finalize(find_run(run, root), Screen(note, curve=False)), Output(as_json))


def replay(
    context: Context,
    runs: Annotated[list[str] | None, Argument(metavar="[RUN]...", help="Every run, if none is named.")] = None,
    code: options.Code = None,
    root: options.Root = Path(),
    as_json: options.Json = False,
) -> int:
    """Check offline that the evidence follows from the record.

    For a run that `record` made, end with -- and the program's command.
    """
    from xplearn.campaign import runner
    from xplearn.cli.screen import Screen
    from xplearn.custom.program import planning
    from xplearn.record.folder import all_runs, find_run

    folders = [find_run(name, root, or_shipped=True) for name in runs] if runs else all_runs(root)
    if not folders:
        raise BadInput(f"no run in {root / 'cassettes'}")
    command, screen = context.obj or (), Screen(note, curve=False)
    if command and len(folders) > 1:
        raise BadInput("a command belongs to one run; name that run, as in: xplearn replay RUN -- COMMAND")
    results, status = [], 0
    detail: str
    for folder in folders:
        try:
            output = runner.replay(folder, screen)
            planning.check_takes(output.record, command)
            if output.record.is_of_a_program:
                planning.check_code(output.record, command)
                if caveat := planning.replay_program(output.record, output.evidence, command, screen):
                    note(f"Not checked: {caveat}")
            verified, detail = True, output.evidence.verdict
            line = f"verified  {folder.id}: its evidence follows from its record, and the run is {detail}"
        except (Mismatch, BadInput) as error:
            verified, detail = False, str(error)
            status = 1 if isinstance(error, Mismatch) else status or 2
            outcome = "not run  " if isinstance(error, OtherRelease | planning.NoCommand) else "FAILED   "
            line = f"{outcome} {folder.id}: {detail.removeprefix(f'{folder.id}: ')}"
        results.append({"run": folder.id, "verified": verified, "detail": detail})
        (note if as_json else say)(line)
    if as_json:
        say_json(results)
    return status
