"""The command `xplearn demo`, which shows a model's decisions step by step."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from xplearn.campaign.resources import LocalResources
from xplearn.cli import options
from xplearn.cli.terminal import note, say
from xplearn.core.errors import BadInput

SHOWN = {"treasure-hunt": "7-2-local", "gaia": "gaia-local", "adventure": "jitrl-local"}
_GAIA_PARTS = ("kb", "summarize", "agent")


def demo(
    context: Context,
    run: Annotated[
        str | None,
        Argument(metavar="[RUN]", help="A recorded run; or treasure-hunt, gaia or adventure, for a shipped one."),
    ] = None,
    kb: Annotated[bool, Option("--kb", help="GAIA: show the store, and what each task retrieved from it.")] = False,
    summarize: Annotated[bool, Option("--summarize", help="GAIA: show a solved task become an experience.")] = False,
    agent: Annotated[bool, Option("--agent", help="GAIA: show one task with experience and without.")] = False,
    interactive: Annotated[
        bool, Option("--interactive", help="GAIA: ask questions of your own. This needs a model.")
    ] = False,
    experience_db: Annotated[
        Path | None, Option(metavar="FILE", help="With --interactive: retrieve from this store, not from the run's.")
    ] = None,
    episodes: Annotated[int, Option(min=1, metavar="N", help="How many episodes to play live.")] = 1,
    provider: options.Provider = None,
    base_url: options.BaseUrl = None,
    model: options.Model = None,
    small_model: options.SmallModel = False,
    world: options.World = "book",
    seed: options.Seed = None,
    settings: options.Settings = None,
    root: options.Root = Path(),
) -> int:
    """Show each decision of the language model, with its memory and its reasoning.

    With no RUN, it plays the treasure hunt live, and records that, if a key or a URL is set. Otherwise it shows a
    shipped run.
    """
    from xplearn.campaign import runner
    from xplearn.campaign.loading import plan
    from xplearn.cli import demo_gaia
    from xplearn.cli.execute import Output, start
    from xplearn.cli.screen import describe
    from xplearn.cli.summary import describe_figures
    from xplearn.providers.resolve import Flags
    from xplearn.record.folder import find_run, shipped_run
    from xplearn.report import circumstances
    from xplearn.report.scenes import scenes_of
    from xplearn.study.exploring import SMALL_PLAYER, exploratory_campaign
    from xplearn.study.gaia.own_question import QuestionSettings

    parts = [part for part in _GAIA_PARTS if context.params[part]]
    flags, game = Flags(provider, base_url, model), (episodes, small_model, world, seed, settings)
    wants_live = flags != Flags() or game != (1, False, "book", None, None)
    if interactive:
        options.refuse(context, [*_GAIA_PARTS, "episodes", "world"], "--interactive only answers your questions")
    else:
        options.refuse(context, ["experience_db"], "only --interactive retrieves from a store")
    run = run or ("gaia" if parts or interactive else None)
    if run and wants_live and not interactive:
        raise BadInput("a recorded run is shown as it was; leave out either the run or the options for playing live")
    if run:
        folder = shipped_run(SHOWN[run]) if run in SHOWN else find_run(run, root)
    else:
        arm = {"kind": "in_context", **(SMALL_PLAYER if small_model else {})} | {"episodes": episodes, "world": world}
        campaign = exploratory_campaign("demo", {"llm": arm}, seed, settings or [])
        planned = plan(campaign, flags, settings or [], LocalResources(root=root), fallback=True, need_key=wants_live)
        if planned.access and not planned.access.lacks_key:
            return start(planned, Output(verbose=True))
        folder = shipped_run(SHOWN["treasure-hunt"])
        note("No key is set, so this is a shipped recording.")
    output = runner.replay(folder)
    evidence, trials = output.evidence, demo_gaia.trials_of(output)
    if (parts or interactive) and not trials:
        raise BadInput(f"--{[*parts, 'interactive'][0]} is for GAIA runs, and {folder.id} has no GAIA trial")
    if interactive:
        asking = QuestionSettings(flags, small_model, seed, settings or [], root)
        return demo_gaia.answer_questions(asking, demo_gaia.store_for_questions(output, experience_db, root))
    say(f"Replaying {folder.id}")
    if trials:
        say(*demo_gaia.describe_parts(output, parts))
    else:
        scenes = (scene for episode in output.episodes() if episode.steps for scene in scenes_of(episode))
        say(*(line for scene in scenes for line in describe(scene)))
    if not parts:
        say("", "== The whole run", *describe_figures(evidence))
    say("", *circumstances.lines(evidence), f"This replay matches the evidence. The run is {evidence.verdict}.")
    return 0
