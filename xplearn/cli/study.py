"""The command `xplearn study`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Context, Option

from xplearn.cli import options
from xplearn.core.errors import BadInput


def _column(part: str) -> Any:
    return Option(metavar="NAME", help=f"The column of the {part}s, if it is not named {part}.")


def study(
    context: Context,
    environment: Annotated[
        str,
        Argument(
            metavar="ENV",
            help="A CSV or JSONL file of tasks; routing, gaia, textworld, gym:ID; a world such as book; a story file.",
        ),
    ],
    methods: Annotated[
        str,
        Option(
            metavar="A,B,...",
            help="Each is compared with the first. They are none, retry, copy-nearest, history, examples, summaries,"
            " reflexion, expel, reasoning-bank, ace, jitrl, q-learning, and your own from --code.",
        ),
    ] = "none,examples",
    episodes: Annotated[
        int | None,
        Option(min=1, metavar="N", help="The first N tasks, or N episodes of a game. All, or 10, if absent."),
    ] = None,
    seeds: Annotated[int, Option(min=1, metavar="N", help="Repeat it all under N seeds, each with its own order.")] = 1,
    feedback: Annotated[
        Literal["none", "score", "answer"], Option(help="What a method may see after a task.")
    ] = "score",
    learn: Annotated[
        int | None, Option(min=1, metavar="N", help="Learn on N tasks, then score the rest with the memory frozen.")
    ] = None,
    attempts: Annotated[int, Option(min=2, metavar="N", help="The most attempts of a method that retries.")] = 3,
    instructions: Annotated[str, Option(metavar="TEXT|FILE", help="Text that is common to all tasks.")] = "",
    choices: Annotated[str, Option(metavar="A,B,...", help="The answers that a task can have.")] = "",
    question_column: Annotated[str | None, _column("question")] = None,
    answer_column: Annotated[str | None, _column("answer")] = None,
    id_column: Annotated[str | None, _column("id")] = None,
    scorer: Annotated[str | None, Option(metavar="NAME", help="Which scorer from --code, if it has several.")] = None,
    in_order: Annotated[bool, Option("--in-order", help="Keep the order of the file, and do not shuffle.")] = False,
    public: Annotated[bool, Option("--public", help="Your tasks may be committed and passed on.")] = False,
    retrieval: options.RetrievalMode = "semantic",
    embedding_model: options.EmbeddingModel = "all-MiniLM-L6-v2",
    max_steps: Annotated[int | None, Option(min=1, metavar="N", help="The most steps in one attempt.")] = None,
    code: options.Code = None,
    provider: options.Provider = None,
    base_url: options.BaseUrl = None,
    model: options.Model = None,
    small_model: options.SmallModel = False,
    seed: Annotated[int, Option(min=0, metavar="N", help="The first seed.")] = 0,
    settings: options.Settings = None,
    jobs: options.Jobs = 1,
    dry_run: options.DryRun = False,
    dataset: options.Dataset = None,
    download: options.Download = False,
    searxng: options.Searxng = None,
    allow_private_web: options.AllowPrivateWeb = False,
    mcp: options.Mcp = None,
    games: options.Games = None,
    reuse: options.Reuse = None,
    root: options.Root = Path(),
    verbose: options.Verbose = False,
    as_json: options.Json = False,
) -> int:
    """Compare ways of learning from experience on your own tasks, or in a game."""
    from xplearn.campaign.loading import plan
    from xplearn.cli.execute import Output, start
    from xplearn.methods.catalog import find_method
    from xplearn.providers.resolve import Flags
    from xplearn.study.exploring import exploratory_campaign

    names = _listed(methods)
    kinds = [find_method(name) for name in names]
    if not any(kind.retries or feedback in kind.retries_to_learn for kind in kinds):
        options.refuse(context, ["attempts"], "none of these methods tries a task again")
    arm = {
        "kind": "study",
        "environment": environment,
        "methods": names,
        "episodes": episodes,
        "learn": learn,
        "seeds": {"start": seed, "end": seed + seeds},
        "shuffle": not in_order,
        "feedback": feedback,
        "attempts": attempts,
        "retrieval": {"mode": retrieval, "embedding_model": embedding_model},
        "instructions": _text_or_file(instructions),
        "choices": _listed(choices),
        "columns": {"question": question_column, "answer": answer_column, "id": id_column},
        "scorer": scorer or _only_scorer(),
        "public": public,
        "small_model": small_model,
        "max_steps": max_steps,
    }
    limit = {"max_tokens": 1024} if small_model else {}
    campaign = exploratory_campaign("study", {"study": arm}, seed, settings or [], **limit)
    title = f"Which way of learning does best on {Path(environment).name}?"[:500]
    campaign = campaign if "title" in _keys(settings) else campaign.model_copy(update={"title": title})
    flags, resources = Flags(provider, base_url, model), options.resources(context)
    if "game" in campaign.arms["study"].requirements().resources and Path(environment).is_file():
        resources = replace(resources, game=environment)  # a run holds no path, so `resume` must be told it
    planned = plan(campaign, flags, settings or [], resources, fallback=True, need_key=not dry_run)
    return start(planned, Output(as_json, verbose), jobs=jobs)


def _keys(settings: list[str] | None) -> list[str]:
    return [setting.partition("=")[0].strip() for setting in settings or []]


def _listed(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _text_or_file(given: str) -> str:
    """Return the text of the named file, or the text itself. One word that looks like a path is taken for one."""
    import os
    import re

    from xplearn.core.files import MB, read_text

    is_file = os.path.isfile(given) or re.fullmatch(r"[!-~]*[/\\][!-~]*|\S+\.[A-Za-z]{1,5}", given)  # noqa: PTH113
    return read_text(Path(given), MB).replace("\r\n", "\n").strip() if is_file else given


def _only_scorer() -> str | None:
    from xplearn.core import plugins

    names = [key.removeprefix("scorer ") for key in plugins.registered if key.startswith("scorer ")]
    if len(names) > 1:
        raise BadInput(f"--code defines the scorers {', '.join(names)}; choose one with --scorer")
    return next(iter(names), None)
