"""The flags of `xplearn study`, which are also the arguments of `xplearn.study`, become a campaign here."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import Field

from xplearn.campaign.definition import Campaign
from xplearn.campaign.exploring import exploratory_campaign
from xplearn.campaign.resources import LocalResources
from xplearn.core import plugins
from xplearn.core.data import Data
from xplearn.core.errors import BadInput
from xplearn.core.files import MB, read_text
from xplearn.core.text import keys_set
from xplearn.envs.scoring.catalog import JUDGE
from xplearn.envs.task_file.task import AnswerList
from xplearn.memories.file import MemoryFile, read_memory
from xplearn.memories.loaded import retrieval_for
from xplearn.methods.catalog import find_method, shipped_name
from xplearn.methods.context import Feedback
from xplearn.methods.retrieval.search import SearchMode, SearchSettings
from xplearn.providers.addresses import address_of
from xplearn.providers.resolve import Flags
from xplearn.studies.settings import StudyRetrieval, default_feedback, is_file

ATTEMPTS = 3
FOR_LABELS = ["classifier", "blend"]
_COMMA_SEPARATED = ("methods", "models", "choices", "tools")


class StudyFlags(Data):
    """Those flags that choose the model, or name what is on this machine, are not here."""

    environment: str
    methods: list[str] | None = None
    models: list[str] = Field(default=[])
    learner_model: str | None = None
    episodes: int | None = None
    seeds: int = Field(default=1, ge=1)
    feedback: Feedback | None = None
    learn: int | None = None
    stop_early: bool = False
    batch: int = 1
    repeats: int = 1
    attempts: int | None = None
    instructions: str = ""
    choices: list[str] | Literal["none"] = Field(default=[])
    question_column: str | None = None
    answer_column: str | None = None
    id_column: str | None = None
    question_template: str | None = None
    answer_pattern: str | None = None
    answer_list: AnswerList | None = None
    give_column: list[str] = Field(default=[])
    sheet: str | None = None
    file_column: str | None = None
    tools: list[Literal["python", "web"]] = Field(default=[])
    scorer: str | None = None
    rubric: str = ""
    judge_model: str | None = None
    in_order: bool = False
    public: bool = False
    retrieval: SearchMode | None = None
    embedding_model: str | None = None
    max_steps: int | None = None
    time_limit: float | None = None
    small_model: bool = False
    seed: int = Field(default=0, ge=0)


def as_a_value(name: str, given: object) -> object:
    """Return a flag's value, with the items of such a text as `none,examples` in a list."""
    if not (isinstance(given, str) and name in _COMMA_SEPARATED) or (name, given) == ("choices", "none"):
        return given
    return [part.strip() for part in given.split(",") if part.strip()]


def study_campaign(
    flags: StudyFlags, resources: LocalResources, settings: Sequence[str]
) -> tuple[Campaign, LocalResources]:
    """Return the campaign, with the `KEY=VALUE` settings applied, and the resources that it needs."""
    environment, feedback = flags.environment, flags.feedback or default_feedback(flags.environment)
    started = [read_memory(Path(path).expanduser()) for path in resources.start_from]
    usual_methods = ["none", *dict.fromkeys([memory.method.name for memory in started] or ["examples"])]
    methods = usual_methods if flags.methods is None else flags.methods
    kinds = [find_method(name) for name in methods]
    if flags.attempts and not any(kind.retries or feedback in kind.retries_to_learn for kind in kinds):
        raise BadInput("--attempts would have no effect, since none of these methods tries a task again")
    are_methods_chosen = flags.methods is not None or started or "arms.study.methods" in keys_set(settings)
    scorer, resources = _scorer(flags, resources)
    as_they_are = {
        "models",
        "learner_model",
        "judge_model",
        "episodes",
        "learn",
        "stop_early",
        "batch",
        "repeats",
        "choices",
        "public",
        "small_model",
        "max_steps",
        "time_limit",
    }
    arm = flags.model_dump(include=as_they_are) | {
        "kind": "study",
        "environment": environment,
        "methods": methods,
        "methods_for_labels": FOR_LABELS if is_file(environment) and not are_methods_chosen else [],
        "seeds": {"start": flags.seed, "end": flags.seed + flags.seeds},
        "shuffle": not flags.in_order,
        "feedback": feedback,
        "attempts": flags.attempts or ATTEMPTS,
        "settings": _retries(flags.attempts, methods),
        "retrieval": _retrieval(flags, started).plain(),
        "instructions": _text_or_file(flags.instructions),
        "columns": {
            "question": flags.question_column,
            "answer": flags.answer_column,
            "id": flags.id_column,
            "question_template": flags.question_template,
            "answer_pattern": flags.answer_pattern,
            "answer_list": flags.answer_list,
            "sheet": flags.sheet,
            "file": flags.file_column,
            "given": flags.give_column,
        },
        "scorer": scorer,
        "rubric": _rubric(flags.rubric),
        "tools": dict.fromkeys(flags.tools, True),
        "own_agent": resources.agent is not None,
    }
    has_a_store = resources.experience_db or resources.kb_path  # it may have learned from these very tasks
    gates = [{"name": "no_task_in_store", "within_the_run": False}] if has_a_store else []
    campaign = exploratory_campaign(
        "study", {"study": arm}, flags.seed, settings, more_gates=gates, has_short_replies=flags.small_model
    )
    if "title" not in keys_set(settings):
        title = f"Which way of learning does best on {Path(environment).name}?"[:500]
        campaign = campaign.model_copy(update={"title": title})
    if "game" in campaign.arms["study"].requirements().resources and Path(environment).is_file():
        resources = replace(resources, game=environment)  # a run holds no path, so `resume` must be told it
    if is_file(environment):
        if resources.dataset:
            raise BadInput("--dataset would have no effect on this run")
        resources = replace(resources, dataset=Path(environment))  # the tasks' files, if any, are found from there
    return campaign, resources


def with_the_runs_model(given: Flags, flags: StudyFlags, campaign: Campaign) -> Flags:
    """Return the flags that choose the run's own model. That is one of --models, unless --model has another use."""
    if not (flags.models and campaign.needs_its_model):
        return given
    has_a_use = campaign.runs_an_agent or (flags.scorer == "judge" and not flags.judge_model)
    if given.model and not has_a_use:
        raise BadInput("--model would have no effect beside --models; for learning there is --learner-model")
    at_the_runs_server = [name for name in flags.models if not address_of(name).base_url]
    return replace(given, model=given.model or [*at_the_runs_server, *flags.models][0])


def _retrieval(flags: StudyFlags, started: Sequence[MemoryFile]) -> SearchSettings:
    """A memory is searched as it was when it was learned, unless the user says otherwise."""
    saved = [memory.context.retrieval for memory in started] or [StudyRetrieval()]
    if flags.retrieval is None and len({one.mode for one in saved}) > 1:
        raise BadInput("the memories of --start-from were searched in different ways; choose one with --retrieval")
    chosen = saved[0].model_copy(update={"mode": flags.retrieval or saved[0].mode})
    usual = SearchSettings(mode=chosen.mode, embedding_model=chosen.embedding_model)
    return retrieval_for(usual, flags.embedding_model, "--start-from", "--embedding-model")


def _text_or_file(given: str) -> str:
    """Return the text of the named file, or the text itself. One word that looks like a path is taken for one."""
    is_a_path = os.path.isfile(given) or re.fullmatch(r"[!-~]*[/\\][!-~]*|\S+\.[A-Za-z]{1,5}", given)  # noqa: PTH113
    return read_text(Path(given), MB).replace("\r\n", "\n").strip() if is_a_path else given


def _rubric(given: str) -> str:
    rubric = _text_or_file(given).strip()
    if given and not rubric:
        raise BadInput("--rubric is empty")
    return rubric


def _scorer(flags: StudyFlags, resources: LocalResources) -> tuple[str | None, LocalResources]:
    """Return the scorer's name. `FILE.py:FUNCTION` is short for `--code FILE.py --scorer FUNCTION`."""
    if flags.scorer is None:
        return _only_scorer() or (JUDGE if flags.rubric or flags.judge_model else None), resources
    file, _, name = flags.scorer.rpartition(":")
    if not file:
        return flags.scorer, resources
    if Path(file) not in resources.code:
        plugins.load_file(Path(file))
        resources = replace(resources, code=(*resources.code, Path(file)))
    if f"scorer {name}" not in plugins.registered:
        raise BadInput(f"{file}: has no scorer {name}; mark the function with @xplearn.scorer")
    return name, resources


def _only_scorer() -> str | None:
    names = [key.removeprefix("scorer ") for key in plugins.registered if key.startswith("scorer ")]
    if len(names) > 1:
        raise BadInput(f"--code defines the scorers {', '.join(names)}; choose one with --scorer")
    return next(iter(names), None)


def _retries(attempts: int | None, methods: Sequence[str]) -> dict[str, dict[str, int]]:
    """Return the settings by which --attempts also reaches the methods that count their own retries."""
    counting = [name for name in methods if "retries" in find_method(name).Settings.model_fields]
    return {name: {"retries": attempts - 1} for name in counting if shipped_name(name)} if attempts else {}
