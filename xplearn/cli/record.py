"""`xplearn record` runs a user's program behind the recording proxy."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context

from xplearn.cli import options
from xplearn.cli.options import switch, takes
from xplearn.cli.terminal import note
from xplearn.core.errors import BadInput


def record(
    context: Context,
    misplaced: Annotated[
        list[str] | None, Argument(metavar="-- COMMAND", help="The program to run, such as: -- python exp.py 200")
    ] = None,
    name: Annotated[str, takes("NAME", "A name for the run, with which its id begins.", "--name")] = "program",
    results: Annotated[
        Path | None,
        takes(
            "FILE",
            "The JSONL or CSV file of results that the program writes. Each row has a task and numbers such as score,"
            " and may have an arm (the variant that is compared) and a seed.",
        ),
    ] = None,
    may_differ: Annotated[
        list[str] | None, takes("COLUMN", "A column of the results that may differ in a replay, such as a timing.")
    ] = None,
    against: Annotated[
        str | None, takes("ARM", "Compare the other arms with this one. By default the arm of the first row.")
    ] = None,
    allow_refused: Annotated[
        list[str] | None,
        takes(
            "ROUTE",
            "A request that cannot be recorded, such as 'GET /models', and on which no result depends. The program"
            " gets an error for it, and is not stopped.",
        ),
    ] = None,
    public: Annotated[
        bool, switch("--public", "Declare that your prompts and rows may be shared. Otherwise git ignores the run.")
    ] = False,
    reuse: options.Reuse = None,
    same_model: options.SameModel = False,
    redirect: options.Redirect = None,
    settings: options.Settings = None,
    root: options.Root = Path(),
    as_json: options.Json = False,
) -> int:
    """Run any program, unchanged, behind a proxy that records its calls to models.

    Example: xplearn record --name mine --results out.jsonl -- python exp.py
    """
    from xplearn.cli.execute import RunOptions, start
    from xplearn.custom.program.planning import plan_program

    resources = options.resources(context)
    if misplaced or not resources.command:
        raise BadInput("give the program's command last, after --, as in: xplearn record --name mine -- python exp.py")
    if results is None:
        options.refuse(context, ["may_differ", "against"], "no --results is given")
    columns = [column.strip() for flag in may_differ or [] for column in flag.split(",")]
    program = {
        "results": results,
        "may_differ": columns,
        "against": against,
        "allow_refused": allow_refused or [],
        "public": public,
    }
    planned, notes = plan_program(name, program, settings or [], resources)
    note(*notes)
    return start(planned, RunOptions.of(context))
