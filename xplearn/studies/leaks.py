"""An audit searches each piece of advice for its own task's answer, which the agent was not meant to know."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from xplearn.campaign.episodes import Episode
from xplearn.campaign.outline import SearchedAdvice
from xplearn.core.data import Data
from xplearn.core.words import holds_phrase, is_distinctive
from xplearn.methods.catalog import shipped_name
from xplearn.record.cassette import Cassette
from xplearn.studies.figures import method_of
from xplearn.studies.settings import StudySettings
from xplearn.studies.trial import as_seen

RARE_ANSWER = 8
"""An answer of this many characters is not in an entry of unknown origin by chance."""


def search_advice(
    study: StudySettings, episodes: Iterable[Episode], cassettes: Mapping[str, Cassette], untraced: Collection[Data]
) -> Iterator[SearchedAdvice]:
    """Search the advice that may hold anything: that from a store of experiences, and that of a user's own method."""
    unknown = [str(list(entry.plain().values())) for entry in untraced]
    counts = Counter(task.answer for task in study.prepared.tasks)
    of_own_methods = defaultdict[str, list[Episode]](list)
    for episode in episodes:
        if not shipped_name(method_of(episode.method)):
            of_own_methods[episode.unit].append(episode)
        elif episode.retrieved and (study.prepared.gaia or counts[episode.expected] == 1):
            yield from _from_a_store(episode, unknown)
    for unit, of_unit in of_own_methods.items():
        yield from _from_a_method(study, of_unit, cassettes[unit], counts)


def _can_be_searched(episode: Episode) -> bool:
    answer = episode.expected or ""
    return bool(episode.advice) and is_distinctive(answer) and not holds_phrase(str(episode.task), answer)


def _from_a_store(episode: Episode, unknown: list[str]) -> Iterator[SearchedAdvice]:
    if episode.task and episode.expected and _can_be_searched(episode):
        answer, is_leaked = episode.expected, holds_phrase(episode.advice, episode.expected)
        is_certain = is_leaked and len(answer) >= RARE_ANSWER and any(holds_phrase(one, answer) for one in unknown)
        yield SearchedAdvice(episode.unit, episode.task.id, answer, is_leaked, is_certain)


def _from_a_method(
    study: StudySettings, episodes: list[Episode], cassette: Cassette, counts: Mapping[str | None, int]
) -> Iterator[SearchedAdvice]:
    """A method may know what the episodes showed it, and what the model told it. Shared answers are skipped."""
    attempts = {plan.key: plan.attempts for plan in study.prepared.methods}
    seen = [study.prepared.instructions, *study.prepared.choices]
    for episode in episodes:
        if episode.task and episode.expected and counts[episode.expected] == 1 and _can_be_searched(episode):
            answer = episode.expected
            is_new = holds_phrase(episode.advice, answer) and not any(holds_phrase(text, answer) for text in seen)
            is_leaked = is_new and not _model_said_it_first(answer, cassette)
            yield SearchedAdvice(episode.unit, episode.task.id, answer, is_leaked)
        if episode.phase == "training" or study.keep_learning:
            is_last = episode.victory or episode.attempt == attempts[episode.method]
            seen.append(str(as_seen(episode, study.feedback if is_last else "score")))


def _model_said_it_first(answer: str, cassette: Cassette) -> bool:
    for attempt in cassette.tries():
        if holds_phrase(attempt.intent.request.body.replace("\\n", " "), answer):
            return False
        response = getattr(attempt.outcome, "response", None)
        if response and holds_phrase(response.body.string.replace("\\n", " "), answer):
            return True
    return False
