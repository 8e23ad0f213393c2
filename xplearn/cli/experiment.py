"""`xplearn experiment` turns the book's flags into a campaign."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Context, Option

from xplearn.cli import options
from xplearn.cli.options import switch, takes
from xplearn.cli.terminal import note
from xplearn.core.errors import BadInput
from xplearn.core.text import keys_set

LLM_EVAL_EPISODES = 10
_Q_OPTIONS = ("checkpoint_interval", "learning_rate", "discount", "epsilon_decay", "epsilon_min")
# This maps each flag to the key of a campaign that it sets.
_KEYS = {name: f"arms.q_learning.{name}" for name in _Q_OPTIONS} | {
    "seed": "seed",
    "rl_episodes": "arms.q_learning.episodes",
    "load_table": "arms.q_learning.start_table",
    "llm_episodes": "arms.llm.episodes",
    "llm_eval_episodes": "arms.llm.eval_episodes",
    "load_memory": "arms.llm.start_memory",
}


def _count(text: str, least: int = 0) -> Any:
    return takes("N", text, min=least)


def _share(text: str) -> Any:
    return takes("X", text, min=0, max=1)


@options.shared(options.for_model, options.for_new_run)
def experiment(
    context: Context,
    mode: Annotated[
        Literal["both", "qlearning", "rl", "llm"], Option(help="Which agents play. rl means qlearning.")
    ] = "both",
    rl_episodes: Annotated[int, _count("Training episodes of the Q-learner.")] = 10_000,
    llm_episodes: Annotated[int, _count("Training episodes of the model.")] = 20,
    eval_episodes: Annotated[int, _count("Evaluation episodes. The model plays at most 10 of them.")] = 100,
    llm_eval_episodes: Annotated[int | None, _count("Evaluation episodes of the model alone.")] = None,
    checkpoint_interval: Annotated[int, _count("Episodes between the learning curve's rows.", least=1)] = 1000,
    learning_rate: Annotated[float, _share("How far a value moves toward its target.")] = 0.2,
    discount: Annotated[float, _share("The weight of the next state's value.")] = 0.99,
    epsilon_decay: Annotated[
        float, _share("Multiplies epsilon, the chance of a random move, after each episode.")
    ] = 0.9995,
    epsilon_min: Annotated[float, _share("Epsilon never falls below this.")] = 0.1,
    seed: options.Seed = None,
    world: options.World = "book",
    stochastic: options.Stochastic = False,
    skip_llm: Annotated[bool, switch("--skip-llm", "Run only the Q-learner, which needs no key.")] = False,
    small_model: options.SmallModel = False,
    load_table: Annotated[str | None, takes("FILE", "Start from this saved Q-table.")] = None,
    load_memory: Annotated[str | None, takes("FILE", "Start the model from this saved memory.")] = None,
    settings: options.Settings = None,
    root: Annotated[
        Path, takes("DIR", "The folder that keeps the runs, in cassettes/ and evidence/.", "--output", "--root")
    ] = Path(),
) -> int:
    """Compare Q-learning with a language model on the treasure hunt.

    These are the book's Experiments 7-1 and 7-2. Neither agent is told the game's rules.
    """
    from xplearn.agents.player.agent import SMALL_PLAYER
    from xplearn.campaign.exploring import exploratory_campaign
    from xplearn.cli.execute import OTHER_MODEL, RunOptions, plan_run, start

    arms: dict[str, dict[str, Any]] = {}
    game = {"world": world, "stochastic": stochastic}
    if mode != "llm":
        learner = {"kind": "q_learning", "episodes": rl_episodes, "eval_episodes": eval_episodes}
        learner |= {name: context.params[name] for name in _Q_OPTIONS}
        arms["q_learning"] = game | learner | {"start_table": load_table}
    if llm_eval_episodes is None:  # an agent that neither trains nor brings a memory has nothing to evaluate
        llm_eval_episodes = min(eval_episodes, LLM_EVAL_EPISODES) if llm_episodes or load_memory else 0
    if mode in ("both", "llm") and not skip_llm and (llm_episodes or llm_eval_episodes or not arms):
        counts = {"episodes": llm_episodes, "eval_episodes": llm_eval_episodes, "start_memory": load_memory}
        arms["llm"] = game | {"kind": "in_context", **(SMALL_PLAYER if small_model else {})} | counts
    if not arms:
        raise BadInput("--mode llm with --skip-llm leaves nothing to run")
    _check_flags(context, arms, settings or [])

    campaign = exploratory_campaign("experiment", arms, seed, settings or [])
    planned = plan_run(context, campaign, without_key=f"{OTHER_MODEL}; to run only the Q-learner, give --skip-llm")
    return start(planned, RunOptions.of(context))


def _check_flags(context: Context, arms: dict[str, dict[str, Any]], settings: list[str]) -> None:
    """Refuse a flag that these arms would not use. Asking for no episodes of an arm that is left out is no mistake."""

    def above_zero(*names: str) -> list[str]:
        return [name for name in names if context.params[name]]

    if "llm" not in arms:
        idle = [*options.MODEL_OPTIONS, "load_memory", *above_zero("llm_episodes", "llm_eval_episodes")]
        options.refuse(context, idle, "these flags leave the model out")
    if "q_learning" not in arms:
        idle = [*_Q_OPTIONS, "load_table", *above_zero("rl_episodes")]
        options.refuse(context, idle, "--mode llm leaves the Q-learner out")
        played = arms["llm"]["eval_episodes"]
        if options.given(context, "eval_episodes") and context.params["eval_episodes"] != played:
            note(f"--eval-episodes: the model plays {played} of them. --llm-eval-episodes sets its number.")
    elif not arms["q_learning"]["episodes"] and (unused := options.given(context, *_Q_OPTIONS)):
        note(f"The Q-learner does not train, so these have no effect on its result: {', '.join(unused)}")
    for name, key in _KEYS.items():
        if key in keys_set(settings):
            options.refuse(context, [name], f"--set {key} takes its place")
