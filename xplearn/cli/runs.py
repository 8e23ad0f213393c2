"""`xplearn run` starts a run of a campaign, and `xplearn resume` continues one that stopped."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Context

from xplearn.cli import options
from xplearn.cli.options import switch, takes
from xplearn.cli.terminal import note
from xplearn.core.errors import Mismatch


@options.shared(
    options.for_model,
    options.for_gaia,
    options.for_store,
    options.for_any_campaign,
    options.for_agent,
    options.for_reuse,
    options.for_new_run,
)
def run(
    context: Context,
    campaign: Annotated[
        str, Argument(metavar="CAMPAIGN", help="A name from `xplearn list`, such as 7-1, or your TOML or Python file.")
    ],
    settings: options.Settings = None,
    root: options.Root = Path(),
    validation_file: options.ValidationFile = None,
    from_run: Annotated[
        str | None, takes("RUN", "For campaigns such as hybrid: the run whose episodes the Q-learner studies first.")
    ] = None,
    allow_server: options.AllowServer = None,
) -> int:
    """Run a campaign, record it, and write its evidence.

    Example: xplearn run 7-1 --set seed=7
    """
    from xplearn.campaign.loading import load_campaign
    from xplearn.cli.execute import RunOptions, plan_run, start
    from xplearn.providers.others import refuse_idle_permissions, require_allowed

    options.refuse(context, ["game"], "the campaign names the game; change it with --set arms.NAME.game=FILE")
    loaded = load_campaign(campaign, settings or [])
    resources = options.resources(context)
    if campaign.endswith(".py") and Path(campaign) not in resources.code:
        resources = replace(resources, code=(*resources.code, Path(campaign)))
    planned = plan_run(context, loaded, resources, fallback=False, without_key="")
    model = planned.definition.model
    refuse_idle_permissions(model, allow_server or [])
    if model and not (campaign.endswith(".py") or resources.dry_run):  # code could call any server by itself
        typed = " ".join(settings or [])
        of_the_file = [other.server for name, other in model.others.items() if other.server and name not in typed]
        require_allowed(of_the_file, allow_server or [], "this campaign")
    return start(planned, RunOptions.of(context))


@options.shared(options.for_gaia, options.for_store, options.for_any_campaign, options.for_agent, options.for_reuse)
def resume(
    context: Context,
    run: options.Run,
    settings: Annotated[
        list[str] | None, takes("budget.KEY=N", "Change budget.calls, budget.tokens or budget.usd.", "--set")
    ] = None,
    count_as_failed: Annotated[
        bool, switch("--count-as-failed", "Count the request or crash that stopped the run as its trial's failure.")
    ] = False,
    base_url: options.BaseUrl = None,
    allow_server: options.AllowServer = None,
    jobs: options.Jobs = None,
    include: options.Include = None,
    root: options.Root = Path(),
    verbose: options.Verbose = False,
    as_json: options.Json = False,
) -> int:
    """Go on with a stopped run. No answered call is sent again.

    A run stores no path or command, so give options such as --dataset again. The command that the run printed when
    it stopped has them all. For a run that `xplearn record` made, end with -- and the program's command.
    """
    from xplearn.campaign.loading import changed_budget
    from xplearn.campaign.programs import program_of
    from xplearn.campaign.run_record import RunRecord
    from xplearn.campaign.runner import Live
    from xplearn.campaign.unused import check_resources
    from xplearn.cli.execute import RunOptions, execute_run, note_idle_options
    from xplearn.cli.summary import describe_plan
    from xplearn.core.data import digest
    from xplearn.providers.others import reconnect_others, refuse_idle_permissions
    from xplearn.providers.resolve import reconnect
    from xplearn.providers.variables import Variables
    from xplearn.record.folder import find_run
    from xplearn.record.journal import Journal

    def go_live(record: RunRecord) -> Live:
        model = record.definition.model
        check_resources(record.definition, resources)
        if model is None:
            options.refuse(context, ["base_url"], "this run calls no model")
        refuse_idle_permissions(model, allow_server or [])
        note_idle_options(record.definition, how)
        budget = changed_budget(record.budget, settings or [], model)
        access = None
        if program := program_of(record):
            options.refuse(context, ["base_url", "jobs"], "the program decides that itself")
            access, notes = program.reconnect(record, resources)
            note(*notes)
        elif model:
            variables = Variables.load()
            access = reconnect(model, record.base_urls[-1], base_url, variables)
            access = reconnect_others(model, access, allow_server or [], variables)
            model = model.model_copy(update={"base_url": access.base_url})
        note(*describe_plan(record.definition.model_copy(update={"budget": budget, "model": model})), "")
        return Live(
            access,
            how.jobs_for(record.definition, access),
            budget,
            replace(resources, root=folder.root),
            count_as_failed=count_as_failed,
        )

    folder = find_run(run, root)
    resources, how = options.resources(context), RunOptions(jobs, as_json, verbose)
    try:
        has_ended = Journal(folder.journal, digest(folder.read_manifest())).end is not None
    except Mismatch:
        has_ended = False  # opening the whole record gives the better message
    if has_ended:
        options.refuse(context, ["settings"], "this run has ended; start a new run with that setting")
        # A script that repeats the printed command until it succeeds may find that the run has just ended.
        live_only = [name for name in resources.given() if name not in ("code", "root", "command")]
        if idle := options.given(context, "count_as_failed", "base_url", "allow_server", "jobs", *live_only):
            note(f"This run has ended, so these have no effect: {', '.join(idle)}")
        options.note_unused_code(context)
    return execute_run(folder, go_live, how, resources)
