"""Release 0.2.0 read some replies otherwise than today's, and its runs keep their evidence all the same.

It wrote these folders against scripted servers.
"""

import shutil
from pathlib import Path

import pytest

from tests.support.runs import failures, only_run


def copy_of(case):
    shutil.copytree(Path(__file__).parent / "0.2.0" / case, ".", dirs_exist_ok=True)
    return only_run()


@pytest.mark.parametrize(("case", "verdict"), [("unusual-replies", "accepted"), ("short-id-twice", "rejected")])
def test_a_game_replays_to_the_verdict_that_it_had(cli, case, verdict):
    run = copy_of(case)
    assert cli("replay", "--json").json == [{"run": run.name, "verified": True, "detail": verdict}]


def test_a_program_keeps_the_model_and_the_cost_that_it_had(cli):
    assert failures(cli("audit", copy_of("fallback-and-cache"), "--json")) == {}
