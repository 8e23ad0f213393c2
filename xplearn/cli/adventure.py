from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Context, Option

from xplearn.cli import options
from xplearn.core.errors import BadInput

# This maps each key of the campaign, or of its arms, to the flag that sets it.
_FLAG_OF_KEY = {key: key for key in ("game", "episodes", "max_steps", "priors", "rewards", "beta", "seeds", "seed")}
_FLAG_OF_KEY["memory"] = "no_memory"


def adventure(
    context: Context,
    game: Annotated[
        str, Option(metavar="NAME|FILE", help="A story file or its name, such as lostpig; textworld; or a world.")
    ] = "treasure-hunt",
    games: options.Games = None,
    max_steps: Annotated[
        int, Option("--max-steps", "-n", min=1, metavar="N", help="The most steps in each episode.")
    ] = 60,
    episodes: Annotated[
        int, Option(min=1, metavar="N", help="How many episodes to play. The memory grows after each.")
    ] = 1,
    memory: options.Memory = None,
    no_memory: Annotated[bool, Option("--no-memory", help="Let the model play without a memory.")] = False,
    memory_only: Annotated[
        bool, Option("--memory-only", help="Let the memory play without a model. This needs no key.")
    ] = False,
    compare: Annotated[bool, Option("--compare", help="Play with the memory and without it.")] = False,
    seeds: Annotated[int | None, Option(min=1, metavar="N", help="Play under N seeds, from --seed or 0 up.")] = None,
    priors: Annotated[
        Literal["confidence", "logprobs"], Option(help="How the model's preference among actions is measured.")
    ] = "confidence",
    rewards: Annotated[Literal["model", "game"], Option(help="Who scores the steps for the memory.")] = "model",
    beta: Annotated[float, Option(min=0, metavar="X", help="How strongly the memory corrects the model.")] = 5.0,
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
    """Play a text adventure with a model whose choices a JitRL memory corrects.

    The memory holds what each action led to in earlier episodes. The model's weights never change.
    """
    from xplearn.campaign.loading import plan
    from xplearn.cli.execute import Output, start
    from xplearn.cli.terminal import note
    from xplearn.envs.adventure.catalog import is_looked_up
    from xplearn.providers.resolve import Flags
    from xplearn.study.exploring import MEMORY_ONLY, SMALL_JITRL, exploratory_campaign, jitrl_arms

    _refuse_idle_flags(context)
    arm: dict[str, Any] = {"game": game, "episodes": episodes, "max_steps": max_steps, "memory": not no_memory}
    arm |= {"priors": priors, "rewards": rewards, "beta": beta}
    arm |= {"seeds": {"start": seed or 0, "end": (seed or 0) + seeds}} if seeds else {}
    arm |= MEMORY_ONLY if memory_only else SMALL_JITRL if small_model else {}
    campaign = exploratory_campaign("adventure", jitrl_arms(arm, compare), seed, settings or [])
    flags = Flags(provider, base_url, model)
    planned = plan(campaign, flags, settings or [], options.resources(context), fallback=True, need_key=False)
    if games and not is_looked_up(game):
        note(f"--games has no effect, since {game} is not looked for in a folder")
    if jobs > 1 and len(planned.definition.arms) == 1 and len(planned.definition.units) <= 2:
        note("--jobs has no effect, since the episodes of one seed follow each other; see --seeds and --compare")
    if planned.access and not dry_run:
        planned.access.require_key("; or give --provider, --base-url, or --memory-only to play without a model")
    return start(planned, Output(as_json, verbose), jobs=jobs)


def _refuse_idle_flags(context: Context) -> None:
    """Raise BadInput for a flag that another flag, or a --set, would leave without effect."""
    values = context.params
    if values["no_memory"]:
        idle = ["memory", "memory_only", "compare", "beta", "rewards"]
        options.refuse(context, idle, "--no-memory leaves the memory out")
    if values["memory_only"]:  # it uses the game's rewards anyway
        idle = [*options.MODEL_OPTIONS, "priors"] + ["rewards"] * (values["rewards"] != "game")
        options.refuse(context, idle, "--memory-only asks no model")
    for setting in values["settings"] or ():
        path = setting.partition("=")[0].strip()
        if values["memory_only"] and path.startswith(("model.", "budget.")):
            raise BadInput(f"--set {path} would have no effect, since --memory-only asks no model")
        if flag := _FLAG_OF_KEY.get(path.removeprefix("arms.agent.")):
            options.refuse(context, [flag], f"--set {path} takes its place")
