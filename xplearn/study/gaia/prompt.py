"""The prompts of the solver and of the summariser."""

from pathlib import Path
from typing import Annotated, ClassVar

from xplearn.core.files import from_file
from xplearn.core.templates import Templates, Text, fill
from xplearn.methods.summaries.experience import Experience

PROMPTS = Path(__file__).parent / "prompts"


class SolverPrompt(Templates):
    placeholders: ClassVar = {
        "system": {"format"},
        "schema_format": {"tools"},
        "task": {"question", "attachment"},
        "attachment": {"name"},
        "experiences": {"experiences"},
        "experience": {"question", "approach", "key_insights", "general_strategy", "tools", "steps"},
        "again": {"problem"},
    }

    system: Text
    tools_format: Text
    schema_format: Text
    """Either `tools_format` or `schema_format` fills `$format`."""
    task: Text
    attachment: Text
    experiences: Text
    """This text goes before the task, if any experiences were retrieved."""
    experience: Text
    again: Text
    last_step: Text

    def advice(self, experiences: list[Experience]) -> str:
        notes = [
            fill(
                self.experience,
                question=" ".join(experience.question.split()),
                approach=experience.approach,
                key_insights="; ".join(experience.key_insights) or "none",
                general_strategy=experience.general_strategy or experience.approach,
                tools=", ".join(experience.tools) or "none",
                steps=experience.steps,
            )
            for experience in experiences
        ]
        between = "\n\n" if "\n" in self.experience.strip() else "\n"
        return fill(self.experiences, experiences=between.join(notes)) + "\n\n" if notes else ""


class SummaryPrompt(Templates):
    placeholders: ClassVar = {"trajectory": {"question", "steps"}}

    system: Text
    trajectory: Text


SolverPromptOrFile = Annotated[SolverPrompt, from_file(SolverPrompt, PROMPTS / "solver", "prompt")]
SummaryPromptOrFile = Annotated[SummaryPrompt, from_file(SummaryPrompt, PROMPTS / "summary", "prompt")]
