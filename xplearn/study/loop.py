"""Within a run, an episode is shown as it is played, and is written beside the evidence."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice

from xplearn import stats
from xplearn.agents.agent import Action, Agent, E, play
from xplearn.campaign.arm import Context
from xplearn.campaign.episodes import Episode, EpisodeBegan, EpisodeEnded, EpisodeStep, StepTaken
from xplearn.envs.adventure.protocol import GameFault
from xplearn.envs.protocol import Step
from xplearn.envs.task import QuestionTask

EMULATOR_FAULT = "emulator_fault"


@contextmanager
def logged(episode: Episode, context: Context) -> Iterator[Episode]:
    """Add the episode to the run's at the end of the block, which covers taking advice, playing and learning."""
    first_call = _calls_so_far(context) + 1
    try:
        yield episode
    finally:
        in_steps = {call for step in episode.steps for call in step.calls}
        episode.calls = [call for call in range(first_call, _calls_so_far(context) + 1) if call not in in_steps]
        if episode.finished or episode.moves:  # whether a stopped unit had begun an episode is not on the record
            context.episodes.add(episode)
    context.emit(EpisodeEnded(context.unit, episode))


def timed_as_a_whole(context: Context, name: str, work: Callable[[], object]) -> float:
    """Do work whose steps leave no record, and return its recorded seconds.

    A replay could not tell where a stop cut such work short, so after a stop none of it counts.
    """
    with context.until_stopped():
        return context.recorder.timed(name, work)
    context.episodes.clear()
    return 0.0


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
    on_step: Callable[[], None] = lambda: None,
) -> None:
    """Reset the environment, let the agent play, and fill in the episode. `on_start` is given the opening text."""

    def describe(action: Action | None, step: Step, calls: range) -> EpisodeStep:
        described = agent.describe(action, step)
        described.calls, described.reward = list(calls), stats.rounded(step.reward)
        return described

    score, victory = 0.0, False
    try:
        on_start(environment.reset(seed))
        score, victory = environment.score, environment.victory
        context.emit(EpisodeBegan(context.unit, episode))
        calls_before = _calls_so_far(context)
        for action, step in islice(play(environment, agent), most_steps):
            calls = range(calls_before + 1, _calls_so_far(context) + 1)
            calls_before += len(calls)
            score, victory = environment.score, environment.victory
            episode.moves += 1
            if keeps_steps:
                episode.steps.append(describe(action, step, calls))
            on_step()
            context.emit(StepTaken(context.unit, episode, partial(describe, action, step, calls)))
    except GameFault as fault:
        episode.cause, episode.problem = EMULATOR_FAULT, str(fault)
    episode.finished, episode.score, episode.victory = True, stats.rounded(float(score)), bool(victory)
    episode.cause, episode.problem = agent.failure or (episode.cause, episode.problem)
    if isinstance(environment, QuestionTask):
        episode.answer, episode.expected = environment.answer, environment.expected
        episode.tools = environment.tools_used
        if episode.expected is None:
            episode.score = episode.victory = None


def _calls_so_far(context: Context) -> int:
    return context.client.calls if context.client else 0
