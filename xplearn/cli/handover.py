"""`xplearn pack` and `xplearn export`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from xplearn.cli import options
from xplearn.cli.terminal import note, say, say_json


def pack(
    run: options.Run,
    sign: Annotated[Path | None, Option(metavar="KEY", help="Sign the bundle with this SSH key.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="RUN.zip, if absent.")] = None,
    root: options.Root = Path(),
    as_json: options.Json = False,
) -> int:
    """Replay a run, and write it as one reproducible zip."""
    from xplearn.audit import bundle
    from xplearn.cli.screen import Screen
    from xplearn.record.folder import find_run

    folder = find_run(run, root)
    target = output or Path()
    target = target / f"{folder.id}.zip" if target.is_dir() else target
    bundle.pack(folder, target, sign, Screen(note, curve=False))
    return _name_files([target], as_json)


def export(
    run: options.Run,
    form: Annotated[Literal["yaml", "json"], Option("--format", help="As vcrpy's serializers.")] = "yaml",
    output: Annotated[Path | None, Option("--output", "-o", metavar="DIR", help="exports/RUN, if absent.")] = None,
    root: options.Root = Path(),
    as_json: options.Json = False,
) -> int:
    """Write a run's calls as standard vcrpy cassettes."""
    from xplearn.audit.vcr.export import export
    from xplearn.campaign.run_record import RunRecord
    from xplearn.record.folder import find_run

    folder = find_run(run, root)
    return _name_files(export(RunRecord.open(folder), output or Path("exports", folder.id), form), as_json)


def _name_files(paths: list[Path], as_json: bool) -> int:
    if as_json:
        say_json({"files": list(map(str, paths))})
    else:
        say(*map(str, paths))
    return 0
