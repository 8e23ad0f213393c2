"""A run with user code is accepted only if it replays."""

import re
import shutil
from pathlib import Path

import pytest

from tests.support.runs import only_run
from tests.support.server import completion
from xplearn.core import shipped

CODE = ["--code", "mine.py"]
RELEASED = shipped.ROOT / "tests" / "released" / "0.1.0" / "custom"


def test_a_run_that_does_not_replay_is_not_accepted_until_its_code_is_mended(pure, cli, checked):
    done = pure("return {'order': list(set(map(str, range(50))))}")
    assert (done.code, done.json["accepted"]) == (3, False)
    assert "does not replay, so it is not accepted: arms.mine.figures.order[" in done.err
    checked.stop()  # as if a second replay passed by luck
    again = cli("resume", only_run(), *CODE)
    assert (again.code, "has not changed" in again.err, "figures.order" in again.err) == (3, True, True)
    assert cli("finalize", only_run(), *CODE, "--json").json["accepted"] is False
    Path("mine.py").write_text(Path("mine.py").read_text().replace("list(", "sorted("))
    assert cli("resume", only_run(), *CODE).code == 0


@pytest.mark.slow
def test_a_date_in_a_prompt_is_found_on_the_day_itself(own, checked):
    done = own("ask(run, f'It is {datetime.now(UTC):%Y}.')\nreturn {'x': 1}", head="from datetime import UTC, datetime")
    assert (done.code, "call 1: request.body.messages[0].content" in done.err) == (3, True)
    assert Path.cwd().name not in (only_run() / "journal.jsonl").read_text()


@pytest.mark.slow
def test_gather_and_module_state_replay_also_across_a_resume(own, cli, checked):
    head = """
    import asyncio
    import counting
    ORDER = []
    async def one(run, number):
        client = run.async_client.with_options(timeout=5)
        await client.chat.completions.create(model=run.model, messages=[{"role": "user", "content": str(next(counting.NUMBERS))}])
        ORDER.append(number)
    async def every(run):
        await asyncio.gather(*(one(run, number) for number in range(12)))
    """
    Path("counting.py").write_text("import itertools\nNUMBERS = itertools.count()")
    assert own("asyncio.run(every(run))\nreturn {'order': ORDER}", head=head, options="max_calls=5").code == 3
    done = cli("resume", only_run(), *CODE, "--set=budget.calls=12", "--json")
    assert (done.code, done.json["arms"]["mine"]["figures"]) == (0, {"order": list(range(12))})
    assert [request["messages"][0]["content"] for request in own.server.requests] == list(map(str, range(12)))
    assert cli("replay", only_run(), only_run(), *CODE).code == 0


@pytest.mark.parametrize("name", ["sums", "program", "corridor"])
def test_runs_of_release_0_1_0_replay_and_pass_their_audit(cli, name):
    shutil.copytree(RELEASED, "old")
    for command in ("replay", "audit"):
        assert cli(command, name, "--root", "old", "--code", f"old/{name}.py").code == 0


def test_the_runs_of_release_0_1_0_hold_no_path():
    files = list(RELEASED.rglob("*.json*"))
    assert len(files) > 9
    assert [path.name for path in files if re.search(r'["\s]/\w+/', path.read_text(encoding="utf-8"))] == []


@pytest.mark.slow
def test_a_gate_that_fails_on_the_last_call_rejects_the_run(own, checked):
    done = own("ask(run)\nreturn {}", lambda request: completion("Hel", finish="length"))
    assert (done.code, done.json["status"]) == (1, "complete")
