"""These models read the book's files, as far as the checks need. The pickle is hashed, and never loaded."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from xplearn.core.data import differences
from xplearn.core.errors import Mismatch
from xplearn.core.files import check_version, read_json
from xplearn.record.schema import load

EVIDENCE, RESULTS, EXPERIENCES = "evidence.json", "experiment_results.json", "llm_experiences.json"
EXECUTION, PICKLE = "execution_manifest.json", "rl_agent.pkl"

Episodes = Annotated[int, Field(ge=0, le=1_000_000)]
Figure = Annotated[float, Field(ge=-1e12, le=1e12)]
Tokens = Annotated[int, Field(ge=0, le=10**12)]


class _Part(BaseModel):
    model_config = ConfigDict(strict=True, extra="allow", defer_build=True)


class Point(_Part):
    episode: Episodes


class Learner(_Part):
    training_episodes: Episodes
    training_time: Figure
    eval_victories: Episodes
    eval_victory_rate: Figure
    learning_curve: list[Point]


class ModelArm(_Part):
    training_time: Figure


class BookResults(_Part):
    rl: Learner | None = None
    llm: ModelArm | None = None


class Backend(_Part):
    provider: str
    base_url: str
    model: str
    using_openrouter: bool


class BookUsage(_Part):
    prompt_tokens: Tokens
    completion_tokens: Tokens
    total_tokens: Tokens
    cached_tokens: Tokens | None = None
    prompt_tokens_details: dict[str, Tokens | None] | None = None
    completion_tokens_details: dict[str, Tokens | None] | None = None


class Response(_Part):
    id: str | None
    model: str | None
    finish_reason: str | None
    content: str | None
    usage: BookUsage | None


class Message(_Part):
    role: Literal["system", "user"]
    content: str


class BookRequest(_Part):
    messages: list[Message] = Field(min_length=1)
    max_tokens: int | None = None


class ApiRecord(_Part):
    requested_at: str
    provider: str
    base_url: str
    model: str
    request: BookRequest
    available_actions: list[str]
    response: Response | None = None
    error: Any = None
    parsed_action: str | None = None
    fallback_used: bool = False
    elapsed_ms: Figure = Field(default=0, ge=0)


class BookMove(_Part):
    state_before: str
    action: str
    feedback: str


class BookTrajectory(_Part):
    phase: str
    trajectory: list[BookMove]


class BookExperiences(_Part):
    backend: Backend
    episode_trajectories: list[BookTrajectory]
    api_records: list[ApiRecord]

    def answers(self) -> list[Response]:
        return [call.response for call in self.api_records if call.response and not call.error]


P = TypeVar("P", bound=_Part)


@dataclass(frozen=True)
class BookRecord:
    folder: Path
    stored: dict[str, dict[str, Any]]
    """Each JSON file that exists has its content here, under its name."""
    results: BookResults
    experiences: BookExperiences | None

    @classmethod
    def read(cls, folder: Path) -> Self:
        names = [name for name in (EVIDENCE, RESULTS, EXPERIENCES, EXECUTION) if (folder / name).exists()]
        stored = {name: read_json(folder / name, Mismatch) for name in names}
        for name, content in stored.items():
            check_version(content, 1, folder / name)
            if not isinstance(content, dict):
                raise Mismatch(f"{folder / name}: not a JSON object")

        def shaped(model: type[P], name: str) -> P:
            if name not in stored:
                raise Mismatch(f"{folder / name}: missing")
            return load(model, stored[name], folder / name)

        results = shaped(BookResults, RESULTS)
        if EVIDENCE in stored and not (results.rl and results.llm):
            raise Mismatch(f"{folder / RESULTS}: lacks one of the two arms that {EVIDENCE} sums up")
        if not (results.rl or results.llm) or (EXPERIENCES in stored and not results.llm):
            raise Mismatch(f"{folder / RESULTS}: lacks the results of an arm")
        return cls(folder, stored, results, shaped(BookExperiences, EXPERIENCES) if results.llm else None)

    def expect(self, name: str, path: str, stored: Any, follows: Any, source: str) -> None:
        """Raise Mismatch at the first field of `follows` in which `stored` differs."""
        if first := next(differences(_view(stored, follows), _view(follows, follows), path), None):
            field, was, due = first
            raise Mismatch(f"{self.folder / name}: {field}: stored {was}, but {source} {due}")


def _view(value: Any, shape: Any) -> Any:
    if isinstance(value, dict) and isinstance(shape, dict):
        return {key: _view(value[key], shape[key]) for key in shape if key in value}
    if isinstance(value, list) and isinstance(shape, list):
        return [_view(item, like) for item, like in zip(value, shape, strict=False)] + value[len(shape) :]
    return round(value, 9) if isinstance(value, float) else value  # the book's means come from numpy
