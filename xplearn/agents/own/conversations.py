"""An attempt may hold several conversations, of which only the agent's get advice and are learned from."""

import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from xplearn.core.data import brief
from xplearn.core.errors import Stopped
from xplearn.providers.formats.base import Turn

ALL = "*"
OF_A_MODEL = "model="
MOST_SHOWN = 8
_SAME_BEGINNING = 40
_LONGEST_SUGGESTION = 60
_LONGEST_PROMPT = 300


class Prompt(NamedTuple):
    """A conversation is known by its model, and by its system prompt or else by its first message."""

    text: str
    is_a_system_prompt: bool
    model: str = ""

    @classmethod
    def of(cls, turns: Sequence[Turn], model: str) -> "Prompt":
        opening = next((at for at, turn in enumerate(turns) if turn.role != "system"), len(turns))
        system = "\n".join(turn.text for turn in turns[:opening])
        return cls(system or "".join(turn.text for turn in turns[opening : opening + 1]), bool(system), model)

    def is_like(self, other: "Prompt") -> bool:
        """Return whether both are of one conversation. A time or a count may change, and a lone message may grow."""
        if self.model != other.model:
            return False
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
        return any(self._selects(text, prompt) for text in self._texts)

    def _selects(self, text: str, prompt: Prompt) -> bool:
        """A judge may quote the agent's prompt. So once a prompt has matched closely, no looser match counts."""
        if text in (ALL, OF_A_MODEL + prompt.model):
            return True
        if not text:
            return not prompt.is_a_system_prompt
        closeness = _closeness(text, prompt)
        return closeness > 0 and all(_closeness(text, known) <= closeness for known in self._are_the_agents)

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


def _closeness(text: str, prompt: Prompt) -> int:
    """Return 0 if the prompt lacks the text. A system prompt, and one that begins with it or is it, get more."""
    whole = prompt.text.strip()
    return (text in whole) * (1 + prompt.is_a_system_prompt + whole.startswith(text) + (whole == text))


def _shown(number: int, prompt: Prompt, prompts: Sequence[Prompt]) -> str:
    what = "the system prompt" if prompt.is_a_system_prompt else "no system prompt, and the message"
    text = _text_for(prompt, [other for other in prompts if other is not prompt])
    return f"({number}) {brief(prompt.model)} with {what} {brief(prompt.text, 200)}: --agent-prompt {shlex.quote(text)}"


def _text_for(prompt: Prompt, others: Sequence[Prompt]) -> str:
    """Return a text that selects this conversation alone."""
    if not prompt.is_a_system_prompt and all(other.is_a_system_prompt for other in others):
        return ""
    phrases = [phrase.strip()[:_LONGEST_SUGGESTION] for phrase in re.findall(r"[^\W\d][^\n\d.!?:]{3,}", prompt.text)]
    phrases = list(filter(str.isprintable, [*phrases, prompt.text.strip()[:_LONGEST_PROMPT]]))
    own = [one for one in phrases if not any(one in other.text for other in others)]
    if all(other.model != prompt.model for other in others):
        own.append(OF_A_MODEL + prompt.model)
    own += [one for one in phrases if all(_closeness(one, other) < _closeness(one, prompt) for other in others)]
    return next(iter(own), "TEXT")
