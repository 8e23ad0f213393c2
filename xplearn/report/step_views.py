"""The terminal, the report and the web app show each step of an episode as a view: a title and some notes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xplearn.campaign.episodes import Episode, EpisodeBegan, EpisodeEnded, EpisodeStep, Note, StepTaken, filled
from xplearn.core.events import Event

LONGEST_TITLE = 200
HOW_THE_MEMORY_CHOOSES = (
    "The model states its confidence in each action, and that gives the chance before. The memory then looks up similar"
    " past steps. A step's return adds up its own score and the later ones of its episode. Where a model plays, those"
    " scores are by default the model's own judgement after the episode, and not the game's rewards. An action with a"
    " return above the average has an advantage, from -1 to +1, which raises its chance. An untried action may get a"
    " bonus. The agent then draws by the new chances."
)


class StepView(NamedTuple):
    unit: str
    episode: str
    title: str
    notes: list[Note]
    calls: Sequence[int] = ()
    changed_by_memory: bool = False

    @property
    def heading(self) -> str:
        return ", ".join(filter(None, (self.unit, self.episode, self.title)))


def view_of(event: Event) -> StepView | None:
    """Return the view for an event of a run that is under way."""
    match event:
        case EpisodeBegan(episode=episode):
            return _opening(episode)
        case StepTaken(episode=episode):
            return _step(episode, episode.moves, event.step())
        case EpisodeEnded(episode=episode):
            return _ending(episode)
    return None


def views_of(episode: Episode) -> Iterator[StepView]:
    if opening := _opening(episode):
        yield opening
    yield from (_step(episode, number, step) for number, step in enumerate(episode.steps, 1))
    yield _ending(episode)


def is_task(episode: Episode) -> bool:
    """Return whether the episode is an attempt at a task, and not a play of a game."""
    return bool(episode.task and episode.task.id)


def name_of(episode: Episode) -> str:
    if episode.task and is_task(episode):
        name = f"task {episode.task.id}"
    else:
        name = f"evaluation episode {episode.number}" if episode.phase == "evaluation" else f"episode {episode.number}"
    if episode.repeat > 1:
        name = f"{name}, repeat {episode.repeat}"
    return f"{name}, attempt {episode.attempt}" if episode.attempt > 1 else name


def mark(episode: Episode) -> str:
    """Return whether an attempt at a task was right, in a word or two."""
    if episode.score is None:
        return "not scored"
    if episode.victory:
        return "correct"
    return f"score {episode.score:g}" if episode.score else "wrong"


def kind_of_outcome(episode: Episode) -> str:
    """Return one of the few outcomes by which a reader can filter."""
    if episode.score is None:
        return "not scored"
    if not is_task(episode):
        return "won" if episode.victory else "not won"
    if episode.victory or episode.score:
        return "correct" if episode.victory else "partly right"
    return "no answer" if episode.answer is None else "wrong"


def outcome(episode: Episode) -> str:
    if not episode.finished:
        return "unfinished, and not scored"
    why = ": ".join(filter(None, (episode.cause, episode.problem)))
    if is_task(episode):
        answer = f"no answer, {why}" if episode.answer is None else f"answer: {episode.answer[:LONGEST_TITLE]}"
        return f"{answer} ({mark(episode)})"
    ending = why or ("won" if episode.victory else "")
    return "; ".join(filter(None, (f"score {episode.score:g} in {episode.moves} steps", ending)))


def _opening(episode: Episode) -> StepView | None:
    question = episode.task.question if episode.task and is_task(episode) else ""
    notes = [*filled(Note("Question", question)), *episode.advice_notes, *filled(Note("Advice", episode.advice))]
    return StepView(episode.unit, name_of(episode), "what the agent was given", notes) if notes else None


def _step(episode: Episode, number: int, step: EpisodeStep) -> StepView:
    action = step.action or f"lost ({step.cause})"
    is_long = len(action) > LONGEST_TITLE or "\n" in action
    result = "Result" if is_task(episode) or step.reward is None else f"Result (the game's reward: {step.reward:+g})"
    notes = [*filled(Note("State", step.observation)), *step.notes]
    notes += filled(
        Note("Reasoning", step.reasoning), Note("Action", action if is_long else ""), Note(result, step.result)
    )
    title = f"step {number}: {action.splitlines()[0][:LONGEST_TITLE]}{' ...' if is_long else ''}"
    if step.changed_by_memory:
        title += " (the memory overruled the model's favourite)"
    return StepView(episode.unit, name_of(episode), title, notes, step.calls, step.changed_by_memory)


def _ending(episode: Episode) -> StepView:
    expected = episode.expected if episode.finished else None
    replaced = Note("The agent's own answer, which the method replaced", episode.replaced_answer or "")
    notes = [*filled(replaced, Note("Right answer", expected or "")), *episode.learned]
    return StepView(episode.unit, name_of(episode), outcome(episode), notes, episode.calls)
