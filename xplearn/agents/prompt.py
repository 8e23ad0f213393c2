"""The in-context agent's prompt."""

from pathlib import Path
from typing import Annotated, ClassVar

from xplearn.agents.memory import Experience
from xplearn.files import from_file
from xplearn.templates import Templates, Text, fill

PROMPTS = Path(__file__).parent / "prompts"


class Prompt(Templates):
    placeholders: ClassVar = {
        "system": {"format"},
        "turn": {"rewarded", "unrewarded", "state", "actions", "format"},
        "experience": {"state", "action", "feedback", "reward"},
        "again": {"problem", "format"},
    }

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


PromptOrFile = Annotated[Prompt, from_file(Prompt, PROMPTS)]
