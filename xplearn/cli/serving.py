"""The commands `xplearn mcp` and `xplearn app`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from xplearn.cli import options

GameNames = Annotated[
    list[str] | None,
    Argument(metavar="[GAME]...", help="By name or path. Else all in the games folder, and textworld."),
]


def mcp(
    names: GameNames = None,
    games: options.Games = None,
    port: Annotated[int | None, Option(min=1, max=65535, metavar="N", help="HTTP on 127.0.0.1, not stdio.")] = None,
) -> int:
    """Serve games to MCP clients, one game for each client."""
    from xplearn.cli.terminal import note
    from xplearn.envs.adventure.catalog import offered
    from xplearn.serve.mcp import serve

    found = offered(names or [], games)
    if port:
        note(f"Serving {', '.join(found)} at http://127.0.0.1:{port}/mcp")
    serve(found, port)
    return 0


def app(
    context: Context,
    names: GameNames = None,
    games: options.Games = None,
    run: Annotated[
        list[str] | None, Option("--run", metavar="RUN", help="Show this run beside the shipped ones.")
    ] = None,
    host: Annotated[str, Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[
        int | None, Option(min=1, max=65535, metavar="N", help="The first free from 7860, if absent.")
    ] = None,
    allow_calls: Annotated[int, Option(min=0, metavar="N", help="Let visitors make N model calls on your key.")] = 0,
    provider: options.Provider = None,
    base_url: options.BaseUrl = None,
    model: options.Model = None,
    small_model: options.SmallModel = False,
    space: Annotated[Path | None, Option(metavar="DIR", help="Write a Hugging Face Space there, and stop.")] = None,
    root: options.Root = Path(),
) -> int:
    """Open the web app: play, watch the agent learn, and browse results and recorded runs."""
    if space:
        others = [name for name in context.params if name != "space"]
        options.refuse(context, others, "--space only writes a Space, with the shipped games and runs")
    elif not allow_calls:
        options.refuse(context, options.MODEL_OPTIONS, "a model is used only with --allow-calls N")
        options.refuse(context, [] if run else ["root"], "only --run and --allow-calls use it")

    from xplearn.campaign.loading import plan
    from xplearn.cli.demo import SHOWN
    from xplearn.cli.terminal import note, say
    from xplearn.envs.adventure.catalog import offered
    from xplearn.providers.resolve import Flags
    from xplearn.record.folder import find_run, shipped_run
    from xplearn.serve.app import launch
    from xplearn.serve.runs import shipped_studies
    from xplearn.serve.space import write_space
    from xplearn.serve.visits import Host
    from xplearn.serve.watching import Allowance
    from xplearn.study.exploring import exploratory_campaign, jitrl_arms

    shipped = [*map(shipped_run, reversed(SHOWN.values())), *shipped_studies()]
    flags = Flags(provider, base_url, model)
    if space:
        write_space(space, shipped)
        say(f"Push the files in {space} to a Gradio Space.")
        return 0
    if allow_calls:
        # A missing key should show now.
        plan(exploratory_campaign("adventure", jitrl_arms({}), 0, []), flags, fallback=True)
    allowance = Allowance(allow_calls, flags, small_model, root) if allow_calls else None
    runs = [*(find_run(name, root) for name in run or []), *shipped]
    running, url = launch(Host(offered(names or [], games), runs, allowance, note), host, port)
    say(f"The app is at {url}")
    running.block_thread()
    return 0
