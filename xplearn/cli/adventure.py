"""`xplearn adventure` turns its flags into a study of the JitRL agent."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Context, Option

from xplearn.cli import options
from xplearn.cli.options import switch, takes
from xplearn.cli.terminal import note
from xplearn.core.errors import BadInput
from xplearn.core.text import keys_set

# This maps each key of the campaign, or of its arms, to the flag that sets it.
_FLAG_OF_KEY = {key: key for key in ("game", "episodes", "max_steps", "priors", "rewards", "beta", "seeds", "seed")}
_FLAG_OF_KEY["memory"] = "no_memory"
_FLAG_OF_KEY["environment"] = "game"


@options.shared(options.for_model, options.for_reuse, options.for_new_run)
def adventure(
    context: Context,
    game: Annotated[
        str, takes("NAME|FILE", "The game: a story file or its name, such as lostpig; textworld; or a world.")
    ] = "treasure-hunt",
    games: options.Games = None,
    max_steps: Annotated[int, takes("N", "End each episode after at most N steps.", "--max-steps", "-n", min=1)] = 60,
    episodes: Annotated[int, takes("N", "How many episodes to play. The memory grows after each.", min=1)] = 1,
    memory: options.Memory = None,
    no_memory: Annotated[bool, switch("--no-memory", "Let the model play without a memory.")] = False,
    memory_only: Annotated[
        bool, switch("--memory-only", "Let the memory play without a model. This needs no key.")
    ] = False,
    compare: Annotated[bool, switch("--compare", "Play with the memory and without it.")] = False,
    seeds: Annotated[
        int | None, takes("N", "Repeat the run with N seeds, counting up from --seed or 0.", min=1)
    ] = None,
    priors: Annotated[
        Literal["confidence", "logprobs"],
        Option(
            help="Read the model's preference among actions from its stated confidence, or from token probabilities."
        ),
    ] = "confidence",
    rewards: Annotated[
        Literal["model", "game"],
        Option(help="Learn from the model's own rating of each step, or from the game's score."),
    ] = "model",
    beta: Annotated[float, takes("X", "How strongly the memory corrects the model.", min=0)] = 5.0,
    mcp: Annotated[list[str] | None, takes("COMMAND|URL", "Play through this `xplearn mcp` server.")] = None,
    small_model: options.SmallModel = False,
    seed: options.Seed = None,
    settings: options.Settings = None,
    root: options.Root = Path(),
) -> int:
    """Play a text adventure with a model whose choices a JitRL memory corrects.

    The memory holds what each action led to in earlier episodes. The model's weights never change.
    """
    from xplearn.agents.jitrl.agent import MEMORY_ONLY
    from xplearn.campaign.exploring import exploratory_campaign
    from xplearn.cli.execute import OTHER_MODEL, RunOptions, plan_run, start
    from xplearn.envs.adventure.catalog import is_looked_up
    from xplearn.studies.book_arms import adventure_arms, adventure_study

    _refuse_idle_flags(context)
    arm = adventure_study(game, episodes, max_steps) | {"small_model": small_model}
    for key, value in {"priors": priors, "rewards": rewards, "beta": beta}.items():
        if options.given(context, key):  # a short key would overrule a --set of settings.jitrl
            arm[key] = value
    if no_memory:
        arm["memory"] = False
    if seeds:
        arm["seeds"] = {"start": seed or 0, "end": (seed or 0) + seeds}
    if memory_only:
        arm |= MEMORY_ONLY
    campaign = exploratory_campaign("adventure", adventure_arms(arm, compare), seed, settings or [])
    planned = plan_run(context, campaign, without_key=f"{OTHER_MODEL}; to play without one, give --memory-only")
    how = RunOptions.of(context)
    if games and not is_looked_up(game):
        note(f"--games has no effect, since {game} is not looked for in a folder.")
    has_one_seed = len(planned.definition.units) <= 2  # the arm itself is a unit too
    if (how.jobs or 1) > 1 and has_one_seed:
        note("--jobs has no effect without --seeds or --compare, since each episode must wait for the one before it.")
    return start(planned, how)


def _refuse_idle_flags(context: Context) -> None:
    """Raise BadInput for a flag that another flag, or a --set, would leave without effect."""
    values = context.params
    if values["no_memory"]:
        idle = ["memory", "memory_only", "compare", "beta", "rewards"]
        options.refuse(context, idle, "--no-memory leaves the memory out")
    if values["memory_only"]:
        options.refuse(context, [*options.MODEL_OPTIONS, "priors"], "--memory-only asks no model")
        if values["rewards"] != "game":
            options.refuse(context, ["rewards"], "--memory-only asks no model")
    for path in keys_set(values["settings"]):
        if values["memory_only"] and path.startswith(("model.", "budget.")):
            raise BadInput(f"--set {path} would have no effect, since --memory-only asks no model")
        key = path.removeprefix("arms.agent.").removeprefix("settings.jitrl.")
        if flag := _FLAG_OF_KEY.get(key):
            options.refuse(context, [flag], f"--set {path} takes its place")
