"""This module holds the options that several commands share."""

import sys
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Context, Option

from xplearn.campaign.resources import LocalResources
from xplearn.cli.terminal import note
from xplearn.core.errors import BadInput

WORLD_NAMES = "book, citadel, a TOML file, generated:DIFFICULTY:SEED or scrambled:SEED:WORLD."
MODEL_OPTIONS = ("provider", "base_url", "model", "small_model")

Run = Annotated[str, Argument(metavar="RUN", help="A run's id, or any of its paths.")]
Root = Annotated[Path, Option(metavar="DIR", help="The folder that holds cassettes/ and evidence/.")]
Json = Annotated[bool, Option("--json", help="Print only the result, as JSON, on standard output.")]
Verbose = Annotated[bool, Option("--verbose", "-v", help="Show each of the model's decisions.")]
Jobs = Annotated[int, Option(min=1, max=256, metavar="N", help="Run this many units side by side.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show the most that the run can spend, and run nothing.")]
Provider = Annotated[
    str | None,
    Option(metavar="NAME", help="moonshot, moonshot-cn, dashscope, dashscope-intl, openai or openrouter."),
]
BaseUrl = Annotated[str | None, Option(metavar="URL", help="An OpenAI-compatible URL. It gets LLM_API_KEY.")]
Model = Annotated[str | None, Option(metavar="NAME", help="The model to ask for.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a key of the campaign, such as budget.calls=100."),
]
World = Annotated[str, Option(metavar="NAME|FILE", help=WORLD_NAMES)]
Stochastic = Annotated[bool, Option("--stochastic", help="Noisy rewards, and moves that can fail.")]
Seed = Annotated[int | None, Option(min=0, metavar="N", help="Drawn at random if absent.")]
SmallModel = Annotated[bool, Option("--small-model", help="Short prompts, and replies held to a schema.")]


def _path(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text)


Dataset = Annotated[Path | None, _path("DIR", "GAIA's folder. Else GAIA_DATASET_PATH, else the practice set.")]
Download = Annotated[bool, Option("--download", help="Fetch GAIA with your Hugging Face token.")]
ValidationFile = Annotated[Path | None, _path("FILE", "The metadata to preload from, if not the data set's own.")]
KbPath = Annotated[Path | None, _path("DIR", "The folder of the store and its vectors. By default in knowledge/.")]
ExperienceDb = Annotated[Path | None, _path("FILE", "The store, if not experiences.jsonl in that folder.")]
Filter = Annotated[
    str | None, Option("--filter", metavar="FILE.py:NAME", help="keep(task, experience): may this be retrieved?")
]
Searxng = Annotated[str | None, Option(metavar="URL", help="Search the web through this SearXNG, not ddgs.")]
AllowPrivateWeb = Annotated[bool, Option("--allow-private-web", help="Let the model read non-public addresses.")]
Mcp = Annotated[list[str] | None, Option(metavar="COMMAND|URL", help="An MCP server for the agent to use.")]
Games = Annotated[Path | None, _path("DIR", "The folder of story files. ./games, if absent.")]
Game = Annotated[str | None, Option(metavar="FILE", help="The run's story file, if it is not in the games folder.")]
Memory = Annotated[Path | None, _path("PATH", "A file that keeps the JitRL memory of each game between commands.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run sweeps on this Dask cluster.")]
FromRun = Annotated[str | None, Option(metavar="RUN", help="The run whose episodes an arm with from_run studies.")]
Reuse = Annotated[
    str | None, Option(metavar="RUN", help="Take this run's answers to identical requests, and pay only for the rest.")
]
Redirect = Annotated[
    list[str] | None,
    Option(metavar="VARIABLE[=URL]", help="Also record the calls to the base URL that the program reads from here."),
]
RetrievalMode = Annotated[Literal["semantic", "keyword", "both"], Option(help="How experiences are found.")]
EmbeddingModel = Annotated[str, Option(metavar="NAME", help="For semantic retrieval.")]
TopK = Annotated[int, Option(min=1, metavar="N", help="The most experiences from each search.")]
Threshold = Annotated[float, Option(min=0, max=1, metavar="X", help="The least similarity.")]


def _load(context: Context, paths: list[Path] | None) -> list[Path] | None:
    for path in paths or []:
        from xplearn.core import plugins

        plugins.load_file(Path(path))
    if context.command.name not in ("run", "resume", "study"):  # these refuse an unused file before they start
        note_unused_code(context)
    return paths


def note_unused_code(context: Context) -> None:
    """When the command ends, name each file of --code that it did not need."""

    def check() -> None:
        for path in context.params.get("code") or []:
            from xplearn.core import plugins

            if sys.exception() is None and not plugins.provides(Path(path), plugins.needed_so_far()):
                note(f"--code {path} had no effect, since this command needed nothing that it defines.")

    context.call_on_close(check)


Code = Annotated[
    list[Path] | None,
    Option(
        metavar="FILE",
        callback=_load,
        help="Run this Python file, for the methods, scorers, experiments or gates in it.",
    ),
]


def resources(context: Context) -> LocalResources:
    """Return the local resources, from the command's parameters that are named after fields of `LocalResources`."""
    values = {field.name: context.params.get(field.name) for field in fields(LocalResources)}
    paths = {field.name for field in fields(LocalResources) if field.type in (Path, Path | None)}
    typed: dict[str, Any] = {name: Path(v) if name in paths else v for name, v in values.items() if v}
    typed["code"] = tuple(map(Path, typed.get("code", ())))
    typed |= {name: tuple(typed.get(name, ())) for name in ("mcp", "redirect")}
    typed["command"] = context.obj or ()
    return LocalResources(**typed)


def given(context: Context, *names: str) -> list[str]:
    """Return the flags, among the parameters of these names, that the user typed, even with their default values."""
    sources = {name: context.get_parameter_source(name) for name in names}
    typed = {name for name, source in sources.items() if source and source.name == "COMMANDLINE"}
    parameters = [parameter for parameter in context.command.params if parameter.name in typed]
    return [one.opts[0] if one.opts[0].startswith("-") else str(one.metavar) for one in parameters]


def refuse(context: Context, names: Iterable[str], reason: str) -> None:
    """Raise BadInput if the user gave one of these parameters, which have no effect for this reason."""
    if (flag := next(iter(given(context, *names)), None)) is not None:
        raise BadInput(f"{flag} would have no effect, since {reason}")
