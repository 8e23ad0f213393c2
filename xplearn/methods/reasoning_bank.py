"""ReasoningBank (Ouyang et al., arXiv 2509.25140) distils lessons from each task, and recalls those of the nearest."""

import re
from typing import Any

from pydantic import Field, JsonValue

from xplearn.campaign.episodes import Episode, Task
from xplearn.core.data import Data
from xplearn.core.files import validate
from xplearn.core.text import paragraphs
from xplearn.methods.forecast import LINE, WORDING, Forecast, Situation
from xplearn.methods.method import BoundedMethod, as_section, items_of
from xplearn.methods.room import tokens_in, within
from xplearn.methods.state import Searched, StoreState
from xplearn.methods.store import Store

JUDGE = """\
{episode}

Did this attempt succeed? Begin your reply with YES or NO, and then give the reason in one sentence."""
FROM_SUCCESS = "This attempt succeeded, so say what to do again."
FROM_FAILURE = "This attempt failed, so say what should have been done."
DISTIL = """\
{episode}

{verdict} Write {lessons} that would help with other tasks, and leave out this task's own names and values. Give each \
these three lines:
Title: <a few words>
When: <the situation in which it applies>
Advice: <one to three sentences>"""
DISTIL_BRIEFLY = """\
{episode}

{verdict} Write {lessons} for later tasks on the same topic, one a line. A lesson is one short sentence in the form \
"When <topic>, <what exactly to do>.\""""

USE = "Unless your reply must have a fixed form, say at each step which of these lessons apply, and then act."
_LESSON = re.compile(r"^(.*\w.*)\n\W*(When\b[^:\n]*:\s*.+)\n\W*(Advice:\s*.+)", re.IGNORECASE | re.MULTILINE)
_BEFORE_A_TITLE = re.compile(r"^[\W\d]*(?:Lesson \d+\W+)?(?:Title:\s*)?", re.IGNORECASE)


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
    """A small model gets brief prompts, and writes each lesson as one sentence."""

    version = 2
    Settings = ReasoningBankSettings
    for_small_models = {"lessons": 1}  # noqa: RUF012 (it is only read)
    own_calls = 2
    searches = True

    @classmethod
    def forecast(cls, settings: Any, now: Situation) -> Forecast:
        lessons = settings.lessons * LINE * (1 if now.small_model else 2)
        calls = 2 if now.feedback == "none" else 1
        return Forecast(min(now.learned, settings.count) * lessons, calls, WORDING + now.episode, lessons)

    def __init__(self) -> None:
        self.bank: Store[list[str]] = self.new_store(self.settings.limit)

    def recall(self, task: Task, tokens: int) -> str:
        nearest = self.bank.nearest(task.question, self.settings.count)
        use = "" if self.context.text_limit else USE
        recalled = within((f"- {lesson}" for lessons in nearest for lesson in lessons), tokens - tokens_in(use))
        section = as_section("Lessons from a similar task. Follow those that apply", recalled, "\n")
        return paragraphs(section, use) if section else ""

    def learn(self, episode: Episode) -> None:
        most = self.settings.lessons
        wanted = "one lesson" if most == 1 else f"up to {most} lessons"
        wording = DISTIL_BRIEFLY if self.context.text_limit else DISTIL
        reply = self.ask(wording.format(episode=episode, verdict=self._verdict(episode), lessons=wanted), lines=most)
        if lessons := _lessons_in(reply)[:most]:
            self.bank.add(str(episode.task), lessons)

    def _verdict(self, episode: Episode) -> str:
        """With no feedback, the model judges for itself, and its reason goes into the verdict."""
        if episode.victory is not None:
            return FROM_SUCCESS if episode.victory else FROM_FAILURE
        judged = self.ask(JUDGE.format(episode=episode), lines=1)
        succeeded = judged.lstrip("*#\"' ").upper().startswith("YES")
        reason = f"Asked whether it succeeded, a judge said: {judged}" if judged else ""
        return paragraphs(reason, FROM_SUCCESS if succeeded else FROM_FAILURE)

    def save_state(self) -> dict[str, JsonValue]:
        tasks = [SavedLessons(question=question, lessons=lessons) for question, lessons in self.bank.entries()]
        return ReasoningBankState(tasks=tasks, forgotten=self.bank.forgotten()).plain()

    def restore_state(self, state: dict[str, Any]) -> None:
        saved = validate(ReasoningBankState, state, "state")
        self.bank.restore(((one.question, one.lessons) for one in saved.tasks), saved.forgotten)

    def memory(self) -> list[str]:
        return [lesson for lessons in self.bank for lesson in lessons]


def _lessons_in(reply: str) -> list[str]:
    """Return each lesson as one line. In a reply whose lessons have no parts, each line is a lesson."""
    found = _LESSON.findall(reply.replace("**", ""))
    lessons = (f"{_BEFORE_A_TITLE.sub('', title)} | {when} | {advice}" for title, when, advice in found)
    return [" ".join(lesson.split()) for lesson in lessons] or items_of(reply)
