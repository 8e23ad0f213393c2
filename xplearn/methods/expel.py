"""ExpeL (Zhao et al., arXiv 2308.10144) keeps the successes as examples, and votes on a list of rules."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import Field, JsonValue

from xplearn.campaign.episodes import Episode, Task
from xplearn.core.data import Data, unless_empty
from xplearn.core.files import validate
from xplearn.core.text import paragraphs
from xplearn.methods.examples import ExamplesSettings
from xplearn.methods.forecast import LINE, WORDING, Forecast, Situation
from xplearn.methods.method import Needs, Prompt, as_section
from xplearn.methods.reflexion import Reflexion, ReflexionSettings
from xplearn.methods.room import tokens_in, within
from xplearn.methods.state import SavedEpisode, SavedExample, StoreState
from xplearn.methods.store import Store

CHANGES_A_CALL = 4
OVER_THE_CAP = 5
"""With this many rules over the cap, a vote to remove counts three times. A small model keeps no more rules."""

REVISE = """\
{rules}

{evidence}

Revise the rules so that they help with other tasks. Write up to {changes} changes, one a line, in these forms:
ADD: a new rule
AGREE n
EDIT n: the better rule
REMOVE n{urge}"""
CONTRAST = "A failed attempt:\n{failure}\n\nA successful one at the same task:\n{success}"
_CHANGE = re.compile(
    r"^[\W\d]*(ADD|AGREE|EDIT|REMOVE)\b(?:[ *#[]*(\d{1,4})\b\]?)?[\s:*.]*(.*)$", re.IGNORECASE | re.MULTILINE
)


class ExpelSettings(ExamplesSettings, ReflexionSettings):
    count: int = Field(default=6, ge=0, le=1000)
    rules: int = Field(default=20, ge=1, le=1000)
    """From this many rules on, the model is urged to remove some."""
    batch: int = Field(default=8, ge=1, le=100)
    """The rules are revised once for this many successes."""
    retries: int = Field(default=3, ge=0, le=99)
    """A failed task is tried again this often, in order to learn from it."""


@dataclass
class Rule:
    text: str
    votes: int = 2


class SavedRule(Data):
    text: str
    votes: int = Field(default=Rule.votes, ge=1)


class ExpelState(StoreState):
    rules: list[SavedRule]
    examples: list[SavedExample]
    pending: list[SavedEpisode] = unless_empty([])
    """These successes wait for the next revision of the rules."""


class Expel(Reflexion):
    version = 2
    Settings = ExpelSettings
    for_small_models = {"tokens": 1000, "rules": 10}  # noqa: RUF012 (it is only read)
    for_games = {"count": 2}  # noqa: RUF012
    retries = False
    retries_to_learn = ("score", "answer")
    own_calls = 2
    searches = True

    @classmethod
    def needs(cls, settings: Any) -> Needs:
        return super().needs(settings)._replace(retries=settings.retries)

    @classmethod
    def forecast(cls, settings: Any, now: Situation) -> Forecast:
        rules = LINE * min(now.learned, settings.rules)
        examples = min(min(now.learned, settings.count) * now.episode, settings.tokens)
        return Forecast(rules + examples, 3 / 4, WORDING + 2 * now.episode + rules / 2, 2 * LINE)

    def __init__(self) -> None:
        super().__init__()
        self.rules: list[Rule] = []
        self.successes: Store[str] = self.new_store(self.settings.limit)
        self.batch: list[str] = []
        self.failures: list[str] = []
        self.contrasts: list[str] = []

    def recall(self, task: Task, tokens: int) -> str:
        plans = super().recall(task, tokens)
        rules = self._listed_rules(tokens - tokens_in(plans))
        left = min(self.settings.tokens, tokens - tokens_in(plans + rules))
        nearest = within(self.successes.nearest(task.question, self.settings.count), left)
        examples = as_section("Similar tasks that were solved", nearest[::-1])
        return paragraphs(examples, rules, plans)

    def reflect(self, episode: Episode) -> None:
        self.failures.append(str(episode))
        super().reflect(episode)

    def learn(self, episode: Episode) -> None:
        if episode.victory:
            contrasts = [CONTRAST.format(failure=failure, success=episode) for failure in self.failures]
            if self.context.learns_before_scoring:
                self.contrasts += contrasts
                self.batch.append(str(episode))
            else:
                batch = [*self.batch, str(episode)]
                is_full = len(batch) >= self.settings.batch
                self._revise_from(contrasts, [batch] if is_full else [])
                self.batch = [] if is_full else batch  # only now, so that a success whose call failed can come again
            self.successes.add(str(episode.task), str(episode))
        self.failures, self.plans = [], []

    def finish_learning(self) -> None:
        size = self.settings.batch
        self._revise_from(self.contrasts, [self.batch[at : at + size] for at in range(0, len(self.batch), size)])
        self.contrasts, self.batch = [], []

    def save_state(self) -> dict[str, JsonValue]:
        return ExpelState(
            rules=[SavedRule(text=rule.text, votes=rule.votes) for rule in self.rules],
            examples=[SavedExample.of(text, question=question) for question, text in self.successes.entries()],
            pending=[SavedEpisode.of(text) for text in self.batch],
            forgotten=self.successes.forgotten(),
        ).plain()

    def restore_state(self, state: dict[str, Any]) -> None:
        saved = validate(ExpelState, state, "state")
        self.rules = [Rule(rule.text, rule.votes) for rule in saved.rules]
        self.successes.restore(((one.question, one.text) for one in saved.examples), saved.forgotten)
        self.batch = [one.text for one in saved.pending]

    def memory(self) -> list[str]:
        return [*self.successes, *(f"Rule, with {rule.votes} votes: {rule.text}" for rule in self.rules)]

    def _revise_from(self, contrasts: list[str], batches: list[list[str]]) -> None:
        for contrast in contrasts:
            self._revise(partial(_whole, contrast))
        for batch in batches:
            self._revise(partial(self._listed_batch, batch))

    def _revise(self, evidence: Callable[[int], str]) -> None:
        over = len(self.rules) - self.settings.rules
        urge = "\nThe list is full, so remove rules before you add any." if over >= 0 else ""

        def prompt(tokens: int) -> Prompt:
            rules = self._listed_rules(tokens) or "There are no rules yet."
            shown = evidence(tokens - tokens_in(rules))
            return Prompt(REVISE.format(rules=rules, evidence=shown, changes=CHANGES_A_CALL, urge=urge))

        unchanged = dict(enumerate(self.rules, 1))
        votes_to_remove = 3 if over >= OVER_THE_CAP else 1
        reply = self.ask_with_memory(prompt, lines=CHANGES_A_CALL, form=_CHANGE)
        for written, number, rest in _CHANGE.findall(reply)[:CHANGES_A_CALL]:
            verb, text = written.upper(), rest.removesuffix("`") if rest.count("`") % 2 else rest
            if verb == "ADD":
                if text and all(rule.text != text for rule in self.rules):
                    self.rules.append(Rule(text))
            elif rule := unchanged.pop(int(number or 0), None):
                rule.votes += -votes_to_remove if verb == "REMOVE" else 1
                if verb == "EDIT" and text:
                    rule.text = text
        ranked = sorted((rule for rule in self.rules if rule.votes > 0), key=lambda rule: -rule.votes)
        self.rules = ranked[: self.settings.rules + OVER_THE_CAP] if self.context.text_limit else ranked

    def _listed_batch(self, batch: list[str], tokens: int) -> str:
        return as_section("Successful attempts", within(batch, min(self.settings.tokens, tokens)))

    def _listed_rules(self, tokens: int) -> str:
        numbered = [f"{number}. {rule.text}" for number, rule in enumerate(self.rules, 1)]
        return as_section("Rules from experience", within(numbered, tokens), "\n")


def _whole(contrast: str, tokens: int) -> str:
    """A contrast teaches nothing if a part of it is left out."""
    return contrast
