"""Whose failure it is when an emulator's process ends. Every signal goes to a process that the test started."""

import os
import signal
import subprocess
import sys

import pytest

from xplearn.core.errors import Unavailable
from xplearn.envs.adventure import emulated
from xplearn.envs.adventure.child import Child
from xplearn.envs.adventure.protocol import GameFault

FROM_OUTSIDE = [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGKILL]
FORKS = """
import os, signal, time
from xplearn.envs.adventure.processes import in_forks, limit_processor_time

def spin():
    limit_processor_time(0.02)
    in_forks([lambda: all(iter(lambda: True, False))])

def wait():
    limit_processor_time(0.1)
    return in_forks([lambda: time.sleep(0.2)])

def killed_by(number):
    return lambda: in_forks([list, lambda: os.kill(os.getpid(), number)])

for work in (killed_by(signal.SIGKILL), killed_by(signal.SIGTERM), killed_by(signal.SIGSEGV), spin, wait):
    try:
        print(in_forks([work]), flush=True)
    except Exception as error:
        print(type(error).__name__, str(error).split()[2], flush=True)
"""


def signal_at(monkeypatch, wanted, signals):
    """Send the next of these signals to the emulator's process group before each request of that kind."""
    ahead, ask = list(signals), Child.ask

    def signalled(child, seconds, method, *arguments):
        if method == wanted and ahead:
            os.killpg(child._process.pid, ahead.pop(0))
        return ask(child, seconds, method, *arguments)

    monkeypatch.setattr(Child, "ask", signalled)


@pytest.fixture
def zork(story, opened):
    game = opened(story("zork1"))
    game.execute_action("open mailbox")
    return game


@pytest.mark.parametrize("number", [*FROM_OUTSIDE, signal.SIGSEGV])
def test_a_signal_or_a_single_crash_changes_nothing_in_the_game(zork, monkeypatch, number):
    signal_at(monkeypatch, "actions", [number])
    assert ("close mailbox" in zork.state().actions, zork.moves) == (True, 1)


def test_an_emulator_that_is_killed_again_and_again_is_no_fault_of_the_game(zork, monkeypatch):
    signal_at(monkeypatch, "actions", [signal.SIGKILL] * emulated.TRIES)
    with pytest.raises(Unavailable, match="from outside"):
        zork.state()
    assert "close mailbox" in zork.state().actions


def test_a_crash_that_comes_again_ends_the_episode(zork, monkeypatch):
    signal_at(monkeypatch, "actions", [signal.SIGSEGV] * 2)
    for call in (zork.state, zork.forfeit_move):
        with pytest.raises(GameFault, match="crashed"):
            call()
    zork.reset()
    assert "open mailbox" in zork.state().actions


def test_a_search_that_loses_a_fork_gives_no_list_and_only_computing_counts_as_a_hang():
    told = subprocess.check_output([sys.executable, "-c", FORKS], text=True).splitlines()
    assert told == ["Unavailable was", "Unavailable was", "GameFault crashed", "GameFault hung", "[[None]]"]
