"""The commands `xplearn pack` and `xplearn export`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Context, Option

from xplearn.cli import options
from xplearn.cli.terminal import note, say, say_json
from xplearn.core.errors import BadInput


def pack(
    run: options.Run,
    sign: Annotated[Path | None, Option(metavar="KEY", help="Sign the bundle with this SSH key.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="RUN.zip, if absent.")] = None,
    private: Annotated[
        bool,
        Option("--private", help="Pack a run that holds private tasks or a game's text, for one who may have them."),
    ] = False,
    code: options.Code = None,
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
    bundle.pack(folder, target, sign, Screen(note, curve=False), private)
    return _name_files([target], as_json)


def export(
    context: Context,
    run: options.Run,
    form: Annotated[Literal["yaml", "json"], Option("--format", help="As vcrpy's serializers.")] = "yaml",
    output: Annotated[Path | None, Option("--output", "-o", metavar="DIR", help="exports/RUN, if absent.")] = None,
    csv: Annotated[bool, Option("--csv", help="Its episodes, seeds, tasks and calls, as tables.")] = False,
    summary: Annotated[bool, Option("--summary", help="A GAIA run's figures, without questions or answers.")] = False,
    leaderboard: Annotated[bool, Option("--leaderboard", help="The JSONL for GAIA's leaderboard.")] = False,
    others: Annotated[
        list[str] | None, Option("--with", metavar="RUN", help="For --leaderboard: a run on another part of the split.")
    ] = None,
    code: options.Code = None,
    root: options.Root = Path(),
    as_json: options.Json = False,
) -> int:
    """Write a run's calls as standard vcrpy cassettes, or else what the options name."""
    from xplearn.audit.vcr.export import cassettes
    from xplearn.campaign.run_record import RunRecord
    from xplearn.campaign.stored import replayed_or_stored
    from xplearn.cli.screen import Screen
    from xplearn.core.data import pretty
    from xplearn.core.files import write_new
    from xplearn.core.private import ignore_file
    from xplearn.record.folder import find_run
    from xplearn.report.tables import tables
    from xplearn.study.gaia import sharing

    if others and not leaderboard:
        raise BadInput("--with joins runs for --leaderboard; give both")
    folder, more = find_run(run, root, or_shipped=True), [find_run(name, root) for name in others or []]
    files: dict[str, bytes] = {}
    if csv or summary or leaderboard:
        options.refuse(context, ["form"], "only cassettes have a format")
        found = [replayed_or_stored(one, Screen(note, curve=False)) for one in (folder, *more)]
        record, evidence = found[0].record, found[0].evidence
        if not evidence.accepted:
            note(f"This run is {evidence.verdict}.")
        if csv:
            files |= tables(found[0])
        if summary:
            files["summary.json"] = pretty(sharing.summary(evidence))
        if leaderboard:
            files["leaderboard.jsonl"], blank = sharing.leaderboard([(f.record.definition, f.evidence) for f in found])
            note(f"Rows with no answer, the placeholder's among them: {blank}")
    else:
        files = cassettes(record := RunRecord.open(folder), form)
    target = output or Path("exports", folder.id)
    for name in files:
        if record.definition.private and name != "summary.json":
            ignore_file(target / name)
    return _name_files(write_new(target, files), as_json)


def _name_files(paths: list[Path], as_json: bool) -> int:
    if as_json:
        say_json({"files": list(map(str, paths))})
    else:
        say(*map(str, paths))
    return 0
