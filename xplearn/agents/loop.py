"""Within a run, an episode is shown as it is played, and is written beside the evidence."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice

from xplearn import stats
from xplearn.agents.agent import Action, Agent, E, play
from xplearn.campaign.arm import Context
from xplearn.campaign.episodes import Episode, EpisodeBegan, EpisodeEnded, EpisodeStep, StepTaken
from xplearn.envs.adventure.protocol import GameFault
from xplearn.envs.protocol import Step

EMULATOR_FAULT = "emulator_fault"


@contextmanager
def logged(episode: Episode, context: Context) -> Iterator[Episode]:
    """Add the episode to the run's at the end of the block."""
    earlier_calls = len(calls_of(context))
    try:
        yield episode
    finally:
        add_episode(episode, calls_of(context)[earlier_calls:], context)
    context.emit(EpisodeEnded(context.unit, episode))


def add_episode(episode: Episode, calls: Sequence[int], context: Context) -> None:
    """Add the episode to the run's. It made these calls, in its steps or outside them."""
    in_steps = {call for step in episode.steps for call in step.calls}
    episode.calls = [call for call in calls if call not in in_steps]
    if episode.finished or episode.moves:  # whether a stopped unit had begun an episode is not on the record
        context.episodes.add(episode)


def play_episode(
    environment: E,
    agent: Agent[E, Action],
    episode: Episode,
    context: Context,
    *,
    seed: int | None = None,
    most_steps: int | None = None,
    keeps_steps: bool = True,
    on_start: Callable[[str], None] = lambda opening: None,
    on_step: Callable[[Action | None], None] = lambda action: None,
) -> None:
    """Reset the environment, let the agent play, and fill in the episode. `on_start` is given the opening text."""

    def describe(action: Action | None, step: Step, calls: list[int]) -> EpisodeStep:
        described = agent.describe(action, step)
        described.calls, described.reward = calls, stats.rounded(step.reward)
        return described

    score, victory = 0.0, False
    try:
        on_start(environment.reset(seed))
        score, victory = environment.score, environment.victory
        context.emit(EpisodeBegan(context.unit, episode))
        earlier_calls = len(calls_of(context))
        for action, step in islice(play(environment, agent), most_steps):
            calls = calls_of(context)[earlier_calls:]
            earlier_calls += len(calls)
            score, victory = environment.score, environment.victory
            episode.moves += 1
            if keeps_steps:
                episode.steps.append(describe(action, step, calls))
            on_step(action)
            context.emit(StepTaken(context.unit, episode, partial(describe, action, step, calls)))
    except GameFault as fault:
        episode.cause, episode.problem = EMULATOR_FAULT, str(fault)
    episode.finished, episode.score, episode.victory = True, stats.rounded(float(score)), bool(victory)
    episode.cause, episode.problem = agent.failure or (episode.cause, episode.problem)


def calls_of(context: Context) -> list[int]:
    """Return the numbers of the calls that were made in this context so far."""
    return context.client.numbers if context.client else []
