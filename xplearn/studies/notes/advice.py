"""A user's method can read the task file. Its advice then names answers that nothing in the run has taught it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from xplearn.campaign.episodes import Episode
from xplearn.core.text import counted, listed
from xplearn.envs.nearest_tasks import nearest_earlier
from xplearn.methods.catalog import shipped_name
from xplearn.providers.exchange import Exchange
from xplearn.stats.guesses import Guesses
from xplearn.studies.notes.labels import Labels
from xplearn.studies.settings import StudySettings
from xplearn.studies.trial import as_seen

REPEATED = 0.9
"""Answers repeat if there are at most this many different ones for each task."""
ACCURACY = 0.8
"""Advice that names a label which the method has not met must be right this often. A fair guess is not."""
NEARLY_ALWAYS = 0.95
FLAWLESS_TASKS = 40
HARD_TASKS = 0.6
"""Tasks are hard if copying the answer of the nearest earlier one is right on less than this share of them."""
WHY = "It may read the answers from the task file, or have them written into its code. Read that code."


@dataclass
class _Knowledge:
    """One method met these labels under one seed, and its advice named the right label this often."""

    met: set[str] = field(default_factory=set)
    on_all: Guesses = field(default_factory=Guesses)
    on_new_labels: Guesses = field(default_factory=Guesses)
    foreknown: dict[str, str] = field(default_factory=dict)
    """Each label that the advice named rightly before the method had met it has the first such task here."""
    chances: int = 0
    """So many tasks had a label that the method had met."""
    exactly_right: int = 0
    """On so many of those, the advice singled out the right label alone."""
    asks_a_model: bool = False

    def advised(self, task: str, right: str, named: set[str], labels: int) -> None:
        if named:
            self.on_all.add(right in named, len(named) / labels)
        if new := named - self.met:
            self.on_new_labels.add(right in new, len(new) / (labels - len(self.met)))
        if right in new:
            self.foreknown.setdefault(right, task)
        if right in self.met:
            self.chances += 1
            self.exactly_right += named == {right}

    @property
    def knows_new_labels(self) -> bool:
        """A few labels give too few first meetings to rule out luck, so the other tasks must then bear them out."""
        if len(self.foreknown) < 2 or self.on_new_labels.accuracy < ACCURACY:
            return False
        is_borne_out = self.on_all.accuracy >= NEARLY_ALWAYS and self.on_all.beats_luck
        return self.on_new_labels.beats_luck or is_borne_out

    @property
    def is_flawless(self) -> bool:
        is_always_right = self.exactly_right == self.chances and self.on_all.accuracy == 1
        return is_always_right and self.chances >= FLAWLESS_TASKS and not self.asks_a_model


def foreknown_answers(
    study: StudySettings, episodes: Iterable[Episode], exchanges: Iterable[Exchange]
) -> Iterator[str]:
    """Yield a sentence on each of the user's methods that knew too much. One with a saved memory may know more."""
    inputs = study.prepared
    own = {plan.key for plan in inputs.methods if not (shipped_name(plan.name) or plan.name in inputs.start_from)}
    if not (own and inputs.tasks):
        return
    answers = [task.answer for task in inputs.tasks]
    if not inputs.choices and len(set(answers)) > REPEATED * len(answers):
        return  # the audit's check `advice` searches for answers that only one task has
    labels = Labels([*inputs.choices, *answers])
    by_unit = defaultdict[tuple[str, str], list[Episode]](list)
    for episode in episodes:
        if episode.method in own and episode.finished:
            by_unit[episode.method, episode.unit].append(episode)
    replies = _own_replies([episode for of_unit in by_unit.values() for episode in of_unit], exchanges)
    noted = set()
    for (method, _), of_unit in by_unit.items():
        if method not in noted and (sentence := _describe(study, _follow(study, labels, of_unit, replies))):
            noted.add(method)
            yield f"The advice of the method {method} {sentence}. {WHY}"


def _own_replies(episodes: list[Episode], exchanges: Iterable[Exchange]) -> dict[tuple[str, int], str]:
    """Return what the model replied to the methods' own calls, by unit and call."""
    calls = {(episode.unit, call) for episode in episodes for call in episode.calls}
    if not calls:
        return {}
    return {(one.unit, one.call): one.reply.content for one in exchanges if one.reply and (one.unit, one.call) in calls}


def _follow(
    study: StudySettings, labels: Labels, episodes: list[Episode], replies: Mapping[tuple[str, int], str]
) -> _Knowledge:
    """Go through a method's episodes. It meets a label in feedback, in the agent's answers and in its own calls."""
    knowledge = _Knowledge()
    for episode in episodes:
        first_step = min((call for step in episode.steps for call in step.calls), default=None)
        said_after = []
        for call in episode.calls:
            reply = replies.get((episode.unit, call), "")
            knowledge.asks_a_model = True
            if first_step is None or call < first_step:
                knowledge.met.update(labels.named_in(reply))
            else:
                said_after.append(reply)
        right = labels.spelled(episode.expected)
        if right and episode.task and episode.attempt == 1:
            chosen = episode.replaced_answer and episode.answer
            named = labels.singled_out_in(chosen or episode.advice)
            if len(clue := labels.singled_out_in(episode.task.question)) == 1:
                named -= clue  # a question that names one label is a fair clue
            knowledge.advised(episode.task.id, right, named, len(labels))
        if episode.phase == "training" or study.keep_learning:
            seen = as_seen(episode, study.feedback)
            expected = episode.expected if seen.victory else seen.expected
            for text in filter(None, [seen.answer, expected, seen.feedback, *said_after]):
                knowledge.met.update(labels.named_in(text))
    return knowledge


def _describe(study: StudySettings, knowledge: _Knowledge) -> str:
    if knowledge.knows_new_labels:
        tasks = list(knowledge.foreknown.values())
        return f"named {counted(len(tasks), 'right answer')} that it had not yet been shown, on {listed(tasks)}"
    if knowledge.is_flawless and _are_hard(study):
        return (
            f"named just the right answer on all {knowledge.chances:,} tasks whose label it had met, though the"
            " nearest earlier task often has another"
        )
    return ""


def _are_hard(study: StudySettings) -> bool:
    inputs = study.prepared
    matches = list(nearest_earlier(inputs.tasks, inputs.learn, study.learns_while_scored))
    return sum(match.has_same_answer for match in matches) < HARD_TASKS * len(matches)
