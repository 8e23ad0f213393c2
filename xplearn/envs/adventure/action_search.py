"""Jericho's search for valid actions is adapted here to give the same result in every process, and to need no spaCy.

The search runs in the child process. It fills the story's templates with the names of the things at hand, tries each
command, and keeps one for each change to the world or the score.
"""

import math
import re
from functools import partial
from itertools import permutations
from typing import NamedTuple

import jericho

from xplearn.envs.adventure.commands import objection
from xplearn.envs.adventure.engine import prose
from xplearn.envs.adventure.processes import in_forks

# Past this many commands, two things are tried together only if the player holds one. Lost Pig would take 20 s a step.
FULL_SEARCH = 10_000
# Commands are tried in parallel batches. The batches ignore the number of cores, so that no answer depends on it.
BATCHES, MIN_BATCH_SIZE = 8, 500
# In a story with more nouns than this, no "ask about" command is tried. They would double a step's time in Lost Pig.
MOST_TOPICS = 500

Name = tuple[str, str, str]  # the words, their part of speech, and where they were seen

# Stories' dictionaries mark these words as nouns or adjectives too, but they name no thing.
_NO_THINGS = re.compile(
    r"an?|the|and|or|of|to|in|into|on|off|at|by|for|from|with|is|are|it|its|you|your|i|me|my|he|him|his|she|her|they"
    r"|them|this|that|there|here|all|no|not|one|some|up|down|out|[nsewud]|(north|south)?(east|west)?"
)
_MISREAD = re.compile(r"I only understood you|You can't use multiple")
_PARENTHESES = re.compile(r"\([^)]*\)")


class StateChange(NamedTuple):
    moved: tuple[object, ...]
    flags: tuple[object, ...]
    points: int
    ends_the_game: bool


class ActionSearch(jericho.FrotzEnv):  # type: ignore[misc]
    def __init__(self, story: str) -> None:
        super().__init__(story)
        dictionary = self.get_dictionary()
        self._letters = max(len(entry.word) for entry in dictionary)
        self._known = {entry.word for entry in dictionary if entry.is_noun or entry.is_adj}
        # Of commands with the same effect, the first of the plainest is kept, so "give x to y" goes before "give y x".
        self._templates = sorted(dict.fromkeys(self.act_gen.templates), key=lambda template: "OBJ OBJ" in template)
        can_ask = {"ask", "about"} <= {entry.word for entry in dictionary}
        nouns = [entry.word for entry in dictionary if entry.is_noun and self._is_name(entry.word)] if can_ask else []
        # Of topics with the same effect, the first is kept, so the last word of a name goes first: "gates" before
        # "broken".
        names = {word for thing in self.get_world_objects() for word in thing.name.lower().split()[-1:]}
        self._topics = sorted(nouns, key=lambda noun: (noun not in names, noun))

    def reply(self, command: str) -> str:
        position = self.get_state()
        text = self.step(command)[0]
        self.set_state(position)
        return prose(text)

    def search(self) -> list[str]:
        things = self._things()
        commands = [command for command in self._commands(things) if not objection(command)]
        changes = self._try_in_forks(commands)
        # Many stories note each topic that was raised, so a question counts only if it moves a thing or scores.
        for change, alike in self._try_in_forks(self._questions(things)).items():
            if change.moved or change.points:
                changes.setdefault(change, alike)
        return sorted({max(alike, key=_plainness) for alike in changes.values()})

    def _try_in_forks(self, commands: list[str]) -> dict[StateChange, list[str]]:
        size = max(math.ceil(len(commands) / BATCHES), MIN_BATCH_SIZE)
        batches = [partial(self._changes, commands[start : start + size]) for start in range(0, len(commands), size)]
        changes: dict[StateChange, list[str]] = {}
        for found in in_forks(batches):
            for change, alike in found.items():
                changes.setdefault(change, []).extend(alike)
        return changes

    def _changes(self, commands: list[str]) -> dict[StateChange, list[str]]:
        """Group the commands that change something by what they change.

        Jericho's own filter overlooks a command that changes only the score, or that takes a thing out of the world.
        """
        position, score = self.get_state(), self.get_score()
        changes: dict[StateChange, list[str]] = {}
        for command in commands:
            self.set_state(position)
            text, _, done, after = self.step(command)
            if self._emulator_halted():
                self.reset()
            # "(Taken)" marks a command that picked something up on the way, which "take" does more plainly.
            elif after["score"] != score or ((done or self._world_changed()) and "(Taken)" not in text):
                moved, *flags = self._get_world_diff()
                changes.setdefault(StateChange(moved, tuple(flags), after["score"] - score, done), []).append(command)
        return changes

    def _questions(self, things: dict[str, bool]) -> list[str]:
        """Return the commands that ask someone at hand about a noun of the story's dictionary.

        Jericho's templates leave these out, or fill in only things at hand, though a topic is often somewhere else.
        """
        if not 0 < len(self._topics) <= MOST_TOPICS:
            return []
        people = [name for name in things if self._takes_a_turn(f"ask {name} about {self._topics[0]}")]
        questions = [f"ask {name} about {topic}" for name in people for topic in self._topics]
        return [question for question in questions if not objection(question)]

    def _takes_a_turn(self, command: str) -> bool:
        """Return whether the command takes a move. One that the parser refuses, such as asking a desk, does not."""
        position, before = self.get_state(), self.get_moves()
        after = self.step(command)[3]["moves"]
        self.set_state(position)
        return bool(after != before)

    def names_in(self, text: str) -> set[tuple[str, str]]:
        """Return the names in the text with their parts of speech, in place of spaCy.

        The last of several names in a row is the noun, unless it is in brackets.
        """
        words = re.findall(r"[a-z]+|\S", _PARENTHESES.sub(".", text.lower()))
        rows = zip(words, [*words[1:], "."], strict=False)
        names = {(word, "ADJ" if self._is_name(after) else "NOUN") for word, after in rows if self._is_name(word)}
        return names | {(word, "ADJ") for word in re.findall(r"[a-z]+", text.lower()) if self._is_name(word)}

    def _is_name(self, word: str) -> bool:
        return word.isalpha() and word[: self._letters] in self._known and not _NO_THINGS.fullmatch(word)

    def _things(self) -> dict[str, bool]:
        """Return one name for each thing at hand, and whether the player holds that thing."""
        jericho.util.extract_objs = self.names_in  # Jericho's own would download a model
        by_looks: dict[str, list[Name]] = {}
        for looks, names in self._identify_interactive_objects(use_object_tree=True).items():
            usable = [name for name in names if not _NO_THINGS.fullmatch(name[0])]
            if usable and not _MISREAD.match(looks):
                by_looks.setdefault(_PARENTHESES.sub("", looks).strip(), []).extend(usable)
        things = {"all": False}
        held = {word for word, _ in self.names_in(self.reply("inventory").split(":", 1)[-1])}
        for names in by_looks.values():
            # The names come out of a set, and ties go to the first: sorting only the actions would not fix the wording.
            (best,) = self._score_object_names({"": sorted(names)})
            things[best] = any(words in held for words, _, _ in names)
        return dict(sorted(things.items()))

    def _commands(self, things: dict[str, bool]) -> list[str]:
        fillings = [list(permutations(things, holes)) for holes in range(3)]
        templates = [template for template in self._templates if template.count("OBJ") < len(fillings)]
        if sum(len(fillings[template.count("OBJ")]) for template in templates) > FULL_SEARCH:
            fillings[2] = [pair for pair in fillings[2] if any(things[name] for name in pair)]
        return [
            template.replace("OBJ", "{}").format(*names)
            for template in templates
            for names in fillings[template.count("OBJ")]
        ]


def _plainness(command: str) -> tuple[bool, bool, int]:
    """Return a key that ranks commands with the same effect, the plainest highest.

    Jericho ranks only by how common the verb is, and so says "take all" for one lamp, and "put lamp down".
    """
    words = command.split()
    return "all" not in words, len(words) <= 2, jericho.util.verb_usage_count(command)
