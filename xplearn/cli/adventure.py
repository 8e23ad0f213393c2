"""`xplearn adventure`, and the two ways of serving its games."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Context, Option

from xplearn.cli import options
from xplearn.errors import BadInput

GameNames = Annotated[
    list[str] | None,
    Argument(metavar="[GAME]...", help="By name or path. Else all in the games folder, and textworld."),
]


def adventure(
    context: Context,
    game: Annotated[
        str, Option(metavar="NAME|FILE", help="A story file or its name, such as lostpig; textworld; or a world.")
    ] = "treasure-hunt",
    games: options.Games = None,
    max_steps: Annotated[int, Option("--max-steps", "-n", min=1, metavar="N", help="In each episode.")] = 60,
    episodes: Annotated[int, Option(min=1, metavar="N", help="The memory grows after each.")] = 1,
    memory: options.Memory = None,
    no_memory: Annotated[bool, Option("--no-memory", help="The model alone.")] = False,
    memory_only: Annotated[bool, Option("--memory-only", help="The memory alone, which needs no key.")] = False,
    compare: Annotated[bool, Option("--compare", help="Play with the memory and without it.")] = False,
    seeds: Annotated[int | None, Option(min=1, metavar="N", help="Play under N seeds, from --seed or 0 up.")] = None,
    priors: Annotated[Literal["confidence", "logprobs"], Option(help="What the model's z comes from.")] = "confidence",
    rewards: Annotated[Literal["model", "game"], Option(help="Who scores the steps for the memory.")] = "model",
    beta: Annotated[float, Option(min=0, metavar="X", help="The weight of the advantage.")] = 5.0,
    mcp: Annotated[list[str] | None, Option(metavar="COMMAND|URL", help="Play through this `xplearn mcp`.")] = None,
    provider: options.Provider = None,
    base_url: options.BaseUrl = None,
    model: options.Model = None,
    small_model: options.SmallModel = False,
    seed: options.Seed = None,
    settings: options.Settings = None,
    root: options.Root = Path(),
    jobs: options.Jobs = 1,
    dry_run: options.DryRun = False,
    verbose: options.Verbose = False,
    as_json: options.Json = False,
) -> int:
    """Play a text adventure with a model whose choices a JitRL memory corrects."""
    from xplearn.campaign.exploring_adventure import MEMORY_ONLY, SMALL_MODEL, adventure_campaign
    from xplearn.campaign.loading import plan
    from xplearn.cli.driving import Output, start
    from xplearn.providers.resolve import Flags

    if no_memory and (memory or memory_only or compare):
        raise BadInput("--no-memory goes with none of --memory, --memory-only and --compare")
    if memory_only and (provider or base_url or model or small_model or priors != "confidence"):
        raise BadInput("--memory-only asks no model, so the options for one would have no effect")
    arm: dict[str, Any] = {"game": game, "episodes": episodes, "max_steps": max_steps, "memory": not no_memory}
    arm |= {"priors": priors, "rewards": rewards, "beta": beta}
    arm |= {"seeds": {"start": seed or 0, "end": (seed or 0) + seeds}} if seeds else {}
    arm |= MEMORY_ONLY if memory_only else SMALL_MODEL if small_model else {}
    campaign, flags = adventure_campaign(arm, compare, seed, settings or []), Flags(provider, base_url, model)
    planned = plan(campaign, flags, settings or [], options.supplies(context), fallback=True, need_key=False)
    if planned.access and not dry_run:
        planned.access.require_key("; or give --provider, --base-url, or --memory-only to play without a model")
    return start(planned, Output(as_json, verbose), jobs=jobs)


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
    """Open the web app: play, watch the agent, and step through recorded runs."""
    from xplearn.campaign.exploring_adventure import adventure_campaign
    from xplearn.campaign.loading import plan
    from xplearn.cli.demo import SHOWN
    from xplearn.cli.terminal import say
    from xplearn.envs.adventure.catalog import offered
    from xplearn.providers.resolve import Flags
    from xplearn.record.folder import find_run, shipped_run
    from xplearn.serve.app import launch
    from xplearn.serve.space import write_space
    from xplearn.serve.visits import Host, Sponsor

    shipped, flags = [shipped_run(campaign) for campaign in reversed(SHOWN.values())], Flags(provider, base_url, model)
    if space:
        write_space(space, shipped)
        say(f"Push the files in {space} to a Gradio Space.")
        return 0
    if allow_calls:
        plan(adventure_campaign({}, False, 0, []), flags, fallback=True)  # a missing key should show now
    elif flags != Flags():
        raise BadInput("a model is used only with --allow-calls N")
    sponsor = Sponsor(allow_calls, flags, small_model, root) if allow_calls else None
    runs = [*(find_run(name, root) for name in run or []), *shipped]
    running, url = launch(Host(offered(names or [], games), runs, sponsor), host, port)
    say(f"The app is at {url}")
    running.block_thread()
    return 0
