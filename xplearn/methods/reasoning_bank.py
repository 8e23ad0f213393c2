"""ReasoningBank (Ouyang et al., arXiv 2509.25140) distils lessons from each task, and recalls those of the nearest."""

from typing import Any

from pydantic import Field, JsonValue

from xplearn.campaign.episodes import Episode, Task
from xplearn.core.data import Data
from xplearn.core.files import validate
from xplearn.methods.forecast import LINE, WORDING, Forecast, Situation
from xplearn.methods.method import BoundedMethod, as_section, items_of
from xplearn.methods.room import within
from xplearn.methods.state import Searched, StoreState
from xplearn.methods.store import Store

JUDGE = """\
{episode}

Did this attempt succeed? Begin your reply with YES or NO, and then give the reason in one sentence."""
FROM_SUCCESS = "This attempt succeeded, so say what to do again."
FROM_FAILURE = "This attempt failed, so say what should have been done."
DISTIL = """\
{episode}

{verdict} Write {lessons} for later tasks on the same topic, one a line. A lesson is one short sentence in the form \
"When <topic>, <what exactly to do>.\""""


class ReasoningBankSettings(Data):
    lessons: int = Field(default=3, ge=1, le=100)
    """A task gives at most this many lessons."""
    count: int = Field(default=1, ge=1, le=100)
    """A prompt holds all the lessons of this many past tasks."""
    limit: int | None = Field(default=None, ge=1)
    """If this is set, the memory keeps only the lessons of so many of the latest tasks."""


class SavedLessons(Searched):
    lessons: list[str]


class ReasoningBankState(StoreState):
    tasks: list[SavedLessons]


class ReasoningBank(BoundedMethod):
    Settings = ReasoningBankSettings
    for_small_models = {"lessons": 1}  # noqa: RUF012 (it is only read)
    own_calls = 2
    searches = True

    @classmethod
    def forecast(cls, settings: Any, now: Situation) -> Forecast:
        lessons = settings.lessons * LINE
        calls = 2 if now.feedback == "none" else 1
        return Forecast(min(now.learned, settings.count) * lessons, calls, WORDING + now.episode, lessons)

    def __init__(self) -> None:
        self.bank: Store[list[str]] = self.new_store(self.settings.limit)

    def recall(self, task: Task, tokens: int) -> str:
        nearest = self.bank.nearest(task.question, self.settings.count)
        recalled = within((f"- {lesson}" for lessons in nearest for lesson in lessons), tokens)
        return as_section("Lessons from a similar task. Follow those that apply", recalled, "\n")

    def learn(self, episode: Episode) -> None:
        succeeded, most = episode.victory, self.settings.lessons
        if succeeded is None:  # with no feedback, the model judges for itself
            judged = self.ask(JUDGE.format(episode=episode), lines=1)
            succeeded = judged.lstrip("*#\"' ").upper().startswith("YES")
        verdict = FROM_SUCCESS if succeeded else FROM_FAILURE
        wanted = "one lesson" if most == 1 else f"up to {most} lessons"
        reply = self.ask(DISTIL.format(episode=episode, verdict=verdict, lessons=wanted), lines=most)
        if lessons := items_of(reply)[:most]:
            self.bank.add(str(episode.task), lessons)

    def save_state(self) -> dict[str, JsonValue]:
        tasks = [SavedLessons(question=question, lessons=lessons) for question, lessons in self.bank.entries()]
        return ReasoningBankState(tasks=tasks, forgotten=self.bank.forgotten()).plain()

    def restore_state(self, state: dict[str, Any]) -> None:
        saved = validate(ReasoningBankState, state, "state")
        self.bank.restore(((one.question, one.lessons) for one in saved.tasks), saved.forgotten)

    def memory(self) -> list[str]:
        return [lesson for lessons in self.bank for lesson in lessons]
