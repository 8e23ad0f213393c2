"""`xplearn demo` shows a model's decisions step by step."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context

from xplearn.campaign.resources import LocalResources
from xplearn.cli import options
from xplearn.cli.options import switch, takes
from xplearn.cli.terminal import note, note_next, say
from xplearn.core.errors import BadInput

SHOWN = {"treasure-hunt": "7-2-local", "gaia": "gaia-local", "adventure": "jitrl-local"}


@options.shared(options.for_model)
def demo(
    context: Context,
    run: Annotated[
        str | None,
        Argument(metavar="RUN", help="The run to show, or treasure-hunt, gaia or adventure for a shipped one."),
    ] = None,
    kb: Annotated[bool, switch("--kb", "For GAIA: show the stored experiences, and what each task retrieved.")] = False,
    summarize: Annotated[
        bool, switch("--summarize", "For GAIA: show how a solved task becomes an experience.")
    ] = False,
    agent: Annotated[bool, switch("--agent", "For GAIA: show one task with experience and without.")] = False,
    interactive: Annotated[
        bool, switch("--interactive", "For GAIA: ask the agent questions of your own. This needs a model.")
    ] = False,
    experience_db: Annotated[
        Path | None, takes("FILE", "With --interactive: retrieve from this store, and not from the run's.")
    ] = None,
    episodes: Annotated[int, takes("N", "How many episodes to play live.", min=1)] = 1,
    small_model: options.SmallModel = False,
    world: options.World = "book",
    seed: options.Seed = None,
    settings: options.Settings = None,
    root: options.Root = Path(),
) -> int:
    """Show each decision of the language model, with its memory and its reasoning.

    With RUN, it shows that recorded run, and needs no key. With no RUN, a model plays the treasure hunt live if a
    key or --base-url is set, and otherwise you see a shipped recording.
    """
    from xplearn.agents.player.agent import SMALL_PLAYER
    from xplearn.campaign import runner
    from xplearn.campaign.exploring import exploratory_campaign
    from xplearn.campaign.loading import plan
    from xplearn.cli import demo_gaia
    from xplearn.cli.execute import RunOptions, model_flags, start
    from xplearn.cli.screen import describe
    from xplearn.cli.summary import describe_figures
    from xplearn.record.folder import find_run, shipped_run
    from xplearn.report import run_details
    from xplearn.report.step_views import views_of
    from xplearn.studies.own_question import QuestionSettings

    parts = [part for part, is_given in {"kb": kb, "summarize": summarize, "agent": agent}.items() if is_given]
    flags = model_flags(context)
    wants_live = bool(options.given(context, *options.MODEL_OPTIONS, "episodes", "world", "seed", "settings"))
    if interactive:
        options.refuse(context, [*parts, "episodes", "world"], "--interactive only answers your questions")
    else:
        options.refuse(context, ["experience_db"], "only --interactive retrieves from a store")
    if parts or interactive:
        run = run or "gaia"
    if run and wants_live and not interactive:
        raise BadInput("a recorded run is shown as it was; leave out either the run or the options for playing live")
    if run:
        folder = shipped_run(SHOWN[run]) if run in SHOWN else find_run(run, root, or_shipped=True)
    else:
        arm = {"kind": "in_context", **(SMALL_PLAYER if small_model else {})} | {"episodes": episodes, "world": world}
        campaign = exploratory_campaign("demo", {"llm": arm}, seed, settings or [])
        planned = plan(campaign, flags, settings or [], LocalResources(root=root), fallback=True, need_key=wants_live)
        if planned.access and not planned.access.lacks_key:
            return start(planned, RunOptions(verbose=True, typed=context.obj.words))
        folder = shipped_run(SHOWN["treasure-hunt"])
        note("No key is set, so this is a shipped recording. To watch a live game, give --provider or --base-url.")
    output = runner.replay(folder)
    evidence, trials = output.evidence, demo_gaia.trials_of(output)
    if (parts or interactive) and not trials:
        raise BadInput(f"--{parts[0] if parts else 'interactive'} is for GAIA runs, and {folder.id} has no GAIA trial")
    if interactive:
        asking = QuestionSettings(flags, small_model, seed, settings or [], root)
        return demo_gaia.answer_questions(asking, demo_gaia.store_for_questions(output, experience_db, root))
    say(f"Replaying {folder.id}")
    if trials:
        say(*demo_gaia.describe_parts(output, parts))
    else:
        views = (view for episode in output.episodes() if episode.steps for view in views_of(episode))
        say(*(line for view in views for line in describe(view)))
    if not parts:
        say("", "== The whole run", *describe_figures(evidence))
    say("", *run_details.lines(evidence), f"This replay matches the evidence. The run is {evidence.verdict}.")
    name = run if run and run not in SHOWN else folder.id  # a path may lead outside --root
    note_next("To get the whole run as a web page", "report", name, *options.resources(context).flags(["root"]))
    return 0
