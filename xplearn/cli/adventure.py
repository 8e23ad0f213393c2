"""`xplearn adventure`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Context, Option

from xplearn.cli import options
from xplearn.errors import BadInput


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
