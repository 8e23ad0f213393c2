"""The command line reads the arguments, shows progress, and turns each outcome into an exit code.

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
    compare,
    demo,
    experiment,
    export,
    gaia,
    help_pages,
    kb,
    offline,
    options,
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
_TAKE_A_PROGRAM = ("record", "resume", "replay", "audit")

app = typer.Typer(cls=help_pages.Group, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for title, commands in _GROUPS.items():
    for command in commands:
        page = help_pages.Command if command.__name__ in help_pages.EXAMPLES else None
        app.command(cls=page, rich_help_panel=title)(command)
app.command("list", rich_help_panel=_RESULTS)(browse.list_all)
for command in (browse.report, compare.compare, export.pack, export.export):
    app.command(rich_help_panel=_RESULTS)(command)
app.add_typer(kb.app, name="kb", rich_help_panel=_RESULTS)


@app.callback(invoke_without_command=True)
def _top(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Experiments on agents that learn from experience, with results anyone can verify offline.

    A run saves its record (every model call) in cassettes/, and its evidence (the figures and verdicts) in evidence/.
    A campaign is a file that defines an experiment, and the checks, called gates, that a run of it must pass.

    Exit codes: 0 accepted or verified; 1 rejected, or a check failed; 2 bad input; 3 stopped, and can be resumed.
    """
    if version:
        say(f"xplearn {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())


def invoke(arguments: Sequence[str]) -> int:
    words = tuple(arguments)
    program: tuple[str, ...] = ()
    if "--" in words and words[0] in _TAKE_A_PROGRAM:
        end = words.index("--")
        arguments, program = words[:end], words[end + 1 :]
    typed = options.Invocation(words, program)
    try:
        with json_alone() if "--json" in arguments else nullcontext():
            return int(app(list(arguments), prog_name="xplearn", standalone_mode=False, obj=typed) or 0)
    except typer.TyperException as error:
        message, code = " ".join(getattr(error, "format_message", error.__str__)().split()), 2
        if context := getattr(error, "ctx", None):
            message = f"{message.removesuffix('.')} (see `{context.command_path} --help`)"
    except BadInput as error:
        note_traceback(error)
        message, code = str(error), 2
    except Mismatch as error:
        message, code = f"a check of the run failed: {error}", 1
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
