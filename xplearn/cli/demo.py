from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from xplearn.campaign.resources import LocalResources
from xplearn.cli import options
from xplearn.cli.terminal import note, say
from xplearn.core.errors import BadInput

SHOWN = {"treasure-hunt": "7-2-local", "gaia": "gaia-local", "adventure": "jitrl-local"}


def demo(
    run: Annotated[
        str | None,
        Argument(metavar="[RUN]", help="A recorded run; or treasure-hunt, gaia or adventure, for a shipped one."),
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

    It plays live, and records, if a key or a URL is set. Otherwise it shows a shipped run.
    """
    from xplearn.campaign import runner
    from xplearn.campaign.loading import plan
    from xplearn.cli.execute import Output, start
    from xplearn.cli.screen import describe
    from xplearn.cli.summary import describe_figures
    from xplearn.providers.resolve import Flags
    from xplearn.record.folder import find_run, shipped_run
    from xplearn.report import circumstances
    from xplearn.report.figures import arms_of
    from xplearn.report.gaia import chapters
    from xplearn.report.scenes import scenes_of
    from xplearn.study.exploring import SMALL_PLAYER, exploratory_campaign
    from xplearn.study.gaia.figures import GaiaResult

    flags, game = Flags(provider, base_url, model), (episodes, small_model, world, seed, settings)
    wants_live = flags != Flags() or game != (1, False, "book", None, None)
    if run and wants_live:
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
    say(f"Replaying {folder.id}")
    output = runner.replay(folder)
    evidence = output.evidence
    scenes = [scene for episode in output.episodes() if episode.steps for scene in scenes_of(episode)]
    trials = [trial for result in arms_of(evidence, GaiaResult).values() for trial in result.trials]
    for title, unit in (chapters(trials) or {"": ""}).items():
        say(*["", f"== {title}"] * bool(title))
        say(*(line for scene in scenes if unit in ("", scene.unit) for line in describe(scene)))
    say("", "== The whole run", *describe_figures(evidence))
    say("", *circumstances.lines(evidence), f"This replay matches the evidence. The run is {evidence.verdict}.")
    return 0
