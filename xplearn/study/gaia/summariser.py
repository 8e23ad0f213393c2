"""Turning a solved trajectory into a lesson."""

from typing import Any

from pydantic import Field, ValidationError

from xplearn.core.data import Data
from xplearn.core.templates import fill
from xplearn.methods.summaries.experience import Lesson
from xplearn.providers.client import Client
from xplearn.providers.model import ModelName
from xplearn.providers.structured import json_object, schema_format, strict_object, text_of
from xplearn.study.gaia.prompt import SummaryPromptOrFile
from xplearn.study.gaia.solver import SolverStep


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


def summarise(question: str, steps: list[SolverStep], settings: SummarySettings, client: Client) -> Lesson | str:
    """Return the lesson, or a message that says why there is none."""
    numbered = list(enumerate(steps, 1))[-settings.max_steps :]
    shown = "\n".join(line for number, step in numbered for line in _format_step(number, step, settings.result_chars))
    messages = [
        {"role": "system", "content": settings.prompt.system.strip()},
        {"role": "user", "content": fill(settings.prompt.trajectory, question=question, steps=shown)},
    ]
    form = schema_format("lesson", _schema(settings.text_limit))
    exchange = client.chat(messages, model=settings.model, temperature=settings.temperature, response_format=form)
    reply = exchange.reply
    if reply is None or reply.flaw:
        return f"call {exchange.call}: {reply.flaw if reply else exchange.problem}"
    fields = json_object(reply.content) or {}
    try:
        lesson = Lesson.model_validate({key: fields.get(key) for key in Lesson.model_fields})
    except ValidationError:
        return f"call {exchange.call}: the reply is not JSON with the three parts of a lesson"
    return lesson if lesson.approach or lesson.general_strategy else f"call {exchange.call}: the lesson is empty"


def _format_step(number: int, step: SolverStep, limit: int) -> list[str]:
    def cut(text: str) -> str:
        return text if len(text) <= limit else f"{text[:limit]} [cut]"

    lines = [f"Step {number}: {cut(step.text.strip())}".strip()]
    for use in step.uses:
        lines += [f"Called {use.call.name}: {cut(use.call.arguments)}", f"Result: {cut(use.text)}"]
    return lines


def _schema(limit: int | None) -> dict[str, Any]:
    insights = {"type": "array", "items": text_of(limit)} | ({"maxItems": 2} if limit else {})
    return strict_object({"approach": text_of(limit), "key_insights": insights, "general_strategy": text_of(limit)})
