"""`xplearn pack` and `xplearn export` write a run in forms that others can take."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Context, Option

from xplearn.cli import options
from xplearn.cli.options import switch, takes
from xplearn.cli.terminal import note, note_next, say, say_json
from xplearn.core.errors import BadInput

if TYPE_CHECKING:
    from xplearn.record.folder import RunFolder


def pack(
    context: Context,
    run: options.Run,
    sign: Annotated[Path | None, takes("KEY", "Sign the bundle with this SSH private key file.")] = None,
    output: Annotated[Path | None, takes("FILE", "The file to write. By default RUN.zip.", "--output", "-o")] = None,
    private: Annotated[
        bool, switch("--private", "Pack a private run, for someone who may have its tasks, prompts or game.")
    ] = False,
    code: options.Code = None,
    root: options.Root = Path(),
    as_json: options.Json = False,
) -> int:
    """Pack a run into a bundle: one zip file that a reviewer can audit."""
    from xplearn.audit import bundle
    from xplearn.campaign.attempts import definition_of
    from xplearn.cli.screen import progress_only
    from xplearn.record.folder import find_run

    folder = find_run(run, root, or_shipped=True)
    target = output or Path()
    target = target / f"{folder.id}.zip" if target.is_dir() else target
    bundle.pack(folder, target, sign, progress_only(), private)
    _name_files([target], as_json)
    flags = options.resources(context).flags(["code"])
    if any("command" in needs.resources for needs in definition_of(folder).requirements.values()):
        flags += ["--", "COMMAND"]
    if sign:
        note_next(
            "A reviewer lists your public key in FILE, and runs", "audit", str(target), "--signers", "FILE", *flags
        )
    else:
        note_next("A reviewer checks it with", "audit", str(target), *flags)
    return 0


def export(
    context: Context,
    run: options.Run,
    form: Annotated[Literal["yaml", "json"], Option("--format", help="The format of the cassettes.")] = "yaml",
    output: Annotated[
        Path | None,
        takes("PATH", "The folder to write, by default exports/RUN. With --memory it may be a file.", "--output", "-o"),
    ] = None,
    method: Annotated[
        str | None, takes("METHOD", "Write what this method learned, for xplearn.load_memory.", "--memory")
    ] = None,
    seed: Annotated[int | None, takes("N", "With --memory: take this seed's, and not the first's.")] = None,
    csv: Annotated[bool, switch("--csv", "Write CSV tables of the episodes, seeds, tasks and calls.")] = False,
    summary: Annotated[bool, switch("--summary", "Write a study's figures, without questions or answers.")] = False,
    leaderboard: Annotated[bool, switch("--leaderboard", "Write the JSONL file for GAIA's leaderboard.")] = False,
    others: Annotated[
        list[str] | None, takes("RUN", "With --leaderboard: add this run's answers to other tasks.", "--with")
    ] = None,
    code: options.Code = None,
    root: options.Root = Path(),
    as_json: options.Json = False,
) -> int:
    """Export a run's calls as standard vcrpy cassettes, its results as CSV tables, or a method's memory."""
    from xplearn.campaign.run_record import RunRecord
    from xplearn.campaign.stored import replayed_or_stored
    from xplearn.cli.screen import progress_only
    from xplearn.core.data import pretty
    from xplearn.core.files import write_new
    from xplearn.core.private import ignore_file
    from xplearn.record.folder import find_run
    from xplearn.report import sharing
    from xplearn.report.tables import tables

    if others and not leaderboard:
        raise BadInput("--with works only with --leaderboard; give both")
    if method is not None:
        options.refuse(context, ["form", "csv", "summary", "leaderboard"], "--memory writes only the memory")
        return _export_memory(find_run(run, root, or_shipped=True), method, seed, output, as_json)
    options.refuse(context, ["seed"], "it chooses among memories; give --memory METHOD")
    folder, more = find_run(run, root, or_shipped=True), [find_run(name, root) for name in others or []]
    files: dict[str, bytes] = {}
    if csv or summary or leaderboard:
        options.refuse(context, ["form"], "only cassettes have a format")
        found = [replayed_or_stored(one, progress_only()) for one in (folder, *more)]
        records, evidence = [one.record for one in found], found[0].evidence
        if not evidence.accepted:
            note(f"This run is {evidence.verdict}, so its figures do not count.")
        if csv:
            files |= tables(found[0])
        if summary:
            files["summary.json"] = pretty(sharing.summary(found[0]))
        if leaderboard:
            files["leaderboard.jsonl"], blank = sharing.leaderboard(found)
            note(f"Rows with no answer, the placeholder's among them: {blank}")
    else:
        from xplearn.audit.vcr.export import cassettes

        records = [RunRecord.open(folder)]
        files = cassettes(records[0], form)
    target = output or Path("exports", folder.id)
    for name in files:
        if any(record.definition.private for record in records) and name != "summary.json":
            ignore_file(target / name)
    _name_files(write_new(target, files), as_json)
    return 0


def _export_memory(folder: "RunFolder", method: str, seed: int | None, output: Path | None, as_json: bool) -> int:
    from xplearn.cli.screen import progress_only
    from xplearn.core.data import pretty
    from xplearn.core.files import JSON_LIMIT, read_bytes
    from xplearn.memories.file import write_memory
    from xplearn.studies.exporting import describe_use, memory_of
    from xplearn.studies.figures import method_of

    memory = memory_of(folder, method, seed, progress_only())
    target = output or Path("exports", folder.id)
    if output is None or output.is_dir():
        model = re.sub(r"[^\w.@-]+", "-", method.removeprefix(method_of(method)))[:100]
        target /= f"{memory.method.name}{model}-{memory.source.seed}.json"
    if target.exists() and read_bytes(target, JSON_LIMIT) != pretty(memory.plain()):  # it may have learned since
        raise BadInput(f"{target}: exists with other content, and is left as it is; give another name with --output")
    write_memory(target, memory)
    _name_files([target], as_json)
    if not memory.entries():
        note(f"The memory is empty, since {memory.method.name} kept nothing from this run.")
    if memory.private:
        note("The memory is private, as its tasks are, so git is told to ignore it.")
    note(*describe_use(memory, target))
    note_next("To browse it", "kb", "list", "--memory", str(target))
    return 0


def _name_files(paths: list[Path], as_json: bool) -> None:
    if as_json:
        say_json({"files": list(map(str, paths))})
    else:
        say(*map(str, paths))
