"""A judge is a model that scores answers. It is a unit of its own, so its calls belong to no method."""

from collections import defaultdict
from functools import partial
from threading import Lock

from xplearn.campaign import blocks as show
from xplearn.campaign.arm import Context
from xplearn.campaign.stuck import CRASH_COUNTED
from xplearn.core.data import Data, digest, unless_empty
from xplearn.core.errors import Stopped
from xplearn.core.text import counted, listed
from xplearn.envs.scoring.grade import Grade
from xplearn.envs.task_file.task import FileTask
from xplearn.providers.usage import TotalUsage
from xplearn.record.journal import StuckCall
from xplearn.studies.judge_prompt import grade_in, request_for, speaks_to_the_judge, without_words_to_the_judge
from xplearn.studies.settings import StudySettings

UNIT = "judge"
TRIES = 3
NO_VERDICT = Grade(0.0, cause="no_verdict")
ONLY_CLAIMS = Grade(0.0, "The answer only speaks of its own grading.")


class JudgeFigures(Data):
    model: str
    verdicts: int
    """The judge gave so many verdicts, one for each different answer to a task."""
    unusable_replies: int
    usage: TotalUsage
    doubtful: list[str] = unless_empty([])
    """On these tasks, the judge passed an answer that speaks of its own grading."""

    def warnings(self) -> list[str]:
        if not self.doubtful:
            return []
        tasks = f"{counted(len(self.doubtful), 'task')} ({listed(self.doubtful)})"
        return [f"On {tasks} an answer speaks of its own grading, and had to pass without those sentences too."]

    def describe(self) -> str:
        again = f"; replies that could not be used: {self.unusable_replies:,}" if self.unusable_replies else ""
        return (
            f"The judge, {self.model}, gave {counted(self.verdicts, 'verdict')}. No method is charged for them."
            f" Calls: {self.usage.calls:,}; tokens: {show.tokens(self.usage)}; cost: {show.cost(self.usage)}{again}"
        )


class Judge:
    """Equal answers to a task share one verdict. Its records are found by their tag, whichever trial asks first."""

    def __init__(self, study: StudySettings, unit: Context) -> None:
        assert unit.client and study.prepared.judge
        self._study, self._unit, self._client, self._prompt = study, unit, unit.client, study.prepared.judge
        self._grades: dict[str, Grade | Stopped] = {}
        self._turns: defaultdict[str, Lock] = defaultdict(Lock)
        self._lock = Lock()
        self._unusable = 0
        self._doubtful: set[str] = set()

    def grade(self, task: FileTask, answer: str) -> Grade:
        """Return the verdict on the answer. The rest of the reply may quote a method's advice, and is not shown."""
        answer = answer.strip()
        tag = digest([task.id, answer])[:32]
        with self._lock:
            turn = self._turns[tag]
        with turn:
            if tag not in self._grades:
                try:
                    self._grades[tag] = self._ask(task, answer, tag)
                except Stopped as stop:  # every trial with this answer stops, as it will in a replay
                    self._grades[tag] = stop
        if isinstance(grade := self._grades[tag], Stopped):
            raise grade
        if grade.score and speaks_to_the_judge(task, answer):
            self._doubtful.add(task.id)
            rest = without_words_to_the_judge(answer)
            return self.grade(task, rest) if rest else ONLY_CLAIMS
        return grade

    def _ask(self, task: FileTask, answer: str, tag: str) -> Grade:
        """Ask until there is a verdict. After a few failures the run stops, and each resume asks a few times more."""
        recorder = self._unit.recorder.tagged(tag)
        client, instructions = self._client.beside(recorder), self._study.prepared.instructions
        while True:
            for number in range(1, TRIES + 1):
                is_new = recorder.next_request() is None
                request = request_for(self._prompt, instructions, task, answer, with_reason=number < TRIES)
                temperature = 0 if number == 1 else None  # at 0 it would fail in the same way again
                exchange = client.chat(model=self._study.judge_model, temperature=temperature, **request)
                if exchange.cause == "counted_as_failed":
                    return NO_VERDICT
                if exchange.reply and not exchange.flaw and (grade := grade_in(exchange.reply.content, answer)):
                    return grade
                with self._lock:
                    self._unusable += 1
            problem = exchange.flaw or "its reply has no verdict"
            if recorder.value(CRASH_COUNTED, None, partial(self._stop_if, is_new, task, tag, problem)):
                return NO_VERDICT

    def _stop_if(self, has_just_failed: bool, task: FileTask, tag: str, problem: str) -> bool:
        if not has_just_failed:
            return False
        reason = (
            f"the judge gave no verdict on an answer to task {task.id} in {TRIES} tries ({problem}). A resume asks it"
            " again. For another --judge-model or a higher model.max_tokens, start a new run with --reuse"
        )
        assert self._client.connection is not None
        self._client.connection.stuck.setdefault(reason, StuckCall(unit=self._unit.unit, crash=tag))
        self._unit.stop(reason)
        raise Stopped(reason)

    def figures(self) -> JudgeFigures:
        client = self._client
        return JudgeFigures(
            model=self._study.judge_model or client.model.name,
            verdicts=sum(isinstance(grade, Grade) and not grade.cause for grade in self._grades.values()),
            unusable_replies=self._unusable,
            usage=TotalUsage.of(client.tries, client.model),
            doubtful=sorted(self._doubtful),
        )


def judge_of(study: StudySettings, context: Context) -> Judge | None:
    return Judge(study, context.worker_pool.contexts[f"{context.unit}-{UNIT}"]) if study.has_a_judge else None
