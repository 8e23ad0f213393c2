"""`xplearn.load_memory` puts what a method learned to work in a user's own program."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import NamedTuple, cast

from xplearn.agents.own.command import IN_A_WORKER, SEEN_TASK
from xplearn.campaign.episodes import Episode, EpisodeStep, Task
from xplearn.campaign.failures import Kind
from xplearn.core import plugins
from xplearn.core.data import brief
from xplearn.core.errors import BadInput
from xplearn.core.files import validate
from xplearn.envs.scoring.exact import exact
from xplearn.memories.file import MemoryFile, checked, question_hash, read_memory, restore, write_memory
from xplearn.memories.unrecorded import NO_MODEL, UnrecordedClient, blank_recorder
from xplearn.methods.catalog import METHODS, plugin_key
from xplearn.methods.context import MethodContext, Origin
from xplearn.methods.method import ActingMethod, Method, sendable
from xplearn.methods.retrieval.search import SearchSettings
from xplearn.methods.room import UNBOUNDED, Room
from xplearn.providers.client import Client
from xplearn.providers.resolve import Flags
from xplearn.record.chain import now

LATEST_CHOICES = 10_000
"""So many replaced answers are kept in mind, so that `learn` can tell the agent's answer from the method's."""


class _Choice(NamedTuple):
    of_the_agent: str
    chosen: str


def load_memory(
    path: str | PathLike[str],
    *,
    model: str | None = None,
    base_url: str | None = None,
    provider: str | None = None,
    embedding_model: str | None = None,
    code: str | PathLike[str] | None = None,
) -> "LoadedMemory":
    """Return the memory in a file that `xplearn export --memory` wrote, or raise BadInput.

    `model`, `base_url` and `provider` choose the model for a method that needs one to learn. `embedding_model` must
    be given if the study did not use the default one. `code` is the file of a method of your own, unless your program
    has imported it.
    """
    file = read_memory(Path(path))
    if code:
        plugins.load_file(Path(code))
    kind = _method_of(file, path)
    retrieval = retrieval_for(file.context.retrieval, embedding_model, f"{path}: context.retrieval", "embedding_model")
    file = file.model_copy(update={"context": file.context.model_copy(update={"retrieval": retrieval})})
    return LoadedMemory(file, kind, Flags(provider, base_url, model), str(path))


class LoadedMemory:
    """Any number of threads may share a memory. They get advice while a shipped method waits for its model."""

    def __init__(self, file: MemoryFile, kind: type[Method], flags: Flags, path: str) -> None:
        self.method = file.method.name
        self.source = file.source
        self._seen = file.seen_hashes()
        self._file = file.model_copy(update={"state": {}, "seen": []})
        self._problems: list[str] = []
        self._choices: dict[str, _Choice] = {}  # by question, the oldest first
        self._learning = threading.Lock()
        self._in_the_method = threading.Lock()

        # A user's method may be halfway through a change when it asks the model, so nothing else may then enter it.
        is_shipped = self.method in METHODS
        self._client = UnrecordedClient(flags, self._outside_the_method if is_shipped else nullcontext)
        settings = validate(kind.Settings, file.method.settings, f"{path}: method.settings")
        self._method = kind.create(self._new_context(), settings)
        restore(self._method, file, path)
        self._method.prepare_searches()

    def __repr__(self) -> str:
        return f"<memory of {self.method}, from {self.source.run}>"

    def advice(self, question: str | Task) -> str:
        """Return the text for the end of the agent's system prompt. It is empty if the memory has nothing to say."""
        task = _as_task(question)
        self._refuse_a_test_on_a_seen_task(task)
        with self._in_the_method:
            return sendable(self._method.advice(task) or "")

    def choose(self, question: str | Task, answer: str) -> str:
        """Return the answer to give: the agent's, unless the method picks among answers, as `blend` does."""
        task, answer = _as_task(question), _text("answer", answer)
        self._refuse_a_test_on_a_seen_task(task)
        with self._in_the_method:
            chosen = self._method.choose_answer(task, answer)
            self._choices.pop(task.question, None)
            if chosen != answer:
                self._choices[task.question] = _Choice(answer, chosen)
            if len(self._choices) > LATEST_CHOICES:
                del self._choices[next(iter(self._choices))]
            return chosen

    def _refuse_a_test_on_a_seen_task(self, task: Task) -> None:
        """End the process of an agent that is being studied. The agent might catch an error, and go on unadvised."""
        if IN_A_WORKER in os.environ and question_hash(task.question) in self._seen:
            os.write(2, f"\n{SEEN_TASK}: the memory has learned from this task, so no study may score it\n".encode())
            os._exit(1)

    def learn(
        self,
        question: str | Task,
        answer: str,
        *,
        expected: str | None = None,
        score: float | None = None,
        feedback: str = "",
    ) -> list[str]:
        """Learn from one attempt, and return what was wrong with any reply of the model that could not be used.

        `score` is from 0 to 1, and only 1 is a success. Without it, the scorer `exact` holds `answer` against
        `expected`. `answer` may be the agent's, or the one that `choose` put in its place. If the model cannot be
        reached, this raises Stopped, and can be called again.
        """
        episode = _episode_of(_as_task(question), answer, expected, score, feedback)
        self._check_that_it_can_learn(episode)
        assert episode.task is not None
        with self._learning, self._in_the_method:
            self._problems = []
            choice = self._choices.get(episode.task.question)
            if choice and choice.chosen == episode.answer:
                episode.replaced_answer = choice.of_the_agent
            self._seen.add(question_hash(episode.task.question))
            self._file = self._file.model_copy(update={"private": True})  # it now holds the caller's own tasks
            self._method.context.origin = Origin(started_at=now())
            self._method.learn(episode)
            self.source = self.source.model_copy(update={"learned_since": self.source.learned_since + 1})
            self._method.prepare_searches()
            return self._problems

    def save(self, path: str | PathLike[str]) -> None:
        """Write the memory, once any `learn` has ended. After a crash, the file is either the old or the new one."""
        with self._learning:
            with self._in_the_method:
                state, room = self._method.save_state(), self._method.context.room.tokens
            file = self._file
            changed = {
                "source": self.source,
                "method": file.method.model_copy(update={"version": self._method.version}),
                "context": file.context.model_copy(update={"room_tokens": None if room == UNBOUNDED else room}),
                "state": state,
                "seen": sorted(self._seen),
            }
            write_memory(Path(path), checked(dict(file) | changed))

    def _new_context(self) -> MethodContext:
        saved = self._file.context
        return MethodContext(
            client=cast(Client, self._client),  # a method that advises uses only `chat`
            recorder=blank_recorder(),
            seed=self.source.seed,
            feedback=saved.feedback,
            instructions=saved.instructions,
            has_labels=saved.has_labels,
            is_game=saved.is_game,
            episodes=saved.episodes,
            text_limit=saved.text_limit,
            search=saved.retrieval,
            vector_cache=None if saved.retrieval.mode == "keyword" else vector_cache(),
            solver_prompt=saved.solver_prompt,
            origin=Origin(started_at=now()),
            count=self._count,
            room=Room(UNBOUNDED if saved.room_tokens is None else saved.room_tokens),
        )

    def _check_that_it_can_learn(self, episode: Episode) -> None:
        method = self._method
        if method.needs_feedback == "answer" and episode.expected is None:
            raise BadInput(f"{self.method} must be told the right answer; give expected")
        if method.needs_feedback == "score" and episode.score is None:
            raise BadInput(f"{self.method} must be told whether the attempt succeeded; give expected or score")
        if method.needs(method.settings).own_calls and not self._client.has_model:
            raise BadInput(NO_MODEL)

    def _count(self, kind: Kind, problem: str) -> None:
        if problem:
            self._problems.append(problem)

    @contextmanager
    def _outside_the_method(self) -> Iterator[None]:
        self._in_the_method.release()
        try:
            yield
        finally:
            self._in_the_method.acquire()


def retrieval_for(saved: SearchSettings, embedding_model: str | None, source: str, option: str) -> SearchSettings:
    """Return how to search a memory. A file may not choose a download, so any unusual model must be the caller's."""
    if embedding_model:
        return validate(SearchSettings, {"mode": saved.mode, "embedding_model": embedding_model}, option)
    usual = SearchSettings(mode=saved.mode)
    if saved.mode != "keyword" and saved != usual:
        name = brief(saved.embedding_model)
        raise BadInput(f"{source}: the memory is searched with the model {name}; if you trust it, give it as {option}")
    return usual


def vector_cache() -> Path | None:
    """Return the file that spares a second load the embedding of every entry, or None if the user has no cache."""
    with suppress(OSError, RuntimeError):  # a service may have no home folder, or one that it cannot write
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "xplearn", "memories").absolute()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder / "vectors.sqlite"
    return None


def _method_of(file: MemoryFile, path: object) -> type[Method]:
    """Return the method's class. Unlike `find_method`, this imports no installed plugin in order to look for it."""
    name = file.method.name
    plugin = plugins.registered.get(plugin_key(name))
    kind = METHODS.get(name) or (plugin and plugin.function)
    if not (isinstance(kind, type) and issubclass(kind, Method)):
        raise BadInput(f"{path}: {name} is its author's own method; if you trust it, import it or give code=FILE")
    if issubclass(kind, ActingMethod) and kind.plays_games:
        raise BadInput(f"{path}: {name} plays games itself, and gives no advice; a study can --start-from its memory")
    return kind


def _as_task(question: str | Task) -> Task:
    if isinstance(question, Task):
        return replace(question, question=_text("question", question.question))
    text = _text("question", question)
    return Task(question_hash(text), text)


def _episode_of(task: Task, answer: str, expected: str | None, score: float | None, feedback: str) -> Episode:
    """Return the episode that a study's method sees after a task that was answered at once."""
    answer = _text("answer", answer)
    expected = None if expected is None else _text("expected", expected)
    if score is None and expected is not None:
        score = exact(answer, expected, task.question)
    if score is not None:
        is_a_number = isinstance(score, Real) or type(score).__name__ == "bool"  # NumPy's too
        if not (is_a_number and 0 <= float(score) <= 1):
            raise BadInput(f"score should be True, False or a number from 0 to 1, not {brief(score)}")
        score = float(score)
    return Episode(
        unit="memory",
        task=task,
        steps=[EpisodeStep("", answer, "", score)],
        moves=1,
        finished=True,
        ending="answered",
        score=score,
        victory=None if score is None else score == 1,
        answer=answer,
        expected=expected,
        feedback=_text("feedback", feedback),
    )


def _text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise BadInput(f"{name} should be text, not {type(value).__name__}")
    return value.encode(errors="replace").decode()
