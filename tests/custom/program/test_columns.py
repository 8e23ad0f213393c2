"""A program's own result files give the right rows, or are refused."""

import json
from pathlib import Path

import pytest

from xplearn.core.errors import BadInput
from xplearn.custom.program.columns import check_column, rows_in, suggested_flags, suggesting
from xplearn.custom.program.columns.files import zipfile
from xplearn.custom.rows import checked_rows

A, B = {"id": "a", "ok": True, "took": 0.3}, {"id": "b", "ok": False, "took": 0.4}
ROWS = [{"task": "a", "score": 1}, {"task": "b", "score": 0}]
NUMBERED = [{"task": "0", "score": 1}, {"task": "1", "score": 0}]
PLAIN = "task=id score=ok"


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(".eval") and isinstance(content, dict):
            with zipfile.ZipFile(name, "w", zipfile.ZIP_ZSTANDARD) as log:
                for member, value in content.items():
                    log.writestr(member, json.dumps(value))
        elif isinstance(content, str):
            Path(name).write_text(content)
        else:
            Path(name).write_text("\n".join(map(json.dumps, content if name.endswith(".jsonl") else [content])))
    return list(files)


def read(names, flags):
    return checked_rows(rows_in(Path.cwd(), names, dict(flag.split("=") for flag in flags.split())))


def inspect_log(*grades, status="success"):
    samples = [{"id": "ab"[n % 2], "epoch": n // 2, "scores": {"m": {"value": one}}} for n, one in enumerate(grades)]
    members = {f"samples/{one['id']}_epoch_{one['epoch']}.json": one for one in samples}
    return members | {"header.json": {"status": status}}


@pytest.mark.parametrize(
    ("files", "flags", "rows"),
    [
        ({"r.jsonl": [A, B]}, PLAIN, ROWS),
        ({"r.json": [A, B]}, PLAIN, ROWS),
        ({"r.json": f"{json.dumps(A)}\n{json.dumps(B)}"}, PLAIN, ROWS),
        ({"r.csv": "id,eval.ok\na,PASS\nb,fail\n"}, "task=id score=eval.ok", ROWS),
        ({"r.tsv": "id\tok\na\t1.0\nb\t0\n"}, PLAIN, ROWS),
        ({"r.json": {"id": "run", "loss": float("nan"), "out": {"rows": [A, B], "models": [{"n": 1}]}}}, PLAIN, ROWS),
        ({"r.json": {"a": A, "b": B}}, "task=@key score=ok", ROWS),
        ({"r.json": {"a": "correct", "b": "incorrect"}}, "task=@key score=*", ROWS),
        ({"r.json": {"accuracy": 0.5, "right": [True, False]}}, "task=@position score=right.*", NUMBERED),
        ({"r.json": {"ids": ["a", "b"], "oks": [1, 0]}}, "task=ids.* score=oks.*", ROWS),
        ({"r.json": {"gpt-4.1": [A, B], "other": [B]}}, "task=id score=gpt-4.1.*.ok", ROWS),
        ({"r.jsonl": [{"id": "a", "oks": [1, 0]}, {"id": "b", "oks": [0]}]}, "task=id score=oks.0", ROWS),
        ({"a.json": A | {"steps": [B, B]}, "b.json": B}, "task=@file score=ok", ROWS),
        ({"a/r.traj": {"info": A}, "b/r.traj": {"info": B}}, "task=@folder score=info.ok", ROWS),
        ({"1.json": A | {"messages": [{"id": "m"}]}, "2.json": B}, PLAIN, ROWS),
        ({"r.eval": inspect_log("C", "I")}, "task=id score=scores.m.value", ROWS),
        ({"r.eval": inspect_log("P")}, "task=id score=scores.m.value", [{"task": "a", "score": 0.5}]),
        ({"r.json": [A]}, "task=@file+id time=took", [{"task": "r/a", "time": 0.3}]),
        ({"r.json": {"memory": True, "rows": [A, B]}}, f"{PLAIN} arm=memory", [row | {"arm": "true"} for row in ROWS]),
        (
            {"r.json": {"base": {"a": A}, "ours": {"a": B}}},
            "task=@key arm=@parent score=*.*.ok",
            [{"task": "a", "arm": "base", "score": 1}, {"task": "a", "arm": "ours", "score": 0}],
        ),
        ({"1.jsonl": [ROWS[0], ROWS[0]], "2.csv": "task,score\nb,0"}, "", [ROWS[0], *ROWS]),
    ],
)
def test_each_layout_gives_its_rows_whatever_the_order_of_files(files, flags, rows):
    names = write(files)
    assert read(names, flags) == rows
    assert read(names[::-1], flags) == rows


@pytest.mark.parametrize(
    ("files", "flags", "cause"),
    [
        ({"r.jsonl": [A, B]}, "task=id score=okay", '"okay".*"took"'),
        ({"r.jsonl": [A, {"id": "b", "error": "x"}]}, PLAIN, '^r.jsonl, line 2.*missing.*"error"'),
        ({"r.json": [A, None]}, PLAIN, "missing"),
        ({"r.json": {"ok": 1, "rows": [A, {"id": "b"}]}}, PLAIN, "missing"),
        ({"r.json": {"id": "run", "rows": [A, {"ok": 1}]}}, PLAIN, "missing"),
        ({"r.json": {"a": A, "b": "crashed"}}, "task=@key score=ok", "missing"),
        ({"r.json": {"base": [A], "ours": [B]}}, PLAIN, "ambiguous"),
        ({"r.json": {"done": [A], "crashed": [{"id": "b"}]}}, PLAIN, "ambiguous"),
        ({"r.json": {"done": {"a": A}, "crashed": {"b": {"id": "b"}}}}, PLAIN, "ambiguous"),
        ({"r.json": {"ok": 0.5, "rows": [A, B]}}, "task=@position score=ok", "ambiguous"),
        ({"r.jsonl": [{"id": 1, "a.b": 1, "a": {"b": 0}}]}, "task=id score=a.b", "ambiguous"),
        ({"r.json": [{"rows": [A]}, {"rows": []}]}, PLAIN, "no rows"),
        ({"r.json": {"ids": ["a", "b"], "oks": [1]}}, "task=ids.* score=oks.*", "match"),
        ({"r.jsonl": [A, A]}, PLAIN, "repeated"),
        ({"base.jsonl": ROWS, "ours.jsonl": ROWS}, "", "repeated"),
        ({"1.jsonl": ROWS, "2.jsonl": []}, "", "no rows"),
        ({"1.json": A, "2.json": {}}, PLAIN, "no rows"),
        ({"r.csv": "id,ok\na,1\nb,1\nTotal,2"}, PLAIN, "summary"),
        ({"r.csv": "id,ok\na,1\nb,"}, PLAIN, "empty"),
        ({"r.csv": "id,ok\na,C\nb,B"}, PLAIN, "number"),
        ({"r.csv": "id,ok\na,P"}, PLAIN, "number"),
        ({"r.json": [A | {"ok": float("nan")}]}, PLAIN, "number"),
        ({"r.json": [A | {"ok": {"value": 1}}]}, PLAIN, '"value"'),
        ({"r.json": [A]}, "score=ok", "task="),
        ({"r.json": [A]}, "task=id", "score="),
        ({"r.json": [A]}, "task=@parent score=ok", "nested"),
        ({"r.json": '[{"id": 1'}, PLAIN, "valid JSON"),
        ({"r.eval": inspect_log("C", status="cancelled")}, "task=id score=scores.m.value", "cancelled"),
        ({"r.eval": "PK"}, PLAIN, "damaged"),
    ],
)
def test_what_could_give_a_wrong_figure_is_refused(files, flags, cause):
    with pytest.raises(BadInput, match=cause):
        read(write(files), flags)


@pytest.mark.parametrize("flag", ["=ok", "score=", "score=a..b", "Task=id", "score=@file", "task=@line", "task=id+"])
def test_a_flag_that_cannot_be_valid_is_refused(flag):
    with pytest.raises(ValueError):
        check_column(*flag.split("="))


GRADED = [{"idx": 1, "is_correct": True}, {"idx": 2, "is_correct": False}]


@pytest.mark.parametrize(
    ("files", "pattern", "flags"),
    [
        ({"out/r-20270102-134549.jsonl": GRADED, "out/c.json": {}}, "out/r-*.jsonl", "task=idx score=is_correct"),
        ({"r[1]_3fa9c2d1.json": GRADED, "c.json": {"score": 1}}, "r[[]1]_*.json", "task=idx score=is_correct"),
        ({"r.json": {"accuracy": 0.5, "right": [True, False]}}, "r.json", "task=@key score=right.*"),
        (
            {"r.json": {"all": [{"qid": n % 2, "epoch": n // 2, "eval": {"ok": n > 0}} for n in range(4)]}},
            "r.json",
            "task=qid seed=epoch score=eval.ok",
        ),
        (
            {"q1.json": {"verdict": "CORRECT"}, "q2.json": {"verdict": "INCORRECT"}},
            "*.json",
            "task=@file score=verdict",
        ),
        ({"base.jsonl": GRADED, "ours.jsonl": GRADED}, "*.jsonl", "task=idx arm=@file score=is_correct"),
        ({"t/a/r.json": {"reward": 1}, "t/b/r.json": {"reward": 0}}, "t/*/r.json", "task=@folder score=reward"),
        (
            {"2027-01-02T13-46-06-00-00_sums_Y3VSDb5jXdutDG3p9fSyYS.eval": inspect_log(*"CICC")},
            "*_sums_*.eval",
            "task=id seed=epoch score=scores.m.value",
        ),
    ],
)
def test_the_suggested_flags_read_the_rows(files, pattern, flags):
    words = suggested_flags(Path.cwd(), write(files))
    assert words == ["--results", pattern, *(word for flag in flags.split() for word in ("--column", flag))]
    assert {row["score"] for row in read(list(map(str, Path().glob(pattern))), flags)} == {0, 1}


@pytest.mark.parametrize(
    "files",
    [
        {"r.json": {"accuracy": 0.5}},
        {"r.jsonl": GRADED * 2},
        {"r.jsonl": [*GRADED, {"idx": 3}]},
        {"r.json": "[" * 1000, "s.json": "7", "t.csv": '"\0', "u.eval": "", "v.json": [[]]},
    ],
)
def test_nothing_is_suggested_where_no_flags_work(files):
    assert suggested_flags(Path.cwd(), [*write(files), "gone/r.json"]) is None


def test_a_file_past_the_limit_is_not_read_for_a_suggestion(monkeypatch):
    monkeypatch.setattr(suggesting, "MOST_BYTES", 10)
    assert suggested_flags(Path.cwd(), write({"r.jsonl": GRADED})) is None
