import shutil
from pathlib import Path

import jericho
import pytest

from xplearn.core.errors import BadInput
from xplearn.envs.adventure import child
from xplearn.envs.adventure.catalog import identify


def walkthrough(found):
    return jericho.FrotzEnv(str(found.path)).get_walkthrough()


def steps(game, seed, commands):
    game.reset(seed)
    return [game.execute_action(command) for command in commands]


def states(game, seed, commands):
    game.reset(seed)
    return [(game.execute_action(command), game.state())[1] for command in commands]


@pytest.mark.parametrize(
    ("name", "score"), [("zork1", 350), ("ludicorp", 150), ("library", 30), ("detective", 360), ("lostpig", 6)]
)
def test_the_walkthrough_wins(story, opened, name, score):
    game = opened(story(name))
    steps(game, None, walkthrough(story(name)))
    state = game.state()
    assert (state.score, state.victory, state.actions) == (score, True, [])


@pytest.mark.parametrize("command", ["Give fish to grue", "Ask technician about security gates"])
def test_librarys_points_for_a_gift_and_a_question_are_among_the_valid_actions(story, opened, command):
    game, commands = opened(story("library")), walkthrough(story("library"))
    before = commands[: commands.index(command)]
    steps(game, None, before)
    alike = [action for action in game.get_available_actions() if action.split()[0] == command.split()[0].lower()]
    assert [steps(game, None, [*before, action])[-1].reward for action in alike] == [2]


def test_a_semicolon_starts_no_second_command_in_a_story_that_is_sent_one(story, opened):
    game = opened(story("zork1"))
    assert [step.feedback.count("mailbox") for step in steps(game, 1, ["look; look", "look ; look", "look"])] == [
        0,
        0,
        1,
    ]


def test_every_seed_reaches_the_emulator(story, opened):
    game, commands = opened(story("zork1")), walkthrough(story("zork1"))
    plays = {seed: tuple(steps(game, seed, commands)) for seed in (None, 0, 1, 2, 2**32, 2**70 - 1)}
    assert len({plays[seed] for seed in (None, 0, 1, 2, 2**70 - 1)}) == 5
    assert all(tuple(steps(game, seed, commands)) == play for seed, play in plays.items())
    assert sum(step.reward for step in plays[1]) == 223  # as on Jericho itself


def test_asking_for_states_disturbs_neither_the_game_nor_its_chance(story, opened):
    game, commands = opened(story("zork1")), walkthrough(story("zork1"))[:32]  # through a fight
    assert [s.observation for s in states(game, 3, commands)] == [s.feedback for s in steps(game, 3, commands)]


def test_states_depend_neither_on_the_hash_seed_nor_on_earlier_play(story, opened, monkeypatch):
    commands = walkthrough(story("zork1"))[:16]
    used = opened(story("zork1"))
    states(used, 5, commands)
    environment = child._environment
    monkeypatch.setattr(child, "_environment", lambda folder: environment(folder) | {"PYTHONHASHSEED": "77"})
    assert states(opened(story("zork1")), 6, commands) == states(used, 6, commands)


def test_a_state_seen_before_is_not_searched_again(story, opened, monkeypatch):
    game, commands = opened(story("zork1")), walkthrough(story("zork1"))[:3]
    first, asked, ask = states(game, 1, commands), [], child.Child.ask
    monkeypatch.setattr(child.Child, "ask", lambda *request: asked.append(request[2]) or ask(*request))
    assert states(game, 1, commands) == first
    assert asked == ["reset", "step", "step", "step"]
    assert "take egg" in first[-1].actions


def test_stray_commands_leave_the_story_in_step(story, opened):
    game, commands = opened(story("zork1")), walkthrough(story("zork1"))[:5]
    stray = ["save", "script", "restore", "quit", "restart", "n\nn", "n. n", "\0", "é", "x" * 999]
    assert steps(game, 1, stray + commands)[len(stray) :] == steps(game, 1, commands)


def test_a_story_file_that_changed_is_refused(story, opened):
    shutil.copy(story("zork1").path, "mine.z5")
    found = identify("mine.z5")
    Path("mine.z5").write_bytes(b"other")
    with pytest.raises(BadInput, match="has changed since zork1 was opened"):
        opened(found)
