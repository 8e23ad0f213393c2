"""The in-context agent's prompt as data. Templates only fill in `$names`, so a stranger's can run nothing."""

from pathlib import Path
from string import Template
from typing import Annotated, Self

from pydantic import Field, model_validator

from xplearn.agents.memory import Experience
from xplearn.data import Data
from xplearn.files import from_file

PROMPTS = Path(__file__).parent / "prompts"

Text = Annotated[str, Field(max_length=20_000)]

_PLACEHOLDERS = {
    "system": {"format"},
    "turn": {"rewarded", "unrewarded", "state", "actions", "format"},
    "experience": {"state", "action", "feedback", "reward"},
    "again": {"problem", "format"},
}


class Prompt(Data):
    system: Text
    turn: Text
    experience: Text
    """One remembered move."""
    no_experience: Text
    again: Text
    """Added when a move is asked for a second time."""
    text_format: Text
    json_format: Text
    """One of the two formats fills `$format`."""

    @model_validator(mode="after")
    def _uses_known_placeholders(self) -> Self:
        for key, allowed in _PLACEHOLDERS.items():
            text = getattr(self, key)
            template = Template(text)
            if not template.is_valid() or not allowed.issuperset(template.get_identifiers()):
                names = ", ".join(f"${name}" for name in sorted(allowed))
                raise ValueError(f"{key} may use only {names}; write $$ for a dollar sign")
            if text.replace("$$", "").count("$") > len(template.get_identifiers()):
                raise ValueError(f"{key} may use each placeholder only once")
        return self

    def describe(self, experiences: list[Experience]) -> str:
        lines = [
            fill(
                self.experience,
                state=" ".join(move.state.split()),
                action=move.action,
                feedback=move.feedback,
                reward=f"{move.reward:+.1f}",
            )
            for move in experiences
        ]
        return "\n".join(lines) or self.no_experience


def fill(template: str, **values: str) -> str:
    return Template(template).substitute(values).strip()


PromptOrFile = Annotated[Prompt, from_file(Prompt, PROMPTS)]
