"""In ACE (Zhang et al., arXiv 2510.04618), a reflector draws lessons, and a curator grows a playbook from them."""

import re
from dataclasses import asdict, dataclass
from typing import Any

from pydantic import Field, JsonValue

from xplearn.campaign.episodes import Episode, Task
from xplearn.core.data import Count, Data
from xplearn.core.errors import BadInput
from xplearn.core.files import validate
from xplearn.core.text import paragraphs
from xplearn.methods.forecast import LINE, WORDING, Forecast, Situation
from xplearn.methods.method import BoundedMethod, Prompt, as_section, items_of
from xplearn.methods.room import tokens_in, within

REFLECT = """\
{episode}

Write the lesson of this attempt in one short sentence, in the form "When <kind of task>, <what to do>.\""""
TAG = '\nIf bullets of the playbook helped or misled, add a line "HELPFUL:" or "HARMFUL:" with their numbers.'
CURATE = """\
Write {bullets} for the playbook from the new lesson below, one a line. A bullet is a short rule. If the playbook \
already has the lesson, reply NONE.

The new lesson: {lesson}"""
_TAGS = re.compile(r"\b(HELPFUL|HARMFUL)\W*?:(.*?)(?=\bH(?:ELP|ARM)FUL\W*?:|$)", re.IGNORECASE | re.MULTILINE)
_NO_BULLET = re.compile(r"[\W_]*(?:NONE\b.*|(?i:none)[\W_]*)")


class AceSettings(Data):
    bullets: int = Field(default=3, ge=1, le=100)
    """The curator adds at most this many bullets after a task."""
    limit: int = Field(default=200, ge=1)
    """The playbook holds at most this many bullets. Past that, or past the context, the least helpful go."""


@dataclass
class Bullet:
    text: str
    helpful: int = 0
    harmful: int = 0


class SavedBullet(Data):
    number: int | None = Field(default=None, ge=1, le=999_999_999)
    """A bullet that a person adds needs no number."""
    text: str
    helpful: Count = 0
    harmful: Count = 0


class AceState(Data):
    playbook: list[SavedBullet]
    last_number: Count = 0


class Ace(BoundedMethod):
    Settings = AceSettings
    for_small_models = {"bullets": 1}  # noqa: RUF012 (it is only read)
    retries_to_learn = ("score",)  # with the right answer at hand, another attempt could teach nothing more
    own_calls = 2

    @classmethod
    def forecast(cls, settings: Any, now: Situation) -> Forecast:
        new_bullets = (1 + settings.bullets) / 2
        playbook = LINE * min(now.learned * new_bullets, settings.limit)
        shown = playbook / 2 if now.small_model else playbook  # a small model's reflector does not see it
        return Forecast(playbook, 2, WORDING + now.episode / 2 + shown, new_bullets * LINE)

    def __init__(self) -> None:
        self.playbook: dict[int, Bullet] = {}
        self.last_number = 0
        self.lesson = ""

    def recall(self, task: Task, tokens: int) -> str:
        lessons = within([self.lesson], tokens) if self.lesson else []
        lesson = as_section("Your last attempt at this task failed, and taught", lessons)
        return paragraphs(self._listed(tokens - tokens_in(lesson)), lesson)

    def reflect(self, episode: Episode) -> None:
        self.lesson = self._draw_lesson(episode)

    def _draw_lesson(self, episode: Episode) -> str:
        """Ask the reflector for a lesson, and count its verdicts on the bullets."""
        if self.playbook and not self.context.text_limit:
            reply = self._ask_with_playbook(REFLECT.format(episode=episode) + TAG)
        else:  # a small model would copy a bullet in place of writing the lesson
            reply = self.ask(REFLECT.format(episode=episode), lines=1)
        for tag, numbers in _TAGS.findall(reply):
            for number in set(re.findall(r"\d{1,9}", numbers)):
                if bullet := self.playbook.get(int(number)):
                    bullet.helpful += tag.upper() == "HELPFUL"
                    bullet.harmful += tag.upper() == "HARMFUL"
        return " ".join(items_of(_TAGS.sub("", reply)))

    def learn(self, episode: Episode) -> None:
        self.lesson = ""
        if lesson := self._draw_lesson(episode):
            self._curate(lesson)

    def save_state(self) -> dict[str, JsonValue]:
        playbook = [SavedBullet(number=number, **asdict(bullet)) for number, bullet in self.playbook.items()]
        return AceState(playbook=playbook, last_number=self.last_number).plain()

    def restore_state(self, state: dict[str, Any]) -> None:
        saved = validate(AceState, state, "state")
        self.last_number = max([saved.last_number, *(one.number or 0 for one in saved.playbook)])
        for one in saved.playbook:
            if one.number in self.playbook:
                raise BadInput(f"state: playbook: two bullets have the number {one.number}; a new one needs none")
            if one.number is None:
                self.last_number += 1
            self.playbook[one.number or self.last_number] = Bullet(one.text, one.helpful, one.harmful)

    def memory(self) -> list[str]:
        return [f"{one.text} (helpful {one.helpful}, harmful {one.harmful})" for one in self.playbook.values()]

    def _curate(self, lesson: str) -> None:
        most, playbook = self.settings.bullets, self.playbook
        prompt = CURATE.format(lesson=lesson, bullets="one bullet" if most == 1 else f"up to {most} bullets")
        for text in items_of(self._ask_with_playbook(prompt, lines=most))[:most]:
            if not _NO_BULLET.fullmatch(text) and all(text != bullet.text for bullet in playbook.values()):
                self.last_number += 1
                playbook[self.last_number] = Bullet(text)
        self.playbook = self._best(self.context.room.tokens)

    def _best(self, tokens: int) -> dict[int, Bullet]:
        """Return the most helpful bullets that fit the limit and these tokens. Of equals, the oldest go first."""
        playbook = self.playbook
        ranked = sorted(playbook, key=lambda number: (playbook[number].harmful - playbook[number].helpful, -number))
        lines = {f"[{number}] {playbook[number].text}": number for number in ranked[: self.settings.limit]}
        return {number: playbook[number] for number in sorted(lines[line] for line in within(lines, tokens))}

    def _listed(self, tokens: int) -> str:
        # The counts are left out, so that the text only grows at its end, and a server can cache the rest.
        lines = [f"[{number}] {bullet.text}" for number, bullet in self._best(tokens).items()]
        return as_section("Your playbook", lines, "\n")

    def _ask_with_playbook(self, text: str, lines: int | None = None) -> str:
        return self.ask_with_memory(lambda tokens: Prompt(text, system=self._listed(tokens)), lines=lines)
