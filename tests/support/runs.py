"""Ways to read and to forge a run's files. The hashes are computed here from the documented format alone."""

import hashlib
import json
from pathlib import Path

QUICK = ["--set", "arms.q_learning.episodes=20", "--set", "arms.q_learning.eval_episodes=2"]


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
    journal = lines(run / "journal.jsonl")
    for record in journal:
        if "cassettes" in record:
            record["cassettes"] |= heads
    evidence = read(evidence_path(run))
    evidence["hashes"] |= {"manifest": manifest, "journal": chain(run / "journal.jsonl", journal)}
    evidence["hashes"]["cassettes"] |= heads
    write(evidence_path(run), evidence)
