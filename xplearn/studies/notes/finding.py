"""Some notes read every task, so they are worked out only for a report or an audit."""

from collections.abc import Iterable
from itertools import chain

from xplearn.campaign.episodes import Episode
from xplearn.providers.exchange import Exchange
from xplearn.studies.notes.advice import foreknown_answers
from xplearn.studies.notes.ids import answers_in_ids
from xplearn.studies.notes.instructions import answers_beside_tasks
from xplearn.studies.notes.seeds import chosen_seeds
from xplearn.studies.notes.settings import changed_settings
from xplearn.studies.notes.similar import similar_tasks
from xplearn.studies.settings import StudySettings


def find_notes(
    study: StudySettings, common_text: str, episodes: Iterable[Episode], exchanges: Iterable[Exchange]
) -> dict[str, list[str]]:
    """Return the sentences of each kind of note. `common_text` is the author's part of every prompt."""
    if study.only_learns:  # it has no figure that could mislead
        return {}
    given_away = chain(
        answers_beside_tasks(common_text, study.prepared.scored_tasks),
        answers_in_ids(study),
        foreknown_answers(study, episodes, exchanges),
    )
    return {
        "chosen_seeds": list(chosen_seeds(study)),
        "changed_settings": list(changed_settings(study)),
        "answers_in_prompt": list(given_away),
        "similar_tasks": list(similar_tasks(study)),
    }
