"""`xplearn list` and `report` show runs that are already made."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context

from xplearn.cli import options
from xplearn.cli.options import takes
from xplearn.cli.terminal import note, note_next, quoted, say, say_json, table
from xplearn.core.errors import BadInput, Mismatch, NotReplayable

if TYPE_CHECKING:
    from xplearn.record.folder import RunFolder

_SPENT = ("calls", "tokens", "cost_usd", "calls_without_usage", "calls_without_cost")


def list_all(context: Context, root: options.Root = Path(), as_json: options.Json = False) -> int:
    """List the campaigns that you can run, and your runs with their status and cost."""
    from xplearn.core import shipped
    from xplearn.core.files import read_toml
    from xplearn.record.folder import all_runs, campaign_of

    campaigns = []
    for folder in dict.fromkeys(place.resolve() / "campaigns" for place in (shipped.ROOT, root)):
        for path in sorted(folder.glob("*.toml"), key=lambda path: path.stem):
            name = path.stem if folder.parent == shipped.ROOT else str(root / "campaigns" / path.name)
            try:
                campaigns.append({"name": name, "title": str(read_toml(path).get("title", ""))})
            except BadInput as error:
                campaigns.append({"name": name, "title": str(error)})
    runs = [_row(folder) for folder in all_runs(root)]
    if as_json:
        say_json({"campaigns": campaigns, "runs": runs})
        return 0
    flags = options.resources(context).flags(["root"])
    width = max(len(campaign["name"]) for campaign in campaigns)
    say("Campaigns, for `xplearn run`", *(f"  {one['name']:{width}}  {one['title']}" for one in campaigns), "")
    if root.resolve() != shipped.ROOT:
        say(f"Runs that ship with xplearn: {', '.join(map(campaign_of, all_runs(shipped.ROOT)))}", "")
    if not runs:
        say(f"No run is in {root / 'cassettes'} yet.")
        note_next("To make one, with no key and in a few seconds", "run", "7-1", *flags)
        return 0
    rows = list(map(_cells, runs))
    say(*table([["Run", "Status", "Claims held", "Calls", "Tokens", "Cost"], *rows]))
    if any(cell.endswith("+") for row in rows for cell in row[4:]):
        note("A total that ends in + leaves out calls for which the provider gave no figure.")
    note_next("These figures are as stored. To check those that this release can replay", "replay", *flags)
    return 0


def _cells(run: dict[str, Any]) -> list[str]:
    from xplearn.campaign.blocks import count, dollars

    tokens, cost = count(run["tokens"]), dollars(run["cost_usd"])
    if run["tokens"] is not None and run["calls_without_usage"]:
        tokens += "+"
    if run["cost_usd"] is not None and run["calls_without_cost"]:
        cost += "+"
    return [run["run"], run["status"], run["claims"], count(run["calls"]), tokens, cost]


def _row(folder: "RunFolder") -> dict[str, Any]:
    """Return a run's row for `list`. A run that is under way or was killed has no evidence, but still has a cost."""
    from xplearn.campaign.evidence import Evidence
    from xplearn.campaign.run_record import RunRecord
    from xplearn.core.files import read_model
    from xplearn.providers.usage import TotalUsage

    try:
        if folder.evidence.exists():
            evidence = read_model(Evidence, folder.evidence)
            status, usage = str(evidence.verdict), evidence.usage
            claims = f"{sum(claim.passed for claim in evidence.claims)} of {len(evidence.claims)}"
        else:
            record = RunRecord.open(folder)
            status, claims = "not finalized" if record.journal.end else "unfinished", "-"
            usage = TotalUsage.of(record.exchanges(), record.definition.model)
    except (BadInput, Mismatch):
        return {"run": folder.id, "status": "unreadable", "claims": "-"} | dict.fromkeys(_SPENT)
    spent = {column: getattr(usage, "total_tokens" if column == "tokens" else column) for column in _SPENT}
    return {"run": folder.id, "status": status, "claims": claims} | spent


def report(
    run: options.Run,
    output: Annotated[
        Path | None, takes("FILE", "The file to write. By default report.html beside the evidence.", "--output", "-o")
    ] = None,
    code: options.Code = None,
    root: options.Root = Path(),
) -> int:
    """Write a run's report: one HTML file that opens with no network."""
    from xplearn.campaign.stored import replayed_or_stored
    from xplearn.cli.screen import progress_only
    from xplearn.core.files import write_whole
    from xplearn.core.private import ignore_file
    from xplearn.record.folder import find_run
    from xplearn.report import html, plots
    from xplearn.report.notes import notes_on_later_runs
    from xplearn.report.related import later_runs

    folder = find_run(run, root, or_shipped=True)
    is_borrowed = folder.root != root and not Path(run).exists()
    target = output or (Path(f"{folder.id}.html") if is_borrowed else folder.derived / html.FILE_NAME)
    if target.exists() and not (target.is_file() and target.read_bytes().startswith(html.OPENING)):
        raise BadInput(f"{target} exists, and is no report, so it is left as it is; give another name with --output")
    found = replayed_or_stored(folder, progress_only(), NotReplayable)
    if found.record.definition.private:
        ignore_file(target)
    if target == folder.derived / html.FILE_NAME:
        html.write_report(found)  # an audit checks the plots beside a report of this release too
    else:
        write_whole(target, html.page(found, plots.draw(found.evidence)))
    if later := "\n".join(notes_on_later_runs(later_runs(found.record))):
        note("The report cannot say this, since it follows from the run's own record alone:", *quoted(later, "  "))
    say(str(target))
    return 0
