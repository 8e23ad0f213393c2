"""The model's recorded moves are played again in our game, to check each prompt and reply against them."""

import re
from typing import Any

from xplearn.agents.actions import read_text_answer
from xplearn.agents.player.memory import Memory, Recall, Transition
from xplearn.audit.book.record import EXPERIENCES, BookExperiences, BookRecord
from xplearn.campaign.episodes import EpisodeTotals
from xplearn.core.errors import Mismatch
from xplearn.envs.treasure_hunt.game import TreasureHuntGame

_STATE_SHOWN = 100  # the book's prompt cuts a remembered state somewhere past this


def check_replies(record: BookRecord, llm: BookExperiences) -> str:
    moves = [move for episode in llm.episode_trajectories for move in episode.trajectory]
    if len(moves) != len(llm.api_records):
        raise Mismatch(f"{record.folder / EXPERIENCES}: api_records: {len(llm.api_records)} for {len(moves)} moves")
    for index, (move, call) in enumerate(zip(moves, llm.api_records, strict=True)):
        answer = read_text_answer((call.response and call.response.content) or "", call.available_actions)
        where = f"api_records[{index}]"
        if answer.action is None:
            raise Mismatch(f"{record.folder / EXPERIENCES}: {where}.response.content: {answer.problem}")
        stored = {"parsed_action": call.parsed_action, "fallback_used": call.fallback_used, "played": move.action}
        due = {"parsed_action": answer.action, "fallback_used": False, "played": answer.action}
        record.expect(EXPERIENCES, where, stored, due, "the reply gives")
    return f"each of the {len(moves):,} raw replies names the action that was played"


def play(record: BookRecord, llm: BookExperiences) -> dict[str, list[EpisodeTotals]]:
    """Return the episodes by phase, as our game scores them. Raise Mismatch where the record disagrees."""
    stored, game = record.stored[EXPERIENCES], TreasureHuntGame()
    calls = iter(enumerate(llm.api_records))
    episodes: dict[str, list[EpisodeTotals]] = {"training": [], "evaluation": []}
    memory, learned = Memory(experiences=[]), []
    for number, episode in enumerate(llm.episode_trajectories):
        path, training = f"episode_trajectories[{number}]", episode.phase == "training"
        game.reset()
        for step, move in enumerate(episode.trajectory):
            where = f"{path}.trajectory[{step}]"
            index, call = next(calls, (None, None))
            if call is None or game.done:
                raise Mismatch(f"{record.folder / EXPERIENCES}: {where}: a move without a call, or after the end")
            legal, state = game.get_available_actions(), _facts_of(game)
            reward = game.execute_action(move.action).reward
            due = {"step": step + 1, "available_actions": legal, "reward": reward, "api_record_index": index}
            record.expect(EXPERIENCES, where, move.model_dump(), due, "the game gives")
            record.expect(EXPERIENCES, f"{where}.state_before", _facts_in(move.state_before), state, "the game gives")
            if ("VICTORY" in move.feedback) != game.victory:
                raise Mismatch(f"{record.folder / EXPERIENCES}: {where}.feedback: disagrees with the game on who won")
            asked = f"api_records[{index}]"
            record.expect(EXPERIENCES, f"{asked}.available_actions", call.available_actions, legal, "the game gives")
            prompt = call.request.messages[-1].content
            if lacks := _prompt_lacks(prompt, move.state_before, legal, memory if training else None):
                raise Mismatch(f"{record.folder / EXPERIENCES}: {asked}.request.messages: the prompt {lacks}")
            if training:
                taken: dict[str, Any] = {"action": move.action, "feedback": move.feedback, "reward": reward}
                memory = memory.remember(Transition(state=move.state_before, **taken), Recall())
                learned.append({"state_description": move.state_before, **taken, "success": reward > 0})
        played = episodes["training" if training else "evaluation"]
        played.append(EpisodeTotals.of_game(game))
        outcome: dict[str, Any] = {"victory": game.victory, "total_reward": game.score, "steps": game.moves}
        outcome |= {"phase": "training", "episode": len(played)} if training else {"phase": "evaluation"}
        record.expect(EXPERIENCES, path, episode.model_dump(), outcome, "the game gives")
        if not game.done:
            raise Mismatch(f"{record.folder / EXPERIENCES}: {path}: ends before the game does")
    kept = stored.get("experiences")
    if episodes["evaluation"] and isinstance(kept, list):  # whether evaluation adds to them is not known
        kept = kept[: len(learned)]
    record.expect(EXPERIENCES, "experiences", kept, learned, "the moves give")
    return episodes


def _facts_of(game: TreasureHuntGame) -> dict[str, Any]:
    return {
        "room": game.room.name,
        "items": [
            action.removeprefix("take ") for action in game.get_available_actions() if action.startswith("take ")
        ],
        "exits": [f"{way.direction} (locked)" if game.is_locked(way) else way.direction for way in game.room.exits],
        "inventory": list(game.inventory),
        "moves": f"{game.moves}/{game.world.max_moves}",
    }


def _facts_in(state: str) -> dict[str, Any]:
    """Return the game's facts from a state description of the book's, whose wording differs from ours."""

    def after(label: str) -> str:
        found = re.search(f"{label}: ([^=\n]*)", state)
        return found[1].strip() if found else ""

    return {
        "room": after("Room").lower(),
        "items": re.findall(r"^  - ([^:\n]*):", state, re.MULTILINE),
        "exits": after("Exits").split(", "),
        "inventory": [item for item in after("Inventory").split(", ") if item],
        "moves": after("Moves"),
    }


def _prompt_lacks(prompt: str, state: str, legal: list[str], memory: Memory | None) -> str | None:
    position = 0
    if memory is not None:
        rewarded, unrewarded = memory.recall(Recall())
        for move in rewarded + unrewarded:
            result = f"Action: {move.action}\nResult: {move.feedback}\nReward: {move.reward}\n"
            for text in (move.state[:_STATE_SHOWN], result):
                position = prompt.find(text, position) + 1
                if not position:
                    return f"does not show the remembered move {move.action!r} as it happened"
        if prompt.count("\nAction: ") != len(rewarded) + len(unrewarded):
            return "shows a move that the memory did not hold"
    if prompt.find(state, position) < 0:
        return "does not show the state of this move"
    return None if f": {', '.join(legal)}\n" in prompt else "does not list the legal actions"
