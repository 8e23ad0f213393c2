"""Several commands share these options, and these ways to read what the user typed."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from typer import Argument, Context, Option

from xplearn.campaign.resources import LocalResources
from xplearn.cli.terminal import note
from xplearn.core.errors import BadInput

WORLD_NAMES = "The game's world: book, citadel, a TOML file, generated:DIFFICULTY:SEED or scrambled:SEED:WORLD."
MODEL_OPTIONS = ("provider", "base_url", "model", "small_model")


class Invocation(NamedTuple):
    """What the user typed is the `obj` of every command's context."""

    words: tuple[str, ...]
    program: tuple[str, ...]
    """These are the words after `--`, which start a recorded program."""


def takes(metavar: str, text: str, *flags: str, **limits: Any) -> Any:
    """Return an option that takes a value."""
    return Option(*flags, metavar=metavar, help=text, **limits)


def switch(flag: str, text: str) -> Any:
    return Option(flag, help=text)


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


Run = Annotated[
    str, Argument(metavar="RUN", help="A run's id, its folder, or its campaign's name if that has only one run.")
]
Root = Annotated[Path, takes("DIR", "The folder that keeps the runs, in cassettes/ and evidence/.")]
Json = Annotated[bool, switch("--json", "Print only the result, as JSON, on standard output.")]
Verbose = Annotated[bool, Option("--verbose", "-v", help="Show each of the model's decisions.")]
Jobs = Annotated[
    int | None,
    takes(
        "N", "Work on up to N things at once. By default 8 in a study at a hosted provider, or else 1.", min=1, max=256
    ),
]
BaseUrl = Annotated[
    str | None, takes("URL", "Call this OpenAI-compatible server. Put its key, if any, in LLM_API_KEY.")
]
Settings = Annotated[
    list[str] | None, takes("KEY=VALUE", "Change one setting of the run, such as budget.calls=100.", "--set")
]
World = Annotated[str, takes("NAME|FILE", WORLD_NAMES)]
Stochastic = Annotated[bool, switch("--stochastic", "Add noise to the rewards, and let moves fail by chance.")]
Seed = Annotated[int | None, takes("N", "The random seed. By default a new one is drawn.", min=0)]
SmallModel = Annotated[bool, switch("--small-model", "Suit a small model: short prompts, and replies in fixed JSON.")]
Code = Annotated[
    list[Path] | None,
    takes("FILE", "Run this Python file, to load your own methods, scorers, experiments or gates.", callback=_load),
]
ValidationFile = Annotated[Path | None, takes("FILE", "Preload experiences from this file of GAIA's metadata.")]
KbPath = Annotated[Path | None, takes("DIR", "The folder of the experience store. By default it is in knowledge/.")]
ExperienceDb = Annotated[Path | None, takes("FILE", "The store's file. By default experiences.jsonl in --kb-path.")]
Games = Annotated[Path | None, takes("DIR", "The folder of story files. By default ./games.")]
Memory = Annotated[Path | None, takes("PATH", "Keep each game's JitRL memory in this file, for later runs to use.")]
Reuse = Annotated[
    str | None, takes("RUN", "Reuse that run's replies to identical requests, and pay only for the rest.")
]
SameModel = Annotated[
    bool,
    switch("--same-model", "Declare that this server has the same model as the one that gave the recorded replies."),
]
AllowServer = Annotated[
    list[str] | None, takes("PROVIDER|URL", "Let the run call this server too, where one of its other models is.")
]
Redirect = Annotated[
    list[str] | None, takes("VARIABLE[=URL]", "Also record calls to the base URL that the program reads from VARIABLE.")
]
Include = Annotated[
    list[str] | None, takes("PATH", "Store this file or folder from outside the program's own, for reviewers.")
]
RetrievalMode = Annotated[
    Literal["semantic", "keyword", "both"], Option(help="Find similar past tasks by meaning, by words, or both ways.")
]
EmbeddingModel = Annotated[str, takes("NAME", "The model that measures similarity of meaning.")]
TopK = Annotated[int, takes("N", "Take at most N experiences from each search.", min=1)]
Threshold = Annotated[float, takes("X", "Retrieve only experiences that are at least this similar.", min=0, max=1)]


def for_model(
    provider: Annotated[
        str | None,
        takes(
            "NAME",
            "Who serves the model: anthropic, gemini, moonshot, moonshot-cn, dashscope, dashscope-intl, openai or"
            " openrouter.",
        ),
    ] = None,
    base_url: BaseUrl = None,
    model: Annotated[str | None, takes("NAME", "The model to call: NAME, PROVIDER:NAME or NAME@URL.")] = None,
) -> None:
    """These options choose the model."""


def for_gaia(
    dataset: Annotated[
        Path | None, takes("DIR", "Your copy of GAIA. By default GAIA_DATASET_PATH, or else the practice set.")
    ] = None,
    download: Annotated[bool, switch("--download", "Download GAIA with your Hugging Face token.")] = False,
    searxng: Annotated[str | None, takes("URL", "Let the agent search the web through this SearXNG server.")] = None,
    allow_private_web: Annotated[
        bool, switch("--allow-private-web", "Let the agent read pages on this machine and your private network.")
    ] = False,
    mcp: Annotated[list[str] | None, takes("COMMAND|URL", "Give the agent the tools of this MCP server.")] = None,
) -> None:
    """These options say where GAIA's tasks and the agent's tools come from."""


def for_store(
    kb_path: KbPath = None,
    experience_db: ExperienceDb = None,
    filter: Annotated[
        str | None, takes("FILE.py:NAME", "Retrieve only what this function of (task, experience) allows.", "--filter")
    ] = None,
) -> None:
    """These options name the experience store."""


def for_any_campaign(
    games: Games = None,
    game: Annotated[str | None, takes("FILE", "With resume: the run's story file, if it is not in --games.")] = None,
    memory: Memory = None,
    scheduler: Annotated[
        str | None, takes("ADDRESS", "Spread a sweep over many seeds across this Dask cluster.")
    ] = None,
    code: Code = None,
) -> None:
    """`run` and `resume` need these further options, since a campaign may have any kind of arm."""


def for_agent(
    agent: Annotated[
        str | None,
        takes("FILE.py:FUNCTION|COMMAND", "Study your own agent, which gets each task and gives its answer."),
    ] = None,
    agent_prompt: Annotated[
        list[str] | None, takes("TEXT", "Only conversations whose system prompt holds this text are the agent's.")
    ] = None,
    may_fail: Annotated[
        list[str] | None, takes("ROUTE", "Let the agent get the error if a request such as 'GET //host/*' fails.")
    ] = None,
    redirect: Redirect = None,
) -> None:
    """These options name the user's own agent."""


def for_reuse(reuse: Reuse = None, same_model: SameModel = False) -> None:
    """These options name an earlier run whose replies need not be paid for again."""


def for_results(
    results: Annotated[
        str | None,
        takes(
            "PATTERN",
            "The files of results that the program writes, such as rows.jsonl or 'out/*.json'. Each row has a task and"
            " numbers such as score, and may have an arm (the variant that is compared) and a seed.",
        ),
    ] = None,
    column: Annotated[
        list[str] | None, takes("NAME=FIELD", "Take a column from this field of the results, as in score=is_correct.")
    ] = None,
    may_differ: Annotated[
        list[str] | None, takes("COLUMN", "A column of the results that may differ in a replay, such as a timing.")
    ] = None,
    against: Annotated[
        str | None, takes("ARM", "Compare the other arms with this one. By default the arm of the first row.")
    ] = None,
) -> None:
    """These options say where a recorded program's rows are."""


def result_flags(context: Context) -> dict[str, Any]:
    """Return the fields of `ResultFiles` that the options of `for_results` give, or nothing without --results."""
    given = context.params
    if not given["results"]:
        refuse(context, ["column", "may_differ", "against"], "no --results is given")
        return {}
    columns: dict[str, str] = {}
    for name, equals, source in (flag.partition("=") for flag in given["column"] or ()):
        if not equals or name in columns:
            raise BadInput("--column takes each name once, with its field, as in --column score=is_correct")
        columns[name] = source
    may_differ = [name.strip() for flag in given["may_differ"] or () for name in flag.split(",")]
    return {"pattern": given["results"], "columns": columns, "may_differ": may_differ, "against": given["against"]}


def for_new_run(
    jobs: Jobs = None,
    dry_run: Annotated[bool, switch("--dry-run", "Show the plan and what it may cost. Run nothing.")] = False,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """These options say how a new run is carried out and shown."""


def shared(*groups: Callable[..., None]) -> Callable[[Callable[..., int]], Callable[..., int]]:
    """Give a command the options that these functions declare. Their values are in its context's `params`."""
    added = [parameter for group in groups for parameter in inspect.signature(group).parameters.values()]

    def extend(command: Callable[..., int]) -> Callable[..., int]:
        own = inspect.signature(command).parameters

        @functools.wraps(command)
        def extended(**values: Any) -> int:
            return command(**{name: values[name] for name in own})

        extended.__signature__ = inspect.Signature([*own.values(), *added])  # type: ignore[attr-defined]
        return extended

    return extend


def resources(context: Context) -> LocalResources:
    """Return the local resources, from the command's parameters that are named after fields of `LocalResources`."""
    return LocalResources.of(context.params | {"command": context.obj.program})


def given(context: Context, *names: str) -> list[str]:
    """Return the flags, among the parameters of these names, that the user typed, even with their default values."""
    sources = {name: context.get_parameter_source(name) for name in names}
    typed = {name for name, source in sources.items() if source and source.name == "COMMANDLINE"}
    parameters = [parameter for parameter in context.command.params if parameter.name in typed]
    return [one.opts[0] if one.opts[0].startswith("-") else str(one.metavar) for one in parameters]


def refuse(context: Context, names: Iterable[str], reason: str) -> None:
    """Raise BadInput if the user gave one of these parameters, which have no effect for this reason."""
    if flags := given(context, *names):
        raise BadInput(f"{flags[0]} would have no effect, since {reason}")
