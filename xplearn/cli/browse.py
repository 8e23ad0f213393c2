"""The commands `xplearn list`, `report` and `compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from xplearn.cli import options
from xplearn.cli.terminal import note, say, say_json, table
from xplearn.core.errors import BadInput, Mismatch, NotReplayable

if TYPE_CHECKING:
    from xplearn.record.folder import RunFolder

MOST_CHANGES = 25
_SPENT = ("calls", "tokens", "cost_usd", "calls_without_usage", "calls_without_cost")


def list_all(root: options.Root = Path(), as_json: options.Json = False) -> int:
    """Show the campaigns, and the runs with their status and cost as stored."""
    from xplearn.core import shipped
    from xplearn.core.files import read_toml
    from xplearn.record.folder import all_runs, campaign_of
    from xplearn.report.blocks import count, dollars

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
    width = max(len(campaign["name"]) for campaign in campaigns)
    say("Campaigns", *(f"  {campaign['name']:{width}}  {campaign['title']}" for campaign in campaigns), "")
    rows = [
        [
            *(run[key] for key in ("run", "status", "claims")),
            count(run["calls"]),
            count(run["tokens"]) + "+" * bool(run["tokens"] is not None and run["calls_without_usage"]),
            dollars(run["cost_usd"]) + "+" * bool(run["cost_usd"] is not None and run["calls_without_cost"]),
        ]
        for run in runs
    ]
    if rows:
        say(*table([["Run", "Status", "Claims held", "Calls", "Tokens", "Cost"], *rows]))
        note("These are as stored. `xplearn replay` checks them.")
        if any(row[4].endswith("+") or row[5].endswith("+") for row in rows):
            note("A total with + lacks calls for which the provider gave no figure.")
    else:
        say(f"No run is in {root / 'cassettes'} yet.")
    if root.resolve() != shipped.ROOT:
        say("", f"Runs that ship with xplearn: {', '.join(map(campaign_of, all_runs(shipped.ROOT)))}")
    return 0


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
        Path | None, Option("--output", "-o", metavar="FILE", help="report.html beside the evidence, if absent.")
    ] = None,
    code: options.Code = None,
    root: options.Root = Path(),
) -> int:
    """Replay a run, and write it as one HTML file that opens with no network."""
    from xplearn.campaign.stored import replayed_or_stored
    from xplearn.cli.screen import Screen
    from xplearn.core.files import write_whole
    from xplearn.core.private import ignore_file
    from xplearn.record.folder import find_run
    from xplearn.report import html, plots

    folder = find_run(run, root, or_shipped=True)
    is_borrowed = folder.root != root and not Path(run).exists()
    target = output or (Path(f"{folder.id}.html") if is_borrowed else folder.derived / html.FILE_NAME)
    if target.exists() and not (target.is_file() and target.read_bytes().startswith(html.OPENING)):
        raise BadInput(f"{target}: exists, and is no report; it is left as it is")
    found = replayed_or_stored(folder, Screen(note, curve=False), NotReplayable)
    if found.record.definition.private:
        ignore_file(target)
    write_whole(target, html.page(found, plots.draw(found.evidence)))
    say(str(target))
    return 0


def compare(
    a: Annotated[str, Argument(metavar="A", help="A run.")],
    b: Annotated[str, Argument(metavar="B", help="Another.")],
    code: options.Code = None,
    root: options.Root = Path(),
    as_json: options.Json = False,
) -> int:
    """Show what differs between two runs, and where their trajectories first part."""
    from xplearn.cli.screen import Screen
    from xplearn.record.folder import find_run
    from xplearn.report import comparing

    first, second = (find_run(name, root, or_shipped=True) for name in (a, b))
    found = comparing.compare(first, second, Screen(note, curve=False))
    if as_json:
        say_json(found.plain())
        return 0
    say(f"A: {found.a}", f"B: {found.b}")
    for title, changes in (
        ("Definitions", found.definition),
        ("Figures, timings aside", found.figures),
        ("Where the trajectories first part", found.trajectories),
        ("Where the calls first part", found.calls),
    ):
        same = "no unit is in both runs" if title.startswith("Where") and not found.shared_units else "no difference"
        if "trajectories" in title and not found.trajectories_compared:
            same = "not compared, since a run was not replayed"
        say("", title + f": {same}" * (not changes))
        for change in changes[:MOST_CHANGES]:
            place = f"{change.unit}, " if isinstance(change, comparing.Divergence) else ""
            say(f"  {place}{change.field}: {change.a} in A, {change.b} in B")
        say(*[f"  and {len(changes) - MOST_CHANGES} more, which --json lists"] * (len(changes) > MOST_CHANGES))
    return 0
