"""An audit begins by finding out what kind of record a path holds."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

from xplearn.audit import bundle, run
from xplearn.audit.book.checks import audit_book, is_book_record
from xplearn.audit.book.record import EVIDENCE, EXECUTION, EXPERIENCES, PICKLE, RESULTS
from xplearn.audit.findings import Findings
from xplearn.audit.online import ask_provider
from xplearn.audit.options import AuditOptions
from xplearn.audit.signature import check_signature
from xplearn.audit.vcr.checks import audit_cassette
from xplearn.audit.vcr.folder import audit_cassettes
from xplearn.audit.vcr.reading import read_document
from xplearn.campaign.run_record import RunRecord
from xplearn.core import shipped
from xplearn.core.data import differences
from xplearn.core.errors import BadInput, Mismatch, NotChecked
from xplearn.core.files import JSON_LIMIT, read_bytes
from xplearn.providers.variables import Variables
from xplearn.record.folder import RunFolder, all_runs, find_run
from xplearn.report import html
from xplearn.report.related import Relatives


def audit(name: str, request: AuditOptions) -> Findings:
    path = Path(name)
    if os.path.isdir(name):  # noqa: PTH112 (pathlib raises for names that are too long)
        if is_book_record(path):
            return _book(path, request)
        is_of_a_run = (path / "manifest.json").exists() or (path / EVIDENCE).exists()
        if not is_of_a_run and (found := audit_cassettes(path, request.provider, request.aliases)):
            request.allow_only("a folder of vcrpy cassettes", "--provider", "--alias")
            return found
    if not os.path.isfile(name):  # noqa: PTH113
        return _run(find_run(name, request.root, or_shipped=True), request)
    if path.name in (EVIDENCE, RESULTS, EXPERIENCES, EXECUTION, PICKLE) and is_book_record(path.parent):
        return _book(path.parent, request)
    with path.open("rb") as file:
        opening = file.read(len(html.OPENING))
    if opening.startswith(b"PK") or path.suffix == ".zip":
        return _bundle(path, request)
    in_a_run = path.absolute().parent.parent.name in ("cassettes", "evidence")
    if in_a_run and (path.name in ("manifest.json", EVIDENCE) or path.suffix in (".jsonl", ".png", ".html")):
        return _run(find_run(name, request.root), request)

    if opening == html.OPENING and (named := html.run_of(read_bytes(path, JSON_LIMIT))):
        return _run(_named_run(named, request), request, page=path)

    document = read_document(path)
    if isinstance(document, dict) and "interactions" in document:
        request.allow_only("a vcrpy cassette", "--provider", "--alias")
        return audit_cassette(path, path.name, document, request.provider, request.aliases)[0]
    if isinstance(document, dict) and "gates" in document and "run" in document:
        # A copy of the evidence, wherever it lies, is compared with the run that it names.
        return _run(_named_run(str(document["run"]), request), request, evidence=path)
    if in_a_run:
        return _run(find_run(name, request.root), request)
    raise BadInput(
        f"{path}: not a run, its evidence or report, a bundle, a vcrpy cassette or a record of the book's program"
    )


def _named_run(name: str, request: AuditOptions) -> RunFolder:
    runs = (folder for root in (request.root, shipped.ROOT) for folder in all_runs(root) if folder.id == name)
    return next(runs, RunFolder(request.root, Path(name).name[:100]))


def _book(folder: Path, request: AuditOptions) -> Findings:
    request.allow_only("a record in the book's format", "--seed", "--alias")
    return audit_book(folder, request.seed, request.aliases, request.emit)


def _run(folder: RunFolder, request: AuditOptions, evidence: Path | None = None, page: Path | None = None) -> Findings:
    request.allow_only("a run that is not in a bundle", "--online", "--dataset", "--reask", "--agent", "-- COMMAND")
    findings = Findings(f"the run {folder.id}", run.CANNOT_PROVE)
    page = page or folder.derived / html.FILE_NAME
    findings.record = run.audit_run(findings, folder, request, evidence=evidence, page=page)
    findings.add("signature", "not checked", "only a bundle from `xplearn pack --sign` has one")
    _ask_provider(findings, findings.record, request)
    return findings


def _bundle(path: Path, request: AuditOptions) -> Findings:
    request.allow_only("a bundle", "--signers", "--online", "--dataset", "--reask", "--agent", "-- COMMAND")
    findings = Findings(f"the bundle {path}", run.CANNOT_PROVE)
    with tempfile.TemporaryDirectory(prefix="xplearn-") as temporary:
        try:
            _unpacked_bundle(findings, path, Path(temporary), request)
        except BadInput as error:
            raise BadInput(str(error).replace(temporary, str(path))) from None
    findings.checks = [replace(check, detail=check.detail.replace(temporary, str(path))) for check in findings.checks]
    return findings


def _unpacked_bundle(findings: Findings, path: Path, unpacked: Path, request: AuditOptions) -> None:
    try:
        names = bundle.unpack(path, unpacked)
        predicate = bundle.check_statement(unpacked, names)
    except Mismatch as error:
        findings.add("bundle", "failed", str(error))
        findings.skip(["signature", "record", "replay", "evidence", "accepted"], "the bundle is not intact")
        return
    findings.add("bundle", "passed", f"it holds the run {predicate.run}, and its files are exactly those that it lists")
    statement = (unpacked / bundle.STATEMENT).read_bytes()
    findings.check("signature", lambda: check_signature(statement, unpacked / bundle.SIGNATURE, request.signers))
    folder = RunFolder(unpacked, predicate.run)
    later = Relatives(predicate.later_runs, predicate.later_private_runs)
    record = run.audit_run(findings, folder, request, later=later)
    if evidence := findings.figures:
        due = {"campaign": evidence.campaign, "accepted": evidence.accepted}
        for field, stated, follows in differences(predicate.model_dump(include=set(due)), due, "predicate"):
            detail = f"{unpacked / bundle.STATEMENT}: {field}: stored {stated}, but the record gives {follows}"
            findings.add("statement", "failed", detail)
    _ask_provider(findings, record, request)


def _ask_provider(findings: Findings, record: RunRecord | None, request: AuditOptions) -> None:
    def ask() -> str:
        if record is None:
            raise NotChecked("the record is missing or not intact")
        if record.definition.model is None:
            raise NotChecked("the run calls no model")
        if not request.online:
            raise NotChecked("with --online, the audit asks Moonshot, OpenRouter or OpenAI to vouch for the calls")
        return ask_provider(record, record.definition.model, request.base_url, Variables.load())

    # Whoever asks for this check is not told "passed" while it has not been made.
    findings.check("provider", ask, required=request.online and bool(record and record.definition.model))
