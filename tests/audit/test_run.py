import json
import shutil
from pathlib import Path

import pytest

from tests.support.runs import (
    QUICK,
    evidence_path,
    failures,
    lines,
    mend_hashes,
    only_run,
    read,
    statuses,
    write,
    write_lines,
)
from tests.support.server import DROP, SHORTEST_WIN, completion, error, script


def test_an_intact_run_passes_by_any_of_its_names_and_the_limits_are_said(won, cli):
    shutil.copy(evidence_path(won), "copy.json")
    for name in (won.name, won, won / "llm.jsonl", evidence_path(won), "copy.json"):
        assert cli("audit", name).code == 0
    done = cli("audit", won, "--json")
    unchecked = {name for name, status in statuses(done).items() if status != "passed"}
    assert unchecked == {"campaign", "signature", "provider"}
    assert done.json["figures"] == read(evidence_path(won))
    assert "What this cannot prove:\n  That a provider sent these replies." in cli("audit", won).out


def edit_lines(change, name="llm.jsonl"):
    def edit(run):
        records = lines(run / name)
        change(records)
        write_lines(run / name, records)

    return edit


def edit_text(name, old, new):
    def edit(run):
        path = evidence_path(run) if name == "evidence.json" else run / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))

    return edit


def edit_json(name, change):
    def edit(run):
        path = evidence_path(run) if name == "evidence.json" else run / name
        content = read(path)
        change(content)
        write(path, content)

    return edit


def swap_replies(records):
    records[1]["response"], records[3]["response"] = records[3]["response"], records[1]["response"]


def reorder_calls(records):
    records[2:6] = records[4:6] + records[2:4]


def swap_cassettes(run):
    one, other = run / "llm.jsonl", run / "q_learning.jsonl"
    contents = one.read_bytes(), other.read_bytes()
    other.write_bytes(contents[0])
    one.write_bytes(contents[1])


def add_call(records):
    records += [record | {"call": 12} for record in records[-2:]]


def definition(change):
    return edit_json("manifest.json", lambda manifest: change(manifest["definition"]))


# Each with what the audit says once the forger has mended every hash.
FORGERIES = {
    "another action": (
        edit_text("llm.jsonl", "ACTION: go east", "ACTION: go north"),
        "llm.jsonl, call 3: request.body.messages[1].content",
    ),
    "another last action": (
        edit_text("llm.jsonl", "ACTION: take dragon's treasure", "ACTION: go west"),
        "llm.jsonl: the recording ends with call 11",
    ),
    "no action": (
        edit_text("llm.jsonl", "ACTION: go east", "Hm."),
        "llm.jsonl, call 3: request.body.messages[1].content",
    ),
    "a hint in a prompt": (
        edit_text("llm.jsonl", "Hints:", "Go east."),
        "llm.jsonl, call 1: request.body.messages[0].content",
    ),
    "another model asked": (
        edit_text("llm.jsonl", r"\"model\":\"m\"", r"\"model\":\"x\""),
        "call 1: request.body.model",
    ),
    "another model answering": (
        edit_text("llm.jsonl", r"\"model\": \"m\"", r"\"model\": \"x\""),
        "requested_model: llm call 1",
    ),
    "another host": (edit_text("llm.jsonl", "http://127.0.0.1", "https://api.moonshot.ai"), "call 1: request.uri"),
    "more tokens": (
        edit_text("llm.jsonl", r"\"total_tokens\": 110", r"\"total_tokens\": 111"),
        "usage.completion_tokens",
    ),
    "a dropped call": (
        edit_lines(lambda r: r.__delitem__(slice(4, 6))),
        "call 3 should come next, but the record has call 4",
    ),
    "a dropped reply": (edit_lines(lambda r: r.pop(5)), "call 3 should come next"),
    "a dropped request": (edit_lines(lambda r: r.pop(4)), "line 5, call 3: a response with no request before it"),
    "a cut cassette": (edit_lines(lambda r: r.__delitem__(slice(-2, None))), "ends with call 10"),
    "reordered calls": (edit_lines(reorder_calls), "call 2 should come next, but the record has call 3"),
    "swapped replies": (edit_lines(swap_replies), "call 2: request.body.messages[1].content"),
    "a repeated call": (
        edit_lines(lambda r: r.__setitem__(slice(2, 2), r[:2])),
        "call 2 should come next, but the record has call 1",
    ),
    "an added call": (edit_lines(add_call), "call 12 is recorded, but never used"),
    "swapped cassettes": (swap_cassettes, "should come next, but the record has call 1"),
    "an added cassette": (
        lambda run: shutil.copy(run / "llm.jsonl", run / "other.jsonl"),
        "does not belong to the run",
    ),
    "a deleted cassette": (lambda run: (run / "llm.jsonl").unlink(), "llm.jsonl: the recording ends with nothing"),
    "another duration": (
        edit_lines(lambda r: r[0].update(value=0.00001), "q_learning.jsonl"),
        "arms.q_learning.seconds",
    ),
    "another verdict": (edit_text("journal.jsonl", '"accepted":true', '"accepted":false'), "accepted: does not follow"),
    "a dropped seal": (edit_lines(list.pop, "journal.jsonl"), 'status: stored "complete"'),
    "another seed": (definition(lambda d: d.update(seed=43)), "q_learning.jsonl"),
    "another world": (definition(lambda d: d["arms"]["llm"]["world"]["rewards"].update(victory=900.0)), "same_world"),
    "a dropped gate": (definition(lambda d: d["gates"].pop()), "gates[8]"),
    "an easier claim": (definition(lambda d: d["claims"][2].update(equals=11)), "claims[2].passed"),
    "another figure": (
        edit_json("evidence.json", lambda e: e["arms"]["llm"]["first_attempt"].update(steps=9)),
        "arms.llm.first_attempt.steps: stored 9",
    ),
    "a better rate": (
        edit_json("evidence.json", lambda e: e["arms"]["q_learning"]["training"].update(victory_rate=0.99)),
        "arms.q_learning.training.victory_rate",
    ),
    "a claim turned": (edit_json("evidence.json", lambda e: e["claims"][2].update(passed=True)), "claims[2].passed"),
    "an added gate": (
        edit_json("evidence.json", lambda e: e["gates"].append(e["gates"][0] | {"name": "official_provider"})),
        "gates[9]",
    ),
    "a budget that the run passed": (
        edit_json("manifest.json", lambda m: m["definition"]["budget"].update(calls=1)),
        "budget.calls",
    ),
    "an official host that was never called": (
        edit_json("manifest.json", lambda m: m["definition"]["model"].update(base_url="https://api.moonshot.ai/v1")),
        "model.base_url",
    ),
    "another limit on replies": (
        edit_json("manifest.json", lambda m: m["definition"]["model"].update(max_tokens=1)),
        "model.max_tokens",
    ),
    "a known cost": (edit_json("evidence.json", lambda e: e["usage"].update(cost_usd=0)), "usage.cost_usd"),
    "a hidden override": (edit_json("evidence.json", lambda e: e.update(overrides=[])), "overrides[0]"),
}


@pytest.mark.parametrize("forgery", FORGERIES)
@pytest.mark.slow
def test_an_edit_is_caught_and_so_is_a_forger_who_mends_every_hash(won, cli, forgery):
    edit, place = FORGERIES[forgery]
    edit(won)
    assert (cli("audit", won).code, cli("replay").code) == (1, 1)
    mend_hashes(won)
    done = cli("audit", won, "--json")
    assert (done.code, cli("replay").code) == (1, 1)
    assert place in next(iter(failures(done).values()))


def test_the_forgers_tool_breaks_nothing_by_itself(won, cli):
    mend_hashes(won)
    assert cli("audit", won).code == 0


def test_a_plain_edit_is_named_by_file_line_and_call(won, cli):
    edit_text("llm.jsonl", "ACTION: go east", "ACTION: Go east")(won)
    assert failures(cli("audit", won, "--json"))["record"].startswith(f"{won / 'llm.jsonl'}, line 4, call 2: hash")


def test_a_cassette_of_another_run_does_not_fit(won, strict, cli):
    other = strict(*SHORTEST_WIN)[0].json["run"]
    shutil.copy(Path("cassettes", other, "llm.jsonl"), won)
    assert "line 1" in failures(cli("audit", won, "--json"))["record"]


@pytest.mark.parametrize("name", ["llm.jsonl", "journal.jsonl"])
def test_nothing_may_follow_the_seal_not_even_a_torn_line(won, cli, name):
    (won / name).write_bytes((won / name).read_bytes() + b'{"type"')
    assert name in failures(cli("audit", won, "--json"))["record"]


def test_a_rejected_run_cannot_be_talked_into_acceptance(strict, cli):
    strict(*SHORTEST_WIN[:-1], completion(f"ACTION: {SHORTEST_WIN[-1]}", model="other"), flags=["--set", "name=mine"])
    run = only_run()
    assert set(failures(cli("audit", run, "--json"))) == {"gate requested_model", "accepted"}
    evidence = read(evidence_path(run))
    write(evidence_path(run), evidence | {"accepted": True, "gates": [g | {"passed": True} for g in evidence["gates"]]})
    assert "gates[0].passed: stored true" in failures(cli("audit", run, "--json"))["evidence"]
    edit_text("journal.jsonl", '"accepted":false', '"accepted":true')(run)
    mend_hashes(run)
    assert "requested_model: llm call 11" in failures(cli("audit", run, "--json"))["replay"]


def test_an_unfinished_run_does_not_pass(strict, cli):
    strict(error(429), DROP)
    done = cli("audit", only_run(), "--json")
    assert (done.code, statuses(done)["evidence"], failures(done)["accepted"]) == (1, "passed", "the run is unfinished")


def test_a_run_that_cannot_be_replayed_never_passes(won, cli):
    definition(lambda d: d["arms"]["llm"].update(protocol=0))(won)
    mend_hashes(won)
    done = cli("audit", won, "--json")
    assert (done.code, failures(done), statuses(done)["replay"]) == (1, {}, "not checked")
    assert statuses(done)["report"] == "not checked"


def test_evidence_without_its_cassettes_never_passes(won, cli):
    shutil.copy(evidence_path(won), "evidence.json")
    shutil.rmtree("cassettes")
    for path in (evidence_path(won), "evidence.json"):
        done = cli("audit", path, "--json")
        assert (done.code, "passed" in statuses(done).values()) == (1, False)


def test_the_file_that_is_named_is_the_one_that_is_audited(won, cli):
    copy = evidence_path(won).with_name("for-the-paper.json")
    write(copy, read(evidence_path(won)) | {"seed": 7})
    assert f"{copy}: seed: stored 7" in failures(cli("audit", copy, "--json"))["evidence"]


@pytest.mark.slow
def test_a_shipped_campaign_passes_as_such_whatever_its_budget_and_region(cli, hosted, env):
    env(MOONSHOT_API_KEY="k")
    hosted(script(*SHORTEST_WIN))
    cli("run", "7-2", "--provider", "moonshot-cn", "--set", "budget.calls=20", "--set", "model.timeout=9")
    done = cli("audit", "7-2", "--json")
    assert (done.code, statuses(done)["campaign"]) == (0, "passed")


@pytest.mark.parametrize(
    ("setting", "difference"),
    [
        ('gates=["episode_counts"]', "gates.official_provider is absent"),
        ("seed=0", "seed is 0, but was shipped as 42"),
        ("arms.llm.prompt=short", "arms.llm.prompt.system is"),
        ("claims=[]", "claims[0] is absent"),
        ('model.aliases=["kimi-k2"]', 'model.aliases[0] is "kimi-k2"'),
        ("model.parameters.reasoning_effort=low", 'model.parameters.reasoning_effort is "low"'),
    ],
)
def test_a_shipped_name_on_another_protocol_is_shown_as_modified(cli, hosted, env, setting, difference):
    env(MOONSHOT_API_KEY="k")
    hosted(script(*SHORTEST_WIN))
    assert cli("run", "7-2", *QUICK, "--set", setting).code == 0
    done = cli("audit", "7-2", "--json")
    assert (done.code, list(failures(done))) == (1, ["campaign"])
    assert "modified from the shipped 7-2" in failures(done)["campaign"]
    assert difference in failures(done)["campaign"]


@pytest.mark.parametrize("name", ["manifest.json", "evidence.json", "llm.jsonl", "journal.jsonl"])
@pytest.mark.parametrize("damage", [b"", b"\x00\xff\n", b"[]\n", b"[" * 5000 + b"\n", b'{"schema_version": 99}\n'])
@pytest.mark.slow
def test_a_damaged_or_newer_file_is_named_and_never_overwritten(won, cli, name, damage):
    path = evidence_path(won) if name == "evidence.json" else won / name
    path.write_bytes(damage)
    before = {file: file.read_bytes() for file in Path().rglob("*.json*")}
    for verb in ("audit", "replay", "finalize", "resume", "pack"):
        done = cli(verb, won)
        assert done.code in (1, 2)
        assert name in done.out + done.err
        assert ("newer" in done.out + done.err) == (b"schema_version" in damage and name.endswith(".json"))
    assert {file: file.read_bytes() for file in Path().rglob("*.json*")} == before


def test_a_run_that_asks_for_too_much_work_is_refused_at_once(won, cli):
    def enlarge(definition):
        definition["arms"]["q_learning"] |= {"episodes": 1_000_000}
        definition["arms"]["q_learning"]["world"]["max_moves"] = 1000

    definition(enlarge)(won)
    mend_hashes(won)
    assert "the limit is 100,000,000" in failures(cli("audit", won, "--json"))["record"]


def test_a_strangers_text_puts_no_control_code_on_the_terminal(strict, cli):
    text = "\x1b]0;x\x07\x9b2J\r\nPASSED\u202e"
    strict(error(500, message=text), flags=["--set", f"title={json.dumps(text)}"])
    for flags in ([], ["--json"]):
        output = cli("audit", only_run(), *flags).out
        assert "PASSED" in output
        assert all(line.isprintable() and not line.startswith("PASSED") for line in output.split("\n"))


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["gone"], "no run"),
        (["notes.txt"], "not a run, its evidence"),
        (["mine", "--seed", 1], "--seed does not apply"),
    ],
)
def test_what_cannot_be_audited_is_refused(won, cli, arguments, complaint):
    Path("notes.txt").write_text("Hello.")
    assert complaint in cli("audit", *arguments).refusal()
