"""The summariser turns a solved episode into a lesson."""

from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field, ValidationError

from xplearn.campaign.episodes import Episode
from xplearn.core.data import Data, unless_empty
from xplearn.core.files import from_file
from xplearn.core.templates import Templates, Text, fill
from xplearn.core.text import paragraphs
from xplearn.methods.summaries.experience import Lesson
from xplearn.providers.client import Client
from xplearn.providers.model import ModelName
from xplearn.providers.structured import json_object, schema_format, strict_object, text_of


class SummaryPrompt(Templates):
    placeholders: ClassVar = {"trajectory": {"question", "steps"}}

    system: Text
    trajectory: Text
    summary: Text = unless_empty("")
    """This text follows `system`, and asks for the lesson's `summary`. Without it, a reply has no such field."""


SummaryPromptOrFile = Annotated[SummaryPrompt, from_file(SummaryPrompt, Path(__file__).parent / "prompts", "prompt")]


class SummarySettings(Data):
    model: ModelName | None = None
    """This model writes the lessons. By default it is the solver's."""
    prompt: SummaryPromptOrFile = Field(default="full", validate_default=True)
    temperature: float = Field(default=0.3, ge=0, lt=2)
    max_steps: int = Field(default=100, ge=1)
    """The summariser is shown at most this many steps. It gets the last ones, which led to the answer."""
    result_chars: int = Field(default=2000, ge=20)
    """The summariser is shown at most this many characters of each thought, call and result."""
    text_limit: int | None = Field(default=None, ge=20)
    """For small models, this limits the characters in each part of the lesson, and allows at most two insights."""


def summarise(
    episode: Episode,
    settings: SummarySettings,
    client: Client,
    instructions: str = "",
    *,
    shows_answer: bool = False,
    shows_feedback: bool = True,
) -> Lesson | str:
    """Return the lesson, or a message that says why there is none."""
    question, shown = episode.task, "\n".join(_format_steps(episode, settings))
    if shows_answer and episode.answer is not None:
        shown += f"\nAnswer: {episode.answer}"
    if shows_feedback and episode.feedback:
        shown += f"\nFeedback: {episode.feedback}"
    system = f"{settings.prompt.system.strip()}\n{settings.prompt.summary}".strip()
    messages = [
        {"role": "system", "content": paragraphs(system, instructions)},
        {"role": "user", "content": fill(settings.prompt.trajectory, question=question, steps=shown)},
    ]
    parts = _parts(settings)
    form = schema_format("lesson", strict_object(parts))
    exchange = client.chat(messages, model=settings.model, temperature=settings.temperature, response_format=form)
    reply = exchange.reply
    if reply is None or reply.flaw:
        return f"call {exchange.call}: {exchange.flaw}"
    fields = json_object(reply.content) or {}
    try:
        lesson = Lesson.model_validate({key: fields[key] for key in parts if fields.get(key) is not None})
    except ValidationError:
        return f"call {exchange.call}: the reply is not JSON with the three parts of a lesson"
    return lesson if lesson.approach or lesson.general_strategy else f"call {exchange.call}: the lesson is empty"


def _format_steps(episode: Episode, settings: SummarySettings) -> list[str]:
    """Return the lines that show the latest steps. A task's answer is left out."""

    def cut(text: str) -> str:
        return text if len(text) <= settings.result_chars else f"{text[: settings.result_chars]} [cut]"

    lines = []
    for number, step in list(enumerate(episode.steps, 1))[-settings.max_steps :]:
        lines.append(f"Step {number}: {cut(step.reasoning.strip())}".strip())
        if step.action and (episode.answer is None or number < len(episode.steps)):
            lines += [f"Action: {cut(step.action)}", f"Result: {cut(step.result)}"]
    return lines


def _parts(settings: SummarySettings) -> dict[str, Any]:
    """Return the schema of each part of the lesson that the prompt asks for."""
    limit = settings.text_limit
    summary = {"summary": text_of(limit)} if settings.prompt.summary else {}
    insights = {"type": "array", "items": text_of(limit)} | ({"maxItems": 2} if limit else {})
    return summary | {"approach": text_of(limit), "key_insights": insights, "general_strategy": text_of(limit)}
