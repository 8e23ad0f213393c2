"""A child process runs this program to turn one document into text. Its arguments are a path and a suffix.

Each format goes straight to its own converter. The MarkItDown class would guess from the content, pass a damaged file
off as plain text, and send audio, even from inside a zip, to a web service.
"""

import errno
import io
import os
import sys
import zipfile
from pathlib import Path, PurePosixPath

from xplearn.core.encodings import encoding_of
from xplearn.tools.formats.pdf import pdf_text
from xplearn.tools.formats.sheets import workbook_text
from xplearn.tools.formats.tables import csv_text

REFUSED, NOT_INSTALLED, MACHINE_FAILED = 3, 4, 5  # exit statuses
TEXT_LIMIT = 5_000_000
UNPACKED_LIMIT = 256 << 20
MEMBER_LIMIT = 1000
DEPTH_LIMIT = 3

_MARKITDOWN = {".docx": "DocxConverter", ".htm": "HtmlConverter", ".html": "HtmlConverter", ".pptx": "PptxConverter"}
_WORKBOOKS = (".xls", ".xlsm", ".xlsx")
_DELIMITED = (".csv", ".tsv")
SUFFIXES = {*_MARKITDOWN, *_WORKBOOKS, *_DELIMITED, ".pdf", ".zip"}

_MACHINE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EMFILE, errno.ENFILE)


class Unreadable(Exception):
    """A file cannot be turned into text. The message completes the sentence "the file ..."."""


def convert(content: bytes, suffix: str, depth: int = 0) -> str:
    if not content:
        raise Unreadable("is empty")
    try:
        text = _archive(content, depth) if suffix == ".zip" else _document(content, suffix)
    except (Unreadable, ModuleNotFoundError):
        raise
    except MemoryError:
        raise Unreadable("is too large to read") from None
    except Exception as error:  # each parser has errors of its own, and their words may hold paths
        if isinstance(error, OSError) and error.errno in _MACHINE_ERRORS:
            raise
        raise Unreadable(f"is corrupt, locked with a password, or not really {suffix}") from None
    if not text.strip():
        raise Unreadable("holds no text" + ("; its pages may be scanned images" if suffix == ".pdf" else ""))
    return text


def _document(content: bytes, suffix: str) -> str:
    if suffix in _WORKBOOKS:
        return workbook_text(content)
    if suffix == ".pdf":
        return pdf_text(content)
    if suffix in _DELIMITED:
        return csv_text(_decoded(content))
    if suffix not in _MARKITDOWN:
        return _decoded(content)
    if suffix in (".htm", ".html"):
        content = _decoded(content).encode()
    import markitdown.converters

    converter = getattr(markitdown.converters, _MARKITDOWN[suffix])()
    try:
        info = markitdown.StreamInfo(extension=suffix, charset="utf-8")
        return str(converter.convert(io.BytesIO(content), info).markdown)
    except markitdown.MissingDependencyException:
        raise ModuleNotFoundError(name=f"markitdown's reader of {suffix}") from None


def _decoded(content: bytes) -> str:
    text = content.decode(encoding_of(content), errors="replace")
    if "\0" in text:
        raise Unreadable("is binary, in a format that cannot be read as text")
    return text


def _archive(content: bytes, depth: int) -> str:
    if depth >= DEPTH_LIMIT:
        raise Unreadable("is an archive inside too many archives")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = [one for one in archive.infolist() if not one.is_dir() and not one.filename.startswith("__MACOSX/")]
        if len(members) > MEMBER_LIMIT or sum(member.file_size for member in members) > UNPACKED_LIMIT:
            raise Unreadable(f"unpacks to more than {MEMBER_LIMIT:,} files or {UNPACKED_LIMIT >> 20} MB")
        whole = ""
        for member in members:
            try:
                text = convert(_unpack(archive, member), PurePosixPath(member.filename).suffix.lower(), depth + 1)
            except Unreadable as error:
                text = f"[not read: this file {error}]"
            whole += f"## File: {member.filename}\n\n{text.strip()}\n\n"
            if len(whole) > TEXT_LIMIT:
                break
    return whole


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)  # with no size, zipfile inflates first and checks afterwards
    except Exception:
        raise Unreadable("is corrupt or locked with a password") from None


def _offline(event: str, arguments: object) -> None:
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        raise PermissionError("a converter may not use the network")


def main(path: str, suffix: str) -> int:
    with os.fdopen(os.dup(1), "wb") as result:
        for noisy in (1, 2):  # parsers print warnings
            os.dup2(os.open(os.devnull, os.O_WRONLY), noisy)
        sys.addaudithook(_offline)
        try:
            status, text = 0, convert(Path(path).read_bytes(), suffix)
        except OSError as error:
            status, text = MACHINE_FAILED, str(error.strerror)
        except Unreadable as error:
            status, text = REFUSED, str(error)
        except ModuleNotFoundError as error:
            status, text = NOT_INSTALLED, str(error.name)
        if len(text) > TEXT_LIMIT:
            text = f"{text[:TEXT_LIMIT]}\n[the rest is cut: the text is longer than {TEXT_LIMIT:,} characters]"
        result.write(text.encode(errors="replace"))
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
