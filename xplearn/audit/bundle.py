"""A bundle is a run as one zip, with an in-toto statement that lists its files."""

import hashlib
import io
import re
import shutil
import zipfile
import zlib
from pathlib import Path
from typing import Literal

from pydantic import Field

from xplearn.audit.signature import sign
from xplearn.campaign.run_record import RunRecord
from xplearn.campaign.stored import replayed_or_stored
from xplearn.core.data import Count, Data, Sha256, brief, differences, pretty, unless_empty
from xplearn.core.errors import BadInput, Mismatch
from xplearn.core.events import Listener
from xplearn.core.files import MB, check_version, read_json, write_whole
from xplearn.core.private import ignore_file
from xplearn.record.chain import FILE_LIMIT
from xplearn.record.folder import RunFolder
from xplearn.record.manifest import RelatedRun, RunId
from xplearn.record.schema import load_checked
from xplearn.report.related import later_runs, names_a_private_run

STATEMENT, SIGNATURE = "statement.json", "statement.json.sig"
SIZE_LIMIT = FILE_LIMIT
ENTRY_LIMIT = 20_000

# Only these names are ever unpacked: none can leave the folder, or be a device on Windows.
_MEMBER = re.compile(
    r"statement\.json(\.sig)?|(cassettes|evidence)/[a-z0-9][A-Za-z0-9_-]{0,99}-\d[0-9TZ-]{0,30}/"
    r"(?!(con|prn|aux|nul|com\d|lpt\d)\.)[a-z0-9][a-z0-9_.-]{0,99}\.jsonl?"
)


class Digest(Data):
    sha256: Sha256


class Subject(Data):
    name: str
    digest: Digest


class Predicate(Data):
    schema_version: Literal[1] = 1
    run: RunId
    campaign: str
    accepted: bool
    later_runs: list[RelatedRun] = unless_empty([])
    """When the bundle was made, the author's folder held these related runs, which the manifest does not list."""
    later_private_runs: Count = unless_empty(0)
    """It also held this many private ones that began later, which a public run only counts."""


class Statement(Data):
    """A bundle lists its files in an in-toto Statement, version 1."""

    type: Literal["https://in-toto.io/Statement/v1"] = Field(alias="_type")
    subject: list[Subject]
    predicate_type: Literal["urn:xplearn:run"] = Field(alias="predicateType")
    predicate: Predicate


def pack(folder: RunFolder, target: Path, key: Path | None, emit: Listener, private: bool = False) -> None:
    """Write a run as a bundle. It has the same bytes anywhere, so nothing is compressed and no picture is included."""
    if target.exists():
        _check_replaceable(target, folder.id, will_sign=key is not None)
    if reason := _why_private(RunRecord.open(folder)):
        if not private:
            raise BadInput(
                f"{folder.id} is private, since {reason}; give --private to pack it for someone who may have them, or"
                " share only a study's figures with `xplearn export --summary`"
            )
        ignore_file(target)
    output = replayed_or_stored(folder, emit)
    evidence, later = output.evidence, later_runs(output.record)
    paths = [folder.manifest, folder.journal, folder.evidence, folder.episodes]
    paths += [folder.cassette(unit) for unit in evidence.hashes.cassettes]
    paths += [folder.derived / Path(name).name for name in evidence.hashes.files]
    files = {
        path.relative_to(folder.root).as_posix(): path.read_bytes().replace(b"\r\n", b"\n")
        for path in paths
        if path.exists()
    }
    if sum(map(len, files.values())) > SIZE_LIMIT:
        raise BadInput(f"{folder.id}: larger than the limit of {SIZE_LIMIT // MB:,} MB for a bundle")
    statement = {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [
            {"name": name, "digest": {"sha256": hashlib.sha256(files[name]).hexdigest()}} for name in sorted(files)
        ],
        "predicateType": "urn:xplearn:run",
        "predicate": Predicate(
            run=folder.id,
            campaign=evidence.campaign,
            accepted=evidence.accepted,
            later_runs=list(later.described),
            later_private_runs=later.private,
        ).plain(),
    }
    files[STATEMENT] = pretty(statement)
    if key:
        files[SIGNATURE] = sign(files[STATEMENT], key)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(files):
            entry = zipfile.ZipInfo(name)  # dated 1980
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            archive.writestr(entry, files[name])
    write_whole(target, buffer.getvalue())


def _why_private(record: RunRecord) -> str | None:
    if record.definition.private:
        return "it holds your own tasks or prompts, GAIA's, or a game's text"
    return "its record holds details of your private runs" if names_a_private_run(record) else None


def _check_replaceable(target: Path, run: str, will_sign: bool) -> None:
    """Raise BadInput unless the file is an earlier bundle of this run, and no signature would be lost with it."""
    try:
        with zipfile.ZipFile(target) as archive:
            names = archive.namelist()
    except (zipfile.BadZipFile, OSError):
        names = []
    if STATEMENT not in names or f"cassettes/{run}/manifest.json" not in names:
        raise BadInput(f"{target} is no bundle of this run, so it is left as it is; give another --output")
    if SIGNATURE in names and not will_sign:
        raise BadInput(f"{target} is signed, so it is left as it is; give --sign, or another --output")


def unpack(bundle: Path, into: Path) -> list[str]:
    """Unpack a bundle and return its names. Only plain files with our own names, within the limits, are allowed."""
    if bundle.stat().st_size > SIZE_LIMIT + 16 * MB:
        raise BadInput(f"{bundle}: larger than the limit of {SIZE_LIMIT // MB:,} MB")
    try:
        with zipfile.ZipFile(bundle) as archive:
            entries = [entry for entry in archive.infolist() if not entry.filename.endswith("/")]
            _check_entries(bundle, entries)
            for entry in entries:
                (into / entry.filename).parent.mkdir(parents=True, exist_ok=True)
                with archive.open(entry) as packed, (into / entry.filename).open("xb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)  # zipfile stops at the declared size
    except FileExistsError:
        raise Mismatch(f"{bundle}: holds two files of one name") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, UnicodeError, RuntimeError, OverflowError) as error:
        raise Mismatch(f"{bundle}: damaged: {error}") from None
    return [entry.filename for entry in entries]


def _check_entries(bundle: Path, entries: list[zipfile.ZipInfo]) -> None:
    if len(entries) > ENTRY_LIMIT or sum(entry.file_size for entry in entries) > SIZE_LIMIT:
        raise BadInput(f"{bundle}: past the limit of {ENTRY_LIMIT:,} files or {SIZE_LIMIT // MB:,} MB unpacked")
    if not any(entry.filename == STATEMENT for entry in entries):
        raise BadInput(f"{bundle}: a zip without {STATEMENT}, so not one that `xplearn pack` wrote")
    for entry in entries:
        if not _MEMBER.fullmatch(entry.filename):
            raise Mismatch(f"{bundle}: holds {brief(entry.filename)}, which is no file of a run")
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or entry.header_offset < 0:
            raise Mismatch(f"{bundle}: damaged, or compressed in an unusual way: {entry.filename}")


def check_statement(unpacked: Path, names: list[str]) -> Predicate:
    """Check that the statement lists exactly these files with their hashes, and return its predicate."""
    path = unpacked / STATEMENT
    stored = read_json(path, Mismatch)
    check_version(stored.get("predicate") if isinstance(stored, dict) else None, 1, path)
    statement = load_checked(Statement, stored, path)
    listed = {subject.name: subject.digest.sha256 for subject in statement.subject}
    found = {}
    for name in sorted(set(names) - {STATEMENT, SIGNATURE}):
        if name.split("/")[1] != statement.predicate.run:
            raise Mismatch(f"{unpacked / name}: belongs to another run than the statement's")
        with (unpacked / name).open("rb") as file:
            found[name] = hashlib.file_digest(file, "sha256").hexdigest()
    if first := next(differences(listed, found), None):
        name, stated, actual = first
        raise Mismatch(f"{unpacked}/{name}: its hash is {actual}, and in the statement {stated}")
    return statement.predicate
