"""The help pages of the top level and of the book's experiments have examples, and a Chinese translation."""

import gettext
import inspect
from gettext import gettext as _
from pathlib import Path
from typing import Any

from typer.core import TyperCommand, TyperGroup

DOMAIN = "xplearn"
LOCALES = Path(__file__).parent / "locales"
NAME_WIDTH = 30

EXAMPLES = {
    "xplearn": {
        "xplearn replay 7-2-local": "Verify a shipped run, with no key and no network.",
        "xplearn demo treasure-hunt": "Watch a recorded model play, step by step.",
        "xplearn experiment --help": "Show the options and examples of one command.",
    },
    "experiment": {
        "xplearn experiment --mode qlearning --seed 42": "Train the Q-learner as the book does. This needs no key.",
        "xplearn experiment --llm-episodes 3 --dry-run": "See the most that a comparison with the model can cost.",
        "xplearn experiment --llm-episodes 3": "Run that comparison. This needs MOONSHOT_API_KEY.",
    },
    "gaia": {
        "xplearn gaia --learning-mode --end 10 --dry-run": "List the tasks and the most that they can cost.",
        "xplearn gaia --learning-mode --end 10": "Learn from the first ten tasks. This needs OPENAI_API_KEY.",
        "xplearn gaia --compare --start 10 --end 20": "Then run the next ten with that experience and without it.",
    },
    "adventure": {
        "xplearn adventure --memory-only --episodes 50": "Let the memory alone learn the treasure hunt, with no key.",
        "xplearn adventure -v -n 20": "Watch the model play 20 steps. This needs MOONSHOT_API_KEY.",
        "xplearn adventure --compare --episodes 5 --dry-run": "See the most that a comparison can cost.",
    },
}


class Command(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _write_page(ctx, formatter, {})


class Group(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _write_page(ctx, formatter, self.commands)


def _write_page(context: Any, formatter: Any, commands: Any) -> None:
    """Write the page in the language of the user's locale, with the commands under their groups' titles."""
    gettext.bindtextdomain(DOMAIN, LOCALES)
    gettext.textdomain(DOMAIN)  # Typer looks up its own words, such as "default", in the current domain
    page = context.command
    formatter.write_usage(context.command_path, " ".join(page.collect_usage_pieces(context)), prefix=_("Usage: "))
    with formatter.indentation():
        for paragraph in _paragraphs(page.help):
            formatter.write_paragraph()
            formatter.write_text(_wrapped(_(paragraph), formatter.width - formatter.current_indent))

    sections: dict[str, list[tuple[str, str]]] = {}
    name_width = max(map(len, commands), default=0)
    for name, command in commands.items():
        row = (name.ljust(name_width), _(_paragraphs(command.help)[0]))
        sections.setdefault(_(command.rich_help_panel), []).append(row)
    for option in page.get_params(context):
        option.help = _(option.help)
        sections.setdefault(_("Options"), []).append(option.get_help_record(context))
    for title, rows in sections.items():
        width = formatter.width - min(max(len(name) for name, text in rows), NAME_WIDTH) - 4
        with formatter.section(title):
            formatter.write_dl([(name, _wrapped(text, width)) for name, text in rows], col_max=NAME_WIDTH)

    with formatter.section(_("Examples")):
        for example, purpose in EXAMPLES[context.info_name].items():
            formatter.write(f"  # {_(purpose)}\n  {example}\n")


def _paragraphs(text: str) -> list[str]:
    return [" ".join(paragraph.split()) for paragraph in inspect.cleandoc(text).split("\n\n")]


def _wrapped(text: str, width: int) -> str:
    """Return the text as lines that Typer leaves alone. Its own wrapping takes a Chinese character for one column."""
    from rich.console import Console
    from rich.text import Text

    return "\n".join(["\b", *(line.plain.rstrip() for line in Text(text).wrap(Console(), width))])
