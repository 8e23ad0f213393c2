"""`xplearn mcp` serves the games to programs, and `xplearn app` serves them to a browser."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context

from xplearn.cli import options
from xplearn.cli.options import takes
from xplearn.cli.terminal import note, say

GameNames = Annotated[
    list[str] | None,
    Argument(metavar="GAME", help="The games to offer, by name or path. By default all that are at hand."),
]


def mcp(
    names: GameNames = None,
    games: options.Games = None,
    port: Annotated[
        int | None, takes("N", "Serve HTTP on this port of 127.0.0.1, and not stdio.", min=1, max=65535)
    ] = None,
) -> int:
    """Serve games to MCP clients, one game for each client."""
    from xplearn.envs.adventure.catalog import offered

    found = offered(names or [], games)
    from xplearn.serve.mcp import serve  # this is slow to load, so a wrong name is refused first

    if port:
        note(f"Serving {', '.join(found)} at http://127.0.0.1:{port}/mcp")
    serve(found, port)
    return 0


@options.shared(options.for_model)
def app(
    context: Context,
    names: GameNames = None,
    games: options.Games = None,
    run: Annotated[list[str] | None, takes("RUN", "Show this run beside the shipped ones.", "--run")] = None,
    host: Annotated[str, takes("ADDRESS", "The address to listen on. 0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[
        int | None, takes("N", "The port. By default the first free one from 7860.", min=1, max=65535)
    ] = None,
    allow_calls: Annotated[int, takes("N", "Let visitors make N model calls in all, on your key.", min=0)] = 0,
    small_model: options.SmallModel = False,
    space: Annotated[
        Path | None, takes("DIR", "Only write the files of a Hugging Face Space into this folder.")
    ] = None,
    root: options.Root = Path(),
) -> int:
    """Open the web app: play, watch the agent learn, and browse results and recorded runs."""
    if space:
        others = [name for name in context.params if name != "space"]
        options.refuse(context, others, "--space only writes a Space, with the shipped games and runs")
    elif not allow_calls:
        options.refuse(context, options.MODEL_OPTIONS, "a model is used only with --allow-calls N")
        if not run:
            options.refuse(context, ["root"], "only --run and --allow-calls use it")

    from xplearn.campaign.exploring import exploratory_campaign
    from xplearn.campaign.loading import plan
    from xplearn.cli.demo import SHOWN
    from xplearn.cli.execute import model_flags
    from xplearn.envs.adventure.catalog import offered
    from xplearn.record.folder import find_run, shipped_run
    from xplearn.serve.app import launch
    from xplearn.serve.runs import shipped_studies
    from xplearn.serve.space import write_space
    from xplearn.serve.visits import Host
    from xplearn.serve.watching import Allowance
    from xplearn.studies.book_arms import adventure_arms, adventure_study

    shipped = [shipped_run(name) for name in reversed(SHOWN.values())]
    shipped += [study for study in shipped_studies() if study not in shipped]
    flags = model_flags(context)
    if space:
        write_space(space, shipped)
        say(f"Push the files in {space} to a Gradio Space.")
        return 0
    if allow_calls:  # a missing key should show now, so a run is planned and never started
        arms = adventure_arms(adventure_study("treasure-hunt", episodes=1, max_steps=1))
        plan(exploratory_campaign("adventure", arms, 0, []), flags, fallback=True)
    allowance = Allowance(allow_calls, flags, small_model, root) if allow_calls else None
    runs = [*(find_run(name, root) for name in run or []), *shipped]
    running, url = launch(Host(offered(names or [], games), runs, allowance, note), host, port)
    say(f"The app is at {url}")
    running.block_thread()
    return 0
