"""What a worker sends back becomes the result of an attempt. A crash is the agent's only on positive evidence."""

import json
import re
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from xplearn.agents.own.command import SEEN_TASK
from xplearn.agents.own.outcome import CRASH, Result
from xplearn.core.data import brief
from xplearn.core.errors import Stopped
from xplearn.core.processes import ending
from xplearn.providers.exchange import Exchange
from xplearn.providers.reply import FILTERED

# The frameworks raise these at their own limits on steps, and for a reply that they cannot use.
_AT_A_STEP_LIMIT = {
    *("MaxTurnsExceeded", "MaxTurnsExceededError", "GraphRecursionError", "AgentMaxStepsError", "LimitsExceeded"),
    *("UsageLimitExceeded", "ModelCallLimitExceededError", "ToolCallLimitExceededError"),
}
_AT_AN_UNUSABLE_REPLY = {
    *("ModelBehaviorError", "UnexpectedModelBehavior", "OutputParserException", "AdapterParseError"),
    *("AgentParsingError", "AgentToolCallError", "StructuredOutputValidationError", "AI_NoObjectGeneratedError"),
}
_BLANK_START = re.compile(r"\A(?:\s*\n| (?! ))")
_PRINTED_CLASS = re.compile(r"^(?:\w+\.)*([A-Z]\w*(?:Error|Exception|Exceeded|Behavior)|Error)(?=:| \[|\r?$)", re.M)


class Crash(NamedTuple):
    classes: Sequence[str]
    """The first of these names is the kind of the crash."""
    traceback: str = ""
    unread: str = ""
    """The agent failed to parse this text."""

    @property
    def last_line(self) -> str:
        return self.traceback.strip().rpartition("\n")[2][:200]


def read_message(message: dict[str, Any], reply: str = "") -> Result | Crash:
    """Raise Stopped if the agent returned what can be no answer, since it would then do so on every task.

    A command's answer has as many of its last lines as stand together in `reply`.
    """
    if "raised" in message:
        return Crash(**message["raised"])
    if "unusable" in message:
        raise Stopped(
            f"the agent returned {message['unusable'][:200]}; mend it so that it returns its answer as text, or a dict"
            " with answer, score or feedback"
        )
    if message.get("status") or "has_died" in message:
        kind = _PRINTED_CLASS.findall(message["errors"])[-1:] or [f"its process {ending(message['status'])}"]
        if kind == [SEEN_TASK]:
            raise Stopped(
                "the agent uses an exported memory that has learned from this task, and may hold its answer. Start a"
                " new run on tasks that the memory has not seen, or study the agent without it, with --start-from"
            )
        return Crash(kind, message["errors"])
    returned = _last_in(message["printed"], reply) if "printed" in message else message["returned"]
    if returned is None:
        return Crash(["it printed nothing" if "printed" in message else "it returned None"])
    fields = returned if isinstance(returned, dict) else {"answer": returned}
    answer, feedback = _as_text(fields.get("answer")), _as_text(fields.get("feedback"))
    return Result(ending="answered", answer=answer or None, score=_checked(fields.get("score")), feedback=feedback)


def _last_in(printed: str, reply: str) -> Any:
    """Return the last line, or the object of JSON at the end that has an answer or a score."""
    lines = printed.removeprefix("\ufeff").rstrip().replace("\r\n", "\n").split("\n")
    last = lines[-1]
    if last == "}" and "{" in lines:
        last = "\n".join(lines[len(lines) - 1 - lines[::-1].index("{") :])
    with suppress(ValueError, RecursionError):
        if isinstance(fields := json.loads(last), dict) and ("answer" in fields or "score" in fields):
            return fields
    return _end_within(lines, reply) or last or None


def _end_within(lines: list[str], reply: str) -> str:
    """Return the most lines at the end that the reply holds. Fewer of them stand in it too, so halving finds them."""
    reply = reply.replace("\r\n", "\n")
    first = bisect_left(range(len(lines)), True, key=lambda start: "\n".join(lines[start:]) in reply)
    return "\n".join(lines[first:])


def _as_text(value: Any) -> str:
    """Return the value as text. Its first line keeps its indentation, since it may be code."""
    text = value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
    return _BLANK_START.sub("", text.encode(errors="replace").decode().rstrip())


def _checked(score: Any) -> float | None:
    if score is not None and not (isinstance(score, int | float) and 0 <= score <= 1):
        raise Stopped(f"the agent returned the score {brief(score)}; it should be true, false or a number from 0 to 1")
    return None if score is None else float(score)


def result_of(crash: Crash, own_calls: Sequence[Exchange], ended_with_its_own: bool) -> Result:
    """Return the failure that a crash stands for. `own_calls` are those of the agent, and not of a judge beside it."""
    kind = crash.classes[0]
    if _AT_A_STEP_LIMIT.intersection(crash.classes):
        return Result(ending="out_of_steps", problem=f"the agent reached its own limit ({kind})")
    if own_calls and ended_with_its_own:
        last = own_calls[-1]
        # Of calls that were made at once, any may have been refused.
        refused = [one for one in own_calls if one.cause and (one is last or "BadRequestError" in crash.classes)]
        if refused:
            return Result(ending="failed_call", cause=refused[-1].cause, problem=refused[-1].problem)
        if last.flaw == FILTERED:
            return Result(ending="failed_call", cause="content_filter", problem=last.flaw)
        if last.flaw or _AT_AN_UNUSABLE_REPLY.intersection(crash.classes) or _is_of_the_reply(crash.unread, last):
            problem = f"the agent could not use a reply ({last.flaw or kind})"
            return Result(ending="crashed", cause="unusable_replies", problem=problem)
    return Result(ending="crashed", cause=CRASH, problem=kind)


def _is_of_the_reply(text: str, exchange: Exchange) -> bool:
    reply = exchange.reply
    written = [reply.content, *(call.arguments for call in reply.tool_calls)] if reply else []
    return bool(text.strip()) and any(text.strip() in one for one in written)
