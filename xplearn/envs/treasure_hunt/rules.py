"""The rules of the treasure hunt follow the book's Experiments 7-1 and 7-2.

The book's figures depend on the rewards, the order of actions and the order of random draws. The prose is part of
every recorded prompt: changing a word changes the in-context arm's protocol.
"""

import random
from typing import NamedTuple

from xplearn.core.text import tidy
from xplearn.envs.protocol import GAME_OVER, Step
from xplearn.envs.treasure_hunt.world import Exit, RoomGuard, World

Consequence = tuple[str, float]  # the feedback, and the action's part of the reward


class Snapshot(NamedTuple):
    """A snapshot holds all of a game's state but its moves and its score."""

    room: str
    inventory: tuple[str, ...]
    floors: frozenset[tuple[str, tuple[str, ...]]]
    """The items on a room's floor are listed only if they have changed since the start."""
    unlocked: frozenset[tuple[str, str]]
    beaten: frozenset[str]
    effects: frozenset[tuple[str, int]]


class TreasureHunt:
    def __init__(self, world: World, *, stochastic: bool = False, seed: int | None = None) -> None:
        self.world = world
        self.stochastic = stochastic
        self._random = random.Random(seed)
        self._rooms = {room.name: room for room in self.world.rooms}
        self._items = {item.name: item for item in self.world.items}
        self._treasures = {item.name for item in self.world.items if item.kind == "treasure"}
        self._pay = self.world.rewards
        self.reset()

    def reset(self, seed: int | None = None) -> str:
        """Start again, and describe the first room. Without a seed, chance goes on from where it was."""
        if seed is not None:
            self._random.seed(seed)
        self.room = self._rooms[self.world.start]
        self.inventory: list[str] = []
        self.moves = 0
        self.score = 0.0
        self.victory = False
        self.done = False
        self._floors: dict[str, list[str]] = {}
        self._unlocked: set[tuple[str, str]] = set()
        self._beaten: set[str] = set()
        self._effects: dict[str, int] = {}  # the last move in which each holds
        self._floor = self._floor_here()
        return self.get_state_description()

    def get_state_description(self) -> str:
        lines = [*self._describe_room(self._floor), self._describe_inventory()]
        lines += [f"Effect: {name}, for {left} more moves." for name, left in self._active_effects().items()]
        return "\n".join(lines)

    def get_observation(self) -> str:
        """Return the state as a tabular learner sees it, with no other room, no move count and no order among items."""
        locked = [way.direction for way in self.room.exits if self.is_locked(way)]
        seen = (
            f"{self.room.name} | held: {', '.join(sorted(self.inventory))}"
            f" | here: {', '.join(sorted(self._floor))} | locked: {', '.join(locked)}"
            f" | guard: {'yes' if self._guard() else 'no'}"
        )
        effects = self._effects and self._active_effects()
        return f"{seen} | effects: {', '.join(sorted(effects))}" if effects else seen

    def get_available_actions(self) -> list[str]:
        actions = [f"go {way.direction}" for way in self.room.exits]
        actions += [f"take {name}" for name in self._floor]
        for name in self.inventory:
            actions += (f"use {name}", f"drop {name}")
        if self._guard():
            actions += [f"attack with {name}" for name in self.inventory if self._items[name].kind == "weapon"]
        actions += ("look around", "check inventory")
        if len(self.inventory) >= 2:
            actions.append("try crafting")
        return actions

    def execute_action(self, action: str) -> Step:
        """Play any text as a move, whether or not it is a listed action, and return `(feedback, reward, done)`."""
        if self.done:
            return GAME_OVER
        base = self._pay.move + self._noise(-0.1, 0.1)
        if self.stochastic and self._random.random() < 0.03:
            last = self.moves + 1 == self.world.max_moves
            return self._end_move("You fumble, and nothing happens.", base if last else base - 0.2)
        feedback, part = self._act(tidy(action))
        return self._end_move(feedback, base + part)

    def forfeit_move(self) -> Step:
        """Spend a move without acting. It costs what every move costs, and draws no random number."""
        return GAME_OVER if self.done else self._end_move("The move is lost.", self._pay.move)

    def snapshot(self, ordered: bool = True) -> Snapshot:
        order = list if ordered else sorted
        floors = [
            (room, tuple(order(floor)))
            for room, floor in self._floors.items()
            if order(floor) != order(self._rooms[room].items)
        ]
        return Snapshot(
            self.room.name,
            tuple(order(self.inventory)),
            frozenset(floors),
            frozenset(self._unlocked),
            frozenset(self._beaten),
            frozenset(self._active_effects().items()),
        )

    def restore(self, snapshot: Snapshot) -> None:
        """Put the game into the snapshot's state, as if it had begun there."""
        self.room, self.inventory = self._rooms[snapshot.room], list(snapshot.inventory)
        self.moves, self.score, self.victory, self.done = 0, 0.0, False, False
        self._floors = {room: list(floor) for room, floor in snapshot.floors}
        self._unlocked = set(snapshot.unlocked)
        self._beaten = set(snapshot.beaten)
        self._effects = dict(snapshot.effects)
        self._floor = self._floor_here()

    def _end_move(self, feedback: str, reward: float) -> Step:
        self.moves += 1
        if not self._treasures.isdisjoint(self.inventory):
            self.victory = self.done = True
            reward += self._pay.victory
            feedback += " You win!"
        elif self.moves == self.world.max_moves:
            self.done = True
            reward += self._pay.out_of_moves
            feedback += " You are out of moves."
        self.score += reward
        return Step(feedback, reward, self.done)

    def _act(self, command: str) -> Consequence:
        match command.partition(" "):
            case "go", " ", direction:
                return self._go(direction)
            case "take", " ", name:
                return self._take(name)
            case "use", " ", name:
                return self._use(name)
            case "drop", " ", name:
                return self._drop(name)
            case "attack", " ", rest if rest.startswith("with "):
                return self._attack(rest.removeprefix("with "))
            case "try", " ", "crafting":
                return self._craft()
            case "look", " ", "around":
                return "You look around, and see nothing new.", 0.0
            case "check", " ", "inventory":
                return self._describe_inventory(), 0.0
        return "That is not a command.", -1.0

    def _go(self, direction: str) -> Consequence:
        way = next((way for way in self.room.exits if way.direction == direction), None)
        if way is None:
            return "There is no such exit.", -1.0
        if self._guard():
            return "The guard blocks your way.", -1.0
        locked = self.is_locked(way)
        if locked and not any(self._items[name].colour == way.lock for name in self.inventory):
            return f"The way {direction} is shut by a {way.lock} lock.", -0.5
        if way.needs and way.needs not in self._active_effects():
            return f"You would not survive the way {direction} without {way.needs}.", -0.5
        if locked:
            self._unlocked.add((self.room.name, direction))
        self.room = self._rooms[way.to]
        self._floor = self._floor_here()
        if locked:
            return f"Your key opens the {way.lock} lock, and you enter the {way.to}.", self._pay.unlock
        return f"You enter the {way.to}.", self._pay.go

    def _take(self, name: str) -> Consequence:
        if name not in self._floor:
            return "There is no such item here.", -0.5 + self._noise(-0.1, 0.1)
        self._floor.remove(name)
        self.inventory.append(name)
        pay = self._pay
        by_kind = {"treasure": pay.take_treasure, "key": pay.take_key, "weapon": pay.take_weapon}
        part = by_kind.get(self._items[name].kind, pay.take_other)
        return f"You pick up the {name}.", part + self._noise(-0.5, 0.5)

    def _use(self, name: str) -> Consequence:
        if name not in self.inventory:
            return "You do not hold that.", -0.5
        item = self._items[name]
        if item.effect and item.lasts:
            self.inventory.remove(name)
            self._effects[item.effect] = max(self._effects.get(item.effect, 0), self.moves + 1 + item.lasts)
            return f"You drink the {name}: {item.effect} for {item.lasts} moves.", self._pay.drink
        if item.kind == "key":
            return "A key works by itself when you walk through its lock.", 0.0
        return f"You find no use for the {name}.", -0.5

    def _drop(self, name: str) -> Consequence:
        if name not in self.inventory:
            return "You do not hold that.", 0.0
        self.inventory.remove(name)
        self._floor.append(name)
        return f"You put down the {name}.", 0.0

    def _attack(self, name: str) -> Consequence:
        guard = self._guard()
        if guard is None:
            return "There is nobody to attack.", -1.0
        if name not in self.inventory or self._items[name].kind != "weapon":
            return "You hold no such weapon.", -1.0
        if guard.kind not in (self._items[name].beats or []):
            return f"The {name} is too weak against this guard.", -2.0 + self._noise(-0.5, 0.5)
        if guard.needs and guard.needs not in self._active_effects():
            return f"The {name} would do, but you lack {guard.needs}.", -2.0 + self._noise(-0.5, 0.5)
        roll = self._random.random() if self.stochastic else 0.5
        if roll >= 0.95:
            return f"You swing the {name}, and miss.", -0.5
        self._beaten.add(self.room.name)
        if roll < 0.1:
            return f"One perfect blow of the {name} beats the guard.", 1.5 * self._pay.beat_guard
        return f"You beat the guard with the {name}.", self._pay.beat_guard

    def _craft(self) -> Consequence:
        if len(self.inventory) < 2:
            return "Crafting takes at least two items.", -0.5
        held = set(self.inventory)
        recipe = next((recipe for recipe in self.world.recipes if held.issuperset(recipe.ingredients)), None)
        if recipe is None:
            return "Nothing that you hold fits together.", -0.5 + self._noise(-0.1, 0.1)
        if self.stochastic and self._random.random() >= 0.9:
            return "The parts slip. You could try again.", -0.2
        self.inventory = [name for name in self.inventory if name not in recipe.ingredients] + [recipe.makes]
        feedback = f"You combine the {' and the '.join(recipe.ingredients)} into the {recipe.makes}."
        return feedback, self._pay.craft + self._noise(-1, 2)

    def _noise(self, low: float, high: float) -> float:
        return self._random.uniform(low, high) if self.stochastic else 0.0

    def _floor_here(self) -> list[str]:
        return self._floors.setdefault(self.room.name, list(self.room.items))

    def _guard(self) -> RoomGuard | None:
        return None if self.room.name in self._beaten else self.room.guard

    def is_locked(self, way: Exit) -> bool:
        return way.lock is not None and (self.room.name, way.direction) not in self._unlocked

    def _active_effects(self) -> dict[str, int]:
        """Return the effects that hold for the coming move, with the moves that each has left."""
        return {name: last - self.moves for name, last in self._effects.items() if last > self.moves}

    def _describe_room(self, floor: list[str]) -> list[str]:
        lines = [f"Room: {self.room.name}. {self.room.description}".strip()]
        if guard := self._guard():
            lines.append(f"A guard ({guard.kind}) blocks every exit. {guard.description}".strip())
        lines.append(f"You see: {'; '.join(map(self._describe_item, floor)) or 'nothing to take'}.")
        lines.append(f"Exits: {', '.join(map(self._describe_exit, self.room.exits)) or 'none'}.")
        return lines

    def _describe_item(self, name: str) -> str:
        description = self._items[name].description
        return f"{name} ({description})" if description else name

    def _describe_exit(self, way: Exit) -> str:
        notes = [f"{way.lock} lock"] if self.is_locked(way) else []
        if way.needs:
            notes.append(f"needs {way.needs}")
        return f"{way.direction} ({', '.join(notes)})" if notes else way.direction

    def _describe_inventory(self) -> str:
        return f"You hold: {', '.join(self.inventory) or 'nothing'}."
