"""An attempt may hold several conversations, of which only the agent's get advice and are learned from."""

import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from xplearn.core.data import brief
from xplearn.core.errors import Stopped
from xplearn.providers.formats.base import Turn

ALL = "*"
MOST_SHOWN = 8
_SAME_BEGINNING = 40
_LONGEST_SUGGESTION = 60


class Prompt(NamedTuple):
    """A conversation is known by its system prompt, or else by its first message."""

    text: str
    is_a_system_prompt: bool

    @classmethod
    def of(cls, turns: Sequence[Turn]) -> "Prompt":
        opening = next((at for at, turn in enumerate(turns) if turn.role != "system"), len(turns))
        system = "\n".join(turn.text for turn in turns[:opening])
        return cls(system, True) if system else cls("".join(turn.text for turn in turns[opening : opening + 1]), False)

    def is_like(self, other: "Prompt") -> bool:
        """Return whether both are of one conversation. A time or a count may change, and a lone message may grow."""
        ours, theirs = (re.sub(r"\d+", "0", prompt.text) for prompt in (self, other))
        if self.is_a_system_prompt or other.is_a_system_prompt:
            return ours == theirs
        length = min(_SAME_BEGINNING, len(ours), len(theirs))
        return ours[:length] == theirs[:length]


class Conversations:
    def __init__(self, agent_prompts: Sequence[str]) -> None:
        """The agent's prompts hold one of these texts. With none, the first conversation is taken for the agent's."""
        self._texts = agent_prompts
        self._are_the_agents: dict[Prompt, bool] = {}

    def is_the_agents(self, prompt: Prompt) -> bool:
        if prompt not in self._are_the_agents:
            self._are_the_agents[prompt] = self._decide(prompt)
        return self._are_the_agents[prompt]

    def _decide(self, prompt: Prompt) -> bool:
        if not self._texts:
            return prompt.is_like(next(iter(self._are_the_agents), prompt))
        if ALL in self._texts or ("" in self._texts and not prompt.is_a_system_prompt):
            return True
        texts = list(filter(None, self._texts))
        if not prompt.is_a_system_prompt:  # a judge's message may quote the agent's system prompt
            system_prompts = [known.text for known in self._are_the_agents if known.is_a_system_prompt]
            texts = [text for text in texts if not any(text in known for known in system_prompts)]
        return any(text in prompt.text for text in texts)

    def check_clear(self, has_met_the_agent: bool) -> None:
        """Raise Stopped if the user must say which conversations are the agent's."""
        verdicts = self._are_the_agents.values()
        if not self._texts and not all(verdicts):
            problem = "the agent's program holds several conversations"
        elif verdicts and not (any(verdicts) or has_met_the_agent):
            problem = "--agent-prompt matches none of the program's conversations"
        else:
            return
        distinct: list[Prompt] = []
        for prompt in self._are_the_agents:
            if not any(map(prompt.is_like, distinct)):
                distinct.append(prompt)
        shown = [_shown(number, prompt, distinct) for number, prompt in enumerate(distinct[:MOST_SHOWN], 1)]
        raise Stopped(
            f"{problem}. A simulated user or a judge must get no advice, so resume with the flag of each that is the"
            f" agent's, or with --agent-prompt '{ALL}' if all are. {' '.join(shown)}"
        )


def _shown(number: int, prompt: Prompt, prompts: Sequence[Prompt]) -> str:
    others = [other for other in prompts if other is not prompt]
    if prompt.is_a_system_prompt:
        what = f"The system prompt {brief(prompt.text, 200)}"
    else:
        what = f"No system prompt, and the message {brief(prompt.text, 200)}"
        if all(other.is_a_system_prompt for other in others):
            return f"({number}) {what}: --agent-prompt ''"
    phrases = (phrase.strip()[:_LONGEST_SUGGESTION] for phrase in re.findall(r"[^\W\d][^\n\d.!?:]{3,}", prompt.text))
    own = (one for one in phrases if one.isprintable() and not any(one in other.text for other in others))
    return f"({number}) {what}: --agent-prompt {shlex.quote(next(own, 'TEXT'))}"
