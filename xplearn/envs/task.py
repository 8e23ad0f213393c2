"""A task is an environment too: a question, perhaps with tools, and a rule that scores the answer."""

from collections.abc import Callable, Sequence

from xplearn.envs.gaia.scorer import is_correct
from xplearn.envs.protocol import Step, ToolCalls
from xplearn.envs.scoring.reading import Reader, first_line
from xplearn.providers.conversation import ToolResult, ToolSpec
from xplearn.providers.reply import ToolCall
from xplearn.tools.results import Tools, ToolUse

CALLS_A_STEP = 16

Scorer = Callable[[str, str], float]
"""A scorer takes the given answer and the right one, and returns a score from 0 to 1."""


class QuestionTask:
    """No step's feedback says whether the answer was right, so that only the study decides who learns that."""

    def __init__(
        self,
        question: str,
        expected: str | None,
        scorer: Scorer = is_correct,
        tools: Tools | None = None,
        attachment: str | None = None,
        reader: Reader = first_line,
    ) -> None:
        self.question = question
        self.attachment = attachment
        self.tools: Sequence[ToolSpec] = tools.offered if tools else []
        self.is_plain = tools is None
        self.expected = expected
        self._scorer = scorer
        self._reader = reader
        self._tools = tools
        self.reset()

    def reset(self, seed: int | None = None) -> str:
        self.moves, self.score, self.tool_seconds = 0, 0.0, 0.0
        self.victory = self.done = False
        self.answer: str | None = None
        self.results: list[ToolResult] = []
        self.tools_used: list[str] = []
        return self.question

    def read_answer(self, text: str, is_bare: bool) -> tuple[str, str | None]:
        reasoning, answer = self._reader(text, is_bare, self.expected, self.question)
        return reasoning, answer if answer and answer.strip() else None

    def execute_action(self, action: ToolCalls | str) -> Step:
        self.moves += 1
        if isinstance(action, str):
            self.answer, self.done = action, True
            self.score = 0.0 if self.expected is None else float(self._scorer(action, self.expected))
            self.victory = self.score == 1
            return Step("", self.score, True)
        uses = [self._use(call, number, action.seconds) for number, call in enumerate(action.calls)]
        self.results = list(uses)
        self.tools_used = list(dict.fromkeys([*self.tools_used, *(use.call.name for use in uses if not use.failed)]))
        return Step("\n\n".join(use.text for use in uses), 0.0, False)

    def forfeit_move(self) -> Step:
        self.moves += 1
        return Step("", 0.0, False)

    def _use(self, call: ToolCall, earlier_in_step: int, seconds: float) -> ToolUse:
        if self._tools is None:
            return ToolUse(call, "Error: this task has no tools.", failed=True)
        if earlier_in_step >= CALLS_A_STEP:
            return ToolUse(call, f"Error: not run, since a step may have only {CALLS_A_STEP} calls.", failed=True)
        if self.tool_seconds >= seconds:
            return ToolUse(call, "Error: not run, since the time is up.", failed=True)
        use = self._tools.use(call)
        self.tool_seconds = self._tools.seconds
        return use
