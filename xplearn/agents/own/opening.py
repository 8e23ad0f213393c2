"""An agent's first call is reduced to what should not depend on the method."""

import re
from typing import NamedTuple, Self

from xplearn.agents.own.outcome import MadeCall
from xplearn.agents.own.steps import turns_of
from xplearn.core.data import digest


class Opening(NamedTuple):
    model: str
    replies: int
    """The call already held this many replies of the model."""
    wording: str
    """This is a hash of the text without the advice, the question and any numbers. It is empty if that is unknown."""

    @classmethod
    def of(cls, call: MadeCall, question: str, advice: str | None) -> Self:
        """`advice` is None if the agent places that itself, with words of its own around it."""
        turns = turns_of(call)
        text, wording = "\n".join(turn.text for turn in turns), ""
        if advice is not None and advice in text:
            wording = digest(re.sub(r"[\s\d]+", "", text.replace(advice, "").replace(question, "")))[:16]
        return cls(call.exchange.asked, sum(turn.role == "assistant" for turn in turns), wording)
