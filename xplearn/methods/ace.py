"""In ACE (Zhang et al., arXiv 2510.04618), a reflector draws lessons, and a curator grows a playbook from them."""

import re
from dataclasses import dataclass

from pydantic import Field

from xplearn.campaign.episodes import Episode, Task
from xplearn.core.data import Data
from xplearn.core.text import paragraphs
from xplearn.methods.method import Method, as_section, items_of

REFLECT = """\
{episode}

Write the lesson of this attempt in one short sentence, in the form "When <kind of task>, <what to do>.\""""
TAG = '\nIf bullets of the playbook helped or misled, add a line "HELPFUL:" or "HARMFUL:" with their numbers.'
CURATE = """\
Write {bullets} for the playbook from the new lesson below, one a line. A bullet is a short rule. If the playbook \
already has the lesson, reply NONE.

The new lesson: {lesson}"""
_TAGS = re.compile(r"\b(HELPFUL|HARMFUL)\W*?:(.*)", re.IGNORECASE)


class AceSettings(Data):
    bullets: int = Field(default=3, ge=1, le=100)
    """The curator adds at most this many bullets after a task."""
    limit: int = Field(default=200, ge=1)
    """The playbook holds at most this many bullets. Past that, the least helpful go, the oldest first."""


@dataclass
class Bullet:
    text: str
    helpful: int = 0
    harmful: int = 0


class Ace(Method):
    Settings = AceSettings
    for_small_models = {"bullets": 1}  # noqa: RUF012 (it is only read)
    retries_to_learn = ("score",)  # with the right answer at hand, another attempt could teach nothing more
    own_calls = 2

    def __init__(self) -> None:
        self.playbook: dict[int, Bullet] = {}
        self.last_number = 0
        self.lesson = ""

    def advice(self, task: Task) -> str:
        lesson = f"Your last attempt at this task failed, and taught:\n{self.lesson}" if self.lesson else ""
        return paragraphs(self._listed(), lesson)

    def reflect(self, episode: Episode) -> None:
        """Ask the reflector for a lesson, and count its verdicts on the bullets."""
        if self.playbook and not self.context.text_limit:
            reply = self.ask(REFLECT.format(episode=episode) + TAG, system=self._system())
        else:  # a small model would copy a bullet in place of writing the lesson
            reply = self.ask(REFLECT.format(episode=episode), system=self.context.instructions, lines=1)
        for tag, numbers in _TAGS.findall(reply):
            for number in set(re.findall(r"\d{1,9}", numbers)):
                if bullet := self.playbook.get(int(number)):
                    bullet.helpful += tag.upper() == "HELPFUL"
                    bullet.harmful += tag.upper() == "HARMFUL"
        self.lesson = " ".join(items_of(_TAGS.sub("", reply)))

    def learn(self, episode: Episode) -> None:
        self.reflect(episode)
        if self.lesson:
            self._curate(self.lesson)
        self.lesson = ""

    def memory(self) -> list[str]:
        return [f"{one.text} (helpful {one.helpful}, harmful {one.harmful})" for one in self.playbook.values()]

    def _curate(self, lesson: str) -> None:
        most, playbook = self.settings.bullets, self.playbook
        prompt = CURATE.format(lesson=lesson, bullets="one bullet" if most == 1 else f"up to {most} bullets")
        for text in items_of(self.ask(prompt, system=self._system(), lines=most))[:most]:
            if not text.startswith("NONE") and all(text != bullet.text for bullet in playbook.values()):
                self.last_number += 1
                playbook[self.last_number] = Bullet(text)
        while len(playbook) > self.settings.limit:
            del playbook[min(playbook, key=lambda number: playbook[number].helpful - playbook[number].harmful)]

    def _listed(self) -> str:
        # The counts are left out, so that the text only grows at its end, and a server can cache the rest.
        return as_section("Your playbook", [f"[{number}] {one.text}" for number, one in self.playbook.items()], "\n")

    def _system(self) -> str:
        return paragraphs(self.context.instructions, self._listed())
