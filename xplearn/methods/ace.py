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
from xplearn.methods.method import BoundedMethod, Needs, Prompt, as_section, items_of
from xplearn.methods.room import SMALL_MEMORY, UNBOUNDED, tokens_in, within

SECTIONS = ("Strategies", "Formulas", "Code and templates", "Mistakes to avoid", "Heuristics", "Clues", "Other")
USE = """\
Unless your reply must have a fixed form, reason step by step before you answer. In your reasoning, name each bullet \
that you use by its number in square brackets."""
REFLECT = """\
{episode}

Review this attempt. Say where its reasoning went wrong or why it worked, what the root cause of that was, and what \
the right approach is. End with the insight that would help most on other tasks."""
TAG = """

The attempt named these bullets of its playbook:
{bullets}
Add a line "HELPFUL:" and a line "HARMFUL:" with their numbers. Leave out those that made no difference."""
CURATE = """\
You keep the playbook, which guides later attempts. Write {bullets} for it from the new lesson below. Add only what \
the playbook lacks, and what applies beyond this one task. Write each on one line, as "<section>: <bullet>". The \
sections are: {sections}. If there is nothing to add, reply NONE.

The task: {task}

The new lesson: {lesson}"""
REFLECT_BRIEFLY = """\
{episode}

Write the lesson of this attempt in one short sentence, in the form "When <kind of task>, <what to do>.\""""
CURATE_BRIEFLY = """\
Write {bullets} for the playbook from the new lesson below, one a line. A bullet is a short rule. If the playbook \
already has the lesson, reply NONE.

The new lesson: {lesson}"""
_CITED = re.compile(r"\[([\d, ]+)\]")
_SECTION = re.compile(rf"\W*({'|'.join(SECTIONS)})(?:\W*:\W*?(?:\s+|$)|\W*$)", re.IGNORECASE)
_TAGS = re.compile(r"\b(HELPFUL|HARMFUL)\W*?:(.*?)(?=\bH(?:ELP|ARM)FUL\W*?:|$)", re.IGNORECASE | re.MULTILINE)
_NO_BULLET = re.compile(r"[\W_]*(?:NONE\b.*|(?i:none)[\W_]*)")


class AceSettings(Data):
    bullets: int = Field(default=3, ge=1, le=100)
    """The curator adds at most this many bullets after a task."""
    limit: int | None = Field(default=None, ge=1)
    """If this is set, the playbook holds at most so many bullets. Past that, or the context, the least helpful go."""
    retries: int = Field(default=3, ge=0, le=99)
    """A failed task is tried again this often, in order to learn from it."""


@dataclass
class Bullet:
    text: str
    helpful: int = 0
    harmful: int = 0
    section: str = SECTIONS[-1]


class SavedBullet(Data):
    number: int | None = Field(default=None, ge=1, le=999_999_999)
    """A bullet that a person adds needs no number."""
    text: str
    helpful: Count = 0
    harmful: Count = 0
    section: str = SECTIONS[-1]


class AceState(Data):
    playbook: list[SavedBullet]
    last_number: Count = 0


class Ace(BoundedMethod):
    """A small model gets brief prompts, and a playbook that is a plain list and takes no bullet once it is full."""

    version = 2
    Settings = AceSettings
    for_small_models = {"bullets": 1}  # noqa: RUF012 (it is only read)
    retries_to_learn = ("score",)  # with the right answer at hand, another attempt could teach nothing more
    own_calls = 2

    @classmethod
    def needs(cls, settings: Any) -> Needs:
        return super().needs(settings)._replace(retries=settings.retries)

    @classmethod
    def forecast(cls, settings: Any, now: Situation) -> Forecast:
        new_bullets = (1 + settings.bullets) / 2
        playbook = LINE * min(now.learned * new_bullets, settings.limit or UNBOUNDED)
        if now.small_model and playbook >= SMALL_MEMORY:
            return Forecast(SMALL_MEMORY)
        lesson = LINE if now.small_model else 6 * LINE
        return Forecast(playbook, 2, WORDING + (now.episode + playbook) / 2, (lesson + new_bullets * LINE) / 2)

    def __init__(self) -> None:
        self.playbook: dict[int, Bullet] = {}
        self.last_number = 0
        self.lesson = ""
        self.tasks_left_out = 0

    def recall(self, task: Task, tokens: int) -> str:
        lessons = within([self.lesson], tokens) if self.lesson else []
        lesson = as_section("Your last attempt at this task failed, and taught", lessons)
        use = USE if self.playbook and not self.context.text_limit else ""
        playbook = self._listed(tokens - tokens_in(lesson + use))
        return paragraphs(playbook, use if playbook else "", lesson)

    def reflect(self, episode: Episode) -> None:
        self.lesson = self._draw_lesson(episode)

    def _draw_lesson(self, episode: Episode) -> str:
        """Ask the reflector for a lesson, and count its verdicts on the bullets."""
        cited = {}
        if self.context.text_limit:  # a small model would copy a bullet in place of writing the lesson
            reply = self.ask(REFLECT_BRIEFLY.format(episode=episode), lines=1)
        else:
            cited = self._cited_in(episode)
            bullets = "\n".join(f"[{number}] {bullet.text}" for number, bullet in cited.items())
            reply = self.ask(REFLECT.format(episode=episode) + (TAG.format(bullets=bullets) if cited else ""))
        for tag, numbers in _TAGS.findall(reply):
            for number in set(re.findall(r"\d{1,9}", numbers)):
                if bullet := cited.get(int(number)):
                    bullet.helpful += tag.upper() == "HELPFUL"
                    bullet.harmful += tag.upper() == "HARMFUL"
        lesson = _TAGS.sub("", reply)
        return " ".join(items_of(lesson)) if self.context.text_limit else lesson.strip("* \n")

    def _cited_in(self, episode: Episode) -> dict[int, Bullet]:
        lists = _CITED.findall("\n".join(step.reasoning for step in episode.steps))
        numbers = {int(number) for number in re.findall(r"\d{1,9}", " ".join(lists))}
        return {number: self.playbook[number] for number in sorted(numbers & self.playbook.keys())}

    def learn(self, episode: Episode) -> None:
        self.lesson = ""
        if self._is_full():
            self.tasks_left_out += 1
        elif lesson := self._draw_lesson(episode):
            self._curate(lesson, episode.task)

    def _is_full(self) -> bool:
        """Return whether a small model's playbook lacks room for one more bullet."""
        if not self.context.text_limit:
            return False
        longest = f"\n[{self.last_number + 1}] {'x' * self.context.text_limit}"
        return tokens_in(self._listed(UNBOUNDED) + longest) >= SMALL_MEMORY

    def own_figures(self) -> dict[str, int]:
        return {"tasks_after_the_playbook_was_full": self.tasks_left_out} if self.tasks_left_out else {}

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
            self.playbook[one.number or self.last_number] = Bullet(one.text, one.helpful, one.harmful, one.section)

    def memory(self) -> list[str]:
        return [f"{one.text} (helpful {one.helpful}, harmful {one.harmful})" for one in self.playbook.values()]

    def _curate(self, lesson: str, task: Task | None) -> None:
        most, playbook = self.settings.bullets, self.playbook
        wanted = "one bullet" if most == 1 else f"up to {most} bullets"
        wording = CURATE_BRIEFLY if self.context.text_limit else CURATE
        prompt = wording.format(lesson=lesson, bullets=wanted, task=task, sections=", ".join(SECTIONS))
        reply = self.ask_with_memory(lambda tokens: Prompt(prompt, system=self._listed(tokens)), lines=most)
        for new in _bullets_in(reply)[:most]:
            is_new = all(new.text != bullet.text for bullet in playbook.values())
            if is_new and not (_NO_BULLET.fullmatch(new.text) or self._is_full()):
                self.last_number += 1
                playbook[self.last_number] = new
        self.playbook = self._best(self.context.room.tokens)

    def _best(self, tokens: int) -> dict[int, Bullet]:
        """Return the most helpful bullets that fit the limit and these tokens. Of equals, the oldest go first."""
        playbook = self.playbook
        ranked = sorted(playbook, key=lambda number: (playbook[number].harmful - playbook[number].helpful, -number))
        lines = {self._line(number): number for number in ranked[: self.settings.limit]}
        return {number: playbook[number] for number in sorted(lines[line] for line in within(lines, tokens))}

    def _line(self, number: int) -> str:
        bullet = self.playbook[number]
        counts = "" if self.context.text_limit else f" (helpful {bullet.helpful}, harmful {bullet.harmful})"
        return f"[{number}] {bullet.text}{counts}"

    def _listed(self, tokens: int) -> str:
        shown = self._best(tokens)
        if self.context.text_limit:  # a plain list grows at its end, so that a local server can cache the rest
            return as_section("Your playbook", list(map(self._line, shown)), "\n")
        sections: dict[str, list[str]] = {section: [] for section in SECTIONS}
        for number, bullet in shown.items():
            sections.setdefault(bullet.section, []).append(self._line(number))
        return as_section("Your playbook", [as_section(*one, "\n") for one in sections.items() if one[1]])


def _bullets_in(reply: str) -> list[Bullet]:
    """Return the curator's bullets. A section's name may begin a line, or stand above a list.

    Other lines count only in a reply that has no such bullet and does not say NONE, since they may be mere remarks.
    """
    bullets, section = [], None
    for line in reply.splitlines():
        text = (items_of(line) or [line])[0]
        is_listed = text != line.strip()
        if named := _SECTION.match(text):
            section, text = named[1].capitalize(), text[named.end() :]
        if section and (named or is_listed):
            bullets += [Bullet(one, section=section) for one in items_of(text)]
    lines = items_of(reply)
    if bullets or any(map(_NO_BULLET.fullmatch, lines)):
        return bullets
    return [Bullet(line) for line in lines]
