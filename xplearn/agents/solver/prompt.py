from pathlib import Path
from typing import Annotated, ClassVar

from xplearn.core.files import from_file
from xplearn.core.templates import Templates, Text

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
    """This text is the advice of the method `summaries`, and `experience` shows one experience within it."""
    experience: Text
    again: Text
    last_step: Text


SolverPromptOrFile = Annotated[SolverPrompt, from_file(SolverPrompt, PROMPTS, "prompt")]
