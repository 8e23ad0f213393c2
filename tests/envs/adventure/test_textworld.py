import os
import shutil
import signal
import subprocess
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path

import psutil
import pytest

from xplearn.core.errors import BadInput
from xplearn.envs.adventure.catalog import identify


def solution(game):
    return game.state().goal.removeprefix("To win: ").removesuffix(".").split(", then ")


def play(game, commands):
    states = [game.state()]
    for command in commands:
        game.execute_action(command)
        states.append(game.state())
    return states


def newest_emulator():
    emulators = [child for child in psutil.Process().children() if "adventure.worker" in " ".join(child.cmdline())]
    return max(emulators, key=lambda child: (child.create_time(), child.pid))


def test_the_default_quest_pays_a_point_a_step_in_few_words(tiny):
    commands = solution(tiny)
    *before, end = play(tiny, commands)
    assert [state.reward for state in [*before, end]] == [0, 1, 1, 1]
    assert (end.score, end.max_score, end.moves, end.victory, end.actions) == (3, 3, 3, True, [])
    for state, command in zip(before, commands, strict=True):
        assert command in state.actions
        assert len(" ".join([state.goal, state.description, state.inventory, *state.actions]).split()) < 130
        assert not {"$", ">", "<"} & set(state.observation)
    assert tiny.execute_action("look") == ("The game is over.", 0, True)


def test_stray_commands_cost_a_move_and_change_nothing_else(tiny, capfd):
    commands = solution(tiny)
    expected = play(tiny, commands)
    tiny.reset()
    folder = Path(newest_emulator().cwd())
    files = set(folder.iterdir())
    stray = ["g", "save", "script", "restore", "quit", "restart", "a\nb", "\0", "é", "x" * 999, ". ".join(commands), ""]
    play(tiny, stray)
    tiny.forfeit_move()
    for state, wanted in zip(play(tiny, commands)[1:], expected[1:], strict=True):
        assert state == wanted.model_copy(update={"moves": wanted.moves + len(stray) + 1})
    assert (set(folder.iterdir()), list(Path().iterdir()), capfd.readouterr()) == (files, [], ("", ""))


def test_an_emulator_that_the_machine_ends_or_holds_up_is_replaced_unnoticed(tiny, monkeypatch):
    commands = solution(tiny)
    expected = play(tiny, commands)
    tiny.reset()
    tiny.execute_action(commands[0])
    child = newest_emulator()
    folder = Path(child.cwd())
    child.send_signal(signal.SIGSTOP)
    poll, answers = Connection.poll, iter([False])  # the first wait runs out at once
    monkeypatch.setattr(Connection, "poll", lambda line, seconds: next(answers, True) and poll(line, seconds))
    assert play(tiny, commands[1:]) == expected[1:]
    assert (child.is_running(), folder.exists()) == (False, False)


def test_another_process_sees_the_same_state_and_its_emulator_dies_with_it(tiny):
    program = """
from xplearn.envs.adventure.catalog import identify, open_game
game = open_game(identify("textworld"))
print(game.state().model_dump_json(), flush=True)
input()
"""
    env = os.environ | {"PYTHONHASHSEED": "77", "OPENAI_API_KEY": "secret"}
    with subprocess.Popen([sys.executable, "-c", program], env=env, stdin=-1, stdout=-1, text=True) as parent:
        assert parent.stdout.readline().strip() == tiny.state().model_dump_json()
        (child,) = psutil.Process(parent.pid).children()
        folder = Path(child.cwd())
        assert "secret" not in child.environ().values()
        assert os.getsid(child.pid) == child.pid
        parent.kill()
    deadline = time.monotonic() + 20
    with pytest.raises(psutil.NoSuchProcess):  # which a zombie raises too
        while time.monotonic() < deadline:
            child.cwd()
            time.sleep(0.02)
    assert not folder.exists()


@pytest.mark.slow
def test_a_users_own_game_plays_by_its_path(tiny, opened, cache_home):
    (made,) = sorted(cache_home.rglob("quest-3-1.z8"))[-1:]
    shutil.copy(made, "tw-mine.z8")
    shutil.copy(made.with_suffix(".json"), "tw-mine.json")
    found = identify("tw-mine.z8")
    game = opened(found)
    assert "look" in game.get_available_actions()
    assert play(game, solution(tiny))[-1].victory
    Path("tw-mine.json").write_text("{}")
    with pytest.raises(BadInput, match="not the rules of a TextWorld game"):
        opened(found)


def test_a_negative_seed_is_refused_rather_than_taken_for_the_clock(tiny):
    with pytest.raises(BadInput, match="from 0 up"):
        tiny.reset(-1)
