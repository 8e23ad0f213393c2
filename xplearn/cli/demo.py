"""`xplearn demo`: watch the in-context agent decide."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from xplearn import shipped
from xplearn.cli import options
from xplearn.cli.terminal import note, say
from xplearn.errors import BadInput

SHIPPED_CAMPAIGN = "7-2-local"


def demo(
    run: Annotated[str | None, Argument(metavar="[RUN]", help="A recorded run to show instead.")] = None,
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
    from xplearn.campaign.exploring import exploratory_campaign, in_context_arm
    from xplearn.campaign.loading import plan
    from xplearn.cli.driving import Output, start
    from xplearn.cli.screen import Screen
    from xplearn.cli.summary import describe_circumstances
    from xplearn.providers.resolve import Flags
    from xplearn.record.folder import all_runs, campaign_of, find_run

    flags = Flags(provider, base_url, model)
    wants_live = flags != Flags() or (episodes, small_model, world, seed, settings) != (
        1,
        False,
        "book",
        None,
        None,
    )
    if run and wants_live:
        raise BadInput("a recorded run is shown as it was; leave out either the run or the options for playing live")
    if run:
        folder = find_run(run, root)
    else:
        arm = in_context_arm(small_model) | {"episodes": episodes, "world": world}
        campaign = exploratory_campaign("demo", {"llm": arm}, seed, settings or [])
        planned = plan(campaign, flags, settings or [], fallback=True, need_key=wants_live)
        if planned.access and not planned.access.lacks_key:
            return start(planned, root, Output(verbose=True))
        # The oldest is the one that shipped; a checkout may hold the user's own beside it.
        recordings = [found for found in all_runs(shipped.ROOT) if campaign_of(found) == SHIPPED_CAMPAIGN]
        if not recordings:
            raise BadInput(f"no key is set, and no run of {SHIPPED_CAMPAIGN} is in {shipped.ROOT / 'cassettes'}")
        folder = recordings[0]
        note("No key is set, so this is a shipped recording.")
    say(f"Replaying {folder.id}")
    evidence = runner.replay(folder, Screen(say, curve=False, decisions=True))
    say(
        "",
        *describe_circumstances(evidence),
        f"This replay matches the evidence. The run is {evidence.verdict}.",
    )
    return 0
