"""Every way of learning from experience is a `Method`."""

import copy
import inspect
import json
import random
import re
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, Self

from pydantic import JsonValue

from xplearn.agents.agent import Agent, Failure
from xplearn.campaign.episodes import Episode, Task
from xplearn.core.data import Data, brief
from xplearn.core.errors import BadInput
from xplearn.core.line_store import StoreEntry
from xplearn.core.text import paragraphs
from xplearn.envs.protocol import TaskEnvironment
from xplearn.methods.context import Feedback, MethodContext
from xplearn.methods.forecast import LINE, WORDING, Forecast, Situation
from xplearn.methods.retrieval.embeddings import Embedder
from xplearn.methods.room import tokens_in
from xplearn.methods.state import StateCodec, typed_like
from xplearn.methods.store import Store
from xplearn.providers.exchange import Exchange
from xplearn.providers.reply import EMPTY, after_thinking
from xplearn.providers.structured import json_object, schema_format, strict_object, text_of

TEXT_LIMIT = 160
"""A small model's lessons are held to this many characters a line."""
_GIVEN = {"context", "settings", "random"}
_LIST_MARKS = re.compile(r"^\s*(?:[-*•]\s+|\d{1,3}[.)]\s+|\[\d{1,9}\]\s*)*")

PRACTICE_ATTEMPTS = "practice_attempts"
"""A method that practises counts those attempts among its own figures, under this name."""


class Prompt(NamedTuple):
    user: str
    system: str = ""


class Needs(NamedTuple):
    """With certain settings, a method needs this from a run."""

    calls_a_step: int | None = None
    """The method's own agent makes at most this many calls for one step. None means that the plain agent plays."""
    own_calls: int | None = None
    other_models: Sequence[str] = ()
    searches: bool = False
    keeps_entries: bool = False
    """If true, the method can start from a file of entries, and add to it."""
    retries: int | None = None
    """A failed task is tried again this often, in order to learn. None leaves that to the study's `attempts`."""


class Method:
    """A method gives the agent advice before a task, and learns from the episode after it.

    Each seed gets a new instance, which must use nothing that can vary but its own methods and `self.random`.
    """

    version: ClassVar[int] = 1
    """The version rises with any change to the method's requests. Only the same version replays a run."""
    Settings: ClassVar[type[Data]] = Data
    for_small_models: ClassVar[Mapping[str, Any]] = MappingProxyType({})
    """These settings replace the defaults in a study of a small model."""
    for_games: ClassVar[Mapping[str, Any]] = MappingProxyType({})
    """These settings replace the defaults in a game."""
    needs_feedback: ClassVar[Feedback] = "none"
    """The method is refused in a study that gives less feedback than this."""
    needs_labels: ClassVar[bool] = False
    """If true, the method is refused unless each answer is one of a list of labels."""
    retries: ClassVar[bool] = False
    """If true, a failed task is tried again, the last attempt is scored, and the method is held against `retry`."""
    retries_to_learn: ClassVar[tuple[Feedback, ...]] = ()
    """With these kinds of feedback, a failed task is tried again only to learn more. The first attempt is scored."""
    own_calls: ClassVar[int | None] = None
    """The method itself makes at most this many calls after an attempt. None leaves the bound to the budget."""
    searches: ClassVar[bool] = False
    """If true, the method searches its memory by the text of a task."""
    follows: ClassVar[str | None] = None
    """A control may learn nothing itself, and advise from the memory of the method with this name."""
    baseline_method: ClassVar[str | None] = None
    """A study compares the method with this control, which it adds, and which gets the same settings."""
    practises: ClassVar[bool] = False
    """If true, the method tries its tasks again with other advice, and so must learn before any task is scored."""
    Entry: ClassVar[type[StoreEntry] | None] = None
    """What the method learns can be kept between runs, as a file of these entries."""
    saved_types: ClassVar[tuple[type, ...]] = ()
    """The method's attributes may hold these dataclasses or data models, besides episodes and tasks."""

    context: MethodContext
    settings: Any
    random: random.Random

    @classmethod
    def create(cls, context: MethodContext, settings: Data) -> Self:
        """Return a new instance. It gets its own copy of each attribute of the class that can be changed."""
        method = cls.__new__(cls)
        for name in sorted(set(dir(cls)) - set(dir(Method))):
            value = inspect.getattr_static(cls, name)
            if not (name.startswith("__") or callable(value) or hasattr(value, "__get__")):
                with suppress(TypeError):  # a lock or a module cannot be copied, and the replay finds any shared state
                    if (own := copy.deepcopy(value)) is not value:
                        setattr(method, name, own)
        method.context, method.settings, method.random = context, settings, random.Random(f"{context.seed}/method")
        method.__init__()  # type: ignore[misc]
        return method

    @classmethod
    def check_installed(cls) -> None:
        """Raise BadInput if the method lacks a package."""

    @classmethod
    def needs(cls, settings: Any) -> Needs:
        return Needs(own_calls=cls.own_calls, searches=cls.searches)

    @classmethod
    def forecast(cls, settings: Any, now: Situation) -> Forecast:
        """Return what the method typically adds to a task. By default it recalls a few episodes."""
        return Forecast(min(now.learned, 4) * now.episode, cls.own_calls or 0, WORDING + now.episode, 3 * LINE)

    def advice(self, task: Task) -> str:
        """Return the text that goes into the agent's system prompt for this task."""
        return ""

    def choose_answer(self, task: Task, answer: str) -> str:
        """Return the answer that is to be scored, given the agent's. By default that is the agent's."""
        return answer

    def reflect(self, episode: Episode) -> None:
        """See a failed attempt, before the same task is tried again. The episode never holds the right answer."""

    def learn(self, episode: Episode) -> None:
        """See the last attempt at a task, with the feedback that the study allows."""

    def finish_learning(self) -> None:
        """See that the last of the tasks that are only learned from has come."""

    def memory(self) -> list[str]:
        """Return the memory's entries, for the report. By default these are the values that JSON can hold."""
        lines = []
        for name, value in vars(self).items():
            items = value.items() if isinstance(value, dict) else value
            for item in items if isinstance(value, list | dict | deque | Store) else [value]:
                with suppress(TypeError, ValueError):
                    lines.append(f"{name}: {item if isinstance(item, str) else json.dumps(item, ensure_ascii=False)}")
        return lines

    def own_figures(self) -> dict[str, int]:
        """Return counts for the evidence, by name. Those of several seeds are added up."""
        return {}

    def save_state(self) -> dict[str, JsonValue]:
        """Return all that the method has learned, as JSON. By default that is its attributes."""
        state = {}
        for name in sorted(vars(self).keys() - _GIVEN):
            try:
                state[name] = self._codec().encode(getattr(self, name))
            except TypeError as problem:
                advice = "if it is a dataclass, list it in saved_types, and otherwise write save_state"
                raise BadInput(f"self.{name}: {problem}; {advice}") from None
        return state

    def restore_state(self, state: dict[str, Any]) -> None:
        """Give a new instance what `save_state` returned. It may since have been edited, or come from a stranger."""
        for name, saved in state.items():
            is_code = callable(getattr(type(self), name, None))
            if name in _GIVEN or name.startswith("__") or is_code:
                raise BadInput(f"state: {brief(name)} is nothing that a method learns")
            setattr(self, name, typed_like(getattr(self, name, None), self._codec().decode(saved)))

    def prepare_searches(self) -> None:
        """Index what has been learned, so that the next search does not have to."""
        for value in vars(self).values():
            if isinstance(value, Store):
                value.prepare()

    def start_from(self, entries: Sequence[Any]) -> None:
        """Take in the entries of a file, before the first task. Only a method with an `Entry` is given any."""

    def follow(self, leader: "Method") -> None:
        """Share the memory of the method that this one `follows`."""

    def ask(self, prompt: str, *, system: str = "", lines: int | None = None) -> str:
        """Return the model's reply, or an empty text if it was cut off, was refused, or failed through the prompt.

        With `lines`, a small model is held to at most that many short lines.
        """
        return _text_of(self.context, _send(self.context, Prompt(str(prompt), system), lines), lines)

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """Return a unit vector for each text. They are recorded, so that a replay needs no embedding model."""
        name, listed = self.context.search.embedding_model, [str(text) for text in texts]
        if not listed:
            return []
        vectors = self._record(
            "embeddings", listed, lambda: Embedder(name).embed(listed).astype(float).round(5).tolist()
        )
        return [list(vector) for vector in vectors]

    def new_store(self, limit: int | None = None) -> Store[Any]:
        """Return an empty memory, which is searched as the study's `retrieval` says. `limit` bounds its items."""
        return Store(limit, partial(self.context.search.open, self.context.vector_cache), self._record)

    def _codec(self) -> StateCodec:
        return StateCodec([Episode, Task, *self.saved_types], self.new_store)

    def _record(self, name: str, inputs: object, compute: Callable[[], Any]) -> Any:
        with self.context.take_turn():
            value = self.context.recorder.value(name, inputs, compute)
        self.context.searches += 1
        return value


class BoundedMethod(Method):
    """A bounded method can show less of its memory. Where a prompt is too long, it is sent again with half as much."""

    def recall(self, task: Task, tokens: int) -> str:
        """Return the advice for this task, in about so many tokens at most."""
        raise NotImplementedError

    def advice(self, task: Task) -> str:
        return self.recall(task, self.context.room.left_beside(task.question))

    def ask_with_memory(
        self, prompt_with: Callable[[int], Prompt], *, lines: int | None = None, form: re.Pattern[str] | None = None
    ) -> str:
        """Ask as `ask` does. `prompt_with` returns the prompt with at most so many tokens of memory.

        A reply in which nothing has the `form` counts as unusable.
        """
        room, bare = self.context.room, prompt_with(0)
        beside = "".join(bare)
        prompt = prompt_with(room.left_beside(beside))
        while (exchange := _send(self.context, prompt, lines)).overflowed and prompt != bare:
            room.narrow(beside, tokens_in("".join(prompt)) - tokens_in(beside))
            shorter = prompt_with(room.left_beside(beside))
            prompt = bare if shorter == prompt else shorter
        return _text_of(self.context, exchange, lines, form)


class ActingMethod(Method):
    """An acting method brings its own agent, in place of giving advice to the plain one."""

    needs_feedback: ClassVar[Feedback] = "score"
    own_calls = 0
    plays_games: ClassVar[bool] = True
    """The agent needs a game, which lists its actions. Otherwise it needs tasks."""
    calls_a_step: ClassVar[int] = 0
    """The agent makes at most this many calls for one step."""

    @classmethod
    def needs(cls, settings: Any) -> Needs:
        return super().needs(settings)._replace(calls_a_step=cls.calls_a_step)

    def after_step(self) -> None:
        """See that the agent has taken a step, in order to count what happened in it."""

    def agent(self, is_learning: bool) -> Agent[Any, Any]:
        """Return the agent for the next episode."""
        raise NotImplementedError


class AnsweringMethod(ActingMethod, Agent[TaskEnvironment, str]):
    """An answering method asks no model. It is its own agent, and answers with what `choose_answer` returns."""

    needs_feedback = "answer"
    plays_games = False
    searches = True

    def agent(self, is_learning: bool) -> Agent[TaskEnvironment, str]:
        self.failure = None
        return self

    def choose(self, task: TaskEnvironment) -> str | None:
        answer = self.choose_answer(Task("", task.question), "")
        if not answer:
            self.failure = Failure(None, "there is no earlier task to copy")
        return answer or None


def chooses_answers(kind: type[Method]) -> bool:
    """Return whether the method may replace the answer of the plain agent, or of the user's."""
    return kind.choose_answer is not Method.choose_answer and not issubclass(kind, ActingMethod)


def _send(context: MethodContext, prompt: Prompt, lines: int | None) -> Exchange:
    fields, system = {}, prompt.system
    assert context.client is not None
    if context.instructions not in system:
        system = paragraphs(context.instructions, system)
    messages = [{"role": "system", "content": system}] if system else []
    messages.append({"role": "user", "content": prompt.user})
    if lines and context.text_limit:
        listed = {"type": "array", "items": text_of(context.text_limit), "minItems": 1, "maxItems": lines}
        fields["response_format"] = schema_format("lines", strict_object({"lines": listed}))
    with context.take_turn():
        return context.client.chat(messages, **fields)  # type: ignore[arg-type]


def _text_of(context: MethodContext, exchange: Exchange, lines: int | None, form: re.Pattern[str] | None = None) -> str:
    reply = exchange.reply
    text = after_thinking(reply.content).strip() if reply and not reply.flaw else ""
    if lines and context.text_limit and isinstance(said := (json_object(text) or {}).get("lines"), list):
        text = "\n".join(map(str, said)).strip()
    problem = "" if text else exchange.flaw or EMPTY
    if text and form and not form.search(text):
        problem = "no line of the reply has the form that was asked for"
    context.count("replies", problem and f"call {exchange.call}: {problem}")
    return text


def sendable(text: str) -> str:
    """Return the text without its outer spaces, and without any half of a surrogate pair, which UTF-8 cannot hold."""
    return text.encode(errors="replace").decode().strip()


def as_section(title: str, texts: list[str], between: str = "\n\n") -> str:
    """Return the texts under a title, or an empty text if there are none."""
    return f"{title}:\n{between.join(texts)}" if texts else ""


def items_of(reply: str) -> list[str]:
    """Return the lines of a reply that hold words, without the marks of a list and without any that introduce one."""
    lines = (_LIST_MARKS.sub("", line).strip() for line in reply.splitlines())
    return [line for line in lines if re.search(r"\w", line) and not line.rstrip("*").endswith(":")]
