"""This package holds the command line: its arguments, progress output and exit codes.

Each command imports its work when it runs, so that `--help` is quick.
"""

import gc
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Annotated

import typer

from xplearn.cli import (
    adventure,
    audit,
    browse,
    demo,
    experiment,
    export,
    gaia,
    help_pages,
    kb,
    offline,
    play,
    record,
    runs,
    serving,
    solve,
    study,
)
from xplearn.cli.terminal import json_alone, note, note_traceback, prepare_streams, say
from xplearn.core.errors import BadInput, Mismatch, Stopped
from xplearn.core.version import __version__

_GROUPS: dict[str, list[Callable[..., int]]] = {
    "Verify a result": [offline.replay, audit.audit],
    "Run your own experiment": [study.study, record.record, runs.run, runs.resume, offline.finalize],
    "Run the book's experiments": [demo.demo, experiment.experiment, gaia.gaia, adventure.adventure],
    "Play and serve the games": [play.play, solve.solve, serving.app, serving.mcp],
}
_RESULTS = "Read and share results"

app = typer.Typer(cls=help_pages.Group, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for title, commands in _GROUPS.items():
    for command in commands:
        page = help_pages.Command if command.__name__ in help_pages.EXAMPLES else None
        app.command(cls=page, rich_help_panel=title)(command)
app.command("list", rich_help_panel=_RESULTS)(browse.list_all)
for command in (browse.report, browse.compare, export.pack, export.export):
    app.command(rich_help_panel=_RESULTS)(command)
app.add_typer(kb.app, name="kb", rich_help_panel=_RESULTS)


@app.callback(invoke_without_command=True)
def _top(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> int | None:
    """Experiments on agents that learn from experience, with results anyone can verify offline.

    Exit codes: 0 accepted or verified; 1 rejected or mismatched; 2 bad input; 3 stopped and resumable.
    """
    if version:
        say(f"xplearn {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())
    return None


def invoke(arguments: Sequence[str]) -> int:
    arguments, program = record.split_command(arguments)
    try:
        with json_alone() if "--json" in arguments else nullcontext():
            return int(app(list(arguments), prog_name="xplearn", standalone_mode=False, obj=program) or 0)
    except typer.TyperException as error:
        message, code = " ".join(getattr(error, "format_message", error.__str__)().split()), 2
    except BadInput as error:
        note_traceback(error)
        message, code = str(error), 2
    except Mismatch as error:
        message, code = f"mismatch: {error}", 1
    except Stopped as error:
        message, code = f"stopped: {error}", 3
    except OSError as error:
        message, code = f"{error.filename or 'the system refused'}: {error.strerror}", 2
    note(f"xplearn: {message}")
    return code


def prepare_process() -> None:
    prepare_streams()
    # A long record is many objects that all stay alive. Garbage collection at the usual pace would take time that grows
    # faster than the record.
    gc.set_threshold(100_000)


def main() -> None:
    prepare_process()
    code = invoke(sys.argv[1:])
    gc.freeze()  # or else the garbage collector would scan everything once more at exit
    sys.exit(code)
