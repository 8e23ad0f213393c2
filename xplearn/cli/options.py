"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Run = Annotated[str, Argument(metavar="RUN", help="A run's id, or any of its paths.")]
Root = Annotated[Path, Option(metavar="DIR", help="The folder that holds cassettes/ and evidence/.")]
Json = Annotated[bool, Option("--json", help="Print only the result, as JSON, on standard output.")]
Verbose = Annotated[bool, Option("--verbose", "-v", help="Show each of the model's decisions.")]
Jobs = Annotated[int, Option(min=1, max=256, metavar="N", help="Run this many arms side by side.")]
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
World = Annotated[str, Option(metavar="NAME|FILE", help="book, citadel, or a TOML file.")]
Stochastic = Annotated[bool, Option("--stochastic", help="Noisy rewards, and moves that can fail.")]
Seed = Annotated[int | None, Option(min=0, metavar="N", help="Drawn at random if absent.")]
SmallModel = Annotated[
    bool, Option("--small-model", help="Short prompts, and replies held to a schema of the legal actions.")
]
