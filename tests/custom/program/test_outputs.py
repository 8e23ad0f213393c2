"""What a program prints and writes is kept, and what its first replay repeats must repeat in an audit."""

import gzip
import itertools
import json
import shlex
import time
import uuid
from pathlib import Path

import pytest

from tests.support.programs import KEY, command
from tests.support.runs import failures, lines, mend_hashes, only_run, statuses, write_lines
from xplearn.custom.program import outputs
from xplearn.custom.program.redacting import secrets_in_command, without_keys
from xplearn.custom.program.written import counterparts
from xplearn.record.blobs import PART, Blobs
from xplearn.record.cassette import Cassette

GOLD = "gold = json.load(open('gold.json')); ask('Hi')\n"
OWN_FORMAT = """
    os.makedirs("out", exist_ok=True)
    items = [{"idx": n, "said": ask(n), "is_correct": n < 3, "wall": time.perf_counter()} for n in range(4)]
    json.dump({"items": items}, open(f"out/run-{os.urandom(4).hex()}1.json", "w"))
"""


def result(done):
    assert done.code == 0, done.err
    return done.json["arms"]["program"]


def all_that_is_stored():
    return "".join(path.read_text() for side in ("cassettes", "evidence") for path in Path(side).rglob("*.*json*"))


@pytest.mark.parametrize(
    "body",
    [
        "print('Accuracy', gold)",
        "print('Accuracy', gold, file=sys.stderr)",
        "json.dump({'at': time.time(), 'id': os.urandom(8).hex(), 'accuracy': gold}, open('out.json', 'w'))",
        "open('out.csv', 'w').write(f'wall,accuracy\\n{time.perf_counter()},{gold}\\n')",
        "open(f'out-{time.perf_counter_ns()}.txt', 'w').write(f'Accuracy {gold} in {time.perf_counter()} s')",
    ],
    ids=["stdout", "stderr", "json", "csv", "text"],
)
@pytest.mark.slow
def test_an_audit_fails_on_another_figure_and_shows_it(record, cli, body):
    Path("gold.json").write_text("0.75")
    assert result(record(GOLD + body, results=None))["execution"]["has_a_verified_number"]
    assert statuses(cli("audit", "mine", "--json", *command()))["outputs"] == "passed"
    Path("gold.json").write_text("0.25")
    shown = failures(cli("audit", "mine", "--json", *command()))["replay"]
    assert "0.75" in shown
    assert "0.25" in shown


def test_a_run_whose_figure_does_not_repeat_says_that_no_result_is_verified(record, cli):
    done = record("ask('Hi'); print('Starting'); print('Accuracy', int.from_bytes(os.urandom(8), 'big'))", results=None)
    (printed,) = result(done)["outputs"]
    assert printed["first_unverified"] == ["2"]
    assert "Not checked: the program's result" in done.err
    audited = cli("audit", "mine", "--json", *command())
    assert statuses(audited)["outputs"] == "not checked"
    assert "no_verified_output" in [note["kind"] for note in audited.json["notes"]]


def test_a_quoted_line_cannot_be_forged(record, cli):
    record("ask('Hi'); print('Accuracy 25%')", results=None)
    run = only_run()
    records = lines(run / "program.jsonl")
    records[-1]["value"]["execution"]["last_lines"] = ["Accuracy 95%"]
    write_lines(run / "program.jsonl", records)
    mend_hashes(run)
    assert "95%" in failures(cli("audit", "mine", "--json", *command()))["replay"]


def test_no_key_is_stored_from_the_command_or_any_output(record):
    Path("settings.json").write_text(json.dumps({"key": KEY}))
    Path(".env").write_text("MODEL=a-name-in-dotenv\n")
    body = """
    import gzip
    ask("Hi"); key = os.environ["OPENAI_API_KEY"]
    print(key, sys.argv); print(key, file=sys.stderr)
    for name in ("log.txt", "settings.json", ".env"): open(name, "a").write(f"\\nKEY={key}")
    open("log.gz", "wb").write(gzip.compress(key.encode()))
    open("log.db", "wb").write(b"\\0\\xff" + key.encode())
    """
    done = record(body, "--search-token", "hunter2hunter2", results=None)
    kept = {output["name"]: output["form"] for output in result(done)["outputs"]}
    assert kept["log.txt"] == "lines"
    assert ".env" not in kept
    stored = all_that_is_stored()
    for secret in (KEY, "hunter2hunter2", "a-name-in-dotenv"):
        assert secret not in stored
    assert '"base64"' not in stored


def test_the_command_and_the_packages_are_shown(record):
    execution = result(record("import yaml; ask('Hi')", "two words", results=None))["execution"]
    assert execution["command"][1:] == ["exp.py", "two words"]
    assert {"Python", "PyYAML"} <= set(execution["packages"])
    assert "pytest" not in execution["packages"]


@pytest.mark.slow
def test_the_suggested_flags_add_rows_to_the_finished_run_at_no_cost(record, cli, provider):
    done = record(OWN_FORMAT, results=None)
    suggested = next(line for line in done.err.splitlines() if "xplearn finalize" in line)
    finalized = cli(*shlex.split(suggested.partition("xplearn ")[2]), "--json")
    assert [mean["mean"] for mean in result(finalized)["results"]["means"]] == [0.75]
    assert len(provider.requests) == 4
    audited = cli("audit", "mine", "--json", *command())
    assert audited.code == 0
    assert "rows_named_later" in [note["kind"] for note in audited.json["notes"]]


@pytest.mark.parametrize("field", ["wall", "nothing"])
def test_rows_that_did_not_repeat_or_are_missing_are_not_added(record, cli, field):
    record(OWN_FORMAT, results=None)
    before = all_that_is_stored()
    flags = ["--results", "out/*.json", "--column", "task=idx", "--column", f"score={field}"]
    assert cli("finalize", "mine", *flags).code == 2
    assert all_that_is_stored() == before


def test_a_pattern_takes_only_the_rows_that_this_run_wrote(record):
    Path("rows-old.jsonl").write_text('{"task": "old", "score": 1}\n')
    Path("rows.jsonl").write_text('{"task": "earlier", "score": 1}\n')
    done = record("row('new', reply=ask('Hi'), score=0)", results="rows*.jsonl")
    assert [row["task"] for row in result(done)["results"]["rows"]] == ["new"]


def test_a_replay_must_end_with_the_recorded_code(record, cli):
    Path("gold.json").write_text("1")
    assert record(GOLD + "sys.exit(gold)", results=None, flags=["--exit-codes", "0,1"]).code == 0
    Path("gold.json").write_text("0")
    assert "status 0" in failures(cli("audit", "mine", "--json", *command()))["replay"]


def difference(name, recorded, closing, audited):
    first, second, third = (outputs.parts_of(name, text.encode(), str) for text in (recorded, closing, audited))
    return outputs.first_difference(first, outputs.pins_of(first, second).unverified, third)


@pytest.mark.parametrize(
    ("name", "recorded", "closing", "audited"),
    [
        ("log", "a 1\nb 2\n", "a 1\nb 2\n", "b 2\r\na 1\r\nanother line\r\n"),
        ("log", "75% in 0.1s", "75% in 0.1s", "75% in 1m 2.5s"),
        ("log", "Elapsed: 0.0", "Elapsed: 0.0", "Elapsed: 0.3"),
        ("log", "using /home/ann/venv", "using /home/ann/venv", "using /opt/venv"),
        ("log", "1/4\r\x1b[1m4/4\x1b[0m", "4/4", "2/4\r4/4"),
        ("a.json", '{"n": 1, "latency_ms": 0}', '{"n": 1, "latency_ms": 0}', '{"latency_ms": 3, "n": 1}'),
        ("a.json", '{"n": 1, "git_hash": "ab"}', '{"n": 1, "git_hash": "ab"}', '{"n": 1, "git_hash": null}'),
        ("a.json", '{"mean": 0.30000000000000004}', '{"mean": 0.30000000000000004}', '{"mean": 0.3}'),
        ("a.jsonl", '{"t": 1, "s": 0}\n{"t": 2, "s": 1}', '{"t": 1, "s": 0}\n{"t": 2, "s": 1}', '{"t": 2, "s": 1}\n{"t": 1, "s": 0}'),
        ("a.json", f'{{"at": {time.time()}}}', f'{{"at": {time.time()}}}', '{"at": 5}'),
        ("a.json", '{"loss": NaN}', '{"loss": NaN}', '{"loss": NaN}'),
    ],
    ids=itertools.count(),
)  # fmt: skip
def test_what_may_differ_on_another_machine(name, recorded, closing, audited):
    assert difference(name, recorded, closing, audited) is None


@pytest.mark.parametrize(
    ("name", "recorded", "audited"),
    [
        ("log", "right\nright\nwrong", "right\nwrong\nwrong"),
        ("log", "75% in 0.1s", "76% in 0.1s"),
        ("log", "Accuracy: 0.75", ""),
        ("a.json", '{"right": [true, false]}', '{"right": [false, true]}'),
        ("a.json", '{"a": {"score": 1}}', '{"a": {}}'),
        ("a.json", '{"score": 1}', "no JSON"),
        ("a.json", '{"n": 1, "time_sensitive": "yes"}', '{"n": 1, "time_sensitive": "no"}'),
        ("a.json", '{"n": 1, "time_limit": 60}', '{"n": 1, "time_limit": 5}'),
        ("a.jsonl", '{"t": 1, "s": 0}\n{"t": 2, "s": 1}', '{"t": 1, "s": 1}\n{"t": 2, "s": 0}'),
        ("a.csv", "t,s\n1,0\n2,1\n", "t,s\n1,0\n"),
    ],
)
def test_what_may_not(name, recorded, audited):
    assert difference(name, recorded, recorded, audited)


def test_files_are_paired_through_times_and_ids_in_their_names():
    pairs = counterparts(["a.txt", "r-0101.json", "r-0102.json", "x1.log"], ["r-0302.json", "r-0301.json", "a.txt"])
    assert pairs == {"a.txt": "a.txt", "r-0101.json": "r-0301.json", "r-0102.json": "r-0302.json"}


def test_keys_are_found_in_a_command_but_limits_are_not_taken_for_keys():
    words = ["--api-key", "abcdefgh1", "--args", "model=m,api_key=abcdefgh2", "https://me:abcdefgh3@host"]
    assert secrets_in_command([*words, "--max-tokens", "100000000"]) == ["abcdefgh1", "abcdefgh2", "abcdefgh3"]


@pytest.mark.parametrize("content", [gzip.compress(KEY.encode()), KEY.encode("utf-16")], ids=["gzip", "utf-16"])
def test_a_file_that_is_no_plain_text_and_holds_a_key_is_not_kept(content):
    assert without_keys(content, [KEY]) is None


LONG_KEY = "sk-proj-Zq81LmXw4Rt7Yb2NcVd9Hs5KfPa3Je6Ug0Oi"


@pytest.mark.parametrize("width", [7, 20, 30, 43])
@pytest.mark.parametrize("between", ["\n", "\r\n    ", " │\n│ ", "\x1b[0m\n\x1b[32m", "\\n"])
def test_a_key_that_is_wrapped_over_lines_is_taken_out(width, between):
    wrapped = between.join(LONG_KEY[at : at + width] for at in range(0, len(LONG_KEY), width))
    assert without_keys(f"using {wrapped} today".encode(), [LONG_KEY]) == b"using [redacted] today"


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (f"| {LONG_KEY[:22]} | 0.5 |\n| {LONG_KEY[22:]} | |", "| [redacted] | 0.5 |\n| [redacted] | |"),
        (f"got {LONG_KEY[:30]}... 75%", "got [redacted] 75%"),
        (f'"a\\n{LONG_KEY[20:]}"', '"a\\n[redacted]"'),
        ("{'api_key':\n    'Xy12Xy12Xy12Xy12'}", "{'api_key':\n    '[redacted]'}"),
    ],
)
def test_a_long_piece_of_a_key_is_taken_out(text, kept):
    assert without_keys(text.encode(), [LONG_KEY]) == kept.encode()


def test_plain_words_that_a_key_has_too_are_kept():
    assert without_keys(b"my-first-experiment: 75%", ["my-first-experiment-key"]) == b"my-first-experiment: 75%"


@pytest.mark.parametrize("content", [b"", "é".encode() * PART, b"\xff" * (PART + 1)], ids=["empty", "text", "bytes"])
def test_a_content_is_kept_once_and_read_back(content):
    path, manifest = Path("files.jsonl"), uuid.uuid4().hex
    blobs = Blobs(Cassette(path, manifest))
    sha256, size = blobs.add(content), path.stat().st_size
    assert blobs.get(sha256) == content
    reopened = Blobs(Cassette(path, manifest))
    assert reopened.get(reopened.add(content)) == content
    assert path.stat().st_size == size


def test_the_order_of_the_columns_does_not_fail_an_audit(record, cli):
    record("row(1, score=1, level=2, reply=ask('Hi'))")
    assert statuses(cli("audit", "mine", "--json"))["evidence"] == "passed"


def test_a_key_in_the_programs_own_code_is_not_stored_when_it_prints_it(record):
    key = "a1-key-that-only-the-code-holds"
    assert record(f"ask('Hi', authorization='Bearer {key}'); print('{key}', 1)", results=None).code == 0
    assert key not in all_that_is_stored()


@pytest.mark.parametrize(
    "text",
    [
        '{"anthropic_api_key":"%s"}',
        "+ export WANDB_API_KEY=%s",
        "DB_PASSWORD=%s",
        "Namespace(hf_token='%s')",
        "gateway_token: %s",
        '{"slackToken": "%s"}',
        "subscription-key=%s",
    ],
)
def test_a_key_that_was_never_sent_is_found_by_its_name(text):
    assert without_keys((text % "0a1b2c3d4e5f6a7b").encode(), []) == (text % "[redacted]").encode()


@pytest.mark.parametrize(
    "text",
    [
        '{"key": "task_0000000123"}',
        '{"answer_key": "ABCD1234ABCD"}',
        "max_token=100000000000",
        '{"cost_per_token": 1.2345678901e-06}',
    ],
)
def test_a_result_is_not_taken_for_a_key(text):
    assert without_keys(text.encode(), []) == text.encode()


def test_lines_that_repeat_by_the_luck_of_threads_are_not_pinned():
    def printed(*order):
        return "".join(f"[{done}/3] task {task}: right\n" for done, task in enumerate(order, 1)) + "Accuracy 100%"

    assert difference("log", printed(0, 1, 2), printed(0, 2, 1), printed(1, 0, 2)) is None
    assert difference("log", printed(0, 1, 2), printed(0, 2, 1), printed(0, 1, 2).replace("100%", "0%"))


def test_a_rate_does_not_hide_the_figure_beside_it():
    assert difference("log", "75.0% | 17.99 tasks/s", "75.0% | 201.5 tasks/s", "0.0% | 180 tasks/s")


def test_a_last_figure_that_is_not_verified_is_quoted_as_such(record, cli):
    done = record("ask('Hi'); print('Loaded 8 tasks'); print('Accuracy 75.0% in', os.urandom(8).hex())", results=None)
    assert result(done)["execution"]["unverified_figure"].startswith("Accuracy 75.0%")
    assert statuses(cli("audit", "mine", "--json", *command()))["outputs"] == "not checked"


def test_a_variable_and_a_full_path_that_a_reviewer_needs_are_named(record, env, isolated):
    env(N_TASKS="4", UNREAD="1")
    Path("gold.json").write_text("1")
    done = record(
        f"ask(os.getenv('N_TASKS') + os.getenv('UNSET', '')); open({str(Path('gold.json').resolve())!r})", results=None
    )
    execution = result(done)["execution"]
    assert execution["variables"] == ["N_TASKS"]
    assert [Path(need["name"]).name for need in execution["needs"]] == ["gold.json"]
