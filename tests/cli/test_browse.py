import csv
import re
import shutil
from pathlib import Path

import pytest

from tests.support.gaia import reply, write_dataset
from tests.support.runs import only_run
from tests.support.server import SHORTEST_WIN, error


def table(name):
    (path,) = Path("exports").glob(f"*/{name}.csv")
    return list(csv.DictReader(path.open(encoding="utf-8-sig", newline="")))


def test_list_shows_campaigns_and_every_run_with_its_status_and_cost(strict, cli):
    assert "No run is in" in cli("list").out
    priced = ["--set", "model.price={input=1000,output=0}"]
    runs = [
        strict(*steps, flags=priced)[0].json["run"] for steps in (SHORTEST_WIN, ["fly"], SHORTEST_WIN, SHORTEST_WIN)
    ]
    shutil.rmtree(Path("evidence", runs[2]))
    Path("evidence", runs[3], "evidence.json").write_text("{")
    listed = cli("list", "--json").json
    rows = {row["run"]: (row["status"], row["cost_usd"]) for row in listed["runs"]}
    assert [rows[run] for run in runs] == [
        ("accepted", 1.1),
        ("rejected", 0.1),
        ("not finalized", 1.1),
        ("unreadable", None),
    ]
    assert {"7-1", "gaia", "jitrl"} <= {campaign["name"] for campaign in listed["campaigns"]}
    assert "$1.10" in cli("list").out


def test_compare_shows_definitions_figures_and_where_trajectories_part(strict, cli):
    a = strict(*SHORTEST_WIN)[0].json["run"]
    b = strict(*SHORTEST_WIN[:2], "look around", *SHORTEST_WIN[2:], flags=["--set=seed=7"])[0].json["run"]
    found = cli("compare", a, b, "--json").json
    assert {"field": "seed", "a": "42", "b": "7"} in found["definition"]
    assert {"field": "arms.llm.first_attempt.steps", "a": "11", "b": "12"} in found["figures"]
    assert [(one["unit"], one["field"][:18]) for one in found["trajectories"]] == [
        ("q_learning", "episode 1"),
        ("llm", "episode 1"),
    ]
    assert (found["trajectories"][1]["b"], found["calls"][0]["field"]) == (
        '"step 3: look around"',
        "call 3, reply, content",
    )
    assert cli("compare", a, a).out.count("no difference") == 4


def test_csv_gives_episodes_and_calls(strict, cli):
    strict(error(429), *SHORTEST_WIN)
    assert cli("export", only_run(), "--csv").code == 0
    assert (len(table("episodes")), table("episodes")[-1]) == (
        23,
        {"unit": "llm", "phase": "training", "episode": "1", "victory": "True", "reward": "243.5", "steps": "11"}
        | dict.fromkeys(("task", "method", "answer", "expected", "cause"), "")
        | {"attempt": "1", "had_advice": "False", "repeat": "1"},
    )
    assert [(row["call"], row["outcome"], row["response_id"]) for row in table("calls")[:2]] == [
        ("1", "error", ""),
        ("1", "answered", "chatcmpl-1"),
    ]


@pytest.mark.parametrize("answer", ["=1+1", "+SUM(A1)", "-2+3", "@cmd", 'x;=1;"=2', "＝1", 'a",=1'])
def test_no_cell_can_become_a_formula(cli, serve, answer):
    write_dataset()
    server = serve(lambda request: reply(request, f"\t=1\r=2\nFINAL ANSWER: {answer}") | {"id": f" {answer}"})
    cli(
        "gaia",
        "--dataset",
        "gaia",
        "--base-url",
        server.url,
        "--model",
        "m",
        "--end",
        1,
        "--set=arms.gaia.tools.python=false",
    )
    cli("export", only_run(), "--csv")
    assert table("tasks")[0]["answer"].replace("'", "") == answer
    for path in Path("exports").glob("*/*.csv"):
        for delimiter in ",;\t":
            rows = csv.reader(path.open(encoding="utf-8-sig", newline=""), delimiter=delimiter)
            assert [cell for row in rows for cell in row if re.match(r"\s*[=+\-@＝]", cell)] == []
