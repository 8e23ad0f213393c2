"""This module holds the commands `xplearn run` and `xplearn resume`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from xplearn.cli import options
from xplearn.cli.terminal import note
from xplearn.core.errors import Mismatch


def run(
    context: Context,
    campaign: Annotated[
        str, Argument(metavar="CAMPAIGN", help="A shipped name, such as 7-1; a TOML file; or a Python file.")
    ],
    provider: options.Provider = None,
    base_url: options.BaseUrl = None,
    model: options.Model = None,
    settings: options.Settings = None,
    jobs: options.Jobs = 1,
    dry_run: options.DryRun = False,
    dataset: options.Dataset = None,
    download: options.Download = False,
    kb_path: options.KbPath = None,
    experience_db: options.ExperienceDb = None,
    filter: options.Filter = None,
    searxng: options.Searxng = None,
    allow_private_web: options.AllowPrivateWeb = False,
    mcp: options.Mcp = None,
    games: options.Games = None,
    game: options.Game = None,
    memory: options.Memory = None,
    scheduler: options.Scheduler = None,
    code: options.Code = None,
    validation_file: options.ValidationFile = None,
    from_run: options.FromRun = None,
    reuse: options.Reuse = None,
    root: options.Root = Path(),
    verbose: options.Verbose = False,
    as_json: options.Json = False,
) -> int:
    """Run a campaign, record it, and write its evidence."""
    from xplearn.campaign.loading import load_campaign, plan
    from xplearn.cli.execute import Output, start
    from xplearn.providers.resolve import Flags

    options.refuse(context, ["game"], "the campaign names the game; change it with --set arms.NAME.game=FILE")
    loaded = load_campaign(campaign, settings or [])
    resources = options.resources(context)
    if campaign.endswith(".py") and Path(campaign) not in resources.code:
        resources = replace(resources, code=(*resources.code, Path(campaign)))
    planned = plan(loaded, Flags(provider, base_url, model), settings or [], resources, need_key=not dry_run)
    return start(planned, Output(as_json, verbose), jobs=jobs)


def resume(
    context: Context,
    run: options.Run,
    base_url: options.BaseUrl = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="budget.KEY=N", help="Change the limit on calls, tokens or usd, on the record."),
    ] = None,
    jobs: options.Jobs = 1,
    dataset: options.Dataset = None,
    download: options.Download = False,
    kb_path: options.KbPath = None,
    experience_db: options.ExperienceDb = None,
    filter: options.Filter = None,
    searxng: options.Searxng = None,
    allow_private_web: options.AllowPrivateWeb = False,
    mcp: options.Mcp = None,
    games: options.Games = None,
    game: options.Game = None,
    memory: options.Memory = None,
    scheduler: options.Scheduler = None,
    code: options.Code = None,
    reuse: options.Reuse = None,
    redirect: options.Redirect = None,
    root: options.Root = Path(),
    verbose: options.Verbose = False,
    as_json: options.Json = False,
) -> int:
    """Go on with a stopped run. No answered call is sent again.

    For a run that `record` made, end with -- and the program's command.
    """
    from xplearn.campaign.loading import changed_budget
    from xplearn.campaign.run_record import RunRecord
    from xplearn.campaign.runner import Live
    from xplearn.campaign.unused import check_resources
    from xplearn.cli.execute import Output, execute_run, note_idle_options
    from xplearn.cli.summary import describe_plan
    from xplearn.core.data import digest
    from xplearn.custom.program import planning
    from xplearn.providers.resolve import reconnect
    from xplearn.providers.variables import Variables
    from xplearn.record.folder import find_run
    from xplearn.record.journal import Journal

    def go_live(record: RunRecord) -> Live:
        model = record.definition.model
        check_resources(record.definition, resources)
        if model is None:
            options.refuse(context, ["base_url"], "this run calls no model")
        note_idle_options(record.definition, output, jobs)
        budget = changed_budget(record.budget, settings or [], model)
        access = None
        if record.is_of_a_program:
            options.refuse(context, ["base_url", "jobs"], "the program decides that itself")
            access, endpoints = planning.reconnect(record, resources)
            note(endpoints)
        elif model:
            access = reconnect(model, record.base_urls[-1], base_url, Variables.load())
            model = model.model_copy(update={"base_url": access.base_url})
        note(*describe_plan(record.definition.model_copy(update={"budget": budget, "model": model})), "")
        return Live(access, jobs, budget, replace(resources, root=folder.root))

    folder = find_run(run, root)
    resources, output = options.resources(context), Output(as_json, verbose)
    try:
        has_ended = Journal(folder.journal, digest(folder.read_manifest())).end is not None
    except Mismatch:
        has_ended = False  # opening the whole record gives the better message
    if has_ended:
        options.refuse(context, ["settings"], "this run has ended; start a new run with that setting")
        # A script that repeats the printed command until it succeeds may find that the run has just ended.
        live_only = [name for name in resources.given() if name not in ("code", "root", "command")]
        if idle := options.given(context, "base_url", "jobs", *live_only):
            note(f"This run has ended, so these have no effect: {', '.join(idle)}")
        options.note_unused_code(context)
    return execute_run(folder, go_live, output)
