"""GEPA (Agrawal et al., arXiv 2507.19457) evolves one prompt. Its own package does that, on the study's agent."""

from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any, TypeVar

from pydantic import Field, JsonValue

from xplearn.campaign.episodes import Episode, Task
from xplearn.core import extras
from xplearn.core.data import Data
from xplearn.core.errors import BadInput, NotReplayable
from xplearn.core.files import validate
from xplearn.methods.forecast import WORDING, Forecast, Situation
from xplearn.methods.method import PRACTICE_ATTEMPTS, BoundedMethod
from xplearn.methods.room import within

T = TypeVar("T")
COMPONENT = "advice"
USUAL_PROMPT = 400
"""An evolved prompt has about this many tokens."""


class GepaSettings(Data):
    rollouts: int = Field(default=6, ge=2, le=1000)
    """The search may make about so many attempts for each task that it learns from."""


class GepaState(Data):
    prompt: list[str]


class Gepa(BoundedMethod):
    """Once all the tasks to learn from have come, half of them are reflected on, and the others rank the prompts."""

    Settings = GepaSettings
    needs_feedback = "score"
    practises = True

    @classmethod
    def check_installed(cls) -> None:
        _package()

    @classmethod
    def forecast(cls, settings: Any, now: Situation) -> Forecast:
        return Forecast(USUAL_PROMPT, settings.rollouts, WORDING + USUAL_PROMPT + now.episode, now.episode)

    def __init__(self) -> None:
        self.prompt = ""
        self.episodes: list[Episode] = []
        self.counts = {"prompts": 0, PRACTICE_ATTEMPTS: 0}

    def recall(self, task: Task, tokens: int) -> str:
        return "\n".join(within(self.prompt.split("\n"), tokens))

    def learn(self, episode: Episode) -> None:
        if self.context.practise is None:
            raise BadInput("gepa learns only in a study, where it can run your agent; use --start-from")
        self.episodes.append(episode)

    def finish_learning(self) -> None:
        if len(self.episodes) < 2:
            return
        half = len(self.episodes) // 2
        try:
            found = _package().optimize(
                seed_candidate={COMPONENT: self.prompt},
                trainset=self.episodes[:half],
                valset=self.episodes[half:],
                adapter=_Adapter(self._attempt),
                reflection_lm=lambda prompt: _past_the_package(self.ask, prompt),
                max_metric_calls=self.settings.rollouts * len(self.episodes),
                logger=_Silent(),
                seed=self.context.seed,
            )
        except _Interrupted as interrupted:
            raise interrupted.error from None
        self.prompt, self.episodes = found.best_candidate[COMPONENT], []
        self.counts["prompts"] += len(found.candidates)

    def _attempt(self, first: Episode, advice: str) -> Episode:
        """Return an attempt at the task with this advice. With the advice that it had at first, that attempt serves."""
        if advice == first.advice:
            return first
        assert self.context.practise and first.task
        self.counts[PRACTICE_ATTEMPTS] += 1
        return self.context.practise(first.task, advice)

    def own_figures(self) -> dict[str, int]:
        return dict(self.counts)

    def save_state(self) -> dict[str, JsonValue]:
        return GepaState(prompt=self.prompt.splitlines()).plain()

    def restore_state(self, state: dict[str, Any]) -> None:
        self.prompt = "\n".join(validate(GepaState, state, "state").prompt)

    def memory(self) -> list[str]:
        return [self.prompt] if self.prompt else []


class _Adapter:
    """The package runs the agent, and reads its attempts, through this."""

    propose_new_texts = None  # the package's own prompt is to be used

    def __init__(self, attempt: Callable[[Episode, str], Episode]) -> None:
        self._attempt = attempt

    def evaluate(self, batch: Sequence[Episode], candidate: Mapping[str, str], capture_traces: bool = False) -> Any:
        episodes = [_past_the_package(self._attempt, first, candidate[COMPONENT]) for first in batch]
        scores = [episode.score or 0.0 for episode in episodes]
        answers = [episode.answer for episode in episodes]
        return _package().EvaluationBatch(answers, scores, episodes if capture_traces else None)

    def make_reflective_dataset(self, candidate: object, eval_batch: Any, components_to_update: object) -> object:
        return {COMPONENT: [{"Attempt": str(episode)} for episode in eval_batch.trajectories]}


class _Silent:
    def log(self, message: str) -> None:
        """Print nothing."""


class _Interrupted(BaseException):
    """The package catches every Exception, and would go on after a stop or a record that does not match."""

    def __init__(self, error: Exception) -> None:
        self.error = error


def _past_the_package(function: Callable[..., T], *arguments: object) -> T:
    try:
        return function(*arguments)
    except Exception as error:
        raise _Interrupted(error) from error


def _package() -> ModuleType:
    try:
        with extras.needs("gepa"):
            import gepa
    except BadInput as error:  # a reviewer who lacks it has found no fault in the run
        raise NotReplayable(str(error)) from None
    return gepa
