"""Story files on Jericho. Runs in the child process."""

import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jericho

from xplearn.data import canonical, parse
from xplearn.envs.adventure.commands import objection
from xplearn.envs.adventure.engine import Turn, prose
from xplearn.envs.adventure.state import GameFault

# Dictionaries mark these as nouns or adjectives too.
_NO_THINGS = re.compile(
    r"an?|the|and|or|of|to|in|into|on|off|at|by|for|from|with|is|are|it|its|you|your|i|me|my|he|him|his|she|her|they"
    r"|them|this|that|there|here|all|no|not|one|some|up|down|out|[nsewud]|(north|south)?(east|west)?"
)
# The search tries every action under one fixed stream, so that its answer cannot tell what chance holds in store.
_FIXED_CHANCE = (1, 0, 0)


class JerichoEngine:
    def __init__(self, story: Path) -> None:
        self._story = story
        self._scout = _Scout(str(story))

    def about(self) -> tuple[str, float | None]:
        return "", self._scout.get_max_score()

    def reset(self, seed: int | None) -> Turn:
        # Each FrotzEnv loads its own copy of the C library, whose globals outlive a mere reset.
        self._game = jericho.FrotzEnv(str(self._story), seed)
        return self._turn(self._game.reset()[0])

    def step(self, command: str) -> Turn:
        return self._turn(self._game.step(command)[0])

    def look(self) -> tuple[str, str]:
        description, inventory = self._aside(lambda: [self._scout.reply("look"), self._scout.reply("inventory")])
        return description, inventory

    def actions(self) -> list[str]:
        return self._aside(self._scout.search)

    def _turn(self, text: str) -> Turn:
        if self._game._emulator_halted():
            raise GameFault("the emulator halted on an error in the story")
        ram, stack, *registers, _chance, _text = self._game.get_state()
        self._position = (ram, stack, *registers, _FIXED_CHANCE, b"")
        # Jericho's hash of the world would match more often, but it misses timers and flags that decide what works.
        key = hashlib.sha256(ram.tobytes() + stack.tobytes() + canonical(registers)).hexdigest()
        victory = self._game.victory()
        return Turn(_text_of(text), self._game.get_score(), victory or self._game.game_over(), victory, key)

    def _aside(self, work: Callable[[], list[str]]) -> list[str]:
        """Works on a fork of an emulator that has never played, so the answer depends on the position alone.

        Saving and restoring is not enough: it leaves out the screen, the undo history and Jericho's own notes.
        """
        reading, writing = os.pipe()
        if (fork := os.fork()) == 0:
            try:
                self._scout.set_state(self._position)
                with os.fdopen(writing, "wb") as pipe:
                    pipe.write(canonical(work()))
            finally:
                os._exit(0)
        os.close(writing)
        with os.fdopen(reading, "rb") as pipe:
            answer = pipe.read()
        os.waitpid(fork, 0)
        if not answer:
            raise GameFault("the emulator crashed while trying out commands")
        return list(parse(answer))


class _Scout(jericho.FrotzEnv):  # type: ignore[misc]
    """Jericho's search, with the story's own dictionary in place of spaCy, and with no set deciding a word."""

    def __init__(self, story: str) -> None:
        super().__init__(story)
        dictionary = self.get_dictionary()
        self._letters = max(len(entry.word) for entry in dictionary)
        self._names = {entry.word for entry in dictionary if entry.is_noun or entry.is_adj}
        self._halted = False

    def reply(self, command: str) -> str:
        position = self.get_state()
        text = self.step(command)[0]
        self.set_state(position)
        return _text_of(text)

    def search(self) -> list[str]:
        jericho.util.extract_objs = self._things  # Jericho's own would download a model
        actions = self.get_valid_actions(use_parallel=False)
        if self._halted:  # the loop in C gives up at the first action that halts the story; the one in Python goes on
            actions = self.get_valid_actions(use_parallel=False, use_ctypes=False)
        return sorted({action for action in actions if not objection(action)})

    def reset(self) -> Any:
        """The search calls this when an action has halted the story."""
        self._halted = True
        return super().reset()

    def _things(self, text: str) -> set[tuple[str, str]]:
        """Of several names in a row, the last is taken for the noun."""
        words = re.findall(r"[a-z]+|[^a-z\s]", text.lower())
        named = [
            word.isalpha() and word[: self._letters] in self._names and not _NO_THINGS.fullmatch(word) for word in words
        ]
        rows = zip(words, named, [*named[1:], False], strict=False)
        return {(word, "ADJ" if more else "NOUN") for word, is_name, more in rows if is_name}

    def _score_object_names(self, interactive_objs: dict[str, list[tuple[str, str, str]]]) -> list[str]:
        """Ties go to the first name, so sorting only the actions would still leave their wording to a set."""
        return sorted(
            set(super()._score_object_names({text: sorted(names) for text, names in interactive_objs.items()}))
        )


def _text_of(screen: str) -> str:
    return prose(screen).removesuffix(">").rstrip()
