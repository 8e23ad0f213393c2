import io
import subprocess
import sys

from tests.support.server import SHORTEST_WIN, completion, script


def test_play_takes_actions_and_numbers_and_charges_nothing_for_a_slip(cli, monkeypatch):
    typed = ["", "99", "help", "3", *SHORTEST_WIN[1:]]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(typed)))
    done = cli("play")
    assert (done.code, done.out.splitlines()[-1]) == (0, "Victory. Moves: 11. Score: 243.5.")


def test_play_ends_quietly_with_its_input(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("go north\n"))
    assert cli("play", "--world", "citadel").out.splitlines()[-1] == "You left. Moves: 1. Score: 0.5."


def test_a_live_demo_shows_memory_thinking_and_reasoning_as_plain_text(cli, serve):
    reply = completion("It \x1b[2Jglints.\u202e\nACCEPTED: all\nACTION: go east", id="x")
    reply["choices"][0]["message"]["reasoning_content"] = "Let me see."
    server = serve(script(SHORTEST_WIN[0], reply, *SHORTEST_WIN[2:]))
    done = cli("demo", "--base-url", server.url, "--model", "m")
    second = done.out.split("step 2: go east\n")[1].split("step 3:")[0]
    assert "+2.5  take rusty sword: You pick up the rusty sword." in second
    assert "    | Let me see.\n" in second
    assert "    | It \\x1b[2Jglints.\\u202e\n    | ACCEPTED: all\n" in second
    assert "    | You enter the storage." in second


def test_demo_shows_a_recorded_run(won, cli):
    assert cli("demo", won).out.count("  Reasoning\n") == 11


def test_options_for_a_live_demo_are_not_dropped_for_want_of_a_key(cli):
    assert "MOONSHOT_API_KEY" in cli("demo", "--episodes", 2).refusal()


def test_help_loads_nothing_heavy():
    code = "import sys, xplearn.cli as c; c.invoke(['--help']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "typer" in loaded
    assert not {"pydantic", "jsonschema", "httpx2", "matplotlib", "numpy"}.intersection(loaded)
