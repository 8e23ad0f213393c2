"""A command ends by naming the one that most likely comes next, and that command works as printed."""

import shlex
from pathlib import Path

from tests.support.runs import QUICK
from tests.support.server import SHORTEST_WIN, completion


def suggested(done):
    return shlex.split(done.err.splitlines()[-1].partition(": xplearn ")[2])


def test_the_suggestions_lead_from_a_dry_run_to_an_audited_bundle(cli):
    done, verbs = cli("run", "7-1", *QUICK, "--set", "name=mine", "--root", "my runs", "--dry-run"), []
    while done.err:
        verbs.append(suggested(done)[0])
        done = cli(*suggested(done))
        assert (done.code, ": xplearn " in done.out) == (0, False)
    assert verbs == ["run", "audit", "pack", "audit"]
    listed = cli("list", "--root", "my runs")
    assert cli(*suggested(cli(*suggested(listed)))).out.splitlines()[-1].startswith("PASSED")


def test_a_rejected_run_names_the_gate_and_the_command_that_starts_another(strict):
    done, server = strict(SHORTEST_WIN[0], completion("ACTION: go east", model="other"))
    verdict = done.err.partition("REJECTED: ")[2]
    assert '\n  requested_model: llm call 2: asked for "m", but "other" answered' in verdict
    assert (done.json["accepted"], suggested(done)[:4]) == (False, ["run", "7-2-any", "--base-url", server.url])


def test_the_experiences_of_a_shipped_run_can_be_listed_and_read(cli):
    assert "  Question\n" in cli(*suggested(cli("kb", "list", "--run", "gaia-local"))).out
    assert list(Path().iterdir()) == []


def test_a_slip_in_the_arguments_points_to_the_help_and_a_bare_group_shows_it(cli):
    assert cli("run", "7-1", "--seed", 3).refusal().endswith("(see `xplearn run --help`)")
    assert "\nCommands:\n" in cli("kb").out
