"""In Dynamic Cheatsheet (Suzgun et al., arXiv 2504.07952), the model rewrites one sheet of notes after every task."""

from typing import Any

from pydantic import Field, JsonValue

from xplearn.campaign.episodes import Episode, Task
from xplearn.core.data import Data
from xplearn.core.files import validate
from xplearn.methods.forecast import LINE, WORDING, Forecast, Situation
from xplearn.methods.method import TEXT_LIMIT, BoundedMethod, Prompt, as_section
from xplearn.methods.room import BYTES_A_TOKEN, SMALL_MEMORY, UNBOUNDED, within

REWRITE = """\
{sheet}

The latest attempt:
{episode}

You keep a cheatsheet, which is all that you will remember when you meet later tasks. Write it anew. First decide \
whether the attempt was right, and what it teaches. Keep each old note that is still of use, since whatever you leave \
out is lost. Correct or merge notes where this attempt calls for it. Add the methods, worked examples and pitfalls \
that would help with other tasks. Reply with nothing but the whole new sheet, in at most {size}."""
TOKENS_A_WORD = 4 / 3


class CheatsheetSettings(Data):
    words: int = Field(default=2500, ge=30, le=100_000)
    """The model is asked to keep the sheet within so many words."""


class CheatsheetState(Data):
    sheet: list[str]


class Cheatsheet(BoundedMethod):
    Settings = CheatsheetSettings
    for_small_models = {"words": 480}  # noqa: RUF012 (it is only read)
    own_calls = 1

    @classmethod
    def forecast(cls, settings: Any, now: Situation) -> Forecast:
        sheet = min(now.learned * 2 * LINE, settings.words * TOKENS_A_WORD)
        return Forecast(sheet, 1, 2 * WORDING + now.episode + sheet, sheet + 2 * LINE)

    def __init__(self) -> None:
        self.sheet: list[str] = []
        self.times_shortened = 0

    def recall(self, task: Task, tokens: int) -> str:
        return self._shown(tokens)

    def learn(self, episode: Episode) -> None:
        size, lines = f"{self.settings.words:,} words", None
        if self.context.text_limit:
            lines = round(self.settings.words * TOKENS_A_WORD * BYTES_A_TOKEN / TEXT_LIMIT)
            size = f"{lines} short lines"

        def prompt(tokens: int) -> Prompt:
            sheet = self._shown(tokens) or "Your cheatsheet is still empty."
            return Prompt(REWRITE.format(sheet=sheet, episode=episode, size=size))

        # A reply that is cut off or refused leaves the old sheet as it is.
        if written := self.ask_with_memory(prompt, lines=lines).splitlines():
            self.sheet = within(written, SMALL_MEMORY if self.context.text_limit else UNBOUNDED)
            self.times_shortened += len(self.sheet) < len(written)

    def own_figures(self) -> dict[str, int]:
        return {"sheets_shortened": self.times_shortened}

    def save_state(self) -> dict[str, JsonValue]:
        return CheatsheetState(sheet=self.sheet).plain()

    def restore_state(self, state: dict[str, Any]) -> None:
        self.sheet = list(validate(CheatsheetState, state, "state").sheet)

    def memory(self) -> list[str]:
        return list(filter(None, self.sheet))

    def _shown(self, tokens: int) -> str:
        return as_section("Your cheatsheet, from earlier tasks", within(self.sheet, tokens), "\n")
