"""A task is an environment too: a question, perhaps with tools, and a rule that scores the answer."""

from collections.abc import Callable, Sequence

from xplearn.core.errors import Stopped
from xplearn.core.text import paragraphs
from xplearn.envs.gaia.scorer import is_correct
from xplearn.envs.protocol import Returned, Step, ToolCalls
from xplearn.envs.scoring.grade import Grade, Grader
from xplearn.envs.scoring.reading import Reader, first_line
from xplearn.providers.conversation import ToolResult, ToolSpec
from xplearn.providers.reply import ToolCall, after_thinking
from xplearn.tools.results import Tools, ToolUse

CALLS_A_STEP = 16
SCORED_ALREADY = (
    "your agent scored its own answer, so a method such as blend cannot choose another; start a new run, either with"
    " --scorer, or with --methods that leave the answer alone, such as none,examples"
)


class QuestionTask:
    """No step's feedback says whether the answer was right, so that only the study decides who learns that."""

    def __init__(
        self,
        question: str,
        expected: str | None,
        grader: Grader | None = None,
        tools: Tools | None = None,
        attachment: str | None = None,
        reader: Reader = first_line,
        *,
        image: str | None = None,
        reminders: int | None = None,
    ) -> None:
        """Without a grader, GAIA's rule scores the answer.

        After so many `reminders`, a reply that marks no answer is the answer. With None, it never is.
        """
        self.choose_answer: Callable[[str], str] | None = None
        """A method may set this, in order to replace the agent's answer before it is scored."""
        self.image = image
        self.question = question
        self.attachment = attachment
        self.tools: Sequence[ToolSpec] = tools.offered if tools else []
        self.is_plain = tools is None
        self.expected = expected
        self._grader = grader or self._by_gaias_rule
        self._reminders = reminders
        self._reader = reader
        self._tools = tools
        self.reset()

    def reset(self, seed: int | None = None) -> str:
        self.moves, self.score, self.tool_seconds = 0, 0.0, 0.0
        self.victory = self.done = False
        self.answer: str | None = None
        self.replaced_answer: str | None = None
        self.feedback = ""
        self.cause: str | None = None
        self._replies: dict[str, str] = {}  # by the answer that each held
        self._unmarked = 0
        self.results: list[ToolResult] = []
        self.tools_used: list[str] = []
        return self.question

    def read_answer(self, text: str, is_bare: bool) -> tuple[str, str | None]:
        reasoning, answer = self._reader(text, is_bare, self.expected, self.question)
        if not (answer and answer.strip()) and self._reminders is not None:
            self._unmarked += 1
            if self._unmarked > self._reminders:
                reasoning, answer = "", after_thinking(text).strip()
        if not (answer and answer.strip()):
            return reasoning, None
        self._replies[answer] = text
        return reasoning, answer

    def execute_action(self, action: ToolCalls | Returned | str) -> Step:
        self.moves += 1
        if isinstance(action, str):
            return self._end_with_another(action) or self._end(action, self._grade(action))
        if isinstance(action, Returned):
            self.feedback = action.feedback
            if action.score is None:
                return self._end_with_text(action.text or "")
            if self.choose_answer:
                raise Stopped(SCORED_ALREADY)
            return self._end(action.text, Grade(action.score))
        uses = [self._use(call, number, action.seconds) for number, call in enumerate(action.calls)]
        self.results = list(uses)
        self.tools_used = list(dict.fromkeys([*self.tools_used, *(use.call.name for use in uses if not use.failed)]))
        return Step("\n\n".join(use.text for use in uses), 0.0, False)

    def _grade(self, answer: str) -> Grade:
        return self._grader(answer, self._replies.get(answer, answer))

    def _by_gaias_rule(self, answer: str, reply: str) -> Grade:
        return Grade(float(self.expected is not None and is_correct(answer, self.expected)))

    def _end(self, answer: str | None, grade: Grade) -> Step:
        self.answer, self.score, self.victory, self.done = answer, grade.score, grade.score == 1, True
        self.cause = grade.cause
        if grade.reason:
            self.feedback = paragraphs(self.feedback, grade.reason)
        return Step("", grade.score, True)

    def _end_with_another(self, answer: str) -> Step | None:
        """Score the answer that the method chooses, unless that is the agent's own."""
        chosen = self.choose_answer(answer) if self.choose_answer and answer.strip() else answer
        if chosen == answer:
            return None
        self.replaced_answer = answer
        return self._end(chosen, self._grade(chosen))

    def _end_with_text(self, text: str) -> Step:
        """Score what an agent returned. Nobody told it how to mark its answer, so that may be the whole text."""
        if marked := self.read_answer(text, is_bare=False)[1]:
            return self._end_with_another(marked) or self._end(marked, self._grade(marked))
        answer = self.read_answer(text, is_bare=True)[1] or text
        if step := self._end_with_another(text if "\n" in text.strip() else answer):
            return step
        grade = self._grade(answer)
        if not grade.score and "\n" in text and "\n" not in answer:
            return self._end(text, self._grade(text))
        return self._end(answer, grade)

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
