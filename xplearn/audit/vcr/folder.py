"""The audit of a folder checks each vcrpy cassette in it by itself, and sums up the findings."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from xplearn.audit.findings import Check, Findings, Status
from xplearn.audit.vcr.checks import CANNOT_PROVE, READABLE_CALL, audit_cassette
from xplearn.audit.vcr.reading import read_document
from xplearn.core.errors import BadInput
from xplearn.core.text import counted
from xplearn.providers.exchange import Exchange
from xplearn.providers.table import Provider
from xplearn.providers.usage import TotalUsage

MOST_FILES_SHOWN = 10
_SUFFIXES = (".yaml", ".yml", ".json", "")  # by default vcrpy names a cassette after its test, with no suffix
_HEAD_BYTES = 1 << 16
_FIRST_KEY = re.compile(rb"""\binteractions["']?\s*:""")
_SUMMED_UP_ELSEWHERE = ("gates", "other interactions")


def audit_cassettes(folder: Path, provider: Provider | None, aliases: Sequence[str]) -> Findings | None:
    """Return the sum of the audits of the cassettes in and below a folder, or None if it holds no cassette."""
    audits: list[Findings] = []
    exchanges: list[Exchange] = []
    unreadable: list[str] = []
    unlisted: list[OSError] = []
    skipped = 0
    for path in _files(folder, unlisted):
        try:
            document = read_document(path) if _may_be_a_cassette(path) else None
            if not (isinstance(document, dict) and "interactions" in document):
                skipped += 1
                continue
            audit, tries = audit_cassette(path, path.relative_to(folder).as_posix(), document, provider, aliases)
        except BadInput as error:
            unreadable.append(str(error))
        except OSError as error:
            unreadable.append(f"{path}: {error.strerror}")
        else:
            audits.append(audit)
            exchanges += tries
    if not (audits or unreadable):
        return None
    unreadable += [f"{error.filename}: {error.strerror}" for error in unlisted]
    findings = Findings(f"the vcrpy cassettes in {folder}", CANNOT_PROVE)
    _count_files(findings, audits, skipped)
    if unreadable:
        total = f"{counted(len(unreadable), 'file')} could not be read"
        _add_with_files(findings, "unreadable files", "not checked", total, unreadable)
    _sum_checks(findings, audits)
    findings.figures = TotalUsage.of(exchanges, None) if exchanges else None
    return findings


def _files(folder: Path, unlisted: list[OSError]) -> Iterator[Path]:
    """Yield the files in a fixed order. Hidden folders, such as .git, and links to folders are not entered."""
    for parent, folders, names in os.walk(folder, onerror=unlisted.append):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names))


def _may_be_a_cassette(path: Path) -> bool:
    """Judge by the file's name and beginning, so that a damaged cassette is named and other data is never parsed."""
    if path.suffix.lower() not in _SUFFIXES or (path.exists() and not path.is_file()):
        return False
    with path.open("rb") as file:
        return _FIRST_KEY.search(file.read(_HEAD_BYTES).replace(b"\0", b"")) is not None  # also in UTF-16


def _count_files(findings: Findings, audits: Sequence[Findings], skipped: int) -> None:
    passed = sum(audit.passed for audit in audits)
    failed = sum(any(check.status == "failed" for check in audit.checks) for audit in audits)
    detail = f"{len(audits):,} read, of which {passed:,} passed and {failed:,} failed"
    if rest := len(audits) - passed - failed:
        detail += f"; {rest:,} had no reply to a {READABLE_CALL}"
    if skipped:
        detail += f"; {counted(skipped, 'other file')} skipped"
    status: Status = "passed" if passed else "not checked"
    findings.add("cassettes", "failed" if failed else status, detail, required=True)


def _sum_checks(findings: Findings, audits: Sequence[Findings]) -> None:
    by_name: defaultdict[str, list[Check]] = defaultdict(list)
    for audit in audits:
        for check in audit.checks:
            by_name[check.name].append(check)
    for name, checks in by_name.items():
        if name in _SUMMED_UP_ELSEWHERE:
            continue
        counts = Counter(check.status for check in checks)
        statuses: list[Status] = [status for status in ("failed", "not checked", "passed") if counts[status]]
        total = ", ".join(f"{status} in {counted(counts[status], 'file')}" for status in statuses)
        details = [check.detail for check in checks if check.status == statuses[0]]
        if statuses[0] == "failed":
            _add_with_files(findings, name, "failed", total, details)
        else:
            findings.add(name, statuses[0], total + (f"; for example, {details[0]}" if counts["not checked"] else ""))
    if others := by_name["other interactions"]:
        detail = f"those of other kinds, in {counted(len(others), 'file')}, are only searched for keys"
        findings.add("other interactions", "not checked", f"{detail}, and any tokens in them are not counted")


def _add_with_files(findings: Findings, name: str, status: Status, total: str, details: Sequence[str]) -> None:
    """Add a line with the total, and a line for each of the first files. They keep the audit from passing."""
    if len(details) > MOST_FILES_SHOWN:
        total += f"; the first {MOST_FILES_SHOWN} follow, and an audit of a subfolder or a file shows others"
    for detail in (total, *details[:MOST_FILES_SHOWN]):
        findings.add(name, status, detail, required=True)
