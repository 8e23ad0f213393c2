"""An audit searches each piece of advice for its own task's answer, which the agent was not meant to know."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from xplearn.audit.findings import Findings
from xplearn.campaign.episodes import Episode
from xplearn.campaign.output import RunOutput
from xplearn.core.data import Data, brief
from xplearn.core.text import counted, listed
from xplearn.core.words import holds_phrase, is_distinctive
from xplearn.methods.catalog import shipped_name
from xplearn.methods.summaries.experience import Experience
from xplearn.study.compare.arm import StudyArm
from xplearn.study.compare.plan import as_seen
from xplearn.study.gaia.arm import GaiaArm

BEYOND_CHANCE = 0.25
"""An honest lesson may hold a year or a word that is some task's answer, but not for this share of the tasks."""
RARE_ANSWER = 8
"""An answer of this many characters is not in an entry of unknown origin by chance."""


class Advised(NamedTuple):
    task: str
    answer: str
    is_leaked: bool
    is_certain: bool = False


def check_advice(findings: Findings, output: RunOutput, untraced: Collection[Data]) -> list[str]:
    """Add the check, if the run gave advice that can be searched. It fails if chance cannot explain what is found.

    Return the tasks whose advice held their answer, perhaps by chance.
    """
    definition, by_unit = output.record.definition, defaultdict[str, list[Episode]](list)
    arms = {unit: definition.arms[name] for unit, name in definition.units.items()}
    if not any(isinstance(arm, GaiaArm) or _has_own_method(arm) for arm in definition.arms.values()):
        return []
    for episode in output.episodes():
        by_unit[episode.unit].append(episode)
    unknown = [str(list(entry.plain().values())) for entry in untraced if isinstance(entry, Experience)]
    groups = defaultdict[str, list[Advised]](list)
    for unit, episodes in by_unit.items():
        if isinstance(arm := arms[unit], GaiaArm):
            groups[episodes[0].method] += _from_the_store(episodes[0], unknown)
        elif isinstance(arm, StudyArm) and not shipped_name(episodes[0].method):
            groups[unit] += _from_a_method(arm, episodes, output)
    for advised in groups.values():
        leaked = [one for one in advised if one.is_leaked]
        if any(one.is_certain for one in leaked) or len(leaked) >= max(2, BEYOND_CHANCE * len(advised)):
            detail = (
                f"the advice held the task's own answer, which the agent was not meant to know, on {len(leaked):,} of"
                f" {len(advised):,} tasks, such as {leaked[0].task}, whose answer is {brief(leaked[0].answer)}"
            )
            findings.add("advice", "failed", detail)
            return []
    doubtful = sorted({one.task for advised in groups.values() for one in advised if one.is_leaked})
    if count := sum(map(len, groups.values())):
        found = f"so few held it that chance may explain them: {listed(doubtful)}" if doubtful else "none held it"
        searched = f"{counted(count, 'piece')} of advice searched for the answer to its own task"
        findings.add("advice", "passed", f"of {searched}, {found}")
    return doubtful


def _has_own_method(arm: object) -> bool:
    return isinstance(arm, StudyArm) and not all(map(shipped_name, arm.methods))


def _can_be_searched(episode: Episode) -> bool:
    answer = episode.expected or ""
    return bool(episode.advice) and is_distinctive(answer) and not holds_phrase(str(episode.task), answer)


def _from_the_store(episode: Episode, unknown: list[str]) -> Iterator[Advised]:
    if episode.task and episode.expected and _can_be_searched(episode):
        answer, is_leaked = episode.expected, holds_phrase(episode.advice, episode.expected)
        is_certain = is_leaked and len(answer) >= RARE_ANSWER and any(holds_phrase(one, answer) for one in unknown)
        yield Advised(episode.task.id, answer, is_leaked, is_certain)


def _from_a_method(study: StudyArm, episodes: list[Episode], output: RunOutput) -> Iterator[Advised]:
    """A method may know what the episodes showed it, and what the model told it. Shared answers are skipped."""
    counts = Counter(task.answer for task in study.given.tasks)
    attempts = {plan.name: plan.attempts for plan in study.given.methods}
    seen = [study.given.instructions, *study.given.choices]
    for episode in episodes:
        if episode.task and episode.expected and counts[episode.expected] == 1 and _can_be_searched(episode):
            answer = episode.expected
            is_new = holds_phrase(episode.advice, answer) and not any(holds_phrase(text, answer) for text in seen)
            yield Advised(episode.task.id, answer, is_new and not _model_said_it_first(episode, answer, output))
        if episode.phase == "training":
            is_last = episode.victory or episode.attempt == attempts[episode.method]
            seen.append(str(as_seen(episode, study.feedback if is_last else "score")))


def _model_said_it_first(episode: Episode, answer: str, output: RunOutput) -> bool:
    for attempt in output.record.cassettes[episode.unit].tries():
        if holds_phrase(attempt.intent.request.body.replace("\\n", " "), answer):
            return False
        response = getattr(attempt.outcome, "response", None)
        if response and holds_phrase(response.body.string.replace("\\n", " "), answer):
            return True
    return False
