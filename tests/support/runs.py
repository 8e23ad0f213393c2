"""Ways to read and to forge a run's files. The hashes are computed here from the documented format alone."""

import hashlib
import json
from pathlib import Path

from xplearn.envs.treasure_hunt.world import WORLDS

QUICK = ["--set", "arms.q_learning.episodes=20", "--set", "arms.q_learning.eval_episodes=2"]


def many_arms(count, moves=50, episodes=1, extra=""):
    """Writes an exploratory campaign of several language-model arms, and gives its path."""
    Path("world.toml").write_text((WORLDS / "book.toml").read_text().replace("max_moves = 50", f"max_moves = {moves}"))
    arm = f'kind = "in_context"\nworld = "world.toml"\nepisodes = {episodes}\n'
    arms = "".join(f"[arms.a{number}]\n{arm}" for number in range(count))
    gates = '["episode_counts", "unique_replies", "no_api_error", "no_parser_fallback"]'
    model = '[model]\nname = "m"\nmax_tokens = 100\n'
    Path("many.toml").write_text(f'name = "many"\nseed = 1\ngates = {gates}\n{model}{arms}{extra}')
    # DashScope's dialect gives each call a seed of its own, so no two requests are equal.
    return ["many.toml", "--provider", "dashscope"]


def results(evidence):
    """All that must not depend on timing, on restarts, or on what ran side by side."""
    arms = {name: arm | {"seconds": None} for name, arm in evidence["arms"].items()}
    usage = evidence["usage"] | {"lost_calls": None}
    return [evidence["accepted"], evidence["gates"], evidence["claims"], evidence["hashes"]["files"], arms, usage]


def statuses(done):
    return {check["name"]: check["status"] for check in done.json["checks"]}


def failures(done):
    return {check["name"]: check["detail"] for check in done.json["checks"] if check["status"] == "failed"}


def only_run(root=Path()):
    (folder,) = (root / "cassettes").glob("[!.]*")
    return folder


def evidence_path(run):
    return run.parent.parent / "evidence" / run.name / "evidence.json"


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def write(path, value):
    path.write_text(json.dumps(value), encoding="utf-8")


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")


def failed_gates(evidence):
    return {gate["name"]: gate["detail"] for gate in evidence["gates"] if not gate["passed"]}


def sha256(value):
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(text.encode()).hexdigest()


def mend_hashes(run):
    """What a forger does after an edit: every chain, the seal and the evidence's hashes agree again."""
    manifest = sha256(read(run / "manifest.json"))

    def chain(path, records):
        head = sha256([manifest, path.name])
        for record in records:
            record.pop("hash", None)
            record["hash"] = head = sha256([head, record])
        write_lines(path, records)
        return head

    heads = {path.stem: chain(path, lines(path)) for path in run.glob("*.jsonl") if path.stem != "journal"}
    named = {unit for record in lines(run / "journal.jsonl") for unit in record.get("cassettes", ())}
    heads |= {unit: sha256([manifest, f"{unit}.jsonl"]) for unit in named - set(heads)}  # those that are empty
    journal = lines(run / "journal.jsonl")
    for record in journal:
        if "cassettes" in record:
            record["cassettes"] |= heads
    evidence = read(evidence_path(run))
    evidence["hashes"] |= {"manifest": manifest, "journal": chain(run / "journal.jsonl", journal)}
    evidence["hashes"]["cassettes"] |= heads
    write(evidence_path(run), evidence)
