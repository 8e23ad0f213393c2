"""`xplearn record` runs a user's program behind the recording proxy."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context

from xplearn.cli import options
from xplearn.cli.options import switch, takes
from xplearn.cli.terminal import note
from xplearn.core.errors import BadInput


@options.shared(options.for_results)
def record(
    context: Context,
    misplaced: Annotated[
        list[str] | None, Argument(metavar="-- COMMAND", help="The program to run, such as: -- python exp.py 200")
    ] = None,
    name: Annotated[str, takes("NAME", "A name for the run, with which its id begins.", "--name")] = "program",
    exit_codes: Annotated[
        str, takes("N,N", "The program has finished its work if it ends with one of these codes.")
    ] = "0",
    include: options.Include = None,
    allow_refused: Annotated[
        list[str] | None,
        takes(
            "ROUTE",
            "A request that fails or cannot be recorded, and on which no result depends. The program gets an error"
            " for it, and is not stopped.",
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
    codes = [code.strip() for code in exit_codes.split(",")]
    if not all(code.isdecimal() and len(code) <= 3 for code in codes):
        raise BadInput("--exit-codes takes numbers from 0 to 255, as in --exit-codes 0,1")
    program = {"exit_codes": sorted(set(map(int, codes))), "allow_refused": allow_refused or [], "public": public}
    planned, notes = plan_program(name, program, options.result_flags(context), settings or [], resources)
    note(*notes)
    return start(planned, RunOptions.of(context))
