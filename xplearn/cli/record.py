"""This module holds the command `xplearn record`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from xplearn.cli import options
from xplearn.cli.terminal import note
from xplearn.core.errors import BadInput


def split_command(arguments: Sequence[str]) -> tuple[Sequence[str], tuple[str, ...]]:
    """Return xplearn's own arguments, and the program's command that follows `--`, which is the context's `obj`."""
    if "--" not in arguments or arguments[0] not in ("record", "resume", "replay", "audit"):
        return arguments, ()
    end = arguments.index("--")
    return arguments[:end], tuple(arguments[end + 1 :])


def record(
    context: Context,
    misplaced: Annotated[
        list[str] | None, Argument(metavar="-- COMMAND", help="The program to run, such as: -- python exp.py 200")
    ] = None,
    name: Annotated[str, Option("--name", metavar="NAME", help="The run's id begins with this.")] = "program",
    results: Annotated[
        Path | None,
        Option(metavar="FILE", help="The JSONL or CSV that it writes: task, numbers such as score, and arm and seed."),
    ] = None,
    may_differ: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A column that a replay need not give again, such as a timing.")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="ARM", help="Compare the other arms with this one, not with that of the first row.")
    ] = None,
    reuse: options.Reuse = None,
    redirect: options.Redirect = None,
    settings: options.Settings = None,
    root: options.Root = Path(),
    as_json: options.Json = False,
) -> int:
    """Run any program, unchanged, behind a proxy that records its calls to models."""
    from xplearn.cli.execute import Output, start
    from xplearn.custom.program.planning import plan_program

    resources = options.resources(context)
    if misplaced or not resources.command:
        raise BadInput("give the program's command last, after --, as in: xplearn record --name mine -- python exp.py")
    if results is None:
        options.refuse(context, ["may_differ", "against"], "no --results is given")
    columns = [column.strip() for flag in may_differ or [] for column in flag.split(",")]
    planned, notes = plan_program(
        name, {"results": results, "may_differ": columns, "against": against}, settings or [], resources
    )
    note(*notes)
    return start(planned, Output(as_json))
