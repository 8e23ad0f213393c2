from pathlib import Path
from typing import Annotated, ClassVar

from xplearn.agents.player.memory import Transition
from xplearn.core.files import from_file
from xplearn.core.templates import Templates, Text, fill

PROMPTS = Path(__file__).parent / "prompts"


class InContextPrompt(Templates):
    placeholders: ClassVar = {
        "system": {"format"},
        "turn": {"rewarded", "unrewarded", "state", "actions", "format"},
        "experience": {"state", "action", "feedback", "reward"},
        "again": {"problem", "format"},
    }

    system: Text
    turn: Text
    experience: Text
    """This template shows one remembered move."""
    no_experience: Text
    again: Text
    """This text is added when a move is asked for a second time."""
    text_format: Text
    json_format: Text
    """Either `text_format` or `json_format` fills `$format`."""

    def describe(self, experiences: list[Transition]) -> str:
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


PromptOrFile = Annotated[InContextPrompt, from_file(InContextPrompt, PROMPTS)]
