"""A run's episodes, tasks, seeds and calls are exported here as CSV."""

import csv
import io
import re
from typing import Any

from xplearn.campaign.arm import Result
from xplearn.campaign.episodes import Episode
from xplearn.campaign.output import RunOutput
from xplearn.core.text import visible
from xplearn.providers.budget import cost_of
from xplearn.providers.exchange import Exchange
from xplearn.providers.model import Model
from xplearn.report import step_views

CsvRow = dict[str, Any]
_FORMULA = re.compile(r"""(^|;)([\s"]*[=+\-@＝＋－＠])""")


def tables(output: RunOutput) -> dict[str, bytes]:
    """Return each table that has a row, by its file name."""
    results, model = output.evidence.in_current_form().arms, output.record.definition.model
    found = {
        "episodes": [_episode(episode) for episode in output.episodes() if _has_ended(episode)],
        "seeds": [row for name, result in results.items() for row in _seeds(name, result)],
        "tasks": [_task(episode) for episode in output.episodes() if step_views.is_task(episode)],
        "calls": [_call(exchange, model) for _, exchange in output.record.tries() if model],
    }
    return {f"{name}.csv": _as_csv(rows) for name, rows in found.items() if rows}


def _has_ended(episode: Episode) -> bool:
    """An earlier release left a trial unfinished, and with no score, if a call ended it."""
    return episode.finished or episode.ending not in ("", "unfinished")


def _seeds(arm: str, result: Result) -> list[CsvRow]:
    seeded = result.seeded()
    columns = seeded.across.each.plain() if seeded and seeded.across else {}
    return [{"arm": arm, **dict(zip(columns, row, strict=True))} for row in zip(*columns.values(), strict=True)]


def _task(episode: Episode) -> CsvRow:
    assert episode.task is not None
    return {
        "unit": episode.unit,
        "task": episode.task.id,
        "level": episode.task.level,
        "condition": episode.method,
        "repeat": episode.repeat,
        "ending": episode.ending,
        "answer": episode.answer,
        "correct": episode.victory,
        "steps": episode.moves,
        **{key: getattr(episode, key) for key in ("seconds", "tokens", "cost_usd", "cause", "problem")},
        "tools": " ".join(episode.tools),
        "experiences": " ".join(episode.retrieved),
        "phase": episode.phase,
    }


def _episode(episode: Episode) -> CsvRow:
    return {
        "unit": episode.unit,
        "phase": episode.phase,
        "episode": episode.number,
        "victory": episode.victory,
        "reward": episode.score,
        "steps": episode.moves,
        "task": episode.task and episode.task.id,
        **{key: getattr(episode, key) for key in ("method", "attempt", "answer", "expected", "cause")},
        "had_advice": bool(episode.advice),
        "repeat": episode.repeat,
    }


def _call(exchange: Exchange, model: Model) -> CsvRow:
    reply = exchange.reply
    usage = exchange.usage
    return {
        **{key: getattr(exchange, key) for key in ("unit", "call", "outcome", "status", "seconds")},
        "asked_model": exchange.asked,
        "answered_model": reply and reply.model,
        "response_id": reply and reply.id,
        "prompt_tokens": usage and usage.prompt,
        "completion_tokens": usage and usage.completion,
        "cost_usd": cost_of(exchange, model),
        "problem": exchange.flaw,
        "reply": reply and reply.content,
        "cause": exchange.cause,
    }


def _as_csv(rows: list[CsvRow]) -> bytes:
    text = io.StringIO()
    # Text is quoted, or else a spreadsheet that expects semicolons would start a new cell at one.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([list(rows[0]), *(map(_cell, row.values()) for row in rows)])
    return text.getvalue().encode("utf-8-sig", errors="replace")  # without a byte order mark, Excel misreads it


def _cell(value: Any) -> Any:
    """Return a value for a cell, with an apostrophe wherever a spreadsheet might see the start of a formula."""
    if not isinstance(value, str):
        return round(value, 9) if isinstance(value, float) else value
    return _FORMULA.sub(r"\1'\2", visible(value))
