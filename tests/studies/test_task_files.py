import base64
import io
import json
import shlex
import sys
from pathlib import Path

import numpy
import pandas
import pyarrow
import pyarrow.parquet
import pytest
from PIL import Image

import xplearn
from tests.support.gaia import reply
from tests.support.runs import only_run
from tests.support.server import error
from tests.support.study import rows, write_tasks

COLOURS = {"red": (255, 0, 0), "blue": (0, 0, 255), "lime": (0, 255, 0)}
SEES = ("--set", "arms.study.tools.images=true")


def picture(colour):
    content = io.BytesIO()
    Image.new("RGB", (4, 4), colour).save(content, "png")
    return content.getvalue()


def write_pictures(colours=("red", "blue"), column="image"):
    Path("data").mkdir(exist_ok=True)
    for colour in colours:
        Path(f"data/{colour}.png").write_bytes(picture(colour))
    tasks = [{"question": "Which colour?", "answer": colour, column: f"{colour}.png"} for colour in colours]
    return write_tasks(tasks, "data/tasks.csv")


def looks(request):
    url = request["messages"][1]["content"][0]["image_url"]["url"]
    pixel = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).getpixel((0, 0))
    return reply(request, f"FINAL ANSWER: {next(name for name, rgb in COLOURS.items() if rgb == pixel)}")


def uses(tool, arguments):
    def answer(request):
        last = request["messages"][-1]
        if last["role"] == "tool":
            return reply(request, f"FINAL ANSWER: {last['content']}")
        return reply(request, "", (tool, arguments))

    return answer


def test_tasks_that_differ_only_in_their_image_are_all_asked_and_replay_without_it(study, cli):
    done = study("none", *SEES, on=write_pictures(), model=looks)
    assert done.methods["none"]["correct"] == 2
    assert "red.png" not in json.dumps(done.requests)
    assert "tools" not in done.requests[0]
    assert cli("audit", only_run(), "--dataset", "data/tasks.csv").code == 0
    Path("data/red.png").write_bytes(picture("lime"))
    assert cli("audit", only_run(), "--dataset", "data/tasks.csv").code == 1
    assert cli("replay", only_run()).code == 0


@pytest.mark.slow
def test_images_with_no_question_are_asked_one_question_and_never_show_their_names(study, cli):
    write_pictures(COLOURS)
    tasks = write_tasks([{"image": f"{colour}.png", "label": colour} for colour in COLOURS], "data/tasks.csv")
    for flags in ((), ("--question-column", "image"), ("--question-column", "image", "--file-column", "image")):
        assert "--question-template 'What does this show?'" in study("none", *flags, on=tasks).refusal()
    assert "names files" in study("none", "--question-template", "What is in {image}?", on=tasks).refusal()
    done = study("none,examples", *SEES, "--question-template", "Which colour?", on=tasks, model=looks)
    assert (done.code, done.methods["none"]["correct"]) == (0, 3)
    assert "red.png" not in json.dumps(done.requests)
    assert cli("audit", only_run(), "--dataset", tasks).code == 0


@pytest.mark.slow
@pytest.mark.parametrize("as_rows", [list, pandas.DataFrame])
@pytest.mark.parametrize(
    "as_cell",
    [
        Image.open,
        Path,
        str,
        lambda path: Path(path).read_bytes(),
        lambda path: io.BytesIO(Path(path).read_bytes()),
        lambda path: {"bytes": Path(path).read_bytes(), "path": None},
        lambda path: base64.b64encode(Path(path).read_bytes()).decode(),
    ],
)
def test_images_in_a_programs_own_rows_reach_the_model(serve, as_rows, as_cell):
    write_pictures()
    tasks = [{"question": "Colour?", "image": as_cell(f"data/{one}.png"), "label": one} for one in ("red", "blue")]
    run = xplearn.study(as_rows(tasks), methods=["none"], base_url=serve(looks).url, model="m", set=SEES[1])
    assert run.evidence["arms"]["study"]["methods"]["none"]["correct"] == 2


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "white"), [("float32", 1), ("float32", 255), ("int32", 4000), ("uint16", 65535)])
def test_an_image_of_any_range_reaches_the_model_with_its_shades(serve, kind, white):
    def shades(request):
        url = request["messages"][1]["content"][0]["image_url"]["url"]
        seen = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).convert("L")
        return reply(request, f"FINAL ANSWER: {seen.getpixel((1, 0)) - seen.getpixel((0, 0))}")

    tasks = [{"question": "Contrast?", "image": Image.fromarray(numpy.array([[0, white]], kind)), "answer": 255}]
    run = xplearn.study(tasks, methods=["none"], base_url=serve(shades).url, model="m", set=SEES[1])
    assert run.evidence["arms"]["study"]["methods"]["none"]["correct"] == 1


@pytest.mark.slow
def test_a_memory_knows_an_image_that_was_saved_again(study, cli):
    study("examples", *SEES, "--root", "first", on=write_pictures(), model=looks)
    cli("export", "study", "--root", "first", "--memory", "examples", "-o", "memory.json")
    tasks = write_pictures(COLOURS)
    Image.open("data/red.png").convert("RGBA").save("data/red.png")
    done = study("none,examples", *SEES, "--start-from", "memory.json", "--learn", 0, on=tasks, model=looks)
    assert done.methods["examples"]["scored"] == 1


def closed(path):
    with Image.open(path) as image:
        return image


@pytest.mark.parametrize(
    ("column", "as_cell", "problem"),
    [
        ("image", lambda path: numpy.zeros((4, 4), "uint8"), "arrays of numbers"),
        ("image", closed, "closed"),
        ("image", lambda path: object(), "an object of the type object"),
        ("icon", str, "names files"),
        ("icon", Path, "names files"),
    ],
)
def test_an_image_in_a_programs_own_rows_is_never_dropped_in_silence(serve, column, as_cell, problem):
    write_pictures()
    tasks = [{"question": "Colour?", column: as_cell("data/red.png"), "label": "red"}]
    with pytest.raises(xplearn.BadInput, match=problem):
        xplearn.study(tasks, base_url=serve(looks).url, model="m")


@pytest.mark.slow
def test_a_stopped_study_on_a_programs_own_images_goes_on_with_reuse(serve):
    tasks, server = [{"question": "Colour?", "image": picture(one), "label": one} for one in COLOURS], serve(looks)
    flags = {"methods": ["none"], "base_url": server.url, "model": "m"}
    with pytest.raises(xplearn.Stopped, match="reuse=") as stop:
        xplearn.study(tasks, set=[SEES[1], "budget.calls=2"], **flags)
    assert xplearn.study(tasks, set=SEES[1], reuse=str(stop.value).split('"')[-2], **flags).evidence["accepted"]
    assert len(server.requests) == 3


def test_a_name_in_a_programs_own_rows_reaches_no_hidden_file(serve):
    Path(".env").write_text("KEY=secret")
    with pytest.raises(xplearn.BadInput, match="hidden"):
        xplearn.study(
            [{"question": "What is in it?", "file": ".env", "answer": "x"}], base_url=serve(looks).url, model="m"
        )


def test_files_under_an_unusual_name_are_not_dropped_in_silence(study):
    tasks = write_pictures(column="figure_path")
    assert "--file-column figure_path" in study("none", on=tasks).refusal()
    assert study("none", *SEES, "--file-column", "figure_path", on=tasks, model=looks).methods["none"]["correct"] == 2


@pytest.mark.slow
def test_compare_pairs_tasks_with_one_question_by_their_images(study, cli):
    def run(name, colours):
        write_tasks(
            [{"question": "A colour?", "answer": "yes", "image": f"{one}.png"} for one in colours], "data/t.csv"
        )
        return study("none", *SEES, "--root", name, on="data/t.csv", model=looks).json["run"]

    def compared(name, other):
        return cli("compare", f"first/evidence/{first}", f"{name}/evidence/{other}")

    write_pictures(COLOURS)
    first = run("first", ["red", "blue"])
    assert "2 tasks" in compared("turned", run("turned", ["blue", "lime", "red"])).out
    refused = compared("other", run("other", ["lime"]))
    assert "no task in common" in refused.out + refused.err


@pytest.mark.parametrize("pointer", [{"context": "csv/204-csv/590.csv"}, {"image_id": "11"}])
def test_a_column_that_points_to_absent_files_is_refused(study, pointer):
    write_tasks([{"question": "Who won?", "answer": "Ann"} | pointer])
    assert "files, which the model would not get" in study("none").refusal()
    assert study("none", "--file-column", "none", "--dry-run").code == 0


def test_images_in_parquet_are_taken_under_any_name(study):
    tasks = [{"question": "Colour?", "answer": one, "scan": {"bytes": picture(one), "path": None}} for one in COLOURS]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(tasks), "tasks.parquet")
    assert study("none", *SEES, on="tasks.parquet", model=looks).methods["none"]["correct"] == 3


@pytest.mark.parametrize("start", ["", "data:image/png;base64,"])
def test_images_in_base64_are_taken(study, start):
    write_tasks([{"question": "Colour?", "answer": "red", "image": start + base64.b64encode(picture("red")).decode()}])
    assert study("none", *SEES, model=looks).methods["none"]["correct"] == 1


def test_a_resume_is_told_where_the_files_are_and_checks_them(study, cli):
    models = [lambda request: error(401, "authentication_error")]
    done = study("none", *SEES, on=write_pictures(), model=lambda request: models[-1](request))
    assert "--dataset data/tasks.csv" in done.err
    models.append(looks)
    assert "--dataset" in cli("resume", only_run()).err
    Path("data/red.png").write_bytes(picture("lime"))
    assert "changed" in cli("resume", only_run(), "--dataset", "data/tasks.csv").err
    write_pictures()
    assert cli("resume", only_run(), "--dataset", "data/tasks.csv").code == 0


def test_a_memory_has_seen_a_task_only_with_the_same_file(study, cli):
    study("none,history", *SEES, on=write_pictures(), model=looks)
    cli("export", only_run(), "--memory", "history", "-o", "memory.json")
    done = study("none,history", *SEES, "--start-from", "memory.json", on=write_pictures(COLOURS), model=looks)
    assert done.methods["none"]["scored"] == 1


def test_what_cannot_be_seen_is_refused_before_any_call(study):
    tasks = write_pictures()
    assert "images" in study("none", on=tasks).refusal()
    Path("data/red.png").write_text("no picture")
    assert "corrupt" in study("none", *SEES, on=tasks).refusal()
    Path("data/red.png").unlink()
    assert "missing" in study("none", *SEES, on=tasks).refusal()


@pytest.mark.parametrize("name", ["../secret.txt", "ABSOLUTE", "link.txt", "up/secret.txt", ".env", "tasks.csv"])
@pytest.mark.slow
def test_a_file_of_tasks_reaches_nothing_outside_its_folder(study, name):
    Path("data").mkdir()
    for path in ("secret.txt", "data/.env"):
        Path(path).write_text("a key")
    Path("data/link.txt").symlink_to("../secret.txt")
    Path("data/up").symlink_to("..")
    name = name.replace("ABSOLUTE", str(Path("secret.txt").absolute()))
    tasks = write_tasks([{"question": "What is in it?", "answer": "x", "file": name}], "data/tasks.csv")
    assert "--file-column none" in study("none", on=tasks).refusal()
    assert study("none", "--file-column", "none", "--dry-run", on=tasks).code == 0


def test_python_runs_beside_the_file_and_the_files_scorer_judges(study, cli, sandbox_works):
    Path("numbers.txt").write_text("500 500")
    write_tasks([{"question": "What is the sum?", "answer": "1,000", "table": "numbers.txt"}])
    code = "sum(map(int, open('attachment.txt').read().split()))"
    done = study("none", "--tools", "python", "--file-column", "table", model=uses("python", {"code": code}))
    assert done.methods["none"]["correct"] == 1
    assert done.json["arms"]["study"]["tools"] == ["read_file", "python"]
    assert cli("replay", only_run()).code == 0


def test_python_without_a_sandbox_is_refused(study, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "sandbox" in study("none", "--tools", "python").refusal()


@pytest.mark.slow
def test_an_mcp_server_serves_a_file_of_tasks(study):
    Path("server.py").write_text(
        "from fastmcp import FastMCP\nserver = FastMCP()\n@server.tool\ndef desk() -> str:\n    return 'desk-tides'\n"
        "server.run(show_banner=False)\n"
    )
    write_tasks(rows(1))
    done = study("none", "--mcp", shlex.join([sys.executable, "server.py"]), model=uses("desk", {}))
    assert done.methods["none"]["correct"] == 1
    assert done.json["arms"]["study"]["tools"] == ["desk"]
